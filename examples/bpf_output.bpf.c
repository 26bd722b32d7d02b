/* Runs at each page fault, and sends on those at a certain offset in their page. */
#include "bpf_output.h"

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_helpers.h>

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(int));
    __uint(value_size, sizeof(int));
    __uint(max_entries, 1);
} output SEC(".maps");

int on_fault(struct bpf_perf_event_data *sample);

SEC("perf_event") int on_fault(struct bpf_perf_event_data *sample)
{
    struct fault fault = {sample->addr, (__u32)bpf_get_current_pid_tgid()};
    if (fault.address % 4096 == MARKED_OFFSET)
        bpf_perf_event_output(sample, &output, 0, &fault, sizeof fault);
    return 0;
}

char program_license[] SEC("license") = "Dual MIT/GPL";
