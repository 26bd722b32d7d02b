/* From what the keeper has found to entries, and from those to records. */
#include "base/own_records.h"
#include "stacks/kept/entries.h"
#include "stacks/stacks.h"

#include <stdlib.h>

/* With one more function of the largest size, an entry still fits a record. */
enum { FULL_ENTRY_SIZE = 32 << 10 };

void ptap_keeper_end_entry(struct keeper *keeper, unsigned tag, bool is_late)
{
    struct buffer *entries = is_late ? &keeper->late.bytes : &keeper->entries.bytes;
    put_number(entries, tag);
    put_sized(entries, keeper->body.items, keeper->body.count);
    entries->failed |= keeper->body.failed;
    keeper->body.count = 0;
}

static int compare_functions(const void *left_item, const void *right_item)
{
    const struct found_function *left = left_item, *right = right_item;
    if (left->module != right->module)
        return left->module < right->module ? -1 : 1;
    return (left->start > right->start) - (left->start < right->start);
}

/* Places and names are kept apart, and in order, since that compresses best. Returns how many. */
static size_t put_functions(struct keeper *keeper, const struct found_function *first, size_t most)
{
    struct buffer *places = &keeper->record;
    size_t count = 0, names_size = 0;
    places->count = 0;
    for (uint64_t end = 0;
         count < most && first[count].module == first->module && first[count].start >= end &&
         places->count + names_size < FULL_ENTRY_SIZE;
         count++) {
        put_number(places, first[count].start - end);
        put_number(places, first[count].size);
        end = first[count].start + first[count].size;
        names_size += first[count].names_size;
    }
    put_number(&keeper->body, first->module);
    put_sized(&keeper->body, places->items, places->count);
    for (size_t i = 0; i < count; i++)
        put_bytes(&keeper->body, keeper->names.items + first[i].names, first[i].names_size);
    ptap_keeper_end_entry(keeper, ENTRY_FUNCTIONS, false);
    return count;
}

static void put_all_functions(struct keeper *keeper)
{
    struct found_function *functions = keeper->functions.items;
    const size_t count = keeper->functions.count;
    if (count > 0)
        qsort(functions, count, sizeof *functions, compare_functions);
    for (size_t done = 0; done < count;)
        done += put_functions(keeper, functions + done, count - done);
    keeper->functions.count = keeper->names.count = 0;
}

/* Returns the size of as many whole entries as fit a record. */
static size_t measure_record(const uint8_t *bytes, size_t size)
{
    struct cursor entries = cursor_over(bytes, MIN(size, LARGEST_OWN_BODY), false);
    size_t whole = 0;
    for (; !entries.failed; cursor_sized(&entries)) {
        whole = (size_t)(entries.at - bytes);
        cursor_number(&entries);
    }
    return whole;
}

static int take_record(struct entry_queue *queue, const char *kind, struct buffer *record)
{
    if (queue->bytes.failed || record->failed)
        return -ENOMEM;
    if (queue->given == queue->bytes.count) {
        queue->given = queue->bytes.count = 0;
        return 0;
    }
    const uint8_t *body = queue->bytes.items + queue->given;
    const size_t size = measure_record(body, queue->bytes.count - queue->given);
    const struct own_record_head head = own_record_head(kind, size);
    record->count = 0;
    put_bytes(record, &head, sizeof head);
    put_bytes(record, body, size);
    put_bytes(record, NULL, head.header.size - sizeof head - size);
    queue->given += size;
    return record->failed ? -ENOMEM : 1;
}

int ptap_keeper_next_record(struct ptap_stacks *stacks, const void **record)
{
    struct keeper *keeper = &stacks->keeper;
    int result = ptap_keeper_name_kernel(stacks);
    if (result < 0)
        return result;
    put_all_functions(keeper);
    if ((result = take_record(&keeper->late, OWN_KIND_LATE_NAMES, &keeper->record)) == 0)
        result = take_record(&keeper->entries, OWN_KIND_NAMES, &keeper->record);
    *record = keeper->record.items;
    return result;
}
