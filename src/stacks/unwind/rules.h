/* How to get from a frame to its caller: a row of the unwind tables, boiled down once. */
#ifndef STACKS_UNWIND_RULES_H
#define STACKS_UNWIND_RULES_H

#include "stacks/arch/arch.h"
#include "stacks/binary/binary.h"

#include <endian.h>

enum rule_kind {
    RULE_UNKNOWN,   /* Not looked up yet. */
    RULE_OFFSETS,   /* The members of the rule say it all. */
    RULE_GENERAL,   /* The row has expressions, and is evaluated each time. */
    RULE_OUTERMOST, /* There is no caller. */
    /* The tables have no row: */
    RULE_NONE,
    RULE_FRAMELESS, /* As RULE_OFFSETS, if a thread stopped here and is not returning here. */
    RULE_STUB,
    RULE_ENTRY, /* Just after the program's entry point. */
};

struct rule {
    int32_t cfa_offset; /* The caller's stack pointer, from the value of `cfa_register`. */
    uint8_t cfa_register;
    uint8_t kind;
    uint16_t saved; /* Bit N: the architecture's Nth preserved register is in `slots[N]`. */
    int16_t slots[MAX_PRESERVED]; /* In words from the caller's stack pointer. */
};

struct registers {
    uint64_t pc;
    uint32_t known; /* Bit N: `values[N]` is right. */
    uint64_t values[MAX_REGISTERS];
};

/* The copied part of a stack. */
struct window {
    const uint8_t *bytes;
    uint64_t start, size;
};

static inline bool window_read(const struct window *window, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - window->start;
    if (offset >= window->size || window->size - offset < WORD_SIZE)
        return false;
    *value = le64toh(load_u64(window->bytes + offset));
    return true;
}

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number < MAX_REGISTERS && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

struct ptap_stacks;

/* Gets the row of an address, to be freed, or NULL. */
int ptap_row_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                  Dwarf_Frame **row);
int ptap_rule_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t offset,
                   struct rule *rule);
/* False if the tables show that the frame pointer does not lead to the caller from here. */
bool ptap_rule_keeps_frame_pointer(const struct arch *arch, const struct rule *rule);
/* Returns the start of the last function in .eh_frame_hdr at or before an address, or else 0. */
uint64_t ptap_function_start(const struct binary *binary, uint64_t address);

enum evaluation { EVALUATED, EVALUATION_OUTSIDE_WINDOW, EVALUATION_IMPOSSIBLE };

/* expression.c: turns a frame's registers into its caller's. */
enum evaluation ptap_row_apply(Dwarf_Frame *row, const struct arch *arch,
                               const struct window *window, struct registers *registers);

#endif
