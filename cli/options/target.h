/* The options that say what to measure, which every live command has. run.h acts on them. */
#ifndef CLI_OPTIONS_TARGET_H
#define CLI_OPTIONS_TARGET_H

#include "options/options.h"

#include <perftap/events.h>
#include <perftap/target.h>

struct number_list {
    int *items;
    size_t count;
};

struct event_choice {
    struct ptap_events *list; /* NULL without -e. */
    size_t latest;            /* Where the events of the last -e start. */
};

/* Starts zeroed. */
struct target_settings {
    struct event_choice events;
    struct number_list pids, tids, cpus;
    const char *name, *cgroup;
    bool all_cpus, wait, descendants, own_cgroup;
    bool is_sought_later; /* No row sets this: the command looks for the processes of -P itself. */
};

/* Returns the list, which is empty at first without -e. */
struct ptap_events *chosen_events(struct event_choice *choice);
/* Exits for wrong usage if the text was at fault, and otherwise for a failure. */
_Noreturn void die_of_event_text(const struct ptap_error *error);

option_parser parse_ids;    /* struct number_list */
option_parser parse_events; /* struct event_choice */

/* -e, --filter, -p, -t, -P, --wait, -a, -C and -G. */
extern const struct option_row target_rows[];

/* Whether an option names a target. A COMMAND is then only run, and sets the duration. */
bool names_target(const struct target_settings *settings);

/* Exits for wrong usage if they contradict each other, or if there is nothing to measure. */
void check_target(const struct target_settings *settings, bool has_command);

void free_target_settings(struct target_settings *settings);

#endif
