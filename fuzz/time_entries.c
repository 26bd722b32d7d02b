/* Records of threads' time. One that decodes must encode to the same entry, and suit a ledger. */
#include "fuzz.h"
#include "recorder/time/ledger.h"

#include <stdlib.h>

static uint64_t words[MOST_TIME_WORDS], words_again[MOST_TIME_WORDS], room[1 << 13];

static int take_shortfall(__attribute__((unused)) void *context, const struct shortfall *shortfall,
                          __attribute__((unused)) struct ptap_error *error)
{
    if (shortfall->cause >= UNSAMPLED_CAUSE_COUNT || shortfall->amount == 0)
        abort();
    return 0;
}

static void try_entry(struct ledger *ledger, const struct time_entry *entry)
{
    const struct perf_event_header *header = (const void *)room;
    struct time_entry again;
    ptap_time_entry_encode(entry, room);
    if (ptap_time_entry_decode(room, header->type, header->size, &again, words_again) != 1 ||
        again.amount != entry->amount || again.names_size != entry->names_size ||
        memcmp(words, words_again, entry->word_count * sizeof *words) != 0)
        abort();
    uint64_t sampled = entry->in_kernel;
    ptap_ledger_enter(ledger, entry, NULL);
    ptap_ledger_add_sample(ledger, entry->tid, &sampled, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ledger ledger = {.take = take_shortfall};
    if (ptap_stacks_open(&ledger.stacks, NULL, NULL) < 0)
        return 0;
    ptap_ledger_add_event(
        &ledger, &(struct perf_event_attr){size % 2 ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
                                           .sample_freq = 999, .freq = 1});
    for (struct perf_event_header header; size >= sizeof header;
         data += header.size, size -= header.size) {
        memcpy(&header, data, sizeof header);
        if (header.size < sizeof header || header.size > size)
            break;
        struct time_entry entry;
        if (ptap_time_entry_decode(data, header.type, header.size, &entry, words) > 0)
            try_entry(&ledger, &entry);
    }
    ptap_ledger_settle(&ledger, NULL);
    ptap_ledger_free(&ledger);
    ptap_stacks_close(ledger.stacks);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char names[] = "futex\0futex_wait";
    const uint64_t callchain[] = {(uint64_t)PERF_CONTEXT_USER, 0x401000};
    size_t size = 0;
    for (unsigned kind = 0; kind < TIME_KIND_COUNT; kind++) {
        const struct time_entry entry = {
            .time = 9000000,
            .span = 5000000,
            .amount = 4000000,
            .in_kernel = 1000000,
            .pid = 7,
            .tid = 8,
            .kind = (uint8_t)kind,
            .flags = TIME_WALL,
            .words = callchain,
            .word_count = 2,
            .names = names,
            .names_size = sizeof names,
        };
        struct perf_event_header *header = (void *)((char *)room + size);
        ptap_time_entry_encode(&entry, header);
        size += header->size;
    }
    fuzz_add_seed(room, size);
}
