/*
 * The storing thread's part in windows. It is the store's sink, and at each cut it turns to a new
 * file, which must tell anew all that its records depend on.
 */
#ifndef RECORDER_WINDOWS_WINDOWS_H
#define RECORDER_WINDOWS_WINDOWS_H

#include "base/arena.h"
#include "base/clock.h"
#include "file/labels.h"
#include "recorder/file_sink.h"
#include "recorder/store.h"
#include "recorder/windows/folder.h"

#include <perftap/window.h>
#include <sys/stat.h>

/* It only passes from the draining thread to the storing thread. */
#define OWN_KIND_CUT "cut"

#define LONGEST_WINDOW (86400 * NS_PER_SECOND)

struct window_cut {
    uint64_t time, date;
    uint64_t longest; /* That the window which it begins may last. */
};

struct windows {
    struct sink sink;
    struct store *store;
    struct ptap_window_options options;
    struct arena command_words;
    const char **command_line;
    struct window_folder folder;
    int64_t clock_offset;     /* From the records' clock to the caller's. */
    atomic_bool is_too_big;   /* The draining thread is to cut the window short. */
    _Atomic uint64_t written; /* How many windows have ended, for the same thread. */

    /* The present window. */
    struct window_name name;
    char *path;
    struct file_sink file;
    int file_fd;               /* For a forked child, which cannot trust `file`, */
    struct stat file_status;   /* and what it was opened on. */
    struct ptap_error failure; /* Once its code is set, the file gets nothing more. */
    struct ptap_window before; /* Its start, and the recording's totals by then. */
    bool has_asked_for_cut;
    uint64_t earlier_size;
    size_t notes_told;

    /* introduce.c */
    struct map processes, threads; /* Those that the window has told of. */
    struct map cgroups;            /* From a pid to its labels, which this owns. */
    char labels[LIMIT_LABELS_SIZE];
    size_t lasting_memory; /* What the stacks' handle took when it was new. */
    _Alignas(uint64_t) uint8_t buffer[LARGEST_RECORD_SIZE];
};

/* Stores NULL or something to close, also after a failure. */
int ptap_windows_open(struct windows **windows, const char *folder,
                      const struct ptap_recorder_options *recording,
                      const struct ptap_window_options *options, struct ptap_error *error);
void ptap_windows_close(struct windows *windows);
/* In a forked child: closes the descriptors, and touches nothing else. */
void ptap_windows_disown(struct windows *windows);

/* Begins the first window, once the store is started. */
int ptap_windows_start(struct windows *windows, struct store *store, struct window_cut cut,
                       struct ptap_error *error);
/* Ends the present window and begins the next. */
int ptap_windows_cut(struct windows *windows, struct window_cut cut, struct ptap_error *error);
/* Ends the last. */
int ptap_windows_end(struct windows *windows, uint64_t time, struct ptap_error *error);

/*
 * introduce.c. A window tells of a thread, and of its process's mappings, only before the first
 * record that needs them. So the idle and the brief take no room.
 */

int ptap_windows_introduce(struct windows *windows, uint32_t pid, uint32_t tid, bool has_stack,
                           struct ptap_error *error);
/* Takes a record of the kernel's other than a sample, and returns whether the window needs it. */
bool ptap_windows_follow(struct windows *windows, const struct ptap_record *record);
/* Forgets whom the window has told of, and from time to time all that has ended. */
int ptap_windows_forget(struct windows *windows, struct ptap_error *error);
void ptap_windows_free_introductions(struct windows *windows);

#endif
