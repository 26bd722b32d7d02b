/* What the tests of events, targets and counters share. */
#ifndef LIVE_COUNTING_H
#define LIVE_COUNTING_H

#include "support/fake.h"
#include "support/test.h"
#include "support/work.h"

#include <pthread.h>
#include <semaphore.h>

#define TARGET(...) (&(struct ptap_target){.size = sizeof(struct ptap_target), __VA_ARGS__})
#define COUNTING(...) \
    (&(struct ptap_counters_options){.size = sizeof(struct ptap_counters_options), __VA_ARGS__})

/* The faults that a test's own code may add to those that it causes on purpose. */
enum { STRAY_FAULTS = 200 };

#define assert_faults(count, caused) assert_in_range((count).value, caused, (caused) + STRAY_FAULTS)

struct ptap_counters *counters_on(const char *events, const struct ptap_target *target);
struct ptap_count first_count(struct ptap_counters *counters);
const struct ptap_error *note_with(const struct ptap_counters *counters, enum ptap_reason reason);

/* A disabled counter of page faults in user space, on which to set more. */
struct perf_event_attr faults_attr(void);
struct ptap_event *event_on_self(struct perf_event_attr attr);
uint64_t value_of(struct ptap_event *event);

/* The event that counts the writes to `*address`, until the next call. Skips if there is none. */
const char *watchpoint_on(const volatile long *address);

/* Stores the first two CPUs that this thread may run on, or skips the test. */
void need_two_cpus(int cpus[2]);
void pin_to(int cpu);
void unpin(void);

/* A thread that waits, touches its pages when told to, and waits again. */
struct worker {
    pthread_t thread;
    pid_t tid;
    struct pages pages;
    sem_t go, done;
};

void worker_start(struct worker *worker, size_t pages);
void worker_work(struct worker *worker);
void worker_end(struct worker *worker);

/* Runs `body` in a child process, and asserts that it returns true. */
void assert_in_child(bool body(void *argument), void *argument);
/* A body for it, which takes a `struct pages`. */
bool touch_pages(void *pages);

#endif
