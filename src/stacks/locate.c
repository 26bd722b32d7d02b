/* Finds the file that a module was, and its debug file. It looks only at local folders. */
#include "stacks/files.h"
#include "stacks/stacks.h"

#include <link.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* Later binaries are opened anew for each part, which leaves the host its descriptors. */
enum { KEPT_DESCRIPTORS = 64 };

/* A series of candidates, which ends at the first that fits. */
struct search {
    struct ptap_stacks *stacks;
    bool (*fits)(const struct search *search, struct binary *candidate);
    const struct module *module;
    const struct binary *stripped;
    const struct build_id *id;
    size_t root_length; /* Of the next candidates. */

    struct binary *found;
    struct binary *misfit; /* The first that did not fit. */
    int code;              /* The errno of the last that could not be opened. */
    int trouble;           /* The errno of one that may be there, but could not be read. */
};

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

static void consider(struct search *search, int result, struct binary *candidate)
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

__attribute__((format(printf, 2, 3))) static void try_path(struct search *search,
                                                           const char *format, ...)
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
    consider(search, result, candidate);
}

static void try_build_id(struct search *search, const char *folder, const char *suffix)
{
    const struct build_id_text id = ptap_build_id_text(search->id);
    if (search->id->size > 0)
        try_path(search, "%s/.build-id/%.2s/%s%s", folder, id.text, id.text + 2, suffix);
}

/* It goes through a file in memory, so as to be read like any other binary. */
static int open_own_vdso(struct binary **binary)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return -ENOENT;
    const size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    const int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd < 0)
        return as_failure(errno);
    struct stat status;
    if (write(fd, image, size) == (ssize_t)size && fstat(fd, &status) == 0)
        return ptap_binary_open(binary, VDSO_PATH, fd, &status, true);
    close(fd);
    return -EIO;
}

static void try_own_vdso(struct search *search)
{
    struct ptap_stacks *stacks = search->stacks;
    if (search->id->size == 0 && !stacks->is_live && !stacks->has_own_release)
        return;
    const int result = stacks->own_vdso ? 0 : open_own_vdso(&stacks->own_vdso);
    consider(search, result, stacks->own_vdso);
}

/* Without a build id, only the inode can tell that a file was replaced. */
static bool is_recorded_binary(const struct search *search, struct binary *candidate)
{
    const struct identity *recorded = &search->module->identity;
    const struct ptap_stacks *stacks = search->stacks;
    if (search->id->size > 0)
        return ptap_build_id_matches(search->id, &candidate->build_id) && candidate->code.root;
    const bool is_same_disk = recorded->device == candidate->status.st_dev &&
                              !stacks->has_other_release && !stacks->sysroot[0];
    if (recorded->inode == 0 || !(stacks->is_live || is_same_disk))
        return true;
    /* overlayfs may put its layer's number in the high bits. */
    return (uint32_t)recorded->inode == (uint32_t)candidate->status.st_ino &&
           (!recorded->inode_generation || !candidate->inode_generation ||
            recorded->inode_generation == candidate->inode_generation);
}

static void try_mapped_path(struct search *search, const char *path, uint32_t pid)
{
    const struct ptap_stacks *stacks = search->stacks;
    const bool can_verify = search->id->size > 0;
    if (stacks->sysroot[0]) {
        search->root_length = strlen(stacks->sysroot);
        try_path(search, "%s%s", stacks->sysroot, path);
        search->root_length = 0;
    }
    if (can_verify || (!stacks->sysroot[0] && stacks->has_own_arch))
        try_path(search, "%s", path);
    const int code = search->code;
    if (can_verify || (stacks->is_live && search->module->identity.inode)) {
        char root[sizeof "/proc/4294967295/root"];
        search->root_length = (size_t)snprintf(root, sizeof root, "/proc/%u/root", pid);
        try_path(search, "%s%s", root, path);
        search->root_length = 0;
        /* This still leads to a program that was deleted or replaced. */
        struct binary *misfit = search->misfit;
        try_path(search, "/proc/%u/exe", pid);
        search->misfit = misfit;
    }
    search->code = code;
}

static void try_copies(struct search *search, const char *path)
{
    const struct search before = *search;
    for (size_t i = 0; i < search->stacks->debug_dirs.count; i++) {
        const char *folder = search->stacks->debug_dirs.items[i];
        try_build_id(search, folder, "");
        try_path(search, "%s/%s", folder, path);
        try_path(search, "%s/%s", folder, basename(path));
    }
    /* perf keeps a copy of each binary that it has recorded. */
    const char *home = secure_getenv("HOME");
    struct path cache;
    if (home)
        try_build_id(search, ptap_path_format(&cache, "%s/.debug", home),
                     path[0] == '[' ? "/vdso" : "/elf");
    search->code = before.code;
}

static int report_search(const struct search *search)
{
    struct ptap_stacks *stacks = search->stacks;
    const char *path = search->module->view.path;
    if (search->found && search->id->size == 0 && stacks->has_other_release && !stacks->sysroot[0])
        return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                        "the recording is from another system and lacks build ids, so this "
                        "machine's binaries may give wrong names; give its own with --sysroot");
    if (search->found || (path[0] != '/' && !search->misfit && search->code == ENOENT))
        return 0;
    if (!search->misfit)
        return add_note(stacks, search->code, PTAP_REASON_NO_SYMBOLS,
                        "cannot read %s%s: %s; its frames are offsets until --sysroot or "
                        "--debug-dir leads to it",
                        stacks->sysroot, path, ptap_file_problem(search->code));
    if (search->id->size == 0)
        return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                        "%s was replaced after it was mapped, so its frames are offsets; record "
                        "again, or give the old file with --sysroot",
                        path);
    return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                    "%s has changed: its build id is %s, and the recording has %s; its frames are "
                    "offsets until --debug-dir leads to the old file",
                    path, ptap_build_id_text(&search->misfit->build_id).text,
                    ptap_build_id_text(search->id).text);
}

int ptap_locate_binary(struct ptap_stacks *stacks, struct module *module, uint32_t pid)
{
    const char *path = module->view.path;
    struct search search = {stacks, is_recorded_binary, module, .id = &module->build_id,
                            .code = ENOENT};
    if (strcmp(path, VDSO_PATH) == 0)
        try_own_vdso(&search);
    else if (path[0] == '/')
        try_mapped_path(&search, path, pid);
    if (search.id->size > 0)
        try_copies(&search, path);
    module->binary = search.found;
    return search.trouble == ENOMEM ? -ENOMEM : report_search(&search);
}

static bool has_checksum(struct binary *binary, uint32_t expected)
{
    uint8_t block[16384];
    const uint64_t size = (uint64_t)binary->status.st_size;
    if (size > LIMIT_SECTION_BYTES)
        return false;
    uLong checksum = 0;
    for (uint64_t offset = 0; offset < size; offset += sizeof block) {
        const size_t length = (size_t)MIN(sizeof block, size - offset);
        if (!ptap_binary_read(binary, offset, block, length))
            return false;
        checksum = crc32(checksum, block, (uInt)length);
    }
    return checksum == expected;
}

static bool is_debug_file(const struct search *search, struct binary *candidate)
{
    if (candidate == search->stripped)
        return false;
    if (search->id->size == 0)
        return has_checksum(candidate, search->stripped->debug_link_crc);
    return ptap_build_id_matches(search->id, &candidate->build_id) &&
           (candidate->has_symtab || candidate->has_debug_info || candidate->has_debug_frame);
}

/* `own_folder` is the binary's, as its process saw it. */
static void try_debug_dir(struct search *search, const char *folder, const char *own_folder)
{
    const struct binary *binary = search->stripped;
    try_build_id(search, folder, ".debug");
    if (binary->debug_link) {
        try_path(search, "%s/%s/%s", folder, own_folder, binary->debug_link);
        try_path(search, "%s/%s", folder, binary->debug_link);
    }
    if (search->id->size > 0) {
        try_path(search, "%s/%s.debug", folder, basename(binary->path));
        try_path(search, "%s/%s", folder, basename(binary->path));
    }
}

static const char *folder_of(struct path *folder, const char *path)
{
    return ptap_path_format(folder, "%.*s", (int)(basename(path) - path), path);
}

static void try_debug_dirs(struct search *search, const char *own_folder)
{
    const struct ptap_stacks *stacks = search->stacks;
    const struct binary *binary = search->stripped;
    struct path rooted;
    for (size_t i = 0; i < stacks->debug_dirs.count; i++)
        try_debug_dir(search, stacks->debug_dirs.items[i], own_folder);
    if ((search->root_length = binary->root_length) > 0)
        try_debug_dir(search,
                      ptap_path_format(&rooted, "%.*s" SYSTEM_DEBUG_DIR, (int)binary->root_length,
                                       binary->path),
                      own_folder);
    search->root_length = 0;
    try_debug_dir(search, SYSTEM_DEBUG_DIR, own_folder);
}

int ptap_locate_debug_file(struct ptap_stacks *stacks, struct binary *binary)
{
    if (binary->debug_sought)
        return 0;
    binary->debug_sought = true;
    struct search search = {stacks, is_debug_file, .stripped = binary, .id = &binary->build_id};
    struct path folder;
    folder_of(&folder, binary->path);
    if (binary->debug_link) {
        try_path(&search, "%s%s", folder.text, binary->debug_link);
        try_path(&search, "%s.debug/%s", folder.text, binary->debug_link);
    }
    const struct binary *stale = search.misfit;
    try_debug_dirs(&search, folder.text + MIN(binary->root_length, strlen(folder.text)));
    binary->debug = search.found;
    if (search.trouble == ENOMEM)
        return -ENOMEM;
    if (!search.found && search.trouble)
        return add_note(stacks, search.trouble, PTAP_REASON_NO_SYMBOLS,
                        "cannot look for the debug file of %s: %s", binary->path,
                        ptap_file_problem(search.trouble));
    if (search.found || !stale || stale == binary)
        return 0;
    return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                    "%s is ignored: it is from another build of %s", stale->path, binary->path);
}

static bool has_build_id(const struct search *search, struct binary *candidate)
{
    return candidate != search->stripped && ptap_build_id_matches(search->id, &candidate->build_id);
}

int ptap_locate_shared_debug_file(struct ptap_stacks *stacks, const struct binary *binary,
                                  const char *name, const struct build_id *id,
                                  struct binary **shared)
{
    struct search search = {stacks, has_build_id, .stripped = binary, .id = id};
    struct path folder;
    if (name[0] == '/')
        try_path(&search, "%.*s%s", (int)binary->root_length, binary->path, name);
    else
        try_path(&search, "%s%s", folder_of(&folder, binary->path), name);
    try_debug_dirs(&search, "");
    *shared = search.found;
    return search.trouble == ENOMEM ? -ENOMEM : 0;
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
