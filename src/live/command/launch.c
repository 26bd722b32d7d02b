#include "live/command/launch.h"
#include "base/array.h"
#include "base/error.h"
#include "base/options.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STATUS_NOT_STARTED = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    PARENT_CHECK_MS = 200,
    COMMAND_FLAGS = PTAP_COMMAND_OWN_GROUP | PTAP_COMMAND_DEFAULT_SIGPIPE,
};

/* The parent prepares all that can fail, so that its error can name the cause. */
struct launch {
    char *const *argv;
    struct ptap_command_options options;
    pid_t owner;
    int folder;  /* Or -1. */
    int ends[2]; /* Of the gate: the parent's, and the child's. */
    /* A copy of each redirected descriptor. No redirection overwrites these or the child's end. */
    ARRAY(int) sources;
    int past_redirected;
};

/* Until the exec, a signal must not run the caller's handlers in the child. */
static void restore_signals(const sigset_t *mask)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            action.sa_handler != SIG_DFL)
            signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
}

/* Returns only with errno set. */
static void become_command(const struct launch *launch)
{
    if (launch->folder >= 0 && fchdir(launch->folder) < 0)
        return;
    for (size_t i = 0; i < launch->sources.count; i++)
        if (dup2(launch->sources.items[i], launch->options.redirections[i].to) < 0)
            return;
    if (launch->options.environment)
        environ = (char **)launch->options.environment;
    if (launch->options.flags & PTAP_COMMAND_DEFAULT_SIGPIPE)
        signal(SIGPIPE, SIG_DFL);
    execvp(launch->argv[0], launch->argv);
}

/* Another child of the owner may hold the gate open, so its end is not the only sign of death. */
static _Noreturn void run_child(const struct launch *launch)
{
    const int gate = launch->ends[1];
    while (poll(&(struct pollfd){.fd = gate, .events = POLLIN}, 1, PARENT_CHECK_MS) <= 0)
        if (getppid() != launch->owner && getppid() != 0) /* 0 is in another pid namespace. */
            _exit(STATUS_NOT_STARTED);
    char go;
    if (recv(gate, &go, sizeof go, 0) != sizeof go)
        _exit(STATUS_NOT_STARTED);
    become_command(launch);
    const int code = errno;
    send(gate, &code, sizeof code, MSG_NOSIGNAL);
    _exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static int check_redirections(struct launch *launch, struct ptap_error *error)
{
    const struct ptap_redirection *all = launch->options.redirections;
    if (launch->options.redirection_count > 0 && !all)
        return fail_invalid(error,
                            "the options have a count of redirections, but no array of them");
    for (size_t i = 0; i < launch->options.redirection_count; i++) {
        if (fcntl(all[i].from, F_GETFD) < 0)
            return fail_invalid(error, "cannot redirect descriptor %d: it is not open",
                                all[i].from);
        if (all[i].to < 0 || all[i].to >= MIN(sysconf(_SC_OPEN_MAX), INT_MAX) - 1)
            return fail_invalid(error, "cannot redirect to descriptor %d: that is out of range",
                                all[i].to);
        for (size_t j = 0; j < i; j++)
            if (all[j].to == all[i].to)
                return fail_invalid(error, "the command's descriptor %d is redirected twice",
                                    all[i].to);
        launch->past_redirected = MAX(launch->past_redirected, all[i].to + 1);
    }
    return 0;
}

static int open_descriptors(struct launch *launch, struct ptap_error *error)
{
    const char *name = launch->argv[0], *folder = launch->options.folder;
    if (folder && ((launch->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0 ||
                   faccessat(launch->folder, ".", X_OK, 0) < 0)) {
        const int code = errno;
        return fail(error, code, PTAP_REASON_COMMAND, "cannot run %s in the folder %s: %s", name,
                    folder, strerror(code));
    }
    if (!array_reserve(&launch->sources, launch->options.redirection_count))
        return fail_memory(error);
    for (size_t i = 0; i < launch->options.redirection_count; i++) {
        const int copy =
            fcntl(launch->options.redirections[i].from, F_DUPFD_CLOEXEC, launch->past_redirected);
        if (copy < 0)
            return fail_errno(error, "cannot launch %s", name);
        launch->sources.items[launch->sources.count++] = copy;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, launch->ends) < 0)
        return fail_errno(error, "cannot launch %s", name);
    const int end = launch->ends[1];
    if (end >= launch->past_redirected)
        return 0;
    launch->ends[1] = fcntl(end, F_DUPFD_CLOEXEC, launch->past_redirected);
    const int result = launch->ends[1] < 0 ? fail_errno(error, "cannot launch %s", name) : 0;
    close(end);
    return result;
}

static pid_t fork_child(struct launch *launch, struct ptap_error *error)
{
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    pid_t pid = fork();
    if (pid == 0) {
        close(launch->ends[0]);
        restore_signals(&mask);
        run_child(launch);
    }
    if (pid < 0)
        pid = fail_errno(error, "cannot launch %s", launch->argv[0]);
    else if (launch->options.flags & PTAP_COMMAND_OWN_GROUP)
        setpgid(pid, pid); /* Only fails for a child that has been killed. */
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return pid;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

pid_t ptap_launch(char *const argv[], const struct ptap_command_options *options, int *gate,
                  struct ptap_error *error)
{
    struct launch launch = {.argv = argv, .owner = getpid(), .folder = -1, .ends = {-1, -1}};
    int result;
    if ((result = ptap_options_copy(&launch.options, sizeof launch.options, options, "options",
                                    error)) >= 0 &&
        (result = ptap_options_check_flags(launch.options.flags, COMMAND_FLAGS, "options.flags",
                                           error)) >= 0 &&
        (result = check_redirections(&launch, error)) >= 0 &&
        (result = open_descriptors(&launch, error)) >= 0)
        result = fork_child(&launch, error);
    for (size_t i = 0; i < launch.sources.count; i++)
        close(launch.sources.items[i]);
    free(launch.sources.items);
    close_if_open(launch.folder);
    close_if_open(launch.ends[1]);
    if (result < 0)
        close_if_open(launch.ends[0]);
    *gate = launch.ends[0];
    return result;
}
