/* Finds the function of each new site, once. */
#include "stacks/kept/entries.h"
#include "stacks/stacks.h"

#include <stdlib.h>

/* Past so many, functions are forgotten, and so may be written a second time. */
enum { MOST_REMEMBERED = 1 << 18 };

int ptap_keeper_make_room(struct ptap_stacks *stacks, size_t size)
{
    enum { ENTRY_OVERHEAD = 48 };
    struct keeper *keeper = &stacks->keeper;
    if (++keeper->entry_count <= LIMIT_KEPT_NAMES &&
        (keeper->size += size + ENTRY_OVERHEAD) <= LIMIT_KEPT_BYTES)
        return 1;
    keeper->is_full = true;
    return add_note(stacks, E2BIG, PTAP_REASON_LIMIT,
                    "a recording keeps at most %d names, or %d MiB of them, so the later ones will "
                    "be sought in binaries",
                    LIMIT_KEPT_NAMES, LIMIT_KEPT_BYTES >> 20);
}

static void put_file(struct buffer *body, const struct module *module, const struct binary *binary)
{
    enum { MOST_SEGMENTS = 64 };
    put_sized(body, module->build_id.bytes, module->build_id.size);
    put_number(body, module->file.size);
    put_number(body, module->file.modified);
    GElf_Phdr segment;
    for (int i = 0, count = 0;
         binary && count < MOST_SEGMENTS && gelf_getphdr(binary->parts[PART_HEADERS], i, &segment);
         i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        put_number(body, segment.p_offset);
        put_number(body, segment.p_filesz);
        put_number(body, segment.p_vaddr);
        count++;
    }
}

/* Returns 1 if it wrote the entry. Without `is_read` it tells only which mappings are the module.
 */
static int describe_module(struct ptap_stacks *stacks, struct module *module, uint64_t number,
                           bool is_read)
{
    struct buffer *body = &stacks->keeper.body;
    const struct identity *identity = &module->identity;
    const struct build_id mapped_id =
        ptap_build_id_from(identity->build_id, RECORDED_BUILD_ID_SIZE);
    const int result = strlen(module->view.path) > PATH_MAX
                           ? 0
                           : ptap_keeper_make_room(stacks, strlen(module->view.path));
    if (result <= 0)
        return result;
    put_number(body, number);
    put_number(body, identity->kind);
    put_name(body, module->view.path);
    put_number(body, identity->device);
    put_number(body, identity->inode);
    put_number(body, identity->inode_generation);
    put_sized(body, mapped_id.bytes, mapped_id.size);
    put_number(body, module->since);
    if (is_read)
        put_file(body, module, ptap_module_binary(stacks, module));
    ptap_keeper_end_entry(&stacks->keeper, ENTRY_MODULE, false);
    return 1;
}

int ptap_keeper_announce(struct ptap_stacks *stacks, struct module *module)
{
    return stacks->keeper.is_on ? MIN(describe_module(stacks, module, 0, false), 0) : 0;
}

/* Returns the module's number, or 0 if it has none. */
static int number_module(struct ptap_stacks *stacks, struct module *module)
{
    struct map *numbers = &stacks->keeper.modules;
    uint64_t number = map_get(numbers, (uintptr_t)module);
    if (number)
        return (int)number;
    number = numbers->count + 1;
    const int result = describe_module(stacks, module, number, true);
    if (result <= 0)
        return result;
    return ptap_map_put(numbers, (uintptr_t)module, number) ? (int)number : -ENOMEM;
}

static int add_function(struct ptap_stacks *stacks, struct module *module,
                        const struct function_place *found)
{
    struct keeper *keeper = &stacks->keeper;
    const uint64_t key = hash_mix((uintptr_t)module + !found->symbol) + found->start;
    if (map_get(&keeper->told, key))
        return 0;
    if (keeper->told.count == MOST_REMEMBERED)
        ptap_map_free(&keeper->told);
    /* What is too long for an entry is left to the binary. */
    const bool is_named = found->symbol && strlen(found->symbol) <= LIMIT_SYMBOL_NAME;
    const char *file = found->file && strlen(found->file) <= PATH_MAX ? found->file : NULL;
    const size_t size = is_named ? strlen(found->symbol) + (file ? strlen(file) : 0) + 2 : 1;
    const int number = number_module(stacks, module);
    const int result = number <= 0 ? number : ptap_keeper_make_room(stacks, size);
    if (result <= 0)
        return result;
    const struct found_function function = {found->start, found->size, keeper->names.count,
                                            (uint32_t)size, (uint32_t)number};
    put_name(&keeper->names, is_named ? found->symbol : NULL);
    if (is_named)
        put_name(&keeper->names, file);
    return !keeper->names.failed && array_push(&keeper->functions, function) &&
                   ptap_map_put(&keeper->told, key, 1)
               ? 0
               : -ENOMEM;
}

int ptap_keeper_name_kernel(struct ptap_stacks *stacks)
{
    struct keeper *keeper = &stacks->keeper;
    int result = 0;
    for (size_t i = 0; result >= 0 && i < keeper->kernel_places.count; i++) {
        const struct kernel_place *place = &keeper->kernel_places.items[i];
        struct function_place found;
        if ((result = ptap_kernel_find(stacks, place->module, place->address, &found)) >= 0 &&
            found.symbol)
            result = add_function(stacks, place->module, &found);
    }
    keeper->kernel_places.count = 0;
    return result;
}

static int take_site(struct ptap_stacks *stacks, struct site *site)
{
    struct module *module = site->module;
    /* A BPF program has a frame already, and a record that names it. */
    if (module->view.kind == PTAP_MODULE_KERNEL && !site->frame && stacks->kernel.reference_address)
        return array_push(&stacks->keeper.kernel_places,
                          (struct kernel_place){module, site->offset})
                   ? ptap_kernel_prepare(stacks)
                   : -ENOMEM;
    if (!module->binary_key)
        return 0;
    struct function_place found;
    const int result = ptap_site_find_function(stacks, site, &found);
    site->is_named = found.symbol;
    if (result < 0)
        return result;
    return found.size > 0 ? add_function(stacks, module, &found)
                          : MIN(number_module(stacks, module), 0);
}

int ptap_keeper_take_stack(struct ptap_stacks *stacks)
{
    struct keeper *keeper = &stacks->keeper;
    const struct trace *trace = &stacks->trace;
    if (!keeper->is_on || keeper->is_full)
        return 0;
    if (keeper->sites_epoch != stacks->sites.epoch)
        keeper->sites_seen = 0;
    keeper->sites_epoch = stacks->sites.epoch;
    int result = 0;
    while (result >= 0 && keeper->sites_seen < stacks->sites.count)
        result = take_site(stacks, &stacks->sites.items[keeper->sites_seen++]);
    for (size_t i = trace->view.kernel_count;
         result >= 0 && unlikely(trace->process->jit) && i < trace->view.count; i++) {
        const uint32_t frame = trace->frames[i];
        if (frame == NO_SITE || !stacks->sites.items[frame].is_named)
            result = ptap_keeper_take_jit_frame(stacks, trace_place(trace, i));
    }
    return result;
}

void ptap_keeper_free(struct keeper *keeper)
{
    while (keeper->jits)
        ptap_sampled_jit_close(keeper->jits);
    ptap_map_free(&keeper->modules);
    ptap_map_free(&keeper->told);
    free(keeper->kernel_places.items);
    free(keeper->functions.items);
    free(keeper->names.items);
    free(keeper->body.items);
    free(keeper->entries.bytes.items);
    free(keeper->late.bytes.items);
    free(keeper->record.items);
    *keeper = (struct keeper){.is_on = keeper->is_on};
}

int ptap_keeper_start_over(struct ptap_stacks *stacks)
{
    ptap_keeper_free(&stacks->keeper);
    ptap_sites_forget(stacks);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < stacks->modules.listed.count; i++) {
        struct module *module = stacks->modules.listed.items[i];
        if (module->newest)
            result = ptap_keeper_announce(stacks, module->newest);
    }
    return result;
}
