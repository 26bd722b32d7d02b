#include "push/outbox.h"
#include "print/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <perftap/series.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* It has a window's number and its parts that are sent, always in as many bytes. */
#define BOOKMARK_NAME ".pushed"
#define BOOKMARK_FORMAT "%020" PRIu64 " %u\n"

enum { BOOKMARK_SIZE = 23 };

/* In place, which works on a full disk too. */
static bool write_bookmark(const struct outbox *outbox, uint64_t number, unsigned parts)
{
    char text[64];
    snprintf(text, sizeof text, BOOKMARK_FORMAT, number, parts);
    return pwrite(outbox->bookmark, text, BOOKMARK_SIZE, 0) == BOOKMARK_SIZE;
}

static int compare_numbers(const void *left_item, const void *right_item)
{
    const struct ptap_series_member *left = *(const struct ptap_series_member *const *)left_item,
                                    *right = *(const struct ptap_series_member *const *)right_item;
    return (left->window > right->window) - (left->window < right->window);
}

/* A bookmark past all the windows is from before someone emptied the folder, and starts again. */
static void find_unsent(struct outbox *outbox, const struct ptap_series *series, uint64_t *number,
                        unsigned parts)
{
    size_t count = 0;
    while (series && ptap_series_at(series, count))
        count++;
    const struct ptap_series_member **members = allocated(calloc(count + 1, sizeof(void *)));
    for (size_t i = 0; i < count; i++)
        members[i] = ptap_series_at(series, i);
    qsort(members, count, sizeof(void *), compare_numbers);
    if (count == 0 || members[count - 1]->window < *number)
        *number = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ptap_series_member *member = members[i];
        const bool is_begun = member->window == *number && *number > 0 && parts < ALL_PARTS;
        if (member->window > *number || is_begun)
            add_unsent(outbox, member->path, member->window);
        if (is_begun)
            STAILQ_FIRST(&outbox->windows)->parts_sent = parts;
    }
    free(members);
}

static int read_bookmark(struct outbox *outbox, const char *folder, const char *path)
{
    char text[BOOKMARK_SIZE + 1] = "", *rest;
    outbox->bookmark = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (outbox->bookmark < 0 || pread(outbox->bookmark, text, BOOKMARK_SIZE, 0) < 0)
        return failure("cannot use %s: %s", path, strerror(errno));
    if (flock(outbox->bookmark, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return failure("another agent pushes the windows in %s; give each a folder of its own",
                       folder);
    uint64_t number = strtoull(text, &rest, 10);
    const unsigned parts = (unsigned)strtoul(rest, NULL, 10);

    struct ptap_series *series;
    struct ptap_error error;
    if (ptap_series_open(&series, (const char *const[]){folder, NULL}, 0, 0, &error) < 0 &&
        error.reason != PTAP_REASON_NOT_A_RECORDING)
        return report_error(&error);
    find_unsent(outbox, series, &number, parts);
    ptap_series_close(series);
    if (number == 0 && !write_bookmark(outbox, 0, ALL_PARTS))
        say("cannot write %s: %s; a restart may send windows again", path, strerror(errno));
    return 0;
}

int open_outbox(struct outbox *outbox, const char *folder)
{
    STAILQ_INIT(&outbox->windows);
    char *path;
    path = allocated(asprintf(&path, "%s/" BOOKMARK_NAME, folder) < 0 ? NULL : path);
    const int status = read_bookmark(outbox, folder, path);
    free(path);
    return status;
}

static void forget_oldest(struct outbox *outbox)
{
    struct unsent_window *oldest = STAILQ_FIRST(&outbox->windows);
    STAILQ_REMOVE_HEAD(&outbox->windows, link);
    free(oldest);
    outbox->count--;
}

void close_outbox(struct outbox *outbox)
{
    while (!STAILQ_EMPTY(&outbox->windows))
        forget_oldest(outbox);
    if (outbox->bookmark >= 0)
        close(outbox->bookmark);
}

void add_unsent(struct outbox *outbox, const char *path, uint64_t number)
{
    struct unsent_window *window = allocated(calloc(1, sizeof *window + strlen(path) + 1));
    window->number = number;
    memcpy(window->path, path, strlen(path) + 1);
    STAILQ_INSERT_TAIL(&outbox->windows, window, link);
    outbox->count++;
}

void mark_sent(struct outbox *outbox, unsigned parts)
{
    struct unsent_window *oldest = STAILQ_FIRST(&outbox->windows);
    write_bookmark(outbox, oldest->number, oldest->parts_sent = parts);
    if (parts == ALL_PARTS)
        forget_oldest(outbox);
}

size_t forget_removed(struct outbox *outbox)
{
    const size_t before = outbox->count;
    while (!STAILQ_EMPTY(&outbox->windows) &&
           access(STAILQ_FIRST(&outbox->windows)->path, F_OK) < 0 && errno == ENOENT)
        forget_oldest(outbox);
    return before - outbox->count;
}
