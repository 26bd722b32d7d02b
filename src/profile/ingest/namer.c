#include "profile/ingest/namer.h"
#include "profile/views/label.h"
#include "stacks/stacks.h"

#include <inttypes.h>

enum { LONGEST_BUILD_ID = 64 };

/* Names from `struct ptap_stacks` last and repeat, so their addresses spare most of the work. */
static const char *keep(struct namer *namer, const char *text)
{
    const char *kept = map_get_pointer(&namer->texts, (uintptr_t)text);
    if (kept)
        return kept;
    kept = ptap_keep_text(&namer->model->strings, text ? text : "");
    return kept && ptap_map_put(&namer->texts, (uintptr_t)text, (uintptr_t)kept) ? kept : NULL;
}

/* They are printable already, but for the ends of their lines. */
static const char *keep_labels(struct namer *namer, const char *labels)
{
    const char *kept =
        labels ? map_get_pointer(&namer->texts, (uintptr_t)labels) : keep(namer, NULL);
    if (kept || !labels)
        return kept;
    kept = ptap_arena_string(&namer->model->strings, labels);
    return kept && ptap_map_put(&namer->texts, (uintptr_t)labels, (uintptr_t)kept) ? kept : NULL;
}

static uint32_t module_row(struct namer *namer, const struct ptap_module *module)
{
    const uint64_t known = map_get(&namer->modules, (uintptr_t)module);
    if (known)
        return (uint32_t)(known - 1);
    char hex[2 * LONGEST_BUILD_ID + 1] = "";
    for (size_t i = 0; i < MIN(module->build_id_size, LONGEST_BUILD_ID); i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", module->build_id[i]);
    const struct model_module added = {
        /* Each process has its own file of JIT names, which must not keep equal functions apart. */
        .path = keep(namer, module->kind == PTAP_MODULE_JIT ? "[jit]" : module->path),
        .build_id = ptap_keep_text(&namer->model->strings, hex),
        .kind = module->kind,
        .has_symbols = ptap_module_has_symbols(namer->stacks, module),
        .has_file = ptap_module_has_file(module),
    };
    const uint32_t row =
        added.path && added.build_id ? model_add_module(namer->model, added) : NO_ROW;
    return row != NO_ROW && ptap_map_put(&namer->modules, (uintptr_t)module, row + UINT64_C(1))
               ? row
               : NO_ROW;
}

/* A wait has only the names of the kernel's functions, and shares a row with the first of each
 * name. */
static uint32_t kernel_function_row(struct model *model, struct model_function function)
{
    struct model_function by_name = function;
    by_name.id = function_id_of_name(function.name, 0);
    const uint32_t row = model_add_function(model, by_name);
    if (row == NO_ROW || function.start == 0)
        return row;
    if (model->functions.items[row].start == 0)
        model->functions.items[row] = by_name;
    return model->functions.items[row].start == function.start
               ? row
               : model_add_function(model, function);
}

/* No other function of the module has this name, so it is not looked for among the model's. */
static const char *name_by_place(struct model *model, const struct model_function *function)
{
    char text[LIMIT_LABEL], escaped[LIMIT_LABEL];
    snprintf(text, sizeof text, "%s+%#" PRIx64,
             ptap_label_base_name(model->modules.items[function->module].path), function->start);
    ptap_text_escape(escaped, sizeof escaped, text, strlen(text), 0);
    const size_t size = strlen(escaped) + 1;
    char *name = ptap_arena_allocate(&model->strings, size);
    return name ? memcpy(name, escaped, size) : NULL;
}

static uint32_t add_unnamed_function(struct model *model, struct model_function function)
{
    function.id = function_id_of_start(function.start);
    function.name = function.symbol;
    const uint32_t row = model_add_function(model, function);
    if (row == NO_ROW || *model->functions.items[row].name)
        return row;
    const char *name = name_by_place(model, &function);
    if (name)
        model->functions.items[row].name = name;
    return name ? row : NO_ROW;
}

static uint32_t add_function(struct namer *namer, const struct ptap_frame *frame)
{
    const uint32_t module_kind = frame->module->kind;
    const bool is_named = frame->function && *frame->function;
    struct model_function function = {
        .id = is_named ? frame->function_id : 0,
        .module = module_row(namer, frame->module),
        .kind = module_kind == PTAP_MODULE_KERNEL ? PTAP_PROFILE_FRAME_KERNEL
                : module_kind == PTAP_MODULE_JIT  ? PTAP_PROFILE_FRAME_JIT
                                                  : PTAP_PROFILE_FRAME_USER,
        .is_inlined = frame->inlined_in != NULL,
        .symbol = keep(namer, !is_named       ? NULL
                              : frame->symbol ? frame->symbol
                                              : frame->function),
        .file = keep(namer, frame->declared_in),
        .start = frame->offset - frame->symbol_offset,
    };
    if (function.module == NO_ROW || !function.symbol || !function.file)
        return NO_ROW;
    if (!is_named && module_kind != PTAP_MODULE_UNKNOWN)
        return add_unnamed_function(namer->model, function);
    if (!(function.name = keep(namer, is_named ? frame->function : "[unknown]")))
        return NO_ROW;
    return is_named && function.kind == PTAP_PROFILE_FRAME_KERNEL &&
                   namer->model->traits.is_wall_clock
               ? kernel_function_row(namer->model, function)
               : model_add_function(namer->model, function);
}

static uint32_t function_row(struct namer *namer, const struct ptap_frame *frame)
{
    const uint64_t start = frame->offset - frame->symbol_offset;
    const bool is_inlined = frame->inlined_in != NULL;
    struct recent_function *recent =
        &namer->recent_functions[hash_mix(start + (uintptr_t)frame->function) %
                                 COUNT_OF(namer->recent_functions)];
    if (recent->module == frame->module && recent->function == frame->function &&
        recent->id == frame->function_id && recent->start == start &&
        recent->is_inlined == is_inlined)
        return recent->row;
    const uint32_t row = add_function(namer, frame);
    if (row != NO_ROW)
        *recent = (struct recent_function){
            frame->module, frame->function, frame->function_id, start, row, is_inlined};
    return row;
}

static bool name_location(struct namer *namer, uint32_t row, const struct ptap_frame *innermost)
{
    struct model *model = namer->model;
    struct model_location location = {innermost->offset, innermost->symbol_offset,
                                      .first_line = (uint32_t)model->lines.count};
    for (const struct ptap_frame *frame = innermost; frame; frame = frame->inlined_in)
        location.line_count++;
    size_t at = model->lines.count + location.line_count;
    if (!array_reserve(&model->lines, at))
        return false;
    for (const struct ptap_frame *frame = innermost; frame; frame = frame->inlined_in) {
        const bool has_line = frame->file && frame->line > 0;
        const struct model_line line = {keep(namer, has_line ? frame->file : NULL),
                                        function_row(namer, frame), has_line ? frame->line : 0};
        if (!line.file || line.function == NO_ROW)
            return false;
        model->lines.items[--at] = line;
    }
    model->lines.count += location.line_count;
    model->locations.items[row] = location;
    return true;
}

int ptap_namer_name_next(struct namer *namer, struct ptap_error *error)
{
    const struct unnamed_location *next = &namer->unnamed.items[namer->unnamed.count - 1];
    const struct ptap_frame *frame;
    const int result = ptap_stacks_frame(namer->stacks, next->frame_number, &frame, error);
    if (result < 0)
        return result;
    if (!name_location(namer, next->location, frame))
        return fail_memory(error);
    namer->unnamed.count--;
    return 0;
}

/* They are named from the end of the list: each kind in the order in which it was met. */
bool ptap_namer_postpone_kernel(struct namer *namer)
{
    const size_t count = namer->unnamed.count;
    if (count < 2)
        return true;
    struct unnamed_location *ordered = reallocarray(NULL, count, sizeof *ordered);
    if (!ordered)
        return false;
    size_t left = count;
    for (int in_kernel = 0; in_kernel <= 1; in_kernel++)
        for (size_t i = 0; i < count; i++)
            if (namer->unnamed.items[i].is_in_kernel == in_kernel)
                ordered[--left] = namer->unnamed.items[i];
    memcpy(namer->unnamed.items, ordered, count * sizeof *ordered);
    free(ordered);
    return true;
}

/* Gives up the location that was just added and named, if an earlier recording has its twin. */
static uint32_t settle_last_location(struct namer *namer)
{
    struct model *model = namer->model;
    const uint32_t row = (uint32_t)model->locations.count - 1;
    if (!namer->places)
        return row;
    const struct model_location *location = &model->locations.items[row];
    uint64_t key = hash_mix(location->offset);
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct model_line *line = &model->lines.items[location->first_line + i];
        key = hash_mix(hash_mix(key + (uintptr_t)line->file) +
                       ((uint64_t)line->function << 32 | line->line));
    }
    const uint64_t twin = map_get(namer->places, key);
    if (!twin)
        return ptap_map_put(namer->places, key, row + UINT64_C(1)) ? row : NO_ROW;
    model->lines.count -= location->line_count;
    model->locations.count--;
    return (uint32_t)(twin - 1);
}

uint32_t ptap_namer_add_location(struct namer *namer, uint32_t frame_number, bool is_in_kernel)
{
    struct model *model = namer->model;
    uint32_t row = (uint32_t)model->locations.count;
    while (namer->locations.count <= frame_number)
        if (!array_push(&namer->locations, 0))
            return NO_ROW;
    if (!array_push(&model->locations, (struct model_location){0}) ||
        !array_push(&namer->unnamed, (struct unnamed_location){row, frame_number, is_in_kernel}))
        return NO_ROW;
    if (namer->places)
        row = ptap_namer_name_next(namer, NULL) < 0 ? NO_ROW : settle_last_location(namer);
    namer->locations.items[frame_number] = row + 1;
    return row;
}

/* Ends the adding of a location that has no frame number, and is found again by `key`. */
static uint32_t settle_marker(struct namer *namer, uint64_t key)
{
    const uint32_t row = settle_last_location(namer);
    return row != NO_ROW && ptap_map_put(&namer->markers, key, row + UINT64_C(1)) ? row : NO_ROW;
}

uint32_t ptap_namer_marker(struct namer *namer, enum ptap_profiled_frame_kind kind,
                           const char *name)
{
    struct model *model = namer->model;
    const char *none = keep(namer, NULL), *kept = ptap_keep_text(&model->strings, name);
    if (!none || !kept)
        return NO_ROW;
    const uint64_t known = map_get(&namer->markers, (uintptr_t)kept);
    if (known)
        return (uint32_t)(known - 1);
    const struct model_function function = {
        .id = function_id_of_name(kept, 0),
        .name = kept,
        .module = model_add_module(model, (struct model_module){none, none, PTAP_MODULE_UNKNOWN}),
        .kind = (uint16_t)kind,
        .symbol = none,
        .file = none,
    };
    const struct model_line line = {none, model_add_function(model, function)};
    const struct model_location location = {.first_line = (uint32_t)model->lines.count,
                                            .line_count = 1};
    const bool added = function.module != NO_ROW && line.function != NO_ROW &&
                       array_push(&model->lines, line) && array_push(&model->locations, location);
    return added ? settle_marker(namer, (uintptr_t)kept) : NO_ROW;
}

/* The key is unlike any marker's. */
uint32_t ptap_namer_kernel_function(struct namer *namer, const char *name)
{
    struct model *model = namer->model;
    const char *kept = ptap_keep_text(&model->strings, name);
    const uint64_t key = ~(uint64_t)(uintptr_t)kept, known = map_get(&namer->markers, key);
    if (known || !kept)
        return (uint32_t)(known - 1);
    const struct ptap_frame frame = {&namer->stacks->kernel.module->view, kept, kept};
    const bool added = array_push(&model->locations, (struct model_location){0}) &&
                       name_location(namer, (uint32_t)model->locations.count - 1, &frame);
    return added ? settle_marker(namer, key) : NO_ROW;
}

uint32_t ptap_namer_add_thread(struct namer *namer, struct model_thread thread)
{
    namer->last_thread = thread;
    thread.name = keep(namer, thread.name);
    thread.process_name = keep(namer, thread.process_name);
    thread.labels = keep_labels(namer, thread.labels);
    const uint32_t row = thread.name && thread.process_name && thread.labels
                             ? model_add_thread(namer->model, thread)
                             : NO_ROW;
    namer->last_thread_row = row + 1;
    return row;
}

size_t ptap_namer_memory(const struct namer *namer)
{
    return array_memory(&namer->locations) + array_memory(&namer->unnamed) +
           map_memory(&namer->markers) + map_memory(&namer->texts) + map_memory(&namer->modules);
}

void ptap_namer_clear(struct namer *namer)
{
    free(namer->locations.items);
    free(namer->unnamed.items);
    ptap_map_free(&namer->markers);
    ptap_map_free(&namer->texts);
    ptap_map_free(&namer->modules);
    /* A debug build would put a compound literal on the stack, which may be too small for it. */
    struct model *model = namer->model;
    struct ptap_stacks *stacks = namer->stacks;
    memset(namer, 0, sizeof *namer);
    namer->model = model;
    namer->stacks = stacks;
}
