#include "commands/info.h"
#include "print/output.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define LABEL "%-14s"
#define BILLION UINT64_C(1000000000)

enum { MEBIBYTE = 1 << 20 };

static void print_string(FILE *stream, const char *text)
{
    print_text(stream, text, strlen(text));
}

static void print_line(FILE *stream, const char *label, const char *text)
{
    if (!text)
        return;
    fprintf(stream, LABEL, label);
    print_string(stream, text);
    fputc('\n', stream);
}

static void print_metadata(FILE *stream, const struct ptap_metadata *metadata)
{
    fprintf(stream, LABEL "%s, %s-endian%s%s\n", "Format",
            metadata->flags & PTAP_RECORDING_PIPE        ? "pipe mode"
            : metadata->flags & PTAP_RECORDING_DIRECTORY ? "directory"
                                                         : "file mode",
            is_big_endian(metadata) ? "big" : "little",
            metadata->flags & PTAP_RECORDING_COMPRESSED ? ", compressed" : "",
            metadata->flags & PTAP_RECORDING_PARTIAL ? ", PARTIAL" : "");
    print_line(stream, "Host", metadata->hostname);
    print_line(stream, "OS release", metadata->os_release);
    print_line(stream, "Architecture", metadata->arch);
    print_line(stream, "CPU", metadata->cpu_description);
    print_line(stream, "CPU id", metadata->cpuid);
    if (metadata->cpus_online != PTAP_UNKNOWN)
        fprintf(stream, LABEL "%" PRIu64 " online of %" PRIu64 "\n", "CPUs", metadata->cpus_online,
                metadata->cpus_available);
    if (metadata->total_memory != PTAP_UNKNOWN)
        fprintf(stream, LABEL "%s MiB\n", "Memory", GROUPED(metadata->total_memory / MEBIBYTE));
    print_line(stream, "perf version", metadata->perf_version);
    if (!metadata->command_line || !metadata->command_line[0])
        return;
    fprintf(stream, LABEL, "Command");
    for (const char *const *word = metadata->command_line; *word; word++) {
        print_string(stream, *word);
        fputc(word[1] ? ' ' : '\n', stream);
    }
}

/* Leaves `text` as it is if the recording has no dates or no samples. */
static bool format_first_date(char *text, size_t size, const struct ptap_metadata *metadata,
                              const struct totals *totals, bool is_local)
{
    const time_t start =
        (time_t)((metadata->wall_clock_time + totals->first_time - metadata->clock_time) / BILLION);
    struct tm parts;
    return metadata->clockid != PTAP_UNKNOWN && totals->first_time != PTAP_UNKNOWN &&
           (is_local ? localtime_r : gmtime_r)(&start, &parts) &&
           strftime(text, size, is_local ? "%F %T" : "%F %T UTC", &parts) > 0;
}

/* In the form that --time takes. */
static void print_times(FILE *stream, const struct ptap_metadata *metadata,
                        const struct totals *totals)
{
    if (totals->first_time == PTAP_UNKNOWN)
        return;
    fprintf(stream, LABEL "%" PRIu64 ".%09" PRIu64 " to %" PRIu64 ".%09" PRIu64 " (%.3f s)\n",
            "Sample times", totals->first_time / BILLION, totals->first_time % BILLION,
            totals->last_time / BILLION, totals->last_time % BILLION,
            (double)(totals->last_time - totals->first_time) / (double)BILLION);
    char date[64];
    if (format_first_date(date, sizeof date, metadata, totals, false))
        print_line(stream, "First sample", date);
}

static void print_attr(FILE *stream, const struct perf_event_attr *attr)
{
    const char *name;
    fprintf(stream, "%*s", 16, "");
    for (enum ptap_attr_field field = 0; (name = ptap_attr_field_name(field)); field++) {
        const uint64_t value = ptap_attr_get(attr, field);
        const bool is_mask = field == PTAP_ATTR_CONFIG || strstr(name, "_type") ||
                             strstr(name, "_regs") || strstr(name, "_format");
        if (value != 0 || field <= PTAP_ATTR_CONFIG)
            fprintf(stream, is_mask ? " %s=%#" PRIx64 : " %s=%" PRIu64, name, value);
    }
    fputc('\n', stream);
}

static void print_event(FILE *stream, const struct ptap_reader *reader, size_t index,
                        const struct event_total *total)
{
    const struct ptap_recorded_event *event = ptap_reader_event(reader, index);
    const struct perf_event_attr *attr = event->attr;
    fprintf(stream, "%14s  ", GROUPED(total->samples));
    print_string(stream, event->name);
    if (attr->sample_period > 0)
        fprintf(stream, attr->freq ? ", at %s Hz" : ", every %s", GROUPED(attr->sample_period));
    if (event->leader != index) {
        fputs(", in the group of ", stream);
        print_string(stream, ptap_reader_event(reader, event->leader)->name);
    }
    if (total->lost_samples > 0)
        fprintf(stream, ", %s lost", GROUPED(total->lost_samples));
    const char *separator = ":";
    for (uint64_t bit = 1; bit != 0; bit <<= 1) {
        if (attr->sample_type & bit && ptap_sample_field_name(bit)) {
            fprintf(stream, "%s %s", separator, ptap_sample_field_name(bit));
            separator = "";
        }
    }
    fputc('\n', stream);
}

static void print_records(FILE *stream, const struct totals *totals)
{
    fprintf(stream, "\n%14s  Type\n", "Records");
    for (size_t i = 0; i < totals->type_count; i++) {
        const char *name = ptap_record_type_name(totals->types[i].type);
        fprintf(stream, "%14s  ", GROUPED(totals->types[i].count));
        if (name)
            fprintf(stream, "%s\n", name);
        else
            fprintf(stream, "unknown type %" PRIu32 "\n", totals->types[i].type);
    }
    fprintf(stream, "%14s  in all\n\n", GROUPED(totals->records));
    if (totals->lost == 0 && totals->lost_samples == 0)
        fprintf(stream, LABEL "none is recorded\n", "Loss");
    if (totals->lost > 0)
        fprintf(stream, LABEL "%s records, from full rings\n", "Lost", GROUPED(totals->lost));
    /* perf stores each event's share of the rings' loss as LOST_SAMPLES too. */
    if (totals->lost_samples > 0)
        fprintf(stream, LABEL "%s%s\n", "Lost samples", GROUPED(totals->lost_samples),
                totals->lost > 0 ? ", which may be among those above" : "");
    if (totals->throttles > 0)
        fprintf(stream, LABEL "%s times\n", "Throttled", GROUPED(totals->throttles));
}

static void print_features(FILE *stream, struct ptap_reader *reader, bool known)
{
    bool any = false;
    for (uint32_t feature = 0; feature < PTAP_FEATURE_LIMIT; feature++) {
        const char *name = ptap_feature_name(feature);
        if ((name != NULL) != known || feature_size(reader, feature) == PTAP_UNKNOWN)
            continue;
        if (any)
            fputs(", ", stream);
        else
            fprintf(stream, LABEL, known ? "Features" : "Unknown");
        if (name)
            fputs(name, stream);
        else
            fprintf(stream, "feature %" PRIu32, feature);
        any = true;
    }
    fputs(any ? "\n" : "", stream);
}

static void print_details(FILE *stream, const struct ptap_reader *reader)
{
    const struct ptap_recorded_cpu *cpu;
    for (size_t i = 0; (cpu = ptap_reader_cpu(reader, i)); i++) {
        fprintf(stream, "CPU %-10zucore %" PRId32, i, cpu->core);
        if (cpu->die >= 0)
            fprintf(stream, ", die %" PRId32, cpu->die);
        fprintf(stream, ", socket %" PRId32 "\n", cpu->socket);
    }
    const struct ptap_recorded_node *node;
    for (size_t i = 0; (node = ptap_reader_node(reader, i)); i++) {
        fprintf(stream, "Node %-9" PRIu32 "%s MiB, %s free, CPUs ", node->node,
                GROUPED(node->total_memory / MEBIBYTE), GROUPED(node->free_memory / MEBIBYTE));
        print_string(stream, *node->cpus ? node->cpus : "none");
        fputc('\n', stream);
    }
    const struct ptap_recorded_pmu *pmu;
    for (size_t i = 0; (pmu = ptap_reader_pmu(reader, i)); i++) {
        fprintf(stream, LABEL, "PMU");
        print_string(stream, pmu->name);
        fprintf(stream, ", type %" PRIu32 "\n", pmu->type);
    }
    const struct ptap_recorded_build_id *build_id;
    for (size_t i = 0; (build_id = ptap_reader_build_id(reader, i)); i++) {
        fprintf(stream, LABEL, "Build id");
        for (size_t at = 0; at < build_id->size; at++)
            fprintf(stream, "%02x", build_id->bytes[at]);
        fputc(' ', stream);
        print_string(stream, build_id->filename);
        fputc('\n', stream);
    }
}

void print_info_text(FILE *stream, struct ptap_reader *reader, const struct totals *totals,
                     bool verbose)
{
    print_metadata(stream, ptap_reader_metadata(reader));
    print_times(stream, ptap_reader_metadata(reader), totals);
    print_features(stream, reader, false);
    if (verbose) {
        print_features(stream, reader, true);
        print_details(stream, reader);
    }
    fprintf(stream, "\n%14s  Event\n", "Samples");
    for (size_t i = 0; i < totals->event_count; i++) {
        print_event(stream, reader, i, &totals->events[i]);
        if (verbose)
            print_attr(stream, ptap_reader_event(reader, i)->attr);
    }
    print_records(stream, totals);
}

void print_info_row(FILE *stream, const struct ptap_reader *reader, const struct totals *totals,
                    const struct ptap_series_member *member, bool has_heading)
{
    if (has_heading)
        fprintf(stream, "%-19s %9s %11s %9s %13s  Recording\n", "First sample", "Seconds",
                "Samples", "Lost", "Bytes");
    char date[64] = "-";
    format_first_date(date, sizeof date, ptap_reader_metadata(reader), totals, true);
    const uint64_t lost = totals->lost > totals->lost_samples ? totals->lost : totals->lost_samples;
    fprintf(stream, "%-19s %9.1f %11s %9s %13s  ", date,
            (double)(totals->last_time - totals->first_time) / (double)BILLION,
            GROUPED(totals->samples), GROUPED(lost),
            member->size == PTAP_UNKNOWN ? "-" : GROUPED(member->size));
    print_string(stream, member->path);
    fputc('\n', stream);
}
