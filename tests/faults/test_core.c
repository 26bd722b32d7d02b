#include "faults/faults.h"
#include "support/test.h"
#include "support/work.h"

#include <sys/wait.h>

enum { FAULTS = 50 };

static int parse_events(struct ptap_error *problem)
{
    struct ptap_events *events;
    const struct perf_event_attr attr = {.size = sizeof attr, .type = PERF_TYPE_SOFTWARE};
    int result;
    TRY(ptap_events_open(&events, "{cycles,instructions}:u,L1-dcache-loads,r1a8", problem));
    TRY(ptap_events_parse(events, "software/config=2,name=faults/,mem:0x1000/8:w", problem));
    TRY(ptap_events_add(events, &attr, "raw", 0, problem));
    TRY(ptap_events_set_filter(events, 0, "pid > 1", problem));
    verify(ptap_events_count(events) >= 7);
done:
    ptap_events_close(events);
    return result;
}

/* A count is right, or says that it is not a count. */
static void verify_count(const struct ptap_count *count, uint64_t least)
{
    verify(count->state == PTAP_COUNT_EXACT ? count->value >= least : count->value == PTAP_UNKNOWN);
}

static int count_in(enum ptap_scope scope, struct ptap_error *problem)
{
    const struct ptap_target target = {.size = sizeof target, .scope = scope};
    const struct ptap_counters_options options = {.size = sizeof options, .target = &target};
    struct ptap_counters *counters;
    struct ptap_count counts[4];
    int result;
    TRY(ptap_counters_open(&counters, "{page-faults,task-clock}:u,minor-faults:u,cycles:u",
                           &options, problem));
    TRY(ptap_counters_reset(counters, problem));
    TRY(explained(ptap_counters_start(counters), problem));
    cause_page_faults(FAULTS);
    TRY(explained(ptap_counters_stop(counters), problem));
    TRY(ptap_counters_read(counters, counts, 4, problem));
    verify_count(&counts[0], FAULTS);
    verify_count(&counts[2], FAULTS);
done:
    ptap_counters_close(counters);
    return result;
}

static int count_a_thread(struct ptap_error *problem)
{
    return count_in(PTAP_SCOPE_THREAD, problem);
}

static int count_a_process(struct ptap_error *problem)
{
    return count_in(PTAP_SCOPE_PROCESS, problem);
}

static int count_a_command(struct ptap_error *problem)
{
    struct ptap_command *command;
    struct ptap_counters *counters = NULL;
    struct ptap_count count;
    int result, status;
    TRY(ptap_command_open(&command, (char *const *)(const char *[]){"true", NULL}, problem));
    const struct ptap_target target = {
        .size = sizeof target, .scope = PTAP_SCOPE_TREE, .command = command};
    const struct ptap_counters_options options = {.size = sizeof options, .target = &target};
    TRY(ptap_counters_open(&counters, "page-faults:u", &options, problem));
    TRY(ptap_command_start(command, problem));
    TRY(ptap_command_wait(command, &status, 60000, problem));
    verify(WIFEXITED(status) && WEXITSTATUS(status) == 0);
    TRY(ptap_counters_read(counters, &count, 1, problem));
    verify_count(&count, 1);
done:
    ptap_counters_close(counters);
    ptap_command_close(command);
    return result;
}

/* Reads all that there is, holding and copying the first record. */
static int drain(struct ptap_sampler *sampler, int timeout, struct ptap_error *problem)
{
    const struct ptap_record *record, *held = NULL, *copy = NULL;
    int result;
    while ((result = ptap_sampler_next(sampler, &record, timeout, problem)) > 0) {
        if (!held) {
            TRY(ptap_record_copy(record, &copy, problem));
            TRY(ptap_sampler_hold(sampler, &held, problem));
        }
    }
done:
    ptap_record_free(copy);
    ptap_sampler_release(sampler, held);
    return result == -EAGAIN ? 0 : result;
}

static int verify_totals(struct ptap_sampler *sampler, uint64_t least, struct ptap_error *problem)
{
    const struct ptap_sampling_totals *totals;
    const int result = ptap_sampler_totals(sampler, 0, &totals, problem);
    if (result == 0 && totals->count != PTAP_UNKNOWN && totals->lost != PTAP_UNKNOWN)
        verify(totals->count >= least && totals->samples + totals->lost == totals->count);
    return result;
}

static int sample_in(enum ptap_scope scope, uint32_t flags, struct ptap_error *problem)
{
    const struct ptap_target target = {.size = sizeof target, .scope = scope};
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .flags = flags,
        .side_band = flags ? 0 : PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP,
        .sample_period = 1,
        .ring_size = 64 << 10,
        .target = &target,
    };
    struct ptap_sampler *sampler;
    int result;
    TRY(ptap_sampler_open(&sampler, "page-faults:u,minor-faults:u", &options, problem));
    TRY(explained(ptap_sampler_start(sampler), problem));
    cause_page_faults(FAULTS);
    TRY(explained(ptap_sampler_stop(sampler), problem));
    if (flags & PTAP_SAMPLER_OVERWRITE)
        TRY(ptap_sampler_snapshot(sampler, problem));
    TRY(drain(sampler, 0, problem));
    TRY(verify_totals(sampler, FAULTS, problem));
done:
    ptap_sampler_close(sampler);
    return result;
}

static int sample_a_thread(struct ptap_error *problem)
{
    return sample_in(PTAP_SCOPE_THREAD, 0, problem);
}

static int sample_a_process(struct ptap_error *problem)
{
    return sample_in(PTAP_SCOPE_PROCESS, 0, problem);
}

static int keep_a_flight_recorder(struct ptap_error *problem)
{
    return sample_in(PTAP_SCOPE_THREAD, PTAP_SAMPLER_OVERWRITE, problem);
}

static int sample_a_command(struct ptap_error *problem)
{
    struct ptap_command *command;
    struct ptap_sampler *sampler = NULL;
    int result;
    TRY(ptap_command_open(&command, (char *const *)(const char *[]){"true", NULL}, problem));
    const struct ptap_target target = {
        .size = sizeof target, .scope = PTAP_SCOPE_TREE, .command = command};
    const struct ptap_sampler_options options = {
        .size = sizeof options, .sample_period = 1, .ring_size = 64 << 10, .target = &target};
    TRY(ptap_sampler_open(&sampler, "page-faults:u", &options, problem));
    TRY(ptap_command_start(command, problem));
    TRY(drain(sampler, -1, problem));
    TRY(verify_totals(sampler, 1, problem));
done:
    ptap_sampler_close(sampler);
    ptap_command_close(command);
    return result;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SURVIVES(parse_events),     SURVIVES(count_a_thread),         SURVIVES(count_a_process),
        SURVIVES(count_a_command),  SURVIVES(sample_a_thread),        SURVIVES(sample_a_process),
        SURVIVES(sample_a_command), SURVIVES(keep_a_flight_recorder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
