#include "options/sampling.h"
#include "options/units.h"
#include "print/message.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { LONGEST_CHOICES = 512, WORD = sizeof(uint64_t), LARGEST_STACK = UINT16_MAX / WORD * WORD };

struct choice {
    const char *name; /* NULL ends a table. */
    uint64_t value;
};

static const struct choice clocks[] = {
    {"monotonic", CLOCK_MONOTONIC},
    {"mono", CLOCK_MONOTONIC},
    {"monotonic_raw", CLOCK_MONOTONIC_RAW},
    {"realtime", CLOCK_REALTIME},
    {"boottime", CLOCK_BOOTTIME},
    {"tai", CLOCK_TAI},
    {NULL},
};

static const struct choice side_bands[] = {
    {"tasks", PTAP_SIDE_BAND_TASKS},
    {"mmap", PTAP_SIDE_BAND_MMAP},
    {"mmap_data", PTAP_SIDE_BAND_MMAP_DATA},
    {"build_id", PTAP_SIDE_BAND_BUILD_ID | PTAP_SIDE_BAND_MMAP},
    {"switch", PTAP_SIDE_BAND_SWITCH},
    {"namespaces", PTAP_SIDE_BAND_NAMESPACES},
    {"ksymbol", PTAP_SIDE_BAND_KSYMBOL},
    {"bpf_event", PTAP_SIDE_BAND_BPF_EVENT},
    {"cgroup", PTAP_SIDE_BAND_CGROUP},
    {"text_poke", PTAP_SIDE_BAND_TEXT_POKE},
    {NULL},
};

static const char *list_choices(const char *intro, const struct choice *choices)
{
    static char text[LONGEST_CHOICES];
    size_t length = (size_t)snprintf(text, sizeof text, "%s", intro);
    for (const struct choice *choice = choices; choice->name && length < sizeof text; choice++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s %s",
                                   choice == choices ? "" : ",", choice->name);
    return text;
}

static const struct choice *find_choice(const char *text, size_t size, const struct choice *choice)
{
    while (choice->name && !is_word(text, size, choice->name))
        choice++;
    return choice->name ? choice : NULL;
}

/* Adds the bits of a list such as "ip,addr". */
static const char *parse_choices(const char *text, const struct choice *choices, uint64_t *bits)
{
    do {
        const size_t size = strcspn(text, ",");
        const struct choice *choice = find_choice(text, size, choices);
        if (!choice)
            return list_choices("some of", choices);
        *bits |= choice->value;
        text += size;
    } while (*text++);
    return NULL;
}

static const char *parse_fields(const char *text, void *value)
{
    struct choice fields[64 + 2] = {{"pid", PERF_SAMPLE_TID}};
    for (unsigned bit = 0; bit < 64; bit++)
        fields[1 + bit] = (struct choice){ptap_sample_field_name(1ULL << bit), 1ULL << bit};
    return parse_choices(text, fields, value);
}

static const char *parse_side_band(const char *text, void *value)
{
    uint64_t bits = 0;
    const char *expected = parse_choices(text, side_bands, &bits);
    *(uint32_t *)value |= (uint32_t)bits;
    return expected;
}

static const char *parse_branch_filter(const char *text, void *value)
{
    static const struct choice filters[] = {
        {"u", PERF_SAMPLE_BRANCH_USER},
        {"k", PERF_SAMPLE_BRANCH_KERNEL},
        {"hv", PERF_SAMPLE_BRANCH_HV},
        {"any", PERF_SAMPLE_BRANCH_ANY},
        {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
        {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
        {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
        {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
        {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
        {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
        {"cond", PERF_SAMPLE_BRANCH_COND},
        {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
        {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
        {"call", PERF_SAMPLE_BRANCH_CALL},
        {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
        {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
        {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
        {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
        {"priv", PTAP_SAMPLE_BRANCH_PRIV_SAVE},
        {"counter", PTAP_SAMPLE_BRANCH_COUNTERS},
        {NULL},
    };
    return parse_choices(text, filters, value);
}

static const char *parse_clock(const char *text, void *value)
{
    struct ptap_sampler_options *options = value;
    const size_t prefix = strspn(text, " ") + strlen("CLOCK_");
    if (strlen(text) > prefix && is_word(text, prefix, "CLOCK_"))
        text += prefix;
    const struct choice *clock = find_choice(text, strlen(text), clocks);
    if (!clock)
        return list_choices("one of", clocks);
    options->flags |= PTAP_SAMPLER_USE_CLOCKID;
    options->clockid = (int32_t)clock->value;
    return NULL;
}

static const char *parse_rate(const char *text, void *value)
{
    if (!is_word(text, strlen(text), "max"))
        return parse_frequency(text, value);
    char ceiling[sizeof "2147483647\n"];
    FILE *file = fopen("/proc/sys/kernel/perf_event_max_sample_rate", "re");
    const bool is_known =
        file && fgets(ceiling, sizeof ceiling, file) && !parse_frequency(ceiling, value);
    if (file)
        fclose(file);
    return is_known ? NULL : "a number, since kernel.perf_event_max_sample_rate cannot be read";
}

static const char *parse_stack_size(const char *text, void *value)
{
    uint64_t size;
    if (parse_size(text, &size) || size > LARGEST_STACK + WORD)
        return "a size of up to 64K";
    *(uint32_t *)value =
        size > LARGEST_STACK ? LARGEST_STACK : (uint32_t)(size + WORD - 1) / WORD * WORD;
    return NULL;
}

#define IN(member) offsetof(struct ptap_sampler_options, member)

const struct option_row rate_rows[] = {
    {"count", 'c', "N", parse_count, IN(sample_period), "Take a sample every N events"},
    {"freq", 'F', "HZ", parse_rate, IN(sample_freq),
     "Take HZ samples a second, or max. The default is 999, or each hit of a tracepoint, probe or "
     "breakpoint"},
    {"ring-size", 0, "SIZE", parse_size, IN(ring_size), "Bytes in each CPU's ring, such as 64K"},
    {"clockid", 'k', "CLOCK", parse_clock, 0,
     "Stamp records by monotonic, realtime or another clock"},
    {"branch-filter", 'j', "KINDS", parse_branch_filter, IN(branch_sample_type),
     "Add the latest branches of these kinds, such as any_call,u"},
    {NULL},
};

const struct option_row content_rows[] = {
    {"fields", 0, "LIST", parse_fields, IN(sample_type),
     "The fields of a sample, such as ip,addr. The default is ip,tid,time, and a tracepoint's own"},
    {"user-regs", 0, "MASK", parse_number, IN(sample_regs_user),
     "Add these user registers, such as 0xff"},
    {"intr-regs", 0, "MASK", parse_number, IN(sample_regs_intr),
     "Add these registers of the interrupt"},
    {"stack-size", 0, "SIZE", parse_stack_size, IN(sample_stack_user),
     "Add so much of the user stack"},
    {"side-band", 0, "LIST", parse_side_band, IN(side_band),
     "Other records: tasks, mmap, mmap_data, build_id, switch, namespaces, ksymbol, bpf_event, "
     "cgroup, text_poke"},
    {NULL},
};

void check_sampling(const struct ptap_sampler_options *options)
{
    if (options->sample_period && options->sample_freq)
        die_usage("-c gives a period and -F a frequency; choose one");
    if (options->sample_type & PERF_SAMPLE_REGS_USER && !options->sample_regs_user)
        die_usage("--fields regs_user needs the registers; add --user-regs MASK");
    if (options->sample_type & PERF_SAMPLE_REGS_INTR && !options->sample_regs_intr)
        die_usage("--fields regs_intr needs the registers; add --intr-regs MASK");
    if (options->sample_type & PERF_SAMPLE_STACK_USER && !options->sample_stack_user)
        die_usage("--fields stack_user needs a size; add --stack-size SIZE");
    if (options->sample_type & PERF_SAMPLE_BRANCH_STACK && !options->branch_sample_type)
        die_usage("--fields branch_stack needs the kinds of branch; add -j KINDS");
}
