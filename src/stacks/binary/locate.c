/* Finds the file that a module was. */
#include "stacks/binary/search.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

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
        return ptap_binary_open(binary, VDSO_PATH, fd, &status, false);
    close(fd);
    return -EIO;
}

static void try_own_vdso(struct search *search)
{
    struct ptap_stacks *stacks = search->stacks;
    if (search->id->size == 0 && !stacks->is_live && !stacks->has_own_release)
        return;
    struct binary *vdso = NULL;
    const int result = open_own_vdso(&vdso);
    ptap_search_consider(search, result, vdso);
}

/*
 * A copy has a later ctime than its original, so that counts only for the very file that was
 * mapped. A time that is still to come is from a file server whose clock is wrong.
 */
static bool has_changed_since_use(const struct search *search, const struct stat *status,
                                  bool is_same_file)
{
    const uint64_t used_at = search->module->used_at;
    const uint64_t modified = nanoseconds_of(status->st_mtim);
    const uint64_t changed = is_same_file && !search->is_mapped
                                 ? MAX(modified, nanoseconds_of(status->st_ctim))
                                 : modified;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return used_at && changed > used_at && changed <= nanoseconds_of(now);
}

/* Without a build id, every other thing that is known of the file must hold. */
static bool is_recorded_binary(const struct search *search, struct binary *candidate)
{
    const struct module *module = search->module;
    const struct identity *recorded = &module->identity;
    const struct ptap_stacks *stacks = search->stacks;
    const struct stat *status = &candidate->status;
    if (search->id->size > 0)
        return ptap_build_id_matches(search->id, &candidate->build_id) && candidate->code.root;
    if (!candidate->has_path)
        return true;
    /* The files of a sysroot are copies that the user vouches for. */
    if (stacks->sysroot[0] && !stacks->is_live)
        return module->file.size == 0 || module->file.size == (uint64_t)status->st_size;
    const bool is_same_disk = recorded->device == status->st_dev && !stacks->has_other_release;
    /* A reproducible build may write other code of the same size, and set the same time. */
    if (module->file.size > 0)
        return file_has_mark(status, module->file) &&
               !(is_same_disk && recorded->inode == status->st_ino &&
                 has_changed_since_use(search, status, true));
    if (recorded->inode == 0 || !(stacks->is_live || is_same_disk || search->is_mapped))
        return !has_changed_since_use(search, status, false);
    /* overlayfs may put its layer's number in the high bits. */
    return (uint32_t)recorded->inode == (uint32_t)status->st_ino &&
           (!recorded->inode_generation || !candidate->inode_generation ||
            recorded->inode_generation == candidate->inode_generation) &&
           !has_changed_since_use(search, status, true);
}

/* A process of a recording may still be running, and then has what it mapped. */
static void try_process(struct search *search, const char *path)
{
    const struct ptap_stacks *stacks = search->stacks;
    const struct module *module = search->module;
    const bool is_here = stacks->is_live || (stacks->has_own_release && !stacks->sysroot[0]);
    const struct search before = *search;
    if (search->id->size == 0 && !(is_here && module->identity.inode))
        return;
    if (search->id->size > 0 || stacks->is_live) {
        char root[sizeof "/proc/4294967295/root"];
        search->root_length = (size_t)snprintf(root, sizeof root, "/proc/%u/root", module->pid);
        ptap_search_path(search, "%s%s", root, path);
        search->root_length = 0;
    }
    const struct misfit misfit = search->misfit;
    search->is_mapped = true;
    ptap_search_path(search, "/proc/%u/exe", module->pid);
    if (is_here)
        ptap_search_mapped(search);
    search->is_mapped = false;
    search->misfit = misfit;
    search->code = search->code == ENOEXEC ? ENOEXEC : before.code;
}

static void try_mapped_path(struct search *search, const char *path)
{
    const struct ptap_stacks *stacks = search->stacks;
    if (stacks->sysroot[0]) {
        search->root_length = strlen(stacks->sysroot);
        ptap_search_path(search, "%s%s", stacks->sysroot, path);
        search->root_length = 0;
    }
    if (search->id->size > 0 || (!stacks->sysroot[0] && stacks->has_own_arch))
        ptap_search_path(search, "%s", path);
    try_process(search, path);
}

static void try_copies(struct search *search, const char *path)
{
    const struct search before = *search;
    for (size_t i = 0; i < search->stacks->debug_dirs.count; i++) {
        const char *folder = search->stacks->debug_dirs.items[i];
        ptap_search_build_id(search, folder, "");
        ptap_search_path(search, "%s/%s", folder, path);
        ptap_search_path(search, "%s/%s", folder, basename(path));
    }
    /* perf keeps a copy of each binary that it has recorded. */
    const char *home = secure_getenv("HOME");
    struct path cache;
    if (home)
        ptap_search_build_id(search, ptap_path_format(&cache, "%s/.debug", home),
                             path[0] == '[' ? "/vdso" : "/elf");
    if (module_needs_files(search->stacks, search->module))
        ptap_search_server(search, FETCH_BINARY, path);
    search->code = before.code;
}

/* A recording that keeps a module's names may have no more need of its binary. */
static const char *consequence(const struct ptap_stacks *stacks, const struct module *module)
{
    if (!module->kept.is_known)
        return module->may_be_jit || module->is_precompiled ? NULL : "its frames are offsets";
    if (stacks->needs_unwind_tables)
        return "stacks through it are cut";
    return (stacks->wants_lines || stacks->wants_inlines) && !module->debug_key
               ? "its frames have no lines or inlined functions"
               : NULL;
}

static int report_search(const struct search *search)
{
    struct ptap_stacks *stacks = search->stacks;
    const char *path = search->module->view.path, *loss = consequence(stacks, search->module);
    if (search->found && search->id->size == 0 && stacks->has_other_release &&
        !stacks->sysroot[0] && !search->module->kept.is_known)
        return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                        "the recording is from another system and lacks build ids, so this "
                        "machine's binaries may give wrong names; give its own as a sysroot");
    if (search->found || !loss ||
        (path[0] != '/' && !search->misfit.path && search->code == ENOENT))
        return 0;
    if (!search->misfit.path)
        return add_note(stacks, search->code, PTAP_REASON_NO_SYMBOLS,
                        "cannot read %s%s: %s; %s until %s", stacks->sysroot, path,
                        ptap_file_problem(search->code), loss,
                        search->code == ENOEXEC
                            ? "a perf map names them, or a sysroot or a debug folder has the binary"
                            : "a sysroot or a debug folder leads to it");
    if (search->id->size == 0)
        return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                        "%s was replaced or changed after it was mapped, so %s; record again, or "
                        "give the old file in a sysroot",
                        path, loss);
    return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                    "%s has changed: its build id is %s, and the recording has %s; %s until a "
                    "debug folder leads to the old file",
                    path, ptap_build_id_text(&search->misfit.build_id).text,
                    ptap_build_id_text(search->id).text, loss);
}

static struct search search_for(struct ptap_stacks *stacks, const struct module *module,
                                bool needs_path)
{
    const char *path = module->view.path;
    struct search search = {stacks,
                            is_recorded_binary,
                            module,
                            .id = &module->build_id,
                            .needs_path = needs_path,
                            .code = ENOENT};
    if (strcmp(path, VDSO_PATH) == 0)
        try_own_vdso(&search);
    else if (strcmp(path, VDSO32_PATH) == 0 && stacks->is_live)
        ptap_search_mapped(&search);
    else if (path[0] == '/')
        try_mapped_path(&search, path);
    if (search.id->size > 0)
        try_copies(&search, path);
    return search;
}

int ptap_locate_binary(struct ptap_stacks *stacks, struct module *module, struct binary **binary)
{
    const struct search search = search_for(stacks, module, false);
    struct binary *debug;
    *binary = search.found;
    module->is_not_elf = !search.found && !search.misfit.path && search.code == ENOEXEC;
    module->was_changed = !search.found && search.misfit.path && search.id->size == 0 &&
                          search.misfit.inode == module->identity.inode;
    if (search.trouble == ENOMEM || (!search.found && module->kept.code.root &&
                                     ptap_locate_lone_debug_file(stacks, module, &debug) < 0))
        return -ENOMEM;
    return report_search(&search);
}

/* The cache gives the file of a binary that it is offered to the equal one that it has. */
int ptap_locate_other_path(struct ptap_stacks *stacks, const struct module *module)
{
    return search_for(stacks, module, true).trouble == ENOMEM ? -ENOMEM : 0;
}
