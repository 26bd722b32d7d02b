/* A benchmark harness: two ways to add up a matrix, with figures per element. */
#include <err.h>
#include <perftap/perftap.h>
#include <stdlib.h>

enum { SIDE = 1024, RUNS = 5 };

static volatile int matrix[SIDE][SIDE];

static int add_up(int is_by_row)
{
    int sum = 0;
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            sum += is_by_row ? matrix[i][j]++ : matrix[j][i]++;
    return sum;
}

int main(int argc, char **argv)
{
    const struct ptap_regions_options options = {
        .size = sizeof options, .metrics = argc > 1 ? argv[1] : "ipc, cpus-utilized"};
    struct ptap_regions *regions;
    struct ptap_error error;
    if (ptap_regions_open(&regions, "task-clock,page-faults", &options, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);

    for (int run = 0; run < 2 * RUNS; run++) {
        if (ptap_region_begin(regions, run % 2 ? "by column" : "by row", &error) < 0)
            errx(EXIT_FAILURE, "%s", error.message);
        add_up(run % 2 == 0);
        ptap_region_end(regions, (uint64_t)SIDE * SIDE, NULL);
    }
    if (ptap_regions_write(regions, stdout, PTAP_REGIONS_TABLE, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);

    /* The same figures, for a program. Writing has collected them. */
    const int time = ptap_events_find(ptap_regions_events(regions), "task-clock", NULL);
    const struct ptap_region *rows = ptap_regions_at(regions, 0);
    const struct ptap_region *columns = ptap_regions_at(regions, 1);
    printf("\nBy column takes %.1f times as long.\n",
           ptap_count_divide(columns->counts[time], rows->counts[time]).value);
    ptap_regions_close(regions);
    return EXIT_SUCCESS;
}
