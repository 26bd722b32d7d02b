/* What the tests share that need the arm64 guest: its exact PMU, and a system of their own. */
#ifndef GUEST_GUEST_H
#define GUEST_GUEST_H

#include "live/counting.h"

#include <stdio.h>

/* These tests change sysctls and measure the whole system. It has the form of a cmocka set-up. */
static inline int insist_on_guest(void **state)
{
    (void)state;
    if (!getenv("PERFTAP_IN_GUEST"))
        fail_test("run this with scripts/test-guest");
    return 0;
}

static inline void write_to_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* Runs exactly two instructions a round. */
static inline __attribute__((always_inline)) void spin(uint64_t rounds)
{
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
}

static inline struct ptap_counters *direct_counters(const char *events, bool is_allowed)
{
    write_to_file("/proc/sys/kernel/perf_user_access", is_allowed ? "1" : "0");
    struct ptap_counters *counters;
    assert_ok(ptap_counters_open(&counters, events, COUNTING(.flags = PTAP_COUNTERS_DIRECT_READ),
                                 &error));
    assert_ok(ptap_counters_start(counters));
    return counters;
}

#endif
