/* The sink that writes a recorder's perf.data. */
#ifndef RECORDER_FILE_SINK_H
#define RECORDER_FILE_SINK_H

#include "base/buffer.h"
#include "file/sink.h"

#include <perftap/recorder.h>

struct file_sink {
    struct sink sink;
    struct ptap_writer *writer;
    struct buffer late_names;
    const char *const *command_line; /* The caller's, until the start. */
};

/* `file` is zeroed, and needs closing even if this fails. */
int ptap_file_sink_open(struct file_sink *file, const char *path,
                        const struct ptap_recorder_options *options, struct ptap_error *error);
void ptap_file_sink_close(struct file_sink *file);
/* For a forked child: closes its copy of the descriptor, and leaves the file alone. */
void ptap_file_sink_disown(struct file_sink *file);

#endif
