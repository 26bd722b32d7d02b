/* The forms of `info`. */
#ifndef CLI_COMMANDS_INFO_H
#define CLI_COMMANDS_INFO_H

#include "print/totals.h"

#include <perftap/series.h>
#include <stdbool.h>
#include <stdio.h>

void print_info_text(FILE *stream, struct ptap_reader *reader, const struct totals *totals,
                     bool verbose);
/* One line, for one of several recordings. */
void print_info_row(FILE *stream, const struct ptap_reader *reader, const struct totals *totals,
                    const struct ptap_series_member *member, bool has_heading);
/* `path` is NULL but for one of several recordings. */
void print_info_json(FILE *stream, struct ptap_reader *reader, const struct totals *totals,
                     const char *path);

/* The size of a feature, or PTAP_UNKNOWN if the recording lacks it. */
uint64_t feature_size(struct ptap_reader *reader, uint32_t feature);

bool is_big_endian(const struct ptap_metadata *metadata);

#endif
