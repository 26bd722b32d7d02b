/* Prints when a recording's samples were taken, as a bar for each tenth of its time. */
#include <err.h>
#include <perftap/profile.h>
#include <stdlib.h>

enum { BARS = 10, WIDTH = 60 };

int main(int argc, char **argv)
{
    const struct ptap_profile_options options = {
        .size = sizeof options, .flags = PTAP_PROFILE_TIMELINE, .weight = PTAP_WEIGHT_SAMPLES};
    struct ptap_profile *profile;
    struct ptap_error error;
    ssize_t rows;
    if (ptap_profile_open(&profile, argc > 1 ? argv[1] : "perf.data", &options, &error) < 0 ||
        (rows = ptap_profile_columns(profile, NULL, 0, &error)) < 0)
        errx(1, "%s", error.message);
    if (rows == 0)
        errx(1, "the recording has no samples");

    uint64_t *times = calloc((size_t)rows, sizeof *times);
    const struct ptap_sample_columns columns = {.size = sizeof columns, .time = times};
    if (!times)
        err(1, "calloc");
    if (ptap_profile_columns(profile, &columns, (size_t)rows, &error) < 0)
        errx(1, "%s", error.message);
    ptap_profile_close(profile);

    const double span = (double)(times[rows - 1] - times[0]) + 1;
    for (ssize_t bar = 1, row = 0; bar <= BARS; bar++) {
        const ssize_t first = row;
        while (row < rows && (double)(times[row] - times[0]) < span * (double)bar / BARS)
            row++;
        printf("%8zd %*s\n", row - first, (int)((row - first) * WIDTH / rows) + 1, "|");
    }
    free(times);
    return 0;
}
