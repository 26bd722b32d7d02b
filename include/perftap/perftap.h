/** All of libperftap: counting and sampling through perf_event_open(2). */
#ifndef PERFTAP_PERFTAP_H
#define PERFTAP_PERFTAP_H

#include <perftap/catalog.h>
#include <perftap/clock.h>
#include <perftap/counters.h>
#include <perftap/decoder.h>
#include <perftap/metrics.h>
#include <perftap/regions.h>
#include <perftap/sampler.h>
#include <perftap/text.h>

#endif
