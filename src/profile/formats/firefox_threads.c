/* The threads of the Firefox Profiler's format: their samples, and a marker for each wait. */
#include "profile/formats/firefox.h"

/*
 * The format knows only samples, and a range of time takes each whole or not at all. So a span is
 * cut into pieces: so many in the length of the profile, unless that makes too many in all.
 */
enum { PIECES_IN_PROFILE = 1000, MOST_PIECES = 500000, INTERVAL_MARKER = 1 };

/* A sample, a piece of a span, or a marker. */
struct point {
    uint32_t track, node;
    uint64_t time; /* From the start of the profile. */
    uint64_t size; /* A sample's weight, or a marker's duration. */
    uint64_t cpu;
};

struct points {
    ARRAY(struct point) list;
    size_t written;
};

struct thread_writer {
    const struct firefox *firefox;
    struct points samples, markers;
    uint64_t longest_piece;
};

static uint64_t find_longest_piece(const struct firefox *firefox)
{
    const struct model *model = firefox->output->model;
    uint64_t longest = MAX((firefox->timeline.end - firefox->timeline.start) / PIECES_IN_PROFILE,
                           firefox->interval);
    uint64_t share_of_all = 0;
    for (size_t i = 0; i < model->timeline.count; i++)
        if (is_span(model, &model->timeline.items[i]))
            share_of_all += (model->timeline.items[i].duration + MOST_PIECES - 1) / MOST_PIECES;
    return MAX(longest, share_of_all);
}

/* A sample stands for the time before it, so each piece is at its own end. */
static bool add_pieces(struct thread_writer *writer, struct point rest, uint64_t duration)
{
    for (uint64_t left = duration / writer->longest_piece + 1; left > 0; left--) {
        const uint64_t length = duration / left;
        rest.time += length;
        const struct point piece = {rest.track, rest.node, rest.time, rest.size / left,
                                    rest.cpu / left};
        if (piece.size > 0 && !array_push(&writer->samples.list, piece))
            return false;
        duration -= length;
        rest.size -= piece.size;
        rest.cpu -= piece.cpu;
    }
    return true;
}

static bool add_moment(struct thread_writer *writer, const struct model_moment *moment)
{
    const struct firefox *firefox = writer->firefox;
    const struct tally *tally = firefox->output->tally;
    const struct model_entry *entry = &tally->model->entries.items[moment->entry];
    /* Without times, the samples follow one another. */
    const uint64_t time = firefox->timeline.end > firefox->timeline.start
                              ? moment->time - firefox->timeline.start
                              : writer->samples.list.count * firefox->interval;
    const struct point point = {
        firefox->timeline.track_of[entry->thread], tally->node_of[entry->node], time,
        weights_get(&moment->weights, tally->view.weight), moment->weights.cpu};
    if (moment->weights.wait > 0 && point.node != NO_ROW &&
        !array_push(&writer->markers.list,
                    (struct point){point.track, point.node, time, moment->duration}))
        return false;
    if (ptap_tally_node_of(tally, entry) == NO_ROW)
        return true;
    return is_span(tally->model, moment) ? add_pieces(writer, point, moment->duration)
                                         : array_push(&writer->samples.list, point);
}

static int compare_points(const void *left_item, const void *right_item)
{
    const struct point *left = left_item, *right = right_item;
    if (left->track != right->track)
        return left->track < right->track ? -1 : 1;
    return (left->time > right->time) - (left->time < right->time);
}

static void sort_points(struct points *points)
{
    if (points->list.count > 0)
        qsort(points->list.items, points->list.count, sizeof *points->list.items, compare_points);
}

/* Returns how many of the points that are still to be written are a track's. */
static size_t count_points(const struct points *points, uint32_t track)
{
    size_t end = points->written;
    while (end < points->list.count && points->list.items[end].track == track)
        end++;
    return end - points->written;
}

static void put_samples(struct thread_writer *writer, size_t count)
{
    yajl_gen json = writer->firefox->json;
    const struct point *points =
        count ? writer->samples.list.items + writer->samples.written : NULL;
    const bool is_time = is_time_weight(writer->firefox->output->view.weight);
    open_table(json, "samples", count);
    PUT_COLUMN(json, "stack", count, yajl_gen_integer(json, points[i].node));
    PUT_COLUMN(json, "time", count, put_milliseconds(json, points[i].time));
    json_text_member(json, "weightType", is_time ? "tracing-ms" : "samples");
    if (is_time)
        PUT_COLUMN(json, "weight", count, put_milliseconds(json, points[i].size));
    else
        PUT_COLUMN(json, "weight", count, yajl_gen_integer(json, (long long)points[i].size));
    if (writer->firefox->has_cpu_time)
        PUT_COLUMN(json, "threadCPUDelta", count, yajl_gen_integer(json, (long long)points[i].cpu));
    yajl_gen_map_close(json);
    writer->samples.written += count;
}

static void put_wait(yajl_gen json, const struct point *marker)
{
    yajl_gen_map_open(json);
    json_text_member(json, "type", "Wait");
    json_open_object(json, "cause");
    json_integer_member(json, "stack", marker->node);
    yajl_gen_map_close(json);
    yajl_gen_map_close(json);
}

/* A marker is named by its innermost frame, whose number is also that of its label. */
static void put_markers(struct thread_writer *writer, size_t count)
{
    yajl_gen json = writer->firefox->json;
    const struct point *points =
        count ? writer->markers.list.items + writer->markers.written : NULL;
    const struct tally *tally = writer->firefox->output->tally;
    const struct frame_node *nodes = tally->tree.items;
    const struct frame *frames = tally->frames.frames.items;
    open_table(json, "markers", count);
    PUT_COLUMN(json, "name", count, yajl_gen_integer(json, nodes[points[i].node].frame));
    PUT_COLUMN(json, "category", count,
               yajl_gen_integer(json, frames[nodes[points[i].node].frame].view.kind));
    PUT_COLUMN(json, "startTime", count, put_milliseconds(json, points[i].time));
    PUT_COLUMN(json, "endTime", count, put_milliseconds(json, points[i].time + points[i].size));
    PUT_COLUMN(json, "phase", count, yajl_gen_integer(json, INTERVAL_MARKER));
    PUT_COLUMN(json, "data", count, put_wait(json, &points[i]));
    yajl_gen_map_close(json);
    writer->markers.written += count;
}

/* When a thread began and ended is not known, only when it was seen. */
static void put_thread(struct thread_writer *writer, const struct track *track, size_t samples,
                       size_t markers)
{
    yajl_gen json = writer->firefox->json;
    char pid[sizeof "-2147483648"];
    snprintf(pid, sizeof pid, "%" PRId32, (int32_t)track->pid);
    yajl_gen_map_open(json);
    json_text_member(json, "name", track->name);
    json_text_member(json, "processName", track->process_name);
    json_text_member(json, "pid", pid);
    json_integer_member(json, "tid", (int32_t)track->tid);
    json_bool_member(json, "isMainThread", track->pid == track->tid);
    json_text_member(json, "processType", "default");
    json_integer_member(json, "processStartupTime", 0);
    json_literal_member(json, "processShutdownTime", "null");
    json_integer_member(json, "registerTime", 0);
    json_literal_member(json, "unregisterTime", "null");
    json_literal_member(json, "pausedRanges", "[]");
    put_samples(writer, samples);
    put_markers(writer, markers);
    yajl_gen_map_close(json);
}

static void put_all_threads(struct thread_writer *writer)
{
    const struct timeline *timeline = &writer->firefox->timeline;
    json_open_array(writer->firefox->json, "threads");
    for (uint32_t i = 0; i < timeline->tracks.count; i++) {
        const size_t samples = count_points(&writer->samples, i);
        const size_t markers = count_points(&writer->markers, i);
        if (samples + markers > 0)
            put_thread(writer, &timeline->tracks.items[i], samples, markers);
    }
    /* The Firefox Profiler refuses a profile without threads. */
    if (writer->samples.written + writer->markers.written == 0)
        put_thread(writer, &(struct track){.name = "No samples", .process_name = "No samples"}, 0,
                   0);
    yajl_gen_array_close(writer->firefox->json);
}

int ptap_firefox_put_threads(const struct firefox *firefox, struct ptap_error *error)
{
    const struct model *model = firefox->output->model;
    /* Sorting the points takes as much again. */
    const size_t size = 2 * model->timeline.count * sizeof(struct point);
    const int result = ptap_check_profile_memory(ptap_model_memory(model) + size, error);
    if (result < 0)
        return result;
    struct thread_writer writer = {firefox, .longest_piece = find_longest_piece(firefox)};
    bool fits = true;
    for (size_t i = 0; fits && i < model->timeline.count; i++)
        fits = add_moment(&writer, &model->timeline.items[i]);
    if (fits) {
        sort_points(&writer.samples);
        sort_points(&writer.markers);
        put_all_threads(&writer);
    }
    free(writer.samples.list.items);
    free(writer.markers.list.items);
    return fits ? 0 : fail_memory(error);
}
