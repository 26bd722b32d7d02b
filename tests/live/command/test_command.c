#include "live/counting.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static struct ptap_command *open_words(const char *const *words)
{
    struct ptap_command *command;
    assert_ok(ptap_command_open(&command, (char *const *)words, &error));
    return command;
}

#define open_command(...) open_words((const char *[]){__VA_ARGS__, NULL})

static int status_of(struct ptap_command *command)
{
    int status;
    assert_ok(ptap_command_wait(command, &status, -1, &error));
    return status;
}

static struct ptap_count count_shell(const char *script, enum ptap_scope scope)
{
    struct ptap_command *command = open_command("sh", "-c", script);
    struct ptap_counters *counters =
        counters_on("faults:u", TARGET(.scope = scope, .command = command));
    assert_int_equal(first_count(counters).state, PTAP_COUNT_NEVER_RAN);
    assert_ok(ptap_command_start(command, &error));
    assert_int_equal(status_of(command), 0);
    const struct ptap_count count = first_count(counters);
    ptap_counters_close(counters);
    ptap_command_close(command);
    return count;
}

TEST(a_command_is_counted_from_its_exec_with_its_descendants)
{
    static const char script[] = "for i in 1 2 3 4 5 6 7 8 9 10; do sh -c 'sh -c :; :'; done; :";
    const uint64_t one_shell = count_shell(":", PTAP_SCOPE_TREE).value;
    require(one_shell > 0);
    require(count_shell(script, PTAP_SCOPE_TREE).value >
            count_shell(script, PTAP_SCOPE_PROCESS).value + 15 * one_shell);
}

TEST(a_wait_gives_the_status_or_times_out)
{
    struct ptap_command *command = open_command("sh", "-c", "exit 7");
    assert_int_equal(ptap_command_wait(command, NULL, 20, &error), -EAGAIN);
    assert_fails(ptap_command_wait(command, NULL, -1, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "start it first");
    assert_ok(ptap_command_start(command, &error));
    int status;
    assert_ok(ptap_command_wait(command, &status, 60000, &error));
    assert_int_equal(WEXITSTATUS(status), 7);
    assert_int_equal(status_of(command), status);
    assert_int_equal(ptap_command_start(command, &error), -EINVAL);
    ptap_command_close(command);
}

TEST(a_failed_exec_is_reported_and_is_no_count_of_zero)
{
    struct ptap_command *command = open_command("perftap-no-such-program");
    struct ptap_counters *counters = counters_on("faults:u", TARGET(.command = command));
    const int result = ptap_command_start(command, &error);
    /* A folder on PATH that this user may not search turns the one into the other. */
    require(result == -ENOENT || result == -EACCES);
    assert_int_equal(error.reason, PTAP_REASON_COMMAND);
    assert_int_equal(WEXITSTATUS(status_of(command)), result == -ENOENT ? 127 : 126);
    assert_int_equal(first_count(counters).state, PTAP_COUNT_NEVER_RAN);
    ptap_counters_close(counters);
    ptap_command_close(command);
}

TEST(a_close_leaves_no_child_behind)
{
    for (int starts = 0; starts < 2; starts++) {
        struct ptap_command *command = open_command("sleep", "600");
        const pid_t pid = ptap_command_pid(command);
        if (starts)
            assert_ok(ptap_command_start(command, &error));
        ptap_command_close(command);
        require(waitpid(pid, NULL, WNOHANG) < 0 && errno == ECHILD);
    }
}

TEST(a_command_that_is_killed_before_its_start_raises_no_sigpipe)
{
    struct ptap_command *command = open_command("true");
    require(kill(ptap_command_pid(command), SIGKILL) == 0);
    assert_ok(ptap_command_wait(command, NULL, 60000, &error));
    assert_fails(ptap_command_start(command, &error), ESRCH, PTAP_REASON_NO_TARGET, "killed");
    ptap_command_close(command);
}

static bool close_command(void *command)
{
    ptap_command_close(command);
    return true;
}

TEST(a_forked_host_does_not_end_its_parent_s_command)
{
    struct ptap_command *command = open_command("true");
    assert_in_child(close_command, command);
    assert_ok(ptap_command_start(command, &error));
    assert_int_equal(status_of(command), 0);
    ptap_command_close(command);
}

/* The launcher leaves a child that holds the gate open until `release` closes, and is killed. */
static _Noreturn void launch_and_die(int output, int release)
{
    struct ptap_command *command;
    dup2(output, STDOUT_FILENO);
    close(output);
    ptap_command_open(&command, (char *const *)(const char *[]){"echo", "it ran", NULL}, NULL);
    close(STDOUT_FILENO);
    if (fork() == 0)
        _exit((int)read(release, &(char){0}, 1));
    raise(SIGKILL);
    _exit(1);
}

TEST(a_command_ends_unrun_when_its_launcher_is_killed)
{
    int output[2], release[2];
    require(pipe(output) == 0 && pipe(release) == 0);
    const pid_t launcher = fork();
    if (launcher == 0) {
        close(release[1]);
        launch_and_die(output[1], release[0]);
    }
    close(output[1]);
    require(launcher > 0 && waitpid(launcher, NULL, 0) == launcher);
    assert_int_equal(poll(&(struct pollfd){.fd = output[0], .events = POLLIN}, 1, 60000), 1);
    assert_int_equal(read(output[0], &(char){0}, 1), 0);
    close(output[0]);
    close(release[0]);
    close(release[1]);
}

static void ignore(int number)
{
    (void)number;
}

TEST(the_host_s_handlers_do_not_run_in_a_waiting_command)
{
    signal(SIGUSR1, ignore);
    struct ptap_command *command = open_command("true");
    signal(SIGUSR1, SIG_DFL);
    require(kill(ptap_command_pid(command), SIGUSR1) == 0);
    int status;
    assert_ok(ptap_command_wait(command, &status, 60000, &error));
    assert_int_equal(WTERMSIG(status), SIGUSR1);
    ptap_command_close(command);
}

static int try_shell(struct ptap_command **command, const char *script,
                     struct ptap_command_options options)
{
    options.size = sizeof options;
    const char *const words[] = {"sh", "-c", script, NULL};
    return ptap_command_open_with(command, (char *const *)words, &options, &error);
}

#define TRY_SHELL(command, script, ...) \
    try_shell(command, script, (struct ptap_command_options){__VA_ARGS__})

static void expect_output(int fd, const char *expected)
{
    char text[100] = "";
    size_t size = 0;
    for (ssize_t got; (got = read(fd, text + size, sizeof text - 1 - size)) > 0;)
        size += (size_t)got;
    close(fd);
    assert_string_equal(text, expected);
}

TEST(a_command_gets_its_own_environment_folder_and_group)
{
    int output[2];
    require(pipe2(output, O_CLOEXEC) == 0 && setenv("ONLY_OURS", "1", 1) == 0);
    struct ptap_command *command;
    assert_ok(TRY_SHELL(
        &command, "echo \"$GREETING,$ONLY_OURS,$(pwd -P)\"", .flags = PTAP_COMMAND_OWN_GROUP,
        .environment = (char *const *)(const char *[]){"GREETING=hello", NULL}, .folder = "/proc",
        .redirections = &(struct ptap_redirection){output[1], STDOUT_FILENO},
        .redirection_count = 1));
    close(output[1]);
    assert_int_equal(getpgid(ptap_command_pid(command)), ptap_command_pid(command));
    assert_ok(ptap_command_start(command, &error));
    expect_output(output[0], "hello,,/proc\n");
    assert_int_equal(status_of(command), 0);
    ptap_command_close(command);
}

/* The numbers swap two descriptors, keep one, and take those that the launch itself would use. */
TEST(redirections_take_effect_together_on_any_number)
{
    enum { MORE = 8 };
    int first[2], second[2];
    require(pipe2(first, O_CLOEXEC) == 0 && pipe2(second, O_CLOEXEC) == 0);
    struct ptap_redirection redirections[3 + MORE] = {
        {first[1], second[1]}, {second[1], first[1]}, {first[0], first[0]}};
    for (int i = 0; i < MORE; i++)
        redirections[3 + i] = (struct ptap_redirection){first[1], second[1] + 1 + i};
    char script[200];
    snprintf(script, sizeof script,
             "cd /proc/$$/fd && echo a >>%d && echo b >>%d && test -e %d && echo c >>%d", second[1],
             first[1], first[0], second[1] + MORE);
    struct ptap_command *command;
    assert_ok(
        TRY_SHELL(&command, script, .redirections = redirections, .redirection_count = 3 + MORE));
    close(first[1]);
    close(second[1]);
    assert_ok(ptap_command_start(command, &error));
    assert_int_equal(status_of(command), 0);
    expect_output(first[0], "a\nc\n");
    expect_output(second[0], "b\n");
    ptap_command_close(command);
}

TEST(a_bad_folder_or_descriptor_is_named_at_the_open)
{
    const size_t before = count_open_descriptors();
    struct ptap_command *command;
    assert_fails(TRY_SHELL(&command, ":", .folder = "/no/such"), ENOENT, PTAP_REASON_COMMAND,
                 "/no/such");
    const struct ptap_redirection closed[] = {{2, 1}, {900, 2}}, twice[] = {{2, 1}, {1, 1}};
    assert_fails(TRY_SHELL(&command, ":", .redirections = closed, .redirection_count = 2), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "is not open");
    assert_fails(TRY_SHELL(&command, ":", .redirections = twice, .redirection_count = 2), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "twice");
    assert_int_equal(count_open_descriptors(), before);
}

TEST(a_command_s_descriptor_is_readable_from_its_end_on)
{
    struct ptap_command *command = open_command("true");
    struct pollfd ended = {ptap_command_fd(command, &error), POLLIN};
    assert_ok(ended.fd);
    assert_int_equal(poll(&ended, 1, 0), 0);
    assert_ok(ptap_command_start(command, &error));
    assert_int_equal(poll(&ended, 1, 60000), 1);
    assert_ok(ptap_command_wait(command, NULL, 0, &error));
    assert_int_equal(poll(&ended, 1, 0), 1);
    ptap_command_close(command);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_is_counted_from_its_exec_with_its_descendants),
        cmocka_unit_test(a_wait_gives_the_status_or_times_out),
        cmocka_unit_test(a_failed_exec_is_reported_and_is_no_count_of_zero),
        cmocka_unit_test(a_close_leaves_no_child_behind),
        cmocka_unit_test(a_command_that_is_killed_before_its_start_raises_no_sigpipe),
        cmocka_unit_test(a_forked_host_does_not_end_its_parent_s_command),
        cmocka_unit_test(a_command_ends_unrun_when_its_launcher_is_killed),
        cmocka_unit_test(the_host_s_handlers_do_not_run_in_a_waiting_command),
        cmocka_unit_test(a_command_gets_its_own_environment_folder_and_group),
        cmocka_unit_test(redirections_take_effect_together_on_any_number),
        cmocka_unit_test(a_bad_folder_or_descriptor_is_named_at_the_open),
        cmocka_unit_test(a_command_s_descriptor_is_readable_from_its_end_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
