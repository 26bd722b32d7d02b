/**
 * Every member of `struct perf_event_attr` by name, also those newer than the system's headers.
 *
 * An attr that the caller gives is read by its own `size`, where 0 means 64 as in the kernel. One
 * that the library gives out can be read up to 256 bytes, with zeros past its `size`.
 */
#ifndef PERFTAP_ATTR_H
#define PERFTAP_ATTR_H

#include <linux/perf_event.h>
#include <perftap/error.h>

PTAP_BEGIN_DECLS

/** The members, under the names of perf_event_open(2). */
enum ptap_attr_field {
    PTAP_ATTR_TYPE,
    PTAP_ATTR_CONFIG,
    PTAP_ATTR_SAMPLE_PERIOD, /**< Setting it clears `freq`. */
    PTAP_ATTR_SAMPLE_FREQ,   /**< Setting it sets `freq`. */
    PTAP_ATTR_SAMPLE_TYPE,
    PTAP_ATTR_READ_FORMAT,
    PTAP_ATTR_DISABLED,
    PTAP_ATTR_INHERIT,
    PTAP_ATTR_PINNED,
    PTAP_ATTR_EXCLUSIVE,
    PTAP_ATTR_EXCLUDE_USER,
    PTAP_ATTR_EXCLUDE_KERNEL,
    PTAP_ATTR_EXCLUDE_HV,
    PTAP_ATTR_EXCLUDE_IDLE,
    PTAP_ATTR_MMAP,
    PTAP_ATTR_COMM,
    PTAP_ATTR_FREQ,
    PTAP_ATTR_INHERIT_STAT,
    PTAP_ATTR_ENABLE_ON_EXEC,
    PTAP_ATTR_TASK,
    PTAP_ATTR_WATERMARK,
    PTAP_ATTR_PRECISE_IP,
    PTAP_ATTR_MMAP_DATA,
    PTAP_ATTR_SAMPLE_ID_ALL,
    PTAP_ATTR_EXCLUDE_HOST,
    PTAP_ATTR_EXCLUDE_GUEST,
    PTAP_ATTR_EXCLUDE_CALLCHAIN_KERNEL,
    PTAP_ATTR_EXCLUDE_CALLCHAIN_USER,
    PTAP_ATTR_MMAP2,
    PTAP_ATTR_COMM_EXEC,
    PTAP_ATTR_USE_CLOCKID,
    PTAP_ATTR_CONTEXT_SWITCH,
    PTAP_ATTR_WRITE_BACKWARD,
    PTAP_ATTR_NAMESPACES,
    PTAP_ATTR_KSYMBOL,
    PTAP_ATTR_BPF_EVENT,
    PTAP_ATTR_AUX_OUTPUT,
    PTAP_ATTR_CGROUP,
    PTAP_ATTR_TEXT_POKE,
    PTAP_ATTR_BUILD_ID,
    PTAP_ATTR_INHERIT_THREAD,
    PTAP_ATTR_REMOVE_ON_EXEC,
    PTAP_ATTR_SIGTRAP,
    PTAP_ATTR_DEFER_CALLCHAIN,
    PTAP_ATTR_DEFER_OUTPUT,
    PTAP_ATTR_WAKEUP_EVENTS,    /**< Setting it clears `watermark`. */
    PTAP_ATTR_WAKEUP_WATERMARK, /**< Setting it sets `watermark`. */
    PTAP_ATTR_BP_TYPE,
    PTAP_ATTR_CONFIG1, /**< Also bp_addr, kprobe_func and uprobe_path. */
    PTAP_ATTR_CONFIG2, /**< Also bp_len, kprobe_addr and probe_offset. */
    PTAP_ATTR_BRANCH_SAMPLE_TYPE,
    PTAP_ATTR_SAMPLE_REGS_USER,
    PTAP_ATTR_SAMPLE_STACK_USER,
    PTAP_ATTR_CLOCKID, /**< Setting it sets `use_clockid`. */
    PTAP_ATTR_SAMPLE_REGS_INTR,
    PTAP_ATTR_AUX_WATERMARK,
    PTAP_ATTR_SAMPLE_MAX_STACK,
    PTAP_ATTR_AUX_SAMPLE_SIZE,
    PTAP_ATTR_AUX_START_PAUSED,
    PTAP_ATTR_AUX_PAUSE,
    PTAP_ATTR_AUX_RESUME,
    PTAP_ATTR_SIG_DATA,
    PTAP_ATTR_CONFIG3,
    PTAP_ATTR_CONFIG4,
};

/** Constants that the system's headers may lack. Each is the kernel's `PERF_` name. */
#define PTAP_FORMAT_LOST (1U << 4)
#define PTAP_SAMPLE_BRANCH_PRIV_SAVE (1U << 18)
#define PTAP_SAMPLE_BRANCH_COUNTERS (1U << 19)
#define PTAP_RECORD_AUX_OUTPUT_HW_ID 21
#define PTAP_RECORD_CALLCHAIN_DEFERRED 22
static const uint64_t PTAP_CONTEXT_USER_DEFERRED __attribute__((unused)) = 0xfffffffffffffd80;
#define PTAP_CONTEXT_USER_DEFERRED ((uint64_t)-640)

/** Returns a member, or 0 if it lies past `attr->size` or a union holds its other meaning. */
uint64_t ptap_attr_get(const struct perf_event_attr *attr, enum ptap_attr_field field);

/** Sets a member. Gives `-ERANGE` if `value` is too wide, and `-E2BIG` past `attr->size`. */
int ptap_attr_set(struct perf_event_attr *attr, enum ptap_attr_field field, uint64_t value,
                  struct ptap_error *error);

/** Returns a member's name, such as "precise_ip", or NULL past the last one. */
const char *ptap_attr_field_name(enum ptap_attr_field field);

PTAP_END_DECLS

#endif
