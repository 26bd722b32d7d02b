#include "profile/ingest/sequel.h"
#include "base/date.h"
#include "base/options.h"
#include "base/own_records.h"
#include "stacks/stacks.h"

/* Two readings of the clocks of one boot differ by far less. */
#define SAME_CLOCK_TOLERANCE ((int64_t)NS_PER_MS)

static bool keep(struct sequel *sequel, const char **text)
{
    return !*text || (*text = ptap_arena_string(&sequel->texts, *text));
}

static bool keep_stacks_options(struct sequel *sequel)
{
    struct ptap_stacks_options *stacks = &sequel->stacks;
    size_t count = 0;
    while (stacks->debug_dirs && stacks->debug_dirs[count])
        count++;
    const char **folders = ptap_arena_allocate(&sequel->texts, (count + 1) * sizeof *folders);
    bool kept = folders && keep(sequel, &stacks->sysroot) && keep(sequel, &stacks->kallsyms) &&
                keep(sequel, &stacks->arch) && keep(sequel, &stacks->os_release);
    for (size_t i = 0; kept && i < count; i++) {
        folders[i] = stacks->debug_dirs[i];
        kept = keep(sequel, &folders[i]);
    }
    stacks->debug_dirs = folders;
    return kept;
}

int ptap_sequel_open(struct sequel *sequel, const struct ptap_profile_options *options,
                     struct ptap_error *error)
{
    sequel->options = (struct ptap_profile_options){
        .flags = options->flags,
        .detail = options->detail,
        .threads = options->threads,
        .start_time = options->start_time,
        .end_time = options->end_time,
        .weight = options->weight,
    };
    const int result = ptap_options_copy(&sequel->stacks, sizeof sequel->stacks, options->stacks,
                                         "options.stacks", error);
    return result < 0 || keep_stacks_options(sequel) ? result : fail_memory(error);
}

void ptap_sequel_close(struct sequel *sequel)
{
    ptap_arena_free(&sequel->texts);
    ptap_map_free(&sequel->places);
}

int ptap_sequel_renew(struct sequel *sequel, struct ingest *ingest,
                      const struct ptap_stacks_options *stacks, struct ptap_error *error)
{
    struct ingest *earlier = malloc(sizeof *earlier);
    if (!earlier)
        return fail_memory(error);
    *earlier = *ingest;
    *ingest = (struct ingest){.visit = earlier->visit, .context = earlier->context};
    const int result = ptap_ingest_open(ingest, earlier->model, &sequel->options, stacks, error);
    if (result >= 0)
        ptap_cache_share(&ingest->stacks->binaries, &earlier->stacks->binaries);
    ingest->selection = earlier->selection;
    earlier->selection = (struct selection){0};
    ptap_selection_turn_over(&ingest->selection);
    ptap_ingest_close(earlier);
    free(earlier);
    return result;
}

/* Moves a bound of a range to a clock that is `ahead` of its own. */
static uint64_t move_bound(uint64_t bound, int64_t ahead)
{
    uint64_t moved;
    return !__builtin_add_overflow(bound, ahead, &moved) ? moved : ahead < 0 ? 0 : UINT64_MAX;
}

static int64_t negated(uint64_t offset)
{
    return (int64_t)(0 - offset);
}

int ptap_sequel_begin(struct sequel *sequel, struct ingest *ingest,
                      const struct ptap_metadata *metadata, const char *name,
                      struct ptap_error *error)
{
    const struct ptap_profile_options *options = &sequel->options;
    const bool has_dates = metadata->wall_clock_time != PTAP_UNKNOWN;
    const bool goes_by_dates = options->flags & PTAP_PROFILE_DATES;
    if (goes_by_dates && !has_dates)
        return fail(error, ENODATA, PTAP_REASON_INVALID_ARGUMENT,
                    "%s does not say on what date it was made, so give the range in seconds; perf "
                    "stores the date when it is told to use CLOCK_MONOTONIC",
                    name);
    const uint64_t to_1970 = has_dates ? metadata->wall_clock_time - metadata->clock_time : 0;
    struct model_traits *traits = &ingest->model->traits;
    if (!traits->time_to_1970)
        traits->time_to_1970 = to_1970;
    const int64_t shift = has_dates ? (int64_t)(to_1970 - traits->time_to_1970) : 0;
    ingest->time_shift =
        shift > -SAME_CLOCK_TOLERANCE && shift < SAME_CLOCK_TOLERANCE ? 0 : (uint64_t)shift;

    const int64_t ahead = negated(goes_by_dates ? to_1970 : ingest->time_shift);
    if (options->start_time)
        ingest->selection.start_time = move_bound(options->start_time, ahead);
    if (options->end_time)
        ingest->selection.end_time = move_bound(options->end_time, ahead);
    sequel->window_start = sequel->window_end = 0;
    sequel->begun++;
    return 0;
}

void ptap_sequel_follow(struct sequel *sequel, const struct ptap_record *record)
{
    struct cursor body;
    if (!own_record_body(record->bytes, record->type, record->size, OWN_KIND_WINDOW, &body))
        return;
    sequel->window_start = cursor_u64(&body);
    sequel->window_end = cursor_u64(&body);
}

void ptap_sequel_end(struct sequel *sequel, struct ingest *ingest)
{
    struct model *model = ingest->model;
    const uint32_t row = ptap_model_first_event(model);
    const struct model_event event =
        row != NO_ROW ? model->events.items[row] : (struct model_event){0};
    sequel->rates_differ |= sequel->first_rate && event.interval != sequel->first_rate;
    sequel->first_rate = sequel->first_rate ? sequel->first_rate : event.interval;

    /* A window that was never finished ends with its last sample. */
    const uint64_t own_end = sequel->window_end || row == NO_ROW
                                 ? sequel->window_end
                                 : event.last_time - ingest->time_shift;
    const uint64_t start = MAX(sequel->window_start, ingest->selection.start_time);
    const uint64_t end = MIN(own_end, ingest->selection.end_time);
    if (!sequel->window_start || start >= end)
        return;
    struct model_facts *facts = &model->facts;
    sequel->covered += end - start;
    facts->windows_start = MIN(facts->windows_start - 1, start + ingest->time_shift - 1) + 1;
    facts->windows_end = MAX(facts->windows_end, end + ingest->time_shift);
}

static int compare_moments(const void *left_item, const void *right_item)
{
    const struct model_moment *left = left_item, *right = right_item;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return (left->entry > right->entry) - (left->entry < right->entry);
}

static bool tell_of_gaps(struct ptap_error *note, const struct sequel *sequel,
                         const struct model *model)
{
    enum { TOLERATED_ONE_IN = 50 };
    const struct ptap_profile_options *options = &sequel->options;
    if (sequel->covered == 0)
        return false;
    uint64_t start = model->facts.windows_start + model->traits.time_to_1970;
    uint64_t end = model->facts.windows_end + model->traits.time_to_1970;
    if (options->flags & PTAP_PROFILE_DATES && options->start_time && options->end_time) {
        start = options->start_time;
        end = MAX(end, MIN(options->end_time, (uint64_t)time(NULL) * NS_PER_SECOND - 1) + 1);
    }
    ptap_error_set(note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the windows cover %.0f of the %.0f seconds from %s to %s, and nothing is known "
                   "of the rest",
                   (double)sequel->covered / (double)NS_PER_SECOND,
                   (double)(end - start) / (double)NS_PER_SECOND, date_text(start).text,
                   date_text(end).text);
    return sequel->covered + MAX((end - start) / TOLERATED_ONE_IN, NS_PER_SECOND) < end - start;
}

int ptap_sequel_finish(const struct sequel *sequel, struct model *model, struct notes *notes,
                       struct ptap_error *error)
{
    ptap_model_trim(model);
    if (sequel->begun > 1 && model->timeline.count > 1)
        qsort(model->timeline.items, model->timeline.count, sizeof *model->timeline.items,
              compare_moments);
    struct ptap_error note;
    const int result = tell_of_gaps(&note, sequel, model) ? ptap_notes_add(notes, &note, error) : 0;
    ptap_error_set(&note, 0, PTAP_REASON_MISSED_SAMPLES, 0,
                   "the recordings were sampled at different rates, so their samples are not of "
                   "equal worth; weigh them by CPU time or by period");
    return result >= 0 && sequel->rates_differ ? ptap_notes_add(notes, &note, error) : result;
}
