#include "watch.h"
#include "print/message.h"
#include "run/family.h"
#include "run/signals.h"
#include "threads.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SHORTEST_SEARCH_INTERVAL (NS_PER_SECOND / 4)
#define LONGEST_SEARCH_INTERVAL (10 * NS_PER_SECOND)

enum {
    TICK_MS = 1000,
    /* Of a CPU. With no target, nothing else costs anything, and a restart is likely. */
    SEARCH_TAKES_ONE_IN = 3000,
    WAITING_TAKES_ONE_IN = 500,
};

struct watch {
    struct agent *agent;
    struct target_run *run;
    uint64_t end, next_search; /* By now_ns(). */
    struct number_list found;  /* With -P, the processes of the latest search. */
    size_t lives;
};

void cut_window(void *context)
{
    struct agent *agent = context;
    pthread_mutex_lock(&agent->lock);
    if (agent->recorder)
        ptap_recorder_end_window(agent->recorder, NULL);
    pthread_mutex_unlock(&agent->lock);
}

static void take_window(const struct ptap_window *window, void *context)
{
    struct agent *agent = context;
    count_window(&agent->health, window);
    offer_window(&agent->captures, window);
    push_window(agent->pusher, window);
    malloc_trim(0); /* Or one busy window would set the size of the agent for good. */
}

/* Sleeps for a tick at most, and returns whether the run goes on. */
static bool rest(struct watch *watch, int fd)
{
    const uint64_t until = MIN(watch->end, watch->next_search), now = now_ns();
    const int timeout = until > now ? (int)MIN((until - now) / NS_PER_MS + 1, TICK_MS) : 0;
    if (interruption() || watch->run->command)
        run_wait(watch->run, fd, timeout);
    else
        doze(fd, timeout);
    tend_server(watch->agent->server);
    return run_goes_on(watch->run) && now_ns() < watch->end;
}

static uint64_t own_cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

static bool has_id(const struct number_list *list, int id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == id)
            return true;
    return false;
}

static void add_process(struct watch *watch, pid_t pid)
{
    struct agent *agent = watch->agent;
    struct ptap_error error;
    pthread_mutex_lock(&agent->lock);
    const int result = ptap_recorder_add_process(agent->recorder, pid, &error);
    pthread_mutex_unlock(&agent->lock);
    if (result >= 0)
        say("following %s, process %d", agent->settings.target.name, pid);
    else if (result != -EEXIST && result != -ESRCH)
        say("%s", error.message);
}

/* Looks for the processes of -P, and gives the recorder, if there is one, those that are new. */
static void search(struct watch *watch)
{
    const struct ptap_recorder *recorder = watch->agent->recorder;
    const uint64_t used = own_cpu_time();
    struct number_list found = {0};
    if (list_processes(&found, watch->agent->settings.target.name) != 0)
        found.count = 0;
    const uint64_t pause =
        (own_cpu_time() - used) * (recorder ? SEARCH_TAKES_ONE_IN : WAITING_TAKES_ONE_IN);
    watch->next_search =
        now_ns() + MIN(MAX(pause, SHORTEST_SEARCH_INTERVAL), LONGEST_SEARCH_INTERVAL);
    for (size_t i = 0; recorder && i < found.count; i++)
        if (!has_id(&watch->found, found.items[i]))
            add_process(watch, found.items[i]);
    free(watch->found.items);
    watch->found = found;
}

/* Returns false if the run ends first. */
static bool await_processes(struct watch *watch)
{
    for (bool has_told = false;; has_told = true) {
        if (now_ns() >= watch->next_search)
            search(watch);
        if (watch->found.count > 0)
            return true;
        if (!has_told)
            say("waiting for a process called '%s'", watch->agent->settings.target.name);
        if (!rest(watch, -1))
            return false;
    }
}

static void publish(struct agent *agent, struct ptap_recorder *recorder)
{
    pthread_mutex_lock(&agent->lock);
    agent->recorder = recorder;
    pthread_mutex_unlock(&agent->lock);
    agent->health.is_recording = recorder != NULL;
}

static int follow(struct watch *watch, struct ptap_recorder *recorder)
{
    struct agent *agent = watch->agent;
    struct ptap_error error;
    if (ptap_recorder_start(recorder, &error) < 0)
        return report_error(&error);
    set_recording(&agent->captures, true);
    publish(agent, recorder);
    struct pollfd ended = {.fd = ptap_recorder_fd(recorder), .events = POLLIN};
    while (rest(watch, ended.fd) && poll(&ended, 1, 0) <= 0)
        if (now_ns() >= watch->next_search)
            search(watch);
    publish(agent, NULL);
    const int result = ptap_recorder_finish(recorder, &error);
    set_recording(&agent->captures, false);
    return result < 0 ? report_error(&error) : 0;
}

static int record(struct watch *watch, const struct ptap_target *target, bool *has_begun)
{
    const struct agent_settings *settings = &watch->agent->settings;
    struct ptap_window_options windows = settings->windows;
    windows.listener = take_window;
    windows.context = watch->agent;
    struct recording_settings recording = settings->recording;
    recording.path = settings->folder;
    recording.windows = &windows;
    recording.duration = 0;
    struct ptap_recorder *recorder = NULL;
    int status = open_recorder(&recorder, &recording, settings->target.events.list, target);
    struct ptap_error error;
    if (status == 0 && give_labels(recorder, &settings->labels, &error) < 0)
        status = report_error(&error);
    if (status == 0 && (watch->run->started || (status = run_start(watch->run)) == 0)) {
        if (watch->lives++ == 0)
            say_notes(recorder, 0, &recording);
        *has_begun = true;
        status = follow(watch, recorder);
    }
    ptap_recorder_close(recorder);
    return status;
}

static bool has_any_ended(const struct number_list *pids)
{
    for (size_t i = 0; i < pids->count; i++)
        if (!is_alive(pids->items[i], false))
            return true;
    return false;
}

/* A failure ends the agent only if no process has ever been followed: it may be one bad life. */
static int watch_by_name(struct watch *watch)
{
    const char *name = watch->agent->settings.target.name;
    int status = run_start(watch->run);
    for (watch->next_search = 0; status == 0 && await_processes(watch); watch->found.count = 0) {
        struct ptap_target target = watch->run->target;
        target.scope = PTAP_SCOPE_TREE;
        target.pids = watch->found.items;
        target.pid_count = watch->found.count;
        say("following %s, process %d%s", name, target.pids[0],
            target.pid_count > 1 ? " and others" : "");
        bool has_begun = false;
        const int outcome = record(watch, &target, &has_begun);
        const bool is_refused = outcome != 0 && (has_begun || !has_any_ended(&watch->found));
        if (is_refused && watch->lives == 0)
            status = outcome;
        watch->next_search =
            now_ns() + (is_refused ? LONGEST_SEARCH_INTERVAL : SHORTEST_SEARCH_INTERVAL);
        if (!run_goes_on(watch->run) || now_ns() >= watch->end)
            break;
    }
    return status;
}

int watch_target(struct agent *agent, struct target_run *run)
{
    const uint64_t duration = agent->settings.recording.duration;
    struct watch watch = {agent, run, .next_search = UINT64_MAX};
    if (!duration || __builtin_add_overflow(now_ns(), duration, &watch.end))
        watch.end = UINT64_MAX;
    else
        run_limit(duration);
    bool has_begun;
    const int status = agent->settings.target.name ? watch_by_name(&watch)
                                                   : record(&watch, &run->target, &has_begun);
    /* The events can end long before the COMMAND, as at a setuid exec. It then runs to its end. */
    watch.next_search = UINT64_MAX;
    while (status == 0 && run->target.command && rest(&watch, -1))
        continue;
    free(watch.found.items);
    return status;
}
