/* What a reader finds out about a recording's form and state as it goes. */
#ifndef FILE_READ_FINDINGS_H
#define FILE_READ_FINDINGS_H

#include "base/notes.h"

struct findings {
    const char *name; /* Of the file being read. */
    uint32_t *flags;  /* The metadata's. */
    struct notes notes;
    uint64_t damages;
};

/* Notes why a part is left out, after the name and the offset. Fails only out of memory. */
int ptap_findings_add(struct findings *findings, enum ptap_reason reason, uint64_t offset,
                      struct ptap_error *error, const char *format, ...)
    __attribute__((cold, format(printf, 5, 6)));

#define ptap_findings_damage(findings, ...) \
    ptap_findings_add(findings, PTAP_REASON_DAMAGED_FILE, __VA_ARGS__)
#define ptap_findings_limit(findings, ...) \
    ptap_findings_add(findings, PTAP_REASON_LIMIT, __VA_ARGS__)

/* At the end of the recording: says how much damage had no note of its own. */
int ptap_findings_conclude(struct findings *findings, struct ptap_error *error);

#endif
