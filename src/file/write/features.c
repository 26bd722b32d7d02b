/* The features that follow from the events and the records. */
#include "base/sample_format.h"
#include "file/write/writer.h"

size_t ptap_writer_attr_size(const struct ptap_writer *writer)
{
    size_t used = PERF_ATTR_SIZE_VER0;
    for (size_t i = 0; i < writer->header.events.count; i++) {
        const struct perf_event_attr *attr = writer->header.events.items[i]->attr;
        size_t size = attr->size;
        while (size > used && ((const uint8_t *)attr)[size - 1] == 0)
            size--;
        used = MAX(used, (size_t)align_up(size, sizeof(uint64_t)));
    }
    /* Each version of the attr added a word, but for one that added two. */
    return used > PERF_ATTR_SIZE_VER2 ? MAX(used, PERF_ATTR_SIZE_VER3) : used;
}

void ptap_put_attr(struct buffer *buffer, const struct perf_event_attr *attr, size_t size)
{
    const size_t start = buffer->count, own_size = MIN(attr->size, size);
    put_bytes(buffer, attr, own_size);
    put_bytes(buffer, NULL, size - own_size);
    patch_u32(buffer, start + offsetof(struct perf_event_attr, size), size);
}

static bool put_event_descriptions(struct ptap_writer *writer, struct buffer *buffer)
{
    const size_t attr_size = ptap_writer_attr_size(writer);
    put_u32(buffer, writer->header.events.count);
    put_u32(buffer, attr_size);
    bool has_names = false;
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = header_event(&writer->header, i)); i++) {
        has_names |= writer->header.events.items[i]->named;
        ptap_put_attr(buffer, event->attr, attr_size);
        put_u32(buffer, event->id_count);
        put_string(buffer, event->name);
        put_bytes(buffer, event->ids, event->id_count * sizeof *event->ids);
    }
    return has_names;
}

static bool put_groups(struct ptap_writer *writer, struct buffer *buffer)
{
    const size_t start = buffer->count;
    size_t groups = 0;
    put_u32(buffer, 0);
    const struct ptap_recorded_event *leader, *member;
    for (size_t i = 0, end = 1; (leader = header_event(&writer->header, i)); i = end++) {
        while ((member = header_event(&writer->header, end)) && member->leader == i)
            end++;
        if (end - i == 1 && !leader->group_name)
            continue;
        put_string(buffer, leader->group_name ? leader->group_name : ANONYMOUS_GROUP);
        put_u32(buffer, i);
        put_u32(buffer, end - i);
        groups++;
    }
    patch_u32(buffer, start, groups);
    return groups > 0;
}

static bool put_build_ids(struct ptap_writer *writer, struct buffer *buffer)
{
    put_bytes(buffer, writer->build_ids.items, writer->build_ids.count);
    return writer->build_ids.count > 0 && !writer->pipe;
}

static bool put_aux_index(struct ptap_writer *writer, struct buffer *buffer)
{
    put_u64(buffer, writer->aux_index.count / sizeof(struct file_section));
    put_bytes(buffer, writer->aux_index.items, writer->aux_index.count);
    return writer->aux_index.count > 0 && !writer->pipe;
}

static bool put_compression(struct ptap_writer *writer, struct buffer *buffer)
{
    put_u32(buffer, 0); /* The version. */
    put_u32(buffer, COMPRESSION_ZSTD);
    put_u32(buffer, writer->level);
    put_u32(buffer, writer->packed_total ? writer->unpacked_total / writer->packed_total : 0);
    put_u32(buffer, 2 * (uint64_t)PIECE_SIZE); /* The room that perf makes for one record's data. */
    return writer->compressor != NULL;
}

static bool put_unfinished(struct ptap_writer *writer,
                           __attribute__((unused)) struct buffer *buffer)
{
    return writer->stage != FINISHED && !writer->pipe;
}

size_t ptap_writer_sample_time_at(const struct ptap_writer *writer)
{
    size_t common = 0;
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = header_event(&writer->header, i)); i++) {
        const struct perf_event_attr *attr = event->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue;
        const size_t own = sample_head_offset(attr->sample_type, PERF_SAMPLE_TIME);
        if (own == 0 || (common && own != common))
            return 0;
        common = own;
    }
    return common;
}

/* perf needs it for a range of time that is given in percent. */
static bool put_sample_times(struct ptap_writer *writer, struct buffer *buffer)
{
    put_u64(buffer, writer->first_sample_time);
    put_u64(buffer, writer->last_sample_time);
    return writer->last_sample_time > 0 && writer->stage == FINISHED && !writer->events_changed;
}

/* It is empty, and has perf report show branches. Those that are a call stack do not count. */
static bool put_branch_stack(struct ptap_writer *writer,
                             __attribute__((unused)) struct buffer *buffer)
{
    const struct ptap_recorded_event *event;
    for (size_t i = 0; !writer->events_copied && (event = header_event(&writer->header, i)); i++)
        if (event->attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
            !(event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
            return true;
    return false;
}

static const struct derived_feature {
    bool (*put)(struct ptap_writer *writer, struct buffer *buffer);
    uint32_t feature;
    bool may_be_set; /* The caller's bytes, if there are any, take its place. */
} derived_features[] = {
    {put_build_ids, PTAP_FEATURE_BUILD_ID},
    {put_event_descriptions, PTAP_FEATURE_EVENT_DESC},
    {put_groups, PTAP_FEATURE_GROUP_DESC},
    {put_aux_index, PTAP_FEATURE_AUXTRACE},
    {NULL, PTAP_FEATURE_DIR_FORMAT},
    {put_compression, PTAP_FEATURE_COMPRESSED},
    {put_unfinished, FEATURE_UNFINISHED},
    {put_sample_times, PTAP_FEATURE_SAMPLE_TIME, .may_be_set = true},
    {put_branch_stack, PTAP_FEATURE_BRANCH_STACK, .may_be_set = true},
};

static const struct derived_feature *find_derived(uint32_t feature)
{
    for (size_t i = 0; i < COUNT_OF(derived_features); i++)
        if (derived_features[i].feature == feature)
            return &derived_features[i];
    return NULL;
}

bool ptap_feature_is_derived(uint32_t feature)
{
    const struct derived_feature *derived = find_derived(feature);
    return derived && !derived->may_be_set;
}

bool ptap_writer_put_feature(struct ptap_writer *writer, uint32_t number, struct buffer *buffer)
{
    const struct derived_feature *derived = find_derived(number);
    const struct header_feature *feature = &writer->header.features[number];
    if (!derived || (derived->may_be_set && feature->present)) {
        put_bytes(buffer, feature->bytes, (size_t)feature->place.size);
        return feature->present;
    }
    const size_t start = buffer->count;
    if (derived->put && derived->put(writer, buffer))
        return true;
    buffer->count = start;
    return false;
}
