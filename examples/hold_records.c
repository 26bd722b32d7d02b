/* Keeps the three samples with the highest addresses, without copying any. */
#include <err.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <stdio.h>

enum { KEPT = 3, BATCH = 16 };

static void work(void)
{
    static volatile char memory[1 << 20];
    for (size_t i = 0; i < 100; i++)
        memory[i * 7919 * 37 % sizeof memory] = 1;
}

static uint64_t address_of(const struct ptap_record *record)
{
    return record ? record->body.sample->addr : 0;
}

/* Releases come in any order. The ring is free again up to the oldest record that is held. */
static void keep_if_high(struct ptap_sampler *sampler, const struct ptap_record *record,
                         const struct ptap_record *kept[KEPT])
{
    size_t lowest = 0;
    for (size_t i = 1; i < KEPT; i++)
        lowest = address_of(kept[i]) < address_of(kept[lowest]) ? i : lowest;
    if (record->type != PERF_RECORD_SAMPLE || address_of(record) <= address_of(kept[lowest]))
        return;
    ptap_sampler_release(sampler, kept[lowest]);
    struct ptap_error error;
    if (ptap_sampler_hold_record(sampler, record, &kept[lowest], &error) < 0)
        errx(1, "%s", error.message);
}

int main(void)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR};
    struct ptap_sampler *sampler;
    struct ptap_error error;
    if (ptap_sampler_open(&sampler, "page-faults:u", &options, &error) < 0)
        errx(1, "%s", error.message);
    ptap_sampler_start(sampler);
    work();
    ptap_sampler_stop(sampler);

    const struct ptap_record *batch[BATCH], *kept[KEPT] = {NULL};
    for (int count; (count = ptap_sampler_next_batch(sampler, batch, BATCH, 0, &error)) > 0;)
        for (int i = 0; i < count; i++)
            keep_if_high(sampler, batch[i], kept);
    for (size_t i = 0; i < KEPT; i++)
        printf("%#" PRIx64 "\n", address_of(kept[i]));
    const int status = kept[KEPT - 1] == NULL;
    ptap_sampler_close(sampler);
    return status;
}
