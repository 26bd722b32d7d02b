#include "base/error.h"
#include "file/descriptor.h"
#include "file/read/ahead.h"
#include "file/read/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *join(const char *folder, const char *name)
{
    char *path;
    return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

/* A FIFO or a device within a folder is not opened: that could block, or do something. */
static int open_member(const char *path, struct ptap_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, EINVAL, PTAP_REASON_NOT_A_RECORDING,
                    "%s is not a regular file, as each part of a recording is", path);
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? fail_errno(error, "cannot open %s", path) : fd;
}

static int is_part(const struct dirent *entry)
{
    return strncmp(entry->d_name, "data.", strlen("data.")) == 0;
}

static int list_parts(struct recording_files *source, const char *folder, struct ptap_error *error)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_part, versionsort);
    if (count < 0)
        return fail_errno(error, "cannot list %s", folder);
    int result = 0;
    for (int i = 0; i < count; i++) {
        char *path = join(folder, entries[i]->d_name);
        struct stat status;
        if (path && stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
            free(path); /* As perf does. */
        } else if (!path || !array_push(&source->parts, path)) {
            free(path);
            result = fail_memory(error);
        } else if (stat(path, &status) == 0) {
            source->total_size += (uint64_t)status.st_size;
        }
        free(entries[i]);
    }
    free(entries);
    return result;
}

static int open_folder(struct ptap_reader *reader, const char *folder, struct ptap_error *error)
{
    struct recording_files *source = &reader->source;
    free(source->path);
    if (!(source->path = join(folder, "data")))
        return fail_memory(error);
    if (access(source->path, F_OK) < 0 && errno == ENOENT)
        return fail(error, EISDIR, PTAP_REASON_NOT_A_RECORDING,
                    "%s is a folder, and not one that perf record --threads made, which has a file "
                    "named data; name the recording itself",
                    folder);
    reader->metadata.flags |= PTAP_RECORDING_DIRECTORY;
    const int result = list_parts(source, folder, error);
    return result < 0 ? result : open_member(source->path, error);
}

static int open_path(struct ptap_reader *reader, const char *path, struct ptap_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return open_folder(reader, path, error);
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? fail_errno(error, "cannot open %s", path) : fd;
}

int ptap_source_open(struct ptap_reader *reader, const char *path, int fd, struct ptap_error *error)
{
    struct recording_files *source = &reader->source;
    if (!(source->path = strdup(path)))
        return fail_memory(error);
    if ((source->fd = fd >= 0 ? fd : open_path(reader, path, error)) < 0)
        return source->fd;
    source->owns_fd = fd < 0;
    struct stat status;
    if (fstat(source->fd, &status) < 0)
        return fail_errno(error, "cannot read %s", path);
    if (S_ISCHR(status.st_mode) && isatty(source->fd))
        return fail(error, EINVAL, PTAP_REASON_NOT_A_RECORDING,
                    "%s is a terminal; name a recording, or pipe one in", path);

    reader->findings.name = source->path;
    ptap_file_stream_init(&reader->stream, &reader->pool, &reader->findings);
    reader->stream.file.fd = source->fd;
    reader->stream.file.waits = true;
    source->size = PTAP_UNKNOWN;
    if (S_ISREG(status.st_mode) && lseek(source->fd, 0, SEEK_CUR) == 0) {
        source->size = (uint64_t)status.st_size;
        source->total_size += source->size;
        ptap_file_stream_start(&reader->stream, source->fd, 0, 0);
    }
    return 0;
}

int ptap_source_store(struct ptap_reader *reader, struct ptap_error *error)
{
    static const char purpose[] = "hold a piped recording that is not in pipe mode";
    struct recording_files *source = &reader->source;
    struct input *input = &reader->stream.file;
    const int fd = ptap_scratch_open(purpose, error);
    if (fd < 0)
        return fd;
    int result;
    while ((result = ptap_input_need(input, 1, error)) > 0 &&
           (result = ptap_scratch_append(fd, input->at, input_left(input), purpose, error)) == 0)
        input->at = input->end;
    if (source->owns_fd)
        close(source->fd);
    source->fd = fd;
    source->owns_fd = true;
    source->size = source->total_size = input->end_offset;
    return result;
}

int ptap_source_next_part(struct ptap_reader *reader, struct ptap_error *error)
{
    struct recording_files *source = &reader->source;
    if (source->parts_started == source->parts.count)
        return 0;
    const char *path = source->parts.items[source->parts_started];
    const int fd = open_member(path, error);
    if (fd < 0)
        return fd;
    ptap_ahead_cancel(&reader->pool);
    if (source->parts_started++ > 0)
        close(source->part_fd);
    source->part_fd = fd;
    source->size_done += input_offset(&reader->stream.file);
    reader->order.earlier_files_size = source->size_done;
    reader->findings.name = path;
    ptap_file_stream_start(&reader->stream, fd, 0, 0);
    return 1;
}

void ptap_reader_read_ahead(struct ptap_reader *reader, bool is_wanted)
{
    enum { WORTH_A_THREAD = 16 << 20 };
    const bool is_compressed = reader->metadata.flags & PTAP_RECORDING_COMPRESSED;
    if (!is_wanted)
        ptap_ahead_stop(&reader->pool);
    else if (reader->source.total_size >= WORTH_A_THREAD && !is_compressed)
        ptap_ahead_start(&reader->stream.file);
}

void ptap_source_close(struct recording_files *source)
{
    if (source->owns_fd)
        close(source->fd);
    if (source->parts_started > 0)
        close(source->part_fd);
    for (size_t i = 0; i < source->parts.count; i++)
        free(source->parts.items[i]);
    free(source->parts.items);
    free(source->path);
}

void ptap_reader_progress(const struct ptap_reader *reader, uint64_t *done, uint64_t *total)
{
    const struct recording_files *source = &reader->source;
    *done = source->size_done + input_offset(&reader->stream.file);
    *total = source->size == PTAP_UNKNOWN ? PTAP_UNKNOWN : MAX(source->total_size, *done);
    if (reader->ended && *total != PTAP_UNKNOWN)
        *done = *total;
}
