/* Where a recording goes. A file is written under another name until it is published. */
#ifndef FILE_WRITE_DESTINATION_H
#define FILE_WRITE_DESTINATION_H

#include <perftap/error.h>
#include <stdbool.h>

struct destination {
    char *name;         /* For messages. */
    char *path, *draft; /* `draft` is NULL once the file is at `path`. */
    char *old;          /* Where an earlier file goes, or NULL. */
    bool keeps_old;     /* The caller sets it before the open. */
    int fd;
    bool owns_fd;
    bool seekable;
};

/* `fd` is -1 to create `path`. Call ptap_destination_close() even if it fails. */
int ptap_destination_open(struct destination *destination, const char *path, int fd,
                          struct ptap_error *error);

/* Replaces what was at the path. */
int ptap_destination_publish(struct destination *destination, struct ptap_error *error);

/* Closes the descriptor, which is when some file systems report a failed write. */
int ptap_destination_finish(struct destination *destination, struct ptap_error *error);

/* Removes a file that was not published. */
void ptap_destination_close(struct destination *destination);

#endif
