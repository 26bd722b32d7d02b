/*
 * Chrome's trace events. Each thread gets a flame chart: a frame's slice begins at the first sample
 * that has it, and ends at the first that does not, or when the thread's samples pause.
 * With a weight of time, waits and unsampled time fill the gaps between samples.
 */
#include "base/clock.h"
#include "profile/formats/format.h"
#include "profile/formats/json.h"
#include "profile/formats/text.h"

/* A gap of more than so many intervals means that the thread did not run. */
enum { LONGEST_GAP = 2 };

struct lane {
    uint32_t pid, tid;
    const char *name;
    ARRAY(uint32_t) open; /* The frames whose slices have begun. */
    uint64_t time;        /* Of its last sample, */
    uint64_t interval;    /* and the time that this stands for. */
    bool is_in_span;      /* That was a span of time instead, */
    bool is_blocked;      /* of this kind. */
};

struct slot {
    uint64_t time, length;
};

struct trace_writer {
    yajl_gen json;
    /* Slices' edges are too many for a generator. They follow an event that `json` has written. */
    struct buffer edges, head;
    struct snippets tails; /* By frame. */
    yajl_gen quoter;       /* It writes to `edges`. */
    struct output *output;
    const struct frames *frames;
    ARRAY(struct lane) lanes;
    struct map lane_of_thread; /* To an index + 1. */
};

static const char *const categories[] = {
    [PTAP_PROFILE_FRAME_CUT] = "cut",
    [PTAP_PROFILE_FRAME_USER] = "user",
    [PTAP_PROFILE_FRAME_KERNEL] = "kernel",
    [PTAP_PROFILE_FRAME_JIT] = "jit",
    [PTAP_PROFILE_FRAME_BLOCKED] = "blocked",
    [PTAP_PROFILE_FRAME_RUNNABLE] = "runnable",
    [PTAP_PROFILE_FRAME_NOT_SAMPLED] = "not sampled",
    [PTAP_PROFILE_FRAME_DATA] = "data",
};

static void put_name(struct trace_writer *trace, const struct lane *lane, const char *what)
{
    yajl_gen_map_open(trace->json);
    json_text_member(trace->json, "ph", "M");
    json_integer_member(trace->json, "pid", (int32_t)lane->pid);
    json_integer_member(trace->json, "tid", (int32_t)lane->tid);
    json_text_member(trace->json, "name", what);
    json_text(trace->json, "args");
    yajl_gen_map_open(trace->json);
    json_text_member(trace->json, "name", lane->name);
    yajl_gen_map_close(trace->json);
    yajl_gen_map_close(trace->json);
}

/* The Firefox Profiler takes an event of one of these names for Chrome's own, and fails on it. */
static void put_label(struct trace_writer *trace, const char *label)
{
    static const char *const renamed[] = {
        "Profile()",
        "CpuProfile()",
        "ProfileChunk()",
        "Screenshot()",
        "ScriptCatchup()",
        "thread_name()",
        "process_name()",
        "process_labels()",
        "thread_sort_index()",
        "process_sort_index()",
        "TracingStartedInBrowser()",
    };
    const size_t length = strlen(label);
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strlen(renamed[i]) == length + strlen("()") && memcmp(renamed[i], label, length) == 0)
            label = renamed[i];
    yajl_gen_reset(trace->quoter, NULL);
    json_text(trace->quoter, label);
}

static void put_in_buffer(void *buffer, const char *text, size_t size)
{
    put_bytes(buffer, text, size);
}

/* The phase B begins a slice, and E ends the innermost. */
static void make_head(struct buffer *head, const struct lane *lane, const char *phase,
                      uint64_t time)
{
    head->count = 0;
    put_text(head, ",{\"ph\":\"");
    put_text(head, phase);
    put_text(head, "\",\"pid\":");
    put_signed(head, (int32_t)lane->pid, 0, ' ');
    put_text(head, ",\"tid\":");
    put_signed(head, (int32_t)lane->tid, 0, ' ');
    put_text(head, ",\"ts\":");
    put_digits(head, time / 1000, 10, 0, ' ');
    put_text(head, ".");
    put_digits(head, time % 1000, 10, 3, '0');
    put_text(head, ",\"name\":");
}

/* Some readers need the name at both edges. */
static void put_edge(struct trace_writer *trace, uint32_t id)
{
    struct buffer *edges = &trace->edges;
    put_bytes(edges, trace->head.items, trace->head.count);
    edges->failed |= trace->head.failed;
    if (put_snippet(edges, &trace->tails, id))
        return;
    const struct frame *frame = frame_at(trace->frames, id);
    const size_t start = edges->count;
    put_label(trace, frame->view.label);
    put_text(edges, ",\"cat\":\"");
    put_text(edges, categories[frame->view.kind]);
    put_text(edges, "\"}");
    ptap_snippet_keep(&trace->tails, id, edges, start);
}

static void end_slices(struct trace_writer *trace, struct lane *lane, size_t kept, uint64_t time)
{
    if (lane->open.count > kept)
        make_head(&trace->head, lane, "E", time);
    for (; lane->open.count > kept; lane->open.count--)
        put_edge(trace, lane->open.items[lane->open.count - 1]);
}

static void pause_lane(struct trace_writer *trace, struct lane *lane)
{
    end_slices(trace, lane, 0, lane->time + MIN(lane->interval, UINT64_MAX - lane->time));
}

static struct lane *find_lane(struct trace_writer *trace, const struct sample *sample)
{
    const uint64_t key = (uint64_t)sample->pid << 32 | sample->tid;
    if (!map_get(&trace->lane_of_thread, key) &&
        !(array_push(&trace->lanes, (struct lane){sample->pid, sample->tid}) &&
          ptap_map_put(&trace->lane_of_thread, key, trace->lanes.count)))
        return NULL;
    return &trace->lanes.items[map_get(&trace->lane_of_thread, key) - 1];
}

/* Slices must nest even if a sample is late, or the recording has no times. */
static struct slot place_sample(const struct lane *lane, const struct sample *sample)
{
    /* Events that are not paced by time have no interval, and get a millisecond. */
    return (struct slot){sample->record->fields & PERF_SAMPLE_TIME ? MAX(sample->time, lane->time)
                                                                   : lane->time + lane->interval,
                         sample->duration > 0 ? sample->duration : NS_PER_MS};
}

/*
 * A span is told of afterwards, and gets what is free before its end. CPU time that is told of
 * while the thread is blocked was spent before that, where there is no going back.
 */
static struct slot place_span(const struct lane *lane, const struct sample *sample)
{
    const uint64_t end = sample->time + sample->duration;
    const uint64_t amount = MIN(sample->weights.cpu + sample->weights.wait, end);
    const uint64_t start = MAX(end - amount, lane->time + (lane->is_in_span ? lane->interval : 0));
    return (struct slot){
        start, start < end && !(sample->weights.cpu && lane->is_blocked) ? end - start : 0};
}

static bool pauses_before(const struct lane *lane, uint64_t time)
{
    return lane->is_in_span ? time - lane->time > lane->interval + LONGEST_GAP * NS_PER_MS
                            : (time - lane->time) / LONGEST_GAP > lane->interval;
}

/* One chart cannot show two events, so the first sample's is the only one. */
static int put_sample(const struct located_sample *located, const struct stack *stack,
                      void *context, struct ptap_error *error)
{
    struct trace_writer *trace = context;
    const struct sample *sample = located->sample;
    uint32_t *shown = &trace->output->view.event;
    if (sample->record && *shown != NO_ROW && *shown != sample->event)
        return 0;
    *shown = sample->record ? sample->event : *shown;
    trace->frames = stack->frames;
    const uint32_t *ids = stack->ids + 1;
    const size_t depth = stack->view.depth - 1;
    struct lane *lane = find_lane(trace, sample);
    const size_t had = lane ? lane->open.capacity : 0;
    if (!lane || !array_reserve(&lane->open, depth))
        return fail_memory(error);
    trace->output->memory += (lane->open.capacity - had) * sizeof *ids +
                             (lane->name ? 0 : 2 * sizeof *lane + MAP_MEMORY_PER_KEY);
    const char *name = stack_frame(stack, 0)->view.name;
    if (name != lane->name) {
        lane->name = name;
        put_name(trace, lane, "thread_name");
        if (lane->pid == lane->tid)
            put_name(trace, lane, "process_name");
    }

    const struct slot slot = sample->record ? place_sample(lane, sample) : place_span(lane, sample);
    const uint64_t time = slot.time;
    if (slot.length == 0)
        return 0;
    if (pauses_before(lane, time))
        pause_lane(trace, lane);
    end_slices(trace, lane, shared_depth(lane->open.items, lane->open.count, ids, depth), time);
    if (lane->open.count < depth)
        make_head(&trace->head, lane, "B", time);
    for (size_t level = lane->open.count; level < depth; level++) {
        lane->open.items[lane->open.count++] = ids[level];
        put_edge(trace, ids[level]);
    }
    lane->time = time;
    lane->interval = slot.length;
    lane->is_in_span = !sample->record;
    lane->is_blocked = stack_frame(stack, depth)->view.kind == PTAP_PROFILE_FRAME_BLOCKED;
    return write_text_out(&trace->edges, trace->output->file) ? 0 : fail_memory(error);
}

static int put_trace(struct trace_writer *trace, struct ptap_error *error)
{
    struct output *output = trace->output;
    yajl_gen_map_open(trace->json);
    json_open_array(trace->json, "traceEvents");
    int result = output->each_sample(output, put_sample, trace, error);
    for (size_t i = 0; i < trace->lanes.count; i++) {
        pause_lane(trace, &trace->lanes.items[i]);
        free(trace->lanes.items[i].open.items);
        if (!write_text_out(&trace->edges, output->file) && result >= 0)
            result = fail_memory(error);
    }
    yajl_gen_array_close(trace->json);
    json_open_object(trace->json, "otherData");
    json_text_member(
        trace->json, "event",
        output->view.event != NO_ROW ? output->model->events.items[output->view.event].name : "");
    yajl_gen_map_close(trace->json);
    yajl_gen_map_close(trace->json);
    putc_unlocked('\n', output->file);
    return result;
}

int ptap_write_trace_events(struct output *output, struct ptap_error *error)
{
    struct trace_writer trace = {json_open(json_to_file, output->file), .output = output};
    trace.quoter = json_open(put_in_buffer, &trace.edges);
    const int result = trace.json && trace.quoter ? put_trace(&trace, error) : fail_memory(error);
    if (trace.json)
        yajl_gen_free(trace.json);
    if (trace.quoter)
        yajl_gen_free(trace.quoter);
    free(trace.edges.items);
    free(trace.head.items);
    ptap_snippets_free(&trace.tails);
    free(trace.lanes.items);
    ptap_map_free(&trace.lane_of_thread);
    return result;
}
