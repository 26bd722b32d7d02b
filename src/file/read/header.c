/* Tells what kind of recording it is, and reads the header of one in file mode. */
#include "base/error.h"
#include "base/limits.h"
#include "file/descriptor.h"
#include "file/layouts.h"
#include "file/read/reader.h"

#include <inttypes.h>
#include <stdlib.h>

static int fail_header(struct ptap_reader *reader, uint64_t offset, const char *what,
                       struct ptap_error *error)
{
    return fail_at(error, EBADMSG, PTAP_REASON_DAMAGED_FILE, offset,
                   "%s, at offset %" PRIu64 ": %s, so no record can be read", reader->source.path,
                   offset, what);
}

static int fail_other_kind(const struct input *input, struct ptap_error *error)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"\177ELF", "a program or library"},
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
        {"\xfd"
         "7zXZ",
         "compressed with xz; unpack it first"},
        {"BZh", "compressed with bzip2; unpack it first"},
        {"", "a file of another kind"},
    };
    if (input_left(input) == 0)
        return fail(error, EINVAL, PTAP_REASON_NOT_A_RECORDING,
                    "%s is empty: nothing was recorded to it", input->name);
    size_t i = 0;
    while (strlen(kinds[i].magic) > input_left(input) ||
           memcmp(input->at, kinds[i].magic, strlen(kinds[i].magic)) != 0)
        i++;
    return fail(error, EINVAL, PTAP_REASON_NOT_A_RECORDING,
                "%s is not a perf.data recording: it is %s", input->name, kinds[i].kind);
}

/* Sets the byte order, and gives the header's size. */
static int identify(struct ptap_reader *reader, uint64_t *size, struct ptap_error *error)
{
    struct input *input = &reader->stream.file;
    const int result = ptap_input_need(input, PIPE_HEADER_SIZE, error);
    if (result < 0)
        return result;
    const uint64_t magic = input_left(input) >= sizeof magic ? load_u64(input->at) : 0;
    const bool first_version = magic == load_u64(FILE_MAGIC_VERSION_1);
    if (magic != FILE_MAGIC && __builtin_bswap64(magic) != FILE_MAGIC && !first_version)
        return fail_other_kind(input, error);
    if (result == 0)
        return fail_header(reader, input_left(input), "the header is cut short", error);
    *size = load_u64(input->at + sizeof magic);
    reader->stream.swapped = first_version ? *size > UINT32_MAX : magic != FILE_MAGIC;
    if (reader->stream.swapped) {
        *size = __builtin_bswap64(*size);
        reader->metadata.flags |= PTAP_RECORDING_SWAPPED;
    }
    return 0;
}

static bool is_in_file(const struct ptap_reader *reader, struct file_section section)
{
    const uint64_t size = reader->source.size;
    return section.offset <= size && section.size <= size - section.offset;
}

static int read_section(struct ptap_reader *reader, struct file_section section, void *bytes,
                        struct ptap_error *error)
{
    const ssize_t got =
        ptap_read_fully(reader->source.fd, bytes, (size_t)section.size, section.offset);
    if (got < 0)
        return fail_errno(error, "cannot read %s", reader->source.path);
    if ((uint64_t)got < section.size)
        return fail_header(reader, section.offset + (uint64_t)got, "the header is cut short",
                           error);
    return 0;
}

static int read_words(struct ptap_reader *reader, struct file_section section, void *words,
                      struct ptap_error *error)
{
    const int result = read_section(reader, section, words, error);
    struct cursor cursor = cursor_over(words, (size_t)section.size, true);
    if (result == 0 && reader->stream.swapped)
        turn_rest(&cursor, sizeof(uint64_t));
    return result;
}

/* The bits are in longs. The host name is always there, so its bit tells how long those were. */
static void fix_feature_bits(struct file_header *header)
{
    const uint64_t hostname = UINT64_C(1) << PTAP_FEATURE_HOSTNAME;
    if (header->features[0] & hostname || !(header->features[0] >> 32 & hostname))
        return;
    for (size_t i = 0; i < COUNT_OF(header->features); i++)
        header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static int read_ids(struct ptap_reader *reader, size_t event, uint64_t offset,
                    struct ptap_error *error)
{
    struct file_section ids;
    int result = read_words(reader, (struct file_section){offset, sizeof ids}, &ids, error);
    if (result < 0)
        return result;
    if (ids.size > 0 && !is_in_file(reader, ids))
        return ptap_findings_damage(&reader->findings, offset, error,
                                    "the ids of event %zu lie outside the file", event);
    while (result == 0 && ids.size >= sizeof(uint64_t)) {
        uint64_t words[512];
        const struct file_section piece = {ids.offset, MIN(ids.size, sizeof words)};
        if ((result = read_words(reader, piece, words, error)) == 0)
            result = ptap_header_add_ids(&reader->header, event, words,
                                         (size_t)piece.size / sizeof *words, error);
        ids = (struct file_section){ids.offset + piece.size, ids.size - piece.size};
    }
    return result;
}

static int read_events(struct ptap_reader *reader, const struct file_header *header,
                       struct ptap_error *error)
{
    const uint64_t entry_size = header->attr_size;
    const uint64_t attr_size = entry_size - sizeof(struct file_section);
    if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section))
        return fail_header(reader, offsetof(struct file_header, attr_size),
                           "the size of an event's attr is impossible", error);
    /* perf takes a recording with no events, which can still hold records of its own. */
    if ((header->attrs.size > 0 && header->attrs.size < entry_size) ||
        !is_in_file(reader, header->attrs))
        return fail_header(reader, offsetof(struct file_header, attrs),
                           "the list of events is missing or cut short", error);
    if (attr_size > LIMIT_ATTR_SIZE)
        return fail_limit(error, "%s has attrs of %" PRIu64 " bytes, and the limit is %d",
                          reader->source.path, attr_size, LIMIT_ATTR_SIZE);
    uint8_t *attr = malloc((size_t)attr_size);
    int result = attr ? 0 : fail_memory(error);
    for (size_t i = 0; result >= 0 && i < header->attrs.size / entry_size; i++) {
        const struct file_section place = {header->attrs.offset + i * entry_size, attr_size};
        if ((result = read_section(reader, place, attr, error)) < 0)
            break;
        if (reader->stream.swapped)
            ptap_turn_attr(attr, (size_t)attr_size);
        if ((result = ptap_header_add_event(&reader->header, attr, (size_t)attr_size, error)) >= 0)
            result = read_ids(reader, i, place.offset + attr_size, error);
    }
    free(attr);
    return result;
}

static int read_event_types(struct ptap_reader *reader, struct file_section types,
                            struct ptap_error *error)
{
    uint8_t entry[sizeof(uint64_t) + EVENT_TYPE_NAME_SIZE];
    const uint64_t count = is_in_file(reader, types) ? types.size / sizeof entry : 0;
    int result = 0;
    for (size_t i = 0; result == 0 && i < MIN(count, reader->header.events.count); i++) {
        const struct file_section place = {types.offset + i * sizeof entry, sizeof entry};
        struct cursor cursor = cursor_over(entry, sizeof entry, reader->stream.swapped);
        if ((result = read_section(reader, place, entry, error)) == 0)
            result = ptap_reader_parse_event_type(reader, &cursor, error);
    }
    return result;
}

int ptap_reader_feature(struct ptap_reader *reader, uint32_t number, const void **bytes,
                        size_t *size, struct ptap_error *error)
{
    if (number >= PTAP_FEATURE_LIMIT || !reader->header.features[number].present)
        return fail(error, ENOENT, PTAP_REASON_INVALID_ARGUMENT, "%s has no feature %" PRIu32,
                    reader->source.path, number);
    struct header_feature *feature = &reader->header.features[number];
    if (!feature->bytes) {
        uint8_t *loaded;
        int result;
        if ((result = ptap_header_allocate(&reader->header, feature->place.size, &loaded, error)) <
                0 ||
            (result = read_section(reader, feature->place, loaded, error)) < 0)
            return result;
        if (reader->stream.swapped)
            ptap_turn_feature(number, loaded, (size_t)feature->place.size,
                              reader->metadata.cpus_available);
        feature->bytes = loaded;
    }
    *bytes = feature->bytes;
    *size = (size_t)feature->place.size;
    return 0;
}

static int read_feature(struct ptap_reader *reader, uint32_t number, struct file_section place,
                        struct ptap_error *error)
{
    if (place.size > LIMIT_FEATURE_SIZE)
        return ptap_findings_limit(&reader->findings, place.offset, error,
                                   "the header's feature %" PRIu32
                                   " is left out, since it is past the limit of %d MiB",
                                   number, LIMIT_FEATURE_SIZE >> 20);
    reader->header.features[number] = (struct header_feature){.place = place, .present = true};
    if (!ptap_feature_is_typed(number))
        return 0;
    const void *bytes;
    size_t size;
    const int result = ptap_reader_feature(reader, number, &bytes, &size, error);
    return result < 0 ? result : ptap_reader_parse_feature(reader, number, place.offset, error);
}

/* See write_header.c for why an unfinished file of ours has a second table. */
static uint64_t find_table(const struct file_header *header)
{
    if (!has_feature_bit(header, FEATURE_UNFINISHED))
        return header->data.offset + header->data.size;
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(header->features); i++)
        count += (uint64_t)__builtin_popcountll(header->features[i]);
    return header->data.offset - count * sizeof(struct file_section);
}

static int read_features(struct ptap_reader *reader, const struct file_header *header,
                         struct ptap_error *error)
{
    struct file_section entry = {find_table(header), sizeof entry};
    uint64_t first_lost = 0;
    size_t lost = 0;
    for (uint32_t number = 0; number < PTAP_FEATURE_LIMIT; number++) {
        if (!has_feature_bit(header, number))
            continue;
        struct file_section place = entry;
        int result = is_in_file(reader, entry) ? read_words(reader, entry, &place, error) : 0;
        if (!is_in_file(reader, place))
            first_lost = lost++ == 0 ? entry.offset : first_lost;
        else if (result == 0 && number != FEATURE_UNFINISHED)
            result = read_feature(reader, number, place, error);
        if (result < 0)
            return result;
        entry.offset += sizeof entry;
    }
    if (lost == 0)
        return 0;
    return ptap_findings_damage(&reader->findings, first_lost, error,
                                "%zu of the header's features are cut off or damaged, so names or "
                                "build ids may be missing",
                                lost);
}

/* perf leaves the size of the data 0 until it finishes. If there was no data, features follow. */
static int has_data_size(struct ptap_reader *reader, const struct file_header *header,
                         struct ptap_error *error)
{
    struct file_section first = {header->data.offset, sizeof first};
    if (header->data.size > 0 || has_feature_bit(header, FEATURE_UNFINISHED))
        return 1;
    if (!is_in_file(reader, first))
        return 0;
    const int result = read_words(reader, first, &first, error);
    return result < 0 ? result : first.offset > 0 && is_in_file(reader, first);
}

static int start_data(struct ptap_reader *reader, const struct file_header *header,
                      struct ptap_error *error)
{
    if (header->data.offset < header->size || header->data.offset > INT64_MAX / 2)
        return fail_header(reader, offsetof(struct file_header, data),
                           "the place of the data is impossible", error);
    const int finished = has_data_size(reader, header, error);
    if (finished < 0)
        return finished;
    const uint64_t end = header->data.offset + MIN(header->data.size, INT64_MAX / 2);
    ptap_file_stream_start(&reader->stream, reader->source.fd, header->data.offset,
                           finished ? end : 0);
    int result = 0;
    if (!finished || has_feature_bit(header, FEATURE_UNFINISHED))
        result =
            ptap_findings_damage(&reader->findings, finished ? end : reader->source.size, error,
                                 "the recording was never finished: its recorder was killed, "
                                 "or is still running; the records before this are whole");
    /* Where the data itself is cut, the stream's note says all there is to say. */
    if (result < 0 || !finished || !is_in_file(reader, header->data))
        return result;
    return read_features(reader, header, error);
}

static int read_file_header(struct ptap_reader *reader, uint64_t size, struct ptap_error *error)
{
    struct file_header header = {0};
    if (size < FEATURELESS_HEADER_SIZE)
        return fail_header(reader, offsetof(struct file_header, size),
                           "the size of the header is impossible", error);
    int result = reader->source.size == PTAP_UNKNOWN ? ptap_source_store(reader, error) : 0;
    if (result < 0 ||
        (result = read_words(reader, (struct file_section){0, MIN(size, sizeof header)}, &header,
                             error)) < 0)
        return result;
    if (reader->stream.swapped != HOST_IS_BIG_ENDIAN)
        fix_feature_bits(&header);
    if ((result = read_events(reader, &header, error)) < 0 ||
        (result = read_event_types(reader, header.event_types, error)) < 0)
        return result;
    if (has_feature_bit(&header, PTAP_FEATURE_DIR_FORMAT) && reader->source.parts.count == 0 &&
        (result = ptap_findings_damage(&reader->findings, 0, error,
                                       "the samples are in the files data.N that perf record "
                                       "--threads put beside this one; name their folder")) < 0)
        return result;
    return start_data(reader, &header, error);
}

int ptap_reader_read_header(struct ptap_reader *reader, struct ptap_error *error)
{
    uint64_t size = 0;
    const int result = identify(reader, &size, error);
    if (result < 0)
        return result;
    if (size != PIPE_HEADER_SIZE)
        return read_file_header(reader, size, error);
    reader->metadata.flags |= PTAP_RECORDING_PIPE;
    reader->stream.file.at += PIPE_HEADER_SIZE;
    return ptap_reader_read_preamble(reader, error);
}
