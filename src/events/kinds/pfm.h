/*
 * The part of libpfm4's binary interface that is used here, so that building takes no header of
 * its. Each struct carries its size, by which libpfm4 keeps old callers working.
 */
#ifndef EVENTS_KINDS_PFM_H
#define EVENTS_KINDS_PFM_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LIBPFM_FOR_PERF_EVENT = 1,
    LIBPFM_ALL_LEVELS = 0x01 | 0x08 | 0x10, /* Kernel, user and hypervisor. */
    LIBPFM_NOT_FOUND = -4,
    LIBPFM_NO_MEMORY = -7,
    LIBPFM_UNIT_MASK = 1,   /* A kind of attribute. */
    LIBPFM_OS_GENERIC = 3,  /* The kind of PMU that repeats the kernel's own names. */
    LIBPFM_MOST_PMUS = 4096 /* Ids are dense from 0, and each release adds some. */
};

struct libpfm_pmu {
    const char *name, *description;
    size_t size;
    int id, kind, event_count, first_event, unused[3];
    unsigned is_present : 1;
};

struct libpfm_event {
    const char *name, *description, *equivalent;
    size_t size;
    uint64_t code;
    int pmu, value_type, index, attribute_count, unused[2];
};

struct libpfm_attribute {
    const char *name, *description, *equivalent;
    size_t size;
    uint64_t code;
    int kind, unused[3];
    uint64_t default_value;
};

struct libpfm_encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, unused[3];
};

struct libpfm {
    int (*initialize)(void);
    const char *(*strerror)(int code);
    int (*find_event)(const char *name);
    int (*get_event_next)(int index);
    int (*get_pmu_info)(int id, struct libpfm_pmu *pmu);
    int (*get_event_info)(int index, int os, struct libpfm_event *event);
    int (*get_event_attr_info)(int index, int which, int os, struct libpfm_attribute *attribute);
    int (*get_os_event_encoding)(const char *name, int levels, int os,
                                 struct libpfm_encoding *encoding);
};

/* Loads the library at the first call. Returns NULL if it is not installed. */
const struct libpfm *ptap_libpfm(void);

#endif
