/* A recording, through the reader and the unwinder, to every output. */
#include "fuzz.h"
#include "profile/synthetic.h"

#include <perftap/diff.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* No name may carry a control character into any text. */
static ssize_t check_text(void *is_text, const char *bytes, size_t size)
{
    for (size_t i = 0; *(int *)is_text && i < size; i++)
        if ((unsigned char)bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\t')
            abort();
    return (ssize_t)size;
}

static void write_as(struct ptap_profile *profile, enum ptap_profile_format format, uint8_t choices)
{
    int is_text = format != PTAP_PROFILE_PPROF;
    FILE *file = fopencookie(&is_text, "w", (cookie_io_functions_t){.write = check_text});
    const struct ptap_profile_style style = {sizeof style, choices % 8U, .callers = 2,
                                             .callees = 2};
    ptap_profile_write(profile, format, file, &style, NULL);
    fclose(file);
}

/* Every sample is in exactly one stack. */
static void check_totals(struct ptap_profile *profile)
{
    const struct ptap_profiled_totals *totals;
    const struct ptap_profiled_stack *stack;
    if (ptap_profile_totals(profile, &totals, NULL) < 0)
        return;
    uint64_t samples = 0, period = 0;
    for (size_t i = 0; ptap_profile_stack(profile, i, &stack, NULL) > 0; i++) {
        samples += stack->samples;
        period += stack->period;
    }
    if (samples != totals->samples || period != totals->period)
        abort();
}

/* A profile does not differ from itself. */
static void check_diff(struct ptap_profile *profile, enum ptap_profile_format format)
{
    struct ptap_diff *diff;
    if (ptap_diff_open(&diff, profile, profile, NULL) < 0)
        return;
    if (ptap_diff_totals(diff)->before != ptap_diff_totals(diff)->after)
        abort();
    int is_text = 1;
    FILE *file = fopencookie(&is_text, "w", (cookie_io_functions_t){.write = check_text});
    ptap_diff_write(diff, format, file, NULL, NULL);
    fclose(file);
    ptap_diff_close(diff);
}

static unsigned count_formats(void)
{
    unsigned count = 1;
    while (ptap_profile_format_name(count))
        count++;
    return count;
}

/* The last byte chooses the options, and a format to write beside folded stacks. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("recording", MFD_CLOEXEC);
    if (size == 0 || write(fd, data, size - 1) != (ssize_t)size - 1) {
        close(fd);
        return 0;
    }
    const uint8_t choices = data[size - 1];
    const enum ptap_profile_format format = choices % count_formats();
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    /* The paths in the recording lead nowhere. */
    const struct ptap_stacks_options stacks = {sizeof stacks, .sysroot = "/proc/self/ns",
                                               .kallsyms = "/proc/self/comm"};
    const struct ptap_profile_options options = {
        sizeof options, choices >> 5, choices / 2U % (PTAP_BY_DATA_SYMBOL + 1U),
        choices / 3U % (PTAP_THREADS_BY_PROCESS + 1U), .stacks = &stacks};
    struct ptap_profile *profile;
    if (ptap_profile_open(&profile, path, &options, NULL) == 0) {
        write_as(profile, format, choices);
        write_as(profile, PTAP_PROFILE_FOLDED, choices);
        if (!(ptap_profile_format_traits(format) & PTAP_TRAIT_STREAMED))
            check_totals(profile);
        check_diff(profile, format);
    }
    ptap_profile_close(profile);
    close(fd);
    return 0;
}

static void add_seeds(uint32_t writer_flags)
{
    char folder[] = "/tmp/perftap-seed-XXXXXX";
    if (!mkdtemp(folder))
        abort();
    synthetic_begin(folder, writer_flags);
    synthetic_thread(SYNTHETIC_PID, 101, "worker;<1>");
    synthetic_record(PERF_RECORD_FORK, &(struct ptap_task){200, SYNTHETIC_PID, 200, SYNTHETIC_PID});
    add_sample("main;u:10;k:vector<int>::at", 2);
    add_sample("...;u:20;u:20", .tid = 101, .event = EVENT_FAULTS);
    add_sample("k:read", 2, .cookie = 1, .pid = 200);
    add_deferred("main;u:30", .cookie = 1, .pid = 200);
    synthetic_record(PERF_RECORD_LOST, &(struct ptap_lost){1, 5});
    synthetic_record(PERF_RECORD_EXIT, &(struct ptap_task){200, SYNTHETIC_PID, 200, SYNTHETIC_PID});

    uint8_t bytes[8192];
    FILE *file = fopen(synthetic_finish(), "r");
    if (!file)
        abort();
    const size_t size = fread(bytes, 1, sizeof bytes - 1, file);
    fclose(file);
    synthetic_remove(folder);
    for (bytes[size] = 0; bytes[size] < count_formats(); bytes[size]++)
        fuzz_add_seed(bytes, size + 1);
}

void fuzz_make_seeds(void)
{
    add_seeds(0);
    add_seeds(PTAP_WRITER_PIPE);
    add_seeds(PTAP_WRITER_COMPRESS | PTAP_WRITER_SORTED);
}
