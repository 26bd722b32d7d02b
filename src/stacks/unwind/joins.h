/* What a recorder knows of the parts of threads' stacks that their samples do not hold. */
#ifndef STACKS_UNWIND_JOINS_H
#define STACKS_UNWIND_JOINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of a stack, as it was at some time. It is absent if `size` is 0. */
struct stack_image {
    uint8_t *bytes;
    uint64_t start;
    size_t size;
};

/* A run is a thread's successive samples that each lack outer frames. */
struct joined_thread {
    uint32_t tid;
    bool is_in_run;
    bool began_whole;  /* The outer part of `before` goes back to a sample that held all of it. */
    bool is_confirmed; /* `after` has given the same callers as `before`. */
    bool is_contradicted; /* It, or a later read, has given others. */
    bool was_watched;     /* Such later reads have been made. */
    int credit;           /* How well the thread's callers have kept from one image to the next. */
    uint64_t junction;    /* Stands for the frame at which the latest sample stopped. */
    uint64_t after_time;  /* When `after` was read, or 0. */
    struct stack_image before, after;
};

enum { JOINED_THREADS = 256 };

struct joins {
    bool is_on; /* The samples are fresh, and their times are CLOCK_MONOTONIC's. */
    size_t memory;
    uint64_t watches_paid_at; /* When the intervals of all watches so far will have passed. */
    struct joined_thread threads[JOINED_THREADS]; /* By the low bits of the tid. */
};

void ptap_joins_free(struct joins *joins);

#endif
