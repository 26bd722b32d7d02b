#include "commands/info.h"
#include "print/json.h"

static void put_metadata(struct json *json, const struct ptap_metadata *metadata)
{
    json_string(json, "mode",
                metadata->flags & PTAP_RECORDING_PIPE        ? "pipe"
                : metadata->flags & PTAP_RECORDING_DIRECTORY ? "directory"
                                                             : "file");
    json_string(json, "byte_order", is_big_endian(metadata) ? "big" : "little");
    json_bool(json, "compressed", metadata->flags & PTAP_RECORDING_COMPRESSED);
    json_bool(json, "partial", metadata->flags & PTAP_RECORDING_PARTIAL);
    json_string(json, "hostname", metadata->hostname);
    json_string(json, "os_release", metadata->os_release);
    json_string(json, "perf_version", metadata->perf_version);
    json_string(json, "arch", metadata->arch);
    json_string(json, "cpu_description", metadata->cpu_description);
    json_string(json, "cpuid", metadata->cpuid);
    json_figure(json, "cpus_available", metadata->cpus_available);
    json_figure(json, "cpus_online", metadata->cpus_online);
    json_figure(json, "total_memory", metadata->total_memory);
    json_figure(json, "clockid", metadata->clockid);
    json_figure(json, "clock_time", metadata->clock_time);
    json_figure(json, "wall_clock_time", metadata->wall_clock_time);
    json_begin_list(json, "command_line");
    for (const char *const *word = metadata->command_line; word && *word; word++)
        json_string(json, NULL, *word);
    json_end_list(json);
}

static void put_event(struct json *json, const struct ptap_recorded_event *event,
                      const struct event_total *total)
{
    json_begin_object(json, NULL);
    json_string(json, "name", event->name);
    json_unsigned(json, "samples", total->samples);
    json_unsigned(json, "period", total->period);
    json_unsigned(json, "lost_samples", total->lost_samples);
    json_unsigned(json, "leader", event->leader);
    json_string(json, "group_name", event->group_name);
    json_begin_list(json, "ids");
    for (size_t i = 0; i < event->id_count; i++)
        json_unsigned(json, NULL, event->ids[i]);
    json_end_list(json);
    json_begin_list(json, "sample_fields");
    for (uint64_t bit = 1; bit != 0; bit <<= 1)
        if (event->attr->sample_type & bit)
            json_string(json, NULL, ptap_sample_field_name(bit));
    json_end_list(json);
    json_begin_object(json, "attr");
    const char *name;
    for (enum ptap_attr_field field = 0; (name = ptap_attr_field_name(field)); field++)
        if (field <= PTAP_ATTR_CONFIG || ptap_attr_get(event->attr, field) != 0)
            json_unsigned(json, name, ptap_attr_get(event->attr, field));
    json_end_object(json);
    json_end_object(json);
}

static void put_totals(struct json *json, const struct totals *totals)
{
    json_unsigned(json, "records", totals->records);
    json_unsigned(json, "samples", totals->samples);
    json_unsigned(json, "lost", totals->lost);
    json_unsigned(json, "lost_samples", totals->lost_samples);
    json_unsigned(json, "throttles", totals->throttles);
    json_figure(json, "first_sample_time", totals->first_time);
    json_figure(json, "last_sample_time", totals->last_time);
    json_begin_list(json, "record_types");
    for (size_t i = 0; i < totals->type_count; i++) {
        const char *name = ptap_record_type_name(totals->types[i].type);
        json_begin_object(json, NULL);
        json_string(json, "type", name ? name : "UNKNOWN");
        json_unsigned(json, "type_id", totals->types[i].type);
        json_unsigned(json, "count", totals->types[i].count);
        json_end_object(json);
    }
    json_end_list(json);
}

static void put_place(struct json *json, const char *key, int32_t number)
{
    json_figure(json, key, number < 0 ? PTAP_UNKNOWN : (uint64_t)number);
}

static void put_machine(struct json *json, const struct ptap_reader *reader)
{
    const struct ptap_recorded_cpu *cpu;
    json_begin_list(json, "cpus");
    for (size_t i = 0; (cpu = ptap_reader_cpu(reader, i)); i++) {
        json_begin_object(json, NULL);
        json_unsigned(json, "cpu", i);
        put_place(json, "core", cpu->core);
        put_place(json, "die", cpu->die);
        put_place(json, "socket", cpu->socket);
        json_end_object(json);
    }
    json_end_list(json);
    const struct ptap_recorded_node *node;
    json_begin_list(json, "numa_nodes");
    for (size_t i = 0; (node = ptap_reader_node(reader, i)); i++) {
        json_begin_object(json, NULL);
        json_unsigned(json, "node", node->node);
        json_string(json, "cpus", node->cpus);
        json_unsigned(json, "total_memory", node->total_memory);
        json_unsigned(json, "free_memory", node->free_memory);
        json_end_object(json);
    }
    json_end_list(json);
    const struct ptap_recorded_pmu *pmu;
    json_begin_list(json, "pmus");
    for (size_t i = 0; (pmu = ptap_reader_pmu(reader, i)); i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", pmu->name);
        json_unsigned(json, "type", pmu->type);
        json_end_object(json);
    }
    json_end_list(json);
}

static void put_sections(struct json *json, struct ptap_reader *reader)
{
    const struct ptap_recorded_build_id *build_id;
    json_begin_list(json, "build_ids");
    for (size_t i = 0; (build_id = ptap_reader_build_id(reader, i)); i++) {
        json_begin_object(json, NULL);
        json_string(json, "filename", build_id->filename);
        json_bytes(json, "build_id", build_id->bytes, build_id->size);
        json_end_object(json);
    }
    json_end_list(json);
    json_begin_list(json, "features");
    for (uint32_t feature = 0; feature < PTAP_FEATURE_LIMIT; feature++) {
        const uint64_t size = feature_size(reader, feature);
        if (size == PTAP_UNKNOWN)
            continue;
        json_begin_object(json, NULL);
        json_unsigned(json, "id", feature);
        json_string(json, "name", ptap_feature_name(feature));
        json_unsigned(json, "size", size);
        json_end_object(json);
    }
    json_end_list(json);
    const struct ptap_error *note;
    json_begin_list(json, "warnings");
    for (size_t i = 0; (note = ptap_reader_note(reader, i)); i++) {
        json_begin_object(json, NULL);
        json_string(json, "reason", ptap_reason_name(note->reason));
        json_unsigned(json, "offset", note->offset);
        json_string(json, "message", note->message);
        json_end_object(json);
    }
    json_end_list(json);
}

void print_info_json(FILE *stream, struct ptap_reader *reader, const struct totals *totals,
                     const char *path)
{
    struct json *json = json_open(stream);
    json_begin_object(json, NULL);
    if (path)
        json_string(json, "path", path);
    put_metadata(json, ptap_reader_metadata(reader));
    json_begin_list(json, "events");
    for (size_t i = 0; i < totals->event_count; i++)
        put_event(json, ptap_reader_event(reader, i), &totals->events[i]);
    json_end_list(json);
    put_totals(json, totals);
    put_machine(json, reader);
    put_sections(json, reader);
    json_end_object(json);
    json_close(json);
}
