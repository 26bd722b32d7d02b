/**
 * Named regions of a program's own code, and what they cost.
 *
 * Regions nest, and any thread may use them at any time: it gets counters of its own at its first
 * region. The cost of measuring is left out of the figures.
 */
#ifndef PERFTAP_REGIONS_H
#define PERFTAP_REGIONS_H

#include <perftap/metrics.h>
#include <stdio.h>

PTAP_BEGIN_DECLS

struct ptap_regions;

/** What to measure in regions. */
struct ptap_regions_options {
    uint32_t size;
    uint32_t reserved;
    const char *metrics;              /**< Text for ptap_metrics_open(). */
    const struct ptap_events *events; /**< In place of event text. */
};

/**
 * The totals of one name within one parent, over all threads. They include those of the regions
 * within it. It lasts until the next ptap_regions_collect() or ptap_regions_write().
 */
struct ptap_region {
    const char *name;
    const struct ptap_region *parent; /**< Or NULL. */
    size_t depth;                     /**< How many regions it lies within. */
    uint64_t calls; /**< Calls that have ended. With none, each count is PTAP_COUNT_NEVER_RAN. */
    uint64_t iterations;
    uint64_t elapsed;          /**< Nanoseconds by the clock, added over its threads. */
    uint64_t elapsed_overhead; /**< What was subtracted from that. */
    size_t count;              /**< How many counts. ptap_regions_events() names them. */
    const struct ptap_count *counts;
    const uint64_t *overheads; /**< What was subtracted from each count's `value`. */
    size_t value_count;        /**< How many values. ptap_regions_metrics() names them. */
    const struct ptap_value *values;
};

/**
 * Opens regions that count the events in `text`. With no events and no metrics, they count time,
 * page faults, cycles and instructions. Where the kernel may not be measured, it is left out, with
 * a note.
 */
int ptap_regions_open(struct ptap_regions **regions, const char *text,
                      const struct ptap_regions_options *options, struct ptap_error *error);

/** Closes regions. No thread that has used them may be within a call on them, or be ending. */
void ptap_regions_close(struct ptap_regions *regions);

/** Begins a region in the calling thread, within the one that it is in. `name` is copied. */
int ptap_region_begin(struct ptap_regions *regions, const char *name, struct ptap_error *error);

/** Ends the calling thread's innermost region, which did its work `iterations` times. */
int ptap_region_end(struct ptap_regions *regions, uint64_t iterations, struct ptap_error *error);

/**
 * Adds up the calls that have ended so far, for ptap_regions_at(), and returns how many regions
 * there are. Other threads may go on measuring, but only one at a time may collect and look.
 */
int ptap_regions_collect(struct ptap_regions *regions, struct ptap_error *error);

/** Returns the region at `index`, or NULL past the last. Each comes before those within it. */
const struct ptap_region *ptap_regions_at(const struct ptap_regions *regions, size_t index);

/** The forms of a report. */
enum ptap_regions_format {
    PTAP_REGIONS_TABLE = 0, /**< For people, with the notes. */
    PTAP_REGIONS_JSON,      /**< A line for each region. */
};

/** Collects, and writes each region's calls, totals, figures per iteration and metrics. */
int ptap_regions_write(struct ptap_regions *regions, FILE *stream, enum ptap_regions_format format,
                       struct ptap_error *error);

/** Returns the events as they were opened, for ptap_events_find(). The list is the regions' own. */
const struct ptap_events *ptap_regions_events(const struct ptap_regions *regions);

/** Returns the regions' own metrics, or NULL if none were asked for. */
const struct ptap_metrics *ptap_regions_metrics(const struct ptap_regions *regions);

/** Returns a note on what was left out or downgraded, or NULL past the last. */
const struct ptap_error *ptap_regions_note(const struct ptap_regions *regions, size_t index);

PTAP_END_DECLS

#endif
