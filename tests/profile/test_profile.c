#include "profile_test.h"

TEST(equal_stacks_are_one_line_and_lines_are_sorted)
{
    add_sample("main;write", 2);
    add_sample("main;read;k:sys_read");
    add_sample("main");
    add_sample("main;write");
    assert_text(output_of(FOLDED, 0), "app;main 1\napp;main;read;sys_read 1\napp;main;write 3\n");
    assert_null(ptap_profile_note(the.profile, 0));
}

TEST(a_caller_walks_stacks_and_frames)
{
    add_sample("...;work;k:fault", 3, .period = 7);
    assert_ok(open_with(0));
    const struct ptap_profiled_stack *stack;
    assert_int_equal(ptap_profile_stack(the.profile, 0, &stack, &error), 1);
    assert_int_equal(stack->samples, 3);
    assert_int_equal(stack->period, 21);
    assert_int_equal(stack->depth, 4);
    static const struct {
        const char *label;
        uint32_t kind;
    } expected[] = {{"app", PTAP_PROFILE_FRAME_THREAD},
                    {"[cut short]", PTAP_PROFILE_FRAME_CUT},
                    {"work", PTAP_PROFILE_FRAME_JIT},
                    {"fault", PTAP_PROFILE_FRAME_KERNEL}};
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(ptap_profile_frame(stack, i)->label, expected[i].label);
        assert_int_equal(ptap_profile_frame(stack, i)->kind, expected[i].kind);
    }
    assert_null(ptap_profile_frame(stack, 4));
    assert_int_equal(ptap_profile_stack(the.profile, 1, &stack, &error), 0);
}

TEST(columns_have_a_row_for_each_sample_of_the_stacks_in_view)
{
    synthetic_thread(SYNTHETIC_PID, 101, "app");
    add_sample("main;work", .time = 1000000000, .period = 7);
    add_sample("main;idle", .time = 2000000000);
    add_sample("main;more_work", .time = 3000000000, .period = 8, .tid = 101);
    add_sample("main;work", .time = 4000000000, .period = 9);
    assert_ok(open_with(0));
    assert_int_equal(ptap_profile_columns(the.profile, NULL, 0, &error), -ENODATA);

    assert_ok(open_with(.flags = PTAP_PROFILE_TIMELINE, .focus = "work"));
    uint64_t times[3] = {0}, periods[3] = {0};
    uint32_t stacks[3] = {0};
    pid_t tids[3] = {0};
    const struct ptap_sample_columns columns = {sizeof columns, .time = times, .tid = tids,
                                                .stack = stacks, .period = periods};
    assert_int_equal(ptap_profile_columns(the.profile, &columns, 2, &error), 3);
    assert_memory_equal(times, ((uint64_t[]){1000000000, 3000000000, 0}), sizeof times);
    assert_memory_equal(periods, ((uint64_t[]){7, 8, 0}), sizeof periods);
    assert_memory_equal(tids, ((pid_t[]){SYNTHETIC_PID, 101, 0}), sizeof tids);
    assert_memory_equal(stacks, ((uint32_t[]){1, 0, 0}), sizeof stacks);
}

TEST(totals_and_notes_tell_of_cut_stacks_and_loss)
{
    add_sample("main", .time = 5000, .period = 10);
    add_sample("...;deep", .time = 9000, .period = 20);
    synthetic_record(PERF_RECORD_LOST, &(struct ptap_lost){.id = 1, .lost = 1500});
    synthetic_record(PERF_RECORD_LOST_SAMPLES, &(struct ptap_lost){.lost = 1400});
    synthetic_record(PERF_RECORD_THROTTLE, &(struct ptap_throttle){.id = 1});
    assert_ok(open_with(0));
    const struct ptap_profiled_totals *totals;
    assert_ok(ptap_profile_totals(the.profile, &totals, &error));
    const uint64_t expected[] = {2, 30, 1, 1500, 5000, 9000};
    assert_memory_equal(totals, expected, sizeof expected);
    assert_string_equal(totals->event, "cpu-clock:u");
    assert_contains(note_on(PTAP_REASON_MISSED_SAMPLES), "lost 1,500 of its records");
    assert_contains(ptap_profile_note(the.profile, 1)->message, "throttled sampling 1 time,");
    assert_contains(note_on(PTAP_REASON_CUT_STACKS), "1 of 2 stacks (50.0%)");
    assert_contains(note_on(PTAP_REASON_CUT_STACKS), "deeper than the copied stack");
}

TEST(periods_weigh_on_request_and_never_overflow)
{
    add_sample("a", 2, .period = 5);
    add_sample("b", 2, .period = UINT64_MAX);
    assert_text(output_of(FOLDED, .flags = PTAP_PROFILE_PERIODS),
                "app;a 10\napp;b 9223372036854775797\n");
}

TEST(without_kernel_frames_their_samples_still_count)
{
    add_sample("main;k:entry;k:copy");
    add_sample("main");
    add_sample("k:idle");
    assert_text(output_of(FOLDED, .flags = PTAP_PROFILE_NO_KERNEL), "app;[kernel] 1\napp;main 2\n");
}

TEST(threads_go_by_name_or_by_process_or_apart)
{
    synthetic_thread(100, 101, "worker");
    synthetic_thread(100, 102, "worker");
    add_sample("run");
    add_sample("run", .tid = 101);
    add_sample("run", .tid = 102);
    assert_text(output_of(FOLDED, 0), "app;run 1\nworker;run 2\n");
    assert_text(output_of(FOLDED, .threads = PTAP_THREADS_MERGED), "app;run 3\n");
    assert_text(output_of(FOLDED, .threads = PTAP_THREADS_APART),
                "app-100/100;run 1\nworker-100/101;run 1\nworker-100/102;run 1\n");
}

TEST(the_same_jit_function_in_two_processes_is_one_frame)
{
    synthetic_thread(200, 200, "app");
    add_sample("run");
    add_sample("run", .pid = 200);
    assert_text(output_of(FOLDED, 0), "app;run 2\n");
}

TEST(a_repeated_callchain_follows_changes_to_its_process)
{
    synthetic_thread(100, 101, "before");
    add_sample("u:20", .tid = 101);
    synthetic_thread(100, 101, "after");
    add_sample("u:20", .tid = 101);
    const struct ptap_mmap other = {100, 100, 0x40000000, 0x1000, 0, "/bin/other", .prot = 4};
    synthetic_record(PERF_RECORD_MMAP2, &other);
    add_sample("u:20", .tid = 101);
    assert_text(output_of(FOLDED, 0),
                "after;gone+0x20 1\nafter;other+0x20 1\nbefore;gone+0x20 1\n");
    assert_contains(note_on(PTAP_REASON_NO_SYMBOLS), "/bin/gone");
}

TEST(by_address_a_caller_is_within_its_call)
{
    add_sample("main;u:100;work");
    assert_text(output_of(FOLDED, .detail = PTAP_BY_ADDRESS),
                "app;main+0xf;gone+0xff;work+0x10 1\n");
}

TEST(more_stacks_than_one_batch_keep_their_weights)
{
    enum { STACKS = 90000 };
    for (unsigned i = 0; i < 2 * STACKS; i++) {
        char stack[64];
        snprintf(stack, sizeof stack, "main;a;b;c;d;e;u:%x;u:%x", i % STACKS / 256 + 1,
                 i % STACKS % 256);
        add_sample(stack);
    }
    assert_ok(open_with(0));
    const struct ptap_profiled_stack *stack;
    size_t count = 0;
    for (; ptap_profile_stack(the.profile, count, &stack, &error) > 0; count++)
        assert_int_equal(stack->samples, 2);
    assert_int_equal(count, STACKS);
}

TEST(an_empty_recording_is_written_in_every_format_with_a_note)
{
    for (enum ptap_profile_format format = 0; ptap_profile_format_name(format); format++) {
        write_as(format, open_with(0));
        assert_contains(note_on(PTAP_REASON_NO_SAMPLES), "the recording has no samples");
    }
}

TEST(stacks_can_be_written_twice_but_samples_only_first)
{
    add_sample("main");
    output_of(REPORT, 0);
    assert_text(write_as(PTAP_PROFILE_FOLDED, 0), "app;main 1\n");
    assert_fails(try_write(PTAP_PROFILE_CSV), EALREADY, PTAP_REASON_INVALID_ARGUMENT,
                 "open another");
    output_of(CSV, 0);
    assert_fails(try_write(PTAP_PROFILE_FOLDED), EALREADY, PTAP_REASON_INVALID_ARGUMENT,
                 "open another");
    const struct ptap_profiled_totals *totals;
    assert_ok(ptap_profile_totals(the.profile, &totals, &error));
    assert_int_equal(totals->samples, 1);
}

static int cancel_second_time(uint64_t done, uint64_t size, void *calls)
{
    assert_in_range(done, 1, size);
    return ++*(int *)calls == 2;
}

TEST(progress_can_cancel_the_reading_for_good)
{
    add_sample("main", 20000);
    int calls = 0;
    assert_ok(open_with(.progress = cancel_second_time, .context = &calls));
    assert_fails(try_write(PTAP_PROFILE_FOLDED), ECANCELED, PTAP_REASON_NONE, "cancelled");
    assert_fails(try_write(PTAP_PROFILE_CSV), ECANCELED, PTAP_REASON_NONE, "cancelled");
    assert_int_equal(calls, 2);
}

TEST(a_full_disk_is_an_error_in_every_format)
{
    add_sample("main;work", 2000);
    for (enum ptap_profile_format format = 0; ptap_profile_format_name(format); format++) {
        FILE *full = fopen("/dev/full", "w");
        require(full);
        assert_ok(open_with(0));
        assert_fails(ptap_profile_write(the.profile, format, full, NULL, &error), ENOSPC,
                     PTAP_REASON_SYSTEM, "cannot write the profile");
        fclose(full);
    }
}

TEST(wrong_arguments_are_named)
{
    const enum ptap_reason invalid = PTAP_REASON_INVALID_ARGUMENT;
    assert_fails(open_with(.detail = 9), EINVAL, invalid, "options.detail");
    assert_fails(open_with(.threads = 9), EINVAL, invalid, "options.threads");
    assert_fails(open_with(.flags = 1 << 20), EINVAL, invalid, "options.flags");
    assert_fails(open_with(.pid_count = 1), EINVAL, invalid, "options.pids");
    assert_fails(open_with(.start_time = 2, .end_time = 1), EINVAL, invalid, "ends before");
    assert_fails(ptap_profile_open(&the.profile, NULL, NULL, &error), EINVAL, invalid, "a path");
    assert_ok(open_with(0));
    assert_fails(try_write(99), EINVAL, invalid, "format 99");
    the.style.flags = 1 << 20;
    assert_fails(try_write(PTAP_PROFILE_REPORT), EINVAL, invalid, "style.flags");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        profile_test(equal_stacks_are_one_line_and_lines_are_sorted),
        profile_test(a_caller_walks_stacks_and_frames),
        profile_test(columns_have_a_row_for_each_sample_of_the_stacks_in_view),
        profile_test(totals_and_notes_tell_of_cut_stacks_and_loss),
        profile_test(periods_weigh_on_request_and_never_overflow),
        profile_test(without_kernel_frames_their_samples_still_count),
        profile_test(threads_go_by_name_or_by_process_or_apart),
        profile_test(the_same_jit_function_in_two_processes_is_one_frame),
        profile_test(a_repeated_callchain_follows_changes_to_its_process),
        profile_test(by_address_a_caller_is_within_its_call),
        profile_test(more_stacks_than_one_batch_keep_their_weights),
        profile_test(an_empty_recording_is_written_in_every_format_with_a_note),
        profile_test(stacks_can_be_written_twice_but_samples_only_first),
        profile_test(progress_can_cancel_the_reading_for_good),
        profile_test(a_full_disk_is_an_error_in_every_format),
        profile_test(wrong_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
