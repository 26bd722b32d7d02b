/* Whole reads and writes, and files with no name. */
#ifndef FILE_DESCRIPTOR_H
#define FILE_DESCRIPTOR_H

#include <perftap/error.h>
#include <sys/types.h>

/* As an offset: where the descriptor is now, as for a pipe. */
#define AT_CURRENT_OFFSET UINT64_MAX

/* Returns how much it read, which is less only at the end of the file, or -1 and errno. */
ssize_t ptap_read_fully(int fd, void *bytes, size_t size, uint64_t offset);

/* Returns 0, or -1 and errno. */
int ptap_write_fully(int fd, const void *bytes, size_t size, uint64_t offset);

/* Returns a file that is gone once it is closed. `purpose` ends the message for a failure. */
int ptap_scratch_open(const char *purpose, struct ptap_error *error);
int ptap_scratch_append(int fd, const void *bytes, size_t size, const char *purpose,
                        struct ptap_error *error);

#endif
