/* What sysfs says of a PMU. Errors here have no position, since they know no event text. */
#ifndef EVENTS_PMU_H
#define EVENTS_PMU_H

#include "events/entry.h"
#include "events/names.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

/* These give an empty set where the folder is missing. */
int ptap_pmu_names(struct names *pmus, struct ptap_error *error);
int ptap_pmu_formats(struct names *formats, const char *pmu, struct ptap_error *error);
int ptap_pmu_aliases(struct names *aliases, const char *pmu, struct ptap_error *error);

/* Whether `pmu` exists and has this `type`. */
bool ptap_pmu_has_type(const char *pmu, uint32_t type);

/* Gives the PMU of each type of core on a hybrid CPU, and none on any other. */
int ptap_pmu_hybrid_cores(struct names *cores, struct ptap_error *error);

/* Appends `model` as an event of `pmu`, with that PMU's type and CPUs. */
int ptap_pmu_append(struct ptap_events *events, const char *pmu, const struct event_entry *model,
                    struct ptap_error *error);

/* Makes an event of a core PMU the generic event of this `type` and `config` on those cores. */
void ptap_pmu_make_generic(struct event_entry *entry, uint32_t type, uint64_t config,
                           bool is_hybrid);

/* Puts `value` in the bits that the `format` file of the entry's PMU describes. */
int ptap_pmu_encode(struct event_entry *entry, const char *format, uint64_t value,
                    struct ptap_error *error);

/* Gives an alias's terms, as a string to free. */
int ptap_pmu_read_alias(char **terms, const char *pmu, const char *alias, struct ptap_error *error);

/* Gives an entry the scale and unit of an alias of its PMU. */
int ptap_pmu_read_unit(struct event_entry *entry, const char *alias, struct ptap_error *error);

#endif
