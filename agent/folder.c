#include "folder.h"
#include "print/message.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "perftap-agent-"
/* Only a temporary folder has this file, and its agent keeps it locked. */
#define MARK ".temporary"

/* Returns NULL for a link, and for a folder that is another user's. */
static DIR *open_own_folder(int parent, const char *name)
{
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    DIR *folder =
        fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() ? fdopendir(fd) : NULL;
    if (!folder && fd >= 0)
        close(fd);
    return folder;
}

static void remove_if_abandoned(int parent, const char *name)
{
    DIR *folder = open_own_folder(parent, name);
    if (!folder)
        return;
    const int mark = openat(dirfd(folder), MARK, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    const bool is_abandoned = mark >= 0 && flock(mark, LOCK_EX | LOCK_NB) == 0;
    if (mark >= 0)
        close(mark);
    for (const struct dirent *entry; is_abandoned && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    if (is_abandoned)
        unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_abandoned_folders(const char *parent)
{
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0)
            remove_if_abandoned(dirfd(listing), entry->d_name);
    closedir(listing);
}

/* The mark gets its name once it is locked, so that no other agent takes it for abandoned. */
static int lock_folder(const char *path)
{
    const int folder = open(path, O_PATH | O_CLOEXEC);
    const int mark = openat(folder, MARK "-new", O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (mark >= 0 && flock(mark, LOCK_EX) == 0)
        renameat(folder, MARK "-new", folder, MARK);
    close(folder);
    return mark;
}

int make_folder(const char **folder, struct temporary_folder *temporary)
{
    if (*folder)
        return mkdir(*folder, S_IRWXU) == 0 || errno == EEXIST
                   ? 0
                   : failure("cannot make the folder %s: %s", *folder, strerror(errno));
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp";
    remove_abandoned_folders(parent);
    char *path;
    path = allocated(asprintf(&path, "%s/" PREFIX "XXXXXX", parent) < 0 ? NULL : path);
    if (mkdtemp(path) && (temporary->lock = lock_folder(path)) >= 0) {
        *folder = temporary->path = path;
        return 0;
    }
    free(path);
    return failure("cannot make a folder in %s: %s; name one with --dir", parent, strerror(errno));
}

void remove_temporary_folder(struct temporary_folder *temporary)
{
    if (!temporary->path)
        return;
    close(temporary->lock);
    remove_if_abandoned(AT_FDCWD, temporary->path);
    free(temporary->path);
}
