/*
 * .ARM.exidx and .ARM.extab, of the Exception Handling ABI for the ARM Architecture. An entry is a
 * little program that undoes a prologue, by moving a virtual stack pointer and popping registers.
 */
#include "stacks/arch/arm.h"
#include "stacks/unwind/rules.h"

#include <endian.h>

enum { WORD_SIZE = 4, ENTRY_SIZE = 8, CANNOT_UNWIND = 1, FINISH = 0xb0, MOST_WORDS = 256 };

#define IS_COMPACT 0x80000000U

struct program {
    uint8_t bytes[MOST_WORDS * WORD_SIZE];
    size_t size;
};

struct undoing {
    unsigned base; /* The virtual stack pointer is this register plus `offset`. */
    int64_t offset;
    unsigned popped; /* A bit for each register. */
    int64_t places[ARM_COUNT];
};

static uint64_t relative(uint32_t word, uint64_t address)
{
    return (uint32_t)(address + (uint64_t)sign_extend(word, 31));
}

/* Returns the offset of the last entry that starts at or before an address, or SIZE_MAX. */
static size_t find_entry(const struct raw_section *index, uint64_t address)
{
    size_t found = SIZE_MAX;
    for (size_t low = 0, high = index->size / ENTRY_SIZE; low < high;) {
        const size_t middle = low + (high - low) / 2, offset = middle * ENTRY_SIZE;
        if (relative(le32toh(load_u32(index->bytes + offset)), index->address + offset) <=
            address) {
            found = offset;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static void add_bytes(struct program *program, uint32_t word, unsigned count)
{
    while (count-- > 0)
        program->bytes[program->size++] = (uint8_t)(word >> 8 * count);
}

/* A generic entry starts with a personality routine, and those of GCC and LLVM have one layout. */
static bool read_program(struct cursor entry, struct program *program)
{
    uint32_t word = cursor_u32(&entry);
    unsigned more = 0;
    if (!(word & IS_COMPACT)) {
        word = cursor_u32(&entry);
        more = word >> 24;
        add_bytes(program, word, 3);
    } else if (word >> 24 == 0x80) {
        add_bytes(program, word, 3);
    } else if (word >> 24 <= 0x82) {
        more = bits_at(word, 16, 8);
        add_bytes(program, word, 2);
    } else {
        return false;
    }
    while (more-- > 0)
        add_bytes(program, cursor_u32(&entry), WORD_SIZE);
    return !entry.failed;
}

static void pop(struct undoing *undoing, unsigned registers)
{
    undoing->popped |= registers;
    for (; registers; registers &= registers - 1) {
        undoing->places[__builtin_ctz(registers)] = undoing->offset;
        undoing->offset += WORD_SIZE;
    }
}

static int64_t read_uleb128(struct cursor *program)
{
    int64_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        const uint8_t byte = cursor_u8(program);
        value |= (int64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(program);
    return 0;
}

/* Returns the bytes that a pop of VFP or iWMMXt registers takes, or -1 for a spare operation. */
static int64_t size_of_other_pop(uint8_t operation, struct cursor *program)
{
    const int64_t short_form = 8 * (int64_t)(bits_at(operation, 0, 3) + 1);
    if (operation == 0xb3 || operation == 0xc6 || operation == 0xc8 || operation == 0xc9)
        return 8 * (int64_t)(bits_at(cursor_u8(program), 0, 4) + 1) + (operation == 0xb3 ? 4 : 0);
    if (operation == 0xc7)
        return (int64_t)WORD_SIZE * __builtin_popcount(cursor_u8(program));
    if ((operation & 0xf8) == 0xb8)
        return short_form + 4;
    return (operation & 0xf8) == 0xd0 || (operation & 0xf8) == 0xc0 ? short_form : -1;
}

static bool run_operation(struct undoing *undoing, uint8_t operation, struct cursor *program)
{
    if (operation < 0x80) {
        const int64_t size = ((int64_t)bits_at(operation, 0, 6) + 1) * WORD_SIZE;
        undoing->offset += operation < 0x40 ? size : -size;
    } else if (operation < 0x90) {
        const unsigned registers = (bits_at(operation, 0, 4) << 8 | cursor_u8(program)) << 4;
        pop(undoing, registers);
        return registers != 0 && !(registers >> ARM_SP & 1);
    } else if (operation < 0xa0) {
        undoing->base = bits_at(operation, 0, 4);
        undoing->offset = 0;
        return undoing->popped == 0;
    } else if (operation < FINISH) {
        pop(undoing, (unsigned)low_bits(bits_at(operation, 0, 3) + 1) << 4 |
                         bits_at(operation, 3, 1) << ARM_LR);
    } else if (operation == 0xb1) {
        pop(undoing, bits_at(cursor_u8(program), 0, 4));
    } else if (operation == 0xb2) {
        undoing->offset += 0x204 + read_uleb128(program) * WORD_SIZE;
    } else {
        const int64_t size = size_of_other_pop(operation, program);
        undoing->offset += size;
        return size >= 0;
    }
    return true;
}

static bool make_rule(const struct arch *arch, const struct program *program, struct rule *rule)
{
    struct undoing undoing = {ARM_SP};
    struct cursor cursor = cursor_over(program->bytes, program->size, false);
    for (uint8_t operation; cursor_left(&cursor) && (operation = cursor_u8(&cursor)) != FINISH;)
        if (!run_operation(&undoing, operation, &cursor))
            return false;
    *rule = rule_of_leaf(arch, (int32_t)undoing.offset);
    rule->cfa_register = (uint8_t)undoing.base;
    for (unsigned i = 0; i < arch->preserved_count; i++) {
        const bool pops_pc = i == PRESERVED_RETURN_ADDRESS && undoing.popped >> ARM_PC & 1;
        const unsigned number = pops_pc ? ARM_PC : arch->preserved[i];
        if (undoing.popped >> number & 1 &&
            !rule_add_slot(rule, i, undoing.places[number] - undoing.offset))
            return false;
    }
    return !cursor.failed && rule->cfa_offset == undoing.offset;
}

bool ptap_exidx_rule(const struct binary *binary, uint64_t address, struct rule *rule)
{
    const struct raw_section *index = &binary->exidx, *table = &binary->extab;
    const size_t found = binary->machine == EM_ARM ? find_entry(index, address) : SIZE_MAX;
    if (found == SIZE_MAX)
        return false;
    const size_t offset = found + WORD_SIZE;
    const uint32_t word = le32toh(load_u32(index->bytes + offset));
    struct cursor entry = arch_cursor(binary->arch, index->bytes + offset, WORD_SIZE);
    if (!(word & IS_COMPACT)) {
        entry = arch_cursor(binary->arch, table->bytes, table->size);
        cursor_bytes(&entry, relative(word, index->address + offset) - table->address);
    }
    struct program program;
    program.size = 0;
    return word != CANNOT_UNWIND && read_program(entry, &program) &&
           make_rule(binary->arch, &program, rule);
}
