/* A set of labels, as text with a line "KEY=VALUE" for each. Values are printable. */
#ifndef FILE_LABELS_H
#define FILE_LABELS_H

#include "base/limits.h"
#include "base/own_records.h"

#include <perftap/error.h>

/*
 * Gives `key` a value, or removes it for NULL. `value` may hold any bytes. The sizes leave out any
 * NUL.
 */
int ptap_labels_set(char labels[LIMIT_LABELS_SIZE], const char *key, size_t key_size,
                    const char *value, size_t value_size, struct ptap_error *error);
/* Sets each of the lines of `text` that is a valid label, as far as there is room. */
void ptap_labels_merge(char labels[LIMIT_LABELS_SIZE], const char *text, size_t size);

/* Whether `labels` has each key of `patterns`, with its value or one that its wildcards match. */
bool ptap_labels_match(const char *labels, const char *patterns);

/* Makes the record that gives a process its labels from `time` on. The pid 0 is every process. */
void ptap_labels_encode(void *room, uint64_t time, uint32_t pid, const char *labels);
/* Returns false for any other record. */
bool ptap_labels_decode(const void *bytes, uint32_t type, size_t size, uint32_t *pid,
                        char labels[LIMIT_LABELS_SIZE]);

enum { LARGEST_LABELS_RECORD = sizeof(struct own_record_head) + 16 + LIMIT_LABELS_SIZE };

#endif
