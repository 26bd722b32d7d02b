#include "record/sample_fields.h"

#define COMMON(member) offsetof(struct decoded, record.member)
#define OWN(member) offsetof(struct decoded, body.sample.member)

const struct sample_field ptap_sample_fields[] = {
    {PERF_SAMPLE_IDENTIFIER, SHAPE_NUMBER, COMMON(id), "identifier"},
    {PERF_SAMPLE_IP, SHAPE_HEX, OWN(ip), "ip"},
    {PERF_SAMPLE_TID, SHAPE_TASK, COMMON(pid), "tid"},
    {PERF_SAMPLE_TIME, SHAPE_NUMBER, COMMON(time), "time"},
    {PERF_SAMPLE_ADDR, SHAPE_HEX, OWN(addr), "addr"},
    {PERF_SAMPLE_ID, SHAPE_NUMBER, COMMON(id), "id"},
    {PERF_SAMPLE_STREAM_ID, SHAPE_NUMBER, COMMON(stream_id), "stream_id"},
    {PERF_SAMPLE_CPU, SHAPE_CPU, COMMON(cpu), "cpu"},
    {PERF_SAMPLE_PERIOD, SHAPE_NUMBER, OWN(period), "period"},
    {PERF_SAMPLE_READ, SHAPE_READ, 0, "read"},
    {PERF_SAMPLE_CALLCHAIN, SHAPE_CALLCHAIN, 0, "callchain"},
    {PERF_SAMPLE_RAW, SHAPE_RAW, 0, "raw"},
    {PERF_SAMPLE_BRANCH_STACK, SHAPE_BRANCHES, 0, "branch_stack"},
    {PERF_SAMPLE_REGS_USER, SHAPE_REGS_USER, 0, "regs_user"},
    {PERF_SAMPLE_STACK_USER, SHAPE_STACK, 0, "stack_user"},
    {PERF_SAMPLE_WEIGHT, SHAPE_NUMBER, OWN(weight), "weight"},
    {PERF_SAMPLE_WEIGHT_STRUCT, SHAPE_WEIGHTS, OWN(weight), "weight_struct"},
    {PERF_SAMPLE_DATA_SRC, SHAPE_HEX, OWN(data_src), "data_src"},
    {PERF_SAMPLE_TRANSACTION, SHAPE_HEX, OWN(transaction), "transaction"},
    {PERF_SAMPLE_REGS_INTR, SHAPE_REGS_INTR, 0, "regs_intr"},
    {PERF_SAMPLE_PHYS_ADDR, SHAPE_HEX, OWN(phys_addr), "phys_addr"},
    {PERF_SAMPLE_CGROUP, SHAPE_NUMBER, OWN(cgroup), "cgroup"},
    {PERF_SAMPLE_DATA_PAGE_SIZE, SHAPE_NUMBER, OWN(data_page_size), "data_page_size"},
    {PERF_SAMPLE_CODE_PAGE_SIZE, SHAPE_NUMBER, OWN(code_page_size), "code_page_size"},
    /* Last, as perf_output_sample() has it, and not where older headers' comments put it. */
    {PERF_SAMPLE_AUX, SHAPE_AUX, 0, "aux"},
};

const struct sample_field ptap_trailer_fields[] = {
    {PERF_SAMPLE_TID, SHAPE_TASK, COMMON(pid), "tid"},
    {PERF_SAMPLE_TIME, SHAPE_NUMBER, COMMON(time), "time"},
    {PERF_SAMPLE_ID, SHAPE_NUMBER, COMMON(id), "id"},
    {PERF_SAMPLE_STREAM_ID, SHAPE_NUMBER, COMMON(stream_id), "stream_id"},
    {PERF_SAMPLE_CPU, SHAPE_CPU, COMMON(cpu), "cpu"},
    {PERF_SAMPLE_IDENTIFIER, SHAPE_NUMBER, COMMON(id), "identifier"},
};

const struct bit_range ptap_branch_flags[] = {
    [BRANCH_MISPRED] = {0, 1},    [BRANCH_PREDICTED] = {1, 1}, [BRANCH_IN_TX] = {2, 1},
    [BRANCH_ABORT] = {3, 1},      [BRANCH_CYCLES] = {4, 16},   [BRANCH_TYPE] = {20, 4},
    [BRANCH_SPEC] = {24, 2},      [BRANCH_NEW_TYPE] = {26, 4}, [BRANCH_PRIV] = {30, 3},
    [BRANCH_RESERVED] = {33, 31},
};

const char *ptap_sample_field_name(uint64_t bit)
{
    for (size_t i = 0; i < SAMPLE_FIELD_COUNT; i++)
        if (ptap_sample_fields[i].bit == bit)
            return ptap_sample_fields[i].name;
    return NULL;
}
