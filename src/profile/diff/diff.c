/* The life of a diff, and the table of its formats. */
#include "profile/diff/comparison.h"
#include "profile/profile.h"

struct ptap_diff {
    struct tally tallies[SIDES];
    struct comparison comparison;
    struct notes notes;
};

static diff_writer *const writers[] = {
    [PTAP_PROFILE_REPORT] = ptap_write_changes,
    [PTAP_PROFILE_FUNCTIONS] = ptap_write_changes_as_json,
    [PTAP_PROFILE_FLAMEGRAPH] = ptap_write_changes_as_flamegraph,
    [PTAP_PROFILE_PAGE] = ptap_write_changes_as_page,
};

static const char *const side_names[] = {"earlier", "later"};

/*
 * Names differ with how precise the sampling was, and a recording that was cut short has lost its
 * own. But only the kernel's generic events have the same numbers in every boot.
 */
static bool count_the_same(const struct model_event *one, const struct model_event *other)
{
    const bool is_generic = one->type == PERF_TYPE_HARDWARE || one->type == PERF_TYPE_SOFTWARE ||
                            one->type == PERF_TYPE_HW_CACHE;
    return strcmp(one->name, other->name) == 0 || (one->is_clock && other->is_clock) ||
           (is_generic && one->type == other->type && one->config == other->config);
}

static const char *reach_of(const struct model_event *event)
{
    return event->excludes_kernel ? "only user code"
           : event->excludes_user ? "only the kernel"
                                  : "both user code and the kernel";
}

static int check_events(struct ptap_profile *const profiles[SIDES], struct ptap_error *error)
{
    const struct model_event *events[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        if (profiles[side]->view.event == NO_ROW)
            return 0;
        events[side] = &profiles[side]->model.events.items[profiles[side]->view.event];
    }
    if (!count_the_same(events[BEFORE], events[AFTER]))
        return fail(error, ENODATA, PTAP_REASON_NOT_COMPARABLE,
                    "the earlier profile has samples of %.60s and the later of %.60s, which do not "
                    "compare; record both with the same event",
                    events[BEFORE]->name, events[AFTER]->name);
    if (strcmp(reach_of(events[BEFORE]), reach_of(events[AFTER])) != 0)
        return fail(error, ENODATA, PTAP_REASON_NOT_COMPARABLE,
                    "the earlier profile sampled %s and the later %s, which do not compare; record "
                    "both with the same event and rights",
                    reach_of(events[BEFORE]), reach_of(events[AFTER]));
    return 0;
}

static int check_profiles(struct ptap_profile *const profiles[SIDES], struct ptap_error *error)
{
    for (enum side side = 0; side < SIDES; side++) {
        const int result = ptap_profile_complete(profiles[side], error);
        if (result < 0)
            return result;
        if (profiles[side]->model.entries.count == 0)
            return fail(error, ENODATA, PTAP_REASON_NO_SAMPLES,
                        "the %s profile has no samples, so there is nothing to compare",
                        side_names[side]);
    }
    const struct view *before = &profiles[BEFORE]->view, *after = &profiles[AFTER]->view;
    if (before->detail != after->detail || before->weight != after->weight)
        return fail_invalid(error, "the profiles to compare differ in their detail or weight");
    return check_events(profiles, error);
}

/* If only one profile has the time that no sample stands for, only the samples compare. */
static uint32_t choose_weight(struct ptap_profile *const profiles[SIDES])
{
    const struct ptap_profile *before = profiles[BEFORE], *after = profiles[AFTER];
    if (before->view.weight != PTAP_WEIGHT_DEFAULT)
        return before->view.weight;
    if (before->model.traits.is_wall_clock && after->model.traits.is_wall_clock)
        return PTAP_WEIGHT_WALL;
    return profile_samples_time(before) && profile_samples_time(after) &&
                   before->model.traits.has_cpu_time == after->model.traits.has_cpu_time
               ? PTAP_WEIGHT_CPU
               : PTAP_WEIGHT_PERIOD;
}

int ptap_diff_open(struct ptap_diff **diff, struct ptap_profile *before, struct ptap_profile *after,
                   struct ptap_error *error)
{
    struct ptap_profile *const profiles[SIDES] = {before, after};
    *diff = NULL;
    int result = check_profiles(profiles, error);
    if (result < 0)
        return result;
    struct ptap_diff *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(error);
    for (enum side side = 0; result >= 0 && side < SIDES; side++) {
        struct output *output = &made->comparison.sides[side];
        output->view = profiles[side]->view;
        output->view.weight = choose_weight(profiles);
        if ((result = ptap_profile_check_weight(profiles[side], output->view.weight, error)) >= 0)
            result = ptap_profile_show(profiles[side], output, &made->tallies[side], error);
    }
    if (result >= 0 && (result = ptap_compare(&made->comparison, &made->notes, error)) >= 0)
        *diff = made;
    else
        ptap_diff_close(made);
    return result;
}

void ptap_diff_close(struct ptap_diff *diff)
{
    if (!diff)
        return;
    ptap_comparison_free(&diff->comparison);
    ptap_tally_free(&diff->tallies[BEFORE]);
    ptap_tally_free(&diff->tallies[AFTER]);
    ptap_notes_free(&diff->notes);
    free(diff);
}

const struct ptap_compared_totals *ptap_diff_totals(const struct ptap_diff *diff)
{
    return &diff->comparison.totals;
}

const struct ptap_error *ptap_diff_note(const struct ptap_diff *diff, size_t index)
{
    return ptap_notes_at(&diff->notes, index);
}

int ptap_diff_write(struct ptap_diff *diff, enum ptap_profile_format format, FILE *file,
                    const struct ptap_profile_style *style, struct ptap_error *error)
{
    struct diff_output output = {file, .comparison = &diff->comparison, .notes = &diff->notes};
    int result = ptap_check_output(format, file, &output.style, style, error);
    if (result < 0)
        return result;
    if ((size_t)format >= COUNT_OF(writers) || !writers[format])
        return fail_invalid(error, "the format \"%s\" cannot show changes",
                            ptap_profile_format_name(format));
    flockfile(file);
    result = ptap_flush_output(file, writers[format](&output, error), error);
    funlockfile(file);
    return result;
}
