/*
 * Attaching to processes without stopping them. A thread that starts meanwhile has inherited the
 * events if its creator had them by then, and needs its own if not; with both it would count twice.
 * Most of the time none starts. If one does, it is all done again with witnesses.
 */
#include "base/clock.h"
#include "base/limits.h"
#include "live/open/opener.h"
#include "live/open/witness.h"

#include <stdlib.h>
#include <unistd.h>

struct attachment {
    struct opener *opener;
    size_t named_count; /* The target's `pids` have these, and then their descendants. */
    pid_array listed;
    size_t threads_of_named; /* They come first among the listed. */
    bool was_refused;        /* A descendant may not be measured. */
    struct map visited;      /* The threads that have events of their own, or had ended. */
    struct witnesses witnesses;
    uint64_t deadline;
    bool has_changed; /* In this round. */
};

/* Also lets a clone() that was under way at the last open show its thread in /proc. */
static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
}

static int list_threads(struct attachment *attachment, struct ptap_error *error)
{
    struct opener *opener = attachment->opener;
    pid_array *pids = &opener->target.pids;
    pids->count = attachment->named_count;
    int result = opener->target.takes_descendants ? ptap_proc_list_descendants(pids, error) : 0;
    attachment->listed.count = 0;
    for (size_t i = 0; result == 0 && i < pids->count; i++) {
        result = ptap_proc_list_threads(pids->items[i], &attachment->listed, error);
        if (i < attachment->named_count)
            attachment->threads_of_named = attachment->listed.count;
    }
    opener->places = attachment->listed.count * MAX(opener->target.cpus.count, 1);
    return result;
}

static bool was_visited(const struct attachment *attachment, pid_t tid)
{
    return map_get(&attachment->visited, (uint64_t)tid);
}

static bool is_of_descendant(const struct attachment *attachment, pid_t tid)
{
    for (size_t i = attachment->threads_of_named; i < attachment->listed.count; i++)
        if (attachment->listed.items[i] == tid)
            return true;
    return false;
}

/* A thread that ends while we attach is no failure, nor is a descendant of another user's. */
static int mark_visited(struct attachment *attachment, pid_t tid, int result,
                        struct ptap_error *error)
{
    if ((result == -EACCES || result == -EPERM) && is_of_descendant(attachment, tid))
        attachment->was_refused = true;
    else if (result < 0 && result != -ESRCH)
        return result;
    return ptap_map_put(&attachment->visited, (uint64_t)tid, true) ? 0 : fail_memory(error);
}

static void start_over(struct attachment *attachment)
{
    ptap_opener_drop_all(attachment->opener);
    ptap_map_free(&attachment->visited);
}

/* The threads of one list are all older than the events, so none has inherited any. */
static int attach_listed(struct attachment *attachment, struct ptap_error *error)
{
    start_over(attachment);
    int result = list_threads(attachment, error);
    for (size_t i = 0; result == 0 && i < attachment->listed.count; i++) {
        const pid_t tid = attachment->listed.items[i];
        if (!was_visited(attachment, tid))
            result = mark_visited(attachment, tid,
                                  ptap_opener_add_thread(attachment->opener, tid, error), error);
    }
    return result;
}

/* Returns 1 if there is one. */
static int find_new_thread(struct attachment *attachment, struct ptap_error *error)
{
    const bool is_only_caller =
        attachment->listed.count == 1 && attachment->listed.items[0] == getpid();
    if (is_only_caller)
        return 0;
    pause_briefly();
    int result = list_threads(attachment, error);
    for (size_t i = 0; result == 0 && i < attachment->listed.count; i++)
        result = !was_visited(attachment, attachment->listed.items[i]);
    return result;
}

static int listen_in_time(struct attachment *attachment, struct ptap_error *error)
{
    if (monotonic_ns() > attachment->deadline)
        return fail(error, ETIMEDOUT, PTAP_REASON_ATTACH_RACE, "they start too fast to follow");
    return ptap_witnesses_listen(&attachment->witnesses, error);
}

static int attach_between_witnesses(struct attachment *attachment, pid_t tid,
                                    struct ptap_error *error)
{
    struct witnesses *witnesses = &attachment->witnesses;
    int result;
    if ((result = ptap_witnesses_place(witnesses, tid, WITNESS_BEFORE, error)) == 0 &&
        (result = ptap_opener_add_thread(attachment->opener, tid, error)) == 0)
        result = ptap_witnesses_place(witnesses, tid, WITNESS_AFTER, error);
    return mark_visited(attachment, tid, result, error);
}

/* Returns an `enum inheritance`. Silence only counts from a thread that has run. */
static int await_verdict(struct attachment *attachment, pid_t tid, pid_t *ancestor,
                         struct ptap_error *error)
{
    enum inheritance verdict = ptap_witnesses_verdict(&attachment->witnesses, tid, ancestor);
    for (bool has_run = false; verdict != INHERITED_ALL && !has_run;) {
        if (!(has_run = ptap_proc_has_run(tid)))
            pause_briefly();
        const int result = listen_in_time(attachment, error);
        if (result < 0)
            return result;
        verdict = ptap_witnesses_verdict(&attachment->witnesses, tid, ancestor);
    }
    return (int)verdict;
}

static int settle_thread(struct attachment *attachment, pid_t tid, struct ptap_error *error)
{
    pid_t ancestor;
    const int verdict = await_verdict(attachment, tid, &ancestor, error);
    if (verdict < 0 || verdict == INHERITED_ALL)
        return MIN(verdict, 0);
    attachment->has_changed = true;
    if (verdict == INHERITED_SOME) {
        /* Closing the ancestor's events is the only way to take the copies back. */
        ptap_opener_drop_thread(attachment->opener, ancestor);
        ptap_witnesses_dismiss(&attachment->witnesses, ancestor);
        ptap_map_remove(&attachment->visited, (uint64_t)ancestor);
    }
    return attach_between_witnesses(attachment, tid, error);
}

/* /proc can skip a thread when another ends during the listing, so one quiet round is too few. */
static int attach_with_witnesses(struct attachment *attachment, struct ptap_error *error)
{
    enum { QUIET_ROUNDS = 3 };
    start_over(attachment);
    attachment->witnesses = (struct witnesses){0};
    int result = ptap_witnesses_open(&attachment->witnesses, error);
    for (int quiet = 0; result == 0 && quiet < QUIET_ROUNDS;) {
        attachment->has_changed = false;
        result = list_threads(attachment, error);
        for (size_t i = 0; result == 0 && i < attachment->listed.count; i++)
            if (!was_visited(attachment, attachment->listed.items[i]))
                result = settle_thread(attachment, attachment->listed.items[i], error);
        quiet = attachment->has_changed ? 0 : quiet + 1;
        if (quiet > 0 && quiet < QUIET_ROUNDS)
            pause_briefly();
    }
    ptap_witnesses_close(&attachment->witnesses);
    return result;
}

/* Where the witnesses fail, missing a few threads and saying so is better than counting twice. */
static int attach_to_changing(struct attachment *attachment, struct ptap_error *error)
{
    enum { ATTEMPTS = 5 };
    struct ptap_error cause, note;
    int result = -ENOBUFS;
    attachment->deadline = monotonic_ns() + LIMIT_ATTACH_SECONDS * NS_PER_SECOND;
    for (int attempt = 0; result == -ENOBUFS && attempt < ATTEMPTS; attempt++)
        result = attach_with_witnesses(attachment, &cause);
    if (result == 0 || (result = attach_listed(attachment, error)) < 0 ||
        (result = find_new_thread(attachment, error)) <= 0)
        return result;
    attachment->opener->set->may_lack_threads = true;
    ptap_error_set(&note, EAGAIN, PTAP_REASON_ATTACH_RACE, 0,
                   "threads that started while attaching may be missed: %s", cause.message);
    return ptap_notes_add(&attachment->opener->set->notes, &note, error);
}

/* One process that has ended does not sink the others. */
static int report_missing(const struct opener *opener, size_t named_count, struct ptap_error *error)
{
    const pid_array *pids = &opener->target.pids;
    int result = 0;
    for (size_t i = 0; result == 0 && i < named_count; i++) {
        if (opener->set->threads.count > 0 &&
            (named_count == 1 || ptap_proc_status_number(pids->items[i], "Tgid", 10, 0)))
            continue;
        result = fail(error, ESRCH, PTAP_REASON_NO_TARGET,
                      "process %d does not exist or has ended; check the id", (int)pids->items[i]);
        if (opener->set->threads.count > 0)
            result = ptap_notes_add(&opener->set->notes, error, error);
    }
    return result;
}

/* Zombies have no memory, and are not counted. */
static int report_descendants(const struct attachment *attachment, struct ptap_error *error)
{
    struct target *target = &attachment->opener->target;
    struct ptap_error note;
    ptap_error_set(
        &note, EACCES, PTAP_REASON_DESCENDANTS, 0,
        "some of the target's descendants are left out, since this user may not measure them");
    size_t count = 0;
    if (target->scope == PTAP_SCOPE_TREE && !target->takes_descendants) {
        const int result = ptap_proc_list_descendants(&target->pids, error);
        for (; target->pids.count > attachment->named_count; target->pids.count--)
            count += ptap_proc_status_number(target->pids.items[target->pids.count - 1], "VmSize",
                                             10, 0) > 0;
        if (result < 0)
            return result;
        ptap_error_set(&note, 0, PTAP_REASON_DESCENDANTS, 0,
                       "the target already has %zu descendant%s left out; only those that it "
                       "starts from now on are measured",
                       count, count == 1 ? ", which is" : "s, which are");
    }
    return count > 0 || attachment->was_refused
               ? ptap_notes_add(&attachment->opener->set->notes, &note, error)
               : 0;
}

int ptap_opener_attach(struct opener *opener, struct ptap_error *error)
{
    struct attachment attachment = {.opener = opener, .named_count = opener->target.pids.count};
    int result = attach_listed(&attachment, error);
    /* Where nothing is inherited, the sampler itself goes on to look for new threads. */
    if (result == 0 && !opener->request->per_thread &&
        (result = find_new_thread(&attachment, error)) > 0)
        result = attach_to_changing(&attachment, error);
    if (result >= 0)
        result = report_descendants(&attachment, error);
    free(attachment.listed.items);
    ptap_map_free(&attachment.visited);
    return result < 0 ? result : report_missing(opener, attachment.named_count, error);
}
