/* The two forms of `info`. */
#ifndef CLI_COMMANDS_INFO_H
#define CLI_COMMANDS_INFO_H

#include "print/totals.h"

#include <stdbool.h>
#include <stdio.h>

void print_info_text(FILE *stream, struct ptap_reader *reader, const struct totals *totals,
                     bool verbose);
void print_info_json(FILE *stream, struct ptap_reader *reader, const struct totals *totals);

/* The size of a feature, or PTAP_UNKNOWN if the recording lacks it. */
uint64_t feature_size(struct ptap_reader *reader, uint32_t feature);

bool is_big_endian(const struct ptap_metadata *metadata);

#endif
