/* Typed access to the fields that a sample keeps packed. */
#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "record/sample_fields.h"

int ptap_registers_get(const struct ptap_registers *registers, unsigned number, uint64_t *value)
{
    if (!registers || number >= 64 || !(registers->mask >> number & 1))
        return -ENOENT;
    *value = registers->values[__builtin_popcountll(registers->mask & low_bits(number))];
    return 0;
}

static uint64_t branch_flag(uint64_t flags, enum branch_flag which)
{
    const struct bit_range range = ptap_branch_flags[which];
    return flags >> bit_field_shift(WORD, range.first, range.width) & low_bits(range.width);
}

int ptap_branches_get(const struct ptap_branches *branches, size_t index,
                      struct ptap_branch *branch)
{
    if (!branches || index >= branches->count)
        return -ERANGE;
    const uint64_t *words = branches->entries + index * BRANCH_WORDS;
    const uint64_t flags = words[2];
    *branch = (struct ptap_branch){
        .from = words[0],
        .to = words[1],
        .flags = flags,
        .counters = branches->counters ? branches->counters[index] : 0,
        .cycles = (uint16_t)branch_flag(flags, BRANCH_CYCLES),
        .mispred = (uint8_t)branch_flag(flags, BRANCH_MISPRED),
        .predicted = (uint8_t)branch_flag(flags, BRANCH_PREDICTED),
        .in_tx = (uint8_t)branch_flag(flags, BRANCH_IN_TX),
        .abort = (uint8_t)branch_flag(flags, BRANCH_ABORT),
        .type = (uint8_t)branch_flag(flags, BRANCH_TYPE),
        .spec = (uint8_t)branch_flag(flags, BRANCH_SPEC),
        .new_type = (uint8_t)branch_flag(flags, BRANCH_NEW_TYPE),
        .priv = (uint8_t)branch_flag(flags, BRANCH_PRIV),
    };
    return 0;
}

int ptap_sample_raw_view(const struct ptap_sample *sample, const void **view, size_t size,
                         size_t alignment, struct ptap_error *error)
{
    *view = NULL;
    if (!sample->raw)
        return fail(error, ERANGE, PTAP_REASON_INVALID_ARGUMENT,
                    "the sample has no raw payload; add PERF_SAMPLE_RAW to sample_type");
    if (size > sample->raw_size)
        return fail(error, ERANGE, PTAP_REASON_INVALID_ARGUMENT,
                    "the sample's raw payload has %zu bytes, fewer than the %zu asked for",
                    sample->raw_size, size);
    if (alignment > 1 && (uintptr_t)sample->raw % alignment != 0)
        return fail_invalid(
            error,
            "the sample's raw payload is not aligned to %zu bytes; declare the struct "
            "__attribute__((packed, aligned(4))), or copy it with ptap_sample_raw()",
            alignment);
    *view = sample->raw;
    return 0;
}

int ptap_sample_raw(const struct ptap_sample *sample, void *destination, size_t size,
                    struct ptap_error *error)
{
    const void *view;
    const int result = ptap_sample_raw_view(sample, &view, size, 1, error);
    if (result == 0)
        memcpy(destination, view, size);
    return result;
}

#define IN(member) offsetof(struct ptap_sample, member)

/* The kernel declares these so that each part has the same bits in either byte order. */
static const struct {
    uint8_t offset;
    struct bit_range bits;
} parts[] = {
    [PTAP_WEIGHT_VAR1_DW] = {IN(weight), {0, 32}},
    [PTAP_WEIGHT_VAR2_W] = {IN(weight), {32, 16}},
    [PTAP_WEIGHT_VAR3_W] = {IN(weight), {48, 16}},
    [PTAP_MEM_OP] = {IN(data_src), {0, 5}},
    [PTAP_MEM_LVL] = {IN(data_src), {5, 14}},
    [PTAP_MEM_SNOOP] = {IN(data_src), {19, 5}},
    [PTAP_MEM_LOCK] = {IN(data_src), {24, 2}},
    [PTAP_MEM_DTLB] = {IN(data_src), {26, 7}},
    [PTAP_MEM_LVL_NUM] = {IN(data_src), {33, 4}},
    [PTAP_MEM_REMOTE] = {IN(data_src), {37, 1}},
    [PTAP_MEM_SNOOPX] = {IN(data_src), {38, 2}},
    [PTAP_MEM_BLK] = {IN(data_src), {40, 3}},
    [PTAP_MEM_HOPS] = {IN(data_src), {43, 3}},
    [PTAP_MEM_REGION] = {IN(data_src), {46, 5}},
    [PTAP_TXN_FLAGS] = {IN(transaction), {0, 32}},
    [PTAP_TXN_ABORT_CODE] = {IN(transaction), {32, 32}},
};

uint64_t ptap_sample_part(const struct ptap_sample *sample, enum ptap_packed_part part)
{
    if ((size_t)part >= COUNT_OF(parts))
        return PTAP_UNKNOWN;
    const uint64_t word = load_u64((const uint8_t *)sample + parts[part].offset);
    return word >> parts[part].bits.first & low_bits(parts[part].bits.width);
}
