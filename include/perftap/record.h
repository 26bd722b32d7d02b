/**
 * A decoded record, the same from a live ring and from a file.
 *
 * A record and all that it points to last until the next call that gives a record from the same
 * handle. Names are NUL-terminated bytes in no known encoding: see ptap_text_escape().
 */
#ifndef PERFTAP_RECORD_H
#define PERFTAP_RECORD_H

#include <perftap/sample.h>

PTAP_BEGIN_DECLS

/** PERF_RECORD_MMAP and PERF_RECORD_MMAP2. The first has no members past `filename`. */
struct ptap_mmap {
    uint32_t pid, tid;
    uint64_t addr, len, pgoff;
    const char *filename;
    const uint8_t *build_id; /**< With PERF_RECORD_MISC_MMAP_BUILD_ID, in place of the inode. */
    uint32_t build_id_size;
    uint32_t maj, min;
    uint32_t prot, flags;
    uint32_t reserved;
    uint64_t ino, ino_generation;
};

/** PERF_RECORD_LOST, for a whole ring, and PERF_RECORD_LOST_SAMPLES, whose `id` is 0. */
struct ptap_lost {
    uint64_t id; /**< The event that wrote next, which may itself have lost nothing. */
    uint64_t lost;
};

/** PERF_RECORD_COMM. */
struct ptap_comm {
    uint32_t pid, tid;
    const char *comm;
    uint32_t exec; /**< 1 if an exec gave the name. */
};

/** PERF_RECORD_FORK, PERF_RECORD_EXIT, and the `pid` and `tid` of PERF_RECORD_ITRACE_START. */
struct ptap_task {
    uint32_t pid, ppid, tid, ptid;
    uint64_t time;
};

/** PERF_RECORD_THROTTLE and PERF_RECORD_UNTHROTTLE. */
struct ptap_throttle {
    uint64_t time, id, stream_id;
};

/** PERF_RECORD_READ. */
struct ptap_task_read {
    uint32_t pid, tid;
    const struct ptap_read *values;
};

/** PERF_RECORD_AUX. */
struct ptap_aux {
    uint64_t aux_offset, aux_size, flags;
};

/** PERF_RECORD_SWITCH, and PERF_RECORD_SWITCH_CPU_WIDE, which also names the other task. */
struct ptap_switch {
    uint32_t out;     /**< 1 when the task leaves the CPU, 0 when it arrives. */
    uint32_t preempt; /**< 1 when it leaves while it could still run. */
    uint32_t next_prev_pid, next_prev_tid;
};

/** PERF_RECORD_NAMESPACES. */
struct ptap_namespaces {
    uint32_t pid, tid;
    uint64_t count;
    const struct perf_ns_link_info *links; /**< Indexed by NET_NS_INDEX and the like. */
};

/** PERF_RECORD_KSYMBOL. */
struct ptap_ksymbol {
    uint64_t addr;
    uint32_t len;
    uint16_t ksym_type, flags;
    const char *name;
};

/** PERF_RECORD_BPF_EVENT. */
struct ptap_bpf_event {
    uint16_t type, flags;
    uint32_t id;
    const uint8_t *tag; /**< 8 bytes. */
};

/** PERF_RECORD_CGROUP. */
struct ptap_cgroup {
    uint64_t id;
    const char *path;
};

/** PERF_RECORD_TEXT_POKE. */
struct ptap_text_poke {
    uint64_t addr;
    const uint8_t *old_bytes, *new_bytes;
    uint16_t old_len, new_len;
};

/** PERF_RECORD_AUX_OUTPUT_HW_ID. */
struct ptap_aux_hw_id {
    uint64_t hw_id;
};

/** PTAP_RECORD_CALLCHAIN_DEFERRED: the user frames of each sample whose chain ends in `cookie`. */
struct ptap_deferred {
    uint64_t cookie;
    uint64_t count;
    const uint64_t *ips;
};

/** As a record's `event`: the record does not say which event wrote it. */
#define PTAP_NO_EVENT UINT32_MAX

/** The bodies that a record can have. */
union ptap_record_body {
    const void *any;
    const struct ptap_sample *sample;
    const struct ptap_mmap *mmap;
    const struct ptap_lost *lost;
    const struct ptap_comm *comm;
    const struct ptap_task *task;
    const struct ptap_throttle *throttle;
    const struct ptap_task_read *read;
    const struct ptap_aux *aux;
    const struct ptap_switch *context_switch;
    const struct ptap_namespaces *namespaces;
    const struct ptap_ksymbol *ksymbol;
    const struct ptap_bpf_event *bpf_event;
    const struct ptap_cgroup *cgroup;
    const struct ptap_text_poke *text_poke;
    const struct ptap_aux_hw_id *aux_hw_id;
    const struct ptap_deferred *deferred;
};

/** A record of any type. Members from `pid` to `cpu` are 0 unless `fields` has their bit. */
struct ptap_record {
    uint32_t type;   /**< PERF_RECORD_* */
    uint16_t misc;   /**< PERF_RECORD_MISC_* */
    uint16_t size;   /**< The length of `bytes`. */
    uint64_t fields; /**< The PERF_SAMPLE_* bits present, in a sample or in a sample_id trailer. */
    uint32_t pid, tid;
    uint64_t time;
    uint64_t id; /**< From PERF_SAMPLE_ID or PERF_SAMPLE_IDENTIFIER. */
    uint64_t stream_id;
    uint32_t cpu, reserved;
    const struct perf_event_attr *attr; /**< The attr that it was decoded by, or NULL. */
    const void *bytes; /**< From its header on: 8-aligned, and in this machine's byte order. */
    /** The body that `type` selects. It is NULL for a type that this library does not know. */
    union ptap_record_body as;
    uint32_t event; /**< The index of its event, or PTAP_NO_EVENT. */
    /**
     * A copy of `as`, for languages in which that is a keyword. In a record that the caller fills
     * in, the library reads only `as`.
     */
    union ptap_record_body body;
};

/** Returns a type's name, such as "SAMPLE" or perf's own "FINISHED_ROUND", or NULL. */
const char *ptap_record_type_name(uint32_t type);

/**
 * Makes a copy of a record from the library that needs no handle and may cross threads. It is the
 * caller's, until ptap_record_free().
 */
int ptap_record_copy(const struct ptap_record *record, const struct ptap_record **copy,
                     struct ptap_error *error);

/** Frees a copy. Takes NULL. */
void ptap_record_free(const struct ptap_record *copy);

/**
 * Writes a record as the kernel would for `attr`, and returns its size, or `-EMSGSIZE`.
 *
 * The caller may fill in `record` and its body itself. Only `type`, `misc`, the body and the
 * members that `attr` selects are read, so a decoded record can be rewritten for another attr.
 */
int ptap_record_encode(const struct ptap_record *record, const struct perf_event_attr *attr,
                       void *buffer, size_t capacity, struct ptap_error *error);

/** What a `struct ptap_field` holds. */
enum ptap_field_kind {
    PTAP_FIELD_UNSIGNED, /**< `value`, a quantity. */
    PTAP_FIELD_SIGNED,   /**< `value`, to be cast to int64_t. */
    PTAP_FIELD_HEX,      /**< `value`, an address or a set of bits. */
    PTAP_FIELD_BOOLEAN,  /**< `value`, 0 or 1. */
    PTAP_FIELD_TEXT,     /**< `data` and `size`, in no known encoding. */
    PTAP_FIELD_BYTES,    /**< `data` and `size`. */
    PTAP_FIELD_LIST,     /**< Fields without names follow, up to a PTAP_FIELD_LIST_END. */
    PTAP_FIELD_LIST_END,
    PTAP_FIELD_STRUCT, /**< Named fields follow, up to a PTAP_FIELD_STRUCT_END. */
    PTAP_FIELD_STRUCT_END,
};

/** One step of a walk over a record. */
struct ptap_field {
    const char *name; /**< The kernel's name. NULL within a list, and for an end. */
    uint64_t value;
    const void *data;
    size_t size;
    uint32_t kind; /**< An `enum ptap_field_kind`. */
};

/** Takes a field, which lasts for the call. Returning other than 0 ends the walk. */
typedef int ptap_field_visitor(const struct ptap_field *field, void *context);

/**
 * Calls `visit` for each field that a record has, and returns 0 or what ended the walk. No name
 * comes twice: where a body and its trailer both name a task, the body's is given.
 */
int ptap_record_visit(const struct ptap_record *record, ptap_field_visitor *visit, void *context);

PTAP_END_DECLS

#endif
