#include "stacks/stacks.h"

#include <dwarf.h>
#include <stdlib.h>

/* The dynamic loader's entry code has no table, and makes its last call within this many bytes. */
enum { ENTRY_CODE_SIZE = 96 };

static bool is_eh_frame_section(const char *name)
{
    return starts_with(name, ".eh_frame");
}

static void read_eh_frame(struct binary *binary)
{
    Elf *elf = ptap_binary_begin(binary, PART_EH_FRAME);
    if (!elf)
        return;
    if (ptap_binary_part_fits(binary, PART_EH_FRAME, is_eh_frame_section) &&
        !(binary->eh_frame = dwarf_getcfi_elf(elf)) && errno)
        binary->read_error = errno;
    for (struct section section = {elf}; binary->eh_frame && ptap_section_next(&section);) {
        if (strcmp(section.name, ".eh_frame_hdr") == 0 && section.header.sh_type != SHT_NOBITS) {
            binary->eh_frame_index = elf_rawdata(section.handle, NULL);
            binary->eh_frame_index_address = section.header.sh_addr;
        }
    }
    ptap_binary_end(binary, PART_EH_FRAME);
}

/* libdw gives the bounds of a row but not of its function, which only this index has ready. */
uint64_t ptap_function_start(const struct binary *binary, uint64_t address)
{
    static const uint8_t usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { HEADER_SIZE = 12, ENTRY_SIZE = 8 };
    const Elf_Data *index = binary->eh_frame_index;
    if (!index || index->d_size < HEADER_SIZE ||
        memcmp(index->d_buf, usual_form, sizeof usual_form) != 0)
        return 0;
    uint64_t best = 0;
    for (size_t low = 0, high = (index->d_size - HEADER_SIZE) / ENTRY_SIZE; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const uint32_t entry =
            load_u32((const char *)index->d_buf + HEADER_SIZE + middle * ENTRY_SIZE);
        const uint64_t start = binary->eh_frame_index_address + (uint64_t)(int32_t)le32toh(entry);
        if (start <= address) {
            best = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return best;
}

static bool row_in(Dwarf_CFI *table, uint64_t address, Dwarf_Frame **row)
{
    if (table && dwarf_cfi_addrframe(table, address, row) == 0)
        return true;
    *row = NULL;
    return false;
}

int ptap_row_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                  Dwarf_Frame **row)
{
    read_eh_frame(binary);
    *row = NULL;
    int result = ptap_binary_report(stacks, binary);
    if (result < 0 || row_in(binary->eh_frame, address, row) ||
        (!binary->has_debug_frame && (result = ptap_locate_debug_file(stacks, binary)) < 0))
        return result;
    struct binary *holder = binary->has_debug_frame ? binary : binary->debug;
    if (!holder || !holder->has_debug_frame)
        return 0;
    if ((result = ptap_binary_read_dwarf(stacks, holder)) == 0)
        row_in(holder->debug_frame, address, row);
    return result;
}

/* False if the register's place is neither the register itself nor a word of the frame. */
static bool add_slot(struct rule *rule, unsigned index, const Dwarf_Op *operations, size_t count)
{
    if (count == 0)
        return true;
    if (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return false;
    const int64_t offset = count == 2 ? (int64_t)operations[1].number : 0;
    rule->slots[index] = (int16_t)(offset / WORD_SIZE);
    rule->saved |= (uint16_t)(1U << index);
    return (int64_t)rule->slots[index] * WORD_SIZE == offset;
}

static enum rule_kind boil_down(Dwarf_Frame *row, const struct arch *arch, struct rule *rule)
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
    rule->cfa_register = (uint8_t)operations->number;
    rule->cfa_offset = (int32_t)operations->number2;

    for (unsigned i = 0; i < arch->preserved_count; i++)
        if (dwarf_frame_register(row, arch->preserved[i], memory, &operations, &count) < 0 ||
            !add_slot(rule, i, operations, count))
            return RULE_GENERAL;
    return RULE_OFFSETS;
}

static enum rule_kind guess_from_code(const struct arch *arch, struct binary *binary,
                                      uint64_t offset, struct rule *rule)
{
    uint8_t code[16];
    const size_t middle = sizeof code / 2;
    if (offset < middle || !ptap_binary_read(binary, offset - middle, code, sizeof code))
        return RULE_NONE;
    for (const struct frameless_code *known = arch->frameless; known->size > 0; known++) {
        if (memcmp(code + middle - known->before, known->bytes, known->size) != 0)
            continue;
        *rule = (struct rule){.cfa_register = arch->sp, .cfa_offset = known->pushed};
        if (!arch->has_link_register) {
            rule->saved = 1 << PRESERVED_RETURN_ADDRESS;
            rule->slots[PRESERVED_RETURN_ADDRESS] = -1;
        }
        return RULE_FRAMELESS;
    }
    return RULE_NONE;
}

int ptap_rule_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t offset,
                   struct rule *rule)
{
    const struct arch *arch = stacks->arch;
    uint64_t address;
    if (!arch || binary->machine != arch->machine || !binary_address(binary, offset, &address)) {
        rule->kind = RULE_NONE;
        return 0;
    }
    Dwarf_Frame *row;
    const int result = ptap_row_find(stacks, binary, address, &row);
    if (result < 0)
        return result;
    enum rule_kind kind;
    if (row)
        kind = boil_down(row, arch, rule);
    else if (ranges_find(&binary->stubs, address))
        kind = RULE_STUB;
    else if (binary->entry && address - binary->entry < ENTRY_CODE_SIZE)
        kind = RULE_ENTRY;
    else
        kind = guess_from_code(arch, binary, offset, rule);
    rule->kind = (uint8_t)kind;
    free(row);
    return ptap_binary_report(stacks, binary);
}

bool ptap_rule_keeps_frame_pointer(const struct arch *arch, const struct rule *rule)
{
    if (rule->kind != RULE_OFFSETS)
        return rule->kind != RULE_OUTERMOST;
    const bool has_record = rule->saved >> PRESERVED_FP & 1 &&
                            rule->slots[PRESERVED_FP] + 1 == rule->slots[PRESERVED_RETURN_ADDRESS];
    return has_record && (arch->has_link_register || rule->cfa_register == arch->fp);
}
