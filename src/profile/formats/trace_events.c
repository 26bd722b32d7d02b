/*
 * Chrome's trace events. Each thread gets a flame chart: a frame's slice begins at the first sample
 * that has it, and ends at the first that does not, or when the thread's samples pause.
 */
#include "base/clock.h"
#include "profile/formats/format.h"
#include "profile/formats/json.h"

#include <inttypes.h>
#include <stdlib.h>

/* A gap of more than so many intervals means that the thread did not run. */
enum { LONGEST_GAP = 2 };

struct lane {
    uint32_t pid, tid;
    const char *name;
    ARRAY(uint32_t) open; /* The frames whose slices have begun. */
    uint64_t time;        /* Of its last sample, */
    uint64_t interval;    /* and the time that this stands for. */
};

struct trace {
    yajl_gen json;
    const struct frames *frames;
    struct budget *budget;
    ARRAY(struct lane) lanes;
    struct map lane_of_thread; /* To an index + 1. */
};

static const char *const categories[] = {
    [PTAP_PROFILE_FRAME_CUT] = "cut",
    [PTAP_PROFILE_FRAME_USER] = "user",
    [PTAP_PROFILE_FRAME_KERNEL] = "kernel",
    [PTAP_PROFILE_FRAME_JIT] = "jit",
};

static void print(void *file, const char *text, size_t size)
{
    fwrite_unlocked(text, 1, size, file);
}

static void open_event(struct trace *trace, const struct lane *lane, const char *phase)
{
    yajl_gen_map_open(trace->json);
    json_text_member(trace->json, "ph", phase);
    json_integer_member(trace->json, "pid", (int32_t)lane->pid);
    json_integer_member(trace->json, "tid", (int32_t)lane->tid);
}

static void put_name(struct trace *trace, const struct lane *lane, const char *what)
{
    open_event(trace, lane, "M");
    json_text_member(trace->json, "name", what);
    json_text(trace->json, "args");
    yajl_gen_map_open(trace->json);
    json_text_member(trace->json, "name", lane->name);
    yajl_gen_map_close(trace->json);
    yajl_gen_map_close(trace->json);
}

/* Begins a slice, or ends the innermost if `frame` is NULL. */
static void put_edge(struct trace *trace, const struct lane *lane, uint64_t time,
                     const struct frame *frame)
{
    char microseconds[sizeof "18446744073709551.615"];
    const int length = snprintf(microseconds, sizeof microseconds, "%" PRIu64 ".%03" PRIu64,
                                time / 1000, time % 1000);
    open_event(trace, lane, frame ? "B" : "E");
    json_text(trace->json, "ts");
    yajl_gen_number(trace->json, microseconds, (size_t)length);
    if (frame) {
        json_text_member(trace->json, "name", frame->view.label);
        json_text_member(trace->json, "cat", categories[frame->view.kind]);
    }
    yajl_gen_map_close(trace->json);
}

static void end_slices(struct trace *trace, struct lane *lane, size_t kept, uint64_t time)
{
    for (; lane->open.count > kept; lane->open.count--)
        put_edge(trace, lane, time, NULL);
}

static void pause_lane(struct trace *trace, struct lane *lane)
{
    end_slices(trace, lane, 0, lane->time + MIN(lane->interval, UINT64_MAX - lane->time));
}

static struct lane *find_lane(struct trace *trace, const struct ptap_record *record)
{
    const uint64_t key = (uint64_t)record->pid << 32 | record->tid;
    if (!map_get(&trace->lane_of_thread, key) &&
        !(array_push(&trace->lanes, (struct lane){record->pid, record->tid}) &&
          ptap_map_put(&trace->lane_of_thread, key, trace->lanes.count)))
        return NULL;
    return &trace->lanes.items[map_get(&trace->lane_of_thread, key) - 1];
}

/* Events that are not paced by time have no interval, and get a millisecond. */
static uint64_t interval_of(const struct sample *sample)
{
    const struct perf_event_attr *attr = sample->event->attr;
    if (is_clock(sample->event))
        return sample->period;
    return attr && attr->freq && attr->sample_freq ? NS_PER_SECOND / attr->sample_freq : NS_PER_MS;
}

static int put_sample(struct trace *trace, const struct sample *sample, struct ptap_error *error)
{
    const uint32_t *ids = sample->ids + 1;
    const size_t depth = sample->depth - 1;
    struct lane *lane = find_lane(trace, sample->record);
    const size_t had = lane ? lane->open.capacity : 0;
    if (!lane || !array_reserve(&lane->open, depth))
        return fail_memory(error);
    const size_t memory = (lane->open.capacity - had) * sizeof *ids +
                          (lane->name ? 0 : 2 * sizeof *lane + MAP_MEMORY_PER_KEY);
    const int result = ptap_budget_spend(trace->budget, memory, error);
    if (result < 0)
        return result;
    const char *name = frame_at(trace->frames, sample->ids[0])->view.name;
    if (name != lane->name) {
        lane->name = name;
        put_name(trace, lane, "thread_name");
        if (lane->pid == lane->tid)
            put_name(trace, lane, "process_name");
    }

    /* Slices must nest even if a sample is late, or the recording has no times. */
    const uint64_t time = sample->record->fields & PERF_SAMPLE_TIME
                              ? MAX(sample->record->time, lane->time)
                              : lane->time + lane->interval;
    if ((time - lane->time) / LONGEST_GAP > lane->interval)
        pause_lane(trace, lane);
    end_slices(trace, lane, shared_depth(lane->open.items, lane->open.count, ids, depth), time);
    for (size_t level = lane->open.count; level < depth; level++) {
        lane->open.items[lane->open.count++] = ids[level];
        put_edge(trace, lane, time, frame_at(trace->frames, ids[level]));
    }
    lane->time = time;
    lane->interval = interval_of(sample);
    return 0;
}

/* One chart cannot show two events, so the first sample's is the only one. */
static int put_samples(struct trace *trace, struct output *output, struct ptap_error *error)
{
    const struct selection *selection = &output->samples->selection;
    struct sample sample;
    ptrdiff_t shown = -1;
    int result;
    while ((result = output_next_sample(output, &sample, error)) > 0) {
        const ptrdiff_t place = sample.event - selection->events.items;
        shown = shown < 0 ? place : shown;
        if (place == shown && (result = put_sample(trace, &sample, error)) < 0)
            break;
    }
    output->event = shown < 0 ? NULL : &selection->events.items[shown];
    return result;
}

int ptap_write_trace_events(struct output *output, struct ptap_error *error)
{
    struct trace trace = {json_open(print, output->file), &output->samples->frames,
                          &output->samples->hits.budget};
    if (!trace.json)
        return fail_memory(error);
    yajl_gen_map_open(trace.json);
    json_text(trace.json, "traceEvents");
    yajl_gen_array_open(trace.json);
    const int result = put_samples(&trace, output, error);
    for (size_t i = 0; i < trace.lanes.count; i++) {
        pause_lane(&trace, &trace.lanes.items[i]);
        free(trace.lanes.items[i].open.items);
    }
    yajl_gen_array_close(trace.json);
    json_text(trace.json, "otherData");
    yajl_gen_map_open(trace.json);
    json_text_member(trace.json, "event", output->event ? output->event->totals.event : "");
    yajl_gen_map_close(trace.json);
    yajl_gen_map_close(trace.json);
    putc_unlocked('\n', output->file);

    yajl_gen_free(trace.json);
    free(trace.lanes.items);
    ptap_map_free(&trace.lane_of_thread);
    return result;
}
