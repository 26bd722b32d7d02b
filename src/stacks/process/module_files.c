/* A module's link to its binary, which the cache may close and whose file may change or go. */
#include "base/clock.h"
#include "stacks/files.h"
#include "stacks/stacks.h"

/* How often a running process's binary is checked to be still at the path where it was found. */
#define CHECK_INTERVAL (20 * NS_PER_MS)
/* A live record that seems older has another clock, as in a time namespace. */
#define LONGEST_LAG (10 * NS_PER_SECOND)

uint64_t ptap_date_of(const struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const bool has_time =
        record && record->fields & PERF_SAMPLE_TIME && record->attr && record->attr->use_clockid;
    const struct recording_dates *dates = &stacks->dates;
    if (!stacks->is_live)
        return has_time && dates->start && record->time >= dates->clock_at_start
                   ? dates->start + (record->time - dates->clock_at_start)
                   : 0;
    struct timespec clock, date;
    if (!has_time || clock_gettime(record->attr->clockid, &clock) < 0)
        return 0;
    clock_gettime(CLOCK_REALTIME, &date);
    const uint64_t lag = nanoseconds_of(clock) - record->time;
    return lag < LONGEST_LAG ? nanoseconds_of(date) - lag : 0;
}

static int link_binary(struct ptap_stacks *stacks, struct module *module, struct binary **binary)
{
    const int result = ptap_locate_binary(stacks, module, binary);
    module->binary_key = *binary ? (*binary)->cached.key : 0;
    module->checked_at = monotonic_ns();
    if (*binary && module->build_id.size == 0)
        ptap_module_set_build_id(module, (*binary)->build_id);
    if (*binary && (*binary)->has_path && module->file.size == 0) {
        const struct stat *status = &(*binary)->status;
        module->file = file_mark_of(status);
        module->ctime =
            status->st_ino == module->identity.inode ? nanoseconds_of(status->st_ctim) : 0;
    }
    return result;
}

int ptap_module_make_ready(struct ptap_stacks *stacks, struct module *module, uint32_t pid,
                           const struct ptap_record *sample)
{
    if (!module->is_listed) {
        module->view.index = (uint32_t)stacks->modules.listed.count;
        if (!array_push(&stacks->modules.listed, module))
            return -ENOMEM;
        module->is_listed = true;
        const uint64_t date = ptap_date_of(stacks, sample);
        module->used_at = date || stacks->is_live ? date : stacks->dates.written;
    }
    if (module == stacks->kernel.module && stacks->is_live)
        ptap_module_set_build_id(module, ptap_kernel_own_build_id());
    module->pid = pid;
    stacks->needs_unwind_tables |= sample && sample->fields & PERF_SAMPLE_STACK_USER;
    struct binary *binary;
    const int result =
        module->view.kind == PTAP_MODULE_USER ? link_binary(stacks, module, &binary) : 0;
    module->is_ready = result == 0;
    return result;
}

/* No file is kept open, so one that is deleted or whose container ends needs another way to it. */
static void keep_in_reach(struct ptap_stacks *stacks, struct module *module, struct binary *binary)
{
    const uint64_t now = monotonic_ns();
    struct stat status;
    if (binary->keeps_fd || now - module->checked_at < CHECK_INTERVAL)
        return;
    module->checked_at = now;
    if (stat(binary->path, &status) < 0 || !ptap_binary_is_file(binary, &status))
        stacks->ran_out_of_memory |= ptap_locate_other_path(stacks, module) < 0;
}

struct binary *ptap_module_binary(struct ptap_stacks *stacks, struct module *module)
{
    if (!module->binary_key)
        return NULL;
    struct binary *binary = ptap_cache_find(&stacks->binaries, module->binary_key);
    if (!binary) {
        stacks->ran_out_of_memory |= link_binary(stacks, module, &binary) < 0;
        if (binary)
            binary->cached.was_closed_before = true;
    } else if (stacks->is_live) {
        keep_in_reach(stacks, module, binary);
    }
    return binary;
}

struct binary *ptap_module_place(struct ptap_stacks *stacks, struct module *module, uint64_t offset,
                                 uint64_t *address)
{
    struct binary *binary = ptap_module_binary(stacks, module);
    if (binary)
        return binary_address(binary, offset, address) ? binary : NULL;
    const struct range *segment = ranges_find(&module->kept.code, offset);
    if (!segment || !module->debug_key)
        return NULL;
    *address = range_offset(segment, offset);
    if (!(binary = ptap_cache_find(&stacks->binaries, module->debug_key)))
        stacks->ran_out_of_memory |= ptap_locate_lone_debug_file(stacks, module, &binary) < 0;
    return binary;
}

bool ptap_module_has_file(const struct ptap_module *view)
{
    const struct module *module = (const struct module *)view;
    return view->path[0] == '/' && (module->binary_key || module->debug_key);
}

bool ptap_module_has_symbols(const struct ptap_stacks *stacks, const struct ptap_module *view)
{
    const struct kernel *kernel = &stacks->kernel;
    if (view->kind == PTAP_MODULE_KERNEL)
        return kernel->module->kept.is_known ||
               (kernel->state == KALLSYMS_READ && kernel->kallsyms.names.count > 0);
    return ptap_module_has_file(view) ||
           (view->path[0] == '/' && ((const struct module *)view)->kept.is_known);
}

static bool is_rewritten_at(const char *path, const struct module *module, bool *is_found)
{
    struct stat status;
    *is_found = stat(path, &status) == 0 && status.st_ino == module->identity.inode;
    return *is_found && (!file_has_mark(&status, module->file) ||
                         (module->ctime && module->ctime != nanoseconds_of(status.st_ctim)));
}

bool ptap_module_was_rewritten(const struct module *module, uint32_t pid)
{
    struct path path;
    bool is_found;
    if (module->was_changed || module->file.size == 0 || module->identity.inode == 0)
        return module->was_changed;
    return is_rewritten_at(module->view.path, module, &is_found) ||
           (!is_found &&
            is_rewritten_at(ptap_path_format(&path, "/proc/%u/root%s", pid, module->view.path),
                            module, &is_found));
}
