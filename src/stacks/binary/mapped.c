/*
 * Reaches a file through a process that has it mapped, when no path leads to it any more. The
 * kernel opens it only for root, so other users get it from a descriptor that the process still
 * has, or else from the process's memory, which has the unwind tables and the exported names.
 */
#include "base/sysfs.h"
#include "stacks/binary/search.h"
#include "stacks/process/running.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

/* The kernel appends this to the path of a file that has been unlinked. */
static bool is_path_of(const char *shown, const char *path)
{
    return starts_with(shown, path) &&
           (!shown[strlen(path)] || strcmp(shown + strlen(path), " (deleted)") == 0);
}

static bool is_module(const struct running_maps *maps, const struct module *module)
{
    const struct identity *identity = &module->identity;
    if (module->view.path[0] == '[')
        return strcmp(maps->path, VDSO_PATH) == 0;
    if (identity->inode == 0)
        return is_path_of(maps->path, module->view.path);
    return maps->inode == identity->inode &&
           (maps->device == identity->device || is_path_of(maps->path, module->view.path));
}

static void try_descriptors(struct search *search, uint32_t pid, uint64_t inode)
{
    DIR *folder = ptap_sysfs_open_folder("/proc/%u/fd", pid);
    struct stat status;
    for (const struct dirent *entry; folder && !search->found && (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode) &&
            status.st_ino == inode)
            ptap_search_path(search, "/proc/%u/fd/%s", pid, entry->d_name);
    if (folder)
        closedir(folder);
}

/* A mapping's last page may lie past the end of its file, and then cannot be read. */
static void copy_mapping(int image, int memory, const struct running_maps *maps)
{
    uint8_t block[8192];
    ssize_t length = 1;
    for (uint64_t at = 0; length > 0 && at < maps->end - maps->start; at += (uint64_t)length) {
        const size_t size = (size_t)MIN(sizeof block, maps->end - maps->start - at);
        if ((length = pread(memory, block, size, (off_t)(maps->start + at))) > 0)
            length = pwrite(image, block, (size_t)length, (off_t)(maps->offset + at));
    }
}

/* Puts each mapping of the module at its offset. Returns where the first one is, or 0. */
static uint64_t copy_mappings(int image, int memory, const struct module *module)
{
    struct running_maps maps = ptap_running_maps(module->pid);
    uint64_t first = 0;
    while (ptap_running_next(&maps)) {
        if (!is_module(&maps, module) || (!first && maps.offset != 0) ||
            maps.offset + (maps.end - maps.start) > LIMIT_SECTION_BYTES)
            continue;
        char magic[SELFMAG];
        if (!first && (pread(memory, magic, SELFMAG, (off_t)maps.start) != SELFMAG ||
                       memcmp(magic, ELFMAG, SELFMAG) != 0))
            break;
        first = first ? first : maps.start;
        copy_mapping(image, memory, &maps);
    }
    ptap_running_close(&maps);
    return first;
}

/* The table of sections ends a file, and is not loaded. The vDSO is the exception. */
static bool drop_sections(int image)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(image, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
        header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
    else
        header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
    return pwrite(image, &header, sizeof header, 0) == sizeof header;
}

static int open_image(const struct module *module, int memory, struct binary **binary)
{
    const int image = memfd_create("image", MFD_CLOEXEC);
    if (image < 0)
        return as_failure(errno);
    struct stat status;
    const uint64_t address = copy_mappings(image, memory, module);
    if (!address || (module->view.path[0] != '[' && !drop_sections(image)) ||
        fstat(image, &status) < 0) {
        close(image);
        return -ENOEXEC;
    }
    const int result = ptap_binary_open(binary, module->view.path, image, &status, false);
    if (result == 0) {
        (*binary)->loaded_at = address;
        (*binary)->section_memory += (size_t)status.st_size;
    }
    return result;
}

static void try_memory(struct search *search)
{
    const int memory = ptap_running_memory(search->module->pid);
    struct binary *image = NULL;
    if (memory < 0)
        return;
    const int result = open_image(search->module, memory, &image);
    close(memory);
    ptap_search_consider(search, result, image);
}

void ptap_search_mapped(struct search *search)
{
    const uint32_t pid = search->module->pid;
    if (search->found)
        return;
    struct running_maps maps = ptap_running_maps(pid);
    bool is_mapped = false;
    while (!is_mapped && ptap_running_next(&maps))
        is_mapped = maps.is_code && is_module(&maps, search->module);
    if (is_mapped && maps.inode) {
        search->code = 0;
        ptap_search_path(search, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, maps.start,
                         maps.end);
        is_mapped = search->code != ENOEXEC;
        if (is_mapped && !search->found)
            try_descriptors(search, pid, maps.inode);
    }
    ptap_running_close(&maps);
    if (is_mapped && !search->found && !search->needs_path)
        try_memory(search);
}
