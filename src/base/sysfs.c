#include "base/sysfs.h"
#include "base/array.h"
#include "base/error.h"
#include "base/kernel.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_SIZE = 4096 };

__attribute__((format(printf, 1, 0))) static int open_path(const char *format, va_list arguments)
{
    char path[PATH_MAX];
    if ((size_t)vsnprintf(path, sizeof path, format, arguments) >= sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return ptap_kernel_open_path(path);
}

static void close_keeping_errno(int fd)
{
    const int code = errno;
    close(fd);
    errno = code;
}

/* Closes `fd`. These files report no size, so it reads until they end. */
static int read_all(int fd, char **text)
{
    *text = NULL;
    if (fd < 0)
        return as_failure(errno);
    ARRAY(char) buffer = {0};
    ssize_t size = -1;
    while (array_reserve(&buffer, buffer.count + READ_SIZE + 1) &&
           (size = read(fd, buffer.items + buffer.count, READ_SIZE)) > 0)
        buffer.count += (size_t)size;
    const int code = errno;
    close(fd);
    if (size != 0) {
        free(buffer.items);
        return as_failure(code);
    }
    buffer.count -= buffer.count > 0 && buffer.items[buffer.count - 1] == '\n';
    buffer.items[buffer.count] = '\0';
    *text = buffer.items;
    return 0;
}

int ptap_sysfs_read(char **text, const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    const int result = read_all(open_path(path, arguments), text);
    va_end(arguments);
    return result;
}

int ptap_sysfs_read_number(long long *number, const char *path, ...)
{
    char *text, *end;
    va_list arguments;
    va_start(arguments, path);
    int result = read_all(open_path(path, arguments), &text);
    va_end(arguments);
    if (!text)
        return result;
    *number = strtoll(text, &end, 10);
    result = end == text ? -EINVAL : 0;
    free(text);
    return result;
}

FILE *ptap_sysfs_open_file(const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    const int fd = open_path(path, arguments);
    va_end(arguments);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file && fd >= 0)
        close_keeping_errno(fd);
    return file;
}

DIR *ptap_sysfs_open_folder(const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    const int fd = open_path(path, arguments);
    va_end(arguments);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder && fd >= 0)
        close_keeping_errno(fd);
    return folder;
}
