#include "stacks/binary/search.h"

#include <stdarg.h>
#include <stdlib.h>

static int open_candidate(struct search *search, const char *path, struct binary **binary)
{
    struct stat status;
    int result = ptap_file_open(path, 0, &status);
    if (result < 0 || (result = ptap_binary_open(binary, path, result, &status, true)) < 0)
        return result;
    (*binary)->root_length = search->root_length;
    return 0;
}

/* Only the binary that fits joins the cache. */
static void keep_found(struct search *search, struct binary *candidate)
{
    if (ptap_cache_add(&search->stacks->binaries, &candidate) < 0 ||
        (search->stripped && !ptap_cache_hold(search->stripped, candidate)))
        search->trouble = ENOMEM;
    else
        search->found = candidate;
}

/* A debug file is sought under names that may lead back to the stripped binary, or to a copy. */
static bool is_stripped_again(const struct search *search, const struct binary *candidate)
{
    const struct binary *stripped = search->stripped;
    if (!stripped || stripped->status.st_size != candidate->status.st_size)
        return false;
    return stripped->build_id.size > 0
               ? ptap_build_id_matches(&stripped->build_id, &candidate->build_id)
               : ptap_binary_is_file(stripped, &candidate->status);
}

void ptap_search_consider(struct search *search, int result, struct binary *candidate)
{
    const bool is_absent =
        result == -ENOENT || result == -ENOTDIR || result == -ENAMETOOLONG || result == -ENOEXEC;
    if (result < 0 && !is_absent && search->trouble != ENOMEM)
        search->trouble = -result;
    if (result < 0) {
        search->code = -result;
        return;
    }
    const bool is_other = !is_stripped_again(search, candidate);
    if (is_other && search->fits(search, candidate)) {
        keep_found(search, candidate);
        return;
    }
    if (is_other && !search->misfit.path) {
        search->misfit.inode = candidate->status.st_ino;
        search->misfit.build_id = candidate->build_id;
        if (!(search->misfit.path = ptap_arena_string(&search->stacks->store, candidate->path)))
            search->trouble = ENOMEM;
    }
    ptap_binary_close(candidate);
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
    const int result = fits ? open_candidate(search, path, &candidate) : -ENAMETOOLONG;
    ptap_search_consider(search, result, candidate);
}

void ptap_search_build_id(struct search *search, const char *folder, const char *suffix)
{
    const struct build_id_text id = ptap_build_id_text(search->id);
    if (search->id->size > 0)
        ptap_search_path(search, "%s/.build-id/%.2s/%s%s", folder, id.text, id.text + 2, suffix);
}

void ptap_search_server(struct search *search, enum fetched_kind kind, const char *name)
{
    char *path = NULL;
    if (!search->found && ptap_fetch(search->stacks, kind, search->id, name, &path) < 0)
        search->trouble = ENOMEM;
    if (path)
        ptap_search_path(search, "%s", path);
    free(path);
}

int ptap_binary_report(struct ptap_stacks *stacks, struct binary *binary)
{
    const int code = binary->read_error;
    binary->read_error = 0;
    if (code == 0 || code == ENOMEM)
        return -code;
    return add_note(stacks, code,
                    code == ESTALE  ? PTAP_REASON_WRONG_BINARY
                    : code == EFBIG ? PTAP_REASON_LIMIT
                                    : PTAP_REASON_NO_SYMBOLS,
                    "cannot read %s: %s; stacks through it may be cut or lack names", binary->path,
                    ptap_file_problem(code));
}
