/* The lines and the unwind tables that a jitdump has for its functions. */
#include "stacks/stacks.h"
#include "stacks/symbols/dwarf/image.h"

#include <stdlib.h>

/* The table names addresses by their distance, as if it lay just after the code. */
int ptap_jit_tables_rule(const struct jit_tables *tables, const struct arch *arch, uint64_t offset,
                         struct rule *rule)
{
    enum { CODE_ADDRESS = 4096, TABLE_ALIGNMENT = 8 };
    struct image image = {0};
    struct image_span *span = &image.whole.spans[EH_FRAME];
    span->size = tables->eh_frame_size;
    span->address = CODE_ADDRESS + align_up(tables->code_size, TABLE_ALIGNMENT);
    const struct image_kind kind = {arch->libdw_machine ? arch->libdw_machine : arch->machine,
                                    arch->word_size, arch_cursor(arch, NULL, 0).swapped};
    if (!ptap_image_allocate(&image, kind, 1))
        return -ENOMEM;
    memcpy(image.bytes + span->offset, tables->eh_frame, span->size);
    Elf *elf;
    const int result = ptap_image_open_elf(&image, &image.whole, &elf);
    Dwarf_CFI *table = dwarf_getcfi_elf(elf);
    Dwarf_Frame *row;
    *rule = (struct rule){.kind = RULE_NONE, .word_size = arch->word_size};
    if (table && dwarf_cfi_addrframe(table, CODE_ADDRESS + offset, &row) == 0) {
        rule->kind = (uint8_t)ptap_row_boil_down(row, arch, rule);
        free(row);
    }
    dwarf_cfi_end(table);
    ptap_image_free(&image);
    return result;
}

/* Gets the tables of the function at an address, or NULL. */
static int find_tables(struct ptap_stacks *stacks, uint64_t address, const struct range **function)
{
    struct process *process = stacks->trace.process;
    *function = NULL;
    if (!process->jit || !process->jit->dump_path)
        return 0;
    const int result = ptap_jit_advance(stacks, process, stacks->trace.record);
    *function = ranges_find(&process->jit->tables, address);
    return result;
}

int ptap_jit_rule(struct ptap_stacks *stacks, const struct arch *arch, uint64_t address,
                  const struct rule **rule)
{
    const struct range *function;
    *rule = NULL;
    int result = find_tables(stacks, address, &function);
    struct jit_tables *tables = function ? function->value : NULL;
    if (result < 0 || !tables || tables->eh_frame_size == 0)
        return result;
    struct jit *jit = stacks->trace.process->jit;
    const uint64_t offset = range_offset(function, address);
    const uint64_t key = hash_mix((uintptr_t)tables) + offset;
    struct rule *known = map_get_pointer(&jit->rules, key);
    if (!known) {
        if (!(known = ptap_arena_allocate(&jit->names, sizeof *known)) ||
            ptap_jit_tables_rule(tables, arch, offset, known) < 0 ||
            !ptap_map_put(&jit->rules, key, (uintptr_t)known))
            return -ENOMEM;
    }
    *rule = known->kind == RULE_OFFSETS ? known : NULL;
    return 0;
}

int ptap_jit_add_line(struct ptap_stacks *stacks, struct ptap_frame *frame)
{
    const struct range *function;
    const int result = find_tables(stacks, frame->offset, &function);
    if (result < 0 || !function || range_offset(function, frame->offset) != frame->symbol_offset)
        return result;
    /* The lines need not be in order. */
    const struct jit_tables *tables = function->value;
    const struct jit_line *best = NULL;
    for (size_t i = 0; i < tables->line_count; i++) {
        const struct jit_line *line = &tables->lines[i];
        if (line->offset <= frame->symbol_offset && (!best || line->offset >= best->offset))
            best = line;
    }
    if (!best || !best->file[0])
        return 0;
    frame->line = best->line;
    return (frame->file = ptap_arena_string(&stacks->store, best->file)) ? 0 : -ENOMEM;
}
