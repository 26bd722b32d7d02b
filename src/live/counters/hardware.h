/* The instructions that read a counter and the clock from user space. */
#ifndef LIVE_COUNTERS_HARDWARE_H
#define LIVE_COUNTERS_HARDWARE_H

#include <perftap/api.h>
#include <pthread.h>

#if defined(__x86_64__) || defined(__i386__)

/* For a top-down metric, x86_pmu_event_idx() names a register that holds shares and no count. */
enum { HARDWARE_IS_READABLE = 1, HARDWARE_ACCESS_CONFIG1 = 0, HARDWARE_METRIC_INDEX = 1 << 29 };
#define HARDWARE_ACCESS_REMEDY "write 1 to /sys/bus/event_source/devices/cpu/rdpmc"

static inline uint64_t hardware_counter(uint32_t number)
{
    uint32_t low, high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number));
    return (uint64_t)high << 32 | low;
}

static inline uint64_t hardware_ticks(void)
{
    uint32_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return (uint64_t)high << 32 | low;
}

#elif defined(__aarch64__)

/* An event asks for user access by the `rdpmc` term of its PMU's format. */
enum { HARDWARE_IS_READABLE = 1, HARDWARE_ACCESS_CONFIG1 = 1 << 1, HARDWARE_METRIC_INDEX = 0 };
#define HARDWARE_ACCESS_REMEDY "run `sudo sysctl kernel.perf_user_access=1`"

#define COUNTER(n) \
    case n: \
        __asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value)); \
        return value;

/* A register's number is a part of the instruction. The one after these counts cycles. */
__attribute__((always_inline)) static inline uint64_t hardware_counter(uint32_t number)
{
    uint64_t value;
    switch (number) {
        /* clang-format off */
        COUNTER(0) COUNTER(1) COUNTER(2) COUNTER(3) COUNTER(4) COUNTER(5) COUNTER(6) COUNTER(7)
        COUNTER(8) COUNTER(9) COUNTER(10) COUNTER(11) COUNTER(12) COUNTER(13) COUNTER(14)
        COUNTER(15) COUNTER(16) COUNTER(17) COUNTER(18) COUNTER(19) COUNTER(20) COUNTER(21)
        COUNTER(22) COUNTER(23) COUNTER(24) COUNTER(25) COUNTER(26) COUNTER(27) COUNTER(28)
        COUNTER(29) COUNTER(30)
            /* clang-format on */
            default : __asm__ volatile("mrs %0, pmccntr_el0"
                                       : "=r"(value));
        return value;
    }
}

#undef COUNTER

static inline uint64_t hardware_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else

enum { HARDWARE_IS_READABLE = 0, HARDWARE_ACCESS_CONFIG1 = 0, HARDWARE_METRIC_INDEX = 0 };
#define HARDWARE_ACCESS_REMEDY "only x86 and arm64 can"

static inline uint64_t hardware_counter(uint32_t number)
{
    (void)number;
    return PTAP_UNKNOWN;
}

static inline uint64_t hardware_ticks(void)
{
    return PTAP_UNKNOWN;
}

#endif

/* Differs between threads that are alive, and is never 0. */
static inline uintptr_t thread_identity(void)
{
#ifdef __aarch64__
    return (uintptr_t)__builtin_thread_pointer();
#else
    return (uintptr_t)pthread_self();
#endif
}

#endif
