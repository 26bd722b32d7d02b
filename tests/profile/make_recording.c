/*
 * For the tests of the command: makes perf.data in the current folder from lines of
 * "COUNT EVENT PID TID STACK", or "0 0 PID TID NAME" to start a thread. See synthetic.h.
 */
#include "synthetic.h"

#include <stdlib.h>
#include <string.h>

int main(void)
{
    synthetic_begin(".", 0);
    for (char line[8192]; fgets(line, sizeof line, stdin);) {
        char *at = line;
        line[strcspn(line, "\n")] = '\0';
        struct synthetic_sample sample = {.times = (unsigned)strtoul(at, &at, 10)};
        sample.event = (uint32_t)strtoul(at, &at, 10);
        sample.pid = (uint32_t)strtoul(at, &at, 10);
        sample.tid = (uint32_t)strtoul(at, &at, 10);
        sample.stack = at + 1;
        if (sample.times > 0)
            synthetic_add(sample);
        else
            synthetic_thread(sample.pid, sample.tid, sample.stack);
    }
    synthetic_finish();
    return 0;
}
