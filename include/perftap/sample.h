/** The body of a PERF_RECORD_SAMPLE, and typed access to its packed fields. */
#ifndef PERFTAP_SAMPLE_H
#define PERFTAP_SAMPLE_H

#include <perftap/attr.h>

PTAP_BEGIN_DECLS

/** Counter values in any `read_format`, from a sample, a READ record or ptap_event_read(). */
struct ptap_read {
    uint64_t format;       /**< The attr's `read_format`, which says what is present. */
    uint64_t time_enabled; /**< Nanoseconds, or 0 if the format lacks it. */
    uint64_t time_running;
    uint64_t count;        /**< How many values: 1, or the size of the group. */
    const uint64_t *words; /**< The whole of it as the kernel wrote it. */
};

/** One value of a `struct ptap_read`. */
struct ptap_read_value {
    uint64_t value;
    uint64_t id;   /**< 0 without PERF_FORMAT_ID. */
    uint64_t lost; /**< PTAP_UNKNOWN without PERF_FORMAT_LOST. */
};

/** Gets the value at `index`, or gives `-ERANGE`. */
int ptap_read_get(const struct ptap_read *read, size_t index, struct ptap_read_value *value);

/** Registers at the time of a sample. */
struct ptap_registers {
    uint64_t abi;           /**< PERF_SAMPLE_REGS_ABI_NONE if the kernel had none to give. */
    uint64_t mask;          /**< Which are present: bit N is register N of `<asm/perf_regs.h>`. */
    const uint64_t *values; /**< One for each bit of `mask`, lowest first. */
};

/** Gets register `number`, such as PERF_REG_X86_SP, or gives `-ENOENT`. */
int ptap_registers_get(const struct ptap_registers *registers, unsigned number, uint64_t *value);

/** The branches that led to a sample, newest first. */
struct ptap_branches {
    uint64_t count;
    uint64_t hw_idx;          /**< PTAP_UNKNOWN unless the kernel gave the hardware's index. */
    const uint64_t *entries;  /**< Three words a branch: from, to and flags. */
    const uint64_t *counters; /**< A word a branch with PERF_SAMPLE_BRANCH_COUNTERS, or NULL. */
};

/** One branch. */
struct ptap_branch {
    uint64_t from;
    uint64_t to;
    uint64_t flags;    /**< The whole word, with any bits that this library does not know. */
    uint64_t counters; /**< Packed as the PMU's `caps/branch_counter_width` says. */
    uint16_t cycles;
    uint8_t mispred;
    uint8_t predicted;
    uint8_t in_tx;
    uint8_t abort;
    uint8_t type; /**< PERF_BR_* */
    uint8_t spec;
    uint8_t new_type;
    uint8_t priv;
    uint8_t reserved[6];
};

/** Gets the branch at `index`, or gives `-ERANGE`. */
int ptap_branches_get(const struct ptap_branches *branches, size_t index,
                      struct ptap_branch *branch);

/**
 * A sample. The time, ids, task and CPU are in its `struct ptap_record`. A member is 0 or NULL
 * unless the record's `fields` has its bit.
 */
struct ptap_sample {
    uint64_t ip;
    uint64_t addr;
    uint64_t period; /**< Always set: where the record lacks it, the attr's `sample_period`. */
    uint64_t weight; /**< PERF_SAMPLE_WEIGHT, or the word of PERF_SAMPLE_WEIGHT_STRUCT. */
    uint64_t data_src;
    uint64_t transaction;
    uint64_t phys_addr;
    uint64_t cgroup;
    uint64_t data_page_size;
    uint64_t code_page_size;
    const uint64_t *callchain; /**< Innermost first, with the PERF_CONTEXT_* markers. */
    size_t callchain_count;
    const void *raw; /**< Only 4-aligned, and padded at its end: see ptap_sample_raw(). */
    size_t raw_size;
    const void *stack; /**< The user stack, from the stack pointer up. */
    size_t stack_size; /**< The bytes that are valid, which is the kernel's `dyn_size`. */
    const void *aux;
    size_t aux_size;
    const struct ptap_read *read;
    const struct ptap_branches *branches;
    const struct ptap_registers *regs_user;
    const struct ptap_registers *regs_intr;
};

/**
 * Copies the first `size` bytes of the raw payload into the caller's own struct. Gives `-ERANGE`,
 * and copies nothing, if the payload is shorter.
 */
int ptap_sample_raw(const struct ptap_sample *sample, void *destination, size_t size,
                    struct ptap_error *error);

/**
 * Points `view` at the raw payload in place, for a struct of `size` bytes that needs `alignment`.
 * Gives `-ERANGE` if the payload is shorter, and `-EINVAL` if it is not aligned for the struct. The
 * kernel aligns it to 4 bytes, so declare the struct `__attribute__((packed, aligned(4)))`.
 */
int ptap_sample_raw_view(const struct ptap_sample *sample, const void **view, size_t size,
                         size_t alignment, struct ptap_error *error);

/** The parts of the packed words `weight`, `data_src` and `transaction`. */
enum ptap_packed_part {
    PTAP_WEIGHT_VAR1_DW, /**< With PERF_SAMPLE_WEIGHT_STRUCT. */
    PTAP_WEIGHT_VAR2_W,
    PTAP_WEIGHT_VAR3_W,
    PTAP_MEM_OP, /**< PERF_MEM_OP_*, and so on for the other parts of `data_src`. */
    PTAP_MEM_LVL,
    PTAP_MEM_SNOOP,
    PTAP_MEM_LOCK,
    PTAP_MEM_DTLB,
    PTAP_MEM_LVL_NUM,
    PTAP_MEM_REMOTE,
    PTAP_MEM_SNOOPX,
    PTAP_MEM_BLK,
    PTAP_MEM_HOPS,
    PTAP_MEM_REGION,
    PTAP_TXN_FLAGS, /**< PERF_TXN_* */
    PTAP_TXN_ABORT_CODE,
};

/** Returns one part of a packed word, or PTAP_UNKNOWN if this library does not know `part`. */
uint64_t ptap_sample_part(const struct ptap_sample *sample, enum ptap_packed_part part);

/** Returns the name of a PERF_SAMPLE_* bit in lower case, such as "ip", or NULL. */
const char *ptap_sample_field_name(uint64_t bit);

PTAP_END_DECLS

#endif
