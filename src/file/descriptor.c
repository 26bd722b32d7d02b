#include "file/descriptor.h"
#include "base/error.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

ssize_t ptap_read_fully(int fd, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

int ptap_write_fully(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)bytes + done;
        const ssize_t wrote = offset == AT_CURRENT_OFFSET
                                  ? write(fd, rest, size - done)
                                  : pwrite(fd, rest, size - done, (off_t)(offset + done));
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

/* /tmp is often in memory, which is what a scratch file is there to spare. */
static const char *scratch_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static int fail_scratch(const char *purpose, struct ptap_error *error)
{
    return fail_errno(error, "cannot use a temporary file in %s to %s (TMPDIR picks the folder)",
                      scratch_folder(), purpose);
}

int ptap_scratch_open(const char *purpose, struct ptap_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/perftap-XXXXXX", scratch_folder());
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return fail_scratch(purpose, error);
    unlink(path);
    return fd;
}

int ptap_scratch_append(int fd, const void *bytes, size_t size, const char *purpose,
                        struct ptap_error *error)
{
    if (ptap_write_fully(fd, bytes, size, AT_CURRENT_OFFSET) < 0)
        return fail_scratch(purpose, error);
    return 0;
}
