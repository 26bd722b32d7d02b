#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "live/command/launch.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CHECK_MS = 5 }; /* Where there is no descriptor for the process. */

struct ptap_command {
    pid_t pid, owner;
    int gate;    /* A byte lets the child exec, and an errno comes back. -1 once started. */
    int process; /* Its pidfd, or the negative errno of opening one. */
    int status;
    bool ended;
    char name[];
};

static int open_process(pid_t pid)
{
#ifdef SYS_pidfd_open
    const int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? as_failure(errno) : fd;
#else
    return -ENOSYS;
#endif
}

int ptap_command_open_with(struct ptap_command **command, char *const argv[],
                           const struct ptap_command_options *options, struct ptap_error *error)
{
    *command = NULL;
    if (!argv || !argv[0])
        return fail_invalid(error, "the command is empty; name a program to run");
    const size_t name_size = strlen(argv[0]) + 1;
    struct ptap_command *opened = calloc(1, sizeof *opened + name_size);
    if (!opened)
        return fail_memory(error);
    memcpy(opened->name, argv[0], name_size);
    opened->owner = getpid();
    opened->pid = ptap_launch(argv, options, &opened->gate, error);
    if (opened->pid < 0) {
        const int result = opened->pid;
        free(opened);
        return result;
    }
    opened->process = open_process(opened->pid);
    *command = opened;
    return 0;
}

int ptap_command_open(struct ptap_command **command, char *const argv[], struct ptap_error *error)
{
    return ptap_command_open_with(command, argv, NULL, error);
}

void ptap_command_close(struct ptap_command *command)
{
    if (!command)
        return;
    if (command->gate >= 0)
        close(command->gate);
    command->gate = -1;
    /* The id is only ours to signal while it is a child that nobody has reaped. */
    if (command->owner == getpid() && ptap_command_wait(command, NULL, 0, NULL) == -EAGAIN) {
        kill(command->pid, SIGKILL);
        while (ptap_command_wait(command, NULL, -1, NULL) == -EINTR)
            continue;
    }
    if (command->process >= 0)
        close(command->process);
    free(command);
}

pid_t ptap_command_pid(const struct ptap_command *command)
{
    return command->pid;
}

int ptap_command_fd(const struct ptap_command *command, struct ptap_error *error)
{
    if (command->process >= 0)
        return command->process;
    if (command->process == -ENOSYS)
        return fail(error, ENOSYS, PTAP_REASON_OLD_KERNEL,
                    "a descriptor for a process needs Linux 5.3");
    errno = -command->process;
    return fail_errno(error, "cannot get a descriptor for %s", command->name);
}

static int fail_exec(const struct ptap_command *command, int code, struct ptap_error *error)
{
    const char *remedy = "";
    if (code == ENOENT && strchr(command->name, ' '))
        remedy = "; if that is a program and its arguments, give each as a word of its own";
    else if (code == ENOENT && access(command->name, X_OK) == 0)
        remedy = strchr(command->name, '/') ? "; the interpreter or loader that it names is missing"
                                            : "; for the one in this folder, put ./ before it";
    else if (code == ENOENT)
        remedy = strchr(command->name, '/') ? "; check the path" : "; check the name and PATH";
    else if (code == EACCES)
        remedy = "; check that it is a file with execute permission";
    return fail(error, code, PTAP_REASON_COMMAND, "cannot run %s: %s%s", command->name,
                strerror(code), remedy);
}

int ptap_command_start(struct ptap_command *command, struct ptap_error *error)
{
    if (command->gate < 0)
        return fail_invalid(error, "%s has been started already", command->name);
    int code = 0;
    ssize_t size = send(command->gate, "", 1, MSG_NOSIGNAL);
    if (size > 0)
        while ((size = recv(command->gate, &code, sizeof code, MSG_WAITALL)) < 0 && errno == EINTR)
            continue;
    int result = 0;
    if (size < 0 && (errno == EPIPE || errno == ECONNRESET))
        result = fail(error, ESRCH, PTAP_REASON_NO_TARGET, "%s was killed before it could start",
                      command->name);
    else if (size < 0)
        result = fail_errno(error, "cannot start %s", command->name);
    else if (size > 0)
        result = fail_exec(command, code, error);
    close(command->gate);
    command->gate = -1;
    return result;
}

/* Returns -1 and errno for a signal. It may return early. */
static int sleep_until_exit(const struct ptap_command *command, int timeout)
{
    struct pollfd process = {.fd = command->process, .events = POLLIN};
    return poll(&process, 1, process.fd < 0 ? MIN(timeout, EXIT_CHECK_MS) : timeout);
}

int ptap_command_wait(struct ptap_command *command, int *status, int timeout,
                      struct ptap_error *error)
{
    if (timeout < 0 && command->gate >= 0 && !command->ended)
        return fail_invalid(error, "%s would never end; start it first", command->name);
    const uint64_t deadline = monotonic_ns() + (uint64_t)MAX(timeout, 0) * NS_PER_MS;
    while (!command->ended) {
        const pid_t reaped = waitpid(command->pid, &command->status, timeout < 0 ? 0 : WNOHANG);
        if (reaped < 0)
            return fail_errno(error, "cannot wait for %s", command->name);
        if ((command->ended = reaped > 0))
            break;
        const uint64_t now = monotonic_ns();
        if (now >= deadline)
            return fail(error, EAGAIN, PTAP_REASON_NONE, "%s is still running", command->name);
        if (sleep_until_exit(command, (int)((deadline - now - 1) / NS_PER_MS + 1)) < 0)
            return fail_errno(error, "cannot wait for %s", command->name);
    }
    if (status)
        *status = command->status;
    return 0;
}
