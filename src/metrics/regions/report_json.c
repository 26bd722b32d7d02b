/* A line of JSON for each region. libperftap links libc alone, and so quotes its own strings. */
#include "base/limits.h"
#include "live/counters/count.h"
#include "metrics/arithmetic.h"
#include "metrics/regions/report.h"

#include <inttypes.h>
#include <perftap/text.h>
#include <stdlib.h>

enum { ESCAPED_SIZE = 4 * MAX((int)LIMIT_REGION_NAME, (int)LIMIT_EVENT_VALUE) + 1 };

struct region_json {
    FILE *stream;
    char *escaped; /* Of ESCAPED_SIZE bytes. */
};

/* Bytes that are not UTF-8 become the text \xNN. */
static void put_string(const struct region_json *json, const char *before, const char *text)
{
    ptap_text_escape(json->escaped, ESCAPED_SIZE, text, strlen(text), PTAP_ESCAPE_KEEP_CONTROLS);
    fprintf(json->stream, "%s\"", before);
    for (const char *at = json->escaped; *at; at++) {
        if ((unsigned char)*at < ' ')
            fprintf(json->stream, "\\u%04x", (unsigned)*at);
        else
            fprintf(json->stream, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    fputc('"', json->stream);
}

static void put_figure(const struct region_json *json, const char *key, uint64_t figure)
{
    if (figure == PTAP_UNKNOWN)
        fprintf(json->stream, ",\"%s\":null", key);
    else
        fprintf(json->stream, ",\"%s\":%" PRIu64, key, figure);
}

static void put_number(const struct region_json *json, const char *key, double number)
{
    if (isfinite(number))
        fprintf(json->stream, ",\"%s\":%.12g", key, number);
    else
        put_figure(json, key, PTAP_UNKNOWN);
}

/* The other flags need a target, which regions do not have. */
static void put_state(const struct region_json *json, uint32_t state, uint32_t flags)
{
    put_string(json, ",\"state\":", ptap_count_state_name(state));
    if (flags & PTAP_COUNT_INCOMPLETE)
        fputs(",\"caveats\":[\"incomplete\"]", json->stream);
}

static double per_iteration(const struct ptap_region *region, uint64_t total)
{
    return total == PTAP_UNKNOWN ? NAN : quotient_or_nan((double)total, (double)region->iterations);
}

static void put_path(const struct region_json *json, const struct ptap_region *region)
{
    const char *names[LIMIT_REGION_DEPTH];
    size_t count = 0;
    for (; region; region = region->parent)
        names[count++] = region->name;
    for (const char *before = ",\"path\":["; count > 0; before = ",")
        put_string(json, before, names[--count]);
    fputc(']', json->stream);
}

static void put_count(const struct region_json *json, const struct ptap_region *region,
                      size_t index, const struct ptap_event_spec *spec)
{
    const struct ptap_count *count = &region->counts[index];
    put_string(json, index ? ",{\"event\":" : "{\"event\":", spec->name);
    put_figure(json, "value", count->value);
    put_state(json, count->state, count_flags(*count));
    put_figure(json, "scaled", count->scaled);
    put_number(json, "per_iteration", per_iteration(region, count->scaled));
    put_figure(json, "overhead", region->overheads[index]);
    put_figure(json, "time_enabled", count->time_enabled);
    put_figure(json, "time_running", count->time_running);
    if (spec->unit[0] || spec->scale != 1) {
        put_number(json, "scale", spec->scale);
        put_string(json, ",\"unit\":", spec->unit);
    }
    fputc('}', json->stream);
}

static void put_region(const struct region_json *json, const struct ptap_regions *regions,
                       const struct ptap_region *region, const struct ptap_event_spec *const *specs)
{
    put_string(json, "{\"region\":", region->name);
    put_path(json, region);
    put_figure(json, "calls", region->calls);
    put_figure(json, "iterations", region->iterations);
    put_figure(json, "elapsed", region->elapsed);
    put_number(json, "elapsed_per_iteration", per_iteration(region, region->elapsed));
    put_figure(json, "elapsed_overhead", region->elapsed_overhead);
    fputs(",\"counts\":[", json->stream);
    for (size_t i = 0; i < region->count; i++)
        put_count(json, region, i, specs[i]);
    fputs("],\"metrics\":[", json->stream);
    for (size_t i = 0; i < region->value_count; i++) {
        const struct ptap_metric *metric = ptap_metrics_at(regions->metrics, i);
        put_string(json, i ? ",{\"name\":" : "{\"name\":", metric->name);
        put_number(json, "value", region->values[i].value);
        put_state(json, region->values[i].state, region->values[i].flags);
        put_string(json, ",\"unit\":", metric->unit);
        fputc('}', json->stream);
    }
    fputs("]}\n", json->stream);
}

bool ptap_regions_write_json(const struct ptap_regions *regions,
                             const struct ptap_event_spec *const *specs, FILE *stream)
{
    const struct region_json json = {stream, malloc(ESCAPED_SIZE)};
    if (!json.escaped)
        return false;
    for (size_t i = 0; i < regions->view_count; i++)
        put_region(&json, regions, &regions->views[i], specs);
    free(json.escaped);
    return true;
}
