#include "base/array.h"
#include "base/attr.h"
#include "base/bytes.h"
#include "base/error.h"

#include <inttypes.h>

/* `width` bits, starting `first` bits into the word of `size` bytes at `offset`. */
static const struct field {
    const char *name;
    uint8_t offset, size, first, width;
} attr_fields[] = {
    [PTAP_ATTR_TYPE] = {"type", 0, 4, 0, 32},
    [PTAP_ATTR_CONFIG] = {"config", 8, 8, 0, 64},
    [PTAP_ATTR_SAMPLE_PERIOD] = {"sample_period", 16, 8, 0, 64},
    [PTAP_ATTR_SAMPLE_FREQ] = {"sample_freq", 16, 8, 0, 64},
    [PTAP_ATTR_SAMPLE_TYPE] = {"sample_type", 24, 8, 0, 64},
    [PTAP_ATTR_READ_FORMAT] = {"read_format", 32, 8, 0, 64},
    [PTAP_ATTR_DISABLED] = {"disabled", 40, 8, 0, 1},
    [PTAP_ATTR_INHERIT] = {"inherit", 40, 8, 1, 1},
    [PTAP_ATTR_PINNED] = {"pinned", 40, 8, 2, 1},
    [PTAP_ATTR_EXCLUSIVE] = {"exclusive", 40, 8, 3, 1},
    [PTAP_ATTR_EXCLUDE_USER] = {"exclude_user", 40, 8, 4, 1},
    [PTAP_ATTR_EXCLUDE_KERNEL] = {"exclude_kernel", 40, 8, 5, 1},
    [PTAP_ATTR_EXCLUDE_HV] = {"exclude_hv", 40, 8, 6, 1},
    [PTAP_ATTR_EXCLUDE_IDLE] = {"exclude_idle", 40, 8, 7, 1},
    [PTAP_ATTR_MMAP] = {"mmap", 40, 8, 8, 1},
    [PTAP_ATTR_COMM] = {"comm", 40, 8, 9, 1},
    [PTAP_ATTR_FREQ] = {"freq", 40, 8, 10, 1},
    [PTAP_ATTR_INHERIT_STAT] = {"inherit_stat", 40, 8, 11, 1},
    [PTAP_ATTR_ENABLE_ON_EXEC] = {"enable_on_exec", 40, 8, 12, 1},
    [PTAP_ATTR_TASK] = {"task", 40, 8, 13, 1},
    [PTAP_ATTR_WATERMARK] = {"watermark", 40, 8, 14, 1},
    [PTAP_ATTR_PRECISE_IP] = {"precise_ip", 40, 8, 15, 2},
    [PTAP_ATTR_MMAP_DATA] = {"mmap_data", 40, 8, 17, 1},
    [PTAP_ATTR_SAMPLE_ID_ALL] = {"sample_id_all", 40, 8, 18, 1},
    [PTAP_ATTR_EXCLUDE_HOST] = {"exclude_host", 40, 8, 19, 1},
    [PTAP_ATTR_EXCLUDE_GUEST] = {"exclude_guest", 40, 8, 20, 1},
    [PTAP_ATTR_EXCLUDE_CALLCHAIN_KERNEL] = {"exclude_callchain_kernel", 40, 8, 21, 1},
    [PTAP_ATTR_EXCLUDE_CALLCHAIN_USER] = {"exclude_callchain_user", 40, 8, 22, 1},
    [PTAP_ATTR_MMAP2] = {"mmap2", 40, 8, 23, 1},
    [PTAP_ATTR_COMM_EXEC] = {"comm_exec", 40, 8, 24, 1},
    [PTAP_ATTR_USE_CLOCKID] = {"use_clockid", 40, 8, 25, 1},
    [PTAP_ATTR_CONTEXT_SWITCH] = {"context_switch", 40, 8, 26, 1},
    [PTAP_ATTR_WRITE_BACKWARD] = {"write_backward", 40, 8, 27, 1},
    [PTAP_ATTR_NAMESPACES] = {"namespaces", 40, 8, 28, 1},
    [PTAP_ATTR_KSYMBOL] = {"ksymbol", 40, 8, 29, 1},
    [PTAP_ATTR_BPF_EVENT] = {"bpf_event", 40, 8, 30, 1},
    [PTAP_ATTR_AUX_OUTPUT] = {"aux_output", 40, 8, 31, 1},
    [PTAP_ATTR_CGROUP] = {"cgroup", 40, 8, 32, 1},
    [PTAP_ATTR_TEXT_POKE] = {"text_poke", 40, 8, 33, 1},
    [PTAP_ATTR_BUILD_ID] = {"build_id", 40, 8, 34, 1},
    [PTAP_ATTR_INHERIT_THREAD] = {"inherit_thread", 40, 8, 35, 1},
    [PTAP_ATTR_REMOVE_ON_EXEC] = {"remove_on_exec", 40, 8, 36, 1},
    [PTAP_ATTR_SIGTRAP] = {"sigtrap", 40, 8, 37, 1},
    [PTAP_ATTR_DEFER_CALLCHAIN] = {"defer_callchain", 40, 8, 38, 1},
    [PTAP_ATTR_DEFER_OUTPUT] = {"defer_output", 40, 8, 39, 1},
    [PTAP_ATTR_WAKEUP_EVENTS] = {"wakeup_events", 48, 4, 0, 32},
    [PTAP_ATTR_WAKEUP_WATERMARK] = {"wakeup_watermark", 48, 4, 0, 32},
    [PTAP_ATTR_BP_TYPE] = {"bp_type", 52, 4, 0, 32},
    [PTAP_ATTR_CONFIG1] = {"config1", 56, 8, 0, 64},
    [PTAP_ATTR_CONFIG2] = {"config2", 64, 8, 0, 64},
    [PTAP_ATTR_BRANCH_SAMPLE_TYPE] = {"branch_sample_type", 72, 8, 0, 64},
    [PTAP_ATTR_SAMPLE_REGS_USER] = {"sample_regs_user", 80, 8, 0, 64},
    [PTAP_ATTR_SAMPLE_STACK_USER] = {"sample_stack_user", 88, 4, 0, 32},
    [PTAP_ATTR_CLOCKID] = {"clockid", 92, 4, 0, 32},
    [PTAP_ATTR_SAMPLE_REGS_INTR] = {"sample_regs_intr", 96, 8, 0, 64},
    [PTAP_ATTR_AUX_WATERMARK] = {"aux_watermark", 104, 4, 0, 32},
    [PTAP_ATTR_SAMPLE_MAX_STACK] = {"sample_max_stack", 108, 2, 0, 16},
    [PTAP_ATTR_AUX_SAMPLE_SIZE] = {"aux_sample_size", 112, 4, 0, 32},
    [PTAP_ATTR_AUX_START_PAUSED] = {"aux_start_paused", 116, 4, 0, 1},
    [PTAP_ATTR_AUX_PAUSE] = {"aux_pause", 116, 4, 1, 1},
    [PTAP_ATTR_AUX_RESUME] = {"aux_resume", 116, 4, 2, 1},
    [PTAP_ATTR_SIG_DATA] = {"sig_data", 120, 8, 0, 64},
    [PTAP_ATTR_CONFIG3] = {"config3", 128, 8, 0, 64},
    [PTAP_ATTR_CONFIG4] = {"config4", 136, 8, 0, 64},
};

/* Members whose meaning a flag decides, and the value that the flag has for each. */
static const struct selector {
    enum ptap_attr_field field, flag;
    bool value;
} selectors[] = {
    {PTAP_ATTR_SAMPLE_PERIOD, PTAP_ATTR_FREQ, false},
    {PTAP_ATTR_SAMPLE_FREQ, PTAP_ATTR_FREQ, true},
    {PTAP_ATTR_WAKEUP_EVENTS, PTAP_ATTR_WATERMARK, false},
    {PTAP_ATTR_WAKEUP_WATERMARK, PTAP_ATTR_WATERMARK, true},
    {PTAP_ATTR_CLOCKID, PTAP_ATTR_USE_CLOCKID, true},
};

static const struct selector *selector_of(enum ptap_attr_field field)
{
    for (size_t i = 0; i < COUNT_OF(selectors); i++)
        if (selectors[i].field == field)
            return &selectors[i];
    return NULL;
}

static bool is_within(const struct perf_event_attr *attr, const struct field *field)
{
    return (size_t)field->offset + field->size <= attr_size(attr);
}

static uint64_t get(const struct perf_event_attr *attr, const struct field *field)
{
    const uint64_t word = load_unsigned((const uint8_t *)attr + field->offset, field->size);
    return (word >> bit_field_shift(field->size, field->first, field->width)) &
           low_bits(field->width);
}

static void set(struct perf_event_attr *attr, const struct field *field, uint64_t value)
{
    uint8_t *at = (uint8_t *)attr + field->offset;
    const unsigned shift = bit_field_shift(field->size, field->first, field->width);
    const uint64_t others = load_unsigned(at, field->size) & ~(low_bits(field->width) << shift);
    store_unsigned(at, field->size, others | value << shift);
}

uint64_t ptap_attr_get(const struct perf_event_attr *attr, enum ptap_attr_field field)
{
    if ((size_t)field >= COUNT_OF(attr_fields) || !is_within(attr, &attr_fields[field]))
        return 0;
    const struct selector *selector = selector_of(field);
    if (selector && get(attr, &attr_fields[selector->flag]) != selector->value)
        return 0;
    return get(attr, &attr_fields[field]);
}

int ptap_attr_set(struct perf_event_attr *attr, enum ptap_attr_field field, uint64_t value,
                  struct ptap_error *error)
{
    if ((size_t)field >= COUNT_OF(attr_fields))
        return fail_invalid(error, "this library knows no attr field %d", (int)field);
    const struct field *row = &attr_fields[field];
    if (!is_within(attr, row))
        return fail(error, E2BIG, PTAP_REASON_INVALID_ARGUMENT,
                    "%s lies past the end of an attr of %zu bytes", row->name, attr_size(attr));
    if (value > low_bits(row->width))
        return fail(error, ERANGE, PTAP_REASON_INVALID_ARGUMENT,
                    "%s cannot be %" PRIu64 ": the most is %" PRIu64, row->name, value,
                    low_bits(row->width));
    set(attr, row, value);
    const struct selector *selector = selector_of(field);
    if (selector)
        set(attr, &attr_fields[selector->flag], selector->value);
    return 0;
}

const char *ptap_attr_field_name(enum ptap_attr_field field)
{
    return (size_t)field < COUNT_OF(attr_fields) ? attr_fields[field].name : NULL;
}
