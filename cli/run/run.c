#include "run/run.h"
#include "print/message.h"
#include "run/descendants.h"
#include "run/family.h"
#include "run/own_cgroup.h"
#include "run/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CHECK_MS = 20, /* Between looks at processes that are not our children. */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

bool was_interrupted(void)
{
    return interruption() != 0;
}

/* The COMMAND is forked under the limit that we were given, since select() breaks above it. */
static void set_descriptor_limit(bool raised)
{
    static struct rlimit given;
    if (given.rlim_max == 0 && getrlimit(RLIMIT_NOFILE, &given) < 0)
        return;
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){raised ? given.rlim_max : given.rlim_cur, given.rlim_max});
}

int list_processes(struct number_list *found, const char *name)
{
    for (struct ptap_error error;;) {
        const int count = ptap_processes_find(name, found->items, found->count, &error);
        if (count < 0)
            return report_error(&error);
        const bool all_stored = (size_t)count <= found->count;
        found->count = (size_t)count;
        if (all_stored)
            return 0;
        found->items = allocated(reallocarray(found->items, found->count, sizeof(int)));
    }
}

static int find_processes(struct number_list *found, const char *name, bool wait)
{
    for (bool has_told = false;; has_told = true) {
        const int status = list_processes(found, name);
        if (status != 0 || found->count > 0)
            return status;
        if (!wait || interruption())
            return failure("no process is called '%s'%s", name,
                           wait ? "" : "; add --wait to wait for one");
        if (!has_told)
            say("waiting for a process called '%s'", name);
        doze(-1, CHECK_MS);
    }
}

static void describe_target(struct target_run *run, const struct target_settings *settings)
{
    struct ptap_target *target = &run->target;
    const struct number_list *ids = settings->tids.count ? &settings->tids : &settings->pids;
    if (ids->count > 0) {
        const size_t size = ids->count * sizeof *ids->items;
        run->watched.items = memcpy(allocated(malloc(size)), ids->items, size);
        run->watched.count = ids->count;
    }
    *target = (struct ptap_target){
        .size = sizeof *target,
        .scope = settings->tids.count ? PTAP_SCOPE_THREAD : PTAP_SCOPE_TREE,
        .pids = run->watched.items,
        .pid_count = run->watched.count,
        .cpus = settings->cpus.items,
        .cpu_count = settings->cpus.count,
        .cgroup = run->own_cgroup ? run->own_cgroup : settings->cgroup,
        .flags = settings->descendants ? PTAP_TARGET_DESCENDANTS : 0,
        .command = names_target(settings) || run->own_cgroup ? NULL : run->command,
    };
    if (!target->command && target->pid_count == 0)
        target->scope = target->cgroup ? PTAP_SCOPE_CGROUP : PTAP_SCOPE_CPUS;
}

int run_prepare(struct target_run *run, const struct target_settings *settings, char **command)
{
    return run_prepare_with(run, settings, command, NULL);
}

int run_prepare_with(struct target_run *run, const struct target_settings *settings, char **command,
                     const struct ptap_command_options *options)
{
    *run = (struct target_run){0};
    check_target(settings, command != NULL);
    set_descriptor_limit(false);
    if (catch_signals() < 0)
        return failure("cannot watch for signals: %s", strerror(errno));
    if (settings->name && !settings->is_sought_later) {
        const int status = find_processes(&run->watched, settings->name, settings->wait);
        if (status != 0)
            return status;
    }
    struct ptap_error error;
    if (command && ptap_command_open_with(&run->command, command, options, &error) < 0)
        return report_error(&error);
    set_descriptor_limit(true);
    const int status = settings->own_cgroup
                           ? make_own_cgroup(&run->own_cgroup, ptap_command_pid(run->command))
                           : 0;
    describe_target(run, settings);
    return status;
}

int run_start(struct target_run *run)
{
    struct ptap_error error;
    if (run->command && interruption())
        return STATUS_SIGNAL_BASE + interruption();
    if (run->target.command)
        run->descendants = watch_descendants(&run->target);
    if (!run->command || ptap_command_start(run->command, &error) == 0) {
        run->started = true;
        if (run->command)
            follow_command(run->command);
        return 0;
    }
    const int status = report_error(&error);
    if (error.reason != PTAP_REASON_COMMAND)
        return status;
    return error.code == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static bool watched_go_on(struct target_run *run)
{
    if (run->watched.count == 0)
        return true;
    if (now_ns() >= run->next_check) {
        run->next_check = now_ns() + (uint64_t)CHECK_MS * NS_PER_MS;
        const bool of_threads = run->target.scope == PTAP_SCOPE_THREAD;
        while (run->first_alive < run->watched.count &&
               !is_alive(run->watched.items[run->first_alive], of_threads))
            run->first_alive++;
    }
    return run->first_alive < run->watched.count;
}

static bool follows_descendants(const struct target_run *run)
{
    return run->target.command && run->target.flags & PTAP_TARGET_DESCENDANTS;
}

static bool command_goes_on(struct target_run *run)
{
    if (command_has_ended())
        return follows_descendants(run) && !interruption() &&
               descendants_run_on(run->descendants, 0);
    if (!interruption())
        return true;
    if (!run->interrupted_at)
        run->interrupted_at = now_ns();
    return now_ns() - run->interrupted_at < (uint64_t)GRACE_MS * NS_PER_MS;
}

void run_limit(uint64_t duration)
{
    if (duration > 0)
        end_command_after(duration);
}

bool run_goes_on(struct target_run *run)
{
    return run->command ? command_goes_on(run) : !interruption() && watched_go_on(run);
}

/* Returns a descriptor that the next watched process's end makes readable. A thread has none. */
static int open_next_end(const struct target_run *run)
{
    return run->command || run->watched.count == 0 || run->target.scope == PTAP_SCOPE_THREAD
               ? -1
               : (int)syscall(SYS_pidfd_open, run->watched.items[run->first_alive], 0);
}

bool run_wait(struct target_run *run, int fd, int timeout)
{
    if (!run_goes_on(run))
        return false;
    const int end = open_next_end(run);
    const bool must_look =
        run->command ? interruption() || command_has_ended() : run->watched.count > 0 && end < 0;
    if (doze_on_two(fd, end, must_look && (timeout < 0 || timeout > CHECK_MS) ? CHECK_MS : timeout))
        run->next_check = 0;
    if (end >= 0)
        close(end);
    return run_goes_on(run);
}

/* Returns whether the COMMAND, and all who got a signal with it, have ended within the time. */
static bool all_end_within(int milliseconds)
{
    const uint64_t deadline = now_ns() + (uint64_t)milliseconds * NS_PER_MS;
    while (!command_has_ended() || family_runs_on()) {
        if (now_ns() >= deadline)
            return false;
        doze(-1, CHECK_MS);
    }
    return true;
}

/* Events hang up a moment before their process can be reaped, hence the first short wait. */
static int end_command(struct target_run *run)
{
    enum { EXIT_MS = 100 };
    if (!all_end_within(EXIT_MS)) {
        signal_command(SIGTERM);
        if (!all_end_within(GRACE_MS))
            signal_command(SIGKILL);
        if (!all_end_within(GRACE_MS) && !command_has_ended() &&
            kill(ptap_command_pid(run->command), 0) < 0)
            say("the command now runs as another user, so perftap cannot end it and waits for it");
    }
    while (!command_has_ended())
        doze(-1, -1);
    int status;
    const int result = ptap_command_wait(run->command, &status, 0, NULL);
    if (result < 0)
        return failure("cannot learn how the command ended: %s", strerror(-result));
    /* A JVM or a shell that catches a signal exits with the status that stands for it. */
    const int code =
        WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
    const int number = code - STATUS_SIGNAL_BASE;
    const bool by_us = signal_sent() && (number == SIGTERM || number == signal_sent());
    return by_us && !interruption() ? 0 : code;
}

/* The other commands of a pipeline are often a moment from their own end. */
static void tell_of_descendants(const struct target_run *run)
{
    static bool has_told;
    if (has_told || !descendants_run_on(run->descendants, CHECK_MS))
        return;
    has_told = true;
    say("the command has ended, but has descendants that run on unmeasured%s",
        follows_descendants(run) || signal_sent() || interruption()
            ? ""
            : "; --descendants follows them to their end");
}

int run_finish(struct target_run *run, int status)
{
    const int command_status = run->command && run->started ? end_command(run) : 0;
    if (run->started)
        tell_of_descendants(run);
    ptap_sampler_close(run->descendants);
    release_signals();
    ptap_command_close(run->command);
    remove_own_cgroup(run->own_cgroup);
    free(run->watched.items);
    *run = (struct target_run){0};
    return status != 0 ? status : command_status;
}
