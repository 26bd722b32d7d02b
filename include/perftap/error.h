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

    PTAP_REASON_SYNTAX = 100,          /**< Event text is malformed at `offset`. */
    PTAP_REASON_UNKNOWN_EVENT = 101,   /**< No event has the name at `offset`. */
    PTAP_REASON_NO_TRACEFS = 102,      /**< tracefs is not mounted. */
    PTAP_REASON_TRACEFS_DENIED = 103,  /**< tracefs is mounted, but this user cannot read it. */
    PTAP_REASON_BREAKPOINT_RULE = 104, /**< No CPU register fits its length, address or access. */
    PTAP_REASON_NO_LIBPFM = 105,       /**< A vendor event name takes libpfm4, which is missing. */

    PTAP_REASON_PARANOID = 200,       /**< kernel.perf_event_paranoid forbids it. */
    PTAP_REASON_CAPABILITY = 201,     /**< It takes a capability that the process lacks. */
    PTAP_REASON_SECCOMP = 202,        /**< A seccomp filter, as in a container, blocks the call. */
    PTAP_REASON_NO_PMU = 203,         /**< The machine has no counters of this kind. */
    PTAP_REASON_UNSUPPORTED = 204,    /**< The PMU exists, but cannot do this. */
    PTAP_REASON_OLD_KERNEL = 205,     /**< The kernel lacks the feature that the message names. */
    PTAP_REASON_LOCKED_MEMORY = 206,  /**< The rings exceed the locked-memory allowance. */
    PTAP_REASON_SAMPLE_RATE = 207,    /**< The frequency is above the kernel's ceiling. */
    PTAP_REASON_TOO_MANY_FILES = 208, /**< The message says how many descriptors it takes. */
    PTAP_REASON_NO_TARGET = 209,      /**< The thread, process, CPU or cgroup is not there. */

    PTAP_REASON_MALFORMED_RECORD = 400, /**< A record contradicts its own size or its attr. */
    PTAP_REASON_CORRUPT_RING = 401,     /**< A ring's positions or sizes are impossible. */
    PTAP_REASON_RING_HELD = 402,        /**< Held records leave the kernel no room to write. */

    PTAP_REASON_NOT_A_RECORDING = 500, /**< The file is not a perf.data. */
    PTAP_REASON_DAMAGED_FILE = 501,    /**< A recording is cut or damaged at `offset`. */

    PTAP_REASON_NO_SYMBOLS = 600, /**< A binary is missing or unreadable. */
};

/** A failure, or a note about something that a call did differently than asked. */
struct ptap_error {
    int32_t code;      /**< The negative errno. */
    uint32_t reason;   /**< An `enum ptap_reason`. */
    uint64_t offset;   /**< The byte of the text or file at fault, where there is one. */
    char message[496]; /**< The thing, the cause and the remedy: one line, safe on a terminal. */
};

/** Returns a reason's name, such as "paranoid", or NULL if this library does not know it. */
const char *ptap_reason_name(enum ptap_reason reason);

PTAP_END_DECLS

#endif
