/* The events of any PMU in sysfs: pmu/terms/, and an alias by itself. */
#include "events/parser.h"
#include "events/pmu.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char uncore_prefix[] = "uncore_";

/* "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool is_box_of(const char *pmu, const char *family)
{
    const size_t length = strlen(family);
    if (strncasecmp(pmu, family, length) == 0) {
        const char *rest = pmu + length;
        if (!rest[0] || (rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]))
            return true;
    }
    return false;
}

static bool is_meant(const char *pmu, const char *written)
{
    const size_t prefix = strlen(uncore_prefix);
    if (ptap_name_is_glob(written))
        return ptap_name_matches(pmu, written);
    return is_box_of(pmu, written) ||
           (strncmp(pmu, uncore_prefix, prefix) == 0 && is_box_of(pmu + prefix, written));
}

/* Appends an event of `pmu` if `head` means that PMU, or one of its events. */
typedef int try_function(struct parser *parser, const struct word *head, const char *pmu,
                         const struct names *pmus);

static int try_each_pmu(struct parser *parser, const struct word *head, try_function *try)
{
    const size_t first = parser->events->entries.count;
    struct names pmus;
    int result = ptap_pmu_names(&pmus, parser->scanner.error);
    for (size_t i = 0; result >= 0 && i < pmus.list.count; i++)
        result = try(parser, head, pmus.list.items[i], &pmus);
    ptap_names_free(&pmus);
    if (result < 0)
        return ptap_scanner_locate(&parser->scanner, head->start, result);
    ptap_events_share_counter(parser->events, first);
    return parser->events->entries.count > first;
}

static int try_pmu(struct parser *parser, const struct word *head, const char *pmu,
                   const struct names *pmus)
{
    const char *exact = ptap_names_find(pmus, head->text);
    if (exact ? exact != pmu : !is_meant(pmu, head->text))
        return 0;
    const struct event_entry model = {.spec.name = exact ? exact : head->text};
    return ptap_pmu_append(parser->events, pmu, &model, parser->scanner.error);
}

int ptap_resolve_pmu(struct parser *parser, const struct word *head)
{
    return ptap_scanner_peek(&parser->scanner) == '/' ? try_each_pmu(parser, head, try_pmu) : 0;
}

static int try_alias(struct parser *parser, const struct word *head, const char *pmu,
                     const struct names *pmus)
{
    (void)pmus;
    struct names aliases;
    int result = ptap_pmu_aliases(&aliases, pmu, parser->scanner.error);
    const struct event_entry model = {.spec.name = ptap_names_find(&aliases, head->text)};
    if (model.spec.name)
        result = ptap_pmu_append(parser->events, pmu, &model, parser->scanner.error);
    ptap_names_free(&aliases);
    return result;
}

int ptap_resolve_alias(struct parser *parser, const struct word *head)
{
    const int result = try_each_pmu(parser, head, try_alias);
    if (result > 0 && !array_push(&parser->terms.list, (struct term){.name = *head}))
        return fail_memory(parser->scanner.error);
    return result;
}

static int list_alias(struct visitor *visitor, const char *pmu, const char *alias)
{
    char name[2 * (LIMIT_EVENT_WORD + 1) + 1], *definition;
    snprintf(name, sizeof name, "%s/%s/", pmu, alias);
    int result = ptap_pmu_read_alias(&definition, pmu, alias, visitor->error);
    if (result >= 0)
        result =
            visitor->visit(visitor, &(struct ptap_catalog_entry){name, alias, "pmu", definition});
    free(definition);
    return result;
}

static int list_formats(struct visitor *visitor, const char *pmu, const struct names *formats)
{
    char name[LIMIT_EVENT_WORD + sizeof "/TERMS/"], terms[LIMIT_EVENT_VALUE];
    snprintf(name, sizeof name, "%s/TERMS/", pmu);
    size_t length = 0;
    for (size_t i = 0; i < formats->list.count && length < sizeof terms; i++)
        length += (size_t)snprintf(terms + length, sizeof terms - length, "%s%s",
                                   i ? ", " : "Any event, by ", formats->list.items[i]);
    return length ? visitor->visit(visitor, &(struct ptap_catalog_entry){name, "", "pmu", terms})
                  : 0;
}

static int list_pmu(struct visitor *visitor, const char *pmu)
{
    struct names names;
    int result = ptap_pmu_aliases(&names, pmu, visitor->error);
    for (size_t i = 0; result >= 0 && i < names.list.count; i++)
        result = list_alias(visitor, pmu, names.list.items[i]);
    ptap_names_free(&names);
    if (result >= 0 && (result = ptap_pmu_formats(&names, pmu, visitor->error)) >= 0)
        result = list_formats(visitor, pmu, &names);
    ptap_names_free(&names);
    return result;
}

int ptap_list_aliases(struct visitor *visitor)
{
    struct names pmus;
    int result = ptap_pmu_names(&pmus, visitor->error);
    for (size_t i = 0; result >= 0 && i < pmus.list.count; i++)
        result = list_pmu(visitor, pmus.list.items[i]);
    ptap_names_free(&pmus);
    return result;
}
