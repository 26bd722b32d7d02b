/* Has a BPF program filter this thread's page faults, and reads what it sends. It takes root. */
#include "bpf_output.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <perftap/perftap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FAULTS = 10, STRIDE = 1 << 16 };

static void work(void)
{
    static _Alignas(4096) volatile char memory[(FAULTS + 1) * STRIDE];
    for (size_t i = 1; i < sizeof memory / STRIDE; i++)
        memory[i * STRIDE + (i % 2 ? MARKED_OFFSET : 0)] = 1;
}

static struct bpf_object *load(const char *path)
{
    struct bpf_object *object = bpf_object__open(path);
    if (object && bpf_object__load(object) == 0)
        return object;
    if (errno != EPERM && errno != ENOSYS && (object || errno != ENOENT))
        err(1, "cannot load %s", path);
    printf("skipped: cannot load %s, which clang builds and root loads: %s\n", path,
           strerror(errno));
    bpf_object__close(object);
    exit(77);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: bpf_output bpf_output.bpf.o");
    struct bpf_object *object = load(argv[1]);
    const int program = bpf_program__fd(bpf_object__find_program_by_name(object, "on_fault"));

    /* The target is this thread. A map refuses the inherited events of a process or a tree. */
    const struct ptap_sampler_options options = {
        .size = sizeof options, .sample_period = 1, .sample_type = PERF_SAMPLE_RAW};
    struct ptap_sampler *faults, *output;
    struct ptap_error error;
    if (ptap_sampler_open(&output, "bpf-output", &options, &error) < 0 ||
        ptap_sampler_open(&faults, "page-faults:u", &options, &error) < 0 ||
        ptap_event_attach_bpf(ptap_sampler_event(faults, 0), program, &error) < 0)
        errx(1, "%s", error.message);
    const int key = 0, fd = ptap_event_describe(ptap_sampler_event(output, 0))->fd;
    if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "output"), &key, &fd, 0) < 0)
        err(1, "cannot put the event in the map");

    ptap_sampler_start(output);
    ptap_sampler_start(faults);
    work();
    ptap_sampler_stop(faults);

    int count = 0;
    for (const struct ptap_record *record; ptap_sampler_next(output, &record, 0, &error) > 0;) {
        const void *view;
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        if (ptap_sample_raw_view(record->as.sample, &view, sizeof(struct fault),
                                 _Alignof(struct fault), &error) < 0)
            errx(1, "%s", error.message);
        const struct fault *fault = view;
        printf("thread %u touched %#llx\n", fault->tid, (unsigned long long)fault->address);
        count++;
    }
    ptap_sampler_close(faults);
    ptap_sampler_close(output);
    bpf_object__close(object);
    return count < FAULTS / 2 || count >= FAULTS;
}
