#include "stacks/files.h"
#include "base/error.h"
#include "base/limits.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

const char *ptap_path_format(struct path *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(path->text, sizeof path->text, format, arguments) >= sizeof path->text)
        path->text[0] = '\0';
    va_end(arguments);
    return path->text;
}

/* Files such as /proc/kmsg are regular and block, but they have no size. */
static int check_status(int result, const struct stat *status)
{
    if (result < 0)
        return as_failure(errno);
    return S_ISREG(status->st_mode) && status->st_size > 0 ? 0 : -ENOEXEC;
}

int ptap_file_open(const char *path, int flags, struct stat *status)
{
    /* Merely opening a device can act on it, so look first, and again in case it was swapped. */
    int result = check_status(stat(path, status), status);
    if (result < 0)
        return result;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (fd < 0)
        return as_failure(errno);
    if ((result = check_status(fstat(fd, status), status)) < 0) {
        close(fd);
        return result;
    }
    return fd;
}

_Static_assert(LIMIT_SECTION_BYTES == 1024 << 20 && LIMIT_BINARY_MEMORY == 1536 << 20,
               "A message has these figures.");

const char *ptap_file_problem(int code)
{
    switch (code) {
    case ENOEXEC:
        return "it is empty, damaged or another kind of file";
    case ESTALE:
        return "it changed while it was in use";
    case EFBIG:
        return "its tables are past a size limit (at most 1 GiB for one, and 1.5 GiB for all)";
    default:
        return strerror(code);
    }
}

bool ptap_file_read_line(FILE *file, char *line, size_t capacity)
{
    if (!fgets_unlocked(line, (int)capacity, file))
        line[0] = '\0';
    size_t length = strcspn(line, "\n");
    int last = (unsigned char)line[length];
    /* A NUL is not text. It ends the file, so that a sparse one or /dev/zero takes no time. */
    if (last != '\n' && length == capacity - 1)
        while ((last = getc_unlocked(file)) > 0 && last != '\n')
            continue;
    length -= length > 0 && line[length - 1] == '\r';
    line[length] = '\0';
    return last == '\n';
}
