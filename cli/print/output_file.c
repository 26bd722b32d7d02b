/* The file or descriptor that takes a command's result. */
#include "print/message.h"
#include "print/output.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output_file {
    int fd;
    const char *path; /* NULL for standard output. */
    bool has_earlier; /* The file still holds what it did before this run. */
    bool is_unused;   /* This run has made the file, and has written nothing to it. */
};

static volatile sig_atomic_t watched_fd = -1, is_opening;

static bool is_file(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

/* Whether execvp() could take `name` for the file. */
static bool is_on_path(const char *name, const struct stat *file)
{
    bool is_found = false;
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin"; !is_found;) {
        const int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name);
        is_found = is_file(path, file) && access(path, X_OK) == 0;
        if (!folder[length])
            break;
        folder += length + 1;
    }
    return is_found;
}

static bool starts_with(const char *path, const char *magic)
{
    char start[16] = "";
    FILE *file = fopen(path, "re");
    const bool is_read = file && fgets(start, sizeof start, file);
    if (file)
        fclose(file);
    return is_read && strncmp(start, magic, strlen(magic)) == 0;
}

/* A script, the program after a wrapper such as env, or what the command reads. */
static bool is_given_to(char *const *command, const struct stat *file)
{
    for (char *const *word = command + 1; *word; word++)
        if (is_file(*word, file) || is_on_path(*word, file))
            return true;
    return is_file("/dev/stdin", file);
}

void spare_program(const char *path, char *const *command)
{
    struct stat output;
    if (!path || strcmp(path, "-") == 0 || stat(path, &output) < 0 || !S_ISREG(output.st_mode) ||
        output.st_size == 0)
        return;
    if (command &&
        (strchr(command[0], '/') ? is_file(command[0], &output) : is_on_path(command[0], &output)))
        die_usage("writing to %s would overwrite the program; choose another name", path);
    if (starts_with(path, ELFMAG))
        die_usage("writing to %s would overwrite a program or library; choose another name", path);
    /* A recording is there to be replaced. */
    if (command && is_given_to(command, &output) && !starts_with(path, "PERFILE2"))
        die_usage("writing to %s would overwrite a file that the command is given; choose another "
                  "name",
                  path);
}

int open_for_writing(const char *path, int flags)
{
    is_opening = true; /* A named pipe waits here for its reader. */
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, DEFFILEMODE);
    is_opening = false;
    if (fd >= 0)
        watch_output(fd);
    return fd;
}

void watch_output(int fd)
{
    watched_fd = fd;
}

bool is_held_up(int fd)
{
    return fd >= 0 && poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0;
}

bool output_is_held_up(void)
{
    return is_opening || is_held_up(watched_fd) || is_held_up(STDERR_FILENO);
}

static int drop_earlier(struct output_file *file)
{
    if (file->has_earlier && ftruncate(file->fd, 0) < 0)
        return -1;
    file->has_earlier = file->is_unused = false;
    return 0;
}

/* Whoever shares the descriptor may have made it non-blocking. stdio takes 0 for a failure. */
static ssize_t write_file(void *context, const char *bytes, size_t size)
{
    struct output_file *file = context;
    if (drop_earlier(file) < 0)
        return 0;
    size_t done = 0;
    while (done < size) {
        const ssize_t wrote = write(file->fd, bytes + done, size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    return (ssize_t)done;
}

static int close_file(void *context)
{
    struct output_file *file = context;
    int result = has_failed() ? 0 : drop_earlier(file);
    if (file->is_unused)
        unlink(file->path);
    if (file->path && close(file->fd) < 0)
        result = -1;
    if (watched_fd == file->fd)
        watch_output(-1);
    free(file);
    return result;
}

static bool open_file(struct output_file *file, const char *path)
{
    file->path = path;
    file->is_unused = (file->fd = open_for_writing(path, O_CREAT | O_EXCL)) >= 0;
    if (file->fd < 0 && (errno != EEXIST || (file->fd = open_for_writing(path, O_CREAT)) < 0))
        return false;
    struct stat status;
    file->has_earlier = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
    return true;
}

FILE *open_output(const char *path, FILE *fallback)
{
    if (!path && fallback != stdout)
        return fallback;
    spare_program(path, NULL);
    struct output_file *file = allocated(calloc(1, sizeof *file));
    if (!path || strcmp(path, "-") == 0) {
        watch_output(file->fd = STDOUT_FILENO);
    } else if (!open_file(file, path)) {
        failure("cannot write %s: %s", path, strerror(errno));
        free(file);
        return NULL;
    }
    const bool is_terminal = isatty(file->fd);
    FILE *stream = allocated(
        fopencookie(file, "w", (cookie_io_functions_t){.write = write_file, .close = close_file}));
    if (is_terminal)
        setvbuf(stream, NULL, _IOLBF, 0);
    return stream;
}

int close_output(FILE *stream, const char *path)
{
    /* stdio forgets why an earlier write failed, so write again to learn it. */
    const bool failed_earlier = ferror(stream);
    errno = EIO;
    if (failed_earlier)
        fputc('\n', stream);
    bool failed = fflush(stream) != 0 || failed_earlier;
    if (stream != stdout && stream != stderr)
        failed |= fclose(stream) != 0;
    if (!failed || errno == EPIPE)
        return 0;
    return failure("cannot write %s: %s", path && strcmp(path, "-") != 0 ? path : "the output",
                   strerror(errno));
}
