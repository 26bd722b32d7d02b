/*
 * What a recorder's caller and its clock put among the records: changes of labels, and the cuts
 * between windows. They pass through the backlog, so each falls between the right two samples.
 */
#ifndef RECORDER_MARKS_H
#define RECORDER_MARKS_H

#include "base/buffer.h"
#include "file/labels.h"
#include "recorder/windows/windows.h"

struct marks {
    clockid_t clock;      /* That of the records, */
    int64_t clock_offset; /* and how far ours is ahead of it in a time namespace. */

    /* Under the recorder's lock. */
    char labels[LIMIT_LABELS_SIZE];
    struct buffer waiting; /* Records that the draining thread has yet to take. */
    bool wants_cut;

    /* The draining thread's. */
    uint64_t length; /* Of a window, or 0 if there are none. */
    uint64_t next_cut, to_1970;
    uint64_t latest_cut; /* While earlier windows are late, the cut is put off up to this. */
    uint64_t begun;      /* Windows. */
    const _Atomic uint64_t *written;
    bool is_behind;     /* The latest cut came so late that it was dated back. */
    uint64_t last_time; /* When the thread ended. */
};

static inline uint64_t marks_now(const struct marks *marks)
{
    return clock_ns(marks->clock) - (uint64_t)marks->clock_offset;
}

int ptap_marks_check_label(const char *key, const char *value, struct ptap_error *error);
/* Makes a record of the labels as they are from now on. */
int ptap_marks_label(struct marks *marks, const char *key, const char *value,
                     struct ptap_error *error);

/* Begins a window at `time`, and plans its end. */
struct window_cut ptap_marks_begin_window(struct marks *marks, uint64_t time);
/* Whether the window is over, by its length or because the wall clock has stepped. */
bool ptap_marks_window_is_over(struct marks *marks);
/* Returns when the window is to end, by monotonic_ns(), or UINT64_MAX if there is none. */
uint64_t ptap_marks_deadline(const struct marks *marks);
/* Begins the next window, and makes the record that says so. Returns its time. */
uint64_t ptap_marks_cut(struct marks *marks, void *room);

#endif
