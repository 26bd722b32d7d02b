/* A recording, through all that the reader gives, and on through the writer. */
#include "file/made.h"
#include "fuzz.h"

#include <perftap/writer.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Highly compressed input is slow without being at fault. */
enum { MOST_RECORDS = 20000 };

static volatile uint8_t sink;

static void touch(const void *bytes, size_t size)
{
    if (size > 0)
        sink = ((const uint8_t *)bytes)[0] ^ ((const uint8_t *)bytes)[size - 1];
}

static void touch_text(const char *text)
{
    if (text)
        touch(text, strlen(text) + 1);
}

static int touch_field(const struct ptap_field *field, __attribute__((unused)) void *context)
{
    touch_text(field->name);
    touch(field->data, field->size);
    return 0;
}

static void touch_header(struct ptap_reader *reader)
{
    const struct ptap_metadata *metadata = ptap_reader_metadata(reader);
    touch_text(metadata->hostname);
    for (const char *const *word = metadata->command_line; word && *word; word++)
        touch_text(*word);
    const struct ptap_recorded_event *event;
    for (size_t i = 0; (event = ptap_reader_event(reader, i)); i++) {
        touch_text(ptap_reader_event(reader, event->leader)->name);
        touch_text(event->group_name);
        touch(event->ids, event->id_count * sizeof *event->ids);
    }
    const struct ptap_recorded_build_id *build_id;
    for (size_t i = 0; (build_id = ptap_reader_build_id(reader, i)); i++) {
        touch_text(build_id->filename);
        touch(build_id->bytes, build_id->size);
    }
    for (size_t i = 0; ptap_reader_cpu(reader, i); i++)
        touch(ptap_reader_cpu(reader, i), sizeof(struct ptap_recorded_cpu));
    for (size_t i = 0; ptap_reader_node(reader, i); i++)
        touch_text(ptap_reader_node(reader, i)->cpus);
    for (size_t i = 0; ptap_reader_pmu(reader, i); i++)
        touch_text(ptap_reader_pmu(reader, i)->name);
}

static void read_and_rewrite(int fd, uint32_t flags)
{
    const struct ptap_reader_options reading = {sizeof reading, PTAP_READER_USE_FD | flags, fd, 1};
    const struct ptap_writer_options writing = {
        sizeof writing, PTAP_WRITER_USE_FD | (flags ? PTAP_WRITER_PIPE : 0), memfd_create("to", 0)};
    struct ptap_reader *reader;
    struct ptap_writer *writer = NULL;
    size_t count = 0;
    if (ptap_reader_open(&reader, NULL, &reading, NULL) == 0 &&
        ptap_writer_open(&writer, NULL, &writing, NULL) == 0) {
        ptap_writer_copy_header(writer, reader, NULL);
        const struct ptap_record *record;
        for (; count < MOST_RECORDS && ptap_reader_next(reader, &record, NULL) > 0; count++) {
            ptap_record_visit(record, touch_field, NULL);
            ptap_reader_visit(record, touch_field, NULL);
            ptap_tracepoints_visit(ptap_reader_tracepoints(reader), record, touch_field, NULL);
            ptap_writer_copy_record(writer, reader, record, NULL);
        }
        touch_header(reader);
        ptap_writer_finish(writer, NULL);
    }
    ptap_writer_close(writer);
    ptap_reader_close(reader);
    close(writing.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("from", 0);
    if (pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    read_and_rewrite(fd, 0);
    read_and_rewrite(fd, PTAP_READER_TIME_ORDER);
    close(fd);
    return 0;
}

static void make_records(struct made *records)
{
    struct made raw = {.swapped = records->swapped};
    make(&raw, "dddd", 1, 2, 4 << 16 | 12, 0);
    make_comm(records, "name", 3);
    make_sample(records, 1, 5);
    make_round(records);
    make_raw_sample(records, &raw);
    make_sample(records, 2, 4);
    made_free(&raw);
}

void fuzz_make_seeds(void)
{
    for (unsigned form = 0; form < 16; form++) {
        struct plan plan = {.pipe = form & 1,
                            .data.swapped = form & 2,
                            .two_events = true,
                            .short_longs = (form & 11) == 10};
        struct made records = {.swapped = form & 2};
        plan.features[PTAP_FEATURE_TRACING_DATA].swapped = form & 2;
        if (form & 4)
            plan_features(&plan);
        else
            make_tracing_data(&plan.features[PTAP_FEATURE_TRACING_DATA],
                              "\tfield:u16 pair[1+1];\toffset:4;\tsize:4;\tsigned:0;\n"
                              "\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:1;\n");
        make_records(&records);
        make_compressed(&plan.data, form & 8 ? 83 : 81, &records, 60);
        make_records(&plan.data);
        make_auxtrace(&plan.data, 16);
        struct made made = make_recording(&plan);
        fuzz_add_seed(made.bytes.items, made.bytes.count);
        made_free(&made);
        made_free(&records);
    }
}
