/* What every fuzz target defines. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* Tries one input, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Generates the inputs to start from, and gives each to fuzz_add_seed(). */
void fuzz_make_seeds(void);

void fuzz_add_seed(const void *data, size_t size);

#endif
