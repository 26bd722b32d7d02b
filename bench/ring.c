/*
 * The time to drain a sample that the kernel wrote: by a bare walk, by libperf, and by perftap in
 * batches and a record at a time. The first two decode nothing and leave several rings unmerged.
 * The readers take turns, and each has its rings filled by page faults just before it is timed.
 */
#include "measure.h"

#include <err.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/mmap.h>
#include <perf/threadmap.h>
#include <perftap/perftap.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ROUNDS = 31,
    RING_SIZE = 1 << 19,
    MOST_RINGS = 2,
    MOST_EVENTS = 2,
    BATCH = 64,
    CALL_DEPTH = 12,
    PAGES = 10,
    FIELDS =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD,
};

static const struct work {
    const char *name;
    uint64_t sample_type;
    size_t faults; /* For each thread. Each event takes a sample of each fault. */
    int rings, threads, events;
} works[] = {
    {"48-byte samples", FIELDS, 10000, 1, 1, 1},
    {"a process, one thread", FIELDS, 10000, 2, 1, 1},
    {"two rings, merged", FIELDS, 5000, 2, 2, 1},
    {"two events in one ring", FIELDS | PERF_SAMPLE_IDENTIFIER, 4500, 1, 1, 2},
    {"with callchains", FIELDS | PERF_SAMPLE_CALLCHAIN, 2500, 1, 1, 1},
};

static const struct work *work;
static int cpus[MOST_RINGS];
static size_t page_size;
static struct ptap_error error;
static volatile uint64_t sink;
static pthread_barrier_t all_ready;

/* NOLINTNEXTLINE(misc-no-recursion): the calls are there to make a callchain. */
static __attribute__((noinline)) void touch(volatile char *page, int depth)
{
    if (depth == 0)
        *page = 1;
    else
        touch(page, depth - 1);
    __asm__ volatile("");
}

static void *take_faults(void *cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t) * (int *)cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
    const size_t size = PAGES * page_size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    pthread_barrier_wait(&all_ready);
    for (size_t done = 0; done < work->faults; done += PAGES) {
        for (size_t at = 0; at < size; at += page_size)
            touch(pages + at, CALL_DEPTH);
        madvise(pages, size, MADV_DONTNEED);
    }
    munmap(pages, size);
    return NULL;
}

/* Two threads fault at once, so that the merge must keep changing rings. */
static void fill_rings(void)
{
    pthread_t other;
    const int several = work->threads > 1;
    pthread_barrier_init(&all_ready, NULL, (unsigned)work->threads);
    if (several)
        pthread_create(&other, NULL, take_faults, &cpus[1]);
    take_faults(&cpus[0]);
    if (several)
        pthread_join(other, NULL);
    pthread_barrier_destroy(&all_ready);
}

/* Reads all the rings that are mapped, so that what is timed is the reader and not the memory. */
static double warm_rings_and_start(void)
{
    enum { CACHE_LINE = 64, LONGEST_LINE = 4200 };
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        err(1, "/proc/self/maps");
    uintptr_t starts[MOST_RINGS];
    size_t count = 0;
    for (char line[LONGEST_LINE]; count < MOST_RINGS && fgets(line, sizeof line, maps);)
        if (strstr(line, "[perf_event]"))
            starts[count++] = strtoul(line, NULL, 16);
    fclose(maps);
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < page_size + RING_SIZE; at += CACHE_LINE)
            sink = *(const volatile uint64_t *)(starts[i] + at);
    return now_ns();
}

static struct perf_event_attr make_attr(int event)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = event == 0 ? PERF_COUNT_SW_PAGE_FAULTS
                                                         : PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                    .sample_period = 1,
                                    .sample_type = work->sample_type,
                                    .disabled = 1,
                                    .inherit = work->rings > 1,
                                    .exclude_kernel = 1,
                                    .exclude_callchain_kernel = 1};
}

static double per_sample(double start, size_t samples)
{
    const double elapsed = now_ns() - start;
    if (samples < work->faults * (size_t)(work->threads * work->events))
        errx(1, "only %zu samples were read", samples);
    return elapsed / (double)samples;
}

static size_t walk(struct perf_event_mmap_page *control)
{
    const char *data = (char *)control + page_size;
    const uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = control->data_tail, sum = 0;
    size_t samples = 0;
    for (; tail != head; samples++) {
        const struct perf_event_header *header = (const void *)(data + tail % RING_SIZE);
        sum += *(const uint64_t *)(data + (tail + sizeof *header) % RING_SIZE);
        tail += header->size;
    }
    __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
    sink = sum;
    return samples;
}

static void *map_ring(const struct ptap_event *event)
{
    void *map = mmap(NULL, page_size + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                     ptap_event_describe(event)->fd, 0);
    if (map == MAP_FAILED)
        err(1, "mmap");
    return map;
}

static double time_bare_walk(void)
{
    const int rings = work->rings, count = rings * work->events;
    struct ptap_event *events[MOST_RINGS * MOST_EVENTS] = {NULL};
    void *maps[MOST_RINGS] = {NULL};
    for (int i = 0; i < count; i++) {
        const struct perf_event_attr attr = make_attr(i / rings);
        if (ptap_event_open(&events[i], &attr, 0, cpus[i % rings], NULL, 0, &error) < 0)
            errx(1, "%s", error.message);
    }
    for (int i = 0; i < rings; i++)
        maps[i] = map_ring(events[i]);
    for (int i = rings; i < count; i++)
        if (ptap_event_set_output(events[i], events[i - rings], &error) < 0)
            errx(1, "%s", error.message);
    double time = 0;
    /* The first time through brings in the ring's pages, here and for the other readers. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < count; i++)
            ptap_event_enable(events[i], 0, NULL);
        fill_rings();
        for (int i = 0; i < count; i++)
            ptap_event_disable(events[i], 0, NULL);
        const double start = warm_rings_and_start();
        size_t samples = 0;
        for (int i = 0; i < rings; i++)
            samples += walk(maps[i]);
        time = per_sample(start, samples);
    }
    for (int i = 0; i < rings; i++)
        munmap(maps[i], page_size + RING_SIZE);
    for (int i = 0; i < count; i++)
        ptap_event_close(events[i]);
    return time;
}

static size_t walk_with_libperf(struct perf_evlist *list)
{
    size_t samples = 0;
    uint64_t sum = 0;
    for (struct perf_mmap *map = NULL; (map = perf_evlist__next_mmap(list, map, false));) {
        if (perf_mmap__read_init(map) < 0)
            continue;
        for (const union perf_event *record; (record = perf_mmap__read_event(map)); samples++) {
            sum += ((const uint64_t *)record)[1];
            perf_mmap__consume(map);
        }
        perf_mmap__read_done(map);
    }
    sink = sum;
    return samples;
}

static double time_libperf(void)
{
    char cpu_list[sizeof "-2147483648,-2147483648"];
    snprintf(cpu_list, sizeof cpu_list, "%d,%d", cpus[0], cpus[1]);
    if (work->rings == 1)
        *strchr(cpu_list, ',') = '\0';
    struct perf_cpu_map *cpu_map = perf_cpu_map__new(cpu_list);
    struct perf_thread_map *threads = perf_thread_map__new_array(1, (pid_t[]){0});
    struct perf_evlist *list = perf_evlist__new();
    for (int event = 0; event < work->events; event++) {
        struct perf_event_attr attr = make_attr(event);
        perf_evlist__add(list, perf_evsel__new(&attr));
    }
    perf_evlist__set_maps(list, cpu_map, threads);
    if (perf_evlist__open(list) < 0 || perf_evlist__mmap(list, (int)(RING_SIZE / page_size)) < 0)
        errx(1, "libperf cannot open the event");
    double time = 0;
    for (int pass = 0; pass < 2; pass++) {
        perf_evlist__enable(list);
        fill_rings();
        perf_evlist__disable(list);
        const double start = warm_rings_and_start();
        time = per_sample(start, walk_with_libperf(list));
    }
    perf_evlist__delete(list);
    perf_thread_map__put(threads);
    perf_cpu_map__put(cpu_map);
    return time;
}

static size_t walk_in_batches(struct ptap_sampler *sampler)
{
    const struct ptap_record *records[BATCH];
    size_t samples = 0;
    uint64_t sum = 0;
    for (int count; (count = ptap_sampler_next_batch(sampler, records, BATCH, 0, &error)) > 0;) {
        for (int i = 0; i < count; i++)
            if (records[i]->type == PERF_RECORD_SAMPLE)
                sum += records[i]->as.sample->ip;
        samples += (size_t)count;
    }
    sink = sum;
    return samples;
}

static size_t walk_singly(struct ptap_sampler *sampler)
{
    const struct ptap_record *record;
    size_t samples = 0;
    uint64_t sum = 0;
    for (; ptap_sampler_next(sampler, &record, 0, &error) > 0; samples++)
        if (record->type == PERF_RECORD_SAMPLE)
            sum += record->as.sample->ip;
    sink = sum;
    return samples;
}

static double time_perftap(size_t (*walk_sampler)(struct ptap_sampler *))
{
    const struct ptap_target target = {.size = sizeof target,
                                       .scope =
                                           work->rings > 1 ? PTAP_SCOPE_PROCESS : PTAP_SCOPE_THREAD,
                                       .cpus = cpus,
                                       .cpu_count = (size_t)work->rings};
    const struct ptap_sampler_options options = {.size = sizeof options,
                                                 .sample_period = 1,
                                                 .sample_type = work->sample_type,
                                                 .ring_size = RING_SIZE,
                                                 .target = &target};
    struct ptap_sampler *sampler;
    const char *events = work->events > 1 ? "page-faults:u,minor-faults:u" : "page-faults:u";
    if (ptap_sampler_open(&sampler, events, &options, &error) < 0)
        errx(1, "%s", error.message);
    double time = 0;
    for (int pass = 0; pass < 2; pass++) {
        ptap_sampler_start(sampler);
        fill_rings();
        ptap_sampler_stop(sampler);
        const double start = warm_rings_and_start();
        time = per_sample(start, walk_sampler(sampler));
    }
    ptap_sampler_close(sampler);
    return time;
}

static void compare(void)
{
    enum { BARE, LIBPERF, BATCHES, SINGLY, READERS };
    double times[READERS][ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        times[BARE][i] = time_bare_walk();
        times[LIBPERF][i] = time_libperf();
        times[BATCHES][i] = time_perftap(walk_in_batches);
        times[SINGLY][i] = time_perftap(walk_singly);
    }
    double ratios[4], each[ROUNDS];
    for (int ratio = 0; ratio < 4; ratio++) {
        for (size_t i = 0; i < ROUNDS; i++)
            each[i] = times[BATCHES + ratio % 2][i] / times[BARE + ratio / 2][i];
        ratios[ratio] = median(each, ROUNDS);
    }
    printf("%-24s", work->name);
    for (int reader = 0; reader < READERS; reader++)
        printf(" %8.2f", median(times[reader], ROUNDS));
    printf(" %7.2fx %7.2fx %7.2fx %7.2fx\n", ratios[0], ratios[1], ratios[2], ratios[3]);
}

int main(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    libperf_init(NULL);
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int found = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && found < MOST_RINGS; cpu++)
        if (CPU_ISSET((size_t)cpu, &allowed))
            cpus[found++] = cpu;

    printf("%-24s %35s %17s %17s\n", "", "nanoseconds", "to the bare walk", "to libperf");
    printf("%-24s %8s %8s %8s %8s %8s %8s %8s %8s\n", "Drain a sample", "bare", "libperf",
           "batches", "singly", "batches", "singly", "batches", "singly");
    for (work = works; work < works + sizeof works / sizeof *works; work++) {
        if (work->rings <= found)
            compare();
        else
            printf("%-24s skipped: it takes %d CPUs\n", work->name, work->rings);
    }
    return 0;
}
