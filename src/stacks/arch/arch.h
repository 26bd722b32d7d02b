/* What the unwinder knows of an architecture. Registers go by their DWARF numbers. */
#ifndef STACKS_ARCH_ARCH_H
#define STACKS_ARCH_ARCH_H

#include "base/cursor.h"

enum {
    WORD_SIZE = 8,
    MAX_REGISTERS = 32,
    MAX_PRESERVED = 12,
};

/* Code without unwind tables, at which the frame pointer is still or again the caller's. */
struct frameless_code {
    const char *bytes;
    uint8_t size;
    uint8_t before; /* How many of the bytes come before the address. */
    uint8_t pushed; /* Bytes between the stack pointer and the caller's. */
};

/* The kernel's signal frame, by offsets from the stack pointer that the handler returns to. */
struct signal_layout {
    uint16_t mark_offset; /* Of a word that tells such a frame from any other. */
    uint64_t mark;
    uint16_t pc_offset;
    uint16_t first_offset;
    const uint8_t *order; /* Each register's index from `first_offset`. NULL is their own order. */
};

struct arch {
    const char *names[2];
    uint16_t machine; /* EM_* */

    uint8_t register_count;
    const uint8_t *perf_numbers; /* Of each register. NULL if they are the same. */
    uint8_t perf_pc;
    uint8_t sp, fp, return_address;
    /* The registers that a call keeps. The first is `return_address` and the second is `fp`. */
    uint8_t preserved[MAX_PRESERVED], preserved_count;

    /* A call leaves its return address in a register, and a frame record may lie anywhere. */
    bool has_link_register;
    /* The widths that an address may have below its signature, widest first and ending in 0. */
    uint8_t address_bits[6];

    const struct frameless_code *frameless; /* Ends with a size of 0. */
    struct signal_layout signal;

    uint8_t stub_alignment;
    /* If `code` is at a PLT stub, steps over its jump and returns the GOT slot that it reads. */
    uint64_t (*stub_slot)(struct cursor *code, uint64_t address);
};

enum { PRESERVED_RETURN_ADDRESS, PRESERVED_FP };

extern const struct arch ptap_arch_x86_64, ptap_arch_arm64;

/* These return NULL for an architecture that cannot be unwound. */
const struct arch *ptap_arch_by_name(const char *name);
const struct arch *ptap_arch_by_machine(unsigned machine);

static inline unsigned arch_perf_number(const struct arch *arch, unsigned number)
{
    return arch->perf_numbers ? arch->perf_numbers[number] : number;
}

#endif
