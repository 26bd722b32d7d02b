/* Two rings of arbitrary bytes, and then steps that move their heads, read, hold and release. */
#include "fuzz.h"
#include "live/sampler/stream.h"
#include "support/simulated_ring.h"
#include "support/wire.h"

enum { RINGS = 2, RING_SIZE = 512, CONTROL_SIZE = sizeof(struct perf_event_mmap_page), SLOTS = 8 };
enum { ORDERED = 1, BACKWARD = 2, OVERWRITE = 4, CALLCHAINS = 8 };
enum step { MOVE_HEAD, READ, HOLD_OR_RELEASE, FLUSH, STEP_KINDS };

static struct simulated_ring simulated[RINGS];
static struct ring_stream stream;
static const struct ptap_record *held[SLOTS];
static volatile uint8_t sink;

static void touch(const struct ptap_record *record)
{
    if ((uintptr_t)record->bytes % WORD != 0)
        abort();
    sink = ((const uint8_t *)record->bytes)[record->size - 1];
}

static void take_step(enum step step, uint8_t argument)
{
    struct ptap_ring *ring = &simulated[argument % RINGS].ring;
    const struct ptap_record **slot = &held[argument % SLOTS];
    struct ptap_error error;
    if (step == MOVE_HEAD) {
        ring->control->data_head += (uint64_t)((int64_t)(int8_t)argument / RINGS * RING_GRAIN);
    } else if (step == READ) {
        const struct ptap_record *record;
        stream.is_read_singly = argument % 2 == 0;
        if (stream_take(&stream, &record))
            touch(record);
        else if (ptap_stream_fill(&stream, &error) > 0)
            touch(stream.batch.records[stream.given++]);
    } else if (step == HOLD_OR_RELEASE && *slot) {
        touch(*slot);
        ptap_holds_release(&stream.holds, *slot);
        *slot = NULL;
    } else if (step == HOLD_OR_RELEASE) {
        ptap_stream_hold(&stream, stream.given ? stream.batch.records[stream.given - 1] : NULL,
                         slot, &error);
    } else {
        if (ring->backward && stream.holds.count == 0) {
            ptap_stream_rewind(&stream);
            ptap_ring_copy_backward(ring);
        }
        ptap_merge_flush(&stream.merge);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, false);
    const uint64_t switches = cursor_u64(&input), start = cursor_u64(&input) / WORD * WORD;
    const uint8_t *contents = cursor_array(&input, RINGS, RING_SIZE);
    if (!contents)
        return 0;
    struct ptap_ring *rings[RINGS];
    for (size_t i = 0; i < RINGS; i++) {
        simulated_open(&simulated[i], CONTROL_SIZE, RING_SIZE, start, switches & BACKWARD);
        memcpy(simulated[i].data, contents + i * RING_SIZE, RING_SIZE);
        rings[i] = &simulated[i].ring;
        rings[i]->overwrite = switches & OVERWRITE;
    }
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_period = 1,
        .sample_id_all = 1,
        .sample_type = PERF_SAMPLE_TIME | (switches & CALLCHAINS ? PERF_SAMPLE_CALLCHAIN : 0U)};
    struct ptap_decoder *decoder;
    stream = (struct ring_stream){0};
    if (ptap_decoder_open(&decoder, NULL, NULL) < 0 || ptap_decoder_add(decoder, &attr, NULL) < 0 ||
        ptap_stream_open(&stream, &(struct stream_request){decoder, switches & ORDERED, UINT32_MAX},
                         NULL) < 0 ||
        ptap_stream_add_ring(&stream, rings[0], NULL) < 0 ||
        ptap_stream_add_ring(&stream, rings[1], NULL) < 0)
        abort();
    memset(held, 0, sizeof held);
    while (cursor_left(&input) > 0) {
        const enum step step = cursor_u8(&input) % STEP_KINDS;
        take_step(step, cursor_u8(&input));
    }
    ptap_stream_close(&stream);
    ptap_decoder_close(decoder);
    for (size_t i = 0; i < RINGS; i++)
        simulated_close(&simulated[i]);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const uint8_t steps[] = {MOVE_HEAD,       126, MOVE_HEAD, 127, FLUSH, 0, READ, 0,
                                    HOLD_OR_RELEASE, 0,   READ,      0,   READ,  0};
    static struct wire wire;
    static struct {
        uint64_t switches, start;
        uint8_t contents[RINGS * RING_SIZE], steps[sizeof steps];
    } seed;
    memcpy(seed.steps, steps, sizeof steps);
    for (; seed.switches < 2ULL * CALLCHAINS; seed.switches++) {
        for (size_t at = 0; at < sizeof seed.contents; at += wire.size) {
            wire_begin(&wire, PERF_RECORD_SAMPLE, 0);
            wire_words(&wire, (uint64_t[]){at, 1, 0}, seed.switches & CALLCHAINS ? 3 : 1);
            memcpy(seed.contents + at, wire.bytes, wire.size);
        }
        fuzz_add_seed(&seed, sizeof seed);
    }
}
