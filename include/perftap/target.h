/** What to measure, and what may be given up to measure it. */
#ifndef PERFTAP_TARGET_H
#define PERFTAP_TARGET_H

#include <perftap/error.h>
#include <sys/types.h>

PTAP_BEGIN_DECLS

/** A program that is launched in two steps, so that events see it from its exec on. */
struct ptap_command;

/** How far a target reaches. */
enum ptap_scope {
    PTAP_SCOPE_THREAD = 0, /**< The threads in `pids`, and none that they start. */
    PTAP_SCOPE_PROCESS,    /**< The processes in `pids`, with all their threads, old and new. */
    PTAP_SCOPE_TREE,       /**< The same, and every process that they start from now on. */
    PTAP_SCOPE_CPUS,       /**< All that runs on `cpus`. */
    PTAP_SCOPE_CGROUP,     /**< All that runs in `cgroup`. */
};

/** Flags for `struct ptap_target`. */
enum ptap_target_flag {
    /** PTAP_SCOPE_TREE also takes the descendants that exist. Without it, a note tells of them. */
    PTAP_TARGET_DESCENDANTS = 1 << 0,
};

/** A target, filled in like an options struct. With all defaults it is the calling thread. */
struct ptap_target {
    uint32_t size;
    uint32_t scope;    /**< An `enum ptap_scope`. */
    const pid_t *pids; /**< None means the caller. */
    size_t pid_count;
    const int *cpus; /**< Measure only on these. None means every CPU that is online. */
    size_t cpu_count;
    const char *cgroup; /**< A folder, absolute or below where the cgroups are mounted. */
    /** In place of `pids`: a command not yet started. Its exec starts the events. */
    const struct ptap_command *command;
    uint32_t flags; /**< `enum ptap_target_flag` */
    uint32_t reserved;
};

/** Downgrades that a caller may opt in to. Each one that happens leaves a note. */
enum ptap_allow {
    PTAP_ALLOW_USER_ONLY = 1 << 0,    /**< Leave the kernel out where it may not be measured. */
    PTAP_ALLOW_CPU_CLOCK = 1 << 1,    /**< Sample cpu-clock where there is no cycle counter. */
    PTAP_ALLOW_LOWER_RATE = 1 << 2,   /**< Lower a frequency to the kernel's ceiling. */
    PTAP_ALLOW_SMALLER_RING = 1 << 3, /**< Shrink rings to the memory that may be locked. */
    /** A sampler leaves out unsupported events, as counters do. Counters open even if all are. */
    PTAP_ALLOW_UNSUPPORTED = 1 << 4,
    /** A sampler that runs out of descriptors turns to PTAP_SAMPLER_PER_THREAD. */
    PTAP_ALLOW_PER_THREAD = 1 << 5,
};

/**
 * Stores the ids of up to `capacity` live processes called `name`, other than the caller, and
 * returns how many there are, which may be 0 or more than `capacity`.
 */
int ptap_processes_find(const char *name, pid_t *pids, size_t capacity, struct ptap_error *error);

/**
 * Forks a child that waits to run `argv`, which ends in NULL and is looked up on PATH. If the
 * caller dies before ptap_command_start(), the child exits without running it. Until that call the
 * child has a copy of each descriptor, so a pipe or socket that the caller closes stays open.
 */
int ptap_command_open(struct ptap_command **command, char *const argv[], struct ptap_error *error);

/** Gives a command one of the caller's descriptors. */
struct ptap_redirection {
    int from; /**< The caller's descriptor, which stays open. */
    int to;   /**< Its number in the command, such as STDOUT_FILENO. */
};

/** Flags for `struct ptap_command_options`. */
enum ptap_command_flag {
    /** The command leads a process group of its own, whose id is ptap_command_pid(). */
    PTAP_COMMAND_OWN_GROUP = 1 << 0,
    /** SIGPIPE ends the command even if the caller ignores it, as servers and Python do. */
    PTAP_COMMAND_DEFAULT_SIGPIPE = 1 << 1,
};

/** What a command does not take over from its caller. */
struct ptap_command_options {
    uint32_t size;
    uint32_t flags; /**< `enum ptap_command_flag` */
    /** The whole environment, as NAME=VALUE up to a NULL. Its PATH finds the program. */
    char *const *environment;
    const char *folder; /**< Where it runs, and where a relative path to the program starts. */
    /** They take effect together, so each `from` means the caller's own descriptor. */
    const struct ptap_redirection *redirections;
    size_t redirection_count;
};

/** As ptap_command_open(), with options. The redirected descriptors may be closed afterwards. */
int ptap_command_open_with(struct ptap_command **command, char *const argv[],
                           const struct ptap_command_options *options, struct ptap_error *error);

/** Closes a command. If it has not been waited for, the process that opened it kills it. */
void ptap_command_close(struct ptap_command *command);

/** Returns the child's process id. */
pid_t ptap_command_pid(const struct ptap_command *command);

/**
 * Returns a descriptor that is readable once the command's process has ended, and stays the
 * command's. Gives `-ENOSYS` before Linux 5.3.
 */
int ptap_command_fd(const struct ptap_command *command, struct ptap_error *error);

/** Lets the child exec, and gives the exec's error if it fails, such as `-ENOENT`. */
int ptap_command_start(struct ptap_command *command, struct ptap_error *error);

/**
 * Waits up to `timeout` milliseconds, or without end if it is negative. Returns 0 and a status as
 * from waitpid() once the command has ended, and before that `-EAGAIN`, or `-EINTR` for a signal.
 */
int ptap_command_wait(struct ptap_command *command, int *status, int timeout,
                      struct ptap_error *error);

PTAP_END_DECLS

#endif
