/* The folder of a recorder's windows, and how much of it stays. */
#ifndef RECORDER_WINDOWS_FOLDER_H
#define RECORDER_WINDOWS_FOLDER_H

#include "base/array.h"
#include "file/window_name.h"

#include <perftap/error.h>

struct kept_window {
    struct window_name name;
    uint64_t room; /* The bytes that it takes on the disk. */
    /* By CLOCK_BOOTTIME, so that a step of the wall clock ages nothing. It may be negative. */
    int64_t ended_at;
};

struct window_folder {
    char *path;
    int fd; /* It holds the lock. */
    uint64_t keep_size, keep_age;
    uint64_t last_number;
    ARRAY(struct kept_window) windows; /* The oldest is at `first`. */
    size_t first;
    uint64_t room;
};

/* `folder` is zeroed but for its limits, and needs closing even if this fails. */
int ptap_window_folder_open(struct window_folder *folder, const char *path,
                            struct ptap_error *error);
void ptap_window_folder_close(struct window_folder *folder);

/* Takes note of a window that has just ended. Returns 0 if it has no file, and 1 if it has. */
int ptap_window_folder_add(struct window_folder *folder, const struct window_name *name,
                           struct ptap_error *error);
/* Removes the windows that are too old, or too many beside one of `size` bytes. */
void ptap_window_folder_prune(struct window_folder *folder, uint64_t size);
/* On a disk that is all but full, removes the oldest window to make room for one more. */
void ptap_window_folder_make_room(struct window_folder *folder);

#endif
