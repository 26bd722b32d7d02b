/*
 * A loader for huge pages copies a binary's code to anonymous memory at the same address. That
 * looks like JIT code in the place of a library that was unloaded, since no record tells of an
 * unmapping. So the process's memory is compared with the file.
 */
#include "stacks/files.h"
#include "stacks/process/running.h"
#include "stacks/stacks.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { COMPARED_SIZE = 256, COMPARED_PLACES = 8 };

/* Breakpoints and live patches change a few bytes, so most of the places will do. */
static bool has_same_code(int memory, struct range range, struct binary *binary)
{
    const uint64_t size = MIN(COMPARED_SIZE, range.end - range.start);
    const uint64_t step = (range.end - range.start - size) / (COMPARED_PLACES - 1);
    static const uint8_t zeros[COMPARED_SIZE];
    uint8_t in_file[COMPARED_SIZE], in_memory[COMPARED_SIZE];
    int balance = 0;
    for (uint64_t i = 0; i < COMPARED_PLACES; i++) {
        if (!ptap_binary_read(binary, range.offset + i * step, in_file, (size_t)size) ||
            pread(memory, in_memory, (size_t)size, (off_t)(range.start + i * step)) !=
                (ssize_t)size)
            return false;
        if (memcmp(in_file, zeros, (size_t)size) != 0)
            balance += memcmp(in_file, in_memory, (size_t)size) == 0 ? 1 : -1;
    }
    return balance > 0;
}

static struct range overlap(struct range range, const struct ptap_mmap *mmap)
{
    const struct range mapped = range_of(mmap->addr, mmap->len, 0, NULL);
    const uint64_t start = MAX(range.start, mapped.start);
    return (struct range){start, MAX(start, MIN(range.end, mapped.end)),
                          range_offset(&range, start), range.value};
}

/* Gets where the binary's code would lie within a mapping, if its addresses are moved by `bias`. */
static bool place_code(struct binary *binary, uint64_t bias, const struct ptap_mmap *mmap,
                       struct range *copy)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->parts[PART_HEADERS], i, &segment); i++) {
        *copy = overlap(
            range_of(bias + segment.p_vaddr, segment.p_filesz, segment.p_offset, copy->value),
            mmap);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && copy->start < copy->end)
            return true;
    }
    return false;
}

static struct binary *binary_of(struct ptap_stacks *stacks, struct module *module, uint32_t pid)
{
    if (!module->is_ready && ptap_module_make_ready(stacks, module, pid, NULL) < 0)
        stacks->ran_out_of_memory = true;
    return stacks->ran_out_of_memory ? NULL : ptap_module_binary(stacks, module);
}

/* The copy was made while the process was followed. */
static bool find_covered(struct ptap_stacks *stacks, struct process *process,
                         const struct ptap_mmap *mmap, struct range *copy)
{
    const struct range *old =
        ptap_ranges_search(&process->mappings, mmap->addr, mmap->addr + mmap->len - 1);
    if (!old || ((struct module *)old->value)->may_be_jit)
        return false;
    *copy = overlap(*old, mmap);
    struct binary *binary = binary_of(stacks, old->value, process->pid);
    const struct range *code =
        binary ? ptap_ranges_search(&binary->code, copy->offset, range_offset(copy, copy->end - 1))
               : NULL;
    if (!code)
        return false;
    const int memory = ptap_running_memory(process->pid);
    uint8_t byte;
    /* If it is too late to look, it is at least certain that a program is never unloaded. */
    const bool is_copy =
        memory >= 0 && pread(memory, &byte, 1, (off_t)copy->start) == 1
            ? place_code(binary, copy->start - copy->offset + code->start - code->offset, mmap,
                         copy) &&
                  has_same_code(memory, *copy, binary)
            : old->value == process->program;
    if (memory >= 0)
        close(memory);
    return is_copy;
}

/* Whether the code belongs to the file of a neighbouring mapping, which shows where it was loaded.
 */
static bool is_copy_of(struct binary *binary, const struct running_maps *neighbour, int memory,
                       const struct ptap_mmap *mmap, struct range *copy)
{
    const uint64_t page_mask = (uint64_t)getpagesize() - 1;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->parts[PART_HEADERS], i, &segment); i++) {
        const uint64_t bias =
            neighbour->start - neighbour->offset - (segment.p_vaddr - segment.p_offset);
        if (segment.p_type == PT_LOAD && neighbour->offset >= (segment.p_offset & ~page_mask) &&
            neighbour->offset < segment.p_offset + segment.p_filesz &&
            place_code(binary, bias, mmap, copy) && has_same_code(memory, *copy, binary))
            return true;
    }
    return false;
}

static bool try_neighbour(struct ptap_stacks *stacks, const struct running_maps *neighbour,
                          const struct ptap_mmap *mmap, struct range *copy)
{
    struct path path;
    struct stat status;
    struct binary *binary;
    const int fd = ptap_file_open(
        ptap_path_format(&path, "/proc/%u/root%s", mmap->pid, neighbour->path), 0, &status);
    if (fd < 0 || ptap_binary_open(&binary, path.text, fd, &status, true) < 0)
        return false;
    const int memory = ptap_running_memory(mmap->pid);
    const bool is_copy = memory >= 0 && is_copy_of(binary, neighbour, memory, mmap, copy);
    if (memory >= 0)
        close(memory);
    ptap_binary_close(binary);
    const struct identity identity = {
        .kind = PTAP_MODULE_USER, .device = neighbour->device, .inode = neighbour->inode};
    return is_copy && (copy->value = ptap_module_find(stacks, neighbour->path, identity,
                                                      (struct build_id){0}));
}

/* The copy was made earlier. What is left of the binary's file lies beside it. */
static bool find_beside(struct ptap_stacks *stacks, const struct ptap_mmap *mmap,
                        struct range *copy)
{
    enum { HUGE_PAGE_SIZE = 2 << 20 };
    struct running_maps maps = ptap_running_maps(mmap->pid);
    bool is_copy = false, is_past = false;
    while (!is_copy && !is_past && ptap_running_next(&maps)) {
        if (maps.inode == 0 || maps.start == mmap->addr)
            continue;
        is_past = maps.start > mmap->addr;
        if (maps.end == mmap->addr ||
            (is_past && maps.start - (mmap->addr + mmap->len) <= HUGE_PAGE_SIZE))
            is_copy = try_neighbour(stacks, &maps, mmap, copy);
    }
    ptap_running_close(&maps);
    return is_copy;
}

bool ptap_copied_text_find(struct ptap_stacks *stacks, struct process *process,
                           const struct ptap_record *record, struct range *copy)
{
    enum { MOST_LOOKS = 64 };
    const struct ptap_mmap *mmap = record->as.mmap;
    if (mmap->len == 0 || mmap->len > UINT64_MAX - mmap->addr)
        return false;
    /* The mappings that a process had before it was followed are described with no time. */
    const bool is_copy = find_covered(stacks, process, mmap, copy) ||
                         (record->time == 0 && process->looks_for_copies++ < MOST_LOOKS &&
                          find_beside(stacks, mmap, copy));
    cache_leave(&stacks->binaries);
    return is_copy;
}

bool ptap_copied_text_mapping(const struct ptap_stacks *stacks, const struct ptap_record *record,
                              struct ptap_mmap *mapping)
{
    const struct range *copy = &stacks->processes.copied_text;
    if ((record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_MMAP) || !copy->value)
        return false;
    *mapping = ptap_mapping_of_range(copy, record->as.mmap->pid, record->as.mmap->tid);
    return true;
}
