/* What a reader finds out about a recording's form and state as it goes. */
#ifndef FILE_FINDINGS_H
#define FILE_FINDINGS_H

#include "base/notes.h"

struct findings {
    const char *name; /* Of the file being read. */
    uint32_t *flags;  /* The metadata's. */
    struct notes notes;
    uint64_t damages;
};

/* Notes damage, after the name and the offset. Fails only out of memory. */
int ptap_findings_damage(struct findings *findings, uint64_t offset, struct ptap_error *error,
                         const char *format, ...) __attribute__((cold, format(printf, 4, 5)));

/* At the end of the recording: says how much damage had no note of its own. */
int ptap_findings_conclude(struct findings *findings, struct ptap_error *error);

#endif
