/* Finding the files that belong to a module. These fail only for memory. */
#ifndef STACKS_BINARY_LOCATE_H
#define STACKS_BINARY_LOCATE_H

#include "stacks/process/modules.h"

/* locate.c: gets the binary, or NULL with a note. */
int ptap_locate_binary(struct ptap_stacks *stacks, struct module *module, struct binary **binary);

/* Lets a module's binary read from another file, if one can be found. It makes no note. */
int ptap_locate_other_path(struct ptap_stacks *stacks, const struct module *module);

/* debug_file.c */
/* Gets the debug file of a module whose binary is missing, or NULL, and sets its `debug_key`. */
int ptap_locate_lone_debug_file(struct ptap_stacks *stacks, struct module *module,
                                struct binary **debug);
int ptap_locate_debug_file(struct ptap_stacks *stacks, struct binary *binary);
/* Finds the file that dwz moved a debug file's shared entries to, or NULL. */
int ptap_locate_shared_debug_file(struct ptap_stacks *stacks, struct binary *binary,
                                  const char *name, const struct build_id *id,
                                  struct binary **shared);

/* search.c: makes a note of a part that could not be read, if there is one. */
int ptap_binary_report(struct ptap_stacks *stacks, struct binary *binary);

#endif
