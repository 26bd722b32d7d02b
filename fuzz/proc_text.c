/* The text of /proc and /sys that resolving a target and explaining a refusal read. */
#include "fuzz.h"
#include "live/open/target.h"
#include "live/refusal/refusal.h"
#include "support/fake.h"

#include <stdlib.h>

static const char *const paths[] = {
    "/proc/7/stat",
    "/proc/7/task/7/stat",
    "/proc/7/status",
    "/proc/7/cmdline",
    "/proc/thread-self/status",
    "/proc/self/uid_map",
    "/proc/self/mounts",
    "/proc/sys/kernel/perf_event_paranoid",
    "/sys/devices/system/cpu/online",
};

static void resolve(struct ptap_target given)
{
    struct target target;
    given.size = sizeof given;
    ptap_target_resolve(&target, &given, &(struct ptap_error){0});
    ptap_target_close(&target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    fake_folder("/proc");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        fake_file(paths[i], text);
    free(text);

    pid_t pid = 7;
    struct ptap_error error;
    ptap_processes_find("name", NULL, 0, &error);
    ptap_processes_find("a-very-long-name-of-a-program", NULL, 0, &error);
    ptap_proc_has_run(pid);
    resolve((struct ptap_target){.scope = PTAP_SCOPE_TREE, .pids = &pid, .pid_count = 1});
    resolve((struct ptap_target){.scope = PTAP_SCOPE_CPUS, .cpus = &pid, .cpu_count = 1});
    resolve((struct ptap_target){.scope = PTAP_SCOPE_CGROUP, .cgroup = "job"});
    struct opening opening = ptap_event_dummy("dummy");
    opening.pid = pid;
    ptap_refusal_of_rights(&opening, EACCES, &error);
    fake_reset(NULL);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "7 (name) Z 1 7 7 0 -1 0 0 0 0 0 5 6\nThreads:\t2\nTgid:\t7\nUid:\t1\nCapEff:\t00\n",
        ("7 (a-very-long-nam) R 1 7 7 0 -1 0 0 0 0 0 0 0\nvoluntary_ctxt_switches:\t0\n"
         "nonvoluntary_ctxt_switches:\t0\n"),
        "0-3,7\n",
        "0\nnone /a\\040b cgroup rw,perf_event 0 0\nnone /c cgroup2 rw 0 0\n",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_add_seed(seeds[i], strlen(seeds[i]));
}
