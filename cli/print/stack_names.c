#include "print/stack_names.h"
#include "print/message.h"
#include "print/output.h"

#include <errno.h>
#include <inttypes.h>
#include <perftap/stacks.h>
#include <stdlib.h>
#include <string.h>

enum { RING_SIZE = 256 << 10, MOST_KEPT_RECORDS = 1 << 18, LONGEST_NAME = 1024 };

struct name_change {
    const struct ptap_record *record; /* A copy. */
    size_t arrival;
};

struct stack_names {
    struct ptap_sampler *sampler;
    struct ptap_stacks *stacks;  /* NULL once something has failed. */
    struct name_change *changes; /* In time order from `fed` on. */
    size_t count, capacity, fed, arrivals;
    bool keeps_history;
};

static void give_up(struct stack_names *names, const char *cause)
{
    say("callchains are shown without names: %s", cause);
    ptap_stacks_close(names->stacks);
    names->stacks = NULL;
}

static void start_stacks(struct stack_names *names)
{
    const struct ptap_stacks_options options = {.size = sizeof options, .flags = PTAP_STACKS_LIVE};
    struct ptap_error error;
    names->fed = 0;
    if (ptap_stacks_open(&names->stacks, &options, &error) < 0)
        give_up(names, error.message);
}

struct stack_names *open_stack_names(const struct ptap_sampler_options *samples)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .flags = PTAP_SAMPLER_UNORDERED | (samples->flags & PTAP_SAMPLER_USE_CLOCKID),
        .allow = PTAP_ALLOW_SMALLER_RING,
        .side_band = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_period = 1,
        .ring_size = RING_SIZE,
        .clockid = samples->clockid,
        .target = samples->target,
    };
    struct stack_names *names = calloc(1, sizeof *names);
    if (!names)
        exit(failure("out of memory"));
    names->keeps_history = samples->flags & PTAP_SAMPLER_OVERWRITE;
    struct ptap_error error;
    if (ptap_sampler_open(&names->sampler, "dummy:u", &options, &error) < 0)
        give_up(names, error.message);
    else if (!samples->target->command && ptap_sampler_start(names->sampler) < 0)
        give_up(names, "cannot start to follow the mappings");
    else
        start_stacks(names);
    return names;
}

static void drop_changes(struct stack_names *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ptap_record_free(names->changes[i].record);
    names->count -= count;
    if (count > 0)
        memmove(names->changes, names->changes + count, names->count * sizeof *names->changes);
    names->fed = 0;
}

void close_stack_names(struct stack_names *names)
{
    if (!names)
        return;
    const struct ptap_sampling_totals *totals;
    if (names->stacks && ptap_sampler_totals(names->sampler, PTAP_ALL_EVENTS, &totals, NULL) == 0 &&
        (totals->lost_in_rings > 0 ||
         (totals->lost_side_band > 0 && totals->lost_side_band != PTAP_UNKNOWN)))
        say("some of the target's mappings were lost, so names may be missing or wrong");
    const struct ptap_error *note;
    for (size_t i = 0; names->stacks && (note = ptap_stacks_note(names->stacks, i)); i++)
        say("%s", note->message);
    drop_changes(names, names->count);
    free(names->changes);
    ptap_stacks_close(names->stacks);
    ptap_sampler_close(names->sampler);
    free(names);
}

static int compare_changes(const void *left_item, const void *right_item)
{
    const struct name_change *left = left_item, *right = right_item;
    if (left->record->time != right->record->time)
        return left->record->time < right->record->time ? -1 : 1;
    return left->arrival < right->arrival ? -1 : 1;
}

static void keep_change(struct stack_names *names, const struct ptap_record *record)
{
    if (names->count == names->capacity) {
        names->capacity = 2 * names->capacity + 1;
        if (!(names->changes =
                  reallocarray(names->changes, names->capacity, sizeof *names->changes)))
            exit(failure("out of memory"));
    }
    struct name_change *change = &names->changes[names->count];
    struct ptap_error error;
    if (ptap_record_copy(record, &change->record, &error) < 0) {
        give_up(names, error.message);
        return;
    }
    change->arrival = names->arrivals++;
    names->count++;
}

static void feed_until(struct stack_names *names, uint64_t time)
{
    struct ptap_error error;
    while (names->stacks && names->fed < names->count &&
           names->changes[names->fed].record->time <= time)
        if (ptap_stacks_feed(names->stacks, names->changes[names->fed++].record, &error) < 0)
            give_up(names, error.message);
    if (!names->keeps_history && names->fed > names->count / 2)
        drop_changes(names, names->fed);
}

void follow_mappings(struct stack_names *names)
{
    if (!names)
        return;
    const size_t known = names->count;
    const struct ptap_record *record;
    while (names->stacks && names->count < MOST_KEPT_RECORDS &&
           ptap_sampler_next(names->sampler, &record, 0, NULL) > 0)
        keep_change(names, record);
    if (names->count > known)
        qsort(names->changes + names->fed, names->count - names->fed, sizeof *names->changes,
              compare_changes);
    if (!names->stacks || names->count < MOST_KEPT_RECORDS)
        return;
    if (names->keeps_history)
        give_up(names, "the target has made too many processes and mappings to keep");
    else /* No sample has come for all that time. */
        feed_until(names, names->changes[names->count * 3 / 4].record->time);
}

void rewind_mappings(struct stack_names *names)
{
    if (!names || !names->stacks || names->fed == 0)
        return;
    ptap_stacks_close(names->stacks);
    start_stacks(names);
}

static void put_frame(struct json *json, const struct ptap_frame *frame)
{
    json_begin_object(json, NULL);
    json_string(json, "function", frame->function);
    json_string(json, "module", frame->module->path);
    json_hex(json, "offset", frame->offset);
    json_end_object(json);
}

static void print_frame(struct record_printer *printer, const struct ptap_frame *frame,
                        uint64_t address)
{
    if (printer->json) {
        put_frame(printer->json, frame);
        return;
    }
    char text[LONGEST_NAME];
    struct ptap_field field = {.kind = PTAP_FIELD_TEXT, .data = text};
    if (frame->function)
        field.data = frame->function;
    else if (frame->module->kind == PTAP_MODULE_USER)
        snprintf(text, sizeof text, "%s+%#" PRIx64, basename(frame->module->path), frame->offset);
    else
        field = (struct ptap_field){.kind = PTAP_FIELD_HEX, .value = address};
    field.size = field.data ? strlen(field.data) : 0;
    print_field(&field, printer);
}

static void print_stack(struct record_printer *printer, struct stack_names *names,
                        const struct ptap_stack *stack)
{
    struct ptap_error error;
    int result = 0;
    print_field(&(struct ptap_field){.name = "stack", .kind = PTAP_FIELD_LIST}, printer);
    for (size_t i = 0; result >= 0 && i < stack->count; i++) {
        const struct ptap_frame *frame;
        if ((result = ptap_stacks_frame(names->stacks, stack->frames[i], &frame, &error)) >= 0)
            print_frame(printer, frame, stack->addresses[i]);
    }
    print_field(&(struct ptap_field){.kind = PTAP_FIELD_LIST_END}, printer);
    const bool is_cut = result < 0 || stack->end >= PTAP_STACK_CUT;
    if (is_cut || printer->json)
        print_field(
            &(struct ptap_field){.name = "stack_cut", .kind = PTAP_FIELD_BOOLEAN, .value = is_cut},
            printer);
    if (result < 0)
        give_up(names, error.message);
}

void begin_named_record(struct record_printer *printer, struct stack_names *names,
                        const struct ptap_record *record, const char *event)
{
    const struct ptap_stack *stack = NULL;
    struct ptap_error error;
    if (names && record->type == PERF_RECORD_SAMPLE) {
        follow_mappings(names);
        feed_until(names, record->time);
        if (names->stacks && ptap_stacks_unwind(names->stacks, record, &stack, &error) < 0)
            give_up(names, error.message);
    }
    /* In text, the names take the place of the addresses. */
    struct ptap_record shown = *record;
    if (stack && !printer->json)
        shown.fields &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    begin_record(printer, &shown, event);
    if (stack)
        print_stack(printer, names, stack);
}
