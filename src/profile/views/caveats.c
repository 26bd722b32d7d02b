#include "profile/views/caveats.h"
#include "base/clock.h"
#include "profile/views/label.h"
#include "profile/views/missing_names.h"

#include <inttypes.h>

/* Each fills `note` and returns true if it has something to say. */
typedef bool caveat(struct ptap_error *note, const struct caveat_subject *subject);

static bool say_why_empty(struct ptap_error *note, const struct caveat_subject *subject)
{
    const struct model *model = subject->model;
    if (ptap_model_first_event(model) != NO_ROW)
        return false;
    uint64_t seen = 0;
    for (size_t i = 0; i < model->events.count; i++)
        seen += model->events.items[i].is_wanted ? model->events.items[i].seen : 0;
    const uint64_t first = model->facts.first_skipped, last = model->facts.last_skipped;
    if (model->events.count == 0 && model->facts.unsampled.cpu > 0)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has no samples, though its threads ran for %s",
                       ptap_label_time(model->facts.unsampled.cpu).text);
    else if (model->events.count == 0 && model->facts.only_counts)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has counts and no samples; `perf stat report` shows them");
    else if (model->events.count == 0)
        ptap_error_set(
            note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
            "the recording has no samples; sampling may never have started, or the target "
            "may have been idle or too brief for the rate");
    else if (seen == 0)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has no samples of %s", subject->asked_event);
    else
        ptap_error_set(
            note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
            "no samples pass the filters on process, thread, label and time; the recording has "
            "%s, from %" PRIu64 ".%06" PRIu64 " to %" PRIu64 ".%06" PRIu64 " s",
            ptap_label_number(seen).text, first / NS_PER_SECOND, first % NS_PER_SECOND / 1000,
            last / NS_PER_SECOND, last % NS_PER_SECOND / 1000);
    return true;
}

static bool name_other_events(struct ptap_error *note, const struct caveat_subject *subject)
{
    enum { ROOM_FOR_NAMES = 240 };
    const struct model *model = subject->model;
    char others[sizeof note->message] = "";
    size_t used = 0, unnamed = 0;
    for (size_t i = 0; i < model->events.count; i++) {
        const struct model_event *event = &model->events.items[i];
        if (caveat_shows(subject, i))
            continue;
        if (used >= ROOM_FOR_NAMES) {
            unnamed++;
            continue;
        }
        used +=
            (size_t)snprintf(others + used, sizeof others - used, "%s%.60s (%s)", used ? ", " : "",
                             event->name, ptap_label_number(event->seen).text);
    }
    if (used == 0)
        return false;
    if (unnamed > 0)
        snprintf(others + used, sizeof others - used, " and %zu more", unnamed);
    ptap_error_set(
        note, 0, PTAP_REASON_OTHER_EVENTS, 0, "showing %.60s; the recording also has samples of %s",
        subject->shown != NO_ROW ? model->events.items[subject->shown].name : subject->asked_event,
        others);
    return true;
}

static bool tell_of_loss(struct ptap_error *note, const struct caveat_subject *subject)
{
    const uint64_t lost = model_lost(subject->model);
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the recording lost %s of its records, so the shares may be off; record with a "
                   "larger ring or a lower rate",
                   ptap_label_number(lost).text);
    return lost > 0;
}

static bool tell_of_throttling(struct ptap_error *note, const struct caveat_subject *subject)
{
    const uint64_t throttles = subject->model->facts.throttles;
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the kernel throttled sampling %s time%s, so the shares may be off; record at a "
                   "lower rate",
                   ptap_label_number(throttles).text, throttles == 1 ? "" : "s");
    return throttles > 0;
}

static bool tell_of_cut_stacks(struct ptap_error *note, const struct caveat_subject *subject)
{
    uint64_t cut = 0, taken = 0;
    const struct model *model = subject->model;
    for (size_t i = 0; i < model->events.count; i++) {
        if (caveat_shows(subject, i)) {
            cut += model->events.items[i].cut;
            taken += model->events.items[i].total.samples;
        }
    }
    unsigned commonest = 0;
    for (unsigned i = 1; i < CUT_CAUSES; i++)
        if (model->facts.cut_causes[i] > model->facts.cut_causes[commonest])
            commonest = i;
    const char *cause = commonest > 0 ? ptap_stack_end_text(PTAP_STACK_CUT + commonest) : NULL;
    ptap_error_set(
        note, 0, PTAP_REASON_CUT_STACKS, 0,
        "%s of %s stacks (%.1f%%) lack their outer frames and are marked [cut short]%s%s",
        ptap_label_number(cut).text, ptap_label_number(taken).text, percent(cut, taken),
        cause ? "; the commonest cause: " : "", cause ? cause : "");
    return cut > 0;
}

static bool tell_of_nameless_jit(struct ptap_error *note, const struct caveat_subject *subject)
{
    ptap_error_set(note, 0, PTAP_REASON_NO_SYMBOLS, 0,
                   "JIT code has no names; have its runtime write /tmp/perf-PID.map or a jitdump");
    bool has_jit = false;
    for (size_t i = 0; i < subject->model->functions.count; i++) {
        const struct model_function *function = &subject->model->functions.items[i];
        if (function->kind == PTAP_PROFILE_FRAME_JIT && *function->symbol)
            return false;
        has_jit |= function->kind == PTAP_PROFILE_FRAME_JIT;
    }
    return has_jit && !subject->has_told_of_runtime && !subject->has_met_limit;
}

static bool offer_waits(struct ptap_error *note, const struct caveat_subject *subject)
{
    const uint64_t wait = subject->model->facts.unsampled.wait;
    ptap_error_set(note, 0, PTAP_REASON_OTHER_WEIGHT, 0,
                   "the recording's context switches also tell where its threads waited for %s, "
                   "which a count of samples does not show",
                   ptap_label_time(wait).text);
    return wait > 0 && subject->weight == PTAP_WEIGHT_DEFAULT &&
           !weighs_waits(subject->model, subject->weight);
}

static bool tell_of_stackless_switches(struct ptap_error *note,
                                       const struct caveat_subject *subject)
{
    enum { ONE_IN = 20 };
    const struct model_facts *facts = &subject->model->facts;
    ptap_error_set(note, 0, PTAP_REASON_UNSAMPLED_TIME, 0,
                   "some waits have no stack, since no sample was taken at their context switch; "
                   "record the waiting threads, or sample each context switch");
    return weighs_waits(subject->model, subject->weight) &&
           facts->stackless_switches > facts->unsampled.wait / ONE_IN;
}

static bool tell_of_endless_waits(struct ptap_error *note, const struct caveat_subject *subject)
{
    const uint64_t count = subject->model->facts.endless_waits;
    ptap_error_set(note, 0, PTAP_REASON_UNSAMPLED_TIME, 0,
                   "the recording does not say when %s of its waits ended, so they are left out; "
                   "that takes switch records, with none lost",
                   ptap_label_number(count).text);
    return is_time_weight(subject->weight) && count > 0;
}

static bool tell_of_damaged_times(struct ptap_error *note, const struct caveat_subject *subject)
{
    const uint64_t count = subject->model->facts.damaged_times;
    ptap_error_set(note, EBADMSG, PTAP_REASON_UNSAMPLED_TIME, 0,
                   "%s of the recording's records of threads' time are damaged, and left out",
                   ptap_label_number(count).text);
    return count > 0;
}

/* A count of samples misleads most where much time has none, so every weight gets these. */
static int advise_on_time(struct notes *notes, const struct caveat_subject *subject,
                          struct ptap_error *error)
{
    const struct model *model = subject->model;
    const uint32_t row = ptap_model_time_event(model);
    struct time_totals totals = model->facts.time;
    totals.sampled = row != NO_ROW ? model->events.items[row].total.cpu : 0;
    if (subject->weight == PTAP_WEIGHT_WAIT || (subject->shown != NO_ROW && subject->shown != row))
        memset(totals.unsampled, 0, sizeof totals.unsampled);
    if (!weighs_waits(subject->model, subject->weight))
        totals.unreadable = totals.unseen = totals.unseen_runnable = 0;
    return ptap_totals_advise(&totals, notes, error);
}

int ptap_caveats_note(struct notes *notes, const struct caveat_subject *subject,
                      struct ptap_error *error)
{
    static caveat *const caveats[] = {
        say_why_empty,         name_other_events,     tell_of_loss, tell_of_throttling,
        tell_of_cut_stacks,    tell_of_nameless_jit,  offer_waits,  tell_of_stackless_switches,
        tell_of_endless_waits, tell_of_damaged_times,
    };
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT_OF(caveats); i++) {
        struct ptap_error note;
        if (caveats[i](&note, subject))
            result = ptap_notes_add(notes, &note, error);
    }
    if (result >= 0 && !subject->has_met_limit) /* Its remedies could be for the wrong cause. */
        result = ptap_missing_names_note(notes, subject, error);
    return result < 0 ? result : advise_on_time(notes, subject, error);
}
