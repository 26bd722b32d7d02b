/* Compiles only if what we declare of libpfm4 agrees with its own headers. */
#include <perfmon/pfmlib.h>

#include "events/kinds/pfm.h"

#define SAME_PLACE(ours, our_member, theirs, their_member) \
    _Static_assert(offsetof(struct ours, our_member) == offsetof(theirs, their_member), #our_member)
#define SAME_VALUE(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)

SAME_VALUE(sizeof(struct libpfm_pmu), PFM_PMU_INFO_ABI0);
SAME_PLACE(libpfm_pmu, size, pfm_pmu_info_t, size);
SAME_PLACE(libpfm_pmu, kind, pfm_pmu_info_t, type);
SAME_PLACE(libpfm_pmu, first_event, pfm_pmu_info_t, first_event);
SAME_VALUE(sizeof(struct libpfm_event), PFM_EVENT_INFO_ABI0);
SAME_PLACE(libpfm_event, size, pfm_event_info_t, size);
SAME_VALUE(sizeof(struct libpfm_attribute), PFM_ATTR_INFO_ABI0);
SAME_PLACE(libpfm_attribute, size, pfm_event_attr_info_t, size);
SAME_PLACE(libpfm_attribute, kind, pfm_event_attr_info_t, type);

SAME_VALUE(LIBPFM_FOR_PERF_EVENT, PFM_OS_PERF_EVENT);
SAME_VALUE(LIBPFM_ALL_LEVELS, PFM_PLM0 | PFM_PLM3 | PFM_PLMH);
SAME_VALUE(LIBPFM_NOT_FOUND, PFM_ERR_NOTFOUND);
SAME_VALUE(LIBPFM_NO_MEMORY, PFM_ERR_NOMEM);
SAME_VALUE(LIBPFM_UNIT_MASK, PFM_ATTR_UMASK);
SAME_VALUE(LIBPFM_OS_GENERIC, PFM_PMU_TYPE_OS_GENERIC);
_Static_assert((int)LIBPFM_MOST_PMUS >= (int)PFM_PMU_MAX, "LIBPFM_MOST_PMUS");
