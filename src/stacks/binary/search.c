#include "stacks/binary/search.h"

#include <stdarg.h>
#include <unistd.h>

/* Later binaries are opened anew for each part, which leaves the host its descriptors. */
enum { KEPT_DESCRIPTORS = 64 };

static int open_once(struct search *search, const char *path, struct binary **binary)
{
    struct map *binaries = &search->stacks->binaries;
    struct stat status;
    const int fd = ptap_file_open(path, 0, &status);
    if (fd < 0)
        return fd;
    uint64_t key = hash_mix(hash_mix(status.st_dev) ^ status.st_ino);
    for (; (*binary = map_get_pointer(binaries, key)); key++) {
        if (ptap_binary_is_file(*binary, &status)) {
            close(fd);
            return 0;
        }
    }
    const int result =
        ptap_binary_open(binary, path, fd, &status, binaries->count < KEPT_DESCRIPTORS);
    if (result < 0)
        return result;
    (*binary)->root_length = search->root_length;
    if (ptap_map_put(binaries, key, (uintptr_t)*binary))
        return 0;
    ptap_binary_close(*binary);
    return -ENOMEM;
}

void ptap_search_consider(struct search *search, int result, struct binary *candidate)
{
    const bool is_absent =
        result == -ENOENT || result == -ENOTDIR || result == -ENAMETOOLONG || result == -ENOEXEC;
    if (result < 0 && !is_absent && search->trouble != ENOMEM)
        search->trouble = -result;
    if (result < 0)
        search->code = -result;
    else if (search->fits(search, candidate))
        search->found = candidate;
    else if (!search->misfit)
        search->misfit = candidate;
}

void ptap_search_path(struct search *search, const char *format, ...)
{
    if (search->found)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const bool fits = (size_t)vsnprintf(path, sizeof path, format, arguments) < sizeof path;
    va_end(arguments);
    struct binary *candidate = NULL;
    const int result = fits ? open_once(search, path, &candidate) : -ENAMETOOLONG;
    ptap_search_consider(search, result, candidate);
}

void ptap_search_build_id(struct search *search, const char *folder, const char *suffix)
{
    const struct build_id_text id = ptap_build_id_text(search->id);
    if (search->id->size > 0)
        ptap_search_path(search, "%s/.build-id/%.2s/%s%s", folder, id.text, id.text + 2, suffix);
}

int ptap_binary_report(struct ptap_stacks *stacks, struct binary *binary)
{
    const int code = binary->read_error;
    binary->read_error = 0;
    if (code == 0 || code == ENOMEM)
        return -code;
    return add_note(stacks, code,
                    code == ESTALE ? PTAP_REASON_WRONG_BINARY : PTAP_REASON_NO_SYMBOLS,
                    "cannot read %s: %s; stacks through it may be cut or lack names", binary->path,
                    ptap_file_problem(code));
}
