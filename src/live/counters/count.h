#ifndef LIVE_COUNTERS_COUNT_H
#define LIVE_COUNTERS_COUNT_H

#include <perftap/counters.h>

/* The member keeps its name of release 1.0, since bindings for other languages copy it. */
#define count_flags(count) ((count).reserved)

#endif
