/* Feeds a profile from a sampler of this program's own, and compares two phases of its work. */
#include <err.h>
#include <perftap/diff.h>
#include <stdlib.h>

enum { PAGE = 1 << 16 };

static struct ptap_error error;

static void check(int result)
{
    if (result < 0)
        errx(1, "%s", error.message);
}

static __attribute__((noinline)) void touch_pages(size_t count)
{
    static char memory[400 * PAGE];
    static volatile char *next = memory;
    for (; count > 0; count--, next += PAGE)
        *next = 1;
}

/* Returns the profile of one phase. The live profile goes on empty. */
static struct ptap_profile *run_phase(struct ptap_profile *live, struct ptap_sampler *sampler,
                                      size_t pages)
{
    ptap_sampler_start(sampler);
    touch_pages(pages);
    ptap_sampler_stop(sampler);
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, &error) > 0;)
        check(ptap_profile_feed(live, record, &error));
    struct ptap_profile *phase;
    check(ptap_profile_snapshot(live, &phase, PTAP_SNAPSHOT_RESET, &error));
    return phase;
}

int main(void)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
        .side_band = PTAP_SIDE_BAND_MMAP | PTAP_SIDE_BAND_TASKS,
    };
    struct ptap_sampler *sampler;
    struct ptap_profile *live;
    check(ptap_sampler_open(&sampler, "page-faults:u", &options, &error));
    check(ptap_profile_open_sampler(&live, sampler, NULL, &error));
    struct ptap_profile *before = run_phase(live, sampler, 100);
    struct ptap_profile *after = run_phase(live, sampler, 300);

    struct ptap_diff *diff;
    check(ptap_profile_write_fd(after, PTAP_PROFILE_REPORT, 1, NULL, &error));
    check(ptap_diff_open(&diff, before, after, &error));
    putchar('\n');
    check(ptap_diff_write(diff, PTAP_PROFILE_REPORT, stdout, NULL, &error));
    ptap_diff_close(diff);
    ptap_profile_close(before);
    ptap_profile_close(after);
    ptap_profile_close(live);
    ptap_sampler_close(sampler);
    return 0;
}
