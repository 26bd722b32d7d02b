#include "stacks/runtimes/attach.h"
#include "base/sysfs.h"
#include "stacks/files.h"
#include "stacks/runtimes/runtimes.h"
#include "stacks/symbols/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The protocol's version, the operation, and its three arguments. */
static const char command[] = "1\0jcmd\0Compiler.perfmap\0\0";

static void give_up(struct attach_request *request, const char *problem)
{
    request->state = ATTACH_FAILED;
    request->problem = problem;
}

static void give_up_on_errno(struct attach_request *request)
{
    if (errno == ESRCH || errno == ENOENT || errno == EPIPE || errno == ECONNRESET)
        request->state = ATTACH_NOT_NOW;
    else
        give_up(request, errno == EACCES || errno == EPERM ? "only its own user or root may ask it"
                                                           : ptap_file_problem(errno));
}

/* Whether one of the pieces of a file under /proc/PID has this text. */
static bool has_text(uint32_t pid, const char *name, int separator, const char *text)
{
    FILE *file = ptap_sysfs_open_file("/proc/%u/%s", pid, name);
    char *piece = NULL;
    size_t size;
    bool is_found = false;
    while (file && !is_found && getdelim(&piece, &size, separator, file) > 0)
        is_found = strstr(piece, text);
    free(piece);
    if (file)
        fclose(file);
    return is_found;
}

/* SIGQUIT ends a process that does not catch it, and the pid may be another process's by now. */
static bool can_take_signal(uint32_t pid)
{
    char *status;
    if (!has_text(pid, "maps", '\n', "/libjvm.so") ||
        ptap_sysfs_read(&status, "/proc/%u/status", pid) < 0)
        return false;
    const char *caught = strstr(status, "\nSigCgt:"), *state = strstr(status, "\nState:\t");
    const bool can = caught &&
                     strtoull(caught + strlen("\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1 &&
                     state && strchr("RSD", state[strlen("\nState:\t")]);
    free(status);
    return can;
}

static const char *file_name(const struct attach_request *request, struct path *name)
{
    return ptap_path_format(name, ".attach_pid%u", request->own_pid);
}

/* A JVM that will not open its socket would print all its threads' stacks instead. */
static void ask_for_socket(struct attach_request *request)
{
    static const char refusal[] = "-XX:+DisableAttachMechanism";
    if (has_text(request->pid, "cmdline", '\0', refusal) ||
        has_text(request->pid, "environ", '\0', refusal)) {
        give_up(request, "it runs with -XX:+DisableAttachMechanism");
        return;
    }
    struct path name;
    request->state = ATTACH_NOT_NOW;
    if (!can_take_signal(request->pid))
        return;
    request->has_made_file =
        mknodat(request->folder, file_name(request, &name), S_IFREG | 0600, 0) == 0;
    if (!request->has_made_file && errno == EEXIST)
        return; /* Another tool is asking. */
    if (request->has_made_file && kill((pid_t)request->pid, SIGQUIT) == 0)
        request->state = ATTACH_AWAITS_SOCKET;
    else
        give_up_on_errno(request);
}

/* Anyone can make a socket in /tmp, so the command goes only to the JVM itself. */
static void send_command(struct attach_request *request)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(request->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        peer.pid != (pid_t)request->pid)
        give_up(request, "another process has its socket");
    else if (send(request->socket, command, sizeof command, MSG_NOSIGNAL) < 0)
        give_up_on_errno(request);
    else
        request->state = ATTACH_AWAITS_ANSWER;
}

/* False if the JVM has no socket yet. A link in its place is not followed. */
static bool try_socket(struct attach_request *request)
{
    struct path name;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int place =
        openat(request->folder, ptap_path_format(&name, ".java_pid%u", request->own_pid),
               O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (place < 0 && errno == ENOENT)
        return false;
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", place);
    if (place >= 0 &&
        (request->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) >= 0 &&
        connect(request->socket, (const struct sockaddr *)&address, sizeof address) == 0)
        send_command(request);
    else if (errno == ECONNREFUSED || errno == EAGAIN)
        request->state = ATTACH_NOT_NOW;
    else
        give_up_on_errno(request);
    if (place >= 0)
        close(place);
    return true;
}

void ptap_attach_begin(struct attach_request *request, uint32_t pid)
{
    struct path path;
    *request = (struct attach_request){.pid = pid, .own_pid = ptap_jit_own_pid(pid), .socket = -1};
    request->folder = open(ptap_path_format(&path, "/proc/%u/root/tmp", pid),
                           O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (request->folder < 0)
        give_up_on_errno(request);
    else if (!try_socket(request))
        ask_for_socket(request);
}

/* The answer comes once the map is written, and starts with a line that has 0 for success. */
static void read_answer(struct attach_request *request)
{
    char answer[2];
    const ssize_t size = recv(request->socket, answer, sizeof answer, 0);
    if (size < 0 && errno != EAGAIN)
        give_up_on_errno(request);
    else if (size == 0)
        request->state = ATTACH_NOT_NOW;
    else if (size > 0 && answer[0] == '0')
        request->state = ATTACH_ANSWERED;
    else if (size > 0)
        give_up(request, "it does not know Compiler.perfmap, which came with JDK 16");
}

void ptap_attach_go_on(struct attach_request *request)
{
    if (request->state == ATTACH_AWAITS_ANSWER)
        read_answer(request);
    else if (request->state == ATTACH_AWAITS_SOCKET && !try_socket(request) &&
             !can_take_signal(request->pid))
        request->state = ATTACH_NOT_NOW;
}

void ptap_attach_end(struct attach_request *request)
{
    struct path name;
    if (request->state == ATTACH_IDLE)
        return;
    if (request->has_made_file)
        unlinkat(request->folder, file_name(request, &name), 0);
    if (request->socket >= 0)
        close(request->socket);
    if (request->folder >= 0)
        close(request->folder);
    *request = (struct attach_request){0};
}
