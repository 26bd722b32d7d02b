/* Structs that carry their own size, from a caller who may be older or newer than the library. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include <perftap/error.h>

/* Copies `given_size` bytes into `size`, zeroing the rest. A non-zero excess is -E2BIG. */
int ptap_copy_sized(void *copy, size_t size, const void *given, size_t given_size, const char *name,
                    struct ptap_error *error);

/* The same for a struct that starts with its uint32_t size. NULL gives all zeros. */
int ptap_options_copy(void *copy, size_t size, const void *given, const char *name,
                      struct ptap_error *error);

/* Refuses bits outside `known`. A reserved member is checked with `known` 0. */
int ptap_options_check_flags(uint64_t flags, uint64_t known, const char *name,
                             struct ptap_error *error);

#endif
