#include "recorder/file_sink.h"
#include "base/options.h"
#include "base/own_records.h"
#include "file/write/writer.h"

#include <stdlib.h>

static struct ptap_writer *writer_of(const struct sink *sink)
{
    return ((const struct file_sink *)sink)->writer;
}

static int start_file(struct sink *sink, const struct header *header, struct ptap_error *error)
{
    const struct file_sink *file = (struct file_sink *)sink;
    const int result = ptap_writer_add_events(file->writer, header, error);
    return result < 0 ? result
                      : ptap_writer_describe_machine(file->writer, file->command_line, error);
}

static int write_record(struct sink *sink, const struct ptap_record *record,
                        struct ptap_error *error)
{
    struct file_sink *file = (struct file_sink *)sink;
    struct cursor late;
    if (own_record_body(record->bytes, record->type, record->size, OWN_KIND_LATE_NAMES, &late) &&
        !file->writer->pipe)
        put_bytes(&file->late_names, late.at, cursor_left(&late));
    return ptap_writer_write(file->writer, record->bytes, error);
}

static int write_build_id(struct sink *sink, const struct ptap_recorded_build_id *id,
                          struct ptap_error *error)
{
    return ptap_writer_add_build_id(writer_of(sink), id->filename, id->bytes, id->size, id->cpumode,
                                    error);
}

static int flush_file(struct sink *sink, struct ptap_error *error)
{
    const int result = ptap_writer_flush(writer_of(sink), error);
    sink->size = ptap_writer_size(writer_of(sink));
    return result;
}

static int finish_file(struct sink *sink, struct ptap_error *error)
{
    /* Where they cannot be had in the header too, the records still have them. */
    const struct buffer *late = &((struct file_sink *)sink)->late_names;
    if (late->count > 0 && !late->failed)
        ptap_writer_set_feature(writer_of(sink), FEATURE_LATE_NAMES, late->items, late->count,
                                NULL);
    const int result = ptap_writer_finish(writer_of(sink), error);
    sink->size = ptap_writer_size(writer_of(sink));
    return result;
}

int ptap_file_sink_open(struct file_sink *file, const char *path,
                        const struct ptap_recorder_options *options, struct ptap_error *error)
{
    file->sink = (struct sink){start_file, write_record, write_build_id, flush_file, finish_file};
    file->command_line = options->command_line;
    struct ptap_writer_options wanted;
    const int result =
        ptap_options_copy(&wanted, sizeof wanted, options->writer, "options.writer", error);
    wanted.size = sizeof wanted;
    wanted.flags |= PTAP_WRITER_SORTED;
    return result < 0 ? result : ptap_writer_open(&file->writer, path, &wanted, error);
}

void ptap_file_sink_close(struct file_sink *file)
{
    ptap_writer_close(file->writer);
    free(file->late_names.items);
}

void ptap_file_sink_disown(struct file_sink *file)
{
    if (file->writer)
        ptap_destination_finish(&file->writer->destination, NULL);
}
