/* Gives a site its names, once. */
#include "stacks/stacks.h"
#include "stacks/symbols/function_code.h"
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
    struct ptap_frame *outer = ptap_arena_allocate(&stacks->sites.frames, sizeof *outer);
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

static int find_in_binary(struct ptap_stacks *stacks, struct site *site, struct binary *binary,
                          uint64_t address, struct function_place *found)
{
    const struct symbol *symbol;
    int result = ptap_symbol_at(stacks, binary, address, &symbol);
    if (result < 0)
        return result;
    if (symbol) {
        *found = (struct function_place){site->offset - (address - symbol->start), symbol->size,
                                         symbol->name, symbol->file};
        return 0;
    }
    if (!site->module->binary_key)
        return 0;
    if (site->rule.kind == RULE_UNKNOWN &&
        (result = ptap_rule_find(stacks, binary, site->offset, &site->rule)) < 0)
        return result;
    uint64_t end;
    const uint64_t start =
        site->rule.kind < RULE_NONE ? ptap_function_start(binary, address, &end) : 0;
    if (start && address - start <= site->offset)
        *found = (struct function_place){site->offset - (address - start), end - start};
    return 0;
}

static struct function_place kept_place(const struct range *range,
                                        const struct kept_function *function)
{
    return (struct function_place){
        range->start - range->offset, range->end - range->start + range->offset,
        function ? function->symbol : NULL, function ? function->file : NULL};
}

/* What the recorder saw is certain. Where it saw no name, a debug file may since have come. */
int ptap_site_find_function(struct ptap_stacks *stacks, struct site *site,
                            struct function_place *found)
{
    struct module *module = site->module;
    const struct range *kept = ranges_find(&module->kept.named, site->offset);
    *found = kept ? kept_place(kept, kept->value) : (struct function_place){0};
    if (kept)
        return 0;
    if (module->view.kind == PTAP_MODULE_KERNEL)
        return stacks->kernel.module->kept.is_known && !stacks->kallsyms
                   ? 0
                   : ptap_kernel_find(stacks, module, site->offset, found);
    uint64_t address;
    struct binary *binary = ptap_module_place(stacks, module, site->offset, &address);
    const int result = binary ? find_in_binary(stacks, site, binary, address, found) : 0;
    if (found->size == 0 && !module->binary_key &&
        (kept = ranges_find(&module->kept.unnamed, site->offset)))
        *found = kept_place(kept, NULL);
    return result;
}

static int add_source(struct ptap_stacks *stacks, const struct site *site, struct ptap_frame *frame)
{
    uint64_t address;
    struct binary *binary = ptap_module_place(stacks, site->module, site->offset, &address);
    const int result = binary ? ptap_source_describe(stacks, binary, address, frame) : 0;
    if (!binary || result < 0 || frame->file || frame->declared_line || frame->inlined_in)
        return result;
    return ptap_go_describe(stacks, binary, address, frame);
}

int ptap_site_name(struct ptap_stacks *stacks, struct site *site)
{
    struct ptap_frame *frame = ptap_arena_allocate(&stacks->sites.frames, sizeof *frame);
    struct function_place found;
    int result = frame ? ptap_site_find_function(stacks, site, &found) : -ENOMEM;
    if (result < 0)
        return result;
    *frame = (struct ptap_frame){
        .module = &site->module->view, .symbol = found.symbol, .offset = site->offset};
    if (found.size > 0) {
        frame->symbol_offset = site->offset - found.start;
        frame->function_id = function_id_of_start(found.start);
    }
    if (found.file && !(frame->declared_in = ptap_arena_string(&stacks->store, found.file)))
        return -ENOMEM;
    if ((result = ptap_frame_demangle(stacks, frame)) < 0 ||
        ((stacks->wants_lines || stacks->wants_inlines) &&
         (result = add_source(stacks, site, frame)) < 0))
        return result;
    if (frame->symbol && !frame->function_id)
        frame->function_id = function_id_of_start(frame->offset - frame->symbol_offset);
    site->frame = frame;
    return 0;
}

/* A runtime may have named the code only after it was sampled. */
static int name_late_jit_code(struct ptap_stacks *stacks, struct site *site)
{
    const struct range *kept = ranges_find(&site->module->kept.named, site->offset);
    if (!kept || site->module->view.kind != PTAP_MODULE_JIT)
        return 0;
    const struct kept_function *function = kept->value;
    struct ptap_frame *frame = ptap_frame_of_passing_code(stacks, site, function->symbol,
                                                          range_offset(kept, site->offset));
    site->frame = frame ? frame : site->frame;
    return frame ? 0 : -ENOMEM;
}

struct ptap_frame *ptap_frame_of_passing_code(struct ptap_stacks *stacks, const struct site *site,
                                              const char *name, uint64_t symbol_offset)
{
    struct ptap_frame *frame = ptap_arena_allocate(&stacks->sites.frames, sizeof *frame);
    if (!frame)
        return NULL;
    *frame = (struct ptap_frame){.module = &site->module->view,
                                 .function = name,
                                 .symbol = name,
                                 .offset = site->offset,
                                 .symbol_offset = symbol_offset,
                                 .function_id = name ? function_id_of_name(name, 0) : 0};
    /* A runtime's own names may hold an @, which is no version. */
    return name && name[0] == '_' && ptap_frame_demangle(stacks, frame) < 0 ? NULL : frame;
}

int ptap_stacks_frame(struct ptap_stacks *stacks, uint32_t number, const struct ptap_frame **frame,
                      struct ptap_error *error)
{
    *frame = NULL;
    if (number >= stacks->sites.count)
        return fail(error, ERANGE, PTAP_REASON_INVALID_ARGUMENT, "no stack has had frame %u",
                    number);
    struct site *site = &stacks->sites.items[number];
    int result = 0;
    if (!site->frame) {
        result = stacks->ran_out_of_memory ? -ENOMEM : ptap_site_name(stacks, site);
        cache_leave(&stacks->binaries);
        result = stacks->ran_out_of_memory ? -ENOMEM : result;
    } else if (!site->frame->symbol) {
        result = name_late_jit_code(stacks, site);
    }
    if (result < 0) {
        stacks->ran_out_of_memory = true;
        return fail_memory(error);
    }
    *frame = site->frame;
    return 0;
}

int ptap_name_place(struct ptap_stacks *stacks, struct module *module, uint64_t offset,
                    bool with_source, const struct ptap_frame **frame)
{
    const bool wants_lines = stacks->wants_lines, wants_inlines = stacks->wants_inlines;
    struct site site = {.offset = offset, .module = module};
    stacks->wants_lines = stacks->wants_inlines = with_source;
    const int result = stacks->ran_out_of_memory ? -ENOMEM : ptap_site_name(stacks, &site);
    cache_leave(&stacks->binaries);
    stacks->wants_lines = wants_lines;
    stacks->wants_inlines = wants_inlines;
    stacks->ran_out_of_memory = result < 0;
    *frame = site.frame;
    return result;
}
