/* Counts what a region of code costs, and says how far each figure can be trusted. */
#include <err.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>
#include <stdlib.h>

enum { EVENTS = 4, SIZE = 8 << 20 };

static volatile char memory[SIZE];

static void work(void)
{
    for (size_t i = 0; i < SIZE; i++)
        memory[i] = (char)i;
}

int main(void)
{
    struct ptap_counters *counters;
    struct ptap_count counts[EVENTS];
    struct ptap_error error;

    if (ptap_counters_open(&counters, "task-clock:u,page-faults:u,{cycles,instructions}:u", NULL,
                           &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);
    ptap_counters_start(counters);
    work();
    ptap_counters_stop(counters);
    if (ptap_counters_read(counters, counts, EVENTS, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);

    for (size_t i = 0; i < EVENTS; i++) {
        const char *name = ptap_counters_name(counters, i);
        if (counts[i].value == PTAP_UNKNOWN)
            printf("%12s  %s\n", "not counted", name);
        else
            printf("%12" PRIu64 "  %s%s\n", counts[i].scaled, name,
                   counts[i].state == PTAP_COUNT_ESTIMATED ? " (estimated)" : "");
    }
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_counters_note(counters, i)); i++)
        warnx("%s", note->message);
    ptap_counters_close(counters);
    return EXIT_SUCCESS;
}
