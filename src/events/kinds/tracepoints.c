/* Tracepoints: SYSTEM:NAME, where each may be a glob. */
#include "base/sysfs.h"
#include "events/parser.h"

#include <limits.h>

/* A walk over the tracepoints that match two globs. */
struct tracepoint_walk {
    const char *systems, *names;
    int (*visit)(const struct tracepoint_walk *walk, const char *name, uint64_t id);
    void *context;
    struct ptap_error *error;
    char root[PATH_MAX];
};

/* Beside the folders of systems and tracepoints are files, such as "enable". */
static int check_reading(const struct tracepoint_walk *walk, int result, const char *system)
{
    if (result >= 0 || result == -ENOENT || result == -ENOTDIR)
        return 0;
    if (result == -EACCES || result == -EPERM)
        return fail(walk->error, EACCES, PTAP_REASON_TRACEFS_DENIED,
                    "this user has no access to the tracepoints in %s/events/%s; run as root, or "
                    "have root give your group access: mount -o remount,mode=750,gid=GROUP %s",
                    walk->root, system, walk->root);
    errno = -result;
    return fail_errno(walk->error, "cannot read %s/events/%s", walk->root, system);
}

static bool is_selected(const struct names *names, size_t index, const char *written)
{
    const char *name = names->list.items[index];
    if (ptap_name_is_glob(written))
        return ptap_name_matches(name, written);
    return ptap_span_is(span_of(written), name) && ptap_names_find(names, written) == name;
}

static int walk_system(const struct tracepoint_walk *walk, const char *system)
{
    struct names names;
    int result = ptap_names_read(&names, "%s/events/%s", walk->root, system);
    result = check_reading(walk, result, system);
    for (size_t i = 0; result >= 0 && i < names.list.count; i++) {
        if (!is_selected(&names, i, walk->names))
            continue;
        long long id;
        char name[2 * (LIMIT_EVENT_WORD + 1)];
        snprintf(name, sizeof name, "%s:%s", system, names.list.items[i]);
        result = ptap_sysfs_read_number(&id, "%s/events/%s/%s/id", walk->root, system,
                                        names.list.items[i]);
        result = result < 0 ? check_reading(walk, result, system)
                            : walk->visit(walk, name, (uint64_t)id);
    }
    ptap_names_free(&names);
    return result;
}

static int walk_all(struct tracepoint_walk *walk)
{
    int result = ptap_tracefs_path(walk->root, sizeof walk->root, walk->error);
    if (result < 0)
        return result;
    struct names systems;
    result = check_reading(walk, ptap_names_read(&systems, "%s/events", walk->root), "");
    for (size_t i = 0; result >= 0 && i < systems.list.count; i++)
        if (is_selected(&systems, i, walk->systems))
            result = walk_system(walk, systems.list.items[i]);
    ptap_names_free(&systems);
    return result;
}

static int append(const struct tracepoint_walk *walk, const char *name, uint64_t id)
{
    const struct event_entry model = {
        .spec.name = name,
        .attr.attr = {.type = PERF_TYPE_TRACEPOINT, .config = id},
        .has_code = true,
    };
    return ptap_events_append(walk->context, &model, walk->error);
}

static int consider(const struct tracepoint_walk *walk, const char *name, uint64_t id)
{
    (void)id;
    ptap_nearest_consider(walk->context, name);
    return 0;
}

static void doubt_name(const struct scanner *doubter, const struct word *system,
                       const struct word *name)
{
    char written[2 * (LIMIT_EVENT_WORD + 1)];
    snprintf(written, sizeof written, "%s:%s", system->text, name->text);
    struct nearest nearest = {.wanted = written};
    const bool is_glob = ptap_name_is_glob(written);
    if (!is_glob)
        walk_all(&(struct tracepoint_walk){"*", "*", consider, &nearest});
    ptap_scanner_fail(doubter, system->start, ENOENT, PTAP_REASON_UNKNOWN_EVENT,
                      "no tracepoint %s '%s'; %s", is_glob ? "matches" : "is called", written,
                      ptap_nearest_advice(&nearest, "`perftap list tracepoint` shows them"));
}

int ptap_resolve_tracepoint(struct parser *parser, const struct word *head)
{
    struct scanner doubter = {parser->scanner.text, parser->scanner.at, &parser->doubt};
    struct word name;
    if (!ptap_scanner_accept(&doubter, ':') || ptap_scanner_word(&doubter, &name, "a name") < 0) {
        parser->doubt.code = 0;
        return 0;
    }
    const size_t first = parser->events->entries.count;
    struct tracepoint_walk walk = {head->text, name.text, append, parser->events, &parser->doubt};
    const int result = ptap_scanner_locate(&doubter, head->start, walk_all(&walk));
    if (result < 0 &&
        (parser->events->entries.count > first || (result != -ENOENT && result != -EACCES))) {
        if (parser->scanner.error)
            *parser->scanner.error = parser->doubt;
        return result;
    }
    if (parser->events->entries.count > first) {
        parser->scanner.at = doubter.at;
        return 1;
    }
    /* "cycels:u" is more likely a misspelt event than a tracepoint. */
    if (ptap_modifiers_are_valid(span_of(name.text)))
        parser->doubt.code = 0;
    else if (result == 0)
        doubt_name(&doubter, head, &name);
    return 0;
}

static int show(const struct tracepoint_walk *walk, const char *name, uint64_t id)
{
    struct visitor *visitor = walk->context;
    (void)id;
    return visitor->visit(visitor, &(struct ptap_catalog_entry){name, "", "tracepoint", ""});
}

int ptap_list_tracepoints(struct visitor *visitor)
{
    return walk_all(&(struct tracepoint_walk){"*", "*", show, visitor, visitor->error});
}
