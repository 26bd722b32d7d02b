/* What a recorder asks of its sampler. */
#include "base/options.h"
#include "base/sysfs.h"
#include "recorder/recorder.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Each sample takes the whole window in a ring, so at 999 Hz this lasts for 64 ms. */
    LARGEST_DEFAULT_RING = 4 << 20,
    SMALLEST_DEFAULT_RING = 512 << 10, /* What any user may lock for each CPU. */
    DEFAULT_RINGS_IN_ALL = 256 << 20,
    SHARE_OF_MEMORY = 32,
    SHORTEST_STEADY_TICK = 100000, /* Nanoseconds. */
};

static uint64_t default_ring_size(void)
{
    const uint64_t cpus = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    const uint64_t in_all = MIN(machine_memory() / SHARE_OF_MEMORY, DEFAULT_RINGS_IN_ALL);
    uint64_t size = LARGEST_DEFAULT_RING;
    while (size > SMALLEST_DEFAULT_RING && size * cpus > in_all)
        size /= 2;
    return size;
}

/*
 * The kernel's own walk stays on beside a copy of the stack: it gives the kernel's frames, and
 * where there are frame pointers it goes on past the end of the copy.
 */
static int ask_for_callers(struct ptap_sampler_options *wanted, uint32_t call_graph,
                           uint64_t register_mask, struct ptap_error *error)
{
    if (call_graph != PTAP_CALL_GRAPH_NONE)
        wanted->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (call_graph != PTAP_CALL_GRAPH_DWARF && call_graph != PTAP_CALL_GRAPH_OFFLINE)
        return 0;
    if (register_mask == 0)
        return fail(error, EOPNOTSUPP, PTAP_REASON_NO_UNWINDER,
                    "stacks cannot be unwound on this architecture; follow frame pointers instead");
    wanted->sample_regs_user |= register_mask;
    /* perf reads a binary's unwind tables through the mappings that hold them. */
    if (call_graph == PTAP_CALL_GRAPH_OFFLINE)
        wanted->side_band |= PTAP_SIDE_BAND_MMAP_DATA;
    if (wanted->sample_stack_user == 0)
        wanted->sample_stack_user = DEFAULT_STACK_WINDOW;
    return 0;
}

/* perf needs a tracepoint's payload to read its samples at all, and tells CPUs apart by them. */
static uint64_t fields_for(const struct ptap_events *events, const struct ptap_target *target)
{
    uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    if (target->scope == PTAP_SCOPE_CPUS || target->scope == PTAP_SCOPE_CGROUP)
        fields |= PERF_SAMPLE_CPU;
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++) {
        const struct perf_event_attr *attr = spec->attr;
        if (attr->type == PERF_TYPE_TRACEPOINT ||
            (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT))
            fields |= PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
    }
    return fields;
}

static int check_events(const struct ptap_events *events, struct ptap_error *error)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++)
        if (spec->attr->write_backward)
            return fail_invalid(error,
                                "%s overwrites its ring, which a recording cannot follow; "
                                "leave that term out",
                                spec->name);
    return 0;
}

/*
 * In older kernels perf_event_mmap_output() leaves the flag for a build id in a header that all the
 * events of a task or CPU share, and another tool then misreads its own records. Any release before
 * the first that is known to be free of this may have it.
 */
static bool build_ids_harm_nobody(void)
{
    char *release;
    if (ptap_sysfs_read(&release, "/proc/sys/kernel/osrelease") < 0)
        return false;
    const bool is_known_free = strverscmp(release, "7.3") >= 0;
    free(release);
    return is_known_free;
}

static int open_for_events(struct ptap_sampler **sampler, struct ptap_sampler_options wanted,
                           struct ptap_error *error)
{
    struct ptap_target target = {.size = sizeof target, .scope = PTAP_SCOPE_PROCESS};
    int result = check_events(wanted.events, error);
    if (result >= 0 && wanted.target)
        result = ptap_options_copy(&target, sizeof target, wanted.target, "target", error);
    if (result < 0)
        return result;
    wanted.target = wanted.target ? wanted.target : &target;
    wanted.sample_type |= fields_for(wanted.events, &target);

    /* With a build id in each mapping, even an unfinished file knows its binaries. */
    if (build_ids_harm_nobody())
        wanted.side_band |= PTAP_SIDE_BAND_BUILD_ID;
    return ptap_sampler_open(sampler, NULL, &wanted, error);
}

static void choose_defaults(struct ptap_sampler_options *wanted,
                            const struct ptap_recorder_options *options)
{
    wanted->size = sizeof *wanted;
    if (!(wanted->flags & PTAP_SAMPLER_USE_CLOCKID) && !wanted->clockid)
        wanted->clockid = CLOCK_MONOTONIC; /* That of JIT compilers' logs. */
    /* The backlog orders the records, so that none has to wait in a ring for those of others. */
    wanted->flags |= PTAP_SAMPLER_UNORDERED | PTAP_SAMPLER_USE_CLOCKID;
    if (options->delay || options->flags & PTAP_RECORDER_PAUSED)
        wanted->flags |= PTAP_SAMPLER_START_LATER;
    wanted->side_band |= PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP;
    wanted->allow |= PTAP_ALLOW_PER_THREAD;
    /* Where the kernel skips a fast clock's ticks, only a sample's period tells how many. */
    if (wanted->sample_period > 1 && wanted->sample_period < SHORTEST_STEADY_TICK)
        wanted->sample_type |= PERF_SAMPLE_PERIOD;
    if (!options->events && !wanted->events)
        wanted->allow |= PTAP_ALLOW_CPU_CLOCK | PTAP_ALLOW_USER_ONLY;
    if (!wanted->sample_freq)
        wanted->allow |= PTAP_ALLOW_LOWER_RATE;
    if (!wanted->ring_size) {
        wanted->allow |= PTAP_ALLOW_SMALLER_RING;
        wanted->ring_size = default_ring_size();
    }
}

int ptap_recorder_open_sampler(struct ptap_sampler **sampler,
                               const struct ptap_recorder_options *options, uint64_t register_mask,
                               struct ptap_error *error)
{
    struct ptap_sampler_options wanted;
    int result =
        ptap_options_copy(&wanted, sizeof wanted, options->sampler, "options.sampler", error);
    if (result < 0)
        return result;
    const uint32_t allowed_flags =
        PTAP_SAMPLER_USE_CLOCKID | PTAP_SAMPLER_SHARED_SIDE_BAND | PTAP_SAMPLER_PER_THREAD;
    if (wanted.flags & ~allowed_flags || wanted.aux_size)
        return fail_invalid(error, "a recorder's sampler takes no aux_size, and no flag but for "
                                   "the clock and for saving descriptors");
    if (options->events && wanted.events)
        return fail_invalid(error, "give event text or a list of events, not both");
    choose_defaults(&wanted, options);
    if ((result = ask_for_callers(&wanted, options->call_graph, register_mask, error)) < 0)
        return result;

    struct ptap_events *parsed = NULL;
    if (!wanted.events) {
        if ((result = ptap_events_open(&parsed, NULL, error)) == 0) {
            ptap_events_set_finder(parsed, ptap_function_offset);
            result = ptap_events_parse(parsed, options->events ? options->events : "cycles", error);
        }
        wanted.events = parsed;
    }
    if (result >= 0)
        result = open_for_events(sampler, wanted, error);
    ptap_events_close(parsed);
    return result;
}
