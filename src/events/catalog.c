#include "base/kernel.h"
#include "base/notes.h"
#include "events/parser.h"

#include <stdlib.h>
#include <unistd.h>

struct ptap_catalog {
    ARRAY(struct ptap_catalog_entry *) entries;
    struct notes notes;
};

/* A visitor is the first member of its owner, so that a pointer to it is one to the owner. */
struct catalog_builder {
    struct visitor visitor;
    struct ptap_catalog *catalog;
    const char *pattern;
    size_t hardware_known, hardware_unknown;
};

static const struct ptap_catalog_entry forms[] = {
    {"rNNNN", "", "form", "A core's event by its code, in hexadecimal"},
    {"mem:ADDRESS[/LENGTH][:rwx]", "", "form", "A hardware breakpoint or watchpoint"},
    {"uprobe:FILE:FUNCTION", "", "form", "Calls of a function, by name or offset"},
    {"uretprobe:FILE:FUNCTION", "", "form", "Returns from it"},
    {"kprobe:FUNCTION[+OFFSET]", "", "form", "Calls of a kernel function"},
    {"kretprobe:FUNCTION", "", "form", "Returns from it"},
};

static int list_forms(struct visitor *visitor)
{
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT_OF(forms); i++)
        result = visitor->visit(visitor, &forms[i]);
    return result;
}

static const struct catalog_source {
    list_function *list;
    const char *kind; /* The one kind that it lists, or NULL. */
} sources[] = {
    {ptap_list_generic},          {ptap_list_aliases, "pmu"},
    {ptap_list_vendor, "vendor"}, {ptap_list_tracepoints, "tracepoint"},
    {list_forms, "form"},
};

static const char *const kinds[] = {"hardware", "software",   "cache", "pmu",
                                    "vendor",   "tracepoint", "form"};

static bool is_kind(const char *pattern)
{
    for (size_t i = 0; pattern && i < COUNT_OF(kinds); i++)
        if (ptap_span_is(span_of(pattern), kinds[i]))
            return true;
    return false;
}

static bool is_wanted(const struct ptap_catalog_entry *entry, const char *pattern)
{
    if (!pattern)
        return true;
    if (ptap_name_is_glob(pattern))
        return ptap_name_matches(entry->name, pattern) || ptap_name_matches(entry->alias, pattern);
    if (is_kind(pattern))
        return ptap_span_is(span_of(pattern), entry->kind);
    return strcasestr(entry->name, pattern) || strcasestr(entry->alias, pattern);
}

/* Only the kernel knows which generic events a CPU has. Being refused says nothing about that. */
static bool is_missing_hardware(struct catalog_builder *collector,
                                const struct ptap_catalog_entry *entry)
{
    struct generic generic;
    if ((strcmp(entry->kind, "hardware") != 0 && strcmp(entry->kind, "cache") != 0) ||
        !ptap_generic_find(&generic, entry->name))
        return false;
    struct perf_event_attr attr = {.size = PERF_ATTR_SIZE_VER0,
                                   .type = generic.type,
                                   .config = generic.config,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .exclude_guest = 1};
    const int fd = ptap_kernel_open_event(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    const bool is_missing = fd < 0 && (errno == ENOENT || errno == EINVAL || errno == EOPNOTSUPP);
    if (fd >= 0)
        close(fd);
    collector->hardware_known += !is_missing;
    collector->hardware_unknown += is_missing;
    return is_missing;
}

static const char *store(char **room, const char *text)
{
    char *stored = *room;
    *room = stpcpy(stored, text) + 1;
    return stored;
}

/* An entry and its strings are one allocation. */
static int keep(struct visitor *visitor, const struct ptap_catalog_entry *entry)
{
    struct catalog_builder *collector = (struct catalog_builder *)visitor;
    if (!is_wanted(entry, collector->pattern) || is_missing_hardware(collector, entry))
        return 0;
    const size_t text_size =
        strlen(entry->name) + strlen(entry->alias) + strlen(entry->description) + 3;
    struct ptap_catalog_entry *kept = malloc(sizeof *kept + text_size);
    if (!kept || !array_push(&collector->catalog->entries, kept)) {
        free(kept);
        return fail_memory(visitor->error);
    }
    char *room = (char *)(kept + 1);
    kept->name = store(&room, entry->name);
    kept->alias = store(&room, entry->alias);
    kept->description = store(&room, entry->description);
    kept->kind = entry->kind;
    return 0;
}

static int fill(struct ptap_catalog *catalog, const char *pattern, struct ptap_error *error)
{
    struct ptap_error note;
    struct catalog_builder collector = {{keep, &note}, catalog, pattern};
    for (const struct catalog_source *source = sources; source < sources + COUNT_OF(sources);
         source++) {
        if (source->kind && is_kind(pattern) && !ptap_span_is(span_of(pattern), source->kind))
            continue;
        const int result = source->list(&collector.visitor);
        if (result == -ENOMEM || (result < 0 && ptap_notes_add(&catalog->notes, &note, NULL) < 0))
            return fail_memory(error);
    }
    if (collector.hardware_known > 0 || collector.hardware_unknown == 0)
        return 0;
    ptap_error_set(
        &note, ENOENT, PTAP_REASON_NO_PMU, 0,
        "this machine has no hardware counters for %zu generic event%s; `perftap doctor` says more",
        collector.hardware_unknown, collector.hardware_unknown == 1 ? "" : "s");
    return ptap_notes_add(&catalog->notes, &note, error);
}

int ptap_catalog_open(struct ptap_catalog **catalog, const char *pattern, struct ptap_error *error)
{
    if (!(*catalog = calloc(1, sizeof **catalog)))
        return fail_memory(error);
    const int result = fill(*catalog, pattern, error);
    if (result < 0) {
        ptap_catalog_close(*catalog);
        *catalog = NULL;
    }
    return result;
}

void ptap_catalog_close(struct ptap_catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < catalog->entries.count; i++)
        free(catalog->entries.items[i]);
    free(catalog->entries.items);
    ptap_notes_free(&catalog->notes);
    free(catalog);
}

const struct ptap_catalog_entry *ptap_catalog_at(const struct ptap_catalog *catalog, size_t index)
{
    return index < catalog->entries.count ? catalog->entries.items[index] : NULL;
}

const struct ptap_error *ptap_catalog_note(const struct ptap_catalog *catalog, size_t index)
{
    return ptap_notes_at(&catalog->notes, index);
}

void ptap_catalog_consider(struct nearest *nearest)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i].list != list_forms)
            ptap_nearest_consider_listed(nearest, sources[i].list);
}
