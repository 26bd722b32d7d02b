/* Reading recordings within a test, which runs in a folder of its own. */
#ifndef FILE_READING_H
#define FILE_READING_H

#include "made.h"
#include "support/test.h"

#include <perftap/writer.h>

/* The set-up and tear-down of a group of tests. */
int enter_folder(void **state);
int leave_folder(void **state);

void save_bytes(const char *path, const void *bytes, size_t size);
/* Saves the recording, and frees the plan's parts. Returns its size. */
size_t save_plan(const char *path, struct plan *plan);

struct ptap_reader *open_reader(const char *path, uint32_t flags);
/* The same through a pipe, which a child process fills. */
struct ptap_reader *open_piped(const char *path, uint32_t flags);
/* Also reaps that child. */
void close_reader(struct ptap_reader *reader);

/* Reads up to the next sample, or returns NULL at the end. */
const struct ptap_record *next_sample(struct ptap_reader *reader);
/* Reads to the end. The samples' `ip` must count up from 0. Returns how many there are. */
size_t count_numbered_samples(struct ptap_reader *reader);

/* The reader has exactly one note, which is about damage at `offset`. */
void assert_damage(const struct ptap_reader *reader, uint64_t offset, const char *part);
/* The reader has all that plan_features() stores. */
void assert_planned_features(struct ptap_reader *reader);

#endif
