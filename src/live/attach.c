/* Attaching to processes that are running. */
#include "base/limits.h"
#include "base/map.h"
#include "live/opener.h"

#include <stdlib.h>

int ptap_opener_attach(struct opener *opener, struct ptap_error *error)
{
    pid_array threads = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < opener->target.pids.count; i++)
        result = ptap_proc_list_threads(opener->target.pids.items[i], &threads, error);
    opener->places = threads.count * MAX(opener->target.cpus.count, 1);
    for (size_t i = 0; result == 0 && i < threads.count; i++)
        if ((result = ptap_opener_add_thread(opener, threads.items[i], error)) == -ESRCH)
            result = 0;
    free(threads.items);
    if (result == 0 && opener->set->threads.count == 0)
        return fail(error, ESRCH, PTAP_REASON_NO_TARGET, "process %d does not exist or has ended",
                    (int)opener->target.pids.items[0]);
    return result;
}
