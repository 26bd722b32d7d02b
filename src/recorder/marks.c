#include "recorder/marks.h"
#include "base/error.h"

/* A cut that is later than this was held up, as by SIGSTOP. Also the least step of the clock. */
#define TOLERANCE (500 * NS_PER_MS)

/* A window takes up to a tenth of a second to pass the backlog, and may be a tenth of that. */
enum { MOST_UNWRITTEN_WINDOWS = 16 };

static int set_label(char *labels, const char *key, const char *value, struct ptap_error *error)
{
    return key ? ptap_labels_set(labels, key, strlen(key), value, value ? strlen(value) : 0, error)
               : fail_invalid(error, "the name of the label is NULL");
}

int ptap_marks_check_label(const char *key, const char *value, struct ptap_error *error)
{
    return set_label((char[LIMIT_LABELS_SIZE]){""}, key, value, error);
}

int ptap_marks_label(struct marks *marks, const char *key, const char *value,
                     struct ptap_error *error)
{
    struct buffer *waiting = &marks->waiting;
    if (!array_reserve(waiting, waiting->count + LARGEST_LABELS_RECORD))
        return fail_memory(error);
    const int result = set_label(marks->labels, key, value, error);
    if (result < 0)
        return result;
    uint8_t *record = waiting->items + waiting->count;
    ptap_labels_encode(record, marks_now(marks), 0, marks->labels);
    waiting->count += record_header(record, false).size;
    return 0;
}

static uint64_t find_offset(const struct marks *marks)
{
    return clock_ns(CLOCK_REALTIME) - marks_now(marks);
}

/* Returns the first multiple of the length by the wall clock that follows `time`. */
static uint64_t next_multiple(const struct marks *marks, uint64_t time)
{
    /* Without the margin, a cut that is a moment early would plan another for the same time. */
    time += NS_PER_MS;
    return time + marks->length - (time + marks->to_1970) % marks->length;
}

static uint64_t count_late_windows(const struct marks *marks)
{
    const uint64_t unwritten = marks->begun - *marks->written;
    return unwritten - MIN(unwritten, MOST_UNWRITTEN_WINDOWS);
}

/* Each window that is late doubles how long the next may last, which bounds their number. */
struct window_cut ptap_marks_begin_window(struct marks *marks, uint64_t time)
{
    uint64_t longest = marks->length;
    for (uint64_t late = count_late_windows(marks); late > 0 && longest < LONGEST_WINDOW; late--)
        longest *= 2;
    marks->begun++;
    marks->to_1970 = find_offset(marks);
    marks->next_cut = next_multiple(marks, time);
    marks->latest_cut = marks->next_cut + longest - marks->length;
    return (struct window_cut){time, time + marks->to_1970 + NS_PER_MS, longest};
}

bool ptap_marks_window_is_over(struct marks *marks)
{
    const uint64_t now = marks_now(marks);
    if (now >= marks->next_cut && now < marks->latest_cut && count_late_windows(marks) > 0)
        marks->next_cut = MIN(next_multiple(marks, now), marks->latest_cut);
    return now >= marks->next_cut ||
           find_offset(marks) - marks->to_1970 + TOLERANCE > 2 * TOLERANCE;
}

uint64_t ptap_marks_deadline(const struct marks *marks)
{
    if (!marks->length)
        return UINT64_MAX;
    const uint64_t now = marks_now(marks);
    return monotonic_ns() + (marks->next_cut > now ? marks->next_cut - now : 0);
}

/* A window never lasts much longer than its name says, since readers go by that. */
uint64_t ptap_marks_cut(struct marks *marks, void *room)
{
    const uint64_t now = marks_now(marks);
    marks->is_behind = now > marks->latest_cut + TOLERANCE;
    const struct window_cut cut =
        ptap_marks_begin_window(marks, marks->is_behind ? marks->latest_cut : now);
    const struct own_record_head head = own_record_head(OWN_KIND_CUT, sizeof cut);
    memcpy(mempcpy(room, &head, sizeof head), &cut, sizeof cut);
    return cut.time;
}
