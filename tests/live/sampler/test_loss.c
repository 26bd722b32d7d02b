/* Every event is delivered or counted as lost. */
#include "live/sampling.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

TEST(loss_at_the_very_end_is_counted_though_no_record_tells_of_it)
{
    OPEN_FAULTS(.ring_size = 1);
    assert_ok(ptap_sampler_start(sampler));
    cause_page_faults(10000);
    assert_ok(ptap_sampler_stop(sampler));
    drain((struct pages){0}, 0);
    const struct ptap_sampling_totals *totals = balanced_totals();
    assert_true(totals->count >= 10000 && totals->lost > 5000);
    assert_int_equal(totals->lost_in_rings, 0);

    /* The LOST that comes with the next record tells of the same drops, not of more. */
    const struct pages pages = pages_map(1);
    sample_touching(pages);
    assert_int_equal(drain(pages, 0), 1);
    totals = balanced_totals();
    assert_int_equal(totals->lost_in_rings, totals->lost);
    pages_unmap(pages);
}

static __attribute__((noinline)) void watched_function(void)
{
    __asm__ volatile("");
}

TEST(a_burst_of_breakpoint_hits_adds_up_exactly)
{
    char event[64];
    snprintf(event, sizeof event, "mem:%#zx:x:u", (size_t)watched_function);
    if (getenv("PERFTAP_IN_GUEST"))
        skip_because("an emulated CPU's execute breakpoints cannot be counted on");
    need_breakpoints();
    assert_ok(TRY_SAMPLER(event, .ring_size = 1));
    assert_ok(ptap_sampler_start(sampler));
    for (int i = 0; i < 100000; i++)
        watched_function();
    assert_ok(ptap_sampler_stop(sampler));
    drain((struct pages){0}, 0);
    assert_int_equal(balanced_totals()->count, 100000);
}

TEST(what_happens_while_output_is_paused_is_lost)
{
    OPEN_FAULTS(.sample_period = 1);
    const struct pages paused = pages_map(300), resumed = pages_map(200);
    assert_ok(ptap_sampler_pause(sampler, 1, &error));
    sample_touching(paused);
    assert_int_equal(drain(paused, 0), 0);
    assert_in_range(balanced_totals()->lost, 300, 310);
    assert_ok(ptap_sampler_pause(sampler, 0, &error));
    sample_touching(resumed);
    assert_int_equal(drain(resumed, 0), 200);
    assert_in_range(balanced_totals()->lost, 300, 310);
    pages_unmap(paused);
    pages_unmap(resumed);
}

static void touch_in_four_processes(struct pages pages)
{
    for (int i = 0; i < 2; i++)
        if (fork() < 0)
            _exit(1);
    pages_touch(pages);
    while (wait(NULL) > 0)
        ;
}

TEST(loss_in_children_adds_up_under_a_concurrent_reader)
{
    const struct pages pages = pages_map(3000);
    struct child child;
    fork_child(&child, PTAP_SCOPE_TREE, touch_in_four_processes, pages);
    OPEN_FAULTS(.target = &child.target, .ring_size = 1, .side_band = PTAP_SIDE_BAND_TASKS);
    assert_ok(ptap_sampler_start(sampler));
    release_child(&child);
    for (size_t seen = 0; next_in(pages, -1); seen++)
        if (seen % 200 == 0)
            usleep(2000);
    reap_child(&child);
    assert_true(balanced_totals()->count >= 4 * pages.count);
    pages_unmap(pages);
}

TEST(lost_side_band_records_are_kept_apart_from_lost_samples)
{
    OPEN_FAULTS(.side_band = PTAP_SIDE_BAND_TASKS);
    assert_ok(ptap_sampler_pause(sampler, 1, &error));
    for (int i = 0; i < 5; i++)
        prctl(PR_SET_NAME, "renamed");
    const struct ptap_sampling_totals *totals = balanced_totals();
    assert_int_equal(totals->lost_side_band, 5);
    assert_int_equal(totals->lost, 0);
}

static int refuse_format_lost(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                              unsigned long flags)
{
    errno = EINVAL;
    return attr->read_format & PTAP_FORMAT_LOST ? -1
                                                : real_open_event(attr, pid, cpu, group_fd, flags);
}

TEST(a_kernel_that_cannot_tell_its_loss_gives_unknown_and_not_0)
{
    fake_open_event(refuse_format_lost);
    OPEN_FAULTS(.sample_period = 1);
    const struct pages pages = pages_map(10);
    sample_touching(pages);
    assert_int_equal(drain(pages, 0), 10);
    assert_int_equal(totals_of(PTAP_ALL_EVENTS)->lost, PTAP_UNKNOWN);
    pages_unmap(pages);
}

TEST(a_held_record_outlasts_a_flood_which_shows_as_loss)
{
    OPEN_FAULTS(.ring_size = 1);
    const struct pages pages = pages_map(3);
    const struct ptap_record *held[3];
    sample_touching(pages);
    for (size_t i = 0; i < 3; i++) {
        require(next_in(pages, 0));
        const void *bytes = record->bytes;
        assert_ok(ptap_sampler_hold(sampler, &held[i], &error));
        assert_ptr_equal(held[i]->bytes, bytes);
    }
    ptap_sampler_release(sampler, held[1]);
    assert_ok(ptap_sampler_start(sampler));
    cause_page_faults(6000);
    assert_ok(ptap_sampler_stop(sampler));
    while (ptap_sampler_next(sampler, &record, -1, &error) > 0)
        ;
    assert_fails(ptap_sampler_next(sampler, &record, -1, &error), ENOBUFS, PTAP_REASON_RING_HELD,
                 "release the oldest");
    assert_true(balanced_totals()->lost > 1000);
    for (size_t i = 0; i < 3; i += 2) {
        assert_int_equal(held[i]->as.sample->addr, (uintptr_t)pages.start + i * pages.page_size);
        assert_memory_equal((const char *)held[i]->bytes + 8, &held[i]->as.sample->addr, 8);
        ptap_sampler_release(sampler, held[i]);
    }
    assert_int_equal(ptap_sampler_next(sampler, &record, 0, &error), -EAGAIN);
    pages_unmap(pages);
}

/* Only some kernels skip ticks, so each figure is checked against `lost`, whatever that is. */
TEST(a_fast_clock_s_loss_is_called_skipped_ticks_only_if_no_ring_was_ever_full)
{
    need_linux(6, 0);
    for (int is_paused = 0; is_paused < 2; is_paused++) {
        assert_ok(TRY_SAMPLER("cpu-clock:u", .sample_period = is_paused ? 1000000 : 10000));
        assert_ok(ptap_sampler_pause(sampler, is_paused, &error));
        assert_ok(ptap_sampler_start(sampler));
        while (totals_of(0)->count < (is_paused && !totals_of(0)->lost ? 2000000000 : 10000000))
            for (volatile int spin = 0; spin < 100000; spin++)
                continue;
        assert_ok(ptap_sampler_stop(sampler));
        const struct ptap_sampling_totals *totals = totals_of(0);
        require(!is_paused || totals->lost > 0);
        assert_int_equal(totals->skipped_ticks, is_paused ? PTAP_UNKNOWN : totals->lost);
    }
    OPEN_FAULTS(.ring_size = 4096);
    assert_ok(ptap_sampler_start(sampler));
    cause_page_faults(1000);
    require(totals_of(0)->lost > 0 && totals_of(0)->skipped_ticks == 0);
}

/* Returns the step that went wrong, or 0. */
static int ask_for_too_much_memory(void)
{
    /* All the processes of a user share the allowance, so this is a user that nothing else runs as.
     */
    const uid_t user = 61000 + (uid_t)getpid() % 1000;
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) < 0 ||
        (geteuid() == 0 && setuid(user) < 0))
        return 1;
    prctl(PR_SET_DUMPABLE, 1);
    if (TRY_SAMPLER("page-faults:u", .ring_size = 1 << 30) == 0 || error.code != -EPERM ||
        error.reason != PTAP_REASON_LOCKED_MEMORY ||
        !strstr(error.message, "cannot lock 1048576 KiB") ||
        !strstr(error.message, "KiB is allowed"))
        return 2;
    if (TRY_SAMPLER("page-faults:u", .ring_size = 1 << 30, .allow = PTAP_ALLOW_SMALLER_RING) < 0)
        return 3;
    const struct ptap_error *note = ptap_sampler_note(sampler, 0);
    return note && note->reason == PTAP_REASON_LOCKED_MEMORY && count_perf_mappings() == 1 ? 0 : 4;
}

TEST(a_ring_past_the_locked_memory_allowance_is_refused_or_shrunk_on_request)
{
    need_ordinary_users_limits();
    const pid_t child = fork();
    if (child == 0)
        _exit(ask_for_too_much_memory());
    int status;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(loss_at_the_very_end_is_counted_though_no_record_tells_of_it),
        SAMPLER_TEST(a_burst_of_breakpoint_hits_adds_up_exactly),
        SAMPLER_TEST(what_happens_while_output_is_paused_is_lost),
        SAMPLER_TEST(loss_in_children_adds_up_under_a_concurrent_reader),
        SAMPLER_TEST(lost_side_band_records_are_kept_apart_from_lost_samples),
        SAMPLER_TEST(a_kernel_that_cannot_tell_its_loss_gives_unknown_and_not_0),
        SAMPLER_TEST(a_held_record_outlasts_a_flood_which_shows_as_loss),
        SAMPLER_TEST(a_ring_past_the_locked_memory_allowance_is_refused_or_shrunk_on_request),
        SAMPLER_TEST(a_fast_clock_s_loss_is_called_skipped_ticks_only_if_no_ring_was_ever_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
