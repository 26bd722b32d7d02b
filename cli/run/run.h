/*
 * One measurement from start to end: its target, its COMMAND, and the signals that end it.
 *
 *     int status = run_prepare(&run, &settings, arguments.command);
 *     ... open counters or a sampler on &run.target, and start them unless run.target.command ...
 *     if (status == 0 && (status = run_start(&run)) == 0)
 *         while (run_wait(&run, ptap_sampler_fd(sampler), -1))
 *             ... read until -EAGAIN ...
 *     ... stop, read the rest, and write the result ...
 *     return run_finish(&run, status);
 */
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include "options/target.h"

struct target_run {
    struct ptap_target target;        /* Has `command` only if that is what is measured. */
    struct ptap_command *command;     /* Or NULL. */
    struct number_list watched;       /* The processes or threads whose end ends the run. */
    struct ptap_sampler *descendants; /* Of a COMMAND that is measured, or NULL. */
    char *own_cgroup;                 /* The folder that was made for the COMMAND, or NULL. */
    size_t first_alive;
    uint64_t next_check, interrupted_at; /* By now_ns(). */
    bool started;
};

enum { NS_PER_MS = 1000000 };

/* CLOCK_MONOTONIC. */
uint64_t now_ns(void);

/*
 * Checks the settings, finds the processes of -P, forks the COMMAND (which may be NULL) and holds
 * it before its exec. From here on SIGINT, SIGTERM and SIGHUP end the run and not perftap, and
 * perftap alone may open as many descriptors as the hard limit allows. Returns 0, or says why not
 * and returns the status. Either way run_finish() must follow. The settings must outlive the run.
 */
int run_prepare(struct target_run *run, const struct target_settings *settings, char **command);
int run_prepare_with(struct target_run *run, const struct target_settings *settings, char **command,
                     const struct ptap_command_options *options);

/* Gets the processes called `name`. Returns 0, or says why not and returns the status. */
int list_processes(struct number_list *found, const char *name);

/* Lets the COMMAND exec. Returns 0, or says why not and returns the status, such as 127. */
int run_start(struct target_run *run);

/*
 * Says that the run is to last so many nanoseconds from now, or with 0 that it has no limit. The
 * caller still keeps the time, but the COMMAND is ended even if a write holds the caller up.
 */
void run_limit(uint64_t duration);

/*
 * Sleeps until `fd` is readable, a signal comes or `timeout` milliseconds pass, and may return
 * sooner. Either may be negative, for none. Returns false once the run is over: the COMMAND or the
 * watched processes have ended, or the user has interrupted it.
 */
bool run_wait(struct target_run *run, int fd, int timeout);

/* The same answer without sleeping, and with no system call unless something has happened. */
bool run_goes_on(struct target_run *run);

/* Whether SIGINT, SIGTERM or SIGHUP has come. */
bool was_interrupted(void);

/*
 * Ends a COMMAND that still runs, with its descendants, and releases the signals. Returns `status`
 * if it is not 0, or else the COMMAND's. One that we had to end, as at a time limit, gives 0.
 */
int run_finish(struct target_run *run, int status);

#endif
