/* Telling a window of the threads and mappings that began before it. */
#include "base/sysfs.h"
#include "recorder/windows/windows.h"
#include "stacks/stacks.h"

#include <perftap/text.h>
#include <stdlib.h>

/* The values in `processes`. */
enum { NAMED = 1, MAPPED };

enum {
    CONTAINER_ID_SIZE = 64,
    LONGEST_CGROUP = 1024,
    /* Files and threads' names that are no longer in use are dropped past about so many bytes. */
    LEAST_GARBAGE = 1 << 20,
};

/* Takes a record that describes what exists. */
typedef int description_taker(void *context, struct ptap_record record, struct ptap_error *error);

static int describe_name(uint32_t pid, uint32_t tid, const char *name, description_taker *take,
                         void *context, struct ptap_error *error)
{
    const struct ptap_comm comm = {pid, tid, name};
    const struct ptap_record record = {
        .type = PERF_RECORD_COMM, .pid = pid, .tid = tid, .as.comm = &comm};
    return name ? take(context, record, error) : 0;
}

static int describe_mappings(const struct process *process, description_taker *take, void *context,
                             struct ptap_error *error)
{
    int result = 0;
    for (const struct range *range = ptap_ranges_from(&process->mappings, 0); result >= 0 && range;
         range = ptap_ranges_from(&process->mappings, range->end)) {
        if (!range->value)
            continue;
        const struct ptap_mmap mapping = ptap_mapping_of_range(range, process->pid, process->pid);
        const struct ptap_record record = {
            .type = PERF_RECORD_MMAP2,
            .misc = PERF_RECORD_MISC_USER |
                    (mapping.build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
            .pid = process->pid,
            .tid = process->pid,
            .as.mmap = &mapping,
        };
        result = take(context, record, error);
    }
    return result;
}

/* The side band's event is the last. */
static int store_description(void *context, struct ptap_record record, struct ptap_error *error)
{
    struct windows *windows = context;
    struct store *store = windows->store;
    const struct ptap_recorded_event *event =
        header_event(&store->header, store->header.events.count - 1);
    record.id = record.stream_id = event->id_count > 0 ? event->ids[0] : 0;
    record.time = store->last_time;
    const int result =
        ptap_record_encode(&record, event->attr, windows->buffer, sizeof windows->buffer, error);
    return result < 0 ? result : ptap_store_pass_on(store, windows->buffer, error);
}

/* Docker, containerd, CRI-O and Podman all put a container's id in the name of its cgroup. */
static const char *find_container(const char *cgroup)
{
    const char *found = NULL;
    for (const char *at = cgroup; *at;) {
        const size_t digits = strspn(at, "0123456789abcdef");
        found = digits == CONTAINER_ID_SIZE ? at : found;
        at += MAX(digits, 1);
    }
    return found;
}

/* A line is "ID:CONTROLLERS:PATH". Of several hierarchies, the longest path says most. */
static char *read_cgroup_labels(uint32_t pid)
{
    char *text, *rest, cgroup[LONGEST_CGROUP] = "", *labels;
    if (ptap_sysfs_read(&text, "/proc/%u/cgroup", pid) < 0)
        return NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *path = strstr(line, ":/");
        if (path && strlen(++path) > strlen(cgroup))
            ptap_text_escape(cgroup, sizeof cgroup, path, strlen(path), 0);
    }
    free(text);
    const char *container = find_container(cgroup);
    const int size = container ? asprintf(&labels, "cgroup=%s\ncontainer=%.*s\n", cgroup,
                                          CONTAINER_ID_SIZE, container)
                               : asprintf(&labels, "cgroup=%s\n", cgroup);
    return size < 0 ? NULL : labels;
}

/* Takes `labels`, which may be NULL. Labels are no reason to fail. */
static void set_cgroup(struct windows *windows, uint32_t pid, char *labels)
{
    free(map_get_pointer(&windows->cgroups, pid));
    ptap_map_remove(&windows->cgroups, pid);
    if (labels && !ptap_map_put(&windows->cgroups, pid, (uintptr_t)labels))
        free(labels);
}

/* A process that has ended keeps those that it was last seen with, or else its parent's. */
static const char *find_cgroup(struct windows *windows, uint32_t pid, bool looks_again)
{
    char *labels = pid > 0 && (looks_again || !map_get(&windows->cgroups, pid))
                       ? read_cgroup_labels(pid)
                       : NULL;
    if (labels)
        set_cgroup(windows, pid, labels);
    return map_get_pointer(&windows->cgroups, pid);
}

static int introduce_process(struct windows *windows, const struct process *process,
                             struct ptap_error *error)
{
    const char *labels = find_cgroup(windows, process->pid, true);
    if (labels) {
        ptap_labels_encode(windows->buffer, windows->store->last_time, process->pid, labels);
        const int result = ptap_store_pass_on(windows->store, windows->buffer, error);
        if (result < 0)
            return result;
    }
    return describe_name(process->pid, process->pid, process->name, store_description, windows,
                         error);
}

int ptap_windows_introduce(struct windows *windows, uint32_t pid, uint32_t tid, bool has_stack,
                           struct ptap_error *error)
{
    const uint64_t known = map_get(&windows->processes, pid), wanted = has_stack ? MAPPED : NAMED;
    const bool is_known_thread = map_get(&windows->threads, tid) == pid + UINT64_C(1);
    if (likely(known >= wanted && is_known_thread))
        return 0;
    const struct thread *thread =
        ptap_processes_thread(&windows->store->stacks->processes, pid, tid);
    if (!thread || !ptap_map_put(&windows->processes, pid, MAX(known, wanted)) ||
        !ptap_map_put(&windows->threads, tid, pid + UINT64_C(1)))
        return fail_memory(error);
    int result = known ? 0 : introduce_process(windows, thread->process, error);
    if (result >= 0 && !is_known_thread && tid != pid)
        result = describe_name(pid, tid, thread->name, store_description, windows, error);
    if (result >= 0 && wanted == MAPPED && known != MAPPED)
        result = describe_mappings(thread->process, store_description, windows, error);
    return result;
}

/* The new task is introduced when it matters, so its record is only for an id that is reused. */
static bool follow_fork(struct windows *windows, const struct ptap_task *task)
{
    ptap_map_remove(&windows->threads, task->tid);
    if (task->pid != task->tid || task->pid == task->ppid)
        return false;
    const char *inherited = find_cgroup(windows, task->ppid, false);
    set_cgroup(windows, task->pid, inherited ? strdup(inherited) : NULL);
    const bool is_reused = map_get(&windows->processes, task->pid);
    ptap_map_remove(&windows->processes, task->pid);
    return is_reused;
}

bool ptap_windows_follow(struct windows *windows, const struct ptap_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return map_get(&windows->processes, record->as.mmap->pid) == MAPPED;
    case PERF_RECORD_COMM:
        if (!map_get(&windows->processes, record->as.comm->pid))
            return false;
        /* All the mappings of the new program are yet to come. The key is there, so this works. */
        if (record->as.comm->exec)
            ptap_map_put(&windows->processes, record->as.comm->pid, MAPPED);
        return true;
    case PERF_RECORD_FORK:
        return follow_fork(windows, record->as.task);
    case PERF_RECORD_EXIT:
        return map_get(&windows->threads, record->as.task->tid);
    default:
        return true;
    }
}

static int feed_description(void *context, struct ptap_record record, struct ptap_error *error)
{
    return ptap_stacks_feed(context, &record, error);
}

static int describe_living(const struct processes *processes, struct ptap_stacks *stacks,
                           struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; result >= 0 && i < processes->by_tid.capacity; i++) {
        const struct thread *thread = (void *)(uintptr_t)processes->by_tid.slots[i].value;
        if (!thread || thread->has_exited)
            continue;
        const struct process *process = thread->process;
        const uint32_t pid = process->pid;
        if (!map_get(&stacks->processes.by_pid, pid) &&
            (result = describe_name(pid, pid, process->name, feed_description, stacks, error)) >= 0)
            result = describe_mappings(process, feed_description, stacks, error);
        if (result >= 0)
            result = describe_name(pid, thread->tid, thread->name, feed_description, stacks, error);
    }
    return result;
}

/* A handle keeps each file and name that it has met, so a new one learns only of what lives. */
static int renew_stacks(struct windows *windows, struct ptap_error *error)
{
    struct store *store = windows->store;
    struct ptap_stacks *fresh;
    int result = ptap_stacks_open_like(&fresh, store->stacks, error);
    if (result < 0 || (result = describe_living(&store->stacks->processes, fresh, error)) < 0) {
        ptap_stacks_close(fresh);
        return result;
    }
    ptap_stacks_close(store->stacks);
    store->stacks = store->unwinders.stacks = fresh;
    ptap_ledger_change_stacks(&store->time.ledger, fresh);
    windows->notes_told = 0;
    windows->lasting_memory = fresh->store.size;
    return 0;
}

/* Keeps the labels of the processes that `processes` still has, or of none for NULL. */
static void sweep_cgroups(struct windows *windows, const struct processes *processes)
{
    struct map all = windows->cgroups;
    windows->cgroups = (struct map){0};
    for (size_t i = 0; i < all.capacity; i++) {
        char *labels = (char *)(uintptr_t)all.slots[i].value;
        if (labels && processes && map_get(&processes->by_pid, all.slots[i].key))
            set_cgroup(windows, (uint32_t)all.slots[i].key, labels);
        else
            free(labels);
    }
    ptap_map_free(&all);
}

int ptap_windows_forget(struct windows *windows, struct ptap_error *error)
{
    const struct ptap_stacks *stacks = windows->store->stacks;
    ptap_map_free(&windows->processes);
    ptap_map_free(&windows->threads);
    sweep_cgroups(windows, &stacks->processes);
    return stacks->store.size > 2 * windows->lasting_memory + LEAST_GARBAGE
               ? renew_stacks(windows, error)
               : 0;
}

void ptap_windows_free_introductions(struct windows *windows)
{
    ptap_map_free(&windows->processes);
    ptap_map_free(&windows->threads);
    sweep_cgroups(windows, NULL);
}
