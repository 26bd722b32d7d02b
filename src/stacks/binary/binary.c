#include "stacks/binary/binary.h"
#include "base/error.h"
#include "base/limits.h"
#include "stacks/files.h"
#include "stacks/symbols/dwarf/debug_info.h"
#include "stacks/symbols/go/program.h"

#include <elfutils/libdwelf.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool ptap_binary_is_file(const struct binary *binary, const struct stat *status)
{
    const struct stat *own = &binary->status;
    return own->st_dev == status->st_dev && own->st_ino == status->st_ino &&
           own->st_size == status->st_size && own->st_mtim.tv_sec == status->st_mtim.tv_sec &&
           own->st_mtim.tv_nsec == status->st_mtim.tv_nsec;
}

static void release_fd(struct binary *binary)
{
    if (binary->keeps_fd || binary->fd < 0)
        return;
    close(binary->fd);
    binary->fd = -1;
}

/* Bytes of a file that was rewritten since its headers were read would give wrong names. */
static bool acquire_fd(struct binary *binary)
{
    struct stat status;
    if (binary->fd < 0) {
        const int fd = ptap_file_open(binary->path, 0, &status);
        if (fd < 0) {
            binary->read_error = -fd;
            return false;
        }
        binary->fd = fd;
    }
    if (fstat(binary->fd, &status) == 0 && ptap_binary_is_file(binary, &status))
        return true;
    binary->read_error = ESTALE;
    release_fd(binary);
    return false;
}

Elf *ptap_binary_begin(struct binary *binary, enum part part)
{
    if (binary->tried[part])
        return NULL;
    binary->tried[part] = true;
    if (!acquire_fd(binary))
        return NULL;
    elf_version(EV_CURRENT);
    elf_errno(); /* It clears libelf's last error. */
    errno = 0;
    if (!(binary->parts[part] = elf_begin(binary->fd, ELF_C_READ, NULL))) {
        binary->read_error = errno ? errno : ENOEXEC;
        release_fd(binary);
    }
    return binary->parts[part];
}

/* libelf reads and allocates within any call, where a failure looks like an absent section. */
static void take_failure(struct binary *binary)
{
    if (errno != 0 && elf_errno() != 0)
        binary->read_error = errno;
}

void ptap_binary_end(struct binary *binary, enum part part)
{
    take_failure(binary);
    elf_cntl(binary->parts[part], ELF_C_FDDONE);
    release_fd(binary);
}

bool ptap_binary_read(struct binary *binary, uint64_t offset, void *bytes, size_t size)
{
    if (!acquire_fd(binary))
        return false;
    const ssize_t length = pread(binary->fd, bytes, size, (off_t)offset);
    if (length < 0)
        binary->read_error = errno;
    release_fd(binary);
    return length == (ssize_t)size;
}

bool ptap_section_next(struct section *section)
{
    size_t names;
    GElf_Shdr names_header;
    if (elf_getshdrstrndx(section->elf, &names) < 0 ||
        !gelf_getshdr(elf_getscn(section->elf, names), &names_header) ||
        names_header.sh_size > LIMIT_SECTION_BYTES || names_header.sh_flags & SHF_COMPRESSED)
        return false;
    while ((section->handle = elf_nextscn(section->elf, section->handle)))
        if (gelf_getshdr(section->handle, &section->header) &&
            (section->name = elf_strptr(section->elf, names, section->header.sh_name)))
            return true;
    return false;
}

static uint64_t size_in_memory(const struct section *section)
{
    GElf_Chdr compression;
    if (section->header.sh_type == SHT_NOBITS)
        return 0;
    if (section->header.sh_size > LIMIT_SECTION_BYTES)
        return section->header.sh_size;
    if (section->header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section->handle, &compression))
        return compression.ch_size;
    return section->header.sh_size;
}

bool ptap_binary_part_fits(struct binary *binary, enum part part, bool (*wanted)(const char *name))
{
    const uint64_t all_room = ptap_binary_room(binary);
    uint64_t room = all_room;
    for (struct section section = {binary->parts[part]}; ptap_section_next(&section);) {
        const uint64_t size = wanted(section.name) ? size_in_memory(&section) : 0;
        if (size > room) {
            binary->read_error = EFBIG;
            return false;
        }
        room -= size;
    }
    binary->section_memory += (size_t)(all_room - room);
    return true;
}

static int read_segments(struct binary *binary, Elf *elf, const GElf_Ehdr *header)
{
    for (int i = 0; i < header->e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, i, &segment))
            return -ENOEXEC;
        if ((segment.p_type == PT_NOTE || segment.p_type == PT_GNU_EH_FRAME) &&
            segment.p_filesz > LIMIT_SECTION_BYTES)
            return -EFBIG;
        /* Segments may share a page, as lld's do, but never a byte. */
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            !ptap_ranges_put(&binary->code,
                             range_of(segment.p_offset, segment.p_filesz, segment.p_vaddr, binary)))
            return -ENOMEM;
    }
    return 0;
}

static int read_sections(struct binary *binary, Elf *elf)
{
    for (struct section section = {elf}; ptap_section_next(&section);) {
        const GElf_Shdr *header = &section.header;
        if (header->sh_type == SHT_NOBITS)
            continue;
        binary->has_symtab |= header->sh_type == SHT_SYMTAB;
        if (strcmp(section.name, ".strtab") == 0) {
            binary->strtab_offset = header->sh_offset;
            binary->strtab_size = header->sh_size;
        }
        const char *name =
            section.name + (starts_with(section.name, ".z") ? 2 : section.name[0] == '.');
        binary->has_debug_frame |= strcmp(name, "debug_frame") == 0;
        binary->has_debug_info |= strcmp(name, "debug_info") == 0;
        if ((starts_with(name, "plt") || strcmp(name, "iplt") == 0 ||
             strcmp(name, "MIPS.stubs") == 0) &&
            header->sh_flags & SHF_EXECINSTR &&
            !ptap_ranges_put(&binary->stubs,
                             range_of(header->sh_addr, header->sh_size, header->sh_offset, binary)))
            return -ENOMEM;
    }
    return 0;
}

static bool is_identity_section(const char *name)
{
    return starts_with(name, ".note") || starts_with(name, ".gnu_debuglink");
}

static uint32_t inode_generation(int fd)
{
    /* The request is declared with a long, but file systems store an int. */
    uint32_t generation[2] = {0};
    return ioctl(fd, FS_IOC_GETVERSION, generation) == 0 ? generation[0] : 0;
}

static int read_headers(struct binary *binary, Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return -ENOEXEC;
    binary->machine = header.e_machine;
    binary->arch =
        ptap_arch_by_elf(header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                         header.e_ident[EI_DATA] == ELFDATA2MSB);
    binary->entry = header.e_entry;
    int result;
    if ((result = read_segments(binary, elf, &header)) < 0 ||
        (result = read_sections(binary, elf)) < 0)
        return result;
    if (!ptap_binary_part_fits(binary, PART_HEADERS, is_identity_section))
        return -EFBIG;

    take_failure(binary);
    const void *id;
    const ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    if (id_size > 0) {
        binary->build_id = ptap_build_id_from(id, (size_t)id_size);
        elf_errno(); /* The search has run off the end of each earlier section of notes. */
    }
    binary->debug_link = dwelf_elf_gnu_debuglink(elf, &binary->debug_link_crc);
    return 0;
}

int ptap_binary_open(struct binary **binary, const char *path, int fd, const struct stat *status,
                     bool has_path)
{
    struct binary *opened = malloc(sizeof *opened);
    *binary = NULL;
    if (!opened) {
        close(fd);
        return -ENOMEM;
    }
    *opened = (struct binary){
        .path = strdup(path), .status = *status, .fd = fd, .keeps_fd = true, .has_path = has_path};
    opened->inode_generation = inode_generation(fd);
    int result = -ENOMEM;
    if (opened->path && ptap_binary_begin(opened, PART_HEADERS)) {
        result = read_headers(opened, opened->parts[PART_HEADERS]);
        ptap_binary_end(opened, PART_HEADERS);
    }
    if (opened->read_error)
        result = as_failure(opened->read_error);
    if (result < 0) {
        ptap_binary_close(opened);
        return result;
    }
    *binary = opened;
    return 0;
}

void ptap_binary_let_go(struct binary *binary)
{
    binary->keeps_fd = false;
    release_fd(binary);
}

void ptap_binary_take_file(struct binary *binary, struct binary *equal)
{
    char *old_path = binary->path;
    ptap_binary_let_go(binary);
    /* The new file may give what the old one could not, and may have a debug file beside it. */
    for (size_t part = 0; part < PART_COUNT; part++)
        binary->tried[part] = binary->parts[part];
    ptap_debug_info_retry(binary->debug_info);
    if (!binary->debug && strcmp(old_path, equal->path) != 0)
        binary->debug_sought = false;
    binary->path = equal->path;
    binary->root_length = equal->root_length;
    binary->status = equal->status;
    binary->inode_generation = equal->inode_generation;
    binary->fd = equal->fd;
    binary->keeps_fd = true;
    binary->has_path = equal->has_path;
    equal->path = old_path;
    equal->fd = -1;
    ptap_binary_close(equal);
}

size_t ptap_binary_memory(const struct binary *binary)
{
    enum { HANDLE_MEMORY = 16 << 10 }; /* libelf's, with a descriptor for each section. */
    size_t memory = sizeof *binary + binary->section_memory + binary->store.size +
                    binary->range_count * RANGE_MEMORY +
                    (binary->symbols.list.capacity + binary->stub_symbols.list.capacity +
                     binary->variables.list.capacity) *
                        sizeof(struct symbol);
    for (size_t part = 0; part < PART_COUNT; part++)
        memory += binary->parts[part] ? HANDLE_MEMORY : 0;
    return memory;
}

static uint64_t memory_left(const struct binary *binary)
{
    const size_t memory = ptap_binary_memory(binary);
    return LIMIT_BINARY_MEMORY - MIN(memory, LIMIT_BINARY_MEMORY);
}

uint64_t ptap_binary_room(const struct binary *binary)
{
    const uint64_t left = memory_left(binary);
    return MIN(left, LIMIT_SECTION_BYTES);
}

bool ptap_binary_has_room(struct binary *binary, uint64_t size)
{
    if (size < memory_left(binary))
        return true;
    binary->read_error = EFBIG;
    return false;
}

void ptap_binary_close(struct binary *binary)
{
    if (!binary)
        return;
    ptap_ranges_free(&binary->code);
    ptap_ranges_free(&binary->stubs);
    free(binary->symbols.list.items);
    free(binary->stub_symbols.list.items);
    free(binary->variables.list.items);
    dwarf_cfi_end(binary->eh_frame);
    ptap_go_program_free(binary->go);
    ptap_debug_info_free(binary->debug_info);
    for (size_t part = 0; part < PART_COUNT; part++)
        elf_end(binary->parts[part]);
    if (binary->fd >= 0)
        close(binary->fd);
    ptap_arena_free(&binary->store);
    free(binary->cached.held.items);
    free(binary->path);
    free(binary);
}
