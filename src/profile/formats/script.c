/* The default text of `perf script`, which stackcollapse-perf, Firefox Profiler and others read. */
#include "base/clock.h"
#include "profile/formats/format.h"
#include "profile/formats/text.h"
#include "profile/views/label.h"

enum { ADDRESS_WIDTH = 16, THREAD_WIDTH = 16, ID_WIDTH = 5, PERIOD_WIDTH = 10 };

struct script {
    FILE *file;
    const struct model *model;
    const struct view *view;
    struct buffer text;    /* Of the sample at hand. */
    struct snippets lines; /* By location and parity, which tells a caller from a leaf. */
    bool needs_space;      /* Before the next field of a tracepoint. */
};

static void put_escaped(struct buffer *text, const char *more, size_t size)
{
    char escaped[LIMIT_LABEL];
    ptap_text_escape(escaped, sizeof escaped, more, size, 0);
    put_text(text, escaped);
}

static int put_field(const struct ptap_field *field, void *context)
{
    struct script *script = context;
    struct buffer *text = &script->text;
    const bool closes = field->kind == PTAP_FIELD_LIST_END || field->kind == PTAP_FIELD_STRUCT_END;
    const bool opens = field->kind == PTAP_FIELD_LIST || field->kind == PTAP_FIELD_STRUCT;
    if (script->needs_space && !closes)
        put_text(text, " ");
    script->needs_space = !opens;
    if (field->name) {
        put_escaped(text, field->name, strlen(field->name));
        put_text(text, "=");
    }
    if (opens || closes) {
        put_text(text, opens ? "[" : "]");
    } else if (field->kind == PTAP_FIELD_TEXT) {
        put_escaped(text, field->data, field->size);
    } else if (field->kind == PTAP_FIELD_BYTES) {
        for (size_t i = 0; i < field->size; i++)
            put_digits(text, ((const uint8_t *)field->data)[i], 16, 2, '0');
    } else if (field->kind == PTAP_FIELD_SIGNED) {
        put_signed(text, (int64_t)field->value, 0, ' ');
    } else if (field->kind == PTAP_FIELD_HEX && field->value > 0) {
        put_text(text, "0x");
        put_digits(text, field->value, 16, 0, ' ');
    } else {
        put_digits(text, field->value, 10, 0, ' ');
    }
    return 0;
}

static bool is_tracepoint(const struct located_sample *located)
{
    const struct ptap_record *record = located->sample->record;
    return record->attr && record->attr->type == PERF_TYPE_TRACEPOINT &&
           located->sample->event_index == record->event;
}

static void put_thread(struct buffer *text, const char *name, size_t width, uint32_t tid)
{
    put_padded(text, name, strlen(name), width, ' ');
    put_text(text, " ");
    put_signed(text, (int32_t)tid, ID_WIDTH, ' ');
    put_text(text, " ");
}

static void put_seconds(struct buffer *text, uint64_t time)
{
    put_digits(text, time / NS_PER_SECOND, 10, 5, ' ');
    put_text(text, ".");
    put_digits(text, time % NS_PER_SECOND / 1000, 10, 6, '0');
    put_text(text, ": ");
}

static void put_period(struct buffer *text, uint64_t period)
{
    put_digits(text, period, 10, PERIOD_WIDTH, ' ');
    put_text(text, " ");
}

static void put_heading(struct script *script, const struct located_sample *located,
                        const char *thread, bool has_callers)
{
    const struct ptap_record *record = located->sample->record;
    const bool tracepoint = is_tracepoint(located);
    struct buffer *text = &script->text;
    put_thread(text, thread, has_callers ? 0 : THREAD_WIDTH, record->tid);
    if (record->fields & PERF_SAMPLE_CPU) {
        put_text(text, "[");
        put_signed(text, (int32_t)record->cpu, (int32_t)record->cpu < 0 ? 0 : 3, '0');
        put_text(text, "] ");
    }
    if (record->fields & PERF_SAMPLE_TIME)
        put_seconds(text, record->time);
    if (!tracepoint)
        put_period(text, located->sample->weights.period);
    /* perf aligns the names of a recording's events at their right ends. */
    put_padded(text, located->event_name, strlen(located->event_name),
               script->model->traits.event_name_width, ' ');
    put_text(text, ": ");
    script->needs_space = false;
    if (tracepoint)
        ptap_tracepoints_visit(located->tracepoints, record, put_field, script);
}

static void put_module(struct buffer *text, const char *module)
{
    put_text(text, " (");
    put_text(text, module);
    put_text(text, ")\n");
}

/* A frame that is no code, or of which only the name is known. */
static void put_marker(struct buffer *text, uint64_t address, const char *name, const char *module)
{
    put_text(text, "\t");
    put_digits(text, address, 16, ADDRESS_WIDTH, ' ');
    put_text(text, " ");
    put_text(text, name);
    put_module(text, *module ? module : "[unknown]");
}

/*
 * Puts a line for each function at one address of a stack, or only for the outermost. Returns
 * whether the location always has these lines.
 */
static bool put_functions(struct script *script, const struct frames *frames,
                          const struct model_location *location, uint64_t address, bool has_callers)
{
    const struct model *model = script->model;
    struct buffer *text = &script->text;
    /* perf shows a caller's return address, which is one past its offset. Pages keep the parity. */
    const uint64_t past = (address ^ location->offset) & 1;
    bool is_fixed = has_callers;
    for (size_t i = has_callers ? location->line_count : 1; i-- > 0;) {
        const struct model_function *function =
            &model->functions.items[model->lines.items[location->first_line + i].function];
        const struct model_module *module = &model->modules.items[function->module];
        const struct ptap_profiled_frame *frame =
            &frame_at(frames, frames_of_location(frames, location)[i])->view;
        const bool in_file = has_callers && module->kind == PTAP_MODULE_USER;
        is_fixed &= in_file || address == location->offset + past;
        put_text(text, has_callers ? "\t" : " ");
        put_digits(text, in_file ? location->offset + past : address, 16, ADDRESS_WIDTH, ' ');
        put_text(text, " ");
        put_text(text, *function->symbol ? function->name : "[unknown]");
        if (*function->symbol) {
            put_text(text, "+0x");
            put_digits(text, location->symbol_offset + past, 16, 0, ' ');
        }
        put_module(text, function->is_inlined ? "inlined" : module->path);
        if (frame->line > 0) {
            put_text(text, "  ");
            put_text(text, ptap_label_base_name(frame->file));
            put_text(text, ":");
            put_digits(text, frame->line, 10, 0, ' ');
            put_text(text, "\n");
        }
    }
    return is_fixed;
}

static inline void put_address(struct script *script, const struct frames *frames, uint32_t row,
                               uint64_t address, bool has_callers)
{
    const size_t number = 2 * (size_t)row + (address & 1), start = script->text.count;
    if (!(has_callers && put_snippet(&script->text, &script->lines, number)) &&
        put_functions(script, frames, &script->model->locations.items[row], address, has_callers))
        ptap_snippet_keep(&script->lines, number, &script->text, start);
}

/* Samples and spans go under one event's name, with nanoseconds as periods, so that readers add
 * them. */
static void put_time(struct script *script, const struct located_sample *located,
                     const struct stack *named)
{
    static const char *const events[] = {[PTAP_WEIGHT_CPU] = "cpu-time",
                                         [PTAP_WEIGHT_WAIT] = "wait-time",
                                         [PTAP_WEIGHT_WALL] = "wall-time"};
    const struct sample *sample = located->sample;
    struct buffer *text = &script->text;
    put_thread(text, stack_frame(named, 0)->view.name, 0, sample->tid);
    put_seconds(text, sample->time);
    put_period(text, weights_get(&sample->weights, script->view->weight));
    put_text(text, events[script->view->weight]);
    put_text(text, ": \n");
    const struct model *model = script->model;
    const struct ptap_stack *stack = sample->stack;
    const size_t cut = stack && stack->end >= PTAP_STACK_CUT;
    const size_t addressed = stack ? stack->count - located->left_out : 0;
    for (size_t level = located->depth; level-- > 0;) {
        const struct model_location *location = &model->locations.items[located->locations[level]];
        const struct model_function *function =
            &model->functions.items[model->lines.items[location->first_line].function];
        if (stack && level - cut < addressed)
            put_address(script, named->frames, located->locations[level],
                        stack->addresses[stack->count - 1 - (level - cut)], true);
        else
            put_marker(text, 0, function->name, model->modules.items[function->module].path);
    }
    put_text(text, "\n");
}

static void put_record(struct script *script, const struct located_sample *located,
                       const struct stack *named)
{
    const struct ptap_stack *stack = located->sample->stack;
    const bool cut = stack->end >= PTAP_STACK_CUT;
    const bool has_callers =
        cut || (located->sample->record->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
    put_heading(script, located, stack_frame(named, 0)->view.name, has_callers);
    /* A tracepoint's own address is always the same, so perf shows it only in a callchain. */
    const size_t end = has_callers || !is_tracepoint(located) ? stack->count : located->left_out;
    if (has_callers || located->left_out == end)
        put_text(&script->text, "\n");
    const uint32_t *location = located->locations + located->depth;
    for (size_t i = located->left_out; i < end; i++)
        put_address(script, named->frames, *--location, stack->addresses[i], has_callers);
    if (cut)
        put_marker(&script->text, PTAP_CALLCHAIN_CUT + stack->end, stack_frame(named, 1)->view.name,
                   "");
    if (has_callers)
        put_text(&script->text, "\n");
}

static int put_sample(const struct located_sample *located, const struct stack *named,
                      void *context, struct ptap_error *error)
{
    struct script *script = context;
    (is_time_weight(script->view->weight) ? put_time : put_record)(script, located, named);
    return write_text_out(&script->text, script->file) ? 0 : fail_memory(error);
}

int ptap_write_script(struct output *output, struct ptap_error *error)
{
    struct script script = {output->file, output->model, &output->view};
    const int result = output->each_sample(output, put_sample, &script, error);
    free(script.text.items);
    ptap_snippets_free(&script.lines);
    return result;
}
