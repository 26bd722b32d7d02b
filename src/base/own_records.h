/*
 * perftap's own records in a recording. perf refuses or warns of a type that it does not know, so
 * they are of the type HEADER_EVENT_TYPE, which is obsolete, and which perf passes over. In place
 * of an event's id and name they have a fixed number and their kind. What follows is little-endian
 * on every machine, since no other tool can turn it.
 */
#ifndef BASE_OWN_RECORDS_H
#define BASE_OWN_RECORDS_H

#include "base/cursor.h"

#include <linux/perf_event.h>
#include <stddef.h>

#define OWN_RECORD_ID UINT64_C(0x7065726674617021) /* "perftap!" */

#define OWN_KIND_NAMES "names"
/* Names that came after their samples. A finished file has them again, as FEATURE_LATE_NAMES. */
#define OWN_KIND_LATE_NAMES "late"

enum { OWN_RECORD_TYPE = 65, OWN_KIND_SIZE = 8 };

struct own_record_head {
    struct perf_event_header header;
    uint64_t id;
    char kind[OWN_KIND_SIZE]; /* Padded with at least one NUL. */
};

/* The most that fits in a record, whose size is a multiple of 8. */
enum { LARGEST_OWN_BODY = UINT16_MAX - 7 - sizeof(struct own_record_head) };

/* The caller pads the body with zeros, up to the size in the header. */
static inline struct own_record_head own_record_head(const char *kind, size_t body_size)
{
    const uint64_t size = sizeof(struct own_record_head) + align_up(body_size, sizeof(uint64_t));
    struct own_record_head head = {{OWN_RECORD_TYPE, 0, (uint16_t)size}, OWN_RECORD_ID};
    memcpy(head.kind, kind, strnlen(kind, OWN_KIND_SIZE - 1));
    return head;
}

/* `bytes` is a whole record as a reader gives it, which has turned `id` to our byte order. */
static inline bool is_own_record(const void *bytes, uint32_t type, size_t size)
{
    return type == OWN_RECORD_TYPE && size >= sizeof(struct own_record_head) &&
           load_u64((const char *)bytes + offsetof(struct own_record_head, id)) == OWN_RECORD_ID;
}

/* Gets the body of a record, with its padding, if it is one of perftap's own and of that kind. */
static inline bool own_record_body(const void *bytes, uint32_t type, size_t size, const char *kind,
                                   struct cursor *body)
{
    const size_t head_size = sizeof(struct own_record_head);
    if (!is_own_record(bytes, type, size) ||
        strncmp((const char *)bytes + offsetof(struct own_record_head, kind), kind,
                OWN_KIND_SIZE) != 0)
        return false;
    *body = cursor_over((const char *)bytes + head_size, size - head_size, HOST_IS_BIG_ENDIAN);
    return true;
}

/* A window's start and end on the records' clock. It starts with one whose end is 0. */
#define OWN_KIND_WINDOW "window"
#define OWN_KIND_TIME "time"
#define OWN_KIND_LABELS "labels"

/*
 * The same for a record of a thread's time or of labels, whose body starts with when it was. A
 * reader gives these in time order among the kernel's records, and so may not have turned their
 * `id`.
 */
static inline bool own_timed_body(const void *bytes, uint32_t type, size_t size, const char *kind,
                                  struct cursor *body)
{
    const size_t head_size = sizeof(struct own_record_head);
    if (type != OWN_RECORD_TYPE || size < head_size + sizeof(uint64_t))
        return false;
    const uint64_t id = load_u64((const char *)bytes + offsetof(struct own_record_head, id));
    *body = cursor_over((const char *)bytes + head_size, size - head_size, HOST_IS_BIG_ENDIAN);
    return (id == OWN_RECORD_ID || id == __builtin_bswap64(OWN_RECORD_ID)) &&
           strncmp((const char *)bytes + offsetof(struct own_record_head, kind), kind,
                   OWN_KIND_SIZE) == 0;
}

/* Gets the time of any such record. */
static inline bool own_record_time(const void *bytes, uint32_t type, size_t size, uint64_t *time)
{
    struct cursor body;
    const bool is_timed = own_timed_body(bytes, type, size, OWN_KIND_TIME, &body) ||
                          own_timed_body(bytes, type, size, OWN_KIND_LABELS, &body);
    *time = is_timed ? cursor_u64(&body) : 0;
    return is_timed;
}

#endif
