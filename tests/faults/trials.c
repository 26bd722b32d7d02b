/* To debug trial N, set FAULT=N, follow the child in gdb, and break at take_fault(). */
#include "faults/faults.h"
#include "support/test.h"
#include "support/work.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TRIAL_SECONDS = 60, NO_SECCOMP = 77, MOST_COMPLAINTS = 20 };

/* What a trial's process shares with the test's. */
static struct trial {
    size_t chosen; /* The chance at which to fail. */
    atomic_size_t chances;
    const char *fault; /* What was failed, or NULL if the work ended first. */
    const char *complaint;
    bool finished;
    int result;
    struct ptap_error error;
} * trial;

static bool in_trial;
static atomic_bool working;

/* A place for a debugger's breakpoint. */
static __attribute__((noinline)) void take_fault(const char *name)
{
    trial->fault = name;
}

bool fault_is_due(const char *name)
{
    if (!working || trial->chances++ != trial->chosen)
        return false;
    take_fault(name);
    return true;
}

bool faults_end(void)
{
    working = false;
    return in_trial;
}

int explained(int result, struct ptap_error *problem)
{
    if (result < 0)
        *problem = (struct ptap_error){.code = result, .message = "a call without an error failed"};
    return result;
}

void trial_failed(const char *how)
{
    if (!in_trial)
        fail_test("%s, without a fault", how);
    trial->complaint = how;
    _exit(1);
}

static size_t count_file_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps);
    size_t count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        count += strchr(line, '/') || strstr(line, "[perf_event]");
    fclose(maps);
    return count;
}

static _Noreturn void run_trial(scenario *work)
{
    /* cmocka's handlers would go on to the next test in this process. */
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    in_trial = true;
    alarm(TRIAL_SECONDS);
    if (!system_calls_watch())
        _exit(NO_SECCOMP);
    const size_t descriptors = count_open_descriptors(), mappings = count_file_mappings();

    /* The C library keeps what it reads of the time zone. */
    setenv("TZ", "UTC0", 1);
    tzset();
    allocations_watch();
    working = true;
    const int result = trial->result = work(&trial->error);
    faults_end();

    if (allocations_leaked())
        trial_failed("leaked memory");
    if (count_open_descriptors() != descriptors)
        trial_failed("leaked a descriptor, or closed another's");
    if (count_file_mappings() != mappings)
        trial_failed("leaked a mapping");
    if (waitpid(-1, NULL, WNOHANG) >= 0)
        trial_failed("left a child");
    if (result < 0 && !trial->fault)
        trial_failed("failed without a fault");
    if (result < 0 && (trial->error.code != result || !trial->error.message[0]))
        trial_failed("failed without filling in the error");
    trial->finished = true;
    _exit(0);
}

/* Returns what went wrong, or NULL. */
static const char *try_fault(scenario *work, size_t chosen)
{
    *trial = (struct trial){.chosen = chosen};
    const pid_t child = fork();
    require(child >= 0);
    if (child == 0)
        run_trial(work);
    int status;
    require(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        return strsignal(WTERMSIG(status));
    if (WEXITSTATUS(status) == NO_SECCOMP)
        skip_because("failing system calls takes seccomp's notifications, from Linux 5.5");
    return trial->finished ? NULL : trial->complaint ? trial->complaint : "exited";
}

void survives_each_fault(void **state)
{
    scenario *work = *(scenario **)*state;
    if (!trial)
        trial =
            mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(trial != MAP_FAILED);

    /* What libc and others set up once and keep is not a leak. */
    assert_ok(work(&error));

    const char *only = getenv("FAULT");
    size_t chosen = only ? strtoul(only, NULL, 10) : 0, errors = 0, complaints = 0;
    do {
        const char *complaint = try_fault(work, chosen);
        errors += trial->result < 0;
        if (complaint && complaints++ < MOST_COMPLAINTS)
            print_error("fault %zu, in %s: %s (%s)\n", chosen,
                        trial->fault ? trial->fault : "nothing", complaint, trial->error.message);
        chosen++;
    } while (trial->fault && !only);

    print_message("%zu faults, of which %zu came back as errors\n", chosen - 1, errors);
    assert_int_equal(complaints, 0);
    assert_true(errors > 0);
}
