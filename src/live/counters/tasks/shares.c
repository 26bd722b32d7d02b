#include "live/counters/tasks/shares.h"
#include "base/limits.h"
#include "base/sysfs.h"
#include "live/open/event.h"

#include <stdlib.h>

/* Returns NULL when out of memory. */
static struct thread_share *add_share(struct thread_shares *shares, pid_t pid, pid_t tid)
{
    struct thread_share *thread =
        calloc(1, sizeof *thread + shares->part_count * sizeof *thread->parts);
    if (!thread || !array_push(&shares->threads, thread)) {
        free(thread);
        return NULL;
    }
    thread->pid = pid;
    thread->tid = tid;
    return ptap_map_put(&shares->by_tid, (uint64_t)tid, (uintptr_t)thread) ? thread : NULL;
}

int ptap_shares_open(struct thread_shares *shares, struct event_set *set,
                     const struct ptap_events *events, struct ptap_error *error)
{
    if (set->threads.count == 0)
        return 0;
    *shares = (struct thread_shares){.set = set,
                                     .events = events,
                                     .each = set->events.count / set->threads.count,
                                     .first_new = set->threads.count,
                                     .read_count = set->threads.count,
                                     .has_run = set->waits_for_exec};
    shares->part_count = ptap_events_count(events);
    shares->pieces = calloc(shares->part_count, sizeof *shares->pieces);
    shares->places = calloc(shares->part_count, sizeof *shares->places);
    if (!shares->pieces || !shares->places)
        return fail_memory(error);
    for (size_t i = shares->each; i-- > 0;) {
        struct part_place *place = &shares->places[set->events.items[i]->info.index];
        *place = (struct part_place){i, place->width + 1};
    }
    const bool has_own_proc = ptap_proc_check_namespace(NULL) == 0;
    for (size_t i = 0; i < set->threads.count; i++) {
        const pid_t tid = set->threads.items[i];
        const uint64_t pid = has_own_proc ? ptap_proc_status_number(tid, "Tgid", 10, 0) : 0;
        struct thread_share *founder = add_share(shares, pid ? (pid_t)pid : tid, tid);
        if (!founder)
            return fail_memory(error);
        founder->founder = i;
        char *name = NULL;
        if (has_own_proc && ptap_sysfs_read(&name, "/proc/%d/comm", (int)tid) == 0)
            snprintf(founder->name, sizeof founder->name, "%s", name);
        free(name);
    }
    return 0;
}

void ptap_shares_close(struct thread_shares *shares)
{
    for (size_t i = 0; i < shares->threads.count; i++) {
        ptap_heir_close_events(shares->threads.items[i], shares);
        free(shares->threads.items[i]);
    }
    free(shares->threads.items);
    free(shares->pieces);
    free(shares->places);
    ptap_map_free(&shares->by_tid);
}

static int see_start(struct thread_shares *shares, const struct task_record *record,
                     struct ptap_error *error)
{
    const struct thread_share *creator = find_share(shares, record->creator);
    if (!shares->set->is_inherited)
        return 0;
    if (!creator || shares->threads.count - shares->set->threads.count == LIMIT_LATER_THREADS) {
        shares->has_strays = true;
        ptap_map_remove(&shares->by_tid, (uint64_t)record->tid);
        return 0;
    }
    struct thread_share *heir = add_share(shares, record->pid, record->tid);
    if (!heir)
        return fail_memory(error);
    heir->is_heir = true;
    heir->founder = creator->founder;
    memcpy(heir->name, creator->name, sizeof heir->name);
    return 0;
}

/* A thread that execs takes the id of its process, whose other threads have ended by then. */
static int follow_exec(struct thread_shares *shares, pid_t pid, struct ptap_error *error)
{
    const struct thread_share *first = find_share(shares, pid);
    for (size_t i = 0; (!first || first->has_ended) && i < shares->threads.count; i++) {
        struct thread_share *thread = shares->threads.items[i];
        if (thread->pid != pid || thread->has_ended)
            continue;
        ptap_map_remove(&shares->by_tid, (uint64_t)thread->tid);
        thread->tid = pid;
        return ptap_map_put(&shares->by_tid, (uint64_t)pid, (uintptr_t)thread) ? 0
                                                                               : fail_memory(error);
    }
    return 0;
}

int ptap_shares_see(struct thread_shares *shares, const struct task_record *record,
                    struct ptap_error *error)
{
    if (shares->threads.count == 0 || record->deed == DEED_MAP)
        return 0;
    if (record->deed == DEED_START)
        return see_start(shares, record, error);
    const int result = record->deed == DEED_EXEC ? follow_exec(shares, record->pid, error) : 0;
    struct thread_share *thread = find_share(shares, record->tid);
    if (thread && record->deed == DEED_END) {
        thread->has_ended = true;
        ptap_heir_read_events(thread, shares);
        ptap_heir_close_events(thread, shares);
    } else if (thread && (thread->is_heir || shares->set->is_of_command)) {
        memcpy(thread->name, record->name, sizeof thread->name);
    }
    return result;
}

/*
 * The id may by now be that of a thread that took it over at an exec, and that goes on. After a lap
 * the founder has been given the heir's first moments, so the heir's own events are the better.
 */
static void take_departure(struct thread_shares *shares, const struct departure *departure)
{
    struct thread_share *heir = find_share(shares, departure->tid);
    if (!heir || !heir->is_heir || !heir->has_ended || heir->has_lapped ||
        heir->founder != departure->event / shares->each)
        return;
    const size_t index = shares->set->events.items[departure->event]->info.index;
    struct share_part *part = &heir->parts[index];
    add_cpu_reading(&part->departed, departure->reading, part->departures++ == 0);
    if (part->departures < shares->places[index].width)
        return;
    part->total = part->departed;
    part->is_known = part->is_whole = part->is_final = true;
    part->departed = (struct count_reading){0};
    part->departures = 0;
}

void ptap_shares_settle(struct thread_shares *shares, const struct departures *departures)
{
    for (size_t i = 0; i < departures->list.count; i++)
        take_departure(shares, &departures->list.items[i]);
    for (; shares->first_new < shares->threads.count; shares->first_new++)
        if (!shares->threads.items[shares->first_new]->has_ended)
            ptap_heir_open_events(shares->threads.items[shares->first_new], shares);
}

static void forget_retired(struct thread_shares *shares)
{
    size_t kept = 0;
    for (size_t i = 0; i < shares->threads.count; i++) {
        struct thread_share *thread = shares->threads.items[i];
        if (!thread->is_retired) {
            shares->threads.items[kept++] = thread;
            continue;
        }
        if (find_share(shares, thread->tid) == thread)
            ptap_map_remove(&shares->by_tid, (uint64_t)thread->tid);
        free(thread);
    }
    shares->first_new = shares->threads.count = kept;
}

/* An heir's own events are not read or stopped at the same instant as the founder's. */
static void read_heir(const struct thread_shares *shares, struct thread_share *heir)
{
    struct thread_share *founder = shares->threads.items[heir->founder];
    ptap_heir_read_events(heir, shares);
    for (size_t i = 0; i < shares->part_count; i++) {
        struct share_part *part = &heir->parts[i];
        struct piece *taken = &founder->parts[i].read;
        part->read = (struct piece){.reading = reading_subtract(part->total, part->zero),
                                    .is_absent = !part->is_known,
                                    .flags = part->is_whole ? 0 : PTAP_COUNT_INCOMPLETE};
        if (!ptap_heir_original(heir, shares, i))
            continue;
        taken->reading = reading_add(taken->reading, part->read.reading);
        taken->flags |= part->is_final ? 0 : PTAP_COUNT_WITH_OTHERS;
    }
}

void ptap_shares_read(struct thread_shares *shares)
{
    forget_retired(shares);
    shares->read_count = shares->threads.count;
    for (size_t i = 0; i < shares->threads.count; i++) {
        struct thread_share *thread = shares->threads.items[i];
        if (thread->is_heir)
            read_heir(shares, thread);
        for (size_t j = 0; !thread->is_heir && j < shares->part_count; j++)
            thread->parts[j].read =
                (struct piece){.flags = shares->has_strays ? PTAP_COUNT_WITH_OTHERS : 0};
    }
}

void ptap_shares_lap(struct thread_shares *shares)
{
    for (size_t i = 0; i < shares->threads.count; i++) {
        struct thread_share *heir = shares->threads.items[i];
        if (!heir->is_heir)
            continue;
        heir->is_retired = heir->has_ended;
        heir->has_lapped = true;
        for (struct share_part *part = heir->parts; part < heir->parts + shares->part_count;
             part++) {
            part->zero = part->total;
            part->is_whole = part->own != NULL;
        }
    }
}

/* Adds up one part of a founder and its heirs over the CPUs. */
static struct piece fold_part(const struct thread_shares *shares, size_t index,
                              const struct piece *pieces)
{
    struct piece whole = pieces[shares->places[index].first];
    for (size_t i = shares->places[index].first + 1; i < shares->each; i++) {
        if (shares->set->events.items[i]->info.index != index)
            continue;
        add_cpu_reading(&whole.reading, pieces[i].reading, false);
        whole.is_absent |= pieces[i].is_absent;
        whole.is_unshared &= pieces[i].is_unshared;
        whole.was_displaced |= pieces[i].was_displaced;
    }
    return whole;
}

size_t ptap_shares_pieces(struct thread_shares *shares, const struct thread_share *thread,
                          const struct piece *all)
{
    struct piece *piece = shares->pieces;
    for (size_t i = 0; i < shares->part_count; i++) {
        if (shares->places[i].width == 0)
            continue;
        const struct piece *read = &thread->parts[i].read;
        *piece = fold_part(shares, i, all + thread->founder * shares->each);
        piece->reading =
            thread->is_heir ? read->reading : reading_subtract(piece->reading, read->reading);
        piece->is_absent |= read->is_absent;
        piece->flags = read->flags | (thread->is_detached ? PTAP_COUNT_INCOMPLETE : 0);
        /* Nothing tells which of the threads a pinned event was taken from. */
        if (piece->was_displaced && (!thread->is_heir || thread->parts[i].is_final))
            piece->flags |= PTAP_COUNT_INCOMPLETE;
        piece++;
    }
    return (size_t)(piece - shares->pieces);
}
