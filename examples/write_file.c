/* Samples its own page faults into a perf.data file. */
#include <err.h>
#include <perftap/sampler.h>
#include <perftap/writer.h>
#include <stdlib.h>

static void work(void)
{
    enum { SIZE = 4 << 20 };
    volatile char *memory = malloc(SIZE);
    for (size_t i = 0; memory && i < SIZE; i += 1024)
        memory[i] = 1;
    free((char *)memory);
}

int main(int argc, char **argv)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .side_band = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP, /* For names and symbols. */
    };
    struct ptap_sampler *sampler;
    struct ptap_writer *writer;
    const struct ptap_record *record;
    struct ptap_error error;

    if (ptap_sampler_open(&sampler, "page-faults:u", &options, &error) < 0 ||
        ptap_writer_open(&writer, argc > 1 ? argv[1] : "perf.data", NULL, &error) < 0)
        errx(1, "%s", error.message);
    ptap_sampler_start(sampler);
    work();
    ptap_sampler_stop(sampler);

    int result = ptap_writer_add_sampler(writer, sampler, &error);
    if (result >= 0)
        result = ptap_writer_describe_machine(writer, (const char *const *)argv, &error);
    while (result >= 0 && ptap_sampler_next(sampler, &record, 0, &error) > 0)
        result = ptap_writer_write(writer, record->bytes, &error);
    if (result >= 0)
        result = ptap_writer_finish(writer, &error);
    ptap_writer_close(writer);
    ptap_sampler_close(sampler);
    if (result < 0)
        errx(1, "%s", error.message);
    return 0;
}
