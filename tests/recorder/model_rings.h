/* The rings of a simulated machine. They are apart since the two libraries' private headers clash.
 */
#ifndef RECORDER_MODEL_RINGS_H
#define RECORDER_MODEL_RINGS_H

#include <perftap/ring.h>

enum { MODEL_CPUS = 128 };

void model_rings_open(void);
void model_rings_close(void);
struct ptap_ring *model_ring(size_t cpu);
/* Aborts if there is no room. */
void model_ring_write(size_t cpu, const void *record, size_t size);

#endif
