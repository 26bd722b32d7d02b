#include "file/write/destination.h"
#include "base/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What would keep the earlier file from moving is told now, and not once there is a recording. */
static int name_old(struct destination *destination, struct ptap_error *error)
{
    char *old;
    if (asprintf(&old, "%s.old", destination->path) < 0)
        return fail_memory(error);
    destination->old = old;
    struct stat status;
    if (access(destination->path, F_OK) < 0)
        return 0;
    const bool exists = lstat(old, &status) == 0;
    if (exists ? !S_ISDIR(status.st_mode) : errno == ENOENT)
        return 0;
    errno = exists ? EISDIR : errno;
    return fail_errno(error, "cannot keep the earlier %s as %s", destination->name, old);
}

static int create_draft(struct destination *destination, const char *path, bool exists,
                        struct ptap_error *error)
{
    int result;
    /* A link stays a link, and its target is what gets replaced. */
    if (!(destination->path = exists ? realpath(path, NULL) : strdup(path)))
        return fail_errno(error, "cannot create %s", path);
    if (destination->keeps_old && (result = name_old(destination, error)) < 0)
        return result;
    const char *slash = strrchr(destination->path, '/');
    const int folder_length = slash ? (int)(slash + 1 - destination->path) : 0;
    char *draft;
    if (asprintf(&draft, "%.*s.perftap-XXXXXX", folder_length, destination->path) < 0)
        return fail_memory(error);
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0) {
        destination->draft = draft;
        return fd;
    }
    result = fail_errno(error, "cannot create %s", path);
    free(draft);
    return result;
}

static int create(struct destination *destination, const char *path, struct ptap_error *error)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return fail_errno(error, "cannot create %s", *path ? path : "a file with no name");
    if (!exists || S_ISREG(status.st_mode))
        return create_draft(destination, path, exists, error);
    if (S_ISDIR(status.st_mode))
        return fail(error, EISDIR, PTAP_REASON_INVALID_ARGUMENT,
                    "cannot write to %s: it is a folder; name a file", path);
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? fail_errno(error, "cannot open %s", path) : fd;
}

int ptap_destination_open(struct destination *destination, const char *path, int fd,
                          struct ptap_error *error)
{
    if (!(destination->name = strdup(path)))
        return fail_memory(error);
    if ((destination->fd = fd >= 0 ? fd : create(destination, path, error)) < 0)
        return destination->fd;
    destination->owns_fd = fd < 0;
    fd = destination->fd;
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error, "cannot write to %s", path);
    if (S_ISCHR(status.st_mode) && isatty(fd))
        return fail_invalid(error, "%s is a terminal; send the recording to a file or a pipe",
                            path);
    destination->seekable =
        S_ISREG(status.st_mode) &&
        (destination->owns_fd || (lseek(fd, 0, SEEK_CUR) == 0 && !(fcntl(fd, F_GETFL) & O_APPEND)));
    return 0;
}

int ptap_destination_publish(struct destination *destination, struct ptap_error *error)
{
    if (!destination->draft)
        return 0;
    struct stat earlier;
    if (destination->old && stat(destination->path, &earlier) == 0 && earlier.st_size > 0 &&
        rename(destination->path, destination->old) < 0)
        return fail_errno(error, "cannot keep the earlier %s as %s", destination->name,
                          destination->old);
    if (rename(destination->draft, destination->path) < 0)
        return fail_errno(error, "cannot replace %s", destination->name);
    free(destination->draft);
    destination->draft = NULL;
    return 0;
}

int ptap_destination_finish(struct destination *destination, struct ptap_error *error)
{
    const bool owned = destination->owns_fd;
    destination->owns_fd = false;
    if (owned && close(destination->fd) < 0 && errno != EINTR)
        return fail_errno(error, "cannot write to %s", destination->name);
    return 0;
}

void ptap_destination_close(struct destination *destination)
{
    ptap_destination_finish(destination, NULL);
    if (destination->draft)
        unlink(destination->draft);
    free(destination->draft);
    free(destination->old);
    free(destination->path);
    free(destination->name);
}
