/*
 * The number of samples that land in a function varies about as a Poisson count does, whose
 * variance is its mean. Since a profile has many functions, each must pass a stricter test than the
 * total, or some would always seem to have changed.
 */
#include "profile/diff/comparison.h"
#include "base/clock.h"

/* How often sampling alone may make any function seem to change. */
static const double false_alarms = 0.01;
static const double standard_errors_of_total = 2;

/* A function with fewer samples than this cannot be beyond its error. */
enum { FEWEST_SAMPLES = 7 };

static bool weigh_side(struct comparison *comparison, enum side side)
{
    const struct tally *tally = comparison->sides[side].tally;
    uint32_t *last_stack = calloc(comparison->pairs.count + 1, sizeof *last_stack);
    for (uint32_t i = 0; last_stack && i < tally->stacks.count; i++) {
        const struct stack *stack = &tally->stacks.items[i];
        const uint64_t weight = stack_weight(tally, stack);
        for (size_t level = 0; level < stack->view.depth; level++) {
            const uint32_t row = comparison->pair_of[side][stack->ids[level]];
            struct frame_pair *pair = &comparison->pairs.items[row];
            pair->self[side] += level + 1 == stack->view.depth ? weight : 0;
            pair->total[side] += last_stack[row] != i + 1 ? weight : 0;
            last_stack[row] = i + 1;
        }
    }
    const bool weighed = last_stack;
    free(last_stack);
    return weighed;
}

/* Counting each event, as a period of 1 does, leaves no error. */
static double variance_of_side(const struct output *side)
{
    if (side->view.event == NO_ROW)
        return NS_PER_MS;
    const struct weights *all = &side->model->events.items[side->view.event].total;
    const double samples = (double)all->samples, period = (double)all->period / samples;
    if (side->view.weight == PTAP_WEIGHT_SAMPLES)
        return period == 1 ? 0 : 1;
    if (side->view.weight == PTAP_WEIGHT_PERIOD)
        return MAX(period - 1, 0);
    return all->cpu > 0 ? (double)all->cpu / samples : NS_PER_MS;
}

static bool has_enough_samples(const struct comparison *comparison, const struct frame_pair *pair)
{
    const double weight = (double)pair->self[BEFORE] + (double)pair->self[AFTER];
    return weight > 0 && weight >= FEWEST_SAMPLES * comparison->variance;
}

/* Returns how far out a normal distribution has only `chance` left in its two tails. */
static double standard_errors_for(double chance)
{
    double low = 0, high = 10;
    while (high - low > 0.001) {
        const double middle = (low + high) / 2;
        *(erfc(middle * M_SQRT1_2) > chance ? &low : &high) = middle;
    }
    return high;
}

/* Whether the total changed, and at least three functions all kept their shares of it. */
static bool changed_alike(const struct comparison *comparison)
{
    enum { FEWEST_FUNCTIONS = 3, SMALLEST_SHARE = 20 };
    const struct ptap_compared_totals *totals = &comparison->totals;
    if ((uint64_t)llabs(change_of((uint64_t[]){totals->before, totals->after})) <= totals->error ||
        totals->before == 0)
        return false;
    const double scale = (double)totals->after / (double)totals->before;
    size_t count = 0;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const uint64_t *self = comparison->pairs.items[i].self;
        if (change_is_real(comparison,
                           (uint64_t[]){weight_from(scale * (double)self[BEFORE]), self[AFTER]}))
            return false;
        count += self[BEFORE] >= totals->before / SMALLEST_SHARE && self[AFTER] > 0 &&
                 change_is_real(comparison, self);
    }
    return count >= FEWEST_FUNCTIONS;
}

static int add_notes(const struct comparison *comparison, struct notes *notes,
                     struct ptap_error *error)
{
    struct ptap_error note;
    const struct ptap_profiled_totals *before = comparison->sides[BEFORE].totals;
    const struct ptap_profiled_totals *after = comparison->sides[AFTER].totals;
    const double periods = (double)after->period * (double)before->samples /
                           MAX((double)before->period * (double)after->samples, 1);
    if (comparison->sides[AFTER].view.weight == PTAP_WEIGHT_SAMPLES && fabs(periods - 1) > 0.05)
        ptap_error_set(&note, EDOM, PTAP_REASON_NOT_COMPARABLE, 0,
                       "a sample stands for %.0f%% as much in the later profile, so their numbers "
                       "do not compare; weigh time or periods",
                       100 * periods);
    else if (changed_alike(comparison))
        ptap_error_set(
            &note, EDOM, PTAP_REASON_NOT_COMPARABLE, 0,
            "every function changed in the same proportion, as when the machine's speed, "
            "the amount of work or the length of the recording differs");
    else
        return 0;
    return ptap_notes_add(notes, &note, error);
}

int ptap_compare(struct comparison *comparison, struct notes *notes, struct ptap_error *error)
{
    if (!ptap_pair_frames(comparison) || !weigh_side(comparison, BEFORE) ||
        !weigh_side(comparison, AFTER))
        return fail_memory(error);
    const struct output *sides = comparison->sides;
    comparison->variance = (variance_of_side(&sides[BEFORE]) + variance_of_side(&sides[AFTER])) / 2;

    const uint64_t totals[SIDES] = {output_weight(&sides[BEFORE]), output_weight(&sides[AFTER])};
    comparison->standard_errors = standard_errors_of_total;
    comparison->totals = (struct ptap_compared_totals){totals[BEFORE], totals[AFTER],
                                                       change_error(comparison, totals)};

    size_t tests = 0;
    for (size_t i = 0; i < comparison->pairs.count; i++)
        tests += has_enough_samples(comparison, &comparison->pairs.items[i]);
    comparison->standard_errors = standard_errors_for(false_alarms / (double)MAX(tests, 1));
    return add_notes(comparison, notes, error);
}

void ptap_comparison_free(struct comparison *comparison)
{
    ptap_arena_free(&comparison->strings);
    table_free(&comparison->pairs);
    free(comparison->pair_of[BEFORE]);
    free(comparison->pair_of[AFTER]);
}
