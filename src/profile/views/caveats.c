#include "profile/views/caveats.h"
#include "base/clock.h"
#include "profile/views/label.h"

#include <inttypes.h>

/* Each fills `note` and returns true if it has something to say. */
typedef bool caveat(struct ptap_error *note, const struct caveat_subject *subject);

static bool is_shown(const struct caveat_subject *subject, size_t row)
{
    return subject->shown != NO_ROW ? row == subject->shown
                                    : subject->model->events.items[row].is_wanted;
}

static bool say_why_empty(struct ptap_error *note, const struct caveat_subject *subject)
{
    const struct model *model = subject->model;
    if (ptap_model_first_event(model) != NO_ROW)
        return false;
    uint64_t seen = 0;
    for (size_t i = 0; i < model->events.count; i++)
        seen += model->events.items[i].is_wanted ? model->events.items[i].seen : 0;
    const uint64_t first = model->facts.first_skipped, last = model->facts.last_skipped;
    if (model->events.count == 0)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has no samples; the target may have been idle, or too brief "
                       "for the sampling rate");
    else if (seen == 0)
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "the recording has no samples of %s", subject->asked_event);
    else
        ptap_error_set(note, ENODATA, PTAP_REASON_NO_SAMPLES, 0,
                       "no samples pass the filters on process, thread and time; the recording has "
                       "%s, from %" PRIu64 ".%06" PRIu64 " to %" PRIu64 ".%06" PRIu64 " s",
                       ptap_label_number(seen).text, first / NS_PER_SECOND,
                       first % NS_PER_SECOND / 1000, last / NS_PER_SECOND,
                       last % NS_PER_SECOND / 1000);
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
        if (is_shown(subject, i))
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
        if (is_shown(subject, i)) {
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
                   "JIT code has no names; have its runtime write /tmp/perf-PID.map or a jitdump, "
                   "as node --perf-basic-prof does");
    bool has_jit = false;
    for (size_t i = 0; i < subject->model->functions.count; i++) {
        const struct model_function *function = &subject->model->functions.items[i];
        if (function->kind == PTAP_PROFILE_FRAME_JIT && *function->symbol)
            return false;
        has_jit |= function->kind == PTAP_PROFILE_FRAME_JIT;
    }
    return has_jit;
}

int ptap_caveats_note(struct notes *notes, const struct caveat_subject *subject,
                      struct ptap_error *error)
{
    static caveat *const caveats[] = {say_why_empty,      name_other_events,  tell_of_loss,
                                      tell_of_throttling, tell_of_cut_stacks, tell_of_nameless_jit};
    int result = 0;
    for (size_t i = 0; result >= 0 && i < COUNT_OF(caveats); i++) {
        struct ptap_error note;
        if (caveats[i](&note, subject))
            result = ptap_notes_add(notes, &note, error);
    }
    return result;
}
