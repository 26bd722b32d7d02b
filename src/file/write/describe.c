/* What the caller tells a writer of the recording: its events, features and build ids. */
#include "base/attr.h"
#include "base/limits.h"
#include "file/tracepoints/tracepoints.h"
#include "file/write/writer.h"

#include <inttypes.h>
#include <stdlib.h>

static int check_describing(const struct ptap_writer *writer, struct ptap_error *error)
{
    const int result = ptap_writer_check(writer, error);
    if (result == 0 && writer->stage != DESCRIBING)
        return fail_invalid(error, "the events of %s cannot change after its first record or flush",
                            writer->destination.name);
    return result;
}

int ptap_writer_add_event(struct ptap_writer *writer, const struct perf_event_attr *attr,
                          const char *name, const uint64_t *ids, size_t id_count, uint32_t flags,
                          struct ptap_error *error)
{
    struct header *header = &writer->header;
    int result, index;
    if ((result = check_describing(writer, error)) < 0 ||
        (result = ptap_options_check_flags(flags, PTAP_ADD_TO_GROUP, "flags", error)) < 0)
        return result;
    if (attr_size(attr) < PERF_ATTR_SIZE_VER0 || attr_size(attr) > LIMIT_ATTR_SIZE)
        return fail_invalid(error, "attr.size is %zu; set it to the size of the struct",
                            attr_size(attr));
    if (flags & PTAP_ADD_TO_GROUP && header->events.count == 0)
        return fail_invalid(error, "the first event has no group to join");
    if ((index = ptap_header_add_event(header, attr, attr_size(attr), error)) < 0)
        return index;
    struct header_event *event = header->events.items[index];
    event->attr->size = MAX(event->attr->size, ATTR_KNOWN_SIZE);
    if (flags & PTAP_ADD_TO_GROUP)
        event->view.leader = header->events.items[index - 1]->view.leader;
    if ((result = ptap_header_add_ids(header, (size_t)index, ids, id_count, error)) < 0 ||
        (name &&
         (result = ptap_header_name_event(header, (size_t)index, name, strlen(name), error)) < 0)) {
        header->events.count--;
        return result;
    }
    return index;
}

int ptap_writer_set_attr(struct ptap_writer *writer, size_t index, enum ptap_attr_field field,
                         uint64_t value, struct ptap_error *error)
{
    const size_t count = writer->header.events.count;
    if (index != PTAP_ALL_EVENTS && index >= count)
        return fail_invalid(error, "there is no event %zu: the writer has %zu", index, count);
    int result = check_describing(writer, error);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (index == PTAP_ALL_EVENTS || index == i)
            result = ptap_attr_set(writer->header.events.items[i]->attr, field, value, error);
    return result;
}

const struct ptap_recorded_event *ptap_writer_event(const struct ptap_writer *writer, size_t index)
{
    return header_event(&writer->header, index);
}

int ptap_writer_set_feature(struct ptap_writer *writer, uint32_t feature, const void *bytes,
                            size_t size, struct ptap_error *error)
{
    if (feature == 0 || feature >= PTAP_FEATURE_LIMIT || ptap_feature_is_derived(feature))
        return fail_invalid(error, "feature %" PRIu32 " cannot be set: %s", feature,
                            ptap_feature_is_derived(feature) ? "the writer makes it by itself"
                                                             : "the format has no such number");
    if (size > LIMIT_FEATURE_SIZE)
        return fail_limit(error, "a feature can take at most %d MiB", LIMIT_FEATURE_SIZE >> 20);
    int result;
    if ((result = ptap_writer_check(writer, error)) < 0 ||
        (result = ptap_header_set_feature(&writer->header, feature, bytes, size, error)) < 0)
        return result;
    if (!writer->pipe || writer->stage == DESCRIBING ||
        (result = ptap_writer_prepare(writer, error)) < 0)
        return result;
    return ptap_writer_put_feature_record(writer, feature, error);
}

int ptap_writer_take_feature(struct ptap_writer *writer, uint32_t feature, struct buffer *buffer,
                             struct ptap_error *error)
{
    const int result = buffer->failed ? fail_memory(error)
                                      : ptap_writer_set_feature(writer, feature, buffer->items,
                                                                buffer->count, error);
    free(buffer->items);
    return result;
}

int ptap_writer_set_text(struct ptap_writer *writer, uint32_t feature, const char *text,
                         struct ptap_error *error)
{
    if (feature < PTAP_FEATURE_HOSTNAME || feature > PTAP_FEATURE_CPUID ||
        feature == PTAP_FEATURE_NRCPUS)
        return fail_invalid(error, "feature %" PRIu32 " is not one string", feature);
    struct buffer buffer = {0};
    put_string(&buffer, text);
    return ptap_writer_take_feature(writer, feature, &buffer, error);
}

static int keep_tracing_data(struct header *header, const struct buffer *data,
                             struct ptap_error *error)
{
    struct cursor cursor = cursor_over(data->items, data->count, false);
    struct ptap_tracepoints *tracepoints;
    int result;
    if ((result = ptap_tracepoints_open(&tracepoints, NULL, error)) == 0 &&
        (result = ptap_tracepoints_parse(tracepoints, &cursor, error)) == 0)
        result = ptap_tracepoints_name_events(tracepoints, header, error);
    ptap_tracepoints_close(tracepoints);
    return result < 0 ? result
                      : ptap_header_set_feature(header, PTAP_FEATURE_TRACING_DATA, data->items,
                                                data->count, error);
}

int ptap_writer_store_tracing_data(struct ptap_writer *writer, struct ptap_error *error)
{
    if (writer->events_copied || writer->header.features[PTAP_FEATURE_TRACING_DATA].present)
        return 0;
    ARRAY(struct wanted_tracepoint) wanted = {0};
    struct buffer data = {0};
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = header_event(&writer->header, i)); i++)
        if (event->attr->type == PERF_TYPE_TRACEPOINT)
            data.failed |=
                !array_push(&wanted, (struct wanted_tracepoint){event->attr->config, event->name});
    int result = wanted.count ? ptap_tracing_data_make(&data, wanted.items, wanted.count, NULL) : 0;
    /* Without tracefs, the samples are still of use. */
    if (data.failed || result == -ENOMEM)
        result = fail_memory(error);
    else if (result == 0 && data.count > 0)
        result = keep_tracing_data(&writer->header, &data, error);
    else
        result = 0;
    free(data.items);
    free(wanted.items);
    return result;
}

int ptap_writer_keep_build_id(struct ptap_writer *writer, const struct ptap_recorded_build_id *id,
                              struct ptap_error *error)
{
    struct buffer *buffer = &writer->build_ids;
    const size_t name_size = padded_length(id->filename);
    const size_t size = RECORD_HEADER_SIZE + sizeof id->pid + BUILD_ID_FIELD_SIZE + name_size;
    if (size > LARGEST_RECORD)
        return fail_limit(error, "the name of a binary is too long to store with its build id: %s",
                          id->filename);
    if (!array_reserve(buffer, buffer->count + size))
        return fail_memory(error);
    const struct perf_event_header header = {
        .type = writer->pipe ? PTAP_RECORD_HEADER_BUILD_ID : 0,
        .misc = (uint16_t)(id->cpumode | BUILD_ID_HAS_SIZE),
        .size = (uint16_t)size,
    };
    uint8_t field[BUILD_ID_FIELD_SIZE] = {[BUILD_ID_MAX_SIZE] = (uint8_t)id->size};
    memcpy(field, id->bytes, id->size);
    put_bytes(buffer, &header, sizeof header);
    put_bytes(buffer, &id->pid, sizeof id->pid);
    put_bytes(buffer, field, sizeof field);
    put_padded(buffer, id->filename, name_size);
    return 0;
}

int ptap_writer_add_build_id(struct ptap_writer *writer, const char *filename, const void *bytes,
                             size_t size, uint32_t cpumode, struct ptap_error *error)
{
    const struct ptap_recorded_build_id id = {
        .filename = filename,
        .bytes = bytes,
        .size = (uint32_t)MIN(size, BUILD_ID_MAX_SIZE),
        .cpumode = cpumode,
        .pid = -1,
    };
    if (size == 0 || cpumode > PERF_RECORD_MISC_CPUMODE_MASK)
        return fail_invalid(error, "the build id of %s is empty, or its cpumode is not one",
                            filename);
    const int result = ptap_writer_check(writer, error);
    return result < 0 ? result : ptap_writer_keep_build_id(writer, &id, error);
}
