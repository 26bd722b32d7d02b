#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"

#include <perftap/target.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_STARTED = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    PARENT_CHECK_MS = 200,
    EXIT_CHECK_MS = 5, /* Before Linux 5.3, which has descriptors for processes. */
};

struct ptap_command {
    pid_t pid, owner;
    int gate; /* A byte lets the child exec, and an errno comes back. -1 once started. */
    int status;
    bool ended;
    char name[];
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

/* Another child of the owner may hold the gate open, so its end is not the only sign of death. */
static _Noreturn void run_child(int gate, pid_t owner, char *const argv[])
{
    while (poll(&(struct pollfd){.fd = gate, .events = POLLIN}, 1, PARENT_CHECK_MS) <= 0)
        if (getppid() != owner && getppid() != 0) /* 0 is a parent in another pid namespace. */
            _exit(STATUS_NOT_STARTED);
    char go;
    if (recv(gate, &go, sizeof go, 0) != sizeof go)
        _exit(STATUS_NOT_STARTED);
    execvp(argv[0], argv);
    const int code = errno;
    send(gate, &code, sizeof code, MSG_NOSIGNAL);
    _exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static int launch(struct ptap_command *command, char *const argv[], struct ptap_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot launch %s", argv[0]);
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    command->owner = getpid();
    command->pid = fork();
    if (command->pid == 0) {
        close(ends[0]);
        restore_signals(&mask);
        run_child(ends[1], command->owner, argv);
    }
    const int result = command->pid < 0 ? fail_errno(error, "cannot launch %s", argv[0]) : 0;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (result < 0)
        close(ends[0]);
    command->gate = ends[0];
    return result;
}

int ptap_command_open(struct ptap_command **command, char *const argv[], struct ptap_error *error)
{
    *command = NULL;
    if (!argv || !argv[0])
        return fail_invalid(error, "the command is empty; name a program to run");
    const size_t name_size = strlen(argv[0]) + 1;
    struct ptap_command *opened = calloc(1, sizeof *opened + name_size);
    if (!opened)
        return fail_memory(error);
    memcpy(opened->name, argv[0], name_size);
    const int result = launch(opened, argv, error);
    if (result < 0)
        free(opened);
    else
        *command = opened;
    return result;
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
    free(command);
}

pid_t ptap_command_pid(const struct ptap_command *command)
{
    return command->pid;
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
static int sleep_until_exit(pid_t pid, int timeout)
{
    struct pollfd process = {.fd = -1, .events = POLLIN};
#ifdef SYS_pidfd_open
    process.fd = (int)syscall(SYS_pidfd_open, pid, 0);
#endif
    const int result = poll(&process, 1, process.fd < 0 ? MIN(timeout, EXIT_CHECK_MS) : timeout);
    const int code = errno;
    if (process.fd >= 0)
        close(process.fd);
    errno = code;
    return result;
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
        if (sleep_until_exit(command->pid, (int)((deadline - now - 1) / NS_PER_MS + 1)) < 0)
            return fail_errno(error, "cannot wait for %s", command->name);
    }
    if (status)
        *status = command->status;
    return 0;
}
