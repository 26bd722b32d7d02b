/* Gives a site its names, once. */
#include "stacks/stacks.h"
#include "stacks/symbols/go/program.h"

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

struct ptap_frame *ptap_frame_inline(struct ptap_stacks *stacks, struct ptap_frame *frame,
                                     const struct ptap_frame *whole, const char *symbol)
{
    struct ptap_frame *outer = ptap_arena_allocate(&stacks->store, sizeof *outer);
    if (!outer)
        return NULL;
    *outer = *whole;
    frame->inlined_in = outer;
    frame->symbol = symbol;
    frame->function = frame->declared_in = NULL;
    frame->declared_line = 0;
    frame->function_id = symbol ? function_id_of_name(symbol, 0) : 0;
    return ptap_frame_demangle(stacks, frame) < 0 ? NULL : outer;
}

/* A stripped binary has the names that it exports, and perhaps others. Its debug file has all. */
int ptap_symbols_gather(struct ptap_stacks *stacks, struct binary *binary, struct binary **holder)
{
    int result = binary->has_symtab ? 0 : ptap_locate_debug_file(stacks, binary);
    if (!binary->has_symtab && binary->debug && binary->debug->has_symtab)
        binary = binary->debug;
    *holder = binary;
    if (result < 0 || binary->tried[PART_SYMBOLS] ||
        (result = ptap_binary_read_symbols(binary)) < 0 || binary->has_symtab)
        return result;
    ptap_binary_read_packed_symbols(binary);
    return ptap_go_add_symbols(binary);
}

int ptap_symbol_at(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                   const struct symbol **symbol)
{
    struct binary *holder;
    *symbol = NULL;
    int result = ptap_symbols_gather(stacks, binary, &holder);
    if (result < 0 || (result = ptap_binary_report(stacks, holder)) < 0)
        return result;
    struct symbols *symbols = &holder->symbols;
    if (!symbols->is_finished)
        ptap_symbols_finish(symbols);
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
    int result = ptap_symbol_at(stacks, binary, address, &symbol);
    if (result < 0)
        return result;
    if (symbol) {
        frame->symbol = symbol->name;
        frame->symbol_offset = address - symbol->start;
        frame->function_id = function_id_of_start(site->offset - frame->symbol_offset);
        if (symbol->file && !(frame->declared_in = ptap_arena_string(&stacks->store, symbol->file)))
            return -ENOMEM;
    } else {
        if (site->rule.kind == RULE_UNKNOWN &&
            (result = ptap_rule_find(stacks, binary, site->offset, &site->rule)) < 0)
            return result;
        const uint64_t start =
            site->rule.kind < RULE_NONE ? ptap_function_start(binary, address) : 0;
        if (start && address - start <= site->offset) {
            frame->symbol_offset = address - start;
            frame->function_id = function_id_of_start(site->offset - frame->symbol_offset);
        }
    }
    if ((result = ptap_frame_demangle(stacks, frame)) < 0 ||
        !(stacks->wants_lines || stacks->wants_inlines))
        return result;
    if ((result = ptap_source_describe(stacks, binary, address, frame)) < 0 || frame->file ||
        frame->declared_line || frame->inlined_in)
        return result;
    return ptap_go_describe(stacks, binary, address, frame);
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
    if (frame->symbol && !frame->function_id)
        frame->function_id = function_id_of_start(frame->offset - frame->symbol_offset);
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
