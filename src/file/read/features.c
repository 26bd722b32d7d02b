/* Features as typed data. Their bytes are in this machine's order by now. */
#include "base/error.h"
#include "base/limits.h"
#include "file/read/reader.h"
#include "file/tracepoints/tracepoints.h"

#include <stdio.h>

/* A parser fails its cursor for what makes no sense, and returns an error only for memory. */
typedef int feature_parser(struct ptap_reader *reader, struct cursor *cursor,
                           struct ptap_error *error);

/* Returns a string within the feature, or "" if the cursor fails. */
static const char *take_string(struct cursor *cursor)
{
    const uint32_t size = cursor_u32(cursor);
    const char *text = cursor_bytes(cursor, size);
    if (!cursor->failed && memchr(text, '\0', size))
        return text;
    if (size > 0)
        cursor_fail(cursor);
    return "";
}

/* Reads how many entries follow, each of which takes some bytes, so that the count is bounded. */
static uint32_t take_count(struct cursor *cursor, size_t smallest_entry)
{
    const uint32_t count = cursor_u32(cursor);
    if (count > cursor_left(cursor) / smallest_entry)
        cursor_fail(cursor);
    return cursor->failed ? 0 : count;
}

static void skip_strings(struct cursor *cursor)
{
    for (uint32_t count = take_count(cursor, sizeof(uint32_t)); count > 0; count--)
        take_string(cursor);
}

/* The same as take_count(), and allocates an item for each entry and one more. */
static int allocate_list(struct ptap_reader *reader, struct cursor *cursor, size_t item_size,
                         void *items, struct ptap_error *error)
{
    const uint32_t count = take_count(cursor, sizeof(uint32_t));
    if (count > LIMIT_IDS)
        cursor_fail(cursor);
    const uint64_t size = cursor->failed ? 0 : (count + UINT64_C(1)) * item_size;
    const int result = ptap_header_allocate(&reader->header, size, items, error);
    return result < 0 || cursor->failed ? result : (int)count;
}

static int parse_tracing_data(struct ptap_reader *reader, struct cursor *cursor,
                              struct ptap_error *error)
{
    struct ptap_error cause;
    int result = ptap_tracepoints_parse(reader->tracepoints, cursor, &cause);
    if (result == -E2BIG)
        result = ptap_findings_limit(
            &reader->findings, reader->header.features[PTAP_FEATURE_TRACING_DATA].place.offset,
            error, "%s, so tracepoints may lack their fields", cause.message);
    else if (result < 0)
        result = fail_memory(error);
    return result < 0 ? result
                      : ptap_tracepoints_name_events(reader->tracepoints, &reader->header, error);
}

int ptap_reader_parse_build_id(struct ptap_reader *reader, struct cursor *cursor,
                               struct ptap_error *error)
{
    cursor_u32(cursor);
    const uint16_t misc = cursor_u16(cursor), size = cursor_u16(cursor);
    const size_t body_size = (size_t)size - RECORD_HEADER_SIZE;
    const void *body = cursor_bytes(cursor, body_size);
    if (cursor->failed || body_size < sizeof(int32_t) + BUILD_ID_FIELD_SIZE) {
        cursor_fail(cursor);
        return 0;
    }
    struct ptap_recorded_build_id *build_id;
    const uint8_t *copy;
    int result;
    if ((result = ptap_header_keep(&reader->header, body, body_size, &copy, error)) < 0 ||
        (result = ptap_header_allocate(&reader->header, sizeof *build_id, &build_id, error)) < 0)
        return result;
    /* Before 2.6.35 there was no pid, which shows in the first entry: the kernel's. */
    const char *without_pid = (const char *)copy + BUILD_ID_FIELD_SIZE;
    if (reader->build_ids.count == 0 && strcmp(without_pid, "[kernel.kallsyms]") == 0)
        reader->build_ids_lack_pid = true;
    build_id->pid = reader->build_ids_lack_pid ? -1 : (int32_t)load_u32(copy);
    build_id->bytes = reader->build_ids_lack_pid ? copy : copy + sizeof(int32_t);
    build_id->size = misc & BUILD_ID_HAS_SIZE
                         ? MIN(build_id->bytes[BUILD_ID_MAX_SIZE], BUILD_ID_MAX_SIZE)
                         : BUILD_ID_MAX_SIZE;
    build_id->filename = (const char *)build_id->bytes + BUILD_ID_FIELD_SIZE;
    build_id->cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return array_push(&reader->build_ids, build_id) ? 0 : fail_memory(error);
}

static int parse_build_ids(struct ptap_reader *reader, struct cursor *cursor,
                           struct ptap_error *error)
{
    int result = 0;
    while (result == 0 && cursor_left(cursor) > 0)
        result = ptap_reader_parse_build_id(reader, cursor, error);
    return result;
}

static int parse_command_line(struct ptap_reader *reader, struct cursor *cursor,
                              struct ptap_error *error)
{
    const char **arguments;
    struct cursor whole = *cursor;
    /* hiperf stores one string, with no count. */
    const bool is_one_string = *take_string(&whole) && cursor_left(&whole) == 0;
    int count = is_one_string ? ptap_header_allocate(&reader->header, 2 * sizeof *arguments,
                                                     &arguments, error)
                              : allocate_list(reader, cursor, sizeof *arguments, &arguments, error);
    count += is_one_string && count == 0;
    for (int i = 0; i < count; i++)
        arguments[i] = take_string(cursor);
    if (count >= 0 && !cursor->failed)
        reader->metadata.command_line = arguments;
    return count;
}

static int parse_event_names(struct ptap_reader *reader, struct cursor *cursor,
                             struct ptap_error *error)
{
    const uint32_t count = cursor_u32(cursor), attr_size = cursor_u32(cursor);
    int result = 0;
    for (size_t i = 0; result == 0 && i < MIN(count, reader->header.events.count); i++) {
        cursor_bytes(cursor, attr_size);
        const uint32_t id_count = cursor_u32(cursor);
        const char *name = take_string(cursor);
        const void *ids = cursor_array(cursor, id_count, sizeof(uint64_t));
        if (cursor->failed)
            break;
        result = ptap_header_name_event(&reader->header, i, name, strlen(name), error);
        if (result == 0 && !reader->opened && header_event(&reader->header, i)->id_count == 0)
            result = ptap_header_add_ids(&reader->header, i, ids, id_count, error);
    }
    return result;
}

/* perf added the ids of cores and sockets in 4.4, and those of dies in 5.3. */
static int parse_cpus(struct ptap_reader *reader, struct cursor *cursor, struct ptap_error *error)
{
    const uint64_t count = reader->metadata.cpus_available;
    skip_strings(cursor);
    skip_strings(cursor);
    if (count > cursor_left(cursor) / (2 * sizeof(uint32_t)))
        return 0;
    struct ptap_recorded_cpu *cpus;
    const int result = ptap_header_allocate(&reader->header, count * sizeof *cpus, &cpus, error);
    if (result < 0)
        return result;
    for (size_t i = 0; i < count; i++) {
        cpus[i].core = (int32_t)cursor_u32(cursor);
        cpus[i].socket = (int32_t)cursor_u32(cursor);
    }
    struct cursor dies = *cursor;
    skip_strings(&dies);
    const bool has_dies =
        dies.at > cursor->at + sizeof(uint32_t) && count <= cursor_left(&dies) / 4;
    for (size_t i = 0; i < count; i++)
        cpus[i].die = has_dies ? (int32_t)cursor_u32(&dies) : -1;
    reader->machine.cpus = cpus;
    reader->machine.cpu_count = (size_t)count;
    return 0;
}

static int parse_nodes(struct ptap_reader *reader, struct cursor *cursor, struct ptap_error *error)
{
    struct ptap_recorded_node *nodes;
    const int count = allocate_list(reader, cursor, sizeof *nodes, &nodes, error);
    for (int i = 0; i < count; i++) {
        nodes[i].node = cursor_u32(cursor);
        nodes[i].total_memory = cursor_u64(cursor) * BYTES_PER_KIB;
        nodes[i].free_memory = cursor_u64(cursor) * BYTES_PER_KIB;
        nodes[i].cpus = take_string(cursor);
    }
    if (count >= 0 && !cursor->failed) {
        reader->machine.nodes = nodes;
        reader->machine.node_count = (size_t)count;
    }
    return count;
}

static int parse_pmus(struct ptap_reader *reader, struct cursor *cursor, struct ptap_error *error)
{
    struct ptap_recorded_pmu *pmus;
    const int count = allocate_list(reader, cursor, sizeof *pmus, &pmus, error);
    for (int i = 0; i < count; i++) {
        pmus[i].type = cursor_u32(cursor);
        pmus[i].name = take_string(cursor);
    }
    if (count >= 0 && !cursor->failed) {
        reader->machine.pmus = pmus;
        reader->machine.pmu_count = (size_t)count;
    }
    return count;
}

static int parse_groups(struct ptap_reader *reader, struct cursor *cursor,
                        __attribute__((unused)) struct ptap_error *error)
{
    struct header_event **events = reader->header.events.items;
    uint64_t end = 0;
    for (uint32_t count = take_count(cursor, 3 * sizeof(uint32_t)); count > 0; count--) {
        const char *name = take_string(cursor);
        const uint64_t leader = cursor_u32(cursor), members = cursor_u32(cursor);
        if (leader < end || members == 0 || leader + members > reader->header.events.count)
            cursor_fail(cursor);
        if (cursor->failed)
            break;
        end = leader + members;
        for (size_t i = (size_t)leader; i < end; i++)
            events[i]->view.leader = (size_t)leader;
        events[leader]->view.group_name = *name && strcmp(name, ANONYMOUS_GROUP) != 0 ? name : NULL;
    }
    return 0;
}

/* The features of a fixed shape. Returns false for any other. */
static bool parse_plain(uint32_t feature, struct cursor *cursor, struct ptap_metadata *metadata)
{
    const char **const texts[] = {
        [PTAP_FEATURE_HOSTNAME] = &metadata->hostname,
        [PTAP_FEATURE_OSRELEASE] = &metadata->os_release,
        [PTAP_FEATURE_VERSION] = &metadata->perf_version,
        [PTAP_FEATURE_ARCH] = &metadata->arch,
        [PTAP_FEATURE_CPUDESC] = &metadata->cpu_description,
        [PTAP_FEATURE_CPUID] = &metadata->cpuid,
    };
    if (feature < COUNT_OF(texts) && texts[feature]) {
        const char *text = take_string(cursor);
        *texts[feature] = *text ? text : NULL;
    } else if (feature == PTAP_FEATURE_NRCPUS) {
        /* Old versions of perf stored these two the other way round. */
        const uint32_t first = cursor_u32(cursor), second = cursor_u32(cursor);
        metadata->cpus_available = MAX(first, second);
        metadata->cpus_online = MIN(first, second);
    } else if (feature == PTAP_FEATURE_TOTAL_MEM) {
        metadata->total_memory = cursor_u64(cursor) * BYTES_PER_KIB;
    } else if (feature == PTAP_FEATURE_SAMPLE_TIME) {
        const uint64_t first = cursor_u64(cursor), last = cursor_u64(cursor);
        metadata->first_sample_time = last > 0 ? first : PTAP_UNKNOWN;
        metadata->last_sample_time = last > 0 ? last : PTAP_UNKNOWN;
    } else if (feature == PTAP_FEATURE_CLOCK_DATA) {
        if (cursor_u32(cursor) == CLOCK_DATA_VERSION) {
            metadata->clockid = cursor_u32(cursor);
            metadata->wall_clock_time = cursor_u64(cursor);
            metadata->clock_time = cursor_u64(cursor);
        }
    } else if (feature == PTAP_FEATURE_COMPRESSED) {
        /* After its version comes the method, which perf stat record leaves at none. */
        cursor_u32(cursor);
        metadata->flags |= cursor_u32(cursor) != 0 ? PTAP_RECORDING_COMPRESSED : 0;
    } else {
        return false;
    }
    return true;
}

/* simpleperf's is pairs of strings. One value has a line "NAME,TYPE,CONFIG" for each event in turn.
 */
static int parse_simpleperf_info(struct ptap_reader *reader, struct cursor *cursor,
                                 struct ptap_error *error)
{
    static const char key[] = "event_type_info";
    const char *end = (const char *)cursor->at + cursor_left(cursor);
    const char *line = memmem(cursor->at, cursor_left(cursor), key, sizeof key);
    if (!line)
        return 0;
    line += sizeof key;
    if (!memchr(line, '\0', (size_t)(end - line)))
        return 0;
    int result = 0;
    for (size_t i = 0; result == 0 && *line && i < reader->header.events.count; i++) {
        const struct header_event *event = reader->header.events.items[i];
        const size_t length = strcspn(line, "\n"), name_length = strcspn(line, ",\n");
        char numbers[sizeof ",2,18446744073709551615"];
        const size_t size =
            (size_t)snprintf(numbers, sizeof numbers, ",%d,%llu", PERF_TYPE_TRACEPOINT,
                             (unsigned long long)event->attr->config);
        if (!event->named && event->attr->type == PERF_TYPE_TRACEPOINT &&
            name_length + size == length && memcmp(line + name_length, numbers, size) == 0)
            result = ptap_header_name_event(&reader->header, i, line, name_length, error);
        line += length + (line[length] == '\n');
    }
    return result;
}

static feature_parser *find_parser(uint32_t feature)
{
    enum { SIMPLEPERF_META_INFO = 129 };
    if (feature == SIMPLEPERF_META_INFO)
        return parse_simpleperf_info;
    static feature_parser *const parsers[] = {
        [PTAP_FEATURE_TRACING_DATA] = parse_tracing_data,
        [PTAP_FEATURE_BUILD_ID] = parse_build_ids,
        [PTAP_FEATURE_CMDLINE] = parse_command_line,
        [PTAP_FEATURE_EVENT_DESC] = parse_event_names,
        [PTAP_FEATURE_CPU_TOPOLOGY] = parse_cpus,
        [PTAP_FEATURE_NUMA_TOPOLOGY] = parse_nodes,
        [PTAP_FEATURE_PMU_MAPPINGS] = parse_pmus,
        [PTAP_FEATURE_GROUP_DESC] = parse_groups,
    };
    return feature < COUNT_OF(parsers) ? parsers[feature] : NULL;
}

bool ptap_feature_is_typed(uint32_t feature)
{
    struct cursor nothing = cursor_over("", 0, false);
    return find_parser(feature) || parse_plain(feature, &nothing, &(struct ptap_metadata){0});
}

int ptap_reader_parse_feature(struct ptap_reader *reader, uint32_t number, uint64_t offset,
                              struct ptap_error *error)
{
    struct header_feature *feature = &reader->header.features[number];
    /* perf leaves a feature empty when the machine has nothing to say for it. */
    if (feature->place.size == 0)
        return 0;
    struct cursor cursor = cursor_over(feature->bytes, (size_t)feature->place.size, false);
    struct ptap_metadata metadata = reader->metadata;
    feature_parser *parser = find_parser(number);
    const int result = parser ? parser(reader, &cursor, error) : 0;
    if (parse_plain(number, &cursor, &metadata) && !cursor.failed)
        reader->metadata = metadata;
    if (result < 0 || !cursor.failed)
        return MIN(result, 0);
    return ptap_findings_damage(&reader->findings, offset, error,
                                "the header's %s feature is damaged", ptap_feature_name(number));
}
