/* The forms of a report on collected regions. Numbers are written in the "C" locale. */
#ifndef METRICS_REGIONS_REPORT_H
#define METRICS_REGIONS_REPORT_H

#include "metrics/regions/regions.h"

/* `specs` has an event of each count. These return false when out of memory. */
typedef bool regions_writer(const struct ptap_regions *regions,
                            const struct ptap_event_spec *const *specs, FILE *stream);

regions_writer ptap_regions_write_table, ptap_regions_write_json;

#endif
