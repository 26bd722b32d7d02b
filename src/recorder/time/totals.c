#include "recorder/time/totals.h"
#include "base/clock.h"
#include "base/error.h"

enum { NOTED_FROM_ONE_IN = 20 };

#define LEAST_NOTED (5 * NS_PER_MS)

static const struct {
    const char *frame;
    enum ptap_reason reason;
    const char *advice;
} causes[UNSAMPLED_CAUSE_COUNT] = {
    [UNSAMPLED_KERNEL] = {"[not sampled: in the kernel]", PTAP_REASON_UNSAMPLED_TIME,
                          "was in the kernel, so its callers are unknown; to see them, sample the "
                          "kernel too, as root or with kernel.perf_event_paranoid at 1"},
    [UNSAMPLED_USER] = {"[not sampled: in user code]", PTAP_REASON_UNSAMPLED_TIME,
                        "was in user code, which the event leaves out"},
    [UNSAMPLED_BRIEF] = {"[not sampled: shorter than a period]", PTAP_REASON_BRIEF_THREADS,
                         "was in threads that ran too briefly to get a sample; sample more often, "
                         "or, as root, sample their cgroup, which misses no brief thread"},
    [UNSAMPLED_LOST] = {"[not sampled: lost]"},
    [UNSAMPLED_THROTTLED] = {"[not sampled: throttled]"},
    [UNSAMPLED_BETWEEN] = {"[not sampled: between samples]", PTAP_REASON_UNSAMPLED_TIME,
                           "fell between samples, as when threads run in short bursts or the "
                           "timer comes late; a longer recording evens out chance"},
    [UNSAMPLED_ENDING] = {"[not sampled: ending or brief threads]", PTAP_REASON_UNSAMPLED_TIME,
                          "was in threads and processes as they ended, or in some that ended "
                          "unseen; to see it, sample their cgroup as root"},
    [UNSAMPLED_NO_CLOCK] = {"[not sampled: the event is no clock]"},
};

uint64_t ptap_totals_unsampled(const struct time_totals *totals)
{
    uint64_t sum = 0;
    for (size_t cause = 0; cause < UNSAMPLED_CAUSE_COUNT; cause++)
        sum += totals->unsampled[cause];
    return sum;
}

void ptap_totals_add_wait(struct time_totals *totals, const struct time_entry *entry)
{
    const bool is_blocked = entry->kind == TIME_BLOCKED;
    *(is_blocked ? &totals->blocked : &totals->runnable) += entry->amount;
    totals->unreadable += entry->flags & TIME_UNREADABLE ? entry->amount : 0;
    if (entry->flags & TIME_UNSEEN)
        *(is_blocked ? &totals->unseen : &totals->unseen_runnable) += entry->amount;
}

const char *ptap_unsampled_frame(enum unsampled_cause cause)
{
    return causes[cause].frame;
}

static int advise_on(uint64_t part, uint64_t whole, const char *of_what, enum ptap_reason reason,
                     const char *advice, struct notes *notes, struct ptap_error *error)
{
    /* A thread that may not be read may be the one that matters, however many others wait. */
    const uint64_t least = reason == PTAP_REASON_UNREADABLE_THREADS ? 0 : whole / NOTED_FROM_ONE_IN;
    if (part < MAX(least, LEAST_NOTED))
        return 0;
    struct ptap_error note;
    ptap_error_set(&note, 0, reason, 0, "%.0f%% of the %s (%.3f s) %s",
                   100 * (double)part / (double)MAX(whole, part), of_what,
                   (double)part / (double)NS_PER_SECOND, advice);
    return ptap_notes_add(notes, &note, error);
}

/* Loss and throttling have notes of their own. */
int ptap_totals_advise(const struct time_totals *totals, struct notes *notes,
                       struct ptap_error *error)
{
    const uint64_t cpu = totals->sampled + ptap_totals_unsampled(totals);
    const uint64_t waiting = totals->blocked + totals->runnable;
    int result = 0;
    for (size_t cause = 0; result >= 0 && cause < UNSAMPLED_CAUSE_COUNT; cause++)
        if (causes[cause].advice)
            result = advise_on(totals->unsampled[cause], cpu, "CPU time", causes[cause].reason,
                               causes[cause].advice, notes, error);
    if (result >= 0)
        result = advise_on(totals->unreadable, waiting, "waiting", PTAP_REASON_UNREADABLE_THREADS,
                           "has no stack, since its threads may not be traced; start the program "
                           "under the profiler, set kernel.yama.ptrace_scope to 0, or be root",
                           notes, error);
    if (result >= 0)
        result = advise_on(totals->unseen, waiting, "waiting", PTAP_REASON_UNSAMPLED_TIME,
                           "has no stack, since those waits or their threads ended before they "
                           "could be looked at",
                           notes, error);
    if (result >= 0)
        result = advise_on(totals->unseen_runnable, waiting, "waiting", PTAP_REASON_UNSAMPLED_TIME,
                           "was for a CPU at no known place, so the functions lack it; a machine "
                           "with less load has less of it",
                           notes, error);
    return result;
}
