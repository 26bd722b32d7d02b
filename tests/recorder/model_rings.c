#include "recorder/model_rings.h"
#include "support/simulated_ring.h"

static struct simulated_ring rings[MODEL_CPUS];

void model_rings_open(void)
{
    for (size_t cpu = 0; cpu < MODEL_CPUS; cpu++)
        simulated_open(&rings[cpu], 4096, 512 << 10, 0, false);
}

void model_rings_close(void)
{
    for (size_t cpu = 0; cpu < MODEL_CPUS; cpu++)
        simulated_close(&rings[cpu]);
}

struct ptap_ring *model_ring(size_t cpu)
{
    return &rings[cpu].ring;
}

void model_ring_write(size_t cpu, const void *record, size_t size)
{
    if (!simulated_write(&rings[cpu], record, size))
        abort();
}
