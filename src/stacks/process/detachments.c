#include "stacks/process/detachments.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static struct unmapped_exec *find_exec(struct detachments *detachments, uint32_t pid)
{
    for (size_t i = 0; i < detachments->exec_count; i++)
        if (detachments->execs[i].pid == pid)
            return &detachments->execs[i];
    return NULL;
}

static void drop_exec(struct detachments *detachments, struct unmapped_exec *exec)
{
    if (!exec)
        return;
    const struct unmapped_exec *end = detachments->execs + detachments->exec_count--;
    memmove(exec, exec + 1, (size_t)(end - exec - 1) * sizeof *exec);
}

/* No mapping of this process can follow any more. */
static void settle_exec(struct detachments *detachments, struct unmapped_exec *exec)
{
    if (exec && exec->has_exited && detachments->settled++ == 0)
        detachments->first_settled = *exec;
    drop_exec(detachments, exec);
}

static void add_exec(struct detachments *detachments, const struct ptap_comm *comm)
{
    settle_exec(detachments, find_exec(detachments, comm->pid));
    if (detachments->exec_count == MOST_EXECS_FOLLOWED)
        settle_exec(detachments, detachments->execs);
    struct unmapped_exec *exec = &detachments->execs[detachments->exec_count++];
    *exec = (struct unmapped_exec){.pid = comm->pid};
    snprintf(exec->name, sizeof exec->name, "%s", comm->comm);
}

/* Their mappings may be among the lost. */
static void forget_running(struct detachments *detachments)
{
    for (size_t i = detachments->exec_count; i-- > 0;)
        if (!detachments->execs[i].has_exited)
            drop_exec(detachments, &detachments->execs[i]);
}

void ptap_detachments_feed(struct detachments *detachments, const struct ptap_record *record)
{
    struct unmapped_exec *exec;
    switch (record->type) {
    case PERF_RECORD_COMM:
        if (record->as.comm->exec && record->attr && (record->attr->mmap || record->attr->mmap2))
            add_exec(detachments, record->as.comm);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        drop_exec(detachments, find_exec(detachments, record->as.mmap->pid));
        break;
    case PERF_RECORD_EXIT:
        if ((exec = find_exec(detachments, record->as.task->tid)))
            exec->has_exited = true;
        break;
    case PERF_RECORD_FORK:
        settle_exec(detachments, find_exec(detachments, record->as.task->tid));
        break;
    case PERF_RECORD_LOST:
        forget_running(detachments);
        break;
    }
}

uint64_t ptap_detachments_count(const struct detachments *detachments)
{
    uint64_t count = detachments->settled;
    for (size_t i = 0; i < detachments->exec_count; i++)
        count += detachments->execs[i].has_exited;
    return count;
}

int ptap_detachments_tell(const struct detachments *detachments, struct notes *notes,
                          struct ptap_error *error)
{
    const uint64_t count = ptap_detachments_count(detachments);
    if (count == 0)
        return 0;
    const struct unmapped_exec *first =
        detachments->settled ? &detachments->first_settled : detachments->execs;
    while (!first->has_exited)
        first++;
    char others[sizeof " and 18446744073709551615 more"] = "";
    if (count > 1)
        snprintf(others, sizeof others, " and %" PRIu64 " more", count - 1);
    struct ptap_error note;
    ptap_error_set(&note, EPERM, PTAP_REASON_DETACHED, 0,
                   "nothing was seen of %s (process %" PRIu32 ")%s, nor of what %s started: the "
                   "kernel detaches events at the exec of a program that is setuid or setgid, has "
                   "capabilities, or is not readable; as root, attach to the running process or "
                   "record the whole system",
                   first->name, first->pid, others, count > 1 ? "they" : "it");
    return ptap_notes_add(notes, &note, error);
}
