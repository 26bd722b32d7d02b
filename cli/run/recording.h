/* Recording a target, for `record` and for the commands that analyse a target straight away. */
#ifndef CLI_RUN_RECORDING_H
#define CLI_RUN_RECORDING_H

#include "options/sampling.h"
#include "run/run.h"

#include <perftap/profile.h>

/* Someone who looks at a profile while it is being filled, in place of a line of progress. */
struct onlooker {
    int fd; /* When it is readable they look at once, and otherwise every few hundredths of a
               second. */
    bool (*look)(struct ptap_profile *profile, void *context); /* False ends the recording. */
    void (*stop)(void *context);                               /* Before anything more is said. */
    void *context;
};

/* A profile that a recording fills. The caller sets `options`, and closes the profile. */
struct live_profile {
    const struct ptap_profile_options *options;
    struct ptap_profile *profile;
    struct ptap_recorder *recorder;  /* The profile's. */
    const struct onlooker *onlooker; /* May be NULL. */
};

/* Starts zeroed. */
struct recording_settings {
    struct ptap_sampler_options rate; /* For rate_rows. */
    uint64_t stack_size, delay, duration, sample_limit;
    uint32_t call_graph;
    bool wall, runtimes, offline, paused, addresses, switches;
    /* No row sets these: the command does. */
    bool compress, no_names;
    const char *path; /* "-" for a pipe at `fd`, or NULL for a profile. */
    int fd;           /* Beside another path, 0 or where that is open already. */
    const struct ptap_redirection *redirections; /* For the COMMAND. */
    size_t redirection_count;
    const char *const *command_line;           /* To store in the recording, or NULL. */
    struct live_profile *live;                 /* In place of a path. */
    const struct ptap_window_options *windows; /* With these, the path is a folder's. */
};

/* --call-graph, --duration and the rest, but neither -o nor -z. They go with rate_rows. */
extern const struct option_row recording_rows[];

/* As run_prepare(), and with --runtimes the COMMAND gets their variables. */
int prepare_recorded_run(struct target_run *run, const struct recording_settings *settings,
                         const struct target_settings *target, char **command);

/*
 * Checks the settings, and records with progress and a summary. `command` may be NULL. Returns the
 * status to exit with, which may be the COMMAND's, and says in `is_written` whether there is a
 * complete recording.
 */
int run_recording(const struct recording_settings *settings, const struct target_settings *target,
                  char **command, bool *is_written);

/* The steps of that, for a command that follows its target in a way of its own. */

/* Exits for wrong usage. */
void check_recording(const struct recording_settings *settings);
/* Returns 0, or says why not and returns the status. */
int open_recorder(struct ptap_recorder **recorder, const struct recording_settings *settings,
                  const struct ptap_events *events, const struct ptap_target *target);
/* Says the recorder's notes from `first` on, and returns where they end. */
size_t say_notes(const struct ptap_recorder *recorder, size_t first,
                 const struct recording_settings *settings);

#endif
