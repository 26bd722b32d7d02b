/* Reads a ring with no sampler: each page fault's distance from the last, which is held in place.
 */
#include <err.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>

struct sample {
    struct perf_event_header header;
    uint64_t address;
};

static struct ptap_error error;

static int check(int result)
{
    if (result < 0)
        errx(1, "%s", error.message);
    return result;
}

static void work(void)
{
    static volatile char memory[1 << 19];
    for (size_t at = 0; at < sizeof memory; at += sizeof memory / 8)
        memory[at] = 1;
}

static void print_control_page(struct ptap_ring *ring)
{
    const struct ptap_control_page *page = ptap_ring_control_page(ring);
    if (page->capabilities & PTAP_PAGE_USER_RDPMC && page->index != 0)
        printf("user space may read this counter's %" PRIu32 " bits\n", page->pmc_width);
    if (page->capabilities & (PTAP_PAGE_USER_TIME | PTAP_PAGE_USER_TIME_ZERO))
        printf("user space may convert the hardware's clock%s\n",
               page->capabilities & PTAP_PAGE_USER_TIME_SHORT ? ", which is short" : "");
}

int main(void)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_ADDR,
                                         .disabled = 1,
                                         .exclude_kernel = 1};
    struct ptap_event *event;
    struct ptap_ring *ring;
    check(ptap_event_open(&event, &attr, 0, -1, NULL, 0, &error));
    check(ptap_ring_open(&ring, event, NULL, &error));
    check(ptap_event_enable(event, 0, &error));
    work();
    check(ptap_event_disable(event, 0, &error));
    print_control_page(ring);

    const struct perf_event_header *record, *last = NULL;
    while (check(ptap_ring_state(ring, &error)) & PTAP_STATE_PENDING) {
        check(ptap_ring_next(ring, &record, &error));
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        if (last)
            printf("%+" PRId64 "\n", (int64_t)(((const struct sample *)record)->address -
                                               ((const struct sample *)last)->address));
        check(ptap_ring_hold(ring, record, &error));
        ptap_ring_release(ring, last);
        last = record;
    }
    ptap_ring_close(ring);
    ptap_event_close(event);
    return last == NULL;
}
