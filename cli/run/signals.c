#include "run/signals.h"
#include "print/output.h"
#include "run/family.h"
#include "run/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    /* A run that is not held up has ended its COMMAND by then, with two graces. */
    ALARM_MS = 2 * GRACE_MS + 500,
    ECHO_MS = 100, /* A signal this soon after the first is the same one, by another way. */
};

static const int caught_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGALRM};
static struct sigaction former_actions[COUNT_OF(caught_signals)];

static int doorbell = -1; /* Keeps a signal that comes just before a sleep from being missed. */
static struct ptap_command *_Atomic running; /* The COMMAND, from its start until it is reaped. */
static volatile sig_atomic_t last_interruption, last_sent, alarm_is_ours;

/* Only the handlers use these, and they do not interrupt each other. */
static uint64_t interrupted_at;
static unsigned alarms_since;
static bool was_repeated;

static void set_alarm(uint64_t first_ms)
{
    const struct itimerval timer = {
        .it_value = {(time_t)(first_ms / 1000), (suseconds_t)(first_ms % 1000 * 1000)},
        .it_interval = {ALARM_MS / 1000, (suseconds_t)(ALARM_MS % 1000) * 1000}};
    alarm_is_ours = first_ms > 0;
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* say() is not for a handler, and would wait if standard error is what is held up. */
static void say_at_once(const char *line)
{
    if (!is_held_up(STDERR_FILENO) && write(STDERR_FILENO, line, strlen(line)) < 0)
        return;
}

static _Noreturn void give_up(void)
{
    signal_family(running, SIGKILL);
    if (running)
        ptap_command_wait(running, NULL, GRACE_MS, NULL);
    say_at_once("perftap: ended by a signal before the result was complete\n");
    _exit(STATUS_SIGNAL_BASE + last_interruption);
}

static void reap_command(void)
{
    if (running && ptap_command_wait(running, NULL, 0, NULL) != -EAGAIN)
        running = NULL;
}

static void on_interruption(int number, const siginfo_t *information)
{
    const bool is_first = last_interruption == 0;
    last_interruption = number;
    if (is_first) {
        interrupted_at = now_ns();
        set_alarm(ALARM_MS);
    }
    was_repeated |= now_ns() - interrupted_at > (uint64_t)ECHO_MS * NS_PER_MS;
    /* A terminal signals the COMMAND too, but a kill() may have been for us alone. */
    if (information->si_code != SI_KERNEL)
        signal_family(running, number);
    if (alarms_since > 0)
        give_up();
}

/* One Ctrl-C waits for a reader as long as it takes, since a pager's user may want the rest. */
static void on_alarm(void)
{
    signal_command(last_interruption || last_sent ? SIGKILL : SIGTERM);
    if (!last_interruption)
        return;
    alarms_since++;
    if (!output_is_held_up())
        return;
    if (was_repeated || (alarms_since > 1 && last_interruption != SIGINT))
        give_up();
    else if (alarms_since == 1)
        say_at_once("perftap: waiting for the output to be read; another signal gives up\n");
}

static void on_signal(int number, siginfo_t *information, __attribute__((unused)) void *context)
{
    const int code = errno;
    if (number == SIGCHLD)
        reap_command();
    else if (number == SIGALRM && alarm_is_ours)
        on_alarm();
    else
        on_interruption(number, information);
    eventfd_write(doorbell, 1);
    errno = code;
}

int catch_signals(void)
{
    if (doorbell >= 0)
        return 0;
    if ((doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return -1;
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    sigfillset(&action.sa_mask);
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
        sigaction(caught_signals[i], NULL, &former_actions[i]);
        const bool under_nohup =
            caught_signals[i] == SIGHUP && former_actions[i].sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(caught_signals[i], &action, NULL);
        sigaddset(&caught, caught_signals[i]);
    }
    return sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

void release_signals(void)
{
    running = NULL;
    last_sent = 0;
    forget_family();
    if (doorbell < 0 || last_interruption)
        return;
    if (alarm_is_ours)
        set_alarm(0);
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
        sigaction(caught_signals[i], &former_actions[i], NULL);
    close(doorbell);
    doorbell = -1;
}

/* Either signal may have come during the exec. */
void follow_command(struct ptap_command *command)
{
    const int missed = last_interruption;
    running = command;
    if (missed)
        signal_family(running, missed);
    raise(SIGCHLD);
}

bool command_has_ended(void)
{
    return !running;
}

void signal_command(int number)
{
    last_sent = number;
    signal_family(running, number);
}

int signal_sent(void)
{
    return last_sent;
}

void end_command_after(uint64_t time)
{
    if (!last_interruption && time / NS_PER_MS < INT32_MAX)
        set_alarm(time / NS_PER_MS + ALARM_MS);
}

int interruption(void)
{
    return last_interruption;
}

void doze(int fd, int timeout)
{
    doze_on_two(fd, -1, timeout);
}

bool doze_on_two(int fd, int other, int timeout)
{
    struct pollfd fds[] = {{doorbell, POLLIN}, {fd, POLLIN}, {other, POLLIN}};
    eventfd_t rings;
    if (poll(fds, COUNT_OF(fds), timeout) > 0 && fds[0].revents)
        eventfd_read(doorbell, &rings);
    return fds[2].revents;
}
