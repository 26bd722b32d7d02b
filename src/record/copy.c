/* Records that own their bytes. */
#include "record/layout.h"

#include <stdlib.h>

struct copy {
    struct layout layout; /* First, since the record that it starts with stands for the whole. */
    _Alignas(WORD) uint8_t bytes[];
};

int ptap_record_copy(const struct ptap_record *record, const struct ptap_record **copy,
                     struct ptap_error *error)
{
    *copy = NULL;
    struct copy *made = malloc(sizeof *made + record->size);
    if (!made)
        return fail_memory(error);
    memcpy(made->bytes, record->bytes, record->size);
    struct layout *layout = &made->layout;
    ptap_layout_init(layout, record->attr, record->event);

    struct decoded other;
    const bool sample = record->type == PERF_RECORD_SAMPLE;
    const int result =
        sample ? decode_sample(layout, &layout->decoded, made->bytes, record->size, error)
               : ptap_decode_body(layout, &other, made->bytes, error);
    if (result < 0) {
        free(made);
        return result;
    }
    if (!sample)
        ptap_decoded_clone(&layout->decoded, &other.record);
    *copy = &layout->decoded.record;
    return 0;
}

void ptap_record_free(const struct ptap_record *copy)
{
    free((void *)copy);
}
