#include "file/read/findings.h"
#include "base/error.h"
#include "base/limits.h"

#include <inttypes.h>
#include <perftap/metadata.h>
#include <stdarg.h>
#include <stdio.h>

int ptap_findings_add(struct findings *findings, enum ptap_reason reason, uint64_t offset,
                      struct ptap_error *error, const char *format, ...)
{
    const bool is_damage = reason == PTAP_REASON_DAMAGED_FILE;
    *findings->flags |= PTAP_RECORDING_PARTIAL;
    if (is_damage && ++findings->damages > LIMIT_DAMAGE_NOTES)
        return 0;
    struct ptap_error note;
    char what[sizeof note.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    ptap_error_set(&note, is_damage ? EBADMSG : E2BIG, reason, offset,
                   "%.200s, at offset %" PRIu64 ": %s", findings->name, offset, what);
    return ptap_notes_add(&findings->notes, &note, error);
}

int ptap_findings_conclude(struct findings *findings, struct ptap_error *error)
{
    if (findings->damages <= LIMIT_DAMAGE_NOTES)
        return 0;
    struct ptap_error note;
    ptap_error_set(&note, EBADMSG, PTAP_REASON_DAMAGED_FILE, 0,
                   "the recording is damaged in %" PRIu64 " more places",
                   findings->damages - LIMIT_DAMAGE_NOTES);
    return ptap_notes_add(&findings->notes, &note, error);
}
