#include "stacks/symbols/dwarf/dropped.h"

#include <dwarf.h>

struct code_bounds ptap_code_bounds(const struct binary *binary)
{
    struct code_bounds code = {UINT64_MAX, 0};
    for (struct section section = {binary->parts[PART_HEADERS]}; ptap_section_next(&section);) {
        const GElf_Shdr *header = &section.header;
        if (header->sh_flags & SHF_EXECINSTR && header->sh_size > 0)
            code = (struct code_bounds){MIN(code.start, header->sh_addr),
                                        MAX(code.end, header->sh_addr + header->sh_size)};
    }
    return code;
}

struct line_program {
    struct cursor opcodes;
    uint8_t first_special;
    const uint8_t *operand_counts; /* Of the opcodes from 1 up to that one. */
};

/* Steps over one table of .debug_line, as section 6.2.4 of DWARF 5 has it. False for damage. */
static bool next_program(struct cursor *section, struct line_program *program)
{
    uint64_t size = cursor_u32(section);
    const size_t offset_size = size == DWARF3_LENGTH_64_BIT ? 8 : 4;
    if (offset_size == 8)
        size = cursor_u64(section);
    struct cursor header = cursor_take(section, size, 1);
    const uint16_t version = cursor_u16(&header);
    cursor_bytes(&header, version >= 5 ? 2 : 0); /* The sizes of an address and a segment. */
    const uint64_t header_size = cursor_unsigned(&header, offset_size);
    program->opcodes = cursor_from(header, header_size);
    cursor_bytes(&header, version >= 4 ? 5 : 4); /* How opcodes advance the address and line. */
    program->first_special = cursor_u8(&header);
    program->operand_counts = cursor_bytes(&header, program->first_special - UINT64_C(1));
    return !header.failed && program->first_special > DW_LNS_fixed_advance_pc;
}

/* Steps over an instruction. Returns its extended opcode and gets the operand of that, or else 0.
 */
static uint8_t next_instruction(struct line_program *program, struct cursor *operand)
{
    struct cursor *opcodes = &program->opcodes;
    const uint8_t opcode = cursor_u8(opcodes);
    if (opcode == 0) {
        *operand = cursor_take(opcodes, cursor_varint(opcodes), 1);
        return cursor_u8(operand);
    }
    if (opcode == DW_LNS_fixed_advance_pc)
        cursor_u16(opcodes);
    else if (opcode < program->first_special)
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_varint(opcodes);
    return 0;
}

/* Steps over the rows for one stretch of code, and returns its first address. */
static uint64_t next_sequence(struct line_program *program)
{
    uint64_t start = 0;
    for (bool has_start = false; cursor_left(&program->opcodes) > 0;) {
        struct cursor operand = {0};
        const uint8_t extended = next_instruction(program, &operand);
        if (extended == DW_LNE_end_sequence)
            break;
        if (extended == DW_LNE_set_address && !has_start) {
            start = cursor_unsigned(&operand, cursor_left(&operand) == 4 ? 4 : 8);
            has_start = true;
        }
    }
    return start;
}

/* libdw sorts the rows of all sequences together. An opcode that makes no row replaces them. */
void ptap_erase_dropped_lines(struct image *image, struct code_bounds code)
{
    struct line_program program;
    for (struct cursor section = image_section(image, DEBUG_LINE); cursor_left(&section) > 0;) {
        if (!next_program(&section, &program))
            continue;
        while (cursor_left(&program.opcodes) > 0) {
            const uint8_t *first = program.opcodes.at;
            if (is_dropped(code, next_sequence(&program)))
                memset(image->bytes + (first - image->bytes), DW_LNS_set_basic_block,
                       (size_t)(program.opcodes.at - first));
        }
    }
}

uint64_t ptap_count_line_rows(const struct image *image, uint64_t offset)
{
    struct cursor section = cursor_from(image_section(image, DEBUG_LINE), offset), operand;
    struct line_program program;
    if (!next_program(&section, &program))
        return cursor_left(&program.opcodes);
    uint64_t rows = 0;
    while (cursor_left(&program.opcodes) > 0) {
        const uint8_t opcode = *program.opcodes.at;
        rows += next_instruction(&program, &operand) == DW_LNE_end_sequence ||
                opcode == DW_LNS_copy || opcode >= program.first_special;
    }
    return rows;
}

/* A function's entry starts with its address and its size, which becomes 0. */
void ptap_erase_dropped_frames(struct image *image, Elf *view, struct code_bounds code)
{
    const struct image_span span = image->whole.spans[DEBUG_FRAME];
    const size_t word_size = image->kind.word_size;
    Elf_Data data = {.d_buf = image->bytes + span.offset, .d_size = span.size};
    const unsigned char *identity = (const unsigned char *)elf_getident(view, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; dwarf_next_cfi(identity, &data, false, at, &at, &entry) == 0;) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        struct cursor fields = cursor_over(
            entry.fde.start, (size_t)(entry.fde.end - entry.fde.start), image->kind.is_swapped);
        const uint64_t start = cursor_unsigned(&fields, word_size);
        const uint8_t *size = cursor_bytes(&fields, word_size);
        if (size && is_dropped(code, start))
            memset(image->bytes + (size - image->bytes), 0, word_size);
    }
}
