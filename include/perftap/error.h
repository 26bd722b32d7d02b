/** Why a call failed, for programs and for people. */
#ifndef PERFTAP_ERROR_H
#define PERFTAP_ERROR_H

#include <perftap/api.h>

PTAP_BEGIN_DECLS

/** The cause of a failure or of a note. Later releases add causes, so keep a default case. */
enum ptap_reason {
    PTAP_REASON_NONE = 0,
    PTAP_REASON_SYSTEM = 1,           /**< A system call failed, and `code` says all there is. */
    PTAP_REASON_NO_MEMORY = 2,        /**< An allocation failed. */
    PTAP_REASON_INVALID_ARGUMENT = 3, /**< The message names the argument or option. */
    PTAP_REASON_LIMIT = 4,            /**< The input is past one of the library's stated limits. */

    PTAP_REASON_SYNTAX = 100,         /**< Event text is malformed at `offset`. */
    PTAP_REASON_UNKNOWN_EVENT = 101,  /**< No event has the name at `offset`. */
    PTAP_REASON_NO_TRACEFS = 102,     /**< tracefs is not mounted. */
    PTAP_REASON_TRACEFS_DENIED = 103, /**< tracefs is mounted, but this user cannot read it. */
    PTAP_REASON_NO_LIBPFM = 104,      /**< A vendor event name takes libpfm4, which is missing. */

    PTAP_REASON_PARANOID = 200,        /**< kernel.perf_event_paranoid forbids it. */
    PTAP_REASON_CAPABILITY = 201,      /**< It takes a capability that the process lacks. */
    PTAP_REASON_SECCOMP = 202,         /**< A seccomp filter, as in a container, blocks the call. */
    PTAP_REASON_NO_PMU = 203,          /**< The machine has no counters of this kind. */
    PTAP_REASON_UNSUPPORTED = 204,     /**< The PMU exists, but cannot do this. */
    PTAP_REASON_OLD_KERNEL = 205,      /**< The kernel lacks the feature that the message names. */
    PTAP_REASON_LOCKED_MEMORY = 206,   /**< The rings exceed the locked-memory allowance. */
    PTAP_REASON_SAMPLE_RATE = 207,     /**< The frequency is above the kernel's ceiling. */
    PTAP_REASON_TOO_MANY_FILES = 208,  /**< The message says how many descriptors it takes. */
    PTAP_REASON_NO_TARGET = 209,       /**< The thread, process, CPU or cgroup is not there. */
    PTAP_REASON_NO_SYSTEM_CALL = 210,  /**< The kernel was built without perf events. */
    PTAP_REASON_SECURITY_POLICY = 211, /**< A security module or lockdown forbids it. */
    PTAP_REASON_BUSY = 212,            /**< Another user has the PMU to itself. */
    PTAP_REASON_KERNEL_ONLY = 213,     /**< It happens in the kernel, which is left out. */
    PTAP_REASON_NEEDS_CPUS = 214,      /**< Its PMU measures CPUs that the target lacks. */
    PTAP_REASON_GROUP = 215,           /**< The events open apart, but not as one group. */
    PTAP_REASON_FILTER = 216,          /**< The kernel rejects the filter. */
    PTAP_REASON_COMMAND = 217,         /**< The command cannot be run. */
    PTAP_REASON_NOT_INHERITED = 218,   /**< Threads and processes that start later are missed. */
    PTAP_REASON_ATTACH_RACE = 219,     /**< Threads that started while attaching may be missed. */
    PTAP_REASON_NO_PROBE_POINT = 220,  /**< The function or file to probe is not there. */
    PTAP_REASON_NO_DIRECT_READ = 221,  /**< Counters are read by a system call. */
    PTAP_REASON_UNWATCHED = 224,       /**< What the target started or ran may have been missed. */
    PTAP_REASON_DETACHED = 225,        /**< The kernel took the events off a process at an exec. */

    PTAP_REASON_BREAKPOINT_SLOTS = 230,     /**< All the CPU's breakpoints are in use. */
    PTAP_REASON_BREAKPOINT_LENGTH = 231,    /**< The CPU cannot watch that many bytes. */
    PTAP_REASON_BREAKPOINT_ALIGNMENT = 232, /**< The address is no multiple of the length. */
    PTAP_REASON_BREAKPOINT_ACCESS = 233,    /**< The CPU cannot watch that kind of access. */

    PTAP_REASON_ZERO_FREQUENCY = 240,  /**< `freq` with a `sample_freq` of 0. */
    PTAP_REASON_PERIOD_RANGE = 241,    /**< A `sample_period` of 2^63 or more. */
    PTAP_REASON_REGISTER_MASK = 242,   /**< Registers are sampled with an empty mask. */
    PTAP_REASON_STACK_SIZE = 243,      /**< `sample_stack_user` is 0, unaligned or too large. */
    PTAP_REASON_STACK_DEPTH = 244,     /**< `sample_max_stack` is above the kernel's limit. */
    PTAP_REASON_BRANCH_TYPE = 245,     /**< Branches are sampled with no kind of branch. */
    PTAP_REASON_TWO_WEIGHTS = 246,     /**< Both WEIGHT and WEIGHT_STRUCT. */
    PTAP_REASON_INHERIT_THREAD = 247,  /**< `inherit_thread` without `inherit`. */
    PTAP_REASON_INHERIT_READ = 248,    /**< `inherit` and SAMPLE_READ without SAMPLE_TID. */
    PTAP_REASON_EXEC_CONFLICT = 249,   /**< Both `enable_on_exec` and `remove_on_exec`. */
    PTAP_REASON_SIGTRAP_EXEC = 250,    /**< `sigtrap` without `remove_on_exec`. */
    PTAP_REASON_SIGTRAP_TARGET = 251,  /**< `sigtrap` on a CPU or a cgroup. */
    PTAP_REASON_AUX_CONFLICT = 252,    /**< Two of `aux_pause`, `aux_resume` and `aux_output`. */
    PTAP_REASON_AUX_LEADER = 253,      /**< AUX output or samples without an AUX leader. */
    PTAP_REASON_MEMBER_PINNED = 254,   /**< `pinned` or `exclusive` on a member of a group. */
    PTAP_REASON_MEMBER_MISMATCH = 255, /**< A member's target, clock or `inherit` differs. */
    PTAP_REASON_NO_PLACE = 256,        /**< Any CPU, with no thread to follow. */

    PTAP_REASON_MALFORMED_RECORD = 400, /**< A record contradicts its own size or its attr. */
    PTAP_REASON_CORRUPT_RING = 401,     /**< A ring's positions or sizes are impossible. */
    PTAP_REASON_RING_HELD = 402,        /**< Held records leave the kernel no room to write. */

    PTAP_REASON_NOT_A_RECORDING = 500, /**< The file is not a perf.data. */
    PTAP_REASON_DAMAGED_FILE = 501,    /**< A recording is cut or damaged at `offset`. */
    PTAP_REASON_OUT_OF_ORDER = 502, /**< Records from `offset` on came too late for time order. */

    PTAP_REASON_NO_SYMBOLS = 600,       /**< A binary is missing or unreadable. */
    PTAP_REASON_WRONG_BINARY = 601,     /**< A binary or kernel is not the one that was recorded. */
    PTAP_REASON_UNTRUSTED_FILE = 602,   /**< A JIT symbol file belongs to another user. */
    PTAP_REASON_UNKNOWN_FUNCTION = 603, /**< No function of a binary has the name, or several do. */
    /** A runtime could have named its code, and was not asked. */
    PTAP_REASON_UNDESCRIBED_CODE = 604,
    PTAP_REASON_NOT_FETCHED = 605, /**< A debuginfod server failed, or took too long. */

    PTAP_REASON_NO_SAMPLES = 700,     /**< A profile is empty. */
    PTAP_REASON_OTHER_EVENTS = 701,   /**< A profile leaves out the samples of other events. */
    PTAP_REASON_MISSED_SAMPLES = 702, /**< Samples were lost, or sampling was throttled. */
    PTAP_REASON_CUT_STACKS = 703,     /**< Some stacks lack their outer frames. */
    PTAP_REASON_NO_WEIGHT = 704,      /**< A recording lacks the weight that was asked for. */
    PTAP_REASON_NOT_COMPARABLE = 710, /**< Two profiles differ in more than their code. */

    PTAP_REASON_NO_UNWINDER = 720,    /**< This architecture's stacks cannot be unwound. */
    PTAP_REASON_UNSAMPLED_TIME = 721, /**< Much time is counted, but has no stack. */
    PTAP_REASON_BRIEF_THREADS = 722,  /**< Much CPU time was in threads too brief for the rate. */
    PTAP_REASON_UNREADABLE_THREADS = 723, /**< Waits lack stacks, for want of the right to trace. */
    PTAP_REASON_NO_THREAD_TIMES = 724,    /**< The time of the target's threads cannot be kept. */
    PTAP_REASON_OTHER_WEIGHT = 725,       /**< The recording also tells how long threads waited. */
    PTAP_REASON_IDLE_THREADS = 726,       /**< Threads that only wait take much of the time. */
    PTAP_REASON_DESCENDANTS = 727,        /**< Descendants of the target are not measured. */
};

/** A failure, or a note about something that a call did differently than asked. */
struct ptap_error {
    int32_t code;      /**< The negative errno. */
    uint32_t reason;   /**< An `enum ptap_reason`. */
    uint64_t offset;   /**< The byte of the text or file at fault, where there is one. */
    char message[496]; /**< The thing, the cause and the remedy: one line, safe on a terminal. */
};

/** Returns a reason's name, such as "paranoid", or NULL if this library does not know it. */
const char *ptap_reason_name(uint32_t reason);

PTAP_END_DECLS

#endif
