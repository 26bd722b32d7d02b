/* Names for the addresses of data: a binary's variable, or else the mapping that has it. */
#ifndef STACKS_DATA_DATA_H
#define STACKS_DATA_DATA_H

#include "stacks/binary/binary.h"

#include <perftap/record.h>

struct ptap_stacks;

/*
 * Names the data address of a sample. Only a handle that `wants_data` knows mappings other than
 * those of code. The name lasts as long as the handle. Fails only when out of memory.
 */
int ptap_data_name(struct ptap_stacks *stacks, const struct ptap_record *sample, const char **name);

/* variables.c: reads the binary's `variables`, once. */
int ptap_binary_read_variables(struct binary *binary);

#endif
