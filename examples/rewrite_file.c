/* Rewrites a recording of any form as an uncompressed file, a compressed one, or in pipe mode. */
#include <err.h>
#include <perftap/writer.h>
#include <string.h>

int main(int argc, char **argv)
{
    struct ptap_writer_options options = {.size = sizeof options};
    struct ptap_reader *reader;
    struct ptap_writer *writer;
    const struct ptap_record *record;
    struct ptap_error error;
    int result;

    if (argc < 3)
        errx(2, "usage: rewrite_file FROM TO [zstd]    (- is a pipe)");
    if (argc > 3 && strcmp(argv[3], "zstd") == 0)
        options.flags = PTAP_WRITER_COMPRESS;

    if (ptap_reader_open(&reader, argv[1], NULL, &error) < 0 ||
        ptap_writer_open(&writer, argv[2], &options, &error) < 0)
        errx(1, "%s", error.message);
    result = ptap_writer_copy_header(writer, reader, &error);
    while (result >= 0 && (result = ptap_reader_next(reader, &record, &error)) > 0)
        result = ptap_writer_copy_record(writer, reader, record, &error);
    if (result >= 0)
        result = ptap_writer_finish(writer, &error);
    ptap_writer_close(writer); /* Without a finish, a file at TO stays as it was. */
    if (result < 0)
        errx(1, "%s", error.message);

    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_reader_note(reader, i)); i++)
        warnx("%s", note->message);
    ptap_reader_close(reader);
    return 0;
}
