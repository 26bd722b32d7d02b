/* Gives a site its names, once. */
#include "stacks/stacks.h"

int ptap_frame_demangle(struct ptap_stacks *stacks, struct ptap_frame *frame)
{
    if (!frame->symbol)
        return 0;
    /* A frame outlives the tables of its binary. */
    if (!(frame->symbol = ptap_arena_string(&stacks->store, frame->symbol)))
        return -ENOMEM;
    const uint64_t key = (uintptr_t)frame->symbol;
    if ((frame->function = map_get_pointer(&stacks->functions, key)))
        return 0;
    frame->function = ptap_demangle(&stacks->store, frame->symbol);
    return frame->function && ptap_map_put(&stacks->functions, key, (uintptr_t)frame->function)
               ? 0
               : -ENOMEM;
}

/* A stripped binary has only the names that it exports, and its debug file has them all. */
static int find_symbols(struct ptap_stacks *stacks, struct binary *binary,
                        const struct symbols **symbols)
{
    int result = binary->has_symtab ? 0 : ptap_locate_debug_file(stacks, binary);
    if (!binary->has_symtab && binary->debug && binary->debug->has_symtab)
        binary = binary->debug;
    *symbols = &binary->symbols;
    if (result < 0 || binary->tried[PART_SYMBOLS] ||
        (result = ptap_binary_read_symbols(binary)) < 0)
        return result;
    ptap_symbols_finish(&binary->symbols);
    return ptap_binary_report(stacks, binary);
}

static int find_symbol(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                       const struct symbol **symbol)
{
    const struct symbols *symbols;
    int result = find_symbols(stacks, binary, &symbols);
    *symbol = NULL;
    if (result < 0)
        return result;
    if (ranges_find(&binary->stubs, address)) {
        if ((result = ptap_binary_read_stubs(binary, symbols)) < 0 ||
            (result = ptap_binary_report(stacks, binary)) < 0)
            return result;
        *symbol = ptap_symbols_find(&binary->stub_symbols, address);
    }
    if (!*symbol)
        *symbol = ptap_symbols_find(symbols, address);
    return 0;
}

static int name_in_binary(struct ptap_stacks *stacks, struct site *site, struct ptap_frame *frame)
{
    struct binary *binary = ptap_module_binary(stacks, site->module);
    uint64_t address;
    if (!binary || !binary_address(binary, site->offset, &address))
        return 0;
    const struct symbol *symbol;
    int result = find_symbol(stacks, binary, address, &symbol);
    if (result < 0)
        return result;
    if (symbol) {
        frame->symbol = symbol->name;
        frame->symbol_offset = address - symbol->start;
    } else {
        if (site->rule.kind == RULE_UNKNOWN &&
            (result = ptap_rule_find(stacks, binary, site->offset, &site->rule)) < 0)
            return result;
        const uint64_t start =
            site->rule.kind < RULE_NONE ? ptap_function_start(binary, address) : 0;
        frame->symbol_offset = start && address - start <= site->offset ? address - start : 0;
    }
    if ((result = ptap_frame_demangle(stacks, frame)) < 0 ||
        !(stacks->wants_lines || stacks->wants_inlines))
        return result;
    return ptap_source_describe(stacks, binary, address, frame);
}

static int name_site(struct ptap_stacks *stacks, struct site *site)
{
    struct ptap_frame *frame = ptap_arena_allocate(&stacks->store, sizeof *frame);
    if (!frame)
        return -ENOMEM;
    *frame = (struct ptap_frame){.module = &site->module->view, .offset = site->offset};
    int result;
    if (site->module->view.kind != PTAP_MODULE_KERNEL)
        result = name_in_binary(stacks, site, frame);
    else if ((result = ptap_kernel_name(stacks, frame)) == 0)
        result = ptap_frame_demangle(stacks, frame);
    cache_leave(&stacks->binaries);
    if (result == 0)
        site->frame = frame;
    return result;
}

int ptap_stacks_frame(struct ptap_stacks *stacks, uint32_t number, const struct ptap_frame **frame,
                      struct ptap_error *error)
{
    *frame = NULL;
    if (number >= stacks->sites.count)
        return fail(error, ERANGE, PTAP_REASON_INVALID_ARGUMENT, "no stack has had frame %u",
                    number);
    struct site *site = &stacks->sites.items[number];
    if (!site->frame && (stacks->ran_out_of_memory || name_site(stacks, site) < 0)) {
        stacks->ran_out_of_memory = true;
        return fail_memory(error);
    }
    *frame = site->frame;
    return 0;
}
