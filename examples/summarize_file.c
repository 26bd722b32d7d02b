/* Summarizes a perf.data file: where it is from, and how many samples each event has. */
#include <err.h>
#include <inttypes.h>
#include <perftap/reader.h>
#include <stdio.h>

enum { MOST_EVENTS = 1024 };

int main(int argc, char **argv)
{
    static uint64_t samples[MOST_EVENTS];
    uint64_t lost = 0;
    struct ptap_reader *reader;
    const struct ptap_record *record;
    struct ptap_error error;
    int result;

    if (ptap_reader_open(&reader, argc > 1 ? argv[1] : "perf.data", NULL, &error) < 0)
        errx(1, "%s", error.message);
    while ((result = ptap_reader_next(reader, &record, &error)) > 0) {
        if (record->type == PERF_RECORD_SAMPLE && record->event < MOST_EVENTS)
            samples[record->event]++;
        else if (record->type == PERF_RECORD_LOST)
            lost += record->as.lost->lost;
    }
    if (result < 0)
        errx(1, "%s", error.message);

    /* A recording's text may hold any bytes: ptap_text_escape() makes it safe for a terminal. */
    const struct ptap_metadata *metadata = ptap_reader_metadata(reader);
    if (metadata->hostname && metadata->arch)
        printf("recorded on %s (%s)\n", metadata->hostname, metadata->arch);
    const struct ptap_recorded_event *event;
    for (size_t i = 0; i < MOST_EVENTS && (event = ptap_reader_event(reader, i)); i++)
        printf("%" PRIu64 " samples of %s\n", samples[i], event->name);
    printf("%" PRIu64 " records lost\n", lost);

    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_reader_note(reader, i)); i++)
        warnx("%s", note->message);
    ptap_reader_close(reader);
    return 0;
}
