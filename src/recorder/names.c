/*
 * A reader must have a name before the sample that needs it, and names take least room in large
 * groups. So once a sample has brought a new name, records wait behind it until the next release.
 */
#include "base/error.h"
#include "recorder/store.h"
#include "stacks/stacks.h"

enum { MOST_HELD_BYTES = 1 << 20 };

static int give_to_sink(struct store *store, const void *bytes, struct ptap_error *error)
{
    const struct perf_event_header *header = bytes;
    const struct ptap_record *record;
    const int result =
        ptap_decoder_decode(store->stored_decoder, bytes, header->size, &record, error);
    return result < 0 ? result : store->sink->take(store->sink, record, error);
}

int ptap_store_release(struct store *store, struct ptap_error *error)
{
    struct buffer *held = &store->held;
    int result = 0, found;
    for (const void *names;
         result >= 0 && (found = ptap_keeper_next_record(store->stacks, &names));)
        result = found < 0 ? fail_memory(error) : give_to_sink(store, names, error);
    for (size_t at = 0; result >= 0 && at < held->count;
         at += record_header(held->items + at, false).size)
        result = give_to_sink(store, held->items + at, error);
    held->count = 0;
    return result;
}

int ptap_store_pass_on(struct store *store, const void *bytes, struct ptap_error *error)
{
    struct buffer *held = &store->held;
    if (held->count == 0 && !keeper_has_names(&store->stacks->keeper))
        return give_to_sink(store, bytes, error);
    put_bytes(held, bytes, record_header(bytes, false).size);
    if (held->failed)
        return fail_memory(error);
    return held->count < MOST_HELD_BYTES ? 0 : ptap_store_release(store, error);
}

int ptap_store_tend_names(struct store *store, struct ptap_error *error)
{
    return store->asks_runtimes && ptap_jvms_tend(store->stacks) < 0
               ? fail_memory(error)
               : ptap_store_release(store, error);
}

int ptap_store_settle_names(struct store *store, struct ptap_error *error)
{
    if (store->asks_runtimes && ptap_jvms_settle(store->stacks) < 0)
        return fail_memory(error);
    return ptap_keeper_catch_up(store->stacks, NULL) < 0 ? fail_memory(error)
                                                         : ptap_store_release(store, error);
}

int ptap_store_restart_names(struct store *store, struct ptap_error *error)
{
    return ptap_keeper_start_over(store->stacks) < 0 ? fail_memory(error) : 0;
}

int ptap_store_copied_text(struct store *store, const struct ptap_record *record,
                           struct ptap_error *error)
{
    struct ptap_mmap mapping;
    if (!ptap_copied_text_mapping(store->stacks, record, &mapping))
        return 0;
    struct ptap_record copy = *record;
    copy.type = PERF_RECORD_MMAP2;
    copy.misc =
        PERF_RECORD_MISC_USER | (mapping.build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
    copy.as.mmap = &mapping;
    const size_t event = record->event == PTAP_NO_EVENT ? 0 : record->event;
    const int result = ptap_record_encode(&copy, header_event(&store->header, event)->attr,
                                          store->buffer, sizeof store->buffer, error);
    return result < 0 ? result : ptap_store_pass_on(store, store->buffer, error);
}
