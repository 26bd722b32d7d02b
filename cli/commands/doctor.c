/* Tries each ability through the library, so that its verdicts are the library's own refusals. */
#include "commands/commands.h"
#include "options/endings.h"
#include "options/options.h"
#include "print/json.h"
#include "print/message.h"
#include "print/output.h"

#include <perftap/perftap.h>
#include <string.h>

enum { NAME_WIDTH = 20, LINE_WIDTH = 80 };

struct ability;
typedef int trial(const struct ability *ability, struct ptap_error *error);

struct ability {
    const char *name, *description;
    trial *attempt;
    const char *events;
    enum ptap_scope scope;
    struct ptap_sampler_options sampling;
};

/* Nothing is started, so a target of CPUs or a cgroup measures nobody. */
static int open_counters(const struct ability *ability, uint32_t flags, struct ptap_error *error)
{
    const struct ptap_target target = {.size = sizeof target,
                                       .scope = ability->scope,
                                       .cgroup = ability->scope == PTAP_SCOPE_CGROUP ? "/" : NULL};
    const struct ptap_counters_options options = {
        .size = sizeof options, .flags = flags, .target = &target};
    struct ptap_counters *counters;
    int result = ptap_counters_open(&counters, ability->events, &options, error);
    const struct ptap_error *note = result == 0 ? ptap_counters_note(counters, 0) : NULL;
    if (note) {
        *error = *note;
        result = note->code;
    }
    ptap_counters_close(counters);
    return result;
}

static int try_counting(const struct ability *ability, struct ptap_error *error)
{
    return open_counters(ability, 0, error);
}

static int try_direct_read(const struct ability *ability, struct ptap_error *error)
{
    return open_counters(ability, PTAP_COUNTERS_DIRECT_READ, error);
}

static int try_sampling(const struct ability *ability, struct ptap_error *error)
{
    const struct ptap_target target = {.size = sizeof target, .scope = ability->scope};
    struct ptap_sampler_options options = ability->sampling;
    options.size = sizeof options;
    options.target = &target;
    struct ptap_sampler *sampler;
    const int result = ptap_sampler_open(&sampler, ability->events, &options, error);
    ptap_sampler_close(sampler);
    return result;
}

static int try_breakpoint(const struct ability *ability, struct ptap_error *error)
{
    static const long watched;
    char text[sizeof "mem:0xffffffffffffffff:w:u"];
    snprintf(text, sizeof text, "mem:%p:w:u", (const void *)&watched);
    struct ability trying = *ability;
    trying.events = text;
    return try_counting(&trying, error);
}

/* Sets one member of a software event's attr. */
static int try_member(enum ptap_attr_field field, uint64_t value, struct ptap_error *error)
{
    struct ptap_counters_options options = {.size = sizeof options};
    struct ptap_events *events;
    struct ptap_counters *counters = NULL;
    int result = ptap_events_open(&events, "page-faults:u", error);
    options.events = events;
    if (result >= 0 && (result = ptap_events_set(events, 0, field, value, error)) >= 0)
        result = ptap_counters_open(&counters, NULL, &options, error);
    ptap_counters_close(counters);
    ptap_events_close(events);
    return result;
}

static int try_exact_loss(const struct ability *ability, struct ptap_error *error)
{
    (void)ability;
    return try_member(PTAP_ATTR_READ_FORMAT, PTAP_FORMAT_LOST, error);
}

static int try_deferred_callchains(const struct ability *ability, struct ptap_error *error)
{
    (void)ability;
    return try_member(PTAP_ATTR_DEFER_CALLCHAIN, 1, error);
}

static int try_clock(const struct ability *ability, struct ptap_error *error)
{
    (void)ability;
    return ptap_clock_get(&(struct ptap_clock){0}, error);
}

static const struct ability abilities[] = {
    {"software_events", "count in one's own programs", try_counting, "task-clock:u"},
    {"sampling", "sample one's own programs", try_sampling, "cpu-clock:u", PTAP_SCOPE_TREE},
    {"stack_sampling",
     "sample stacks, with 4 MiB of ring a CPU",
     try_sampling,
     "cpu-clock:u",
     PTAP_SCOPE_TREE,
     {.sample_regs_user = 1, .sample_stack_user = 32768, .ring_size = 4 << 20}},
    {"fast_sampling", "sample 10,000 times a second", try_sampling, "cpu-clock:u",
     .sampling.sample_freq = 10000},
    {"exact_loss", "tell exactly how many samples were lost", try_exact_loss},
    {"kernel", "measure time in the kernel, and switches", try_counting, "context-switches"},
    {"system_wide", "measure whole CPUs (-a, -C)", try_counting, "cpu-clock", PTAP_SCOPE_CPUS},
    {"cgroups", "measure a cgroup (-G)", try_counting, "cpu-clock", PTAP_SCOPE_CGROUP},
    {"hardware_events", "count cycles and instructions", try_counting, "cycles:u,instructions:u"},
    {"hardware_sampling", "sample cycles", try_sampling, "cycles:u"},
    {"precise_sampling", "sample cycles with little skid (:p)", try_sampling, "cycles:up"},
    {"branch_records", "sample the last branches", try_sampling, "cycles:u",
     .sampling.branch_sample_type = PERF_SAMPLE_BRANCH_ANY},
    {"direct_reads", "read counters with no system call", try_direct_read, "instructions:u"},
    {"hardware_clock", "convert between CPU ticks and perf time", try_clock},
    {"breakpoints", "watch an address (mem:)", try_breakpoint},
    {"tracepoints", "use the kernel's tracepoints", try_counting, "sched:sched_switch"},
    {"kprobes", "probe the kernel's functions", try_counting, "kprobe:vfs_read"},
    {"uprobes", "probe a program's functions", try_counting, "uprobe:/proc/self/exe:0"},
    {"deferred_callchains", "unwind user stacks on leaving the kernel", try_deferred_callchains},
};

static void print_wrapped(FILE *stream, const char *text, int indent)
{
    int column = LINE_WIDTH;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        const int length = (int)strcspn(word, " ");
        if (column + 1 + length > LINE_WIDTH)
            column = fprintf(stream, "\n%*s", indent - 1, "") - 1;
        column += fprintf(stream, " %.*s", length, word);
        word += length;
    }
}

/* `refusal` is NULL if it works. */
static void print_verdict(FILE *stream, const struct ability *ability,
                          const struct ptap_error *refusal)
{
    const int indent = fprintf(stream, "%-4s ", refusal ? "no" : "yes");
    fprintf(stream, "%-*s %s", NAME_WIDTH, ability->name, ability->description);
    if (refusal)
        print_wrapped(stream, refusal->message, indent + 2);
    fputc('\n', stream);
}

static void print_json_verdict(struct json *json, const struct ability *ability,
                               const struct ptap_error *refusal)
{
    json_begin_object(json, NULL);
    json_string(json, "ability", ability->name);
    json_string(json, "description", ability->description);
    json_bool(json, "available", !refusal);
    json_string(json, "reason", refusal ? ptap_reason_name(refusal->reason) : NULL);
    json_string(json, "message", refusal ? refusal->message : NULL);
    json_end_object(json);
}

struct doctor_settings {
    bool json;
    const char *output;
};

static const struct option_row rows[] = {
    {"json", 0, NULL, parse_flag, offsetof(struct doctor_settings, json),
     "A line of JSON for each ability"},
    {"output", 'o', "FILE", parse_text, offsetof(struct doctor_settings, output), "Write here"},
    {NULL},
};

static const struct syntax syntax = {
    .name = "doctor",
    .usage = "[OPTIONS]",
    .description = "Tries each ability as this user on this machine. For one that is refused, it\n"
                   "gives the cause and the smallest remedy. It changes and measures nothing.\n",
    .examples = "  perftap doctor\n"
                "  perftap doctor --json | jq -r 'select(.available | not) | .message'\n",
};

int doctor_command(int argc, char **argv)
{
    struct doctor_settings settings = {0};
    parse_options(&syntax, &(struct option_group){"Options", rows, &settings}, 1, argc, argv);
    check_ending(settings.output, settings.json ? CONTENT_JSON : CONTENT_TEXT);
    FILE *stream = open_output(settings.output, stdout);
    if (!stream)
        return STATUS_FAILURE;
    struct json *json = settings.json ? json_open(stream) : NULL;
    for (const struct ability *ability = abilities; ability < abilities + COUNT_OF(abilities);
         ability++) {
        struct ptap_error error;
        const struct ptap_error *refusal = ability->attempt(ability, &error) < 0 ? &error : NULL;
        if (json)
            print_json_verdict(json, ability, refusal);
        else
            print_verdict(stream, ability, refusal);
    }
    if (json)
        json_close(json);
    return close_output(stream, settings.output);
}
