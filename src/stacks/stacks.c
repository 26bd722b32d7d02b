#include "stacks/stacks.h"
#include "base/options.h"
#include "base/own_records.h"

#include <stdlib.h>
#include <sys/utsname.h>

static int check_path(const char *path, bool is_folder, const char *purpose,
                      struct ptap_error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_errno(error, "cannot use %s as %s", path, purpose);
    if (S_ISDIR(status.st_mode) != is_folder)
        return fail_invalid(error, "cannot use %s as %s: it is %s folder", path, purpose,
                            is_folder ? "not a" : "a");
    return 0;
}

static int keep_path(struct ptap_stacks *stacks, const char **copy, const char *path,
                     bool is_folder, const char *purpose, struct ptap_error *error)
{
    if (!path || !path[0])
        return 0;
    const int result = check_path(path, is_folder, purpose, error);
    if (result < 0)
        return result;
    return (*copy = ptap_arena_string(&stacks->store, path)) ? 0 : fail_memory(error);
}

static int keep_paths(struct ptap_stacks *stacks, const struct ptap_stacks_options *options,
                      struct ptap_error *error)
{
    int result;
    stacks->sysroot = "";
    if ((result = keep_path(stacks, &stacks->sysroot, options->sysroot, true, "the sysroot",
                            error)) < 0 ||
        (result =
             keep_path(stacks, &stacks->kallsyms, options->kallsyms, false, "kallsyms", error)) < 0)
        return result;
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++) {
        const char *copy = NULL;
        if ((result = keep_path(stacks, &copy, *folder, true, "a debug folder", error)) < 0)
            return result;
        if (copy && !array_push(&stacks->debug_dirs, copy))
            return fail_memory(error);
    }
    return 0;
}

static int set_up(struct ptap_stacks *stacks, const struct ptap_stacks_options *options,
                  struct ptap_error *error)
{
    struct utsname own;
    if (uname(&own) < 0)
        return fail_errno(error, "cannot name this machine");
    const char *arch = options->arch && options->arch[0] ? options->arch : own.machine;
    stacks->arch = ptap_arch_by_name(arch);
    stacks->has_own_arch = stacks->arch ? stacks->arch == ptap_arch_by_name(own.machine)
                                        : strcmp(arch, own.machine) == 0;
    if (options->os_release && options->os_release[0]) {
        stacks->has_own_release =
            stacks->has_own_arch && strcmp(options->os_release, own.release) == 0;
        stacks->has_other_release = !stacks->has_own_release;
    }
    stacks->is_live = options->flags & PTAP_STACKS_LIVE;
    stacks->wants_lines = options->flags & PTAP_STACKS_LINES;
    stacks->wants_inlines = options->flags & PTAP_STACKS_INLINES;
    stacks->uid = options->uid;
    ptap_fetcher_set_up(&stacks->fetcher, options);
    stacks->kernel.mappings.total = &stacks->processes.mapping_count;
    stacks->kernel.programs.total = &stacks->processes.mapping_count;
    if (!ptap_cache_open(&stacks->binaries, stacks->is_live) ||
        !(stacks->unknown = ptap_module_named(stacks, "[unknown]", PTAP_MODULE_UNKNOWN)) ||
        !(stacks->anonymous = ptap_module_named(stacks, "//anon", PTAP_MODULE_JIT)) ||
        !(stacks->kernel.module = ptap_module_named(stacks, KERNEL_PATH, PTAP_MODULE_KERNEL)))
        return fail_memory(error);
    return keep_paths(stacks, options, error);
}

int ptap_stacks_open(struct ptap_stacks **stacks, const struct ptap_stacks_options *options,
                     struct ptap_error *error)
{
    const uint32_t known_flags =
        PTAP_STACKS_LIVE | PTAP_STACKS_LINES | PTAP_STACKS_INLINES | PTAP_STACKS_FETCH;
    struct ptap_stacks_options own;
    int result;
    *stacks = NULL;
    if ((result = ptap_options_copy(&own, sizeof own, options, "ptap_stacks_options", error)) < 0 ||
        (result = ptap_options_check_flags(own.flags, known_flags, "flags", error)) < 0 ||
        (result = ptap_options_check_flags(own.reserved, 0, "reserved", error)) < 0 ||
        (result = ptap_options_check_flags((uintptr_t)own.reserved_pointer, 0, "reserved_pointer",
                                           error)) < 0)
        return result;
    struct ptap_stacks *opened = calloc(1, sizeof *opened);
    if (!opened)
        return fail_memory(error);
    if ((result = set_up(opened, &own, error)) < 0) {
        ptap_stacks_close(opened);
        return result;
    }
    *stacks = opened;
    return 0;
}

int ptap_stacks_open_like(struct ptap_stacks **stacks, const struct ptap_stacks *other,
                          struct ptap_error *error)
{
    *stacks = NULL;
    const char **folders = calloc(other->debug_dirs.count + 1, sizeof *folders);
    if (!folders)
        return fail_memory(error);
    for (size_t i = 0; i < other->debug_dirs.count; i++)
        folders[i] = other->debug_dirs.items[i];
    const struct ptap_stacks_options options = {.size = sizeof options,
                                                .flags = PTAP_STACKS_LIVE,
                                                .sysroot = other->sysroot,
                                                .debug_dirs = folders,
                                                .kallsyms = other->kallsyms,
                                                .uid = other->uid};
    const int result = ptap_stacks_open(stacks, &options, error);
    free(folders);
    if (result >= 0) {
        ptap_cache_share(&(*stacks)->binaries, &other->binaries);
        (*stacks)->keeper.is_on = other->keeper.is_on;
        (*stacks)->joins.is_on = other->joins.is_on;
    }
    return result;
}

void ptap_stacks_close(struct ptap_stacks *stacks)
{
    if (!stacks)
        return;
    ptap_keeper_free(&stacks->keeper);
    ptap_kept_free(&stacks->kept);
    ptap_joins_free(&stacks->joins);
    ptap_kernel_free(&stacks->kernel);
    ptap_processes_free(&stacks->processes);
    ptap_modules_free(stacks);
    ptap_cache_close(&stacks->binaries);
    ptap_fetcher_close(&stacks->fetcher);
    ptap_map_free(&stacks->functions);
    ptap_notes_free(&stacks->notes);
    ptap_arena_free(&stacks->store);
    ptap_arena_free(&stacks->sites.frames);
    free(stacks->sites.items);
    free(stacks->debug_dirs.items);
    free(stacks);
}

size_t ptap_stacks_memory(const struct ptap_stacks *stacks)
{
    enum { ALLOCATION_OVERHEAD = 16 };
    const struct processes *processes = &stacks->processes;
    const size_t thread = sizeof(struct thread) + ALLOCATION_OVERHEAD;
    const size_t process = sizeof(struct process) + ALLOCATION_OVERHEAD;
    return stacks->store.size + stacks->sites.frames.size + map_memory(&stacks->store.names) +
           map_memory(&stacks->modules.by_identity) + map_memory(&stacks->modules.build_ids) +
           map_memory(&stacks->functions) + stacks->sites.capacity * sizeof *stacks->sites.items +
           stacks->sites.map_memory + map_memory(&processes->by_tid) +
           map_memory(&processes->by_pid) + processes->by_tid.count * thread +
           processes->process_count * process + processes->jit_count * sizeof(struct jit) +
           (processes->mapping_count + stacks->kept.range_count) * RANGE_MEMORY;
}

static int check_limits(const struct ptap_stacks *stacks, struct ptap_error *error)
{
    if (stacks->processes.by_tid.count > LIMIT_THREADS)
        return fail_limit(error, "more than %d threads are alive at once", LIMIT_THREADS);
    if (stacks->processes.mapping_count > LIMIT_MAPPINGS)
        return fail_limit(error, "more than %d mappings exist at once", LIMIT_MAPPINGS);
    if (stacks->modules.by_identity.count > LIMIT_MODULES)
        return fail_limit(error, "more than %d different files were mapped", LIMIT_MODULES);
    if (ptap_stacks_memory(stacks) > LIMIT_STACKS_MEMORY)
        return fail_limit(error,
                          "threads, mappings, addresses and their names take more than the limit "
                          "of %d MiB; record a shorter time or fewer processes",
                          LIMIT_STACKS_MEMORY >> 20);
    return 0;
}

static int follow_mapping(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const enum context context = context_of_record(record);
    stacks->processes.copied_text = (struct range){0};
    if (context == CONTEXT_GUEST)
        return 0;
    return context == CONTEXT_KERNEL ? ptap_kernel_map(stacks, record)
                                     : ptap_processes_map(stacks, record);
}

static int (*const followers[])(struct ptap_stacks *stacks, const struct ptap_record *record) = {
    [PERF_RECORD_MMAP] = follow_mapping,      [PERF_RECORD_MMAP2] = follow_mapping,
    [PERF_RECORD_COMM] = ptap_processes_name, [PERF_RECORD_FORK] = ptap_processes_fork,
    [PERF_RECORD_EXIT] = ptap_processes_exit, [PERF_RECORD_KSYMBOL] = ptap_kernel_add_program,
};

static inline int catch_up(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    return unlikely(kept_is_behind(&stacks->kept, record->time))
               ? ptap_kept_advance(stacks, record->time)
               : 0;
}

int ptap_stacks_feed(struct ptap_stacks *stacks, const struct ptap_record *record,
                     struct ptap_error *error)
{
    if (record->type == OWN_RECORD_TYPE)
        return ptap_kept_follow(stacks, record) < 0 ? fail_memory(error)
                                                    : check_limits(stacks, error);
    if (record->type > PERF_RECORD_KSYMBOL || !followers[record->type] || !record->as.any)
        return 0;
    if (catch_up(stacks, record) < 0 || followers[record->type](stacks, record) < 0)
        return fail_memory(error);
    return check_limits(stacks, error);
}

int ptap_stacks_find_thread(struct ptap_stacks *stacks, const struct ptap_record *record,
                            struct thread **thread, struct ptap_error *error)
{
    if (likely(*thread = stacks_latest_thread(stacks, record)))
        return 0;
    if (!(*thread = ptap_processes_thread(&stacks->processes, record->pid, record->tid)) ||
        catch_up(stacks, record) < 0)
        return fail_memory(error);
    return unlikely(stacks->processes.by_tid.count > LIMIT_THREADS) ? check_limits(stacks, error)
                                                                    : 0;
}

int ptap_stacks_thread(struct ptap_stacks *stacks, const struct ptap_record *record,
                       const struct ptap_thread **thread, struct ptap_error *error)
{
    struct thread *found;
    *thread = NULL;
    const int result = ptap_stacks_find_thread(stacks, record, &found, error);
    if (result < 0)
        return result;
    struct process *process = found->process;
    if (unlikely(process->jit && process->jit->module) &&
        ptap_jit_advance(stacks, process, record) < 0)
        return fail_memory(error);
    if (unlikely(process->generation < stacks->kernel.generation))
        process_changed(&stacks->processes, process);
    stacks->thread = (struct ptap_thread){found->name, process->name, process->generation};
    /* No record names the idle task. */
    if (unlikely(!found->name) && record->tid == 0 && record->fields & PERF_SAMPLE_TID &&
        !(stacks->thread.name = stacks->thread.process_name =
              ptap_arena_string(&stacks->store, "swapper")))
        return fail_memory(error);
    *thread = &stacks->thread;
    return 0;
}

uint64_t ptap_stacks_register_mask(const struct ptap_stacks *stacks)
{
    const struct arch *arch = stacks->arch;
    if (!arch)
        return 0;
    uint64_t mask = UINT64_C(1) << arch->perf_pc;
    for (unsigned number = 0; number < arch->register_count; number++)
        mask |= UINT64_C(1) << arch_perf_number(arch, number);
    return mask & ~(UINT64_C(1) << NO_PERF_NUMBER);
}

const struct ptap_error *ptap_stacks_note(const struct ptap_stacks *stacks, size_t index)
{
    return ptap_notes_at(&stacks->notes, index);
}
