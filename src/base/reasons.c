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
    {PTAP_REASON_NO_SYSTEM_CALL, "no_system_call"},
    {PTAP_REASON_SECURITY_POLICY, "security_policy"},
    {PTAP_REASON_BUSY, "busy"},
    {PTAP_REASON_KERNEL_ONLY, "kernel_only"},
    {PTAP_REASON_NEEDS_CPUS, "needs_cpus"},
    {PTAP_REASON_GROUP, "group"},
    {PTAP_REASON_FILTER, "filter"},
    {PTAP_REASON_COMMAND, "command"},
    {PTAP_REASON_NOT_INHERITED, "not_inherited"},
    {PTAP_REASON_ATTACH_RACE, "attach_race"},
    {PTAP_REASON_NO_PROBE_POINT, "no_probe_point"},
    {PTAP_REASON_NO_DIRECT_READ, "no_direct_read"},
    {PTAP_REASON_UNWATCHED, "unwatched"},
    {PTAP_REASON_DETACHED, "detached"},
    {PTAP_REASON_BREAKPOINT_SLOTS, "breakpoint_slots"},
    {PTAP_REASON_BREAKPOINT_LENGTH, "breakpoint_length"},
    {PTAP_REASON_BREAKPOINT_ALIGNMENT, "breakpoint_alignment"},
    {PTAP_REASON_BREAKPOINT_ACCESS, "breakpoint_access"},
    {PTAP_REASON_ZERO_FREQUENCY, "zero_frequency"},
    {PTAP_REASON_PERIOD_RANGE, "period_range"},
    {PTAP_REASON_REGISTER_MASK, "register_mask"},
    {PTAP_REASON_STACK_SIZE, "stack_size"},
    {PTAP_REASON_STACK_DEPTH, "stack_depth"},
    {PTAP_REASON_BRANCH_TYPE, "branch_type"},
    {PTAP_REASON_TWO_WEIGHTS, "two_weights"},
    {PTAP_REASON_INHERIT_THREAD, "inherit_thread"},
    {PTAP_REASON_INHERIT_READ, "inherit_read"},
    {PTAP_REASON_EXEC_CONFLICT, "exec_conflict"},
    {PTAP_REASON_SIGTRAP_EXEC, "sigtrap_exec"},
    {PTAP_REASON_SIGTRAP_TARGET, "sigtrap_target"},
    {PTAP_REASON_AUX_CONFLICT, "aux_conflict"},
    {PTAP_REASON_AUX_LEADER, "aux_leader"},
    {PTAP_REASON_MEMBER_PINNED, "member_pinned"},
    {PTAP_REASON_MEMBER_MISMATCH, "member_mismatch"},
    {PTAP_REASON_NO_PLACE, "no_place"},

    {PTAP_REASON_MALFORMED_RECORD, "malformed_record"},
    {PTAP_REASON_CORRUPT_RING, "corrupt_ring"},
    {PTAP_REASON_RING_HELD, "ring_held"},

    {PTAP_REASON_NOT_A_RECORDING, "not_a_recording"},
    {PTAP_REASON_DAMAGED_FILE, "damaged_file"},
    {PTAP_REASON_OUT_OF_ORDER, "out_of_order"},

    {PTAP_REASON_NO_SYMBOLS, "no_symbols"},
    {PTAP_REASON_WRONG_BINARY, "wrong_binary"},
    {PTAP_REASON_UNTRUSTED_FILE, "untrusted_file"},
    {PTAP_REASON_UNKNOWN_FUNCTION, "unknown_function"},
    {PTAP_REASON_UNDESCRIBED_CODE, "undescribed_code"},
    {PTAP_REASON_NOT_FETCHED, "not_fetched"},

    {PTAP_REASON_NO_SAMPLES, "no_samples"},
    {PTAP_REASON_OTHER_EVENTS, "other_events"},
    {PTAP_REASON_MISSED_SAMPLES, "missed_samples"},
    {PTAP_REASON_CUT_STACKS, "cut_stacks"},
    {PTAP_REASON_NO_WEIGHT, "no_weight"},
    {PTAP_REASON_NOT_COMPARABLE, "not_comparable"},
    {PTAP_REASON_NO_UNWINDER, "no_unwinder"},
    {PTAP_REASON_UNSAMPLED_TIME, "unsampled_time"},
    {PTAP_REASON_BRIEF_THREADS, "brief_threads"},
    {PTAP_REASON_UNREADABLE_THREADS, "unreadable_threads"},
    {PTAP_REASON_NO_THREAD_TIMES, "no_thread_times"},
    {PTAP_REASON_OTHER_WEIGHT, "other_weight"},
    {PTAP_REASON_IDLE_THREADS, "idle_threads"},
    {PTAP_REASON_DESCENDANTS, "descendants"},
};

const char *ptap_reason_name(uint32_t reason)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].reason == reason)
            return reasons[i].name;
    return NULL;
}
