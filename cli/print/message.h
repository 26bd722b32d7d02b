/* Messages on standard error, and the exit status that goes with a failure. */
#ifndef CLI_PRINT_MESSAGE_H
#define CLI_PRINT_MESSAGE_H

#include <perftap/error.h>
#include <stdbool.h>

enum {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_OWN_FAILURE = 125, /* Either, where the status would otherwise be a COMMAND's. */
};

/* Says which of our commands is running, and whether it launches a COMMAND. */
void set_invocation(const char *name, bool launches);

/* One line, after "perftap: ". The arguments may hold any bytes. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says a note from the opening of a target, with the flag for its remedy if there is one. */
void say_target_note(const struct ptap_error *note);

/* The status for a failure that has been told already. */
int failure_status(void);

/* These say it and return the status to exit with. */
int failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
int report_error(const struct ptap_error *error);

/* Whether either of those has been called. */
bool has_failed(void);

/* Exits, so it is for use before anything is launched or opened. */
_Noreturn void die_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns the result of an allocation, or exits if it failed. */
void *allocated(void *memory) __attribute__((returns_nonnull));

#endif
