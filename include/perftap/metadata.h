/**
 * What a recording says about itself: its machine, its events and its binaries.
 *
 * These views last until their reader or writer is closed. Text is NUL-terminated bytes in no known
 * encoding: see ptap_text_escape().
 */
#ifndef PERFTAP_METADATA_H
#define PERFTAP_METADATA_H

#include <perftap/attr.h>

PTAP_BEGIN_DECLS

/** The record types that perf adds to the kernel's. Each is perf's `PERF_RECORD_` name. */
enum ptap_own_record_type {
    PTAP_RECORD_USER_TYPE_START = 64, /**< The kernel's types are below this. */
    PTAP_RECORD_HEADER_ATTR = 64,
    PTAP_RECORD_HEADER_EVENT_TYPE = 65,
    PTAP_RECORD_HEADER_TRACING_DATA = 66,
    PTAP_RECORD_HEADER_BUILD_ID = 67,
    PTAP_RECORD_FINISHED_ROUND = 68,
    PTAP_RECORD_ID_INDEX = 69,
    PTAP_RECORD_AUXTRACE_INFO = 70,
    PTAP_RECORD_AUXTRACE = 71,
    PTAP_RECORD_AUXTRACE_ERROR = 72,
    PTAP_RECORD_THREAD_MAP = 73,
    PTAP_RECORD_CPU_MAP = 74,
    PTAP_RECORD_STAT_CONFIG = 75,
    PTAP_RECORD_STAT = 76,
    PTAP_RECORD_STAT_ROUND = 77,
    PTAP_RECORD_EVENT_UPDATE = 78,
    PTAP_RECORD_TIME_CONV = 79,
    PTAP_RECORD_HEADER_FEATURE = 80,
    PTAP_RECORD_COMPRESSED = 81,
    PTAP_RECORD_FINISHED_INIT = 82,
    PTAP_RECORD_COMPRESSED2 = 83,
};

/** The optional sections of a perf.data header, by perf's numbers and `HEADER_` names. */
enum ptap_feature {
    PTAP_FEATURE_TRACING_DATA = 1,
    PTAP_FEATURE_BUILD_ID = 2,
    PTAP_FEATURE_HOSTNAME = 3,
    PTAP_FEATURE_OSRELEASE = 4,
    PTAP_FEATURE_VERSION = 5,
    PTAP_FEATURE_ARCH = 6,
    PTAP_FEATURE_NRCPUS = 7,
    PTAP_FEATURE_CPUDESC = 8,
    PTAP_FEATURE_CPUID = 9,
    PTAP_FEATURE_TOTAL_MEM = 10,
    PTAP_FEATURE_CMDLINE = 11,
    PTAP_FEATURE_EVENT_DESC = 12,
    PTAP_FEATURE_CPU_TOPOLOGY = 13,
    PTAP_FEATURE_NUMA_TOPOLOGY = 14,
    PTAP_FEATURE_BRANCH_STACK = 15,
    PTAP_FEATURE_PMU_MAPPINGS = 16,
    PTAP_FEATURE_GROUP_DESC = 17,
    PTAP_FEATURE_AUXTRACE = 18,
    PTAP_FEATURE_STAT = 19,
    PTAP_FEATURE_CACHE = 20,
    PTAP_FEATURE_SAMPLE_TIME = 21,
    PTAP_FEATURE_MEM_TOPOLOGY = 22,
    PTAP_FEATURE_CLOCKID = 23,
    PTAP_FEATURE_DIR_FORMAT = 24,
    PTAP_FEATURE_BPF_PROG_INFO = 25,
    PTAP_FEATURE_BPF_BTF = 26,
    PTAP_FEATURE_COMPRESSED = 27,
    PTAP_FEATURE_CPU_PMU_CAPS = 28,
    PTAP_FEATURE_CLOCK_DATA = 29,
    PTAP_FEATURE_HYBRID_TOPOLOGY = 30,
    PTAP_FEATURE_PMU_CAPS = 31,
    PTAP_FEATURE_CPU_DOMAIN_INFO = 32,
    PTAP_FEATURE_E_MACHINE = 33,
    PTAP_FEATURE_CLN_SIZE = 34,
    PTAP_FEATURE_LIMIT = 256, /**< Every feature's number is below this, other tools' own too. */
};

/** Returns a feature's name, such as "HOSTNAME", or NULL if this library does not know it. */
const char *ptap_feature_name(uint32_t feature);

/** The form of a recording. */
enum ptap_recording_flag {
    PTAP_RECORDING_PIPE = 1 << 0,       /**< It is in pipe mode, wherever it is stored. */
    PTAP_RECORDING_DIRECTORY = 1 << 1,  /**< It is a folder of files. */
    PTAP_RECORDING_COMPRESSED = 1 << 2, /**< It has compressed records. */
    PTAP_RECORDING_SWAPPED = 1 << 3,    /**< It is in the other byte order than this machine's. */
    PTAP_RECORDING_PARTIAL = 1 << 4,    /**< It is cut, unfinished or damaged: a note says where. */
};

/** What a recording lacks is NULL for text, and PTAP_UNKNOWN for a number. */
struct ptap_metadata {
    const char *hostname;
    const char *os_release;
    const char *perf_version;
    const char *arch; /**< As `uname -m` gives it. */
    const char *cpu_description;
    const char *cpuid;
    const char *const *command_line; /**< The recorder's arguments, up to a NULL. */
    uint64_t cpus_available;
    uint64_t cpus_online;
    uint64_t total_memory; /**< Bytes. */
    uint64_t first_sample_time;
    uint64_t last_sample_time;
    uint64_t clockid;         /**< The clock of the records' times, such as CLOCK_MONOTONIC. */
    uint64_t clock_time;      /**< One moment by that clock, in nanoseconds, */
    uint64_t wall_clock_time; /**< and the same moment since 1970. */
    uint32_t flags;           /**< `enum ptap_recording_flag`, as far as it has been read. */
};

/** An event of a recording, which a record's `event` indexes. */
struct ptap_recorded_event {
    const char *name; /**< Made from the attr where the recording has none. */
    const struct perf_event_attr *attr;
    const uint64_t *ids; /**< The kernel's ids: one for each thread and CPU that it was open on. */
    size_t id_count;
    size_t leader;          /**< The index of its group's leader, or its own outside a group. */
    const char *group_name; /**< For the leader of a group that has a name, or NULL. */
};

/** The build id that a binary had when it was recorded. */
struct ptap_recorded_build_id {
    const char *filename; /**< As in its MMAP records, or "[kernel.kallsyms]". */
    const uint8_t *bytes;
    /** At most 20. perf before 5.11 does not store it: a shorter id then has zeros up to 20. */
    uint32_t size;
    uint32_t cpumode; /**< PERF_RECORD_MISC_USER, PERF_RECORD_MISC_KERNEL or a guest's. */
    int32_t pid;      /**< -1 for the host, or the process of a guest machine. */
};

/** Where a CPU is. A number is -1 if the recording lacks it. */
struct ptap_recorded_cpu {
    int32_t core, die, socket;
};

/** A NUMA node. */
struct ptap_recorded_node {
    const char *cpus;      /**< A list for ptap_cpus_parse(), or "". */
    uint64_t total_memory; /**< Bytes. */
    uint64_t free_memory;
    uint32_t node;
};

/** A PMU, and the `type` that its attrs have. */
struct ptap_recorded_pmu {
    const char *name;
    uint32_t type;
};

PTAP_END_DECLS

#endif
