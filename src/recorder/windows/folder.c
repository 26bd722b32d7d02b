#include "recorder/windows/folder.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/error.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { DISK_BLOCK = 4096 };

static int64_t time_since_boot(void)
{
    return (int64_t)clock_ns(CLOCK_BOOTTIME);
}

/* Returns 1 if the name is that of a plain file of our user's, which is then ours to remove. */
static int keep(struct window_folder *folder, const struct window_name *name, int64_t ended_at,
                struct ptap_error *error)
{
    char text[WINDOW_NAME_SIZE];
    ptap_window_name_print(text, name);
    struct stat status;
    if (fstatat(folder->fd, text, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid())
        return 0;
    const struct kept_window window = {*name, align_up((uint64_t)status.st_size, DISK_BLOCK),
                                       ended_at};
    if (!array_push(&folder->windows, window))
        return fail_memory(error);
    folder->room += window.room;
    return 1;
}

static int compare_numbers(const void *left_item, const void *right_item)
{
    const struct kept_window *left = left_item, *right = right_item;
    return (left->name.number > right->name.number) - (left->name.number < right->name.number);
}

static int find_earlier_windows(struct window_folder *folder, struct ptap_error *error)
{
    DIR *listing = opendir(folder->path);
    if (!listing)
        return fail_errno(error, "cannot list %s", folder->path);
    const uint64_t boot_date = clock_ns(CLOCK_REALTIME) - (uint64_t)time_since_boot();
    int result = 0;
    for (const struct dirent *entry; result >= 0 && (entry = readdir(listing));) {
        struct window_name name;
        if (!ptap_window_name_parse(entry->d_name, &name))
            continue;
        folder->last_number = MAX(folder->last_number, name.number);
        const int64_t ended_at = (int64_t)(ptap_window_name_end(&name) - boot_date);
        result = keep(folder, &name, MIN(ended_at, time_since_boot()), error);
    }
    closedir(listing);
    if (folder->windows.count > 1)
        qsort(folder->windows.items, folder->windows.count, sizeof *folder->windows.items,
              compare_numbers);
    return MIN(result, 0);
}

int ptap_window_folder_open(struct window_folder *folder, const char *path,
                            struct ptap_error *error)
{
    folder->fd = -1;
    if (!(folder->path = strdup(path)))
        return fail_memory(error);
    if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make the folder %s", path);
    if ((folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        faccessat(folder->fd, ".", W_OK, AT_EACCESS) < 0)
        return fail_errno(error, "cannot keep windows in %s", path);
    if (flock(folder->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(error, EBUSY, PTAP_REASON_INVALID_ARGUMENT,
                    "another recorder keeps its windows in %s; give each a folder of its own",
                    path);
    return find_earlier_windows(folder, error);
}

void ptap_window_folder_close(struct window_folder *folder)
{
    if (folder->path && folder->fd >= 0)
        close(folder->fd);
    free(folder->path);
    free(folder->windows.items);
}

int ptap_window_folder_add(struct window_folder *folder, const struct window_name *name,
                           struct ptap_error *error)
{
    if (folder->first > folder->windows.count / 2) {
        folder->windows.count -= folder->first;
        memmove(folder->windows.items, folder->windows.items + folder->first,
                folder->windows.count * sizeof *folder->windows.items);
        folder->first = 0;
    }
    return keep(folder, name, time_since_boot(), error);
}

static void remove_oldest(struct window_folder *folder)
{
    const struct kept_window *oldest = &folder->windows.items[folder->first++];
    char text[WINDOW_NAME_SIZE];
    ptap_window_name_print(text, &oldest->name);
    unlinkat(folder->fd, text, 0);
    folder->room -= oldest->room;
}

void ptap_window_folder_prune(struct window_folder *folder, uint64_t size)
{
    const int64_t now = time_since_boot();
    while (folder->first < folder->windows.count) {
        const uint64_t age =
            (uint64_t)now - (uint64_t)folder->windows.items[folder->first].ended_at;
        if (folder->room + align_up(size, DISK_BLOCK) <= folder->keep_size &&
            age <= folder->keep_age)
            return;
        remove_oldest(folder);
    }
}

/* One at a time, so that whatever else fills the disk does not cost the whole history at once. */
void ptap_window_folder_make_room(struct window_folder *folder)
{
    struct statvfs disk;
    if (folder->first + 1 >= folder->windows.count || fstatvfs(folder->fd, &disk) < 0 ||
        disk.f_blocks == 0)
        return;
    const uint64_t wanted = 2 * folder->windows.items[folder->windows.count - 1].room;
    if ((uint64_t)disk.f_bavail * disk.f_frsize < wanted)
        remove_oldest(folder);
}
