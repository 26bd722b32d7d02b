/* The rows of .eh_frame and .debug_frame, which libdw reads. */
#include "stacks/stacks.h"
#include "stacks/symbols/dwarf/debug_info.h"

#include <dwarf.h>
#include <stdlib.h>

static bool is_table_section(const char *name)
{
    return starts_with(name, ".eh_frame") || starts_with(name, ".ARM.ex");
}

static void read_tables(struct binary *binary)
{
    Elf *elf = ptap_binary_begin(binary, PART_EH_FRAME);
    if (!elf)
        return;
    const bool fits = ptap_binary_part_fits(binary, PART_EH_FRAME, is_table_section);
    if (fits && !(binary->eh_frame = dwarf_getcfi_elf(elf)) && errno)
        binary->read_error = errno;
    for (struct section section = {elf}; fits && ptap_section_next(&section);) {
        struct raw_section *table = strcmp(section.name, ".eh_frame_hdr") == 0
                                        ? &binary->eh_frame_index
                                    : strcmp(section.name, ".ARM.exidx") == 0 ? &binary->exidx
                                    : strcmp(section.name, ".ARM.extab") == 0 ? &binary->extab
                                                                              : NULL;
        const Elf_Data *data = table ? elf_rawdata(section.handle, NULL) : NULL;
        if (data && data->d_buf)
            *table = (struct raw_section){data->d_buf, data->d_size, section.header.sh_addr};
    }
    ptap_binary_end(binary, PART_EH_FRAME);
}

/* libdw gives the bounds of a row but not of its function, which only this index has ready. */
uint64_t ptap_function_start(const struct binary *binary, uint64_t address, uint64_t *end)
{
    static const uint8_t usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { HEADER_SIZE = 12, ENTRY_SIZE = 8, LARGEST_FUNCTION = 1 << 24 };
    const struct raw_section *index = &binary->eh_frame_index;
    if (!binary->arch || index->size < HEADER_SIZE ||
        memcmp(index->bytes, usual_form, sizeof usual_form) != 0)
        return 0;
    uint64_t best = 0;
    *end = address + LARGEST_FUNCTION;
    for (size_t low = 0, high = (index->size - HEADER_SIZE) / ENTRY_SIZE; low < high;) {
        const size_t middle = low + (high - low) / 2;
        struct cursor entry =
            arch_cursor(binary->arch, index->bytes + HEADER_SIZE + middle * ENTRY_SIZE, ENTRY_SIZE);
        const uint64_t start = index->address + (uint64_t)(int32_t)cursor_u32(&entry);
        if (start <= address) {
            best = start;
            low = middle + 1;
        } else {
            *end = MIN(*end, start);
            high = middle;
        }
    }
    return best;
}

static void set_machine(Elf *elf, uint16_t machine)
{
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header)) {
        header.e_machine = machine;
        gelf_update_ehdr(elf, &header);
    }
}

/* `elf` is the handle in memory that the table was read through. */
static bool row_in(const struct arch *arch, Elf *elf, Dwarf_CFI *table, uint64_t address,
                   Dwarf_Frame **row)
{
    *row = NULL;
    if (!table || !arch)
        return false;
    if (arch->libdw_machine)
        set_machine(elf, arch->libdw_machine);
    if (dwarf_cfi_addrframe(table, address, row) != 0)
        *row = NULL;
    if (arch->libdw_machine)
        set_machine(elf, arch->machine);
    return *row;
}

int ptap_row_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                  Dwarf_Frame **row)
{
    read_tables(binary);
    *row = NULL;
    int result = ptap_binary_report(stacks, binary);
    if (result < 0 ||
        row_in(binary->arch, binary->parts[PART_EH_FRAME], binary->eh_frame, address, row) ||
        (!binary->has_debug_frame && (result = ptap_locate_debug_file(stacks, binary)) < 0))
        return result;
    struct binary *holder = binary->has_debug_frame ? binary : binary->debug;
    if (!holder || !holder->has_debug_frame)
        return 0;
    Dwarf_CFI *table;
    Elf *elf;
    if ((result = ptap_debug_frame(stacks, holder, &table, &elf)) == 0)
        row_in(binary->arch, elf, table, address, row);
    return result;
}

/* False if the register's place is neither the register itself nor a word of the frame. */
static bool add_slot(struct rule *rule, unsigned index, const Dwarf_Op *operations, size_t count)
{
    if (count == 0 || (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
                       operations[1].atom == DW_OP_stack_value))
        return true;
    if (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return false;
    return rule_add_slot(rule, index, count == 2 ? (int64_t)operations[1].number : 0);
}

enum rule_kind ptap_row_boil_down(Dwarf_Frame *row, const struct arch *arch, struct rule *rule)
{
    Dwarf_Op memory[3], *operations;
    size_t count;
    bool is_signal_frame;
    const int return_address = dwarf_frame_info(row, NULL, NULL, &is_signal_frame);
    if (dwarf_frame_register(row, return_address, memory, &operations, &count) < 0)
        return RULE_NONE;
    if (count == 0 && operations)
        return RULE_OUTERMOST;
    if (is_signal_frame || return_address != arch->return_address)
        return RULE_GENERAL;

    if (dwarf_frame_cfa(row, &operations, &count) < 0 || count == 0)
        return RULE_NONE;
    if (count > 1 || operations->atom != DW_OP_bregx ||
        operations->number >= arch->register_count ||
        (int64_t)operations->number2 != (int32_t)operations->number2)
        return RULE_GENERAL;
    rule->return_register = arch->return_address;
    rule->cfa_register = (uint8_t)operations->number;
    rule->cfa_offset = (int32_t)operations->number2;

    for (unsigned i = 0; i < arch->preserved_count; i++)
        if (dwarf_frame_register(row, arch->preserved[i], memory, &operations, &count) < 0 ||
            !add_slot(rule, i, operations, count))
            return RULE_GENERAL;
    return RULE_OFFSETS;
}
