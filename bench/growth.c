/*
 * How the time from a recording to folded stacks and a flame graph grows when one thing in the
 * recording grows tenfold. The recordings are made up, so that nothing else changes.
 */
#include <err.h>
#include <perftap/profile.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { DEPTH = 16, MAPPING_SIZE = 1 << 20, REPEATS = 3, BRANCH_BITS = 3 };

/* Samples take turns among the processes, the mappings of each, and the stacks. */
static const struct shape {
    const char *name;
    uint32_t samples, processes, mappings, stacks;
    bool more_processes, more_mappings, more_stacks;
} shapes[] = {
    {"samples", 200000, 4, 4, 256},
    {"processes", 20000, 20000, 4, 1, .more_processes = true},
    {"mappings", 5000, 1, 5000, 1, .more_mappings = true},
    {"distinct stacks", 50000, 1, 1, 50000, .more_stacks = true},
};

static const struct perf_event_attr attr = {
    .type = PERF_TYPE_SOFTWARE,
    .size = sizeof attr,
    .sample_period = 1000000,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
    .sample_id_all = 1,
};

static struct ptap_error error;

static void check(int result)
{
    if (result < 0)
        errx(1, "%s", error.message);
}

static void put(struct ptap_writer *writer, uint32_t type, uint32_t pid, const void *body)
{
    static uint64_t time, bytes[64];
    const struct ptap_record record = {
        type, PERF_RECORD_MISC_USER, .time = ++time, .pid = pid, .tid = pid, .as.any = body};
    check(ptap_record_encode(&record, &attr, bytes, sizeof bytes, &error));
    check(ptap_writer_write(writer, bytes, &error));
}

static void put_process(struct ptap_writer *writer, uint32_t pid, uint32_t mappings)
{
    put(writer, PERF_RECORD_COMM, pid, &(struct ptap_comm){pid, pid, "program"});
    /* In an order that jumps about, as a sorted array would least like. */
    for (uint64_t i = 0; i < mappings; i++) {
        const uint64_t index = i * 7919 % mappings;
        char name[64];
        snprintf(name, sizeof name, "/nowhere/lib%u.so", (unsigned)index);
        put(writer, PERF_RECORD_MMAP2, pid,
            &(struct ptap_mmap){pid, pid, (index + 1) * MAPPING_SIZE, MAPPING_SIZE, 0, name,
                                .prot = PROT_EXEC});
    }
}

static void record(int fd, struct shape shape)
{
    const struct ptap_writer_options options = {sizeof options,
                                                PTAP_WRITER_USE_FD | PTAP_WRITER_SORTED, fd};
    struct ptap_writer *writer;
    check(ptap_writer_open(&writer, "the recording", &options, &error));
    check(ptap_writer_add_event(writer, &attr, "cpu-clock", NULL, 0, 0, &error));
    for (uint32_t pid = 1; pid <= shape.processes; pid++)
        put_process(writer, pid, shape.mappings);
    for (uint32_t i = 0; i < shape.samples; i++) {
        const uint64_t base = (uint64_t)(i % shape.mappings + 1) * MAPPING_SIZE;
        uint64_t callchain[DEPTH + 1] = {(uint64_t)PERF_CONTEXT_USER}, stack = i % shape.stacks;
        for (uint64_t level = 1; level <= DEPTH; level++, stack >>= BRANCH_BITS)
            callchain[level] = base + 0x1000 * level + 0x10 * (stack % (1 << BRANCH_BITS));
        put(writer, PERF_RECORD_SAMPLE, i % shape.processes + 1,
            &(struct ptap_sample){callchain[1], .callchain = callchain,
                                  .callchain_count = DEPTH + 1});
    }
    check(ptap_writer_finish(writer, &error));
    ptap_writer_close(writer);
}

static double analyse(const char *path, uint32_t samples)
{
    FILE *nowhere = fopen("/dev/null", "w");
    if (!nowhere)
        err(1, "/dev/null");
    const clock_t start = clock();
    struct ptap_profile *profile;
    const struct ptap_profiled_totals *totals;
    check(ptap_profile_open(&profile, path, NULL, &error));
    check(ptap_profile_write(profile, PTAP_PROFILE_FOLDED, nowhere, NULL, &error));
    check(ptap_profile_write(profile, PTAP_PROFILE_FLAMEGRAPH, nowhere, NULL, &error));
    check(ptap_profile_totals(profile, &totals, &error));
    if (totals->samples != samples)
        errx(1, "the profile has lost samples");
    ptap_profile_close(profile);
    fclose(nowhere);
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

/* Returns the least CPU time of a few runs, in seconds. */
static double measure(struct shape shape)
{
    const int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0)
        err(1, "memfd_create");
    record(fd, shape);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    double best = analyse(path, shape.samples);
    for (int i = 1; i < REPEATS; i++) {
        const double seconds = analyse(path, shape.samples);
        best = seconds < best ? seconds : best;
    }
    close(fd);
    return best;
}

int main(void)
{
    printf("%-16s %10s %10s %8s\n", "Ten times the", "Before", "After", "Growth");
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        struct shape larger = shapes[i];
        larger.samples *= 10;
        larger.processes *= larger.more_processes ? 10 : 1;
        larger.mappings *= larger.more_mappings ? 10 : 1;
        larger.stacks *= larger.more_stacks ? 10 : 1;
        const double before = measure(shapes[i]), after = measure(larger);
        printf("%-16s %7.1f ms %7.1f ms %7.1fx\n", larger.name, 1000 * before, 1000 * after,
               after / before);
    }
    return 0;
}
