#include "profile/views/frames.h"
#include "profile/views/label.h"

#include <inttypes.h>

static uint32_t find_frame(struct frames *frames, const struct frame *frame)
{
    return table_add(&frames->frames, frame,
                     offsetof(struct frame, key.function) + sizeof(uint32_t));
}

static bool set_label(struct frame *frame, const char *label)
{
    frame->view.label = label;
    frame->label_size = label ? (uint32_t)strlen(label) : 0;
    frame->label_has_semicolon = label && memchr(label, ';', frame->label_size);
    return label != NULL;
}

static const char *label_of_code(struct frames *frames, const struct frame *frame,
                                 const struct model_location *location)
{
    if (frame->key.function == NO_ROW)
        return frame->view.name;
    const char *label = frames->labels.items[frame->key.function];
    if (frame->view.line > 0)
        return ptap_keep_format(&frames->strings, "%s (%s:%" PRIu32 ")", label,
                                ptap_label_base_name(frame->view.file), frame->view.line);
    if (frames->detail != PTAP_BY_ADDRESS || !*frame->view.module)
        return label;
    const bool is_named = *frames->model->functions.items[frame->key.function].symbol;
    return ptap_keep_format(&frames->strings, "%s+0x%" PRIx64,
                            is_named ? label : ptap_label_base_name(frame->view.module),
                            is_named ? location->symbol_offset : location->offset);
}

static uint32_t code_frame(struct frames *frames, const struct model_location *location,
                           const struct model_line *line)
{
    uint32_t *only = &frames->of_function.items[line->function];
    if (*only != NO_ROW)
        return *only;
    const struct model_function *function = &frames->model->functions.items[line->function];
    const struct model_module *module = &frames->model->modules.items[function->module];
    struct frame frame = {
        .key.function = line->function,
        .view = {.kind = function->kind,
                 .inlined = function->is_inlined,
                 .name = function->name,
                 .module = module->path,
                 .file = ""},
        .build_id = module->build_id,
    };
    if (frames->detail == PTAP_BY_FUNCTION) {
        /* A function then has one frame, which needs no place in the table's index. */
        return set_label(&frame, frames->labels.items[line->function]) &&
                       array_push(&frames->frames, frame)
                   ? *only = (uint32_t)frames_count(frames) - 1
                   : NO_ROW;
    }
    if (frames->detail == PTAP_BY_LINE) {
        frame.key.place = frame.view.line = line->line;
        frame.key.text = frame.view.file = line->file;
    } else if (frames->detail == PTAP_BY_ADDRESS) {
        frame.key.place = frame.view.address = location->offset;
    } else if (frames->detail == PTAP_BY_MODULE && *module->path) {
        frame.key.function = NO_ROW;
        frame.key.place = function->module;
        frame.view.inlined = false;
        frame.view.name = ptap_label_module(module->path);
    }
    const uint32_t id = find_frame(frames, &frame);
    struct frame *found = id == NO_ROW ? NULL : &frames->frames.items[id];
    return found && (found->view.label || set_label(found, label_of_code(frames, found, location)))
               ? id
               : NO_ROW;
}

static uint32_t thread_frame(struct frames *frames, const struct model_thread *thread)
{
    const bool by_process =
        frames->threads == PTAP_THREADS_MERGED || frames->threads == PTAP_THREADS_BY_PROCESS;
    const bool has_ids =
        frames->threads == PTAP_THREADS_APART || frames->threads == PTAP_THREADS_BY_PROCESS;
    const char *name = by_process && *thread->process_name ? thread->process_name : thread->name;
    struct frame frame = {
        .view = {.kind = PTAP_PROFILE_FRAME_THREAD,
                 .pid = has_ids ? thread->pid : 0,
                 .tid = has_ids && !by_process ? thread->tid : 0,
                 .name = *name ? name : "[unknown]",
                 .module = "",
                 .file = ""},
        .build_id = "",
    };
    frame.key.place = (uint64_t)frame.view.pid << 32 | frame.view.tid;
    frame.key.text = name;
    if (frames->splits_by_labels && *thread->labels) {
        frame.thread = thread;
        frame.key.place ^=
            hash_mix(hash_mix((uintptr_t)thread->labels) + (uintptr_t)thread->process_name);
    }
    frame.key.function = NO_ROW;
    const char *label = frame.view.name;
    if (has_ids)
        label = by_process ? ptap_keep_format(&frames->strings, "%s-%d", label, (int)thread->pid)
                           : ptap_keep_format(&frames->strings, "%s-%d/%d", label, (int)thread->pid,
                                              (int)thread->tid);
    return set_label(&frame, label) ? find_frame(frames, &frame) : NO_ROW;
}

/* Labels the new functions and threads, and leaves the new lines without frames. */
static bool catch_up(struct frames *frames)
{
    const struct model *model = frames->model;
    while (frames->of_thread.count < model->threads.count) {
        const uint32_t id = thread_frame(frames, &model->threads.items[frames->of_thread.count]);
        if (id == NO_ROW || !array_push(&frames->of_thread, id))
            return false;
    }
    while (frames->of_line.count < model->lines.count)
        if (!array_push(&frames->of_line, NO_ROW))
            return false;
    while (frames->of_function.count < model->functions.count)
        if (!array_push(&frames->of_function, NO_ROW))
            return false;
    return ptap_label_functions(frames);
}

static inline bool make_frames_of(struct frames *frames, uint32_t row)
{
    const struct model_location *location = &frames->model->locations.items[row];
    uint32_t *ids = frames->of_line.items + location->first_line;
    for (uint32_t i = 0; i < location->line_count; i++)
        if (ids[i] == NO_ROW &&
            (ids[i] = code_frame(frames, location,
                                 &frames->model->lines.items[location->first_line + i])) == NO_ROW)
            return false;
    return true;
}

int ptap_frames_make(struct frames *frames, struct ptap_error *error)
{
    const size_t model_memory = ptap_model_memory(frames->model);
    int result = catch_up(frames) ? 0 : fail_memory(error);
    for (uint32_t row = 0; result >= 0 && row < frames->model->locations.count; row++)
        result = make_frames_of(frames, row)
                     ? ptap_check_profile_memory(model_memory + ptap_frames_memory(frames), error)
                     : fail_memory(error);
    return result;
}

int ptap_frames_extend(struct frames *frames, const uint32_t *locations, size_t count,
                       struct ptap_error *error)
{
    bool made = catch_up(frames);
    for (size_t i = 0; made && i < count; i++)
        made = make_frames_of(frames, locations[i]);
    return made ? 0 : fail_memory(error);
}

size_t ptap_frames_memory(const struct frames *frames)
{
    return table_memory(&frames->frames) + array_memory(&frames->of_line) +
           array_memory(&frames->of_thread) + array_memory(&frames->of_function) +
           frames->strings.size + map_memory(&frames->strings.names) +
           array_memory(&frames->labels) + map_memory(&frames->label_owners);
}

void ptap_frames_free(struct frames *frames)
{
    table_free(&frames->frames);
    free(frames->of_line.items);
    free(frames->of_thread.items);
    free(frames->of_function.items);
    ptap_arena_free(&frames->strings);
    free(frames->labels.items);
    ptap_map_free(&frames->label_owners);
}
