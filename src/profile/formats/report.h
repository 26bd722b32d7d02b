/* What a report as text and as JSON have in common. */
#ifndef PROFILE_FORMATS_REPORT_H
#define PROFILE_FORMATS_REPORT_H

#include "profile/formats/format.h"
#include "profile/views/hot_spots.h"

typedef int table_writer(const struct output *output, const struct stack_group *group,
                         const struct hot_spots *spots, struct ptap_error *error);

/* Calls `write` for each group of stacks that has rows. */
int ptap_output_each_table(const struct output *output, table_writer *write,
                           struct ptap_error *error);

#endif
