/* A report as JSON, with a line for each row. */
#include "profile/formats/json.h"
#include "profile/formats/report.h"

static void put_weight(yajl_gen json, const struct output *output, const char *name,
                       uint64_t weight)
{
    json_integer_member(json, name, (long long)weight_for_programs(weight, output->view.weight));
}

static void put_frame(yajl_gen json, const struct output *output,
                      const struct ptap_profiled_frame *frame)
{
    json_text_member(json, "function", frame->label);
    json_text_member(json, "module", frame->module);
    if (frame->inlined)
        json_bool_member(json, "inlined", true);
    if (frame->line > 0) {
        json_text_member(json, "file", frame->file);
        json_integer_member(json, "line", frame->line);
    }
    if (output->view.detail == PTAP_BY_ADDRESS && *frame->module) {
        char offset[sizeof "0xffffffffffffffff"];
        snprintf(offset, sizeof offset, "0x%llx", (unsigned long long)frame->address);
        json_text_member(json, "offset", offset);
    }
}

static void put_thread(yajl_gen json, const struct output *output,
                       const struct ptap_profiled_frame *thread)
{
    const uint32_t threads = output->view.threads;
    const bool is_process = threads == PTAP_THREADS_MERGED || threads == PTAP_THREADS_BY_PROCESS;
    json_text_member(json, is_process ? "process" : "thread", thread->name);
    if (threads == PTAP_THREADS_APART || threads == PTAP_THREADS_BY_PROCESS)
        json_integer_member(json, "pid", (int32_t)thread->pid);
    if (threads == PTAP_THREADS_APART)
        json_integer_member(json, "tid", (int32_t)thread->tid);
}

static void put_neighbours(yajl_gen json, const struct output *output,
                           const struct hot_spots *spots, const struct hot_spot *spot,
                           enum relation relation)
{
    json_text(json, relation == CALLER ? "callers" : "callees");
    yajl_gen_array_open(json);
    for (uint32_t i = 0; i < spot->count[relation]; i++) {
        const struct neighbour *neighbour = spot_neighbour(spots, spot, relation, i);
        yajl_gen_map_open(json);
        put_frame(json, output, &frame_at(&output->tally->frames, neighbour->frame)->view);
        put_weight(json, output, "weight", neighbour->weight);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static int put_rows(const struct output *output, const struct stack_group *group,
                    const struct hot_spots *spots, struct ptap_error *error)
{
    yajl_gen json = json_open(json_to_file, output->file);
    if (!json)
        return fail_memory(error);
    const bool of_threads = output->style.flags & PTAP_STYLE_THREADS;
    for (size_t i = 0; i < spots->spots.count; i++) {
        const struct hot_spot *spot = &spots->spots.items[i];
        const struct frame *frame = frame_at(&output->tally->frames, spot->frame);
        yajl_gen_map_open(json);
        (of_threads ? put_thread : put_frame)(json, output, &frame->view);
        put_weight(json, output, "self", spot->self);
        put_weight(json, output, "total", spot->total);
        json_text_member(json, "unit", unit_for_programs(output->model, &output->view));
        if (group->thread)
            put_thread(json, output, group->thread);
        if (output->style.callers > 0 && !of_threads)
            put_neighbours(json, output, spots, spot, CALLER);
        if (output->style.callees > 0 && !of_threads)
            put_neighbours(json, output, spots, spot, CALLEE);
        yajl_gen_map_close(json);
        yajl_gen_reset(json, "\n");
    }
    yajl_gen_free(json);
    return 0;
}

int ptap_write_functions(struct output *output, struct ptap_error *error)
{
    return ptap_output_each_table(output, put_rows, error);
}
