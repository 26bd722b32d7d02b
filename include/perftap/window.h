/**
 * Recording without end, into a folder of windows. Part of libperftap-profile.
 *
 * A window is a compressed recording of a few seconds that opens alone, with its names. Each sample
 * is in exactly one window, and ptap_profile_open() reads a folder of them as one profile.
 */
#ifndef PERFTAP_WINDOW_H
#define PERFTAP_WINDOW_H

#include <perftap/recorder.h>

PTAP_BEGIN_DECLS

/** A window that has ended. Times are nanoseconds. */
struct ptap_window {
    uint64_t number; /**< One more than the window before it, also from an earlier recorder. */
    uint64_t start_time, end_time;     /**< As clock_gettime() gives them for the samples' clock. */
    uint64_t size;                     /**< Bytes. */
    uint64_t samples, cut, lost;       /**< As in `struct ptap_recording_totals`, of this window. */
    uint64_t cpu_time, unsampled_time; /**< Likewise. */
    const char *path;                  /**< NULL if no file could be made. */
    /** NULL, or why the file lacks some or all of the samples, such as a full disk. */
    const struct ptap_error *failure;
    /** Notes on binaries and their names that no earlier window had. */
    const struct ptap_error *const *notes;
    size_t note_count;
};

/**
 * Is called with each window once its file is complete. The window lasts for the call. It runs on a
 * thread of the recorder's, or within ptap_recorder_finish(), and must not use the recorder.
 * Samples wait in memory meanwhile.
 */
typedef void ptap_window_listener(const struct ptap_window *window, void *context);

/** How long windows last, and how many stay. */
struct ptap_window_options {
    uint32_t size;
    uint32_t reserved;
    /**
     * Nanoseconds, from 10 ms to a day. The default is 10 s. A window ends at a multiple of this by
     * the wall clock, or sooner if that clock steps or the file reaches a quarter of `keep_size`.
     * While windows cannot be written as fast as they end, one lasts several times as long.
     */
    uint64_t length;
    /** The oldest windows are removed past so many bytes, at least 64 KiB. The default is 1 GiB. */
    uint64_t keep_size;
    uint64_t keep_age; /**< Likewise past so many nanoseconds. The default is no limit. */
    ptap_window_listener *listener;
    void *context; /**< For `listener`. */
};

/**
 * Opens a recorder that writes windows into `folder`, and makes the folder if need be. One recorder
 * at a time may use a folder, or else it gives `-EBUSY`. It removes no file but windows of its
 * user's. A window that cannot be written does not end the recording.
 *
 * `recording` is as for ptap_recorder_open(), without `writer` and PTAP_CALL_GRAPH_OFFLINE. Samples
 * get the labels "cgroup" and "container" of their processes: see ptap_recorder_label().
 */
int ptap_recorder_open_windows(struct ptap_recorder **recorder, const char *folder,
                               const struct ptap_recorder_options *recording,
                               const struct ptap_window_options *options, struct ptap_error *error);

/** Ends the present window at once, and begins the next. The listener hears of it soon after. */
int ptap_recorder_end_window(struct ptap_recorder *recorder, struct ptap_error *error);

PTAP_END_DECLS

#endif
