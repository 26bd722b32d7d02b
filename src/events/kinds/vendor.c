/* The names in Intel's, AMD's and Arm's manuals: [MODEL::]EVENT[.MASK][:ATTRIBUTE]..., by libpfm4.
 */
#include "base/library.h"
#include "events/kinds/pfm.h"
#include "events/parser.h"
#include "events/pmu.h"

#include <stdio.h>
#include <strings.h>

struct vendor_name {
    char text[LIMIT_EVENT_VALUE + 1];
    size_t length;
};

static void extend(struct vendor_name *name, const char *separator, struct text_span part)
{
    const size_t room = sizeof name->text - name->length;
    const size_t length = (size_t)snprintf(name->text + name->length, room, "%s%.*s", separator,
                                           SPAN_ARGUMENTS(part));
    name->length += MIN(length, room - 1);
}

static bool get_attribute(const struct libpfm *pfm, int event, int which,
                          struct libpfm_attribute *attribute)
{
    *attribute = (struct libpfm_attribute){.size = sizeof *attribute};
    return pfm->get_event_attr_info(event, which, LIBPFM_FOR_PERF_EVENT, attribute) == 0;
}

/* Letters such as S and e are perf's modifiers, unless the event has a mask or attribute so named.
 */
static bool are_modifiers(const struct libpfm *pfm, int event, struct text_span letters)
{
    if (!ptap_modifiers_are_valid(letters))
        return false;
    struct libpfm_attribute attribute;
    for (int i = 0; get_attribute(pfm, event, i, &attribute); i++)
        if (ptap_span_is(letters, attribute.name) &&
            (attribute.kind == LIBPFM_UNIT_MASK || strchr("ei", letters.start[0])))
            return false;
    return true;
}

static void read_attributes(struct scanner *scanner, const struct libpfm *pfm, int event,
                            struct vendor_name *name)
{
    for (struct scanner ahead = *scanner; ptap_scanner_accept(&ahead, ':'); *scanner = ahead) {
        const struct text_span attribute = ptap_scanner_span(&ahead);
        const bool has_value = ptap_scanner_accept(&ahead, '=');
        if (attribute.length == 0 || (!has_value && are_modifiers(pfm, event, attribute)))
            return;
        extend(name, ":", attribute);
        if (has_value)
            extend(name, "=", ptap_scanner_span(&ahead));
    }
}

/* Appends the event under the PMU that has its type, so that it keeps to that PMU's CPUs. */
static int append_vendor_event(struct ptap_events *events, const struct event_entry *model,
                               struct ptap_error *error)
{
    struct names pmus;
    int result = ptap_pmu_names(&pmus, error);
    const char *home = NULL;
    for (size_t i = 0; !home && i < pmus.list.count; i++)
        if (ptap_pmu_has_type(pmus.list.items[i], model->attr.attr.type))
            home = pmus.list.items[i];
    if (result >= 0)
        result = home ? ptap_pmu_append(events, home, model, error)
                      : ptap_events_append(events, model, error);
    ptap_names_free(&pmus);
    return result;
}

static int encode(struct parser *parser, const struct libpfm *pfm, const struct word *head,
                  const char *name)
{
    /* libpfm4 fills no more than this size, and some uncore filters are in config2. */
    struct event_entry model = {
        .spec.name = name, .attr.attr.size = ATTR_KNOWN_SIZE, .has_code = true};
    struct perf_event_attr *attr = &model.attr.attr;
    struct libpfm_encoding encoding = {.attr = attr, .size = sizeof encoding};
    int result =
        pfm->get_os_event_encoding(name, LIBPFM_ALL_LEVELS, LIBPFM_FOR_PERF_EVENT, &encoding);
    if (result == LIBPFM_NO_MEMORY)
        return fail_memory(parser->scanner.error);
    if (result < 0) {
        struct nearest nearest = {.wanted = name};
        ptap_nearest_consider_listed(&nearest, ptap_list_vendor);
        return fail_unknown(&parser->scanner, head->start, "libpfm4 cannot encode '%s': %s; %s",
                            name, pfm->strerror(result),
                            ptap_nearest_advice(&nearest, "`perftap list vendor` shows the names"));
    }
    /* libpfm4 leaves guests out unless it is told otherwise, which only :H may do here. */
    if (!strcasestr(name, ":mg") && !strcasestr(name, ":mh"))
        attr->exclude_guest = 0;
    if (attr->exclude_user || attr->exclude_kernel)
        model.spec.flags |= PTAP_SPEC_LEVELS_CHOSEN;
    result = append_vendor_event(parser->events, &model, parser->scanner.error);
    return result < 0 ? ptap_scanner_locate(&parser->scanner, head->start, result) : 1;
}

int ptap_resolve_vendor(struct parser *parser, const struct word *head)
{
    struct scanner *scanner = &parser->scanner;
    struct vendor_name name = {0};
    struct text_span event = span_of(head->text);
    const bool has_model = ptap_scanner_peek(scanner) == ':' && scanner->at[1] == ':';
    if (has_model) {
        scanner->at += 2;
        extend(&name, "", event);
        event = ptap_scanner_span(scanner);
    }
    /* Without its masks, so that a wrong one gets a message of its own. */
    const char *dot = memchr(event.start, '.', event.length);
    const size_t length = dot ? (size_t)(dot - event.start) : event.length;
    extend(&name, has_model ? "::" : "", (struct text_span){event.start, length});

    const struct libpfm *pfm = ptap_libpfm();
    if (!pfm && (has_model || dot))
        return fail_in_text(scanner, head->start, ENOENT, PTAP_REASON_NO_LIBPFM,
                            "a vendor's event names take libpfm4, which %s (Debian: libpfm4); "
                            "without it, give the event's code as rNNNN",
                            ptap_library_absence());
    const int index = pfm && length > 0 ? pfm->find_event(name.text) : LIBPFM_NOT_FOUND;
    if (index == LIBPFM_NO_MEMORY)
        return fail_memory(scanner->error);
    if (index < 0 && !has_model)
        return 0;
    extend(&name, "", (struct text_span){event.start + length, event.length - length});
    read_attributes(scanner, pfm, index, &name);
    return encode(parser, pfm, head, name.text);
}

/* An event that has masks is not named by `name` alone. */
static bool is_of_vendor(const struct libpfm *pfm, const char *name, bool has_mask)
{
    struct libpfm_event event = {.size = sizeof event};
    struct libpfm_pmu pmu = {.size = sizeof pmu};
    const int index = pfm->find_event(name);
    if (index < 0 || pfm->get_event_info(index, LIBPFM_FOR_PERF_EVENT, &event) != 0 ||
        pfm->get_pmu_info(event.pmu, &pmu) != 0 || pmu.kind == LIBPFM_OS_GENERIC)
        return false;
    struct libpfm_attribute attribute;
    for (int i = 0; !has_mask && get_attribute(pfm, index, i, &attribute); i++)
        if (attribute.kind == LIBPFM_UNIT_MASK)
            return false;
    return true;
}

/*
 * Cache names are read loosely enough to take in some vendors' names, such as LLC_MISSES and
 * L1D:REPLACEMENT. Those are the vendor's. Only perf's own spelling is sure to be generic.
 */
int ptap_resolve_vendor_cache(struct parser *parser, const struct word *head)
{
    enum { SHORTEST_MASK = 3 }; /* Fewer letters are more likely to be mistyped modifiers. */
    struct generic generic;
    if (!ptap_generic_find(&generic, head->text) || generic.type != PERF_TYPE_HW_CACHE)
        return 0;
    struct scanner ahead = parser->scanner;
    const struct text_span mask =
        ptap_scanner_accept(&ahead, ':') ? ptap_scanner_span(&ahead) : span_of("");
    const bool has_mask = mask.length > 0 && !ptap_modifiers_are_valid(mask);
    if (!has_mask && strcmp(head->text, generic.name) == 0)
        return 0;
    const struct libpfm *pfm = ptap_libpfm();
    if (pfm && is_of_vendor(pfm, head->text, has_mask))
        return ptap_resolve_vendor(parser, head);
    if (!has_mask || mask.length < SHORTEST_MASK)
        return 0;
    return fail_unknown(
        &parser->scanner, head->start,
        "'%.*s' is no list of modifiers, and %s; `perftap list vendor` shows the names",
        SPAN_ARGUMENTS(mask),
        pfm ? "this CPU has no such vendor event" : "a vendor's names take libpfm4");
}

/* An event is shown once for each of its unit masks, or by itself if it has none. */
static int list_event(struct visitor *visitor, const struct libpfm *pfm, const char *model,
                      int index)
{
    struct libpfm_event event = {.size = sizeof event};
    if (pfm->get_event_info(index, LIBPFM_FOR_PERF_EVENT, &event) != 0)
        return 0;
    char full_name[3 * LIMIT_EVENT_WORD];
    struct ptap_catalog_entry entry = {full_name + strlen(model) + 2, full_name, "vendor"};
    struct libpfm_attribute mask;
    int masks = 0, result = 0;
    for (int i = 0; result >= 0 && get_attribute(pfm, index, i, &mask); i++) {
        if (mask.kind != LIBPFM_UNIT_MASK)
            continue;
        masks++;
        snprintf(full_name, sizeof full_name, "%s::%s.%s", model, event.name, mask.name);
        entry.description = mask.description ? mask.description : "";
        result = visitor->visit(visitor, &entry);
    }
    if (masks > 0)
        return result;
    snprintf(full_name, sizeof full_name, "%s::%s", model, event.name);
    entry.description = event.description ? event.description : "";
    return visitor->visit(visitor, &entry);
}

int ptap_list_vendor(struct visitor *visitor)
{
    const struct libpfm *pfm = ptap_libpfm();
    if (!pfm)
        return fail(visitor->error, ENOENT, PTAP_REASON_NO_LIBPFM,
                    "a vendor's event names take libpfm4, which %s (Debian: libpfm4)",
                    ptap_library_absence());
    int result = 0;
    for (int id = 0; id < LIBPFM_MOST_PMUS; id++) {
        struct libpfm_pmu pmu = {.size = sizeof pmu};
        if (pfm->get_pmu_info(id, &pmu) != 0 || !pmu.is_present || pmu.kind == LIBPFM_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; result >= 0 && index >= 0;
             index = pfm->get_event_next(index))
            result = list_event(visitor, pfm, pmu.name, index);
    }
    return result;
}
