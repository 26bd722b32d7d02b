/*
 * A profile as plain tables, whose rows refer to each other by number. The ingest fills them, and
 * views and formats only read them. A model needs no recording and no binary, and all its text is
 * printable UTF-8 that is never NULL. A zeroed model is empty.
 */
#ifndef PROFILE_MODEL_MODEL_H
#define PROFILE_MODEL_MODEL_H

#include "base/arena.h"
#include "base/error.h"
#include "profile/model/table.h"
#include "recorder/time/totals.h"

#include <perftap/profile.h>

/* A binary, or a name in brackets in its place. Synthetic frames have the path "". */
struct model_module {
    const char *path;
    const char *build_id; /* In hex, or "". */
    uint32_t kind;        /* An `enum ptap_module_kind`. */

    /* What was at hand to name its code. For what was not, another note gives the cause. */
    bool has_symbols, has_file;
};

/* Two functions of one name are two rows. So are a function and the copies of it that are inlined.
 */
struct model_function {
    uint64_t id;        /* As in a `struct ptap_frame`, or made from the name of a synthetic one. */
    const char *symbol; /* As the binary has it, or "" if `name` is made up. */
    uint32_t module;
    uint16_t kind; /* An `enum ptap_profiled_frame_kind`. */
    uint16_t is_inlined;

    const char *name;
    const char *file; /* Where it is declared, or "". */
    uint64_t start;   /* Its offset in the module, or that of a function that it is inlined in. */
};

/* One of the functions at a location, and the line in it. */
struct model_line {
    const char *file;
    uint32_t function;
    uint32_t line; /* 0 if unknown. */
};

/* An address in a module, or a synthetic frame such as "[cut short]". */
struct model_location {
    uint64_t offset, symbol_offset; /* As in a `struct ptap_frame`. */
    /* In `lines`, outermost first. There are several where functions were inlined. */
    uint32_t first_line, line_count;
};

/* A stack, as its innermost location and the stack of its callers. A parent precedes its children.
 */
struct model_node {
    uint32_t parent; /* NO_ROW for an outermost frame. */
    uint32_t location;
};

/* A thread that changes its name gets another row. The ids are 0 unless `has_thread_ids`. */
struct model_thread {
    const char *name, *process_name; /* "" if no record has named it. */
    const char *labels;              /* Its process's, as a line "KEY=VALUE" for each, or "". */
    uint32_t pid, tid;
};

/* Times are nanoseconds. Waiting is blocked or runnable, as the innermost frame says. */
struct weights {
    uint64_t samples, period, cpu, wait;
};

/* An event that has samples. Its parts for each type of core of a hybrid CPU share a row. */
struct model_event {
    const char *name;
    struct weights total; /* Of the samples that were taken. */
    uint64_t cut;         /* How many of them were cut short. */
    uint64_t first_time, last_time;
    uint64_t seen;     /* Samples, before the filters. */
    uint64_t interval; /* Nanoseconds between samples if it is sampled at a frequency, or 0. */
    uint32_t index;    /* In the recording. */
    uint32_t type;     /* This and the next three are as in its attr. */
    uint64_t config;
    bool excludes_user, excludes_kernel;
    bool is_wanted;
    bool is_clock;      /* Its periods are nanoseconds. */
    bool measures_time; /* Its samples stand for CPU time. */
};

/* All that one thread did in one stack. */
struct model_entry {
    uint32_t event; /* NO_ROW for time that no sample stands for. */
    uint32_t thread, node;
    uint32_t end; /* An `enum ptap_stack_end`. */

    struct weights weights;
};

/* One sample, or one span of time that no sample stands for. */
struct model_moment {
    uint64_t time; /* A sample's own, or the start of a span. */
    uint64_t duration;
    struct weights weights;
    uint32_t entry;
};

enum { CUT_CAUSES = 16 };

/* What is known of the recording as a whole. */
struct model_facts {
    uint64_t lost_in_rings, lost_samples, throttles;
    uint64_t cut_causes[CUT_CAUSES];      /* Samples, by `enum ptap_stack_end` - PTAP_STACK_CUT. */
    uint64_t first_skipped, last_skipped; /* The times of samples that the filters left out. */
    uint64_t windows_start, windows_end;  /* The time that windows cover of the range, or 0. */
    struct weights unsampled;             /* The sum of the entries that have no event. */
    struct time_totals time;              /* The same by cause. Its `sampled` is not kept. */
    uint64_t first_wait, last_wait;       /* Where the waits start and end, or 0. */
    uint64_t stackless_switches; /* Nanoseconds blocked after a switch that has no sample. */
    bool only_counts;            /* Its first event was opened to count, and not to sample. */
    uint64_t endless_waits, damaged_times; /* How many of each are left out. */
};

/* What stays the same from one snapshot to the next. */
struct model_traits {
    uint64_t time_to_1970; /* Added to a record's time, gives the time since 1970. 0 if unknown. */
    size_t event_name_width; /* Bytes in the longest name among all the recording's events. */
    bool has_thread_ids, has_timeline;
    bool
        has_cpu_time; /* The threads' true CPU time is known, so it is the weight to show people. */
    bool has_waits;
    bool weighs_latency; /* Its periods are the cycles that accesses to memory took. */
    bool is_wall_clock;  /* It was recorded for its waits, so wall-clock time is the default weight.
                          */
};

struct model {
    struct arena strings;
    TABLE(struct model_module) modules;
    TABLE(struct model_function) functions;
    ARRAY(struct model_line) lines;
    ARRAY(struct model_location) locations;
    TABLE(struct model_node) nodes;
    TABLE(struct model_thread) threads;
    ARRAY(struct model_event) events; /* In the order of their first samples. */
    TABLE(struct model_entry) entries;
    ARRAY(struct model_moment) timeline; /* Samples are in time order. A span may come late. */
    struct model_facts facts;
    struct model_traits traits;
};

static inline void weights_add(struct weights *sum, const struct weights *more)
{
    sum->samples += more->samples;
    sum->period += more->period;
    sum->cpu += more->cpu;
    sum->wait += more->wait;
}

/* `weight` is an `enum ptap_profile_weight` other than the default. */
static inline uint64_t weights_get(const struct weights *weights, uint32_t weight)
{
    if (weight == PTAP_WEIGHT_SAMPLES || weight == PTAP_WEIGHT_PERIOD)
        return weight == PTAP_WEIGHT_SAMPLES ? weights->samples : weights->period;
    return (weight == PTAP_WEIGHT_WAIT ? 0 : weights->cpu) +
           (weight == PTAP_WEIGHT_CPU ? 0 : weights->wait);
}

static inline bool is_data_detail(uint32_t detail)
{
    return detail == PTAP_BY_DATA_SOURCE || detail == PTAP_BY_DATA_SYMBOL;
}

static inline bool is_time_weight(uint32_t weight)
{
    return weight == PTAP_WEIGHT_CPU || weight == PTAP_WEIGHT_WAIT || weight == PTAP_WEIGHT_WALL;
}

/* `weight` may be the default. */
static inline bool weighs_waits(const struct model *model, uint32_t weight)
{
    return weight == PTAP_WEIGHT_DEFAULT ? model->traits.is_wall_clock
                                         : weight == PTAP_WEIGHT_WAIT || weight == PTAP_WEIGHT_WALL;
}

/* perf writes LOST_SAMPLES for the drops that LOST records told of, so the two are not added. */
static inline uint64_t model_lost(const struct model *model)
{
    return MAX(model->facts.lost_in_rings, model->facts.lost_samples);
}

/* Keeps a printable copy of any bytes. Equal copies have equal pointers. NULL is out of memory. */
const char *ptap_keep_text(struct arena *strings, const char *text);
/* The same for text that is formatted as by printf(). */
const char *ptap_keep_format(struct arena *strings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These return a row's number, or NO_ROW when out of memory. Their text is kept already. */
static inline uint32_t model_add_module(struct model *model, struct model_module module)
{
    return table_add(&model->modules, &module,
                     offsetof(struct model_module, kind) + sizeof module.kind);
}

static inline uint32_t model_add_function(struct model *model, struct model_function function)
{
    return table_add(&model->functions, &function, offsetof(struct model_function, name));
}

static inline uint32_t model_add_node(struct model *model, struct model_node node)
{
    return tree_add(&model->nodes, node.parent, node.location);
}

static inline uint32_t model_add_thread(struct model *model, struct model_thread thread)
{
    return table_add(&model->threads, &thread, sizeof thread);
}

static inline uint32_t model_add_entry(struct model *model, struct model_entry entry)
{
    return table_add(&model->entries, &entry, offsetof(struct model_entry, weights));
}

/* Returns the recording's first event of which samples were taken, or NO_ROW. */
uint32_t ptap_model_first_event(const struct model *model);
/* The same among the events whose samples stand for CPU time. */
uint32_t ptap_model_time_event(const struct model *model);

size_t ptap_model_memory(const struct model *model);
/* Fails if `memory`, which is that of a model and all that is held beside it, is past the limit. */
int ptap_check_profile_memory(size_t memory, struct ptap_error *error);

/* Frees what only adding rows needs. */
void ptap_model_trim(struct model *model);
/* `copy` is zeroed, and needs freeing even if this fails. */
int ptap_model_copy(struct model *copy, const struct model *model, struct ptap_error *error);
void ptap_model_free(struct model *model);

#endif
