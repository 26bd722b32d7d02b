#include "live/counting.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/perftap-follower-XXXXXX", hidden[sizeof folder + sizeof "/true"];

/* Copies true(1) as a program that its user may not inspect. It has the form of a cmocka set-up. */
static int make_hidden_program(__attribute__((unused)) void **state)
{
    enum { NOBODY = 65534 };
    require(mkdtemp(folder));
    snprintf(hidden, sizeof hidden, "%s/true", folder);
    const int from = open("/bin/true", O_RDONLY | O_CLOEXEC);
    const int to = open(hidden, O_WRONLY | O_CREAT | O_CLOEXEC, 0111);
    require(from >= 0 && to >= 0);
    while (sendfile(to, from, NULL, 1 << 20) > 0)
        continue;
    require(geteuid() != 0 || (fchown(to, NOBODY, NOBODY) == 0 && fchmod(to, S_ISUID | 0755) == 0));
    close(from);
    close(to);
    return 0;
}

static int remove_hidden_program(__attribute__((unused)) void **state)
{
    unlink(hidden);
    return rmdir(folder);
}

/* Runs a script whose $0 is the hidden program, draining or not, and returns its counters. */
static struct ptap_counters *count_script(const char *script, uint32_t flags, bool drains)
{
    struct ptap_command *command;
    struct ptap_counters *counters;
    const char *const words[] = {"sh", "-c", script, hidden, NULL};
    assert_ok(ptap_command_open(&command, (char *const *)words, &error));
    assert_ok(ptap_counters_open(
        &counters, "page-faults:u",
        COUNTING(.flags = flags, .target = TARGET(.scope = PTAP_SCOPE_TREE, .command = command)),
        &error));
    assert_ok(ptap_command_start(command, &error));
    int status = -1;
    while (ptap_command_wait(command, &status, drains ? 0 : -1, &error) < 0)
        if (poll(&(struct pollfd){ptap_counters_fd(counters), POLLIN}, 1, 20) > 0)
            assert_ok(ptap_counters_drain(counters, &error));
    assert_int_equal(status, 0);
    ptap_command_close(command);
    return counters;
}

static void assert_detached(struct ptap_counters *counters)
{
    const struct ptap_count count = first_count(counters);
    assert_int_equal(count.state, PTAP_COUNT_ESTIMATED);
    assert_int_equal(ptap_count_flags(count), PTAP_COUNT_INCOMPLETE);
    assert_contains(note_with(counters, PTAP_REASON_DETACHED)->message, "seen of true (process");
    assert_int_equal(ptap_counters_brief_note(counters, 0)->reason, PTAP_REASON_DETACHED);
    ptap_counters_close(counters);
}

TEST(a_count_is_incomplete_after_an_exec_that_detaches_the_command_or_a_child)
{
    assert_detached(count_script("exec \"$0\"", 0, false));
    assert_detached(count_script("/bin/true; \"$0\"; /bin/true", 0, false));
}

TEST(only_the_detached_process_has_an_incomplete_share)
{
    struct ptap_counters *counters = count_script("\"$0\"; exit 0", PTAP_COUNTERS_BY_THREAD, true);
    struct ptap_count count = first_count(counters);
    pid_t tid;
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(ptap_counters_by_thread(counters, i, &tid, &count, 1), 1);
        assert_string_equal(ptap_counters_thread_name(counters, i), i ? "true" : "sh");
        assert_int_equal(ptap_count_flags(count) & PTAP_COUNT_INCOMPLETE,
                         i ? PTAP_COUNT_INCOMPLETE : 0);
    }
    ptap_counters_close(counters);
}

TEST(a_running_process_is_watched_too)
{
    int go[2];
    char byte = 0;
    require(pipe(go) == 0);
    const pid_t child = fork();
    if (child == 0)
        _exit(read(go[0], &byte, 1) == 1 ? execl(hidden, "true", NULL) : 1);
    struct ptap_counters *counters =
        counters_on("faults:u", TARGET(.pids = &child, .pid_count = 1));
    ptap_counters_start(counters);
    require(write(go[1], &byte, 1) == 1 && waitpid(child, NULL, 0) == child);
    close(go[0]);
    close(go[1]);
    assert_detached(counters);
}

#define MANY_EXECS "i=0; while [ $i -lt 200 ]; do /bin/true; i=$((i + 1)); done"

TEST(ordinary_execs_leave_a_count_exact_and_a_full_ring_is_told)
{
    struct ptap_counters *counters = count_script("/bin/true; exec /bin/true", 0, true);
    assert_int_equal(first_count(counters).state, PTAP_COUNT_EXACT);
    assert_null(ptap_counters_note(counters, 0));
    /* Nothing is left to wake for, although the events have hung up. */
    assert_int_equal(poll(&(struct pollfd){ptap_counters_fd(counters), POLLIN}, 1, 0), 0);
    ptap_counters_close(counters);

    pin_to(sched_getcpu());
    counters = count_script(MANY_EXECS, 0, false);
    unpin();
    assert_int_equal(first_count(counters).state, PTAP_COUNT_EXACT);
    assert_contains(note_with(counters, PTAP_REASON_UNWATCHED)->message, "faster than");
    ptap_counters_close(counters);
}

TEST(the_watch_is_left_out_on_request_and_for_the_caller_alone)
{
    struct ptap_counters *counters = count_script("exit 0", PTAP_COUNTERS_UNWATCHED, false);
    assert_int_equal(ptap_counters_fd(counters), -ENODATA);
    ptap_counters_close(counters);
    counters = counters_on("faults:u", TARGET(.scope = PTAP_SCOPE_PROCESS));
    assert_int_equal(ptap_counters_fd(counters), -ENODATA);
    ptap_counters_close(counters);
}

static bool read_and_close(void *counters)
{
    struct ptap_count count;
    const int result = ptap_counters_read(counters, &count, 1, NULL);
    ptap_counters_close(counters);
    return result == 1;
}

TEST(a_forked_child_lacks_the_rings_and_still_reads)
{
    const size_t descriptors = count_open_descriptors();
    struct ptap_counters *counters = counters_on("faults:u", TARGET(.scope = PTAP_SCOPE_TREE));
    assert_ok(ptap_counters_fd(counters));
    assert_in_child(read_and_close, counters);
    ptap_counters_close(counters);
    assert_int_equal(count_open_descriptors(), descriptors);
    assert_int_equal(count_perf_mappings(), 0);
}

static int refuse_side_band(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                            unsigned long flags)
{
    errno = EMFILE;
    return attr->mmap ? -1 : real_open_event(attr, pid, cpu, group, flags);
}

TEST(counters_that_cannot_be_watched_count_and_say_so)
{
    fake_open_event(refuse_side_band);
    struct ptap_counters *counters =
        count_script("/bin/true; exit 0", PTAP_COUNTERS_BY_THREAD, false);
    struct ptap_count total = first_count(counters), share;
    pid_t tid;
    assert_int_equal(total.state, PTAP_COUNT_EXACT);
    assert_contains(note_with(counters, PTAP_REASON_UNWATCHED)->message, "under older ones");
    assert_int_equal(ptap_counters_by_thread(counters, 0, &tid, &share, 1), 1);
    assert_int_equal(share.value, total.value);
    assert_int_equal(ptap_count_flags(share), PTAP_COUNT_WITH_OTHERS);
    ptap_counters_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_is_incomplete_after_an_exec_that_detaches_the_command_or_a_child),
        cmocka_unit_test(only_the_detached_process_has_an_incomplete_share),
        cmocka_unit_test(a_running_process_is_watched_too),
        cmocka_unit_test(ordinary_execs_leave_a_count_exact_and_a_full_ring_is_told),
        cmocka_unit_test(the_watch_is_left_out_on_request_and_for_the_caller_alone),
        cmocka_unit_test(a_forked_child_lacks_the_rings_and_still_reads),
        cmocka_unit_test_teardown(counters_that_cannot_be_watched_count_and_say_so, fake_reset),
    };
    return cmocka_run_group_tests(tests, make_hidden_program, remove_hidden_program);
}
