/* What the user sees of a recording: a line of progress on a terminal, and a summary. */
#ifndef CLI_PRINT_RECORDING_STATUS_H
#define CLI_PRINT_RECORDING_STATUS_H

#include <perftap/recorder.h>
#include <stdbool.h>

struct progress {
    bool is_wanted, is_shown;
};

struct progress start_progress(void);
void show_progress(struct progress *progress, const struct ptap_recording_totals *totals);
void clear_progress(struct progress *progress);

/* `path` is NULL if the file is of no interest. */
void say_summary(struct ptap_recorder *recorder, bool has_stacks, const char *path);

#endif
