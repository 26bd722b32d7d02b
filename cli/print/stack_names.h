/* The names of live samples' callchains. A sampler of its own follows the target's mappings. */
#ifndef CLI_PRINT_STACK_NAMES_H
#define CLI_PRINT_STACK_NAMES_H

#include "print/record.h"

#include <perftap/sampler.h>

struct stack_names;

/* `samples` are the options of the samples' sampler. A failure only costs the names. */
struct stack_names *open_stack_names(const struct ptap_sampler_options *samples);
/* Says what the names lacked. These all take NULL. */
void close_stack_names(struct stack_names *names);

/* Takes the mappings that have come. Call it a few times a second. */
void follow_mappings(struct stack_names *names);
/* Prepares for samples that go back in time, as a flight recorder's next snapshot does. */
void rewind_mappings(struct stack_names *names);

/* Prints as begin_record() does, with the names of a sample's frames. */
void begin_named_record(struct record_printer *printer, struct stack_names *names,
                        const struct ptap_record *record, const char *event);

#endif
