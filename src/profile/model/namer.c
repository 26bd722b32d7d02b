#include "profile/model/namer.h"
#include "profile/views/label.h"

#include <inttypes.h>
#include <stdlib.h>

static const char unknown[] = "[unknown]", jit[] = "[jit]";

enum { LONGEST_BUILD_ID = 64 };

/* Names from `struct ptap_stacks` last and repeat, so their addresses spare most of the work. */
static int keep(struct namer *namer, const char **kept, const char *text, struct ptap_error *error)
{
    *kept = (const char *)(uintptr_t)map_get(&namer->texts, (uintptr_t)text);
    if (*kept)
        return 0;
    const int result = ptap_frames_keep(namer->frames, kept, text, error);
    if (result < 0)
        return result;
    return ptap_map_put(&namer->texts, (uintptr_t)text, (uintptr_t)*kept) ? 0 : fail_memory(error);
}

static int keep_build_id(struct namer *namer, const char **kept, const struct ptap_module *module,
                         struct ptap_error *error)
{
    *kept = (const char *)(uintptr_t)map_get(&namer->texts, (uintptr_t)module);
    if (*kept)
        return 0;
    char hex[2 * LONGEST_BUILD_ID + 1] = "";
    for (size_t i = 0; i < MIN(module->build_id_size, LONGEST_BUILD_ID); i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", module->build_id[i]);
    const int result = ptap_frames_keep(namer->frames, kept, hex, error);
    if (result < 0)
        return result;
    return ptap_map_put(&namer->texts, (uintptr_t)module, (uintptr_t)*kept) ? 0
                                                                            : fail_memory(error);
}

static int set_name(struct namer *namer, struct ptap_profiled_frame *frame,
                    const struct ptap_frame *found, struct ptap_error *error)
{
    if (found->function && *found->function)
        return keep(namer, &frame->name, found->function, error);
    if (found->module->kind == PTAP_MODULE_UNKNOWN) {
        frame->name = unknown;
        return 0;
    }
    return ptap_frames_format(namer->frames, &frame->name, error, "%s+%#" PRIx64,
                              ptap_label_base_name(frame->module),
                              found->offset - found->symbol_offset);
}

static int set_line(struct namer *namer, struct ptap_profiled_frame *frame,
                    const struct ptap_frame *found, struct ptap_error *error)
{
    frame->line = found->line;
    const int result = keep(namer, &frame->file, found->file, error);
    if (result < 0)
        return result;
    return ptap_frames_format(namer->frames, &frame->label, error, "%s (%s:%" PRIu32 ")",
                              frame->name, ptap_label_base_name(frame->file), frame->line);
}

static int set_address(struct namer *namer, struct ptap_profiled_frame *frame,
                       const struct ptap_frame *found, struct ptap_error *error)
{
    frame->address = found->offset;
    const bool named = found->function && *found->function;
    return ptap_frames_format(namer->frames, &frame->label, error, "%s+0x%" PRIx64,
                              named ? frame->name : ptap_label_base_name(frame->module),
                              named ? found->symbol_offset : found->offset);
}

static int add_code(struct namer *namer, const struct ptap_frame *found, struct ptap_error *error)
{
    const struct ptap_module *module = found->module;
    struct frame frame = {
        .view.kind = module->kind == PTAP_MODULE_KERNEL ? PTAP_PROFILE_FRAME_KERNEL
                     : module->kind == PTAP_MODULE_JIT  ? PTAP_PROFILE_FRAME_JIT
                                                        : PTAP_PROFILE_FRAME_USER,
        .view.inlined = found->inlined_in != NULL,
    };
    if (module->kind == PTAP_MODULE_JIT) {
        namer->has_jit = true;
        namer->has_jit_names |= found->function && *found->function;
    }
    /* Each process has its own file of JIT names, which must not keep equal functions apart. */
    const char *path = module->kind == PTAP_MODULE_JIT ? jit : module->path;
    int result;
    if ((result = keep(namer, &frame.view.module, path, error)) < 0 ||
        (result = keep_build_id(namer, &frame.build_id, module, error)) < 0 ||
        (result = set_name(namer, &frame.view, found, error)) < 0)
        return result;
    if (namer->detail == PTAP_BY_LINE && found->file && found->line > 0)
        result = set_line(namer, &frame.view, found, error);
    if (namer->detail == PTAP_BY_ADDRESS)
        result = set_address(namer, &frame.view, found, error);
    return result < 0 ? result : ptap_frames_add(namer->frames, frame, error);
}

int ptap_namer_name(struct namer *namer, struct ptap_stacks *stacks, uint32_t number,
                    struct ptap_error *error)
{
    const struct ptap_frame *innermost;
    const int result = ptap_stacks_frame(stacks, number, &innermost, error);
    if (result < 0)
        return result;
    struct span span = {.first = (uint32_t)namer->ids.count};
    for (const struct ptap_frame *frame = innermost; frame; frame = frame->inlined_in)
        span.count++;
    if (!array_reserve(&namer->ids, namer->ids.count + span.count))
        return fail_memory(error);
    size_t at = span.first + span.count;
    for (const struct ptap_frame *frame = innermost; frame; frame = frame->inlined_in) {
        const int id = add_code(namer, frame, error);
        if (id < 0)
            return id;
        namer->ids.items[--at] = (uint32_t)id;
    }
    namer->ids.count += span.count;
    while (namer->spans.count <= number)
        if (!array_push(&namer->spans, (struct span){0}))
            return fail_memory(error);
    namer->spans.items[number] = span;
    const size_t memory = 2 * (sizeof span + span.count * sizeof *namer->ids.items);
    return ptap_budget_spend(namer->frames->frames.budget, memory, error);
}

static int add_thread(struct namer *namer, const struct ptap_record *record, const char *name,
                      struct ptap_error *error)
{
    struct frame frame = {.view = {.kind = PTAP_PROFILE_FRAME_THREAD, .name = unknown}};
    int result = name && *name ? keep(namer, &frame.view.name, name, error) : 0;
    if (result >= 0 && namer->threads == PTAP_THREADS_APART) {
        frame.view.pid = record->pid;
        frame.view.tid = record->tid;
        result = ptap_frames_format(namer->frames, &frame.view.label, error, "%s-%d/%d",
                                    frame.view.name, (int)record->pid, (int)record->tid);
    }
    return result < 0 ? result : ptap_frames_add(namer->frames, frame, error);
}

int ptap_namer_thread(struct namer *namer, const struct ptap_record *record, const char *name,
                      struct ptap_error *error)
{
    uint64_t key = (uintptr_t)name;
    /* The recording cannot know where a name lies, so it cannot make two keys the same. */
    if (namer->threads == PTAP_THREADS_APART)
        key = hash_mix(key) ^ ((uint64_t)record->pid << 32 | record->tid);
    const uint64_t known = map_get(&namer->thread_ids, key);
    if (known)
        return (int)(known - 1);
    const int id = add_thread(namer, record, name, error);
    if (id >= 0 && !ptap_map_put(&namer->thread_ids, key, (uint64_t)id + 1))
        return fail_memory(error);
    return id;
}

void ptap_namer_free(struct namer *namer)
{
    free(namer->spans.items);
    free(namer->ids.items);
    ptap_map_free(&namer->texts);
    ptap_map_free(&namer->thread_ids);
}
