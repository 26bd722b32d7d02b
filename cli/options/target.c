#include "options/target.h"
#include "print/message.h"

#include <limits.h>
#include <perftap/text.h>
#include <stdlib.h>
#include <string.h>

#if PERFTAP_PROFILE
#include <perftap/stacks.h>

/* Taking the library's own function's address would load it for every command. */
static int find_function(const char *path, const char *function, uint64_t *offset,
                         struct ptap_error *error)
{
    return ptap_function_offset(path, function, offset, error);
}
#define FUNCTION_FINDER find_function
#else
#define FUNCTION_FINDER NULL
#endif

static int *extend(struct number_list *list, size_t count)
{
    list->items = allocated(reallocarray(list->items, list->count + count, sizeof *list->items));
    list->count += count;
    return list->items + list->count - count;
}

const char *parse_ids(const char *text, void *value)
{
    static const char separators[] = ", \t\n";
    const char *at = text + strspn(text, separators);
    do {
        char *end;
        const long long id = strtoll(at, &end, 10);
        if (id <= 0 || id > INT_MAX || !strchr(separators, *end))
            return "ids such as 1234 or 1234,1240";
        *extend(value, 1) = (int)id;
        at = end + strspn(end, separators);
    } while (*at);
    return NULL;
}

static const char *parse_pids(const char *text, void *value)
{
    return parse_ids(text, value) ? "ids such as 1234 or 1234,1240; -P takes a name" : NULL;
}

static const char *parse_cpus(const char *text, void *value)
{
    const int count = ptap_cpus_parse(text, NULL, 0, NULL);
    if (count <= 0)
        return "CPUs such as 0,2-5";
    ptap_cpus_parse(text, extend(value, (size_t)count), (size_t)count, NULL);
    return NULL;
}

struct ptap_events *chosen_events(struct event_choice *choice)
{
    struct ptap_error error;
    if (!choice->list && ptap_events_open(&choice->list, NULL, &error) < 0)
        exit(report_error(&error));
    ptap_events_set_finder(choice->list, FUNCTION_FINDER);
    return choice->list;
}

void die_of_event_text(const struct ptap_error *error)
{
    if (error->reason == PTAP_REASON_SYNTAX || error->reason == PTAP_REASON_UNKNOWN_EVENT ||
        error->reason == PTAP_REASON_BREAKPOINT_LENGTH ||
        error->reason == PTAP_REASON_BREAKPOINT_ALIGNMENT ||
        error->reason == PTAP_REASON_BREAKPOINT_ACCESS)
        die_usage("%s", error->message);
    exit(report_error(error));
}

const char *parse_events(const char *text, void *value)
{
    struct event_choice *choice = value;
    struct ptap_error error;
    choice->latest = ptap_events_count(chosen_events(choice));
    if (ptap_events_parse(choice->list, text, &error) < 0)
        die_of_event_text(&error);
    return ptap_events_count(choice->list) > choice->latest ? NULL : "the name of an event";
}

static const char *parse_filter(const char *text, void *value)
{
    const struct event_choice *choice = value;
    struct ptap_error error;
    if (!choice->list)
        die_usage("--filter applies to the -e before it, and there is none");
    for (size_t i = choice->latest; i < ptap_events_count(choice->list); i++)
        if (ptap_events_set_filter(choice->list, i, text, &error) < 0)
            exit(report_error(&error));
    return NULL;
}

#define SETTING(member) offsetof(struct target_settings, member)

const struct option_row target_rows[] = {
    {"event", 'e', "EVENTS", parse_events, SETTING(events),
     "Events as perf names them, such as cycles:u or {cycles,instructions}; see 'perftap list'"},
    {"filter", 0, "FILTER", parse_filter, SETTING(events),
     "A kernel filter for the events of the -e before it, such as 'fd == 1'"},
    {"pid", 'p', "PIDS", parse_pids, SETTING(pids),
     "Running processes, with all their threads and the children that they start"},
    {"tid", 't', "TIDS", parse_ids, SETTING(tids), "Running threads, and no others"},
    {"process", 'P', "NAME", parse_text, SETTING(name), "Like -p, for each process of this name"},
    {"wait", 0, NULL, parse_flag, SETTING(wait), "With -P, wait until there is one"},
    {"descendants", 0, NULL, parse_flag, SETTING(descendants),
     "With -p or -P, also the descendants that exist; with a COMMAND, go on until its last has "
     "ended"},
    {"all-cpus", 'a', NULL, parse_flag, SETTING(all_cpus), "The whole system"},
    {"cpu", 'C', "CPUS", parse_cpus, SETTING(cpus),
     "All that runs on these CPUs, such as 0,2-5; with -p, -t, -P or -G, only their part of it"},
    {"cgroup", 'G', "CGROUP", parse_text, SETTING(cgroup),
     "All that runs in a cgroup, named as in /proc/PID/cgroup"},
    {"own-cgroup", 0, NULL, parse_flag, SETTING(own_cgroup),
     "Measure the COMMAND in a cgroup of its own, which samples brief threads fairly; takes root"},
    {NULL},
};

bool names_target(const struct target_settings *settings)
{
    return settings->pids.count || settings->tids.count || settings->cpus.count || settings->name ||
           settings->cgroup || settings->all_cpus;
}

void check_target(const struct target_settings *settings, bool has_command)
{
    const int kinds = (settings->pids.count > 0) + (settings->tids.count > 0) +
                      (settings->name != NULL) + (settings->cgroup || settings->all_cpus);
    if (kinds > 1)
        die_usage("-p, -t, -P and -a or -G each name the target; keep one");
    if (settings->descendants && names_target(settings) && !settings->pids.count && !settings->name)
        die_usage("--descendants goes with -p, -P or a COMMAND");
    if (settings->own_cgroup && (!has_command || names_target(settings) || settings->descendants))
        die_usage("--own-cgroup goes with a COMMAND, and with no other target nor --descendants");
    if (settings->wait && !settings->name)
        die_usage("--wait needs the name of a process to wait for; add -P NAME");
    if (!has_command && !names_target(settings))
        die_usage("there is nothing to measure; add -- COMMAND, or -p, -t, -P, -a, -C or -G");
}

void free_target_settings(struct target_settings *settings)
{
    ptap_events_close(settings->events.list);
    free(settings->pids.items);
    free(settings->tids.items);
    free(settings->cpus.items);
    *settings = (struct target_settings){0};
}
