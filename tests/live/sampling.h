/* What the tests of the sampler share. */
#ifndef LIVE_SAMPLING_H
#define LIVE_SAMPLING_H

#include "support/fake.h"
#include "support/test.h"
#include "support/work.h"

#include <sys/wait.h>
#include <unistd.h>

static struct ptap_sampler *sampler;
static const struct ptap_record *record;

static int close_sampler(void **state)
{
    ptap_sampler_close(sampler);
    sampler = NULL;
    return fake_reset(state);
}

#define SAMPLER_TEST(name) cmocka_unit_test_teardown(name, close_sampler)

/* Every fault with its address, unless the options say otherwise. */
static inline int try_sampler(const char *events, struct ptap_sampler_options options)
{
    options.size = sizeof options;
    options.sample_period += !options.sample_period && !options.sample_freq;
    options.sample_type |= PERF_SAMPLE_ADDR;
    ptap_sampler_close(sampler);
    return ptap_sampler_open(&sampler, events, &options, &error);
}

#define TRY_SAMPLER(events, ...) try_sampler(events, (struct ptap_sampler_options){__VA_ARGS__})
#define OPEN_FAULTS(...) assert_ok(TRY_SAMPLER("page-faults:u", __VA_ARGS__))

static inline void sample_touching(struct pages pages)
{
    assert_ok(ptap_sampler_start(sampler));
    pages_touch(pages);
    assert_ok(ptap_sampler_stop(sampler));
}

static inline bool is_sample_in(const struct ptap_record *candidate, struct pages pages)
{
    return candidate->type == PERF_RECORD_SAMPLE &&
           candidate->as.sample->addr - (uintptr_t)pages.start < pages.count * pages.page_size;
}

/* Steps to the next sample of a fault in `pages`, or returns false if none comes in time. */
static inline bool next_in(struct pages pages, int timeout)
{
    int result;
    while ((result = ptap_sampler_next(sampler, &record, timeout, &error)) > 0)
        if (is_sample_in(record, pages))
            return true;
    if (result != -EAGAIN)
        assert_ok(result);
    return false;
}

static inline size_t drain(struct pages pages, int timeout)
{
    size_t count = 0;
    while (next_in(pages, timeout))
        count++;
    return count;
}

static inline const struct ptap_sampling_totals *totals_of(size_t index)
{
    const struct ptap_sampling_totals *totals;
    assert_ok(ptap_sampler_totals(sampler, index, &totals, &error));
    return totals;
}

/* Checks that delivered and lost add up, and returns the totals. */
static inline const struct ptap_sampling_totals *balanced_totals(void)
{
    const struct ptap_sampling_totals *totals = totals_of(PTAP_ALL_EVENTS);
    need_linux(6, 0); /* Which counts each event's lost records. */
    require(totals->lost != PTAP_UNKNOWN);
    assert_int_equal(totals->samples + totals->lost, totals->count);
    return totals;
}

struct child {
    pid_t pid;
    int gate;
    struct ptap_target target;
};

/* Forks a child that waits for release_child(), does the work and exits. */
static inline void fork_child(struct child *child, enum ptap_scope scope,
                              void (*work)(struct pages), struct pages pages)
{
    int gate[2];
    require(pipe(gate) == 0 && (child->pid = fork()) >= 0);
    if (child->pid == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 1)
            work(pages);
        _exit(0);
    }
    close(gate[0]);
    child->gate = gate[1];
    child->target = (struct ptap_target){sizeof child->target, scope, &child->pid, 1};
}

static inline void release_child(const struct child *child)
{
    require(write(child->gate, "", 1) == 1);
}

static inline void reap_child(const struct child *child)
{
    int status;
    close(child->gate);
    require(waitpid(child->pid, &status, 0) == child->pid && status == 0);
}

#endif
