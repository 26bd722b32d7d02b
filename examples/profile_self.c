/* Profiles a piece of this program, and draws its flame graph. */
#include <err.h>
#include <inttypes.h>
#include <perftap/profile.h>
#include <stdlib.h>

enum { COUNT = 200000 };

static int compare(const void *left, const void *right)
{
    return (*(const unsigned *)left > *(const unsigned *)right) -
           (*(const unsigned *)left < *(const unsigned *)right);
}

static void work(void)
{
    static unsigned numbers[COUNT];
    for (unsigned round = 0; round < 10; round++) {
        for (unsigned i = 0; i < COUNT; i++)
            numbers[i] = (i + round) * 2654435761U;
        qsort(numbers, COUNT, sizeof *numbers, compare);
    }
}

int main(void)
{
    FILE *svg = fopen("self.svg", "w");
    if (!svg)
        err(1, "self.svg");
    struct ptap_error error;
    struct ptap_profile *profile;
    struct ptap_recorder *recorder;
    if (ptap_profile_open_recorder(&profile, &recorder, NULL, NULL, &error) < 0 ||
        ptap_recorder_start(recorder, &error) < 0)
        errx(1, "%s", error.message);
    work();
    if (ptap_profile_write(profile, PTAP_PROFILE_FLAMEGRAPH, svg, NULL, &error) < 0)
        errx(1, "%s", error.message);
    fclose(svg);

    const struct ptap_profiled_totals *totals;
    if (ptap_profile_totals(profile, &totals, &error) < 0)
        errx(1, "%s", error.message);
    if (totals->samples == 0)
        errx(1, "%s", ptap_profile_note(profile, 0)->message);
    printf("self.svg shows %" PRIu64 " samples of %s\n", totals->samples, totals->event);
    ptap_profile_close(profile);
    return 0;
}
