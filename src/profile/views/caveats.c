#include "profile/views/caveats.h"
#include "base/clock.h"
#include "profile/views/label.h"

#include <inttypes.h>

/* Each fills `note` and returns true if it has something to say. */
typedef bool caveat(struct ptap_error *note, const struct samples *samples,
                    const struct sampled_event *shown);

static bool is_shown(const struct sampled_event *event, const struct sampled_event *shown)
{
    return shown ? event == shown : event->wanted;
}

static bool say_why_empty(struct ptap_error *note, const struct samples *samples,
                          const struct sampled_event *shown)
{
    const struct selection *selection = &samples->selection;
    if (shown || ptap_selection_choose(selection))
        return false;
    uint64_t seen = 0;
    for (size_t i = 0; i < selection->events.count; i++)
        seen += selection->events.items[i].wanted ? selection->events.items[i].seen : 0;
    if (selection->events.count == 0)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has no samples; the target may have been idle, or too brief "
                       "for the sampling rate");
    else if (seen == 0)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has no samples of %s", selection->event_name);
    else
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "no samples pass the filters on process, thread and time; the recording has "
                       "%s, from %" PRIu64 ".%06" PRIu64 " to %" PRIu64 ".%06" PRIu64 " s",
                       ptap_label_number(seen).text, selection->first_time / NS_PER_SECOND,
                       selection->first_time % NS_PER_SECOND / 1000,
                       selection->last_time / NS_PER_SECOND,
                       selection->last_time % NS_PER_SECOND / 1000);
    return true;
}

static bool name_other_events(struct ptap_error *note, const struct samples *samples,
                              const struct sampled_event *shown)
{
    enum { ROOM_FOR_NAMES = 240 };
    const struct selection *selection = &samples->selection;
    char others[sizeof note->message] = "";
    size_t used = 0, unnamed = 0;
    for (size_t i = 0; i < selection->events.count; i++) {
        const struct sampled_event *event = &selection->events.items[i];
        if (is_shown(event, shown))
            continue;
        if (used >= ROOM_FOR_NAMES) {
            unnamed++;
            continue;
        }
        used +=
            (size_t)snprintf(others + used, sizeof others - used, "%s%.60s (%s)", used ? ", " : "",
                             event->totals.event, ptap_label_number(event->seen).text);
    }
    if (used == 0)
        return false;
    if (unnamed > 0)
        snprintf(others + used, sizeof others - used, " and %zu more", unnamed);
    ptap_error_set(note, 0, PTAP_REASON_OTHER_EVENTS, 0,
                   "showing %.60s; the recording also has samples of %s",
                   shown ? shown->totals.event : selection->event_name, others);
    return true;
}

static bool tell_of_loss(struct ptap_error *note, const struct samples *samples,
                         const struct sampled_event *shown)
{
    (void)shown;
    const uint64_t lost = hits_lost(&samples->hits);
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the recording lost %s of its records, so the shares may be off; record with a "
                   "larger ring or a lower rate",
                   ptap_label_number(lost).text);
    return lost > 0;
}

static bool tell_of_throttling(struct ptap_error *note, const struct samples *samples,
                               const struct sampled_event *shown)
{
    (void)shown;
    const uint64_t throttles = samples->hits.throttles;
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the kernel throttled sampling %s time%s, so the shares may be off; record at a "
                   "lower rate",
                   ptap_label_number(throttles).text, throttles == 1 ? "" : "s");
    return throttles > 0;
}

static bool tell_of_cut_stacks(struct ptap_error *note, const struct samples *samples,
                               const struct sampled_event *shown)
{
    uint64_t cut = 0, taken = 0;
    for (size_t i = 0; i < samples->selection.events.count; i++) {
        const struct sampled_event *event = &samples->selection.events.items[i];
        if (is_shown(event, shown)) {
            cut += event->totals.cut;
            taken += event->totals.samples;
        }
    }
    unsigned commonest = 0;
    for (unsigned i = 1; i < CUT_CAUSES; i++)
        if (samples->cut_causes[i] > samples->cut_causes[commonest])
            commonest = i;
    const char *cause = commonest > 0 ? ptap_stack_end_text(PTAP_STACK_CUT + commonest) : NULL;
    ptap_error_set(
        note, 0, PTAP_REASON_CUT_STACKS, 0,
        "%s of %s stacks (%.1f%%) lack their outer frames and are marked [cut short]%s%s",
        ptap_label_number(cut).text, ptap_label_number(taken).text, percent(cut, taken),
        cause ? "; the commonest cause: " : "", cause ? cause : "");
    return cut > 0;
}

static bool tell_of_nameless_jit(struct ptap_error *note, const struct samples *samples,
                                 const struct sampled_event *shown)
{
    (void)shown;
    ptap_error_set(note, 0, PTAP_REASON_NO_SYMBOLS, 0,
                   "JIT code has no names; have its runtime write /tmp/perf-PID.map or a jitdump, "
                   "as node --perf-basic-prof does");
    return samples->namer.has_jit && !samples->namer.has_jit_names;
}

int ptap_caveats_note(struct notes *notes, const struct samples *samples,
                      const struct sampled_event *shown, struct ptap_error *error)
{
    static caveat *const caveats[] = {say_why_empty,      name_other_events,  tell_of_loss,
                                      tell_of_throttling, tell_of_cut_stacks, tell_of_nameless_jit};
    const struct hits *hits = &samples->hits;
    const struct ptap_error *theirs;
    int result = 0;
    for (size_t i = 0; result >= 0 && (theirs = ptap_reader_note(hits->reader, i)); i++)
        result = ptap_notes_add(notes, theirs, error);
    for (size_t i = 0; result >= 0 && i < COUNT_OF(caveats); i++) {
        struct ptap_error note;
        if (caveats[i](&note, samples, shown))
            result = ptap_notes_add(notes, &note, error);
    }
    for (size_t i = 0; result >= 0 && (theirs = ptap_stacks_note(hits->stacks, i)); i++)
        result = ptap_notes_add(notes, theirs, error);
    return result;
}
