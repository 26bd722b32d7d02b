/* Turns a record that was written in the other byte order. */
#ifndef RECORD_SWAP_H
#define RECORD_SWAP_H

#include "record/layout.h"

/* Writes `size` native bytes to `native`. It stops at a length that does not fit, which decoding
 * then finds. */
void ptap_swap_record(const struct layout *layout, const uint8_t *foreign, uint8_t *native,
                      size_t size);

#endif
