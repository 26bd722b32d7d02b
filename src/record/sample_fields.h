/* The fields of a sample, in the order that the kernel writes them. */
#ifndef RECORD_SAMPLE_FIELDS_H
#define RECORD_SAMPLE_FIELDS_H

#include "record/decoded.h"

#include <stdbool.h>

enum shape {
    /* One word. */
    SHAPE_NUMBER,
    SHAPE_HEX,
    SHAPE_WEIGHTS,
    SHAPE_TASK, /* u32 pid, tid */
    SHAPE_CPU,  /* u32 cpu, reserved */
    /* A length that the sample itself gives. */
    SHAPE_READ,
    SHAPE_CALLCHAIN,
    SHAPE_RAW,
    SHAPE_BRANCHES,
    SHAPE_REGS_USER,
    SHAPE_REGS_INTR,
    SHAPE_STACK,
    SHAPE_AUX,
};

struct sample_field {
    uint32_t bit;
    uint8_t shape;
    uint8_t offset; /* Of a one-word field, within a `struct decoded`. */
    const char *name;
};

enum { SAMPLE_FIELD_COUNT = 25, TRAILER_FIELD_COUNT = 6 };

#define KNOWN_SAMPLE_FIELDS ((UINT64_C(1) << SAMPLE_FIELD_COUNT) - 1)

extern const struct sample_field ptap_sample_fields[SAMPLE_FIELD_COUNT];
/* Those of the sample_id trailer, which ends every other record. */
extern const struct sample_field ptap_trailer_fields[TRAILER_FIELD_COUNT];

static inline bool is_one_word(const struct sample_field *field)
{
    return field->shape <= SHAPE_CPU;
}

/* Finds a one-word field by way of the public pointers, so the record may be the caller's own. */
static inline const void *field_word(const struct ptap_record *record,
                                     const struct sample_field *field)
{
    const size_t body = offsetof(struct decoded, body);
    return field->offset < body ? (const uint8_t *)record + field->offset
                                : (const uint8_t *)record->as.sample + (field->offset - body);
}

/* The parts of a branch's flag word, which the kernel declares as bit fields. */
enum branch_flag {
    BRANCH_MISPRED,
    BRANCH_PREDICTED,
    BRANCH_IN_TX,
    BRANCH_ABORT,
    BRANCH_CYCLES,
    BRANCH_TYPE,
    BRANCH_SPEC,
    BRANCH_NEW_TYPE,
    BRANCH_PRIV,
    BRANCH_RESERVED,
    BRANCH_FLAG_COUNT,
};

enum { BRANCH_WORDS = 3 };

struct bit_range {
    uint8_t first, width;
};

extern const struct bit_range ptap_branch_flags[BRANCH_FLAG_COUNT];

#endif
