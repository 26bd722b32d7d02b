/* Probes that last as long as their event, through the kprobe and uprobe PMUs. */
#include "base/sysfs.h"
#include "events/parser.h"
#include "events/pmu.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

struct probe_site {
    char target[PATH_MAX]; /* A file or a kernel function, or "" for a kernel address. */
    uint64_t offset;
    char name[LIMIT_EVENT_VALUE + 2 * LIMIT_EVENT_WORD];
};

static int find_function(const struct parser *parser, struct text_span function,
                         struct probe_site *site)
{
    const struct scanner *scanner = &parser->scanner;
    if (function.length == 0 || !parser->events->finder)
        return fail_syntax(scanner, function.start,
                           "expected the function's offset in the file, such as 0x4a10");
    char name[LIMIT_EVENT_VALUE + 1];
    snprintf(name, sizeof name, "%.*s", SPAN_ARGUMENTS(function));
    const int result = parser->events->finder(site->name, name, &site->offset, scanner->error);
    if (result < 0 && scanner->error)
        scanner->error->offset = (uint64_t)(function.start - scanner->text);
    return result;
}

/* PATH:OFFSET, or PATH:FUNCTION[@OFFSET], which is called by its function. */
static int read_user_site(struct parser *parser, struct probe_site *site)
{
    struct scanner *scanner = &parser->scanner;
    struct text_span path, function = {0};
    int result = ptap_scanner_value(scanner, ":,}", &path);
    if (result < 0)
        return result;
    if (path.length == 0 || !ptap_scanner_accept(scanner, ':'))
        return fail_syntax(scanner, scanner->at,
                           "expected a file and an offset, as in uprobe:/bin/ls:0x4a10");
    snprintf(site->name, sizeof site->name, "%.*s", SPAN_ARGUMENTS(path));
    const bool is_named = !isdigit((unsigned char)ptap_scanner_peek(scanner));
    if (is_named && (result = ptap_scanner_value(scanner, "@:,/}", &function)) < 0)
        return result;
    const bool has_offset = !is_named || (function.length > 0 && ptap_scanner_accept(scanner, '@'));
    result = has_offset ? ptap_scanner_number(scanner, &site->offset)
                        : find_function(parser, function, site);
    if (result < 0)
        return result;
    if (!realpath(site->name, site->target))
        return ptap_scanner_locate(scanner, path.start,
                                   fail_errno(scanner->error, "cannot probe %s", site->name));
    char *end = site->name + path.length;
    const size_t room = sizeof site->name - path.length;
    if (function.length > 0)
        snprintf(end, room, ":%.*s", SPAN_ARGUMENTS(function));
    else
        snprintf(end, room, ":%#" PRIx64, site->offset);
    return 0;
}

/* FUNCTION[+OFFSET], or ADDRESS. */
static int read_kernel_site(struct parser *parser, struct probe_site *site)
{
    struct scanner *scanner = &parser->scanner;
    int result;
    if (isdigit((unsigned char)ptap_scanner_peek(scanner))) {
        result = ptap_scanner_number(scanner, &site->offset);
        snprintf(site->name, sizeof site->name, "%#" PRIx64, site->offset);
        return result;
    }
    struct text_span function;
    if ((result = ptap_scanner_value(scanner, "+:,/}", &function)) < 0)
        return result;
    if (function.length == 0)
        return fail_syntax(scanner, function.start, "expected a function, as in kprobe:do_exit");
    if (ptap_scanner_accept(scanner, '+'))
        result = ptap_scanner_number(scanner, &site->offset);
    snprintf(site->target, sizeof site->target, "%.*s", SPAN_ARGUMENTS(function));
    snprintf(site->name, sizeof site->name, site->offset ? "%s+%#" PRIx64 : "%s", site->target,
             site->offset);
    return result;
}

static const struct probe_kind {
    const char *prefix, *pmu;
    bool on_return;
    int (*read_site)(struct parser *parser, struct probe_site *site);
    const char *option;
} probe_kinds[] = {
    {"uprobe", "uprobe", false, read_user_site, "CONFIG_UPROBE_EVENTS"},
    {"uretprobe", "uprobe", true, read_user_site, "CONFIG_UPROBE_EVENTS"},
    {"kprobe", "kprobe", false, read_kernel_site, "CONFIG_KPROBE_EVENTS"},
    {"kretprobe", "kprobe", true, read_kernel_site, "CONFIG_KPROBE_EVENTS"},
};

static int append_probe(struct ptap_events *events, const struct probe_kind *kind,
                        const struct probe_site *site, struct ptap_error *error)
{
    long long type;
    if (ptap_sysfs_read_number(&type, PMU_ROOT "/%s/type", kind->pmu) == -ENOENT)
        return fail(error, ENOENT, PTAP_REASON_NO_PMU,
                    "this kernel has no %s PMU; it takes Linux 4.17 or later, built with %s",
                    kind->pmu, kind->option);
    char name[sizeof "uretprobe:" + sizeof site->name];
    snprintf(name, sizeof name, "%s:%s", kind->prefix, site->name);
    const char *target = site->target[0] ? site->target : NULL;
    const struct event_entry model = {
        .spec = {.name = name, .flags = PTAP_SPEC_PROBE},
        .attr.attr = {.config1 = (uintptr_t)target, .config2 = site->offset},
        .probe_target = target,
        .has_code = true,
    };
    const int result = ptap_pmu_append(events, kind->pmu, &model, error);
    if (result < 0 || !kind->on_return)
        return result;
    return ptap_pmu_encode(events->entries.items[events->entries.count - 1], "retprobe", 1, error);
}

int ptap_resolve_probe(struct parser *parser, const struct word *head)
{
    struct scanner *scanner = &parser->scanner;
    const struct probe_kind *kind = probe_kinds;
    while (!ptap_span_is(span_of(head->text), kind->prefix))
        if (++kind == probe_kinds + COUNT_OF(probe_kinds))
            return 0;
    if (!ptap_scanner_accept(scanner, ':'))
        return 0;
    struct probe_site site = {0};
    int result = kind->read_site(parser, &site);
    if (result < 0)
        return result;
    result = append_probe(parser->events, kind, &site, scanner->error);
    return result < 0 ? ptap_scanner_locate(scanner, head->start, result) : 1;
}
