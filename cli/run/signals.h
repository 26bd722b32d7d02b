/*
 * The signals that end a run. Their handlers act on the COMMAND themselves, since perftap may be
 * held up in a write to a reader that has stopped reading.
 */
#ifndef CLI_RUN_SIGNALS_H
#define CLI_RUN_SIGNALS_H

#include <perftap/target.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    GRACE_MS = 1000, /* For a COMMAND to act on a signal, before it gets a harsher one. */
    STATUS_SIGNAL_BASE = 128,
};

/* From here on SIGINT, SIGTERM and SIGHUP end the run and not perftap. Returns -1 and errno. */
int catch_signals(void);

/*
 * Gives signals their usual meaning again. After an interruption they keep this one, so that a
 * signal that comes twice, as from timeout(1), does not cut the result off.
 */
void release_signals(void);

/* Passes signals on to a COMMAND that has started, and reaps it as soon as it ends. */
void follow_command(struct ptap_command *command);

/* Whether it has been reaped, so that ptap_command_wait() gives its status at once. */
bool command_has_ended(void);

/* Sends a signal to the COMMAND and its descendants. */
void signal_command(int number);

/* The last signal that perftap has sent to them of its own accord, or 0. */
int signal_sent(void);

/* Ends the COMMAND soon after so many nanoseconds, even if perftap is held up then. */
void end_command_after(uint64_t time);

/* The last of SIGINT, SIGTERM and SIGHUP that has come, or 0. */
int interruption(void);

/* Sleeps until `fd` is readable, a signal comes or `timeout` milliseconds pass. */
void doze(int fd, int timeout);
/* The same with a second descriptor. Returns whether that one is readable. */
bool doze_on_two(int fd, int other, int timeout);

#endif
