/* An inherited event hangs up once its last copy has gone, so one that counts nothing will do. */
#include "run/descendants.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

struct ptap_sampler *watch_descendants(const struct ptap_target *target)
{
    const int cpu = sched_getcpu();
    struct ptap_target on_one_cpu = *target;
    on_one_cpu.cpus = &cpu;
    on_one_cpu.cpu_count = 1;
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .ring_size = (uint64_t)sysconf(_SC_PAGESIZE),
        .target = &on_one_cpu,
    };
    struct ptap_sampler *watch;
    return ptap_sampler_open(&watch, "dummy:u", &options, NULL) < 0 ? NULL : watch;
}

bool descendants_run_on(struct ptap_sampler *watch, int timeout)
{
    const struct ptap_record *record;
    int result = 0;
    while (watch && (result = ptap_sampler_next(watch, &record, timeout, NULL)) > 0)
        continue;
    return result == -EAGAIN || result == -EINTR;
}
