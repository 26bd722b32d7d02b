/* What fell short in a recording, and what to do about it. */
#include "recorder/recorder.h"
#include "stacks/runtimes/runtimes.h"

#include <inttypes.h>
#include <stdio.h>

/* Each fills `note` and returns true if it has something to say. */
typedef bool advice(struct ptap_error *note, const struct ptap_recorder *recorder);

static bool leaves_out_descendants(const struct ptap_recorder *recorder)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_notes_at(&recorder->notes, i)); i++)
        if (note->reason == PTAP_REASON_DESCENDANTS)
            return true;
    return false;
}

static bool on_emptiness(struct ptap_error *note, const struct ptap_recorder *recorder)
{
    const uint64_t cpu = recorder->totals.cpu_time;
    char ran[128];
    snprintf(ran, sizeof ran, "the target ran for %.3f s, %s", (double)cpu / 1e9,
             recorder->store.time.ledger.period ? "all of it where no sample fell"
                                                : "and met the event too seldom, or never");
    ptap_error_set(note, 0, PTAP_REASON_NO_SAMPLES, 0, "there are no samples: %s",
                   recorder->totals.time == 0 && recorder->schedule.begin &&
                           (recorder->schedule.delay || recorder->schedule.is_paused)
                       ? "the recording ended within its delay or pause"
                   : leaves_out_descendants(recorder)
                       ? "the work may be in the descendants that are left out"
                   : cpu == PTAP_UNKNOWN ? "nothing ran for long enough, or met the event"
                   : cpu == 0            ? "the target was idle"
                                         : ran);
    return recorder->totals.samples == 0 && recorder->totals.lost == 0 &&
           !ptap_detachments_count(&recorder->store.detachments);
}

static bool on_loss(struct ptap_error *note, const struct ptap_recorder *recorder)
{
    const bool copies_stacks = recorder->store.call_graph == PTAP_CALL_GRAPH_DWARF ||
                               recorder->store.call_graph == PTAP_CALL_GRAPH_OFFLINE;
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "samples came faster than they could be read, so the shares may be off; take "
                   "fewer%s or make the rings larger",
                   copies_stacks ? ", copy less of each stack," : "");
    return recorder->totals.lost > 0;
}

static bool on_skipped_ticks(struct ptap_error *note, const struct ptap_recorder *recorder)
{
    ptap_error_set(note, 0, PTAP_REASON_SAMPLE_RATE, 0,
                   "the kernel's timer could not keep this rate and skipped %" PRIu64
                   " ticks, which it added to the periods of the next samples; for samples of "
                   "equal weight, take fewer",
                   recorder->skipped_ticks);
    return recorder->skipped_ticks > 0 && recorder->skipped_ticks != PTAP_UNKNOWN;
}

static bool on_side_band(struct ptap_error *note, const struct ptap_recorder *recorder)
{
    const uint64_t lost = recorder->totals.lost_side_band;
    if (lost == PTAP_UNKNOWN)
        ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                       "records of threads and mappings may be among the lost, so names may be "
                       "missing or wrong");
    else
        ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                       "records of threads and mappings were lost too (%" PRIu64
                       "), so names may be missing or wrong",
                       lost);
    return lost == PTAP_UNKNOWN ? recorder->totals.lost > 0 : lost > 0;
}

static bool on_throttling(struct ptap_error *note, const struct ptap_recorder *recorder)
{
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the kernel throttled sampling, so the shares may be off; take fewer samples, "
                   "or raise kernel.perf_event_max_sample_rate");
    return recorder->totals.throttles > 0;
}

/* Returns NULL where the user can do nothing about the cause. */
static const char *remedy_for(enum ptap_stack_end end, const struct ptap_recorder *recorder)
{
    const struct perf_event_attr *attr =
        ptap_events_at(ptap_sampler_events(recorder->sampler), 0)->attr;
    const bool follows_frame_pointers = recorder->store.call_graph == PTAP_CALL_GRAPH_FP;
    switch (end) {
    case PTAP_STACK_CUT_DEPTH:
        return follows_frame_pointers ? "raise kernel.perf_event_max_stack, or unwind by DWARF"
                                      : NULL;
    case PTAP_STACK_CUT_WINDOW:
        return attr->sample_stack_user < DEFAULT_STACK_WINDOW
                   ? "copy more of it, up to 63 KiB"
                   : "the kernel copies no more, so build with -fno-omit-frame-pointer";
    case PTAP_STACK_CUT_NO_BINARY:
        return "keep the binaries in place and readable while they run";
    case PTAP_STACK_CUT_NO_RULE:
        return follows_frame_pointers
                   ? "build with -fno-omit-frame-pointer, or unwind by DWARF"
                   : "build that code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer";
    case PTAP_STACK_CUT_JIT:
        return "have the runtime keep one, as Java does with -XX:+PreserveFramePointer";
    default:
        return NULL;
    }
}

/* Any program has a few such stacks, as in an exec, and the totals have those. */
static bool on_cut_stacks(struct ptap_error *note, const struct ptap_recorder *recorder)
{
    enum { ONE_IN = 100 };
    const struct store *store = &recorder->store;
    unsigned commonest = 0;
    for (unsigned i = 1; i < CUT_CAUSE_COUNT; i++)
        commonest = store->cut_causes[i] > store->cut_causes[commonest] ? i : commonest;
    const enum ptap_stack_end end = PTAP_STACK_CUT + commonest;
    const char *cause = ptap_stack_end_text(end), *remedy = remedy_for(end, recorder);
    ptap_error_set(note, 0, PTAP_REASON_CUT_STACKS, 0, "the commonest cause of a cut stack: %s; %s",
                   cause ? cause : "unknown", remedy ? remedy : "their inner frames still count");
    return recorder->totals.cut * ONE_IN > recorder->totals.samples;
}

int ptap_recorder_advise(struct ptap_recorder *recorder, struct ptap_error *error)
{
    static advice *const all_advice[] = {on_emptiness, on_loss,       on_skipped_ticks,
                                         on_side_band, on_throttling, on_cut_stacks};
    int result = ptap_detachments_tell(&recorder->store.detachments, &recorder->notes, error);
    for (size_t i = 0; result >= 0 && i < COUNT_OF(all_advice); i++) {
        struct ptap_error note;
        if (all_advice[i](&note, recorder))
            result = ptap_notes_add(&recorder->notes, &note, error);
    }
    if (result >= 0)
        result = ptap_totals_advise(&recorder->store.time.totals, &recorder->notes, error);
    if (result >= 0)
        result = MIN(ptap_runtimes_advise(recorder->store.stacks, &recorder->notes, error), 0);
    const struct ptap_error *note;
    for (size_t i = 0; result >= 0 && (note = ptap_stacks_note(recorder->store.stacks, i)); i++)
        result = ptap_notes_add(&recorder->notes, note, error);
    return result;
}
