/* usage: summarize RECORDING */
#include <err.h>
#include <perftap/reader.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct ptap_reader *reader;
    struct ptap_error error;
    if (ptap_reader_open(&reader, argv[argc - 1], NULL, &error) < 0)
        errx(1, "%s", error.message);

    unsigned samples = 0;
    for (const struct ptap_record *record; ptap_reader_next(reader, &record, &error) > 0;)
        samples += record->type == PERF_RECORD_SAMPLE;
    printf("%u samples\n", samples);
    ptap_reader_close(reader);
}
