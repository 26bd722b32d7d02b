/* Recordings for the work to read and write, in a temporary folder. */
#ifndef FAULTS_RECORDING_H
#define FAULTS_RECORDING_H

#include <perftap/reader.h>

enum { RECORDED_FAULTS = 40 };

/* A cmocka set-up and teardown, between which the current folder is a new one. */
int enter_temporary_folder(void **state);
int leave_temporary_folder(void **state);

/* Samples this thread's page faults, with raw stacks, into a file. Returns how many it wrote. */
int write_recording(const char *path, uint32_t writer_flags, struct ptap_error *problem);

/* Reads a recording to its end. Returns its samples, or a failure, which a note counts as. */
int count_samples(const char *path, const struct ptap_reader_options *options,
                  struct ptap_error *problem);

#endif
