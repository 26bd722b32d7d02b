/* Every limit on input, in one place. docs/robustness.md states them for users. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

enum { KIB = 1024 };

/* Events and records */
enum {
    LIMIT_CPUS = 16384,   /* CPU numbers are below this, which is twice the kernel's own limit. */
    LIMIT_EVENTS = 65536, /* In one list or recording. */
    LIMIT_IDS = 1 << 22,  /* Event ids in one decoder: events times threads times CPUs. */
    LIMIT_NOTES = 256,    /* Kept by one handle. The last one says that there were more. */
    LIMIT_RING_SIZE = 1 << 30, /* Bytes in one ring or AUX area. */
};

/* Event text */
enum {
    LIMIT_EVENT_WORD = 255,   /* Characters in a name, which is also the most that sysfs allows. */
    LIMIT_EVENT_VALUE = 4095, /* Characters in a path, filter or label. The kernel takes no more. */
    LIMIT_EVENT_TERMS = 128,  /* Terms of one event. */
};

/* Metrics and regions */
enum {
    LIMIT_METRICS = 256,      /* In one text. */
    LIMIT_METRIC_STEPS = 256, /* Numbers, events and operators in one expression. */
    LIMIT_METRIC_DEPTH = 32,  /* Parentheses and signs within each other. */
    LIMIT_REGIONS = 65536,    /* Distinct places in the nesting. */
    LIMIT_REGION_DEPTH = 256,
    LIMIT_REGION_NAME = 4095, /* Bytes. */
};

/* The recorder */
enum {
    /* Bytes of records that wait to be written. Past it the rings fill, and the loss is counted. */
    LIMIT_BACKLOG_SIZE = 128 << 20,
};

/* Targets */
enum {
    LIMIT_ATTACH_SECONDS = 10,    /* Spent telling which new threads have inherited the events. */
    LIMIT_WATCH_EVENTS = 16384,   /* Threads times CPUs on which counters watch starts and execs. */
    LIMIT_DEPARTURE_RINGS = 1024, /* Events times threads times CPUs that tell of later threads. */
    LIMIT_LATER_THREADS = 65536,  /* With a share of their own in one read of counters. */
};

/* Recordings */
enum {
    LIMIT_ATTR_SIZE = 1 << 16,     /* Bytes in a stored attr. The kernel's limit is a page. */
    LIMIT_FEATURE_SIZE = 1 << 27,  /* Bytes in one header feature. A longer one is left out. */
    LIMIT_FEATURE_RECORDS = 1024,  /* In a pipe, where perf writes about 30. */
    LIMIT_HEADER_SIZE = 1 << 28,   /* Bytes of memory for all events, ids and features. */
    LIMIT_DAMAGE_NOTES = 10,       /* Damaged places that get a note each. The rest are counted. */
    LIMIT_ORDER_MEMORY = 24 << 20, /* Bytes held back for time order by default. More go to disk. */
    LIMIT_ORDER_RUNS = 1 << 17,    /* Ascending runs of records among those bytes. */
    LIMIT_SPILL_GROWTH = 16, /* Bytes on disk for time order, for each byte that has been read, */
    LIMIT_SPILL_GRACE = 1 << 26,     /* after the first so many. */
    LIMIT_ZSTD_WINDOW_LOG = 27,      /* 128 MiB, which perf's highest level asks for. */
    LIMIT_EXPANSION = 4096,          /* Decompressed bytes for each compressed one, */
    LIMIT_EXPANSION_GRACE = 1 << 26, /* after the first so many. */
    LIMIT_TRACING_DATA = 1 << 24,    /* Bytes in one recording. A format takes about 1 KB. */
    LIMIT_TRACEPOINTS = 16384,       /* Formats in one recording. A kernel has about 3000. */
    LIMIT_FORMAT_SIZE = 1 << 16,     /* Bytes that describe one tracepoint's fields. */
};

/* Stacks and symbols */
enum {
    LIMIT_STACK_DEPTH = 8000, /* Frames in a stack, so that it fits a record. More are cut. */
    LIMIT_THREADS = 1 << 20,  /* Alive at once. */
    LIMIT_MAPPINGS = 1 << 22, /* Executable ones, in all the processes alive at once. */
    LIMIT_MODULES = 1 << 19,  /* Distinct files that were mapped. */
    LIMIT_FRAMES = 1 << 22,   /* Distinct addresses in all stacks. */
    LIMIT_STACKS_MEMORY = 512 << 20,   /* For all of those together, and their names. */
    LIMIT_BINARIES_MEMORY = 256 << 20, /* For binaries' tables, besides the largest binary's. */
    LIMIT_BINARY_MEMORY = 1536 << 20,  /* For one binary's, with those of its split files. */
    LIMIT_SECTION_BYTES = 1 << 30,     /* Read from a binary for one purpose, once decompressed. */
    LIMIT_SYMBOL_FILE = 1 << 28,       /* Bytes of kallsyms or a perf map. */
    LIMIT_KEPT_NAMES = 1 << 20,        /* Functions that one recording keeps, */
    LIMIT_KEPT_BYTES = 1 << 27,        /* and their bytes. */
    LIMIT_JIT_MEMORY = 512 << 20,      /* For the JIT files of all the processes alive at once. */
    LIMIT_JIT_TABLE = 1 << 24,         /* Bytes of lines, or of unwinding, for one JIT function. */
    LIMIT_SYMBOL_NAME = 16384,         /* Bytes of a JIT or demangled name. */
    LIMIT_PACKAGE_INDEX = 1 << 26,     /* Bytes of the index of a .dwp file. */
    LIMIT_PACKAGE_UNITS = 1 << 17,     /* Units that are read from one .dwp file. */
    LIMIT_SCOPE_DEPTH = 256, /* Nested scopes in debug information. Deeper ones are left out. */
};

/* Labels */
enum {
    LIMIT_LABEL_KEY = 128,
    LIMIT_LABEL_VALUE = 1024,
    LIMIT_LABELS_SIZE = 8192, /* Bytes for all of one process's. */
};

/* Profiles */
enum {
    LIMIT_LABEL = 8192, /* Bytes of a name in a profile, with its NUL. The rest is left out. */
    /*
     * For distinct stacks, about 1.8 million of 40 frames, together with what the reader and the
     * processes take. The rest of 1 GiB is for tables as they double, and for making the output.
     */
    LIMIT_PROFILE_MEMORY = 640 << 20,
    LIMIT_CALLERS = 1 << 20, /* Pairs of a function and its caller in one table of a report. */
    LIMIT_DEFERRED_MEMORY = 32 << 20, /* For samples that wait. Past it the oldest count as cut. */
    LIMIT_PAGE_EVENTS = 16,           /* Between which a page or a flame graph can switch. */
    LIMIT_PAGE_FUNCTIONS = 48,        /* Whose code a page has. */
    LIMIT_PAGE_CODE =
        12000, /* Instructions and lines, after which a page takes no more functions. */
    LIMIT_LISTED_CODE = 1 << 20, /* Bytes of one function that are disassembled. */
    LIMIT_SOURCE_FILE = 1 << 26, /* Bytes. A larger file is not shown. */
};

#endif
