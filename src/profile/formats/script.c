/* The default text of `perf script`, which stackcollapse-perf, Firefox Profiler and others read. */
#include "base/clock.h"
#include "profile/formats/format.h"
#include "profile/views/label.h"

#include <inttypes.h>

enum { ADDRESS_WIDTH = 16 };

struct script {
    FILE *file;
    const struct model *model;
    const struct view *view;
    bool needs_space; /* Before the next field of a tracepoint. */
};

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

static bool is_tracepoint(const struct located_sample *located)
{
    const struct ptap_record *record = located->sample->record;
    return record->attr && record->attr->type == PERF_TYPE_TRACEPOINT &&
           located->sample->event_index == record->event;
}

static void put_heading(struct script *script, const struct located_sample *located,
                        const char *thread, bool has_callers)
{
    const struct ptap_record *record = located->sample->record;
    const bool tracepoint = is_tracepoint(located);
    fprintf(script->file, "%*s %5" PRId32 " ", has_callers ? 0 : 16, thread, (int32_t)record->tid);
    if (record->fields & PERF_SAMPLE_CPU)
        fprintf(script->file, "[%03" PRId32 "] ", (int32_t)record->cpu);
    if (record->fields & PERF_SAMPLE_TIME)
        fprintf(script->file, "%5" PRIu64 ".%06" PRIu64 ": ", record->time / NS_PER_SECOND,
                record->time % NS_PER_SECOND / 1000);
    if (!tracepoint)
        fprintf(script->file, "%10" PRIu64 " ", located->sample->weights.period);
    /* perf aligns the names of a recording's events at their right ends. */
    fprintf(script->file, "%*s: ", (int)script->model->traits.event_name_width,
            located->event_name);
    script->needs_space = false;
    if (tracepoint)
        ptap_tracepoints_visit(located->tracepoints, record, put_field, script);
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
static void put_address(const struct script *script, const struct frames *frames,
                        const struct model_location *location, uint64_t address, bool has_callers)
{
    const struct model *model = script->model;
    FILE *file = script->file;
    /* perf shows a caller's return address, which is one past its offset. Pages keep the parity. */
    const uint64_t past = (address ^ location->offset) & 1;
    for (size_t i = has_callers ? location->line_count : 1; i-- > 0;) {
        const struct model_function *function =
            &model->functions.items[model->lines.items[location->first_line + i].function];
        const struct model_module *module = &model->modules.items[function->module];
        const struct ptap_profiled_frame *frame =
            &frame_at(frames, frames_of_location(frames, location)[i])->view;
        const bool in_file = has_callers && module->kind == PTAP_MODULE_USER;
        putc_unlocked(has_callers ? '\t' : ' ', file);
        put_hex(file, in_file ? location->offset + past : address, ADDRESS_WIDTH);
        putc_unlocked(' ', file);
        fputs_unlocked(*function->symbol ? function->name : "[unknown]", file);
        if (*function->symbol) {
            fputs_unlocked("+0x", file);
            put_hex(file, location->symbol_offset + past, 1);
        }
        fputs_unlocked(" (", file);
        fputs_unlocked(function->is_inlined ? "inlined" : module->path, file);
        fputs_unlocked(")\n", file);
        if (frame->line > 0)
            fprintf(file, "  %s:%" PRIu32 "\n", ptap_label_base_name(frame->file), frame->line);
    }
}

/* Samples and spans go under one event's name, with nanoseconds as periods, so that readers add
 * them. */
static void put_time(const struct script *script, const struct located_sample *located,
                     const struct stack *named)
{
    static const char *const events[] = {[PTAP_WEIGHT_CPU] = "cpu-time",
                                         [PTAP_WEIGHT_WAIT] = "wait-time",
                                         [PTAP_WEIGHT_WALL] = "wall-time"};
    const struct sample *sample = located->sample;
    fprintf(script->file, "%s %5" PRId32 " %5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " %s: \n",
            stack_frame(named, 0)->view.name, (int32_t)sample->tid, sample->time / NS_PER_SECOND,
            sample->time % NS_PER_SECOND / 1000,
            weights_get(&sample->weights, script->view->weight), events[script->view->weight]);
    const struct model *model = script->model;
    const struct ptap_stack *stack = sample->stack;
    const size_t cut = stack && stack->end >= PTAP_STACK_CUT;
    const size_t addressed = stack ? stack->count - located->left_out : 0;
    for (size_t level = located->depth; level-- > 0;) {
        const struct model_location *location = &model->locations.items[located->locations[level]];
        const struct model_function *function =
            &model->functions.items[model->lines.items[location->first_line].function];
        const char *module = model->modules.items[function->module].path;
        if (stack && level - cut < addressed)
            put_address(script, named->frames, location,
                        stack->addresses[stack->count - 1 - (level - cut)], true);
        else
            fprintf(script->file, "\t%16d %s (%s)\n", 0, function->name,
                    *module ? module : "[unknown]");
    }
    putc_unlocked('\n', script->file);
}

static int put_sample(const struct located_sample *located, const struct stack *named,
                      void *context, __attribute__((unused)) struct ptap_error *error)
{
    struct script *script = context;
    if (is_time_weight(script->view->weight)) {
        put_time(script, located, named);
        return 0;
    }
    const struct ptap_stack *stack = located->sample->stack;
    const bool cut = stack->end >= PTAP_STACK_CUT;
    const bool has_callers =
        cut || (located->sample->record->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
    put_heading(script, located, stack_frame(named, 0)->view.name, has_callers);
    /* A tracepoint's own address is always the same, so perf shows it only in a callchain. */
    const size_t end = has_callers || !is_tracepoint(located) ? stack->count : located->left_out;
    if (has_callers || located->left_out == end)
        putc_unlocked('\n', script->file);
    const uint32_t *location = located->locations + located->depth;
    for (size_t i = located->left_out; i < end; i++)
        put_address(script, named->frames, &script->model->locations.items[*--location],
                    stack->addresses[i], has_callers);
    if (cut)
        fprintf(script->file, "\t%16" PRIx64 " %s ([unknown])\n", PTAP_CALLCHAIN_CUT + stack->end,
                stack_frame(named, 1)->view.name);
    if (has_callers)
        putc_unlocked('\n', script->file);
    return 0;
}

int ptap_write_script(struct output *output, struct ptap_error *error)
{
    struct script script = {output->file, output->model, &output->view};
    return output->each_sample(output, put_sample, &script, error);
}
