/* A program from the first release. It must keep compiling and working unchanged. */
#include "work.h"

#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>

int main(void)
{
    /* clang-format off */
    struct ptap_counters *counters;
    struct ptap_count counts[2];
    struct ptap_error error;

    if (ptap_counters_open(&counters, "task-clock:u,page-faults:u", NULL, &error) < 0) /* this thread */
        errx(1, "%s", error.message);
    ptap_counters_start(counters);
    work();
    ptap_counters_stop(counters);
    if (ptap_counters_read(counters, counts, 2, &error) < 0)
        errx(1, "%s", error.message);
    printf("%" PRIu64 " page faults\n", counts[1].value);
    ptap_counters_close(counters);
    /* clang-format on */
}
