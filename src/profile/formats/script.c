/* The default text of `perf script`, which stackcollapse-perf, Firefox Profiler and others read. */
#include "base/clock.h"
#include "profile/formats/format.h"
#include "profile/views/label.h"

#include <inttypes.h>

enum { ADDRESS_WIDTH = 16 };

struct script {
    FILE *file;
    struct samples *samples;
    size_t events_measured, event_width;
    bool needs_space; /* Before the next field of a tracepoint. */
};

/* perf aligns the names of a recording's events at their right ends. */
static int event_width(struct script *script)
{
    enum { WIDEST = 80 };
    const struct ptap_recorded_event *event;
    for (; (event = ptap_reader_event(script->samples->hits.reader, script->events_measured));
         script->events_measured++)
        script->event_width = MAX(script->event_width, strnlen(event->name, WIDEST));
    return (int)script->event_width;
}

static void put_escaped(FILE *file, const char *text, size_t size)
{
    char escaped[LIMIT_LABEL];
    ptap_text_escape(escaped, sizeof escaped, text, size, 0);
    fputs_unlocked(escaped, file);
}

static int put_field(const struct ptap_field *field, void *context)
{
    struct script *script = context;
    FILE *file = script->file;
    const bool closes = field->kind == PTAP_FIELD_LIST_END || field->kind == PTAP_FIELD_STRUCT_END;
    const bool opens = field->kind == PTAP_FIELD_LIST || field->kind == PTAP_FIELD_STRUCT;
    if (script->needs_space && !closes)
        putc_unlocked(' ', file);
    script->needs_space = !opens;
    if (field->name) {
        put_escaped(file, field->name, strlen(field->name));
        putc_unlocked('=', file);
    }
    if (opens || closes)
        putc_unlocked(opens ? '[' : ']', file);
    else if (field->kind == PTAP_FIELD_TEXT)
        put_escaped(file, field->data, field->size);
    else if (field->kind == PTAP_FIELD_BYTES)
        for (size_t i = 0; i < field->size; i++)
            fprintf(file, "%02x", ((const uint8_t *)field->data)[i]);
    else if (field->kind == PTAP_FIELD_SIGNED)
        fprintf(file, "%" PRId64, (int64_t)field->value);
    else
        fprintf(file, field->kind == PTAP_FIELD_HEX ? "%#" PRIx64 : "%" PRIu64, field->value);
    return 0;
}

static void put_heading(struct script *script, const struct sample *sample, bool has_callers)
{
    const struct ptap_record *record = sample->record;
    const bool tracepoint =
        sample->event->attr && sample->event->attr->type == PERF_TYPE_TRACEPOINT;
    fprintf(script->file, "%*s %5" PRId32 " ", has_callers ? 0 : 16,
            frame_at(&script->samples->frames, sample->ids[0])->view.name, (int32_t)record->tid);
    if (record->fields & PERF_SAMPLE_CPU)
        fprintf(script->file, "[%03" PRId32 "] ", (int32_t)record->cpu);
    if (record->fields & PERF_SAMPLE_TIME)
        fprintf(script->file, "%5" PRIu64 ".%06" PRIu64 ": ", record->time / NS_PER_SECOND,
                record->time % NS_PER_SECOND / 1000);
    if (!tracepoint)
        fprintf(script->file, "%10" PRIu64 " ", sample->period);
    fprintf(script->file, "%*s: ", event_width(script), sample->event_name);
    script->needs_space = false;
    if (tracepoint)
        ptap_tracepoints_visit(ptap_reader_tracepoints(script->samples->hits.reader), record,
                               put_field, script);
}

/* printf() would take most of the time, with dozens of these for each sample. */
static void put_hex(FILE *file, uint64_t value, size_t width)
{
    char digits[] = "                ";
    size_t first = ADDRESS_WIDTH;
    do
        digits[--first] = "0123456789abcdef"[value % 16];
    while ((value /= 16) > 0);
    fputs_unlocked(digits + MIN(first, ADDRESS_WIDTH - width), file);
}

/* Writes a line for each function at one address of a stack, or only for the outermost. */
static int put_address(struct script *script, const struct ptap_stack *stack, size_t index,
                       bool has_callers, struct ptap_error *error)
{
    const struct samples *samples = script->samples;
    FILE *file = script->file;
    const struct ptap_frame *found;
    const int result = ptap_stacks_frame(samples->hits.stacks, stack->frames[index], &found, error);
    if (result < 0)
        return result;
    /* perf shows a caller's return address, which is one past its offset. Pages keep the parity. */
    const uint64_t address = stack->addresses[index], past = (address ^ found->offset) & 1;
    const struct span span = samples->namer.spans.items[stack->frames[index]];
    for (size_t i = has_callers ? span.count : 1; i-- > 0;) {
        const struct ptap_profiled_frame *frame =
            &frame_at(&samples->frames, samples->namer.ids.items[span.first + i])->view;
        const bool in_file = has_callers && found->module->kind == PTAP_MODULE_USER;
        putc_unlocked(has_callers ? '\t' : ' ', file);
        put_hex(file, in_file ? found->offset + past : address, ADDRESS_WIDTH);
        putc_unlocked(' ', file);
        fputs_unlocked(found->function ? frame->name : "[unknown]", file);
        if (found->function) {
            fputs_unlocked("+0x", file);
            put_hex(file, found->symbol_offset + past, 1);
        }
        fputs_unlocked(" (", file);
        fputs_unlocked(frame->inlined ? "inlined" : frame->module, file);
        fputs_unlocked(")\n", file);
        if (frame->line > 0)
            fprintf(file, "  %s:%" PRIu32 "\n", ptap_label_base_name(frame->file), frame->line);
    }
    return 0;
}

static int put_sample(struct script *script, const struct sample *sample, struct ptap_error *error)
{
    const struct ptap_stack *stack = sample->stack;
    const bool cut = stack->end >= PTAP_STACK_CUT;
    const bool has_callers =
        cut || (sample->record->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
    put_heading(script, sample, has_callers);
    if (has_callers || sample->left_out == stack->count)
        putc_unlocked('\n', script->file);
    for (size_t i = sample->left_out; i < stack->count; i++) {
        const int result = put_address(script, stack, i, has_callers, error);
        if (result < 0)
            return result;
    }
    if (cut)
        fprintf(script->file, "\t%16" PRIx64 " %s ([unknown])\n", PTAP_CALLCHAIN_CUT + stack->end,
                frame_at(&script->samples->frames, sample->ids[1])->view.name);
    if (has_callers)
        putc_unlocked('\n', script->file);
    return 0;
}

int ptap_write_script(struct output *output, struct ptap_error *error)
{
    struct script script = {output->file, output->samples};
    struct sample sample;
    int result;
    while ((result = output_next_sample(output, &sample, error)) > 0 &&
           (result = put_sample(&script, &sample, error)) >= 0)
        continue;
    return result;
}
