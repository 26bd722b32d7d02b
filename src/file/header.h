/* All of a recording but its records: the events and the features. A zeroed one is empty. */
#ifndef FILE_HEADER_H
#define FILE_HEADER_H

#include "base/array.h"
#include "file/format.h"

struct header_event {
    struct ptap_recorded_event view;
    struct perf_event_attr *attr; /* Whole, however long, and with zeros up to ATTR_CAPACITY. */
    uint64_t *ids;
    size_t id_capacity;
    size_t ids_decodable; /* How many of them a reader's decoder knows. */
    bool named;           /* The name is the recording's own. */
};

struct header_feature {
    const uint8_t *bytes; /* NULL until it is needed, for a file's untyped ones. */
    struct file_section place;
    bool present;
};

struct header {
    ARRAY(struct header_event *) events;
    size_t id_count;
    struct header_feature features[PTAP_FEATURE_LIMIT];
    ARRAY(void *) allocations;
    size_t allocated;
};

/* Gives zeroed memory that lasts as long as the header, which is what lets views stay valid. */
int ptap_header_allocate(struct header *header, uint64_t size, void *pointer,
                         struct ptap_error *error);

/* The same, with a copy of `bytes` and then a NUL. */
int ptap_header_keep(struct header *header, const void *bytes, size_t size, void *pointer,
                     struct ptap_error *error);

/* Adds an event from a native attr of which `size` bytes can be read. Returns its index. */
int ptap_header_add_event(struct header *header, const void *attr, size_t size,
                          struct ptap_error *error);

/* `ids` are native, at any alignment. */
int ptap_header_add_ids(struct header *header, size_t index, const void *ids, size_t count,
                        struct ptap_error *error);

/* `name` ends at a NUL or after `size` bytes. An empty one changes nothing. */
int ptap_header_name_event(struct header *header, size_t index, const char *name, size_t size,
                           struct ptap_error *error);

/* Sets a feature to a copy of `bytes`. */
int ptap_header_set_feature(struct header *header, uint32_t number, const void *bytes, size_t size,
                            struct ptap_error *error);

struct ptap_sampler;

/* Fills an empty header with a sampler's events. */
int ptap_header_describe_sampler(struct header *header, struct ptap_sampler *sampler,
                                 struct ptap_error *error);

void ptap_header_free(struct header *header);

static inline const struct ptap_recorded_event *header_event(const struct header *header,
                                                             size_t index)
{
    return index < header->events.count ? &header->events.items[index]->view : NULL;
}

#endif
