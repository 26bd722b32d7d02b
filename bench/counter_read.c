/* The time to read a counter and a group, beside a bare read() and libperf, and that of a region.
 */
#include <err.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <perftap/perftap.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_EVENTS = 4, READS = 100, ROUNDS = 4001 };

struct subject {
    struct ptap_counters *counters;
    struct ptap_regions *regions;
    size_t count;
    struct perf_evlist *list;
    struct perf_thread_map *threads;
};

static void read_bare(struct subject *subject)
{
    const int fd = ptap_event_describe(ptap_counters_event(subject->counters, 0))->fd;
    uint64_t words[3 + MOST_EVENTS];
    for (int i = 0; i < READS; i++)
        if (read(fd, words, sizeof words) <= 0)
            err(EXIT_FAILURE, "read");
}

static void read_perftap(struct subject *subject)
{
    struct ptap_count counts[MOST_EVENTS];
    struct ptap_error error;
    for (int i = 0; i < READS; i++)
        if (ptap_counters_read(subject->counters, counts, MOST_EVENTS, &error) < 0)
            errx(EXIT_FAILURE, "%s", error.message);
}

static void enter_regions(struct subject *subject)
{
    struct ptap_error error;
    for (int i = 0; i < READS; i++)
        if (ptap_region_begin(subject->regions, "empty", &error) < 0 ||
            ptap_region_end(subject->regions, 1, &error) < 0)
            errx(EXIT_FAILURE, "%s", error.message);
}

/* Of a group it reads all the values, and gives the leader's. */
static void read_libperf(struct subject *subject)
{
    struct perf_evsel *leader = perf_evlist__next(subject->list, NULL);
    struct perf_counts_values values;
    for (int i = 0; i < READS; i++)
        if (perf_evsel__read(leader, 0, 0, &values) < 0)
            errx(EXIT_FAILURE, "libperf cannot read");
}

/* The same attrs as perftap's. */
static void open_libperf(struct subject *subject)
{
    subject->list = perf_evlist__new();
    subject->threads = perf_thread_map__new_dummy();
    perf_thread_map__set_pid(subject->threads, 0, 0);
    for (size_t i = 0; i < subject->count; i++) {
        struct perf_event_attr attr[2] = {
            *ptap_event_describe(ptap_counters_event(subject->counters, i))->attr};
        attr->size = sizeof *attr; /* libperf copies by the size in its own, newer header. */
        perf_evlist__add(subject->list, perf_evsel__new(attr));
    }
    perf_evlist__set_leader(subject->list);
    perf_evlist__set_maps(subject->list, NULL, subject->threads);
    if (perf_evlist__open(subject->list) < 0)
        errx(EXIT_FAILURE, "libperf cannot open the events");
    perf_evlist__enable(subject->list);
}

static double nanoseconds_each(void reader(struct subject *), struct subject *subject)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    reader(subject);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           READS;
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The readers take turns in short rounds, so that each one's median sees the same machine. */
static void measure(const char *events)
{
    static void (*const readers[])(struct subject *) = {read_bare, read_perftap, read_libperf,
                                                        enter_regions};
    enum { BARE, PERFTAP, LIBPERF, REGION, READERS };
    struct subject subject;
    struct ptap_error error;
    if (ptap_counters_open(&subject.counters, events, NULL, &error) < 0 ||
        ptap_regions_open(&subject.regions, events, NULL, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);
    subject.count = ptap_counters_count(subject.counters);
    open_libperf(&subject);
    ptap_counters_start(subject.counters);

    double times[READERS][ROUNDS], medians[READERS];
    for (int round = 0; round < ROUNDS; round++)
        for (int reader = 0; reader < READERS; reader++)
            times[reader][round] = nanoseconds_each(readers[reader], &subject);
    for (int reader = 0; reader < READERS; reader++) {
        qsort(times[reader], ROUNDS, sizeof(double), compare_doubles);
        medians[reader] = times[reader][ROUNDS / 2];
    }
    printf("%s\n  read() %.0f ns, perftap %.0f ns (%.3fx; the aim is 1.05x), libperf %.0f ns "
           "(%.3fx)\n",
           events, medians[BARE], medians[PERFTAP], medians[PERFTAP] / medians[BARE],
           medians[LIBPERF], medians[LIBPERF] / medians[BARE]);
    printf("  a region %.0f ns (%.3fx its two read() calls)\n", medians[REGION],
           medians[REGION] / medians[BARE] / 2);
    ptap_regions_close(subject.regions);
    perf_evlist__delete(subject.list);
    perf_thread_map__put(subject.threads);
    ptap_counters_close(subject.counters);
}

int main(void)
{
    measure("page-faults:u");
    measure("task-clock:u");
    measure("{task-clock,page-faults,minor-faults,major-faults}:u");
    return EXIT_SUCCESS;
}
