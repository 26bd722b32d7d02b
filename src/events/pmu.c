#include "events/pmu.h"
#include "base/bytes.h"
#include "base/sysfs.h"
#include "events/scanner.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <perftap/text.h>
#include <stdlib.h>

enum { CONFIG_BITS = 64 };

/* The files beside an alias that describe it. */
static const char *const alias_attributes[] = {"*.scale", "*.unit", "*.per-pkg", "*.snapshot"};

static const enum ptap_attr_field config_fields[] = {
    PTAP_ATTR_CONFIG, PTAP_ATTR_CONFIG1, PTAP_ATTR_CONFIG2, PTAP_ATTR_CONFIG3, PTAP_ATTR_CONFIG4};

static int fail_reading(struct ptap_error *error, int result, const char *pmu, const char *file)
{
    errno = -result;
    return fail_errno(error, "cannot read %s in " PMU_ROOT "/%s", file, pmu);
}

static int fail_contents(struct ptap_error *error, const char *pmu, const char *file,
                         const char *text)
{
    return fail(error, EINVAL, PTAP_REASON_UNSUPPORTED,
                "the PMU %s describes its %s as '%.80s', which makes no sense", pmu, file, text);
}

static bool is_absent(int result)
{
    return result == -ENOENT || result == -ENOTDIR;
}

static int read_names(struct names *names, const char *pmu, const char *folder,
                      struct ptap_error *error)
{
    const int result = ptap_names_read(names, PMU_ROOT "/%s%s", pmu, folder);
    return result < 0 && !is_absent(result) ? fail_reading(error, result, pmu, "the names") : 0;
}

/* Takes a name out of a set, keeping the order of the rest. */
static void drop(struct names *names, size_t index)
{
    char **items = names->list.items;
    free(items[index]);
    memmove(items + index, items + index + 1, (--names->list.count - index) * sizeof *items);
}

int ptap_pmu_names(struct names *pmus, struct ptap_error *error)
{
    return read_names(pmus, "", "", error);
}

int ptap_pmu_formats(struct names *formats, const char *pmu, struct ptap_error *error)
{
    return read_names(formats, pmu, "/format", error);
}

int ptap_pmu_aliases(struct names *aliases, const char *pmu, struct ptap_error *error)
{
    const int result = read_names(aliases, pmu, "/events", error);
    for (size_t kind = 0; kind < COUNT_OF(alias_attributes); kind++)
        for (size_t i = aliases->list.count; i-- > 0;)
            if (ptap_name_matches(aliases->list.items[i], alias_attributes[kind]))
                drop(aliases, i);
    return result;
}

bool ptap_pmu_has_type(const char *pmu, uint32_t type)
{
    long long found;
    return ptap_sysfs_read_number(&found, PMU_ROOT "/%s/type", pmu) == 0 && found == type;
}

int ptap_pmu_hybrid_cores(struct names *cores, struct ptap_error *error)
{
    /* Spares a server the look into each of its hundreds of uncore PMUs. */
    long long number;
    *cores = (struct names){0};
    if (ptap_sysfs_read_number(&number, PMU_ROOT "/cpu/type") == 0)
        return 0;

    int result = ptap_pmu_names(cores, error);
    size_t types = 0;
    for (size_t i = cores->list.count; result >= 0 && i-- > 0;) {
        /* The file is there, but has no number, if all cores of the type are offline. */
        const int found =
            ptap_sysfs_read_number(&number, PMU_ROOT "/%s/cpus", cores->list.items[i]);
        types += !is_absent(found);
        if (is_absent(found) || found == -EINVAL)
            drop(cores, i);
        else if (found < 0)
            result = fail_reading(error, found, cores->list.items[i], "cpus");
    }
    if (result < 0 || types < 2)
        ptap_names_free(cores);
    return result;
}

/* Fills `model` with the CPUs in `file`, as an array to free. Returns 0 if there is no such file.
 */
static int read_cpus(struct event_entry *model, const char *file, struct ptap_error *error)
{
    const char *pmu = model->spec.pmu;
    char *text;
    int result = ptap_sysfs_read(&text, PMU_ROOT "/%s/%s", pmu, file);
    if (result < 0)
        return is_absent(result) ? 0 : fail_reading(error, result, pmu, file);
    const int count = ptap_cpus_parse(text, NULL, 0, NULL);
    int *cpus = NULL;
    if (count < 0)
        result = fail_contents(error, pmu, file, text);
    else if (count == 0)
        result = fail(error, ENODEV, PTAP_REASON_NO_PMU, "all CPUs of the PMU %s are offline", pmu);
    else if (!(cpus = calloc((size_t)count, sizeof *cpus)))
        result = fail_memory(error);
    else
        result = ptap_cpus_parse(text, cpus, (size_t)count, error);
    model->spec.cpus = cpus;
    model->spec.cpu_count = cpus ? (size_t)count : 0;
    free(text);
    return result;
}

int ptap_pmu_append(struct ptap_events *events, const char *pmu, const struct event_entry *model,
                    struct ptap_error *error)
{
    long long type;
    int result = ptap_sysfs_read_number(&type, PMU_ROOT "/%s/type", pmu);
    if (result < 0 || type < 0 || type > UINT32_MAX)
        return fail_reading(error, result < 0 ? result : -ERANGE, pmu, "type");
    struct event_entry placed = *model;
    placed.spec.pmu = pmu;
    placed.attr.attr.type = (uint32_t)type;
    if ((result = read_cpus(&placed, "cpus", error)) > 0)
        placed.placement = PLACEMENT_CORE;
    else if (result == 0 && (result = read_cpus(&placed, "cpumask", error)) > 0)
        placed.placement = PLACEMENT_UNCORE;
    if (result >= 0)
        result = ptap_events_append(events, &placed, error);
    free((void *)placed.spec.cpus);
    return result;
}

void ptap_pmu_make_generic(struct event_entry *entry, uint32_t type, uint64_t config,
                           bool is_hybrid)
{
    struct perf_event_attr *attr = &entry->attr.attr;
    if (type == PERF_TYPE_RAW) {
        attr->config = config;
        return;
    }
    attr->config = config | (is_hybrid ? (uint64_t)attr->type << EXTENDED_TYPE_SHIFT : 0);
    attr->type = type;
}

static bool parse_bit(const char **at, unsigned *bit)
{
    char *end;
    const unsigned long number = strtoul(*at, &end, 10);
    const bool is_valid = isdigit((unsigned char)**at) && number < CONFIG_BITS;
    *bit = (unsigned)number;
    *at = end;
    return is_valid;
}

/* Parses a format such as "config1:0-7,32-35". */
static bool parse_format(const char *text, enum ptap_attr_field *field, uint64_t *mask)
{
    const struct text_span name = {text, strcspn(text, ":")};
    size_t index = 0;
    while (!ptap_span_is(name, ptap_attr_field_name(config_fields[index])))
        if (++index == COUNT_OF(config_fields))
            return false;
    *field = config_fields[index];
    *mask = 0;
    const char *at = text + name.length;
    for (char separator = ':'; *at == separator; separator = ',') {
        unsigned first, last;
        at++;
        if (!parse_bit(&at, &first))
            return false;
        last = first;
        if (*at == '-' && (at++, !parse_bit(&at, &last) || last < first))
            return false;
        *mask |= low_bits(last - first + 1) << first;
    }
    return *mask != 0 && *at == '\0';
}

/* Spreads the low bits of `value` over those of `mask`. */
static uint64_t deposit(uint64_t value, uint64_t mask)
{
    uint64_t spread = 0;
    for (; mask != 0; mask &= mask - 1, value >>= 1)
        spread |= value & 1 ? mask & -mask : 0;
    return spread;
}

int ptap_pmu_encode(struct event_entry *entry, const char *format, uint64_t value,
                    struct ptap_error *error)
{
    const char *pmu = entry->spec.pmu;
    char *text;
    int result = ptap_sysfs_read(&text, PMU_ROOT "/%s/format/%s", pmu, format);
    if (result < 0)
        return fail_reading(error, result, pmu, format);
    enum ptap_attr_field field = PTAP_ATTR_CONFIG;
    uint64_t mask = 0;
    if (!parse_format(text, &field, &mask))
        result = fail_contents(error, pmu, format, text);
    free(text);
    if (result < 0)
        return result;

    const unsigned width = (unsigned)__builtin_popcountll(mask);
    if (value > low_bits(width))
        return fail(error, ERANGE, PTAP_REASON_SYNTAX,
                    "%s cannot be %#" PRIx64 ": it has %u bit%s on %s, so the most is %#" PRIx64,
                    format, value, width, width == 1 ? "" : "s", pmu, low_bits(width));
    struct perf_event_attr *attr = &entry->attr.attr;
    const uint64_t others = ptap_attr_get(attr, field) & ~mask;
    return ptap_attr_set(attr, field, others | deposit(value, mask), error);
}

int ptap_pmu_read_alias(char **terms, const char *pmu, const char *alias, struct ptap_error *error)
{
    const int result = ptap_sysfs_read(terms, PMU_ROOT "/%s/events/%s", pmu, alias);
    return result < 0 ? fail_reading(error, result, pmu, alias) : 0;
}

/* The kernel writes a decimal point whatever the program's locale is. */
static int parse_scale(struct event_entry *entry, const char *text, struct ptap_error *error)
{
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_memory(error);
    char *end;
    entry->spec.scale = strtod_l(text, &end, plain);
    freelocale(plain);
    if (*end || !isfinite(entry->spec.scale) || entry->spec.scale <= 0)
        return fail_contents(error, entry->spec.pmu, "scale", text);
    return 0;
}

int ptap_pmu_read_unit(struct event_entry *entry, const char *alias, struct ptap_error *error)
{
    const char *pmu = entry->spec.pmu;
    char *text;
    int result = ptap_sysfs_read(&text, PMU_ROOT "/%s/events/%s.scale", pmu, alias);
    if (result < 0 && !is_absent(result))
        return fail_reading(error, result, pmu, "a scale");
    result = result < 0 ? 0 : parse_scale(entry, text, error);
    free(text);
    if (result < 0)
        return result;

    if ((result = ptap_sysfs_read(&text, PMU_ROOT "/%s/events/%s.unit", pmu, alias)) < 0)
        return is_absent(result) ? 0 : fail_reading(error, result, pmu, "a unit");
    free((void *)entry->spec.unit);
    entry->spec.unit = text;
    return 0;
}
