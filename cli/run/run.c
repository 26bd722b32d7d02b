#include "run/run.h"
#include "print/message.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CHECK_MS = 20,   /* Between looks at processes that are not our children. */
    GRACE_MS = 1000, /* For a COMMAND to act on a signal, before it gets a harsher one. */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

static const int caught_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
static struct sigaction former_actions[COUNT_OF(caught_signals)];

static volatile sig_atomic_t interruption, signal_to_pass_on, child_changed;
static int doorbell = -1; /* Keeps a signal that comes just before a sleep from being missed. */

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    (void)context;
    const int code = errno;
    if (number == SIGCHLD) {
        child_changed = true;
    } else {
        interruption = number;
        /* A terminal signals the COMMAND too, but a kill() may have been for us alone. */
        if (information->si_code != SI_KERNEL)
            signal_to_pass_on = number;
    }
    eventfd_write(doorbell, 1);
    errno = code;
}

static void catch_signals(void)
{
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
        sigaction(caught_signals[i], NULL, &former_actions[i]);
        const bool under_nohup =
            caught_signals[i] == SIGHUP && former_actions[i].sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(caught_signals[i], &action, NULL);
    }
}

bool was_interrupted(void)
{
    return interruption != 0;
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

static void doze(int fd, int timeout)
{
    struct pollfd fds[] = {{.fd = doorbell, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    eventfd_t rings;
    if (poll(fds, COUNT_OF(fds), timeout) > 0 && fds[0].revents)
        eventfd_read(doorbell, &rings);
}

static int find_processes(struct number_list *found, const char *name, bool wait)
{
    struct ptap_error error;
    for (bool has_told = false;;) {
        const int count = ptap_processes_find(name, found->items, found->count, &error);
        if (count < 0)
            return report_error(&error);
        const bool all_stored = (size_t)count <= found->count;
        found->count = (size_t)count;
        if (!all_stored) {
            found->items = allocated(reallocarray(found->items, found->count, sizeof(int)));
            continue;
        }
        if (count > 0)
            return 0;
        if (!wait || interruption)
            return failure("no process is called '%s'%s", name,
                           wait ? "" : "; add --wait to wait for one");
        if (!has_told)
            say("waiting for a process called '%s'", name);
        has_told = true;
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
        .cgroup = settings->cgroup,
        .command = names_target(settings) ? NULL : run->command,
    };
    if (!target->command && target->pid_count == 0)
        target->scope = settings->cgroup ? PTAP_SCOPE_CGROUP : PTAP_SCOPE_CPUS;
}

int run_prepare(struct target_run *run, const struct target_settings *settings, char **command)
{
    *run = (struct target_run){0};
    check_target(settings, command != NULL);
    set_descriptor_limit(false);
    if ((doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return failure("cannot watch for signals: %s", strerror(errno));
    catch_signals();
    if (settings->name) {
        const int status = find_processes(&run->watched, settings->name, settings->wait);
        if (status != 0)
            return status;
    }
    struct ptap_error error;
    if (command && ptap_command_open(&run->command, command, &error) < 0)
        return report_error(&error);
    set_descriptor_limit(true);
    describe_target(run, settings);
    return 0;
}

int run_start(struct target_run *run)
{
    struct ptap_error error;
    if (run->command && interruption)
        return STATUS_SIGNAL_BASE + interruption;
    if (!run->command || ptap_command_start(run->command, &error) == 0) {
        run->started = true;
        return 0;
    }
    const int status = report_error(&error);
    if (error.reason != PTAP_REASON_COMMAND)
        return status;
    return error.code == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* A zombie has ended, unless it is the first thread of a process whose others run on. */
static bool is_alive(pid_t id, bool is_thread)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", (int)id);
    FILE *status = fopen(line, "re");
    if (!status)
        return kill(id, 0) == 0 || errno != ESRCH;
    bool runs = false, has_others = false;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "State:\t", strlen("State:\t")) == 0)
            runs = !strchr("ZX", line[strlen("State:\t")]);
        if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
            has_others = strtol(line + strlen("Threads:"), NULL, 10) > 1;
    }
    fclose(status);
    return runs || (has_others && !is_thread);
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

static bool command_goes_on(struct target_run *run)
{
    if (child_changed) {
        child_changed = false;
        if (ptap_command_wait(run->command, NULL, 0, NULL) != -EAGAIN) {
            child_changed = true;
            return false;
        }
    }
    if (!interruption)
        return true;
    if (signal_to_pass_on)
        kill(ptap_command_pid(run->command), signal_to_pass_on);
    signal_to_pass_on = 0;
    if (!run->interrupted_at)
        run->interrupted_at = now_ns();
    return now_ns() - run->interrupted_at < (uint64_t)GRACE_MS * NS_PER_MS;
}

bool run_goes_on(struct target_run *run)
{
    return run->command ? command_goes_on(run) : !interruption && watched_go_on(run);
}

bool run_wait(struct target_run *run, int fd, int timeout)
{
    if (!run_goes_on(run))
        return false;
    const bool must_look = run->command ? interruption : run->watched.count > 0;
    doze(fd, must_look && (timeout < 0 || timeout > CHECK_MS) ? CHECK_MS : timeout);
    return run_goes_on(run);
}

static int wait_for(struct ptap_command *command, int *status, int timeout)
{
    int result;
    while ((result = ptap_command_wait(command, status, timeout, NULL)) == -EINTR)
        continue;
    return result;
}

/* Events hang up a moment before their process can be reaped, hence the first short wait. */
static int end_command(struct ptap_command *command)
{
    enum { EXIT_MS = 100 };
    int status = 0, sent = 0;
    int result = wait_for(command, &status, EXIT_MS);
    if (result == -EAGAIN && kill(ptap_command_pid(command), sent = SIGTERM) == 0)
        result = wait_for(command, &status, GRACE_MS);
    if (result == -EAGAIN && kill(ptap_command_pid(command), sent = SIGKILL) == 0)
        result = wait_for(command, &status, -1);
    if (result < 0)
        return failure("cannot learn how the command ended: %s", strerror(-result));
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return WTERMSIG(status) == sent && !interruption ? 0 : STATUS_SIGNAL_BASE + WTERMSIG(status);
}

int run_finish(struct target_run *run, int status)
{
    const int command_status = run->command && run->started ? end_command(run->command) : 0;
    ptap_command_close(run->command);
    free(run->watched.items);
    *run = (struct target_run){0};
    if (doorbell >= 0) {
        for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
            sigaction(caught_signals[i], &former_actions[i], NULL);
        close(doorbell);
        doorbell = -1;
    }
    return status != 0 ? status : command_status;
}
