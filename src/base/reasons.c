#include "base/array.h"

#include <perftap/error.h>

static const struct {
    enum ptap_reason reason;
    const char *name;
} reasons[] = {
    {PTAP_REASON_NONE, "none"},
    {PTAP_REASON_SYSTEM, "system"},
    {PTAP_REASON_NO_MEMORY, "no_memory"},
    {PTAP_REASON_INVALID_ARGUMENT, "invalid_argument"},
    {PTAP_REASON_LIMIT, "limit"},

    {PTAP_REASON_SYNTAX, "syntax"},
    {PTAP_REASON_UNKNOWN_EVENT, "unknown_event"},
    {PTAP_REASON_NO_TRACEFS, "no_tracefs"},
    {PTAP_REASON_TRACEFS_DENIED, "tracefs_denied"},
    {PTAP_REASON_BREAKPOINT_RULE, "breakpoint_rule"},
    {PTAP_REASON_NO_LIBPFM, "no_libpfm"},

    {PTAP_REASON_PARANOID, "paranoid"},
    {PTAP_REASON_CAPABILITY, "capability"},
    {PTAP_REASON_SECCOMP, "seccomp"},
    {PTAP_REASON_NO_PMU, "no_pmu"},
    {PTAP_REASON_UNSUPPORTED, "unsupported"},
    {PTAP_REASON_OLD_KERNEL, "old_kernel"},
    {PTAP_REASON_LOCKED_MEMORY, "locked_memory"},
    {PTAP_REASON_SAMPLE_RATE, "sample_rate"},
    {PTAP_REASON_TOO_MANY_FILES, "too_many_files"},
    {PTAP_REASON_NO_TARGET, "no_target"},

    {PTAP_REASON_MALFORMED_RECORD, "malformed_record"},
    {PTAP_REASON_CORRUPT_RING, "corrupt_ring"},
    {PTAP_REASON_RING_HELD, "ring_held"},

    {PTAP_REASON_NOT_A_RECORDING, "not_a_recording"},
    {PTAP_REASON_DAMAGED_FILE, "damaged_file"},

    {PTAP_REASON_NO_SYMBOLS, "no_symbols"},
};

const char *ptap_reason_name(enum ptap_reason reason)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].reason == reason)
            return reasons[i].name;
    return NULL;
}
