/* Reads each input as the names that a recording keeps, and then names some frames by them. */
#include "fuzz.h"
#include "stacks/stacks.h"

#include <stdlib.h>

enum { PID = 7, BASE = 0x10000 };

static void name_frames(struct ptap_stacks *stacks, uint64_t time)
{
    const uint64_t callchain[] = {(uint64_t)PERF_CONTEXT_KERNEL,
                                  0x11,
                                  (uint64_t)PERF_CONTEXT_USER,
                                  BASE + 0x11,
                                  BASE + 0x31,
                                  2 * BASE + 1};
    const struct ptap_sample sample = {.callchain = callchain,
                                       .callchain_count = COUNT_OF(callchain)};
    const struct ptap_record record = {.type = PERF_RECORD_SAMPLE,
                                       .fields = PERF_SAMPLE_CALLCHAIN,
                                       .pid = PID,
                                       .tid = PID,
                                       .time = time,
                                       .as.sample = &sample};
    const struct ptap_stack *stack;
    if (ptap_stacks_unwind(stacks, &record, &stack, NULL) < 0)
        abort();
    for (size_t i = 0; i < stack->count; i++) {
        const struct ptap_frame *frame;
        if (ptap_stacks_frame(stacks, stack->frames[i], &frame, NULL) < 0 ||
            frame->symbol_offset > frame->offset || !frame->symbol != !frame->function)
            abort();
    }
}

static void map(struct ptap_stacks *stacks, uint64_t address, const char *path)
{
    const struct ptap_mmap mapping = {PID, PID, address, BASE, 0, path};
    const struct ptap_record record = {
        .type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_USER, .time = 2, .as.mmap = &mapping};
    if (ptap_stacks_feed(stacks, &record, NULL) < 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The paths lead nowhere. */
    const struct ptap_stacks_options options = {sizeof options, PTAP_STACKS_LINES,
                                                .sysroot = "/proc/self/ns",
                                                .kallsyms = "/proc/self/comm"};
    struct ptap_stacks *stacks;
    if (ptap_stacks_open(&stacks, &options, NULL) < 0)
        abort();
    for (uint64_t time = 3; time < 5; time++) {
        if (ptap_kept_read(stacks, cursor_over(data, size, false)) < 0)
            abort();
        map(stacks, BASE, "/a");
        map(stacks, 2 * (uint64_t)BASE, "//anon");
        name_frames(stacks, time);
    }
    ptap_stacks_close(stacks);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char entries[] = "\1\22\1\1/a\0\0\0\0\0\0\2id\11\11\0\177\0"
                                  "\2\21\1\4\20\20\20\10_Z1fv\0a.c\0\0"
                                  "\1\34\2\2[kernel.kallsyms]\0\0\0\0\0\0\0\0\0"
                                  "\2\7\2\2\20\20k\0\0"
                                  "\3\11\7\1\3\200\200\10\20j";
    fuzz_add_seed(entries, sizeof entries);
}
