/* One request to Pyroscope's ingest API, through libcurl. */
#ifndef AGENT_PUSH_PYROSCOPE_H
#define AGENT_PUSH_PYROSCOPE_H

#include "pprof.h"
#include "settings.h"

struct pyroscope;

struct delivery {
    enum { DELIVERED, DELIVERY_FAILED, DELIVERY_REJECTED } outcome; /* The last is for good. */
    uint64_t retry_after; /* The seconds that the server asks for, or 0. */
    char cause[512];
};

/*
 * Exits for wrong usage. Otherwise returns 0, or says why not and returns the status. A request is
 * given up once now_ns() is past `deadline`.
 */
int open_pyroscope(struct pyroscope **pyroscope, const struct agent_settings *settings,
                   const _Atomic uint64_t *deadline);
void close_pyroscope(struct pyroscope *pyroscope);

struct delivery send_profile(struct pyroscope *pyroscope, const struct pprof_body *body);

#endif
