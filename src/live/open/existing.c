#include "live/open/existing.h"
#include "base/error.h"
#include "base/map.h"
#include "base/sysfs.h"
#include "record/decoded.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

static int append_existing(struct existing *existing, struct ptap_record record,
                           struct ptap_error *error)
{
    if (!array_reserve(&existing->bytes, existing->bytes.count + LARGEST_RECORD))
        return fail_memory(error);
    record.id = record.stream_id = existing->id;
    const int size =
        ptap_record_encode(&record, existing->attr, existing->bytes.items + existing->bytes.count,
                           LARGEST_RECORD, error);
    if (size < 0)
        return size;
    existing->bytes.count += (size_t)size;
    return 0;
}

/* `code` is the errno of a failure to read about a task. */
static int pass_over(int code, pid_t task, struct ptap_error *error)
{
    if (code == ENOENT || code == ESRCH || code == EACCES || code == EPERM)
        return 0;
    errno = code;
    return fail_errno(error, "cannot read /proc/%d", task);
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static bool parse_mapping(char *line, struct ptap_mmap *mapping)
{
    char access[sizeof "rwxp"] = "";
    uint64_t end;
    int name = 0;
    if (sscanf(line,
               "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n",
               &mapping->addr, &end, access, &mapping->pgoff, &mapping->maj, &mapping->min,
               &mapping->ino, &name) != 7 ||
        end < mapping->addr)
        return false;
    line[strcspn(line, "\n")] = '\0';
    mapping->len = end - mapping->addr;
    mapping->prot = (access[0] == 'r' ? PROT_READ : 0U) | (access[1] == 'w' ? PROT_WRITE : 0U) |
                    (access[2] == 'x' ? PROT_EXEC : 0U);
    mapping->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    /* The names that perf_event_mmap_event() gives. */
    const size_t length = strlen(line + name);
    mapping->filename = length == 0 ? "//anon" : length >= PATH_MAX ? "//toolong" : line + name;
    return true;
}

/* The maps are read through a thread, since the process's first one may have exited. */
static int describe_mappings(struct existing *existing, pid_t pid, pid_t tid,
                             struct ptap_error *error)
{
    FILE *maps = ptap_sysfs_open_file("/proc/%d/maps", tid);
    if (!maps)
        return pass_over(errno, tid, error);
    int result = 0;
    char *line = NULL;
    size_t capacity = 0;
    /* A read that fails within a line still gives the start of that line. */
    while (result == 0 && getline(&line, &capacity, maps) > 0 && !ferror(maps)) {
        struct ptap_mmap mapping = {.pid = (uint32_t)pid, .tid = (uint32_t)pid};
        if (!parse_mapping(line, &mapping))
            continue;
        const bool code = mapping.prot & PROT_EXEC;
        if (code ? existing->attr->mmap : existing->attr->mmap_data)
            result = append_existing(
                existing,
                (struct ptap_record){.type = PERF_RECORD_MMAP2,
                                     .misc = PERF_RECORD_MISC_USER |
                                             (code ? 0 : PERF_RECORD_MISC_MMAP_DATA),
                                     .pid = mapping.pid,
                                     .tid = mapping.tid,
                                     .as.mmap = &mapping},
                error);
    }
    if (result == 0 && !feof(maps))
        result = pass_over(errno, tid, error);
    free(line);
    fclose(maps);
    return result;
}

static int describe_name(struct existing *existing, pid_t pid, pid_t tid, struct ptap_error *error)
{
    char *name;
    int result = ptap_sysfs_read(&name, "/proc/%d/comm", tid);
    if (result < 0)
        return pass_over(-result, tid, error);
    const struct ptap_comm comm = {.pid = (uint32_t)pid, .tid = (uint32_t)tid, .comm = name};
    result = append_existing(
        existing,
        (struct ptap_record){
            .type = PERF_RECORD_COMM, .pid = comm.pid, .tid = comm.tid, .as.comm = &comm},
        error);
    free(name);
    return result;
}

/* `mapped` has the processes whose mappings have been described. */
static int describe_thread(struct existing *existing, pid_t tid, struct map *mapped,
                           struct ptap_error *error)
{
    const pid_t pid = (pid_t)ptap_proc_status_number(tid, "Tgid", 10, (uint64_t)tid);
    int result;
    if (existing->attr->comm && (result = describe_name(existing, pid, tid, error)) < 0)
        return result;
    if (!existing->attr->mmap2 || map_get(mapped, (uint64_t)pid))
        return 0;
    const size_t before = existing->bytes.count;
    if ((result = describe_mappings(existing, pid, tid, error)) < 0 ||
        existing->bytes.count == before)
        return result;
    return ptap_map_put(mapped, (uint64_t)pid, true) ? 0 : fail_memory(error);
}

static int list_every_thread(pid_array *threads, struct ptap_error *error)
{
    pid_array processes = {0};
    int result = ptap_proc_list_processes(&processes, error);
    for (size_t i = 0; result == 0 && i < processes.count; i++)
        result = ptap_proc_list_threads(processes.items[i], threads, error);
    free(processes.items);
    return result;
}

int ptap_existing_describe(struct existing *existing, const pid_array *threads,
                           struct ptap_error *error)
{
    if (!existing->attr->comm && !existing->attr->mmap2)
        return 0;
    pid_array all = {0};
    int result = ptap_proc_check_namespace(error);
    if (result == 0 && threads->count == 0) {
        result = list_every_thread(&all, error);
        threads = &all;
    }
    struct map mapped = {0};
    for (size_t i = 0; i < threads->count && result == 0; i++)
        result = describe_thread(existing, threads->items[i], &mapped, error);
    ptap_map_free(&mapped);
    free(all.items);
    return result;
}
