/* The numbers and fixed structures of perf.data, after tools/perf/util/header.h in Linux. */
#ifndef FILE_FORMAT_H
#define FILE_FORMAT_H

#include "base/bytes.h"

#include <perftap/metadata.h>

/* "PERFILE2" as a word, so that its bytes give the byte order. The first version's is text. */
#define FILE_MAGIC UINT64_C(0x32454c4946524550)
#define FILE_MAGIC_VERSION_1 "PERFFILE"

struct file_section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t magic;
    uint64_t size;      /* Of the header, which in pipe mode ends here. */
    uint64_t attr_size; /* Of an entry of `attrs`: an attr, and last a section for its ids. */
    struct file_section attrs, data, event_types;
    /* Each bit has a section in a table that follows the data. Before 2.6.33 there were none. */
    uint64_t features[PTAP_FEATURE_LIMIT / 64];
};

enum {
    PIPE_HEADER_SIZE = offsetof(struct file_header, attr_size),
    FEATURELESS_HEADER_SIZE = offsetof(struct file_header, features),
    RECORD_HEADER_SIZE = sizeof(struct perf_event_header),
    LARGEST_RECORD = UINT16_MAX,
};

enum {
    /* simpleperf's. It cuts a record that is too long into SPLIT records and a SPLIT_END. */
    RECORD_SIMPLEPERF_SPLIT = 32772,
    RECORD_SIMPLEPERF_SPLIT_END = 32773,
    RECORD_SIMPLEPERF_EVENT_ID = 32774,
    RECORD_SIMPLEPERF_TRACING_DATA = 32777,
};

enum {
    /* perftap's own: the bodies of all the records of late names, one after another. */
    FEATURE_LATE_NAMES = 249,
    /* perftap's own, and empty: the header is from a flush, and the writer never finished. */
    FEATURE_UNFINISHED = 250,
    /* An empty record of this feature ends a pipe's. It is HEADER_LAST_FEATURE of perf 6.1
       and 6.12. */
    FEATURE_END_MARK = 32,

    EVENT_UPDATE_SCALE = 1,
    EVENT_UPDATE_NAME = 2,
    EVENT_UPDATE_CPUS = 3,
    EVENT_TYPE_NAME_SIZE = 64,

    BUILD_ID_MAX_SIZE = 20,
    BUILD_ID_FIELD_SIZE = 24, /* The id, then its size if `misc` has BUILD_ID_HAS_SIZE. */
    BUILD_ID_HAS_SIZE = 1 << 15,

    CLOCK_DATA_VERSION = 1,
    DIR_FORMAT_VERSION = 1,
    COMPRESSION_ZSTD = 1,
    BYTES_PER_KIB = 1024,
};

#define ANONYMOUS_GROUP "{anon_group}"

static inline struct perf_event_header record_header(const void *bytes, bool swapped)
{
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof header);
    if (unlikely(swapped)) {
        header.type = __builtin_bswap32(header.type);
        header.misc = __builtin_bswap16(header.misc);
        header.size = __builtin_bswap16(header.size);
    }
    return header;
}

static inline bool has_feature_bit(const struct file_header *header, uint32_t feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

/* How many bytes follow a record outside its `size`. It must be whole. */
static inline uint64_t payload_size(const uint8_t *bytes, bool swapped)
{
    enum {
        LONGEST_TRACING_DATA_RECORD = 16
    }; /* Old simpleperf has the data within a longer one. */
    const struct perf_event_header header = record_header(bytes, swapped);
    size_t width = 0;
    if (header.type == PTAP_RECORD_AUXTRACE)
        width = sizeof(uint64_t);
    else if (header.type == PTAP_RECORD_HEADER_TRACING_DATA &&
             header.size <= LONGEST_TRACING_DATA_RECORD)
        width = sizeof(uint32_t);
    if (width == 0 || header.size < RECORD_HEADER_SIZE + width)
        return 0;
    const uint64_t size = load_unsigned(bytes + RECORD_HEADER_SIZE, width);
    return swapped ? swap_unsigned(size, width) : size;
}

#endif
