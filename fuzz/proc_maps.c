/* The /proc files of a process that is attached to. What comes of them must decode. */
#include "fuzz.h"
#include "live/open/existing.h"
#include "support/fake.h"

#include <perftap/decoder.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    fake_file("/proc/7/maps", text);
    fake_file("/proc/7/status", text);
    fake_file("/proc/7/comm", text);
    const struct perf_event_attr attr = {.size = sizeof attr,
                                         .sample_type = PERF_SAMPLE_TID,
                                         .sample_id_all = 1,
                                         .comm = 1,
                                         .mmap = 1,
                                         .mmap2 = 1,
                                         .mmap_data = 1};
    struct existing existing = {.attr = &attr};
    ptap_existing_describe(&existing, &(pid_array){(pid_t[]){7}, 1}, NULL);

    struct ptap_decoder *decoder;
    if (ptap_decoder_open(&decoder, NULL, NULL) < 0 || ptap_decoder_add(decoder, &attr, NULL) < 0)
        abort();
    const struct ptap_record *record;
    for (size_t at = 0; at < existing.bytes.count; at += record->size)
        if (ptap_decoder_decode(decoder, existing.bytes.items + at, existing.bytes.count - at,
                                &record, NULL) < 0)
            abort();
    ptap_decoder_close(decoder);
    free(existing.bytes.items);
    free(text);
    fake_reset(NULL);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char seed[] = "Tgid:\t7\n"
                               "400000-401000 r-xp 00001000 fe:01 1234    /usr/bin/a program\n"
                               "7f0000000000-7f0000001000 rw-s 00000000 00:00 0 \n";
    fuzz_add_seed(seed, sizeof seed - 1);
}
