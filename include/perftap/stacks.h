/**
 * Samples to stacks, and stacks to names. Part of libperftap-profile.
 *
 * Feed a handle every record in time order, from a ring or a file. It follows processes, threads
 * and mappings, and unwinds a sample to numbered frames. A frame is one address of one module, so
 * aggregate by number first, and then ask for the name of each frame that is left. Once unwinding
 * or naming has given `-ENOMEM`, it does so until the handle is closed.
 */
#ifndef PERFTAP_STACKS_H
#define PERFTAP_STACKS_H

#include <perftap/record.h>

PTAP_BEGIN_DECLS

/** What is known of a set of processes and their binaries. */
struct ptap_stacks;

/** Flags for `struct ptap_stacks_options`. */
enum ptap_stacks_flag {
    /** The records come from this machine as it runs, so its /proc, kernel and vDSO are theirs. */
    PTAP_STACKS_LIVE = 1 << 0,
    PTAP_STACKS_LINES = 1 << 1,   /**< Gives frames their source file and line. */
    PTAP_STACKS_INLINES = 1 << 2, /**< Gives frames their inlined functions. */
    /**
     * Fetches missing binaries and debug files from the servers in DEBUGINFOD_URLS, if that is set.
     * A recorder never does, and a profile of one only once it has finished.
     */
    PTAP_STACKS_FETCH = 1 << 3,
};

/**
 * Is called now and then with the bytes fetched so far of the file `name`, whose `size` may be
 * PTAP_UNKNOWN, and at the end with a NULL name. Returning other than 0 stops all fetching.
 */
typedef int ptap_fetch_progress(const char *name, uint64_t done, uint64_t size, void *context);

/** Where the records were made, and where their binaries are now. */
struct ptap_stacks_options {
    uint32_t size;
    uint32_t flags;         /**< `enum ptap_stacks_flag` */
    const char *arch;       /**< As `uname -m` gave it there. NULL is this machine's. */
    const char *os_release; /**< As `uname -r` gave it there. NULL is unknown. */
    const char *sysroot;    /**< A folder that stands for that machine's "/". */
    /** Folders of binaries and debug files, ending in NULL, to search before /usr/lib/debug. */
    const char *const *debug_dirs;
    /** A copy of that machine's /proc/kallsyms. NULL takes this kernel's, if it is the same. */
    const char *kallsyms;
    /** Whose JIT symbol files to trust besides root's and the caller's: the recording's owner. */
    uint32_t uid;
    uint32_t reserved;
    const void *reserved_pointer;
    uint64_t fetch_time_limit; /**< Nanoseconds for all fetching together. 0 is 60 seconds. */
    ptap_fetch_progress *fetch_progress;
    void *fetch_context; /**< For `fetch_progress`. */
};

/** Opens a handle that knows no process yet. */
int ptap_stacks_open(struct ptap_stacks **stacks, const struct ptap_stacks_options *options,
                     struct ptap_error *error);

/** Closes a handle, which ends the life of all its views. */
void ptap_stacks_close(struct ptap_stacks *stacks);

/**
 * Says which build id the file at `path` had, as a recording's header does. Call it before feeding
 * records. The kernel is "[kernel.kallsyms]". A file with another id is never used for names.
 */
int ptap_stacks_add_build_id(struct ptap_stacks *stacks, const char *path, const uint8_t *build_id,
                             size_t size, struct ptap_error *error);

/**
 * Follows an MMAP, MMAP2, COMM, FORK, EXIT or KSYMBOL record, or one in which a recording keeps its
 * names, and ignores any other.
 */
int ptap_stacks_feed(struct ptap_stacks *stacks, const struct ptap_record *record,
                     struct ptap_error *error);

/** A thread as it is now. Its names last until the handle closes: equal names, equal pointers. */
struct ptap_thread {
    const char *name;         /**< NULL if no record has named it. */
    const char *process_name; /**< That of its main thread, or NULL. */
    /**
     * Samples with the same generation, attr, `misc`, `ip` and callchain have the same stack, if
     * they have no `regs_user`. It is never 0, and no two processes share one.
     */
    uint64_t generation;
};

/** Gets the thread of a record's `pid` and `tid`. The view lasts until the next call. */
int ptap_stacks_thread(struct ptap_stacks *stacks, const struct ptap_record *record,
                       const struct ptap_thread **thread, struct ptap_error *error);

/** What lies beyond a stack's outermost frame. */
enum ptap_stack_end {
    PTAP_STACK_WHOLE = 0,     /**< Nothing: it reaches the start of its thread or coroutine. */
    PTAP_STACK_UNCHECKED = 1, /**< Frame pointers led here. No fault shows, but one could hide. */
    /** The event did not ask for the callers, or for those in user code. */
    PTAP_STACK_NOT_TAKEN = 2,
    PTAP_STACK_DEFERRED = 3, /**< The user frames come in a later record: see `cookie`. */
    /** Nothing, but its outer frames were read just before or after the sample. */
    PTAP_STACK_JOINED = 4,

    PTAP_STACK_CUT = 16,              /**< This and every value above it is a stack cut short. */
    PTAP_STACK_CUT_WINDOW = 17,       /**< It is deeper than the bytes that the sample copied. */
    PTAP_STACK_CUT_DEPTH = 18,        /**< It has more frames than the kernel or library keeps. */
    PTAP_STACK_CUT_NO_BINARY = 19,    /**< A binary is missing, or has changed. */
    PTAP_STACK_CUT_NO_RULE = 20,      /**< Code has no usable unwind table or frame pointer. */
    PTAP_STACK_CUT_BAD_FRAME = 21,    /**< An address is in no mapping, or a frame is impossible. */
    PTAP_STACK_CUT_ARCHITECTURE = 22, /**< The library cannot unwind this architecture. */
    /** A page of the stack was absent, as in a fault or an exit. */
    PTAP_STACK_CUT_NOT_COPIED = 23,
    PTAP_STACK_CUT_OTHER_STACK = 24, /**< It goes on in another stack, as from a sigaltstack. */
    PTAP_STACK_CUT_JIT = 25,         /**< JIT code has no unwind table or frame pointer. */
    PTAP_STACK_CUT_RED_ZONE = 26,    /**< Code keeps its frame's address below the stack pointer. */
    PTAP_STACK_CUT_NO_REGISTER = 27, /**< The sample lacks a register that a frame needs. */
    PTAP_STACK_CUT_BRANCHES = 28,    /**< It has more calls than the CPU's branch records hold. */
};

/** Returns a few words for people, such as "deeper than the copied stack", or NULL. */
const char *ptap_stack_end_text(enum ptap_stack_end end);

/** A sample's stack, innermost first. It lasts until the handle's next stack or callchain. */
struct ptap_stack {
    const uint32_t *frames;    /**< For ptap_stacks_frame(). Numbers are dense, and start at 0. */
    const uint64_t *addresses; /**< In the process: the sampled one, then return addresses. */
    size_t count;
    size_t kernel_count; /**< How many of the first frames are not in user code. */
    uint64_t cookie;     /**< With PTAP_STACK_DEFERRED, that of the record to wait for. */
    uint32_t end;        /**< An `enum ptap_stack_end`. */
};

/**
 * Gets the stack of a sample from its `ip`, its callchain, its user registers and stack, or all of
 * them. For a PTAP_RECORD_CALLCHAIN_DEFERRED it gets the frames that continue each earlier stack
 * of that thread with that cookie. A stack that cannot be finished is no failure: see `end`.
 */
int ptap_stacks_unwind(struct ptap_stacks *stacks, const struct ptap_record *record,
                       const struct ptap_stack **stack, struct ptap_error *error);

/**
 * A callchain ends in this plus an `enum ptap_stack_end` if it was cut short. No code has such an
 * address, so other tools show it as an unknown outermost frame.
 */
static const uint64_t PTAP_CALLCHAIN_CUT __attribute__((unused)) = 0xffffffffffffc700;
#define PTAP_CALLCHAIN_CUT UINT64_C(0xffffffffffffc700)

/**
 * Unwinds a sample to a callchain in the kernel's form, to be stored in place of its registers and
 * stack, and returns its `enum ptap_stack_end`. ptap_stacks_unwind() gets the same stack and end
 * from it later. The words last until the handle's next stack or callchain.
 */
int ptap_stacks_callchain(struct ptap_stacks *stacks, const struct ptap_record *record,
                          const uint64_t **callchain, size_t *count, struct ptap_error *error);

/** Returns the `sample_regs_user` to unwind with, or 0 if the architecture cannot be unwound. */
uint64_t ptap_stacks_register_mask(const struct ptap_stacks *stacks);

/** Where code comes from. */
enum ptap_module_kind {
    PTAP_MODULE_UNKNOWN, /**< No mapping has the address. */
    PTAP_MODULE_USER,    /**< A program, a library or the vDSO. */
    PTAP_MODULE_KERNEL,  /**< The kernel, one of its modules, or a BPF program. */
    PTAP_MODULE_JIT,     /**< Memory with no file behind it. */
};

/** A binary, or something in its place. It lasts until the handle closes. */
struct ptap_module {
    const char *path;        /**< As it was mapped, or a name in brackets, such as "[unknown]". */
    const uint8_t *build_id; /**< From the records, or else from the file. */
    uint32_t build_id_size;  /**< 0 if it has none. */
    uint32_t kind;           /**< An `enum ptap_module_kind`. */
    uint32_t index;          /**< For ptap_stacks_module(). */
};

/** Returns each module that a stack or callchain has touched, from index 0, and then NULL. */
const struct ptap_module *ptap_stacks_module(const struct ptap_stacks *stacks, size_t index);

/** What a frame is. It and its names, which may hold any bytes, last until the handle closes. */
struct ptap_frame {
    const struct ptap_module *module;
    const char *function; /**< Demangled, without parameters. NULL if unknown: show `offset`. */
    const char *symbol;   /**< The name as the binary has it, or NULL. */
    const char *file;     /**< With PTAP_STACKS_LINES, or NULL. */
    /** With PTAP_STACKS_INLINES, the function that this one is inlined in, at the call's line. */
    const struct ptap_frame *inlined_in;
    /**
     * Within the module's file, or the address where there is no file. For a caller it is one less
     * than the return address, and so within the call.
     */
    uint64_t offset;
    /** The same place from the start of its function, which unwind tables may know; or else 0. */
    uint64_t symbol_offset;
    uint32_t line;          /**< 0 if unknown. */
    uint32_t declared_line; /**< The function's first, with PTAP_STACKS_INLINES; or else 0. */
    /** The function's source file: with PTAP_STACKS_INLINES, or for a static one. May be NULL. */
    const char *declared_in;
    /**
     * Tells the functions of one module apart where their names do not, as with overloads. The
     * inlined copies of a function have its id. It is 0 if the function is unknown.
     */
    uint64_t function_id;
};

/** Gets a frame of any earlier stack by its number. The first call for each does the work. */
int ptap_stacks_frame(struct ptap_stacks *stacks, uint32_t number, const struct ptap_frame **frame,
                      struct ptap_error *error);

/**
 * Returns each warning so far, such as of a binary that has changed, from index 0, and then NULL.
 * A note lasts until the handle closes.
 */
const struct ptap_error *ptap_stacks_note(const struct ptap_stacks *stacks, size_t index);

/**
 * Finds where a function starts within the file of a binary, as a uprobe needs. `function` is its
 * symbol, or its demangled name if only one function has that.
 */
int ptap_function_offset(const char *path, const char *function, uint64_t *offset,
                         struct ptap_error *error);

/**
 * Makes an environment in which Java, Node.js, Python and .NET describe the code that they make,
 * for ptap_command_open_with(). It is a copy of `base`, or of the caller's own if that is NULL, and
 * what is set there stays. The caller frees all of it with one free().
 */
int ptap_runtimes_environment(char ***environment, char *const *base, struct ptap_error *error);

PTAP_END_DECLS

#endif
