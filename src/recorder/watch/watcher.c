/* What is watched, and when. */
#include "recorder/watch/watcher.h"
#include "base/cgroup.h"
#include "base/error.h"
#include "base/options.h"
#include "base/sysfs.h"
#include "recorder/time/ledger.h"

#include <stdlib.h>
#include <unistd.h>

#define CPU_TELLING_INTERVAL (100 * NS_PER_MS)
#define WAIT_TELLING_INTERVAL (500 * NS_PER_MS)
#define LISTING_INTERVAL NS_PER_SECOND

/* The kernel stamps records by its own clock, from which that of a time namespace is set apart. */
int64_t ptap_clock_offset(clockid_t clock)
{
    const char *name = clock == CLOCK_BOOTTIME                                    ? "boottime"
                       : clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ? "monotonic"
                                                                                  : NULL;
    char *text, *at;
    if (!name || ptap_sysfs_read(&text, "/proc/self/timens_offsets") < 0)
        return 0;
    int64_t offset = 0;
    if ((at = strstr(text, name))) {
        offset = strtoll(at + strlen(name), &at, 10) * (int64_t)NS_PER_SECOND;
        offset += strtoll(at, NULL, 10);
    }
    free(text);
    return offset;
}

/* Returns why the time of the target's threads cannot be kept, or NULL. */
static const char *find_obstacle(const struct ptap_target *target)
{
    long long pid, cpu;
    if (target->cpu_count > 0)
        return "the target is only some of the CPUs, and threads move among them all";
    if (ptap_sysfs_read_number(&pid, "/proc/self/stat") < 0 || pid != getpid())
        return "/proc is not that of this PID namespace; mount one that is";
    if (ptap_sysfs_read_number(&cpu, "/proc/self/schedstat") < 0)
        return "the kernel was built without CONFIG_SCHED_INFO";
    return NULL;
}

static int refuse(const struct ptap_target *target, const char *obstacle, bool takes_waits,
                  struct notes *notes, struct ptap_error *error)
{
    if (takes_waits)
        return fail(error, EOPNOTSUPP, PTAP_REASON_NO_THREAD_TIMES,
                    "cannot take waiting threads: %s", obstacle);
    struct ptap_error note;
    ptap_error_set(&note, EOPNOTSUPP, PTAP_REASON_NO_THREAD_TIMES, 0,
                   "CPU time that no sample stands for will not show: %s", obstacle);
    return target->cpu_count > 0 ? 0 : ptap_notes_add(notes, &note, error);
}

static int find_target(struct ptap_target *target, const struct ptap_recorder_options *options,
                       struct ptap_error *error)
{
    struct ptap_sampler_options sampler;
    *target = (struct ptap_target){.scope = PTAP_SCOPE_PROCESS};
    int result =
        ptap_options_copy(&sampler, sizeof sampler, options->sampler, "options.sampler", error);
    if (result >= 0 && sampler.target)
        result = ptap_options_copy(target, sizeof *target, sampler.target, "target", error);
    target->size = sizeof *target;
    return result;
}

/* Its time is counted from the exec, so what it has used until then is read while it is held. */
static int await_command(struct watcher *watcher, pid_t pid, struct ptap_error *error)
{
    struct watched_thread *thread = ptap_roster_add(&watcher->roster, pid, pid);
    if (!thread)
        return fail_memory(error);
    ptap_task_schedstat(&thread->files, &thread->last);
    watcher->command = pid;
    watcher->awaits_exec = true;
    return 0;
}

/* What a clock's samples leave out shows by itself, but not what those of cycles do. */
static bool needs_kernel_time(const struct ptap_events *events)
{
    struct ledger ledger = {0};
    for (size_t i = 0; i < ptap_events_count(events); i++)
        ptap_ledger_add_event(&ledger, ptap_events_at(events, i)->attr);
    return !ledger.is_clock && (ledger.leaves_out_kernel || ledger.leaves_out_user);
}

int ptap_watcher_open(struct watcher *watcher, struct ptap_sampler *sampler,
                      const struct ptap_recorder_options *options, struct notes *notes,
                      struct ptap_error *error)
{
    struct ptap_target target;
    int result = find_target(&target, options, error);
    if (result < 0)
        return result;
    const bool takes_waits = options->flags & PTAP_RECORDER_WALL;
    const char *obstacle = find_obstacle(&target);
    if (obstacle)
        return refuse(&target, obstacle, takes_waits, notes, error);

    const struct perf_event_attr *attr = ptap_events_at(ptap_sampler_events(sampler), 0)->attr;
    *watcher = (struct watcher){
        .is_open = true,
        .takes_waits = takes_waits,
        .splits_kernel_time = needs_kernel_time(ptap_sampler_events(sampler)),
        .is_counting =
            target.command && !options->delay && !(options->flags & PTAP_RECORDER_PAUSED),
        .has_whole_processes =
            target.scope == PTAP_SCOPE_PROCESS || target.scope == PTAP_SCOPE_TREE,
        .may_see_kernel = true,
        .copies_stacks = options->call_graph != PTAP_CALL_GRAPH_NONE,
        .cgroup = -1,
        .clock = attr->clockid,
        .clock_offset = ptap_clock_offset(attr->clockid),
    };
    ptap_roster_init(&watcher->roster);
    if (takes_waits && !(watcher->stack = malloc(MOST_TIME_WORDS * sizeof *watcher->stack)))
        return fail_memory(error);
    if (target.scope == PTAP_SCOPE_CGROUP)
        return MIN(watcher->cgroup = ptap_cgroup_open(target.cgroup, error), 0);
    if (target.command &&
        (result = await_command(watcher, ptap_command_pid(target.command), error)) < 0)
        return result;
    if (target.scope != PTAP_SCOPE_CPUS)
        ptap_watcher_open_switches(watcher, sampler, &target);
    return 0;
}

void ptap_watcher_free(struct watcher *watcher)
{
    ptap_roster_free(&watcher->roster);
    free(watcher->events.items);
    free(watcher->stack);
}

void ptap_watcher_close_descriptors(struct watcher *watcher)
{
    if (!watcher->is_open)
        return;
    ptap_sampler_close(watcher->switches.sampler);
    ptap_open_files_close(&watcher->roster.files);
    if (watcher->cgroup >= 0)
        close(watcher->cgroup);
}

int ptap_watcher_start(struct watcher *watcher, entry_taker *take, thread_test *is_own,
                       void *context, struct ptap_error *error)
{
    const struct time_entry begin = {.flags = watcher->takes_waits ? TIME_WALL : 0};
    watcher->take = take;
    watcher->is_own = is_own;
    watcher->context = context;
    return watcher->is_open ? take(context, &begin, error) : 0;
}

void ptap_watcher_tell(struct watcher *watcher, const struct watched_thread *thread,
                       struct time_entry entry)
{
    if (!watcher->is_counting || watcher->failure.code)
        return;
    entry.pid = (uint32_t)thread->files.pid;
    entry.tid = (uint32_t)thread->files.tid;
    entry.flags |= watcher->takes_waits ? TIME_WALL : 0;
    if (!thread->is_own || entry.kind == TIME_UNCLAIMED)
        watcher->take(watcher->context, &entry, &watcher->failure);
}

/*
 * Rounds come as often as is of use while they are cheap, and less often as they grow dear. Without
 * switch records a thread's last moments are lost with it, so its clock is then read more often.
 */
static uint64_t choose_interval(const struct watcher *watcher)
{
    const bool has_last_moments = watcher->switches.is_on || !watcher->switches.sampler;
    const uint64_t shortest =
        watcher->takes_waits ? SHORTEST_LOOK_INTERVAL : (has_last_moments ? 100 : 20) * NS_PER_MS;
    const bool finds_waits = watcher->round_at - watcher->latest_wait < 200 * NS_PER_MS;
    const uint64_t usual = (!watcher->takes_waits ? 100 : finds_waits ? 10 : 40) * NS_PER_MS;
    const uint64_t cheap = MIN(MAX(watcher->cost * 200, shortest), usual);
    if (watcher->least_interval)
        return MAX(watcher->least_interval,
                   MIN(watcher->cost * (watcher->takes_waits ? 100 : 1000), 2 * NS_PER_SECOND));
    return MAX(cheap, MIN(watcher->cost * (watcher->takes_waits ? 10 : 50), 250 * NS_PER_MS));
}

static bool is_due(uint64_t *next, uint64_t interval, uint64_t now)
{
    if (now < *next)
        return false;
    *next = now + interval - interval / 16; /* A round may come a little early. */
    return true;
}

static void make_round(struct watcher *watcher, bool is_last)
{
    enum { SMOOTHING = 8 };
    const uint64_t now = watcher_now(watcher), used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const bool is_first = watcher->next_round == 0;
    if (watcher->cgroup >= 0 && is_due(&watcher->next_listing, LISTING_INTERVAL, now) &&
        ptap_roster_follow_cgroup(&watcher->roster, watcher->cgroup) < 0)
        watcher->failure.code = fail_memory(&watcher->failure);
    watcher->round_at = now;
    ptap_watcher_read_clocks(
        watcher, is_due(&watcher->next_cpu_telling, CPU_TELLING_INTERVAL, now) || is_last);
    if (watcher->takes_waits &&
        (is_due(&watcher->next_wait_telling, WAIT_TELLING_INTERVAL, now) || is_last))
        for (struct watched_thread *thread = roster_first(&watcher->roster); thread;
             thread = roster_next(thread))
            ptap_watcher_tell_waits(watcher, thread, is_last);
    ptap_watcher_resume_switches(watcher);

    /* One dear round, such as the first, says little about the next. */
    const uint64_t cost =
        MIN(clock_ns(CLOCK_THREAD_CPUTIME_ID) - used, 4 * watcher->cost + NS_PER_MS / 4);
    watcher->cost = is_first ? 0 : (watcher->cost * (SMOOTHING - 1) + cost) / SMOOTHING;
    watcher->interval = choose_interval(watcher);
    /* Looks at even intervals could keep step with the target's own timers. */
    const uint64_t jitter = watcher->takes_waits ? watcher->interval / 2 : 1;
    watcher->next_round = now + watcher->interval - jitter / 2 + hash_mix(now) % jitter;
}

static void begin_counting(struct watcher *watcher)
{
    for (struct watched_thread *thread = roster_first(&watcher->roster); thread;
         thread = roster_next(thread))
        thread->is_fresh = thread->process->is_fresh = true;
    watcher->claimed_of_children = UINT64_MAX;
    watcher->next_round = watcher->next_listing = watcher->next_cpu_telling = 0;
    watcher->is_counting = true;
}

int ptap_watcher_step(struct watcher *watcher, uint64_t seen, bool counts, struct ptap_error *error)
{
    if (!watcher->is_open)
        return 0;
    const bool has_round =
        counts != watcher->is_counting || (counts && watcher_now(watcher) >= watcher->next_round);
    if (!has_round && watcher->events.count == 0 && !watcher->switches.is_ready)
        return 0;
    ptap_watcher_follow_lives(watcher, seen);
    if (counts && !watcher->is_counting)
        begin_counting(watcher);
    if (watcher->is_counting && !watcher->awaits_exec && has_round)
        make_round(watcher, !counts);
    watcher->is_counting = counts;
    if (watcher->failure.code && error)
        *error = watcher->failure;
    return watcher->failure.code;
}

void ptap_watcher_hasten(struct watcher *watcher)
{
    watcher->next_round = MIN(watcher->next_round, 1);
    watcher->next_cpu_telling = watcher->next_wait_telling = 0;
}

uint64_t ptap_watcher_patience(const struct watcher *watcher)
{
    if (!watcher->is_counting)
        return UINT64_MAX;
    if (watcher->awaits_exec)
        return MIN(choose_interval(watcher), 100 * NS_PER_MS);
    const uint64_t now = watcher_now(watcher);
    return watcher->next_round > now ? watcher->next_round - now : 0;
}
