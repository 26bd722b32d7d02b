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
        ptap_search_path(search, "%s%s", stacks->sysroot, path);
        search->root_length = 0;
    }
    if (can_verify || (!stacks->sysroot[0] && stacks->has_own_arch))
        ptap_search_path(search, "%s", path);
    const int code = search->code;
    if (can_verify || (stacks->is_live && search->module->identity.inode)) {
        char root[sizeof "/proc/4294967295/root"];
        search->root_length = (size_t)snprintf(root, sizeof root, "/proc/%u/root", pid);
        ptap_search_path(search, "%s%s", root, path);
        search->root_length = 0;
        /* This still leads to a program that was deleted or replaced. */
        const struct misfit misfit = search->misfit;
        ptap_search_path(search, "/proc/%u/exe", pid);
        search->misfit = misfit;
    }
    search->code = code;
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
    search->code = before.code;
}

static int report_search(const struct search *search)
{
    struct ptap_stacks *stacks = search->stacks;
    const char *path = search->module->view.path;
    if (search->found && search->id->size == 0 && stacks->has_other_release && !stacks->sysroot[0])
        return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                        "the recording is from another system and lacks build ids, so this "
                        "machine's binaries may give wrong names; give its own as a sysroot");
    if (search->found || (path[0] != '/' && !search->misfit.path && search->code == ENOENT))
        return 0;
    if (!search->misfit.path)
        return add_note(stacks, search->code, PTAP_REASON_NO_SYMBOLS,
                        "cannot read %s%s: %s; its frames are offsets until a sysroot or a "
                        "debug folder leads to it",
                        stacks->sysroot, path, ptap_file_problem(search->code));
    if (search->id->size == 0)
        return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                        "%s was replaced after it was mapped, so its frames are offsets; record "
                        "again, or give the old file in a sysroot",
                        path);
    return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                    "%s has changed: its build id is %s, and the recording has %s; its frames are "
                    "offsets until a debug folder leads to the old file",
                    path, ptap_build_id_text(&search->misfit.build_id).text,
                    ptap_build_id_text(search->id).text);
}

int ptap_locate_binary(struct ptap_stacks *stacks, const struct module *module,
                       struct binary **binary)
{
    const char *path = module->view.path;
    struct search search = {stacks, is_recorded_binary, module, .id = &module->build_id,
                            .code = ENOENT};
    if (strcmp(path, VDSO_PATH) == 0)
        try_own_vdso(&search);
    else if (path[0] == '/')
        try_mapped_path(&search, path, module->pid);
    if (search.id->size > 0)
        try_copies(&search, path);
    *binary = search.found;
    return search.trouble == ENOMEM ? -ENOMEM : report_search(&search);
}
