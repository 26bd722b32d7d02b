#include "profile/code/listing.h"
#include "profile/code/disassembler.h"
#include "profile/views/label.h"
#include "stacks/stacks.h"

struct lister {
    struct listing *listing;
    const struct listing_request *request;
    const struct model_function *function;
    struct module *module;
    struct function_code code;
};

/* These return false when out of memory. */

static bool add_line(struct listing *listing, const char *file, uint32_t number)
{
    if (!file || !*file || number == 0)
        return true;
    const struct listed_line line = {ptap_keep_text(&listing->strings, file), number};
    const uint32_t row = line.file
                             ? table_add(&listing->lines, &line,
                                         offsetof(struct listed_line, number) + sizeof line.number)
                             : NO_ROW;
    listing->instructions.items[listing->instructions.count - 1].line_count++;
    return row != NO_ROW && array_push(&listing->line_rows, row);
}

static bool add_instruction(struct listing *listing, struct listed_instruction instruction)
{
    instruction.first_line = (uint32_t)listing->line_rows.count;
    return instruction.text && array_push(&listing->instructions, instruction);
}

static int compare_offsets(const void *left_item, const void *right_item)
{
    const uint64_t left = load_u64(left_item), right = load_u64(right_item);
    return (left > right) - (left < right);
}

static bool list_sampled_places(struct lister *lister)
{
    const struct model *model = lister->request->model;
    struct listing *listing = lister->listing;
    for (uint32_t row = 0; row < model->locations.count; row++) {
        const struct model_location *location = &model->locations.items[row];
        if (location_function(model, row) != lister->request->function)
            continue;
        if (!add_instruction(listing,
                             (struct listed_instruction){location->offset, location->symbol_offset,
                                                         1, .text = ""}))
            return false;
        for (uint32_t i = location->line_count; i-- > 0;) {
            const struct model_line *line = &model->lines.items[location->first_line + i];
            if (!add_line(listing, line->file, line->line))
                return false;
        }
    }
    struct listed_instruction *places = listing->instructions.items;
    if (listing->instructions.count > 1)
        qsort(places, listing->instructions.count, sizeof *places, compare_offsets);
    size_t kept = 0;
    for (size_t i = 0; i < listing->instructions.count; i++)
        if (kept == 0 || places[kept - 1].offset != places[i].offset)
            places[kept++] = places[i];
    listing->instructions.count = kept;
    return true;
}

/* An instruction is known to start wherever a sample was taken. */
static void mark_sampled_starts(const struct lister *lister, bool *starts)
{
    const struct model *model = lister->request->model;
    for (size_t i = 0; i < model->entries.count; i++) {
        const uint32_t row = model->nodes.items[model->entries.items[i].node].location;
        const uint64_t at = model->locations.items[row].offset - lister->function->start;
        if (location_function(model, row) == lister->request->function && at < lister->code.size)
            starts[at] = true;
    }
}

static const char *text_with_target(struct lister *lister, const struct disassembled *decoded)
{
    struct arena *strings = &lister->listing->strings;
    const uint64_t distance = decoded->target - lister->code.address;
    if (decoded->target == 0 || distance < lister->code.size)
        return ptap_keep_text(strings, decoded->text);
    const struct ptap_frame *frame;
    if (ptap_name_place(lister->request->stacks, lister->module, lister->function->start + distance,
                        false, &frame) < 0)
        return NULL;
    if (!frame->function)
        return ptap_keep_text(strings, decoded->text);
    char name[LIMIT_LABEL], abridged[LIMIT_LABEL];
    snprintf(name, sizeof name, "%s", frame->function);
    ptap_label_abridge(abridged, name);
    return ptap_keep_format(strings, "%s <%s>", decoded->text, abridged);
}

static bool add_decoded(struct lister *lister, size_t at, const struct disassembled *decoded)
{
    const struct listed_instruction instruction = {
        .offset = lister->function->start + at,
        .address = lister->code.address + at,
        .size = (uint32_t)decoded->size,
        .text = text_with_target(lister, decoded),
    };
    const struct ptap_frame *frame;
    if (!add_instruction(lister->listing, instruction) ||
        ptap_name_place(lister->request->stacks, lister->module, instruction.offset, true, &frame) <
            0)
        return false;
    for (; frame; frame = frame->inlined_in)
        if (!add_line(lister->listing, frame->file, frame->line))
            return false;
    return true;
}

static bool list_code(struct lister *lister, struct disassembler *disassembler)
{
    const size_t size = lister->code.size;
    bool *starts = calloc(size + 1, sizeof *starts);
    if (!starts)
        return false;
    mark_sampled_starts(lister, starts);
    starts[size] = true;
    bool listed = true;
    struct disassembled decoded;
    for (size_t at = 0, end = 0; listed && at < size; at += decoded.size) {
        while (end <= at || !starts[end])
            end++;
        ptap_disassemble(disassembler, at, end, &decoded);
        listed = add_decoded(lister, at, &decoded);
    }
    free(starts);
    return listed;
}

struct build_id ptap_listing_build_id(const struct model_module *module)
{
    struct build_id id = {0};
    for (const char *at = module->build_id; at[0] && at[1] && id.size < MAX_BUILD_ID_SIZE; at += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    return id;
}

static bool is_module(const struct module *module, const struct model_module *wanted)
{
    char path[LIMIT_LABEL];
    ptap_text_escape(path, sizeof path, module->view.path, strlen(module->view.path), 0);
    const struct build_id id = ptap_listing_build_id(wanted);
    return strcmp(path, wanted->path) == 0 && ptap_build_id_matches(&module->build_id, &id);
}

/* Of several recordings the stacks know only the last, but a build id finds any one's binary. */
static struct module *add_earlier_module(struct ptap_stacks *stacks,
                                         const struct model_module *wanted)
{
    struct module *module =
        ptap_module_find(stacks, wanted->path, (struct identity){.kind = PTAP_MODULE_USER},
                         ptap_listing_build_id(wanted));
    const int result = module ? ptap_module_make_ready(stacks, module, 0, NULL) : -ENOMEM;
    cache_leave(&stacks->binaries);
    return result < 0 ? NULL : module;
}

/* Returns the module that named the function. Without a build id, it must be one version of a file.
 */
static struct module *find_module(const struct lister *lister)
{
    const struct modules *modules = &lister->request->stacks->modules;
    const struct model_module *wanted =
        &lister->request->model->modules.items[lister->function->module];
    struct module *found = NULL;
    for (size_t i = 0; i < modules->listed.count; i++) {
        struct module *module = modules->listed.items[i];
        if (!is_module(module, wanted))
            continue;
        if (found && !*wanted->build_id && found->binary_key != module->binary_key)
            return NULL;
        if (!found || !found->binary_key)
            found = module;
    }
    return found || !*wanted->build_id ? found
                                       : add_earlier_module(lister->request->stacks, wanted);
}

static const char *why_no_code(const struct lister *lister)
{
    if (lister->function->kind == PTAP_PROFILE_FRAME_KERNEL)
        return "the kernel's code cannot be read";
    if (lister->function->kind == PTAP_PROFILE_FRAME_JIT)
        return "code that was made at run time is not kept";
    if (!lister->request->stacks)
        return "a snapshot has no access to binaries";
    if (!*lister->function->symbol && lister->module && lister->module->binary_key)
        return "nothing tells where this code's function starts and ends";
    return "the binary that was recorded cannot be read; give it in a sysroot or a debug folder";
}

static bool list_instructions(struct lister *lister)
{
    struct listing *listing = lister->listing;
    if (lister->request->stacks && lister->function->kind == PTAP_PROFILE_FRAME_USER &&
        (lister->module = find_module(lister)) &&
        ptap_function_code_read(lister->request->stacks, lister->module, lister->function->start,
                                &lister->code) < 0)
        return false;
    if (!lister->code.bytes) {
        listing->code_problem = why_no_code(lister);
        return list_sampled_places(lister);
    }
    struct disassembler disassembler;
    listing->code_problem = ptap_disassembler_open(&disassembler, &lister->code);
    const bool listed =
        listing->code_problem ? list_sampled_places(lister) : list_code(lister, &disassembler);
    ptap_disassembler_close(&disassembler);
    if (lister->code.is_cut && !listing->code_problem)
        listing->code_problem = "the function is too long to be shown whole";
    return listed;
}

int ptap_listing_make(struct listing *listing, const struct listing_request *request,
                      struct ptap_error *error)
{
    *listing = (struct listing){0};
    struct lister lister = {listing, request, &request->model->functions.items[request->function]};
    const bool made =
        list_instructions(&lister) && ptap_listing_add_source(listing, request, lister.code.built);
    if (listing->lines.count == 0 && lister.code.bytes)
        listing->source_problem = "its binary has no line tables; build it with -g, or install its "
                                  "debug file";
    if (listing->lines.count == 0 && lister.function->kind == PTAP_PROFILE_FRAME_JIT)
        listing->source_problem = "such code has lines only from a jitdump, in a profile by line";
    free(lister.code.bytes);
    return made ? 0 : fail_memory(error);
}

uint32_t ptap_listing_find(const struct listing *listing, uint64_t offset)
{
    for (size_t low = 0, high = listing->instructions.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct listed_instruction *instruction = &listing->instructions.items[middle];
        if (offset < instruction->offset)
            high = middle;
        else if (offset - instruction->offset >= instruction->size)
            low = middle + 1;
        else
            return (uint32_t)middle;
    }
    return NO_ROW;
}

void ptap_listing_free(struct listing *listing)
{
    ptap_arena_free(&listing->strings);
    free(listing->instructions.items);
    table_free(&listing->lines);
    free(listing->line_rows.items);
}
