/* What the BPF program sends, and bpf_output.c reads. */
#ifndef BPF_OUTPUT_H
#define BPF_OUTPUT_H

#include <linux/types.h>

/* The kernel aligns a payload to only 4 bytes. */
struct fault {
    __u64 address;
    __u32 tid;
} __attribute__((packed, aligned(4)));

enum { MARKED_OFFSET = 42 };

#endif
