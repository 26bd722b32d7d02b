/* The options that say how to sample, which trace and record share. */
#ifndef CLI_OPTIONS_SAMPLING_H
#define CLI_OPTIONS_SAMPLING_H

#include "options/options.h"

#include <perftap/sampler.h>

/* -c, -F, --ring-size, -k and -j. Their settings are a `struct ptap_sampler_options`. */
extern const struct option_row rate_rows[];

/* --fields, --side-band and the rest of what goes into records. Likewise. */
extern const struct option_row content_rows[];

/* Exits for wrong usage if they contradict each other. */
void check_sampling(const struct ptap_sampler_options *options);

#endif
