/* What the unwinder knows of an architecture. Registers go by their DWARF numbers. */
#ifndef STACKS_ARCH_ARCH_H
#define STACKS_ARCH_ARCH_H

#include "stacks/arch/instruction.h"

enum {
    MAX_REGISTERS = 32,
    MAX_PRESERVED = 12,
    NO_PERF_NUMBER = 63,    /* Of a register that samples do not have. */
    MODE_NEIGHBOURHOOD = 32 /* Bytes on each side of an address that tell its instruction set. */
};

enum code_role {
    CODE_FRAMELESS = 1, /* The frame pointer is still or again the caller's. */
    CODE_ENDS_SIGNAL,   /* A handler returns here, with the kernel's signal frame on the stack. */
    CODE_STARTS_STACK,  /* The first function of a thread or of a makecontext() returns here. */
};

/* Code that is known by its bytes, since unwind tables leave it out or do not say what it is. */
struct known_code {
    const char *bytes; /* As a little-endian machine has them. */
    uint8_t size;
    uint8_t role;
    uint8_t first, last; /* The role holds from so many bytes into the code, to so many. */
    uint8_t pushed;      /* For CODE_FRAMELESS, bytes between the stack pointer and the caller's. */
};

/* One of the kernel's signal frames, by offsets from the stack pointer at the handler's return. */
struct signal_layout {
    uint16_t first_offset, pc_offset;
    /* The eight bytes there tell such a frame from any other, apart from the bits that vary. */
    uint16_t mark_offset;
    uint64_t mark, varying;
    const uint8_t *order; /* Each register's index from `first_offset`. NULL is their own order. */
};

struct arch {
    const char *names[4]; /* Patterns for what uname and Debian call it, ending in NULL. */
    /* One kernel runs all of a family, and numbers their registers alike in samples. */
    const char *family;
    uint16_t machine; /* EM_* */
    /* libdw starts each table from defaults for its machine. If it has none, those of this one do.
     */
    uint16_t libdw_machine;
    uint8_t word_size;
    bool is_big_endian;

    uint8_t register_count;
    const uint8_t *perf_numbers; /* Of each register. NULL if they are the same. */
    uint8_t perf_pc;
    uint8_t sp, fp, return_address;
    /* The registers that a call keeps. The first is `return_address` and the second is `fp`. */
    uint8_t preserved[MAX_PRESERVED], preserved_count;

    bool has_link_register; /* A call leaves its return address in a register. */
    uint8_t resolver_link;  /* If not 0, a stub moves it there and then calls the dynamic loader. */
    /* A frame pointer, where code keeps one, leads to the caller's and then the return address. */
    bool has_frame_records;
    /* The widths that an address may have below its signature, widest first and ending in 0. */
    uint8_t address_bits[6];

    const struct known_code *known_code;       /* Ends with a size of 0. */
    const struct signal_layout *signal_frames; /* Ends with a `pc_offset` of 0. */

    uint8_t code_alignment;
    uint8_t call_sizes[7]; /* Ends in 0. */
    /*
     * Decodes the instruction at the cursor, and steps over it. With a link register that means
     * every instruction. Without one it means calls, and all else is FLOW_STOP.
     */
    void (*decode)(struct cursor *code, uint64_t address, struct instruction *instruction);
    /* Where only calls are decoded: the bytes that set the frame pointer, after its push. */
    const char *record_prologue;
    /* And returns the bytes that the first subtraction from the stack pointer in some code takes.
     */
    uint32_t (*first_allocation)(struct cursor code);
    /*
     * Where there are two instruction sets, the low bit of an address for `decode` picks one. This
     * returns the likelier bit for the address that the cursor is MODE_NEIGHBOURHOOD bytes before.
     */
    unsigned (*guess_mode)(struct cursor *code, uint64_t address);

    uint8_t stub_alignment;
    /*
     * If `code` is at a PLT stub, steps over its jump and returns the GOT slot that it reads. `got`
     * is the address of .got.plt, or else of .got. NULL if calls do not go through stubs.
     */
    uint64_t (*stub_slot)(struct cursor *code, uint64_t address, uint64_t got);
};

enum { PRESERVED_RETURN_ADDRESS, PRESERVED_FP };

/* These return NULL for an architecture that cannot be unwound. */
const struct arch *ptap_arch_by_name(const char *name);
const struct arch *ptap_arch_by_elf(unsigned machine, unsigned word_size, bool is_big_endian);
/* Returns the member of an architecture's family that has such words. */
const struct arch *ptap_arch_relative(const struct arch *arch, unsigned word_size,
                                      bool is_big_endian);

static inline bool arch_is_related(const struct arch *left, const struct arch *right)
{
    return left == right || strcmp(left->family, right->family) == 0;
}

static inline unsigned arch_perf_number(const struct arch *arch, unsigned number)
{
    return arch->perf_numbers ? arch->perf_numbers[number] : number;
}

static inline struct cursor arch_cursor(const struct arch *arch, const void *bytes, size_t size)
{
    return cursor_over(bytes, size, arch->is_big_endian != HOST_IS_BIG_ENDIAN);
}

static inline uint64_t arch_word_mask(const struct arch *arch)
{
    return low_bits(8U * arch->word_size);
}

#endif
