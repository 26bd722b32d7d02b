/* From paths and folders to the recordings that they stand for. */
#include "base/arena.h"
#include "base/date.h"
#include "base/error.h"
#include "file/window_name.h"

#include <dirent.h>
#include <fcntl.h>
#include <perftap/reader.h>
#include <perftap/series.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct series_member {
    struct ptap_series_member view;
    uint64_t date; /* Of its start, or 0 if it has none. */
    size_t source; /* Which of the paths stood for it. */
};

struct ptap_series {
    ARRAY(struct series_member) members;
    struct arena paths;
    struct map files; /* A hash of each member's device and inode. */
    uint64_t since, until;
    uint64_t first_left_out, last_left_out; /* The dates of windows. */
};

static int add_member(struct ptap_series *series, struct series_member member,
                      const struct stat *status, struct ptap_error *error)
{
    const uint64_t file = hash_mix((uint64_t)status->st_dev) + (uint64_t)status->st_ino;
    if (status->st_ino && map_get(&series->files, file))
        return 0;
    member.view.size = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : PTAP_UNKNOWN;
    return (member.view.path = ptap_arena_string(&series->paths, member.view.path)) &&
                   ptap_map_put(&series->files, file, true) && array_push(&series->members, member)
               ? 0
               : fail_memory(error);
}

static bool leaves_out(struct ptap_series *series, const struct window_name *name)
{
    if (ptap_window_name_end(name) >= series->since && name->date <= series->until)
        return false;
    series->first_left_out = MIN(series->first_left_out, name->date);
    series->last_left_out = MAX(series->last_left_out, name->date + name->length);
    return true;
}

static int add_entry(struct ptap_series *series, const char *folder, size_t source,
                     const char *entry, struct ptap_error *error)
{
    const char *ending = strrchr(entry, '.');
    if (entry[0] == '.' || !ending || strcasecmp(ending, ".data") != 0)
        return 0;
    struct window_name name;
    if (!ptap_window_name_parse(entry, &name))
        name = (struct window_name){0};
    else if (leaves_out(series, &name))
        return 0;
    char *path;
    if (asprintf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", entry) < 0)
        return fail_memory(error);
    const struct series_member member = {{path, 0, name.number, true}, name.date, source};
    struct stat status;
    const int result = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                           ? add_member(series, member, &status, error)
                           : 0;
    free(path);
    return result;
}

static int add_folder(struct ptap_series *series, DIR *listing, const char *folder, size_t source,
                      struct ptap_error *error)
{
    int result = 0;
    for (const struct dirent *entry; result >= 0 && (errno = 0, entry = readdir(listing));)
        result = add_entry(series, folder, source, entry->d_name, error);
    return result >= 0 && errno ? fail_errno(error, "cannot list %s", folder) : result;
}

/* What cannot be read becomes a member too, so that its reader tells why. */
static int add_path(struct ptap_series *series, const char *path, size_t source,
                    struct ptap_error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) < 0)
        status = (struct stat){0};
    DIR *listing = S_ISDIR(status.st_mode) ? opendir(path) : NULL;
    const int result =
        listing && faccessat(dirfd(listing), "data", F_OK, 0) < 0
            ? add_folder(series, listing, path, source, error)
            : add_member(series, (struct series_member){{path}, .source = source}, &status, error);
    if (listing)
        closedir(listing);
    return result;
}

static void find_date(struct series_member *member)
{
    struct ptap_reader *reader;
    if (member->date || member->view.size == PTAP_UNKNOWN ||
        ptap_reader_open(&reader, member->view.path, NULL, NULL) < 0)
        return;
    const uint64_t date = ptap_reader_metadata(reader)->wall_clock_time;
    member->date = date == PTAP_UNKNOWN ? 0 : date;
    ptap_reader_close(reader);
}

static int compare_members(const void *left_item, const void *right_item)
{
    const struct series_member *left = left_item, *right = right_item;
    if (left->date != right->date)
        return left->date < right->date ? -1 : 1;
    if (left->source != right->source)
        return left->source < right->source ? -1 : 1;
    return strverscmp(left->view.path, right->view.path);
}

static int fill(struct ptap_series *series, const char *const *paths, struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; result >= 0 && paths[i]; i++)
        result = add_path(series, paths[i], i, error);
    if (result < 0)
        return result;
    if (series->members.count == 0 && series->last_left_out)
        return fail(error, ENODATA, PTAP_REASON_NO_SAMPLES,
                    "nothing was recorded at that time; the windows in %s go from %s to %s",
                    paths[0], date_text(series->first_left_out).text,
                    date_text(series->last_left_out).text);
    if (series->members.count == 0)
        return fail(error, EISDIR, PTAP_REASON_NOT_A_RECORDING,
                    "%s is a folder, and has no file that ends in .data; name the recording itself",
                    paths[0]);
    for (size_t i = 0; series->members.count > 1 && i < series->members.count; i++)
        find_date(&series->members.items[i]);
    qsort(series->members.items, series->members.count, sizeof *series->members.items,
          compare_members);
    return 0;
}

int ptap_series_open(struct ptap_series **series, const char *const *paths, uint64_t since,
                     uint64_t until, struct ptap_error *error)
{
    *series = NULL;
    if (!paths || !paths[0])
        return fail_invalid(error, "a series needs the path of a recording or a folder");
    struct ptap_series *made = malloc(sizeof *made);
    if (!made)
        return fail_memory(error);
    *made = (struct ptap_series){
        .since = since, .until = until ? until : UINT64_MAX, .first_left_out = UINT64_MAX};
    const int result = fill(made, paths, error);
    if (result < 0)
        ptap_series_close(made);
    else
        *series = made;
    return result;
}

void ptap_series_close(struct ptap_series *series)
{
    if (!series)
        return;
    free(series->members.items);
    ptap_arena_free(&series->paths);
    ptap_map_free(&series->files);
    free(series);
}

const struct ptap_series_member *ptap_series_at(const struct ptap_series *series, size_t index)
{
    return index < series->members.count ? &series->members.items[index].view : NULL;
}
