/* From what each open event read to the counts that a caller sees. */
#ifndef LIVE_COUNTERS_SUMS_H
#define LIVE_COUNTERS_SUMS_H

#include <perftap/counters.h>
#include <stdbool.h>
#include <sys/param.h>

enum { ANY_CPU = -1 };

struct count_reading {
    uint64_t value, enabled, running;
};

#define LARGEST_COUNT (PTAP_UNKNOWN - 1)

/* Stops short of PTAP_UNKNOWN. */
static inline uint64_t add_counted(uint64_t left, uint64_t right)
{
    return right > LARGEST_COUNT - MIN(left, LARGEST_COUNT) ? LARGEST_COUNT : left + right;
}

/* Stops at 0. */
static inline uint64_t subtract_counted(uint64_t left, uint64_t right)
{
    return left - MIN(left, right);
}

static inline struct count_reading reading_add(struct count_reading left,
                                               struct count_reading right)
{
    return (struct count_reading){add_counted(left.value, right.value),
                                  add_counted(left.enabled, right.enabled),
                                  add_counted(left.running, right.running)};
}

static inline struct count_reading reading_subtract(struct count_reading left,
                                                    struct count_reading right)
{
    return (struct count_reading){subtract_counted(left.value, right.value),
                                  subtract_counted(left.enabled, right.enabled),
                                  subtract_counted(left.running, right.running)};
}

/* Scales one reading, and gives it its state. */
struct ptap_count ptap_count_of(struct count_reading reading);

/* What one open event adds to a count. */
struct piece {
    struct count_reading reading; /* Since the last reset. */
    size_t counter;
    pid_t tid; /* Or -1. */
    int cpu;
    bool is_absent;     /* It is pinned and lost the hardware, or its command has not started. */
    bool is_seamless;   /* It never waits for hardware, and with its fellows it covers all CPUs. */
    bool is_unshared;   /* Its target leaves CPUs out, and on its own CPU it never had to wait. */
    bool was_displaced; /* It is pinned, and has lost the hardware at some time. */
    uint32_t flags; /* What is wrong with it that its times do not show: `enum ptap_count_flag`. */
};

/* Adds to `all` what an event on one more CPU read of the same threads. */
static inline void add_cpu_reading(struct count_reading *all, struct count_reading more,
                                   bool is_first)
{
    const uint64_t enabled = is_first ? more.enabled : MIN(all->enabled, more.enabled);
    *all = reading_add(*all, more);
    all->enabled = enabled;
}

/* Room to work in: one for each count. */
struct sum {
    struct turns {
        struct count_reading all;  /* `enabled` is the least that a piece had. */
        struct count_reading here; /* Of the CPU that is asked for. */
        bool is_used, is_here, has_seams;
    } thread;
    struct ptap_count count;
    uint64_t enabled_when_it_ran; /* Without the threads and CPUs where it never did. */
    bool is_open, lacks_piece, may_be_shared;
};

/*
 * Sums the pieces, or those on `cpu`, into the first `count` of `counts`. Those of a thread are
 * adjacent.
 */
void ptap_sum_pieces(const struct piece *pieces, size_t piece_count, int cpu, struct sum *room,
                     struct ptap_count *counts, size_t count);

#endif
