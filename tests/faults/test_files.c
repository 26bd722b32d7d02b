#include "faults/faults.h"
#include "faults/recording.h"
#include "support/test.h"

#include <perftap/writer.h>

static int plain_samples, piped_samples;

static int make_recordings(void **state)
{
    require(enter_temporary_folder(state) == 0);
    assert_ok(plain_samples = write_recording("plain", 0, &error));
    assert_ok(piped_samples =
                  write_recording("piped", PTAP_WRITER_PIPE | PTAP_WRITER_COMPRESS, &error));
    return 0;
}

static int write_with(uint32_t flags, struct ptap_error *problem)
{
    const int samples = write_recording("written", flags, problem);
    faults_end();
    verify(samples < 0 || count_samples("written", NULL, problem) == samples);
    return samples;
}

static int write_a_file(struct ptap_error *problem)
{
    return write_with(PTAP_WRITER_SORTED, problem);
}

static int write_a_compressed_pipe(struct ptap_error *problem)
{
    return write_with(PTAP_WRITER_PIPE | PTAP_WRITER_COMPRESS, problem);
}

static int read_with(const char *path, uint32_t flags, int expected, struct ptap_error *problem)
{
    /* Less than the recording, so that time order spills to a file. */
    enum { ORDER_MEMORY = 64 << 10 };
    const struct ptap_reader_options options = {
        .size = sizeof options, .flags = flags, .order_memory = ORDER_MEMORY};
    const int samples = count_samples(path, &options, problem);
    verify(samples < 0 || samples == expected);
    return samples;
}

static int read_a_file(struct ptap_error *problem)
{
    return read_with("plain", 0, plain_samples, problem);
}

static int read_a_compressed_pipe_by_time(struct ptap_error *problem)
{
    return read_with("piped", PTAP_READER_TIME_ORDER, piped_samples, problem);
}

static int copy_a_recording(struct ptap_error *problem)
{
    struct ptap_reader *reader;
    struct ptap_writer *writer = NULL;
    const struct ptap_record *record;
    int result;
    TRY(ptap_reader_open(&reader, "piped", NULL, problem));
    TRY(ptap_writer_open(&writer, "written", NULL, problem));
    TRY(ptap_writer_copy_header(writer, reader, problem));
    while ((result = ptap_reader_next(reader, &record, problem)) > 0)
        TRY(ptap_writer_copy_record(writer, reader, record, problem));
    TRY(result);
    TRY(ptap_writer_finish(writer, problem));
    faults_end();
    verify(ptap_reader_note(reader, 0) || count_samples("written", NULL, problem) == piped_samples);
done:
    ptap_writer_close(writer);
    ptap_reader_close(reader);
    return result;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SURVIVES(write_a_file),     SURVIVES(write_a_compressed_pipe),
        SURVIVES(read_a_file),      SURVIVES(read_a_compressed_pipe_by_time),
        SURVIVES(copy_a_recording),
    };
    return cmocka_run_group_tests(tests, make_recordings, leave_temporary_folder);
}
