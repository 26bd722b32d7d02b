#include "counting.h"

#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static cpu_set_t allowed_cpus;

struct ptap_counters *counters_on(const char *events, const struct ptap_target *target)
{
    struct ptap_counters *counters;
    assert_ok(ptap_counters_open(&counters, events, COUNTING(.target = target), &error));
    return counters;
}

struct ptap_count first_count(struct ptap_counters *counters)
{
    struct ptap_count count;
    assert_ok(ptap_counters_read(counters, &count, 1, &error));
    return count;
}

const struct ptap_error *note_with(const struct ptap_counters *counters, enum ptap_reason reason)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_counters_note(counters, i)); i++)
        if (note->reason == reason)
            return note;
    fail_test("there is no note with the reason %s", ptap_reason_name(reason));
}

struct perf_event_attr faults_attr(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .disabled = 1,
                                    .exclude_kernel = 1};
}

struct ptap_event *event_on_self(struct perf_event_attr attr)
{
    struct ptap_event *event;
    assert_ok(ptap_event_open(&event, &attr, 0, -1, NULL, 0, &error));
    return event;
}

uint64_t value_of(struct ptap_event *event)
{
    const struct ptap_read *values;
    struct ptap_read_value first;
    assert_ok(ptap_event_read(event, &values, &error));
    assert_ok(ptap_read_get(values, 0, &first));
    return first.value;
}

const char *watchpoint_on(const volatile long *address)
{
#ifdef __arm__
    skip_because("32-bit ARM cannot step over a watchpoint that only counts");
#endif
    static char text[sizeof "mem:0xffffffffffffffff/8:w:u"];
    snprintf(text, sizeof text, "mem:%p/%zu:w:u", (const volatile void *)address, sizeof *address);
    need_breakpoints();
    return text;
}

void need_two_cpus(int cpus[2])
{
    require(sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0);
    if (CPU_COUNT(&allowed_cpus) < 2)
        skip_because("it takes two CPUs");
    for (size_t cpu = 0, found = 0; found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed_cpus))
            cpus[found++] = (int)cpu;
}

void pin_to(int cpu)
{
    cpu_set_t only;
    require(CPU_COUNT(&allowed_cpus) > 0 ||
            sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0);
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    require(sched_setaffinity(0, sizeof only, &only) == 0);
}

void unpin(void)
{
    require(sched_setaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    worker->tid = (pid_t)syscall(SYS_gettid);
    for (;;) {
        sem_post(&worker->done);
        sem_wait(&worker->go);
        if (!worker->tid)
            return NULL;
        pages_touch(worker->pages);
    }
}

void worker_start(struct worker *worker, size_t pages)
{
    enum { STACK_SIZE = 256 * 1024 };
    worker->pages = pages ? pages_map(pages) : (struct pages){0};
    sem_init(&worker->go, 0, 0);
    sem_init(&worker->done, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    require(pthread_create(&worker->thread, &attributes, work, worker) == 0);
    pthread_attr_destroy(&attributes);
    sem_wait(&worker->done);
}

void worker_work(struct worker *worker)
{
    sem_post(&worker->go);
    sem_wait(&worker->done);
}

void worker_end(struct worker *worker)
{
    worker->tid = 0;
    sem_post(&worker->go);
    pthread_join(worker->thread, NULL);
    if (worker->pages.count)
        pages_unmap(worker->pages);
}

bool touch_pages(void *pages)
{
    pages_touch(*(struct pages *)pages);
    return true;
}

void assert_in_child(bool body(void *argument), void *argument)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(!body(argument));
    int status = -1;
    require(child > 0 && waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}
