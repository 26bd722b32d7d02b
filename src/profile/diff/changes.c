/* The functions that changed, as a table and as JSON. */
#include "profile/diff/comparison.h"
#include "profile/formats/json.h"

enum {
    DEFAULT_WIDTH = 100,
    NARROWEST = 80,
    FIGURES_WIDTH = sizeof "+12.3 ms  12.3 ms  +1,234%  12.3 ms  12.3 ms  " - 1,
    MOST_WITHIN_ERROR = 5,
};

struct change_rows {
    const struct diff_output *output;
    bool by_total;
    ARRAY(const struct frame_pair *) rows;
};

static const uint64_t *weights_of(const struct change_rows *changes, const struct frame_pair *pair)
{
    return changes->by_total ? pair->total : pair->self;
}

static int compare_growth(const void *left_item, const void *right_item, void *changes)
{
    const struct frame_pair *left = *(const void *const *)left_item;
    const struct frame_pair *right = *(const void *const *)right_item;
    const int64_t left_change = change_of(weights_of(changes, left));
    const int64_t right_change = change_of(weights_of(changes, right));
    if (left_change != right_change)
        return left_change > right_change ? -1 : 1;
    const int order = strcmp(left->view.label, right->view.label);
    return order != 0 ? order : left < right ? -1 : 1;
}

/* Lists the functions that have any weight, with the largest growth first. */
static int list_rows(struct change_rows *changes, const struct diff_output *output,
                     struct ptap_error *error)
{
    *changes = (struct change_rows){output, output->style.flags & PTAP_STYLE_BY_TOTAL};
    const struct comparison *comparison = output->comparison;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct frame_pair *pair = &comparison->pairs.items[i];
        const uint64_t *weights = weights_of(changes, pair);
        if (pair->view.kind != PTAP_PROFILE_FRAME_THREAD && (weights[BEFORE] || weights[AFTER]) &&
            !array_push(&changes->rows, pair))
            return fail_memory(error);
    }
    if (changes->rows.count > 1)
        qsort_r(changes->rows.items, changes->rows.count, sizeof(void *), compare_growth, changes);
    return 0;
}

static struct number_text amount_of(const struct comparison *comparison, uint64_t weight)
{
    const struct output *side = &comparison->sides[AFTER];
    return view_weighs_time(side->model, &side->view) ? ptap_label_time(weight)
                                                      : ptap_label_count(weight);
}

static struct number_text signed_amount(const struct comparison *comparison, int64_t change)
{
    struct number_text written;
    snprintf(written.text, sizeof written.text, "%s%.20s",
             change > 0   ? "+"
             : change < 0 ? "-"
                          : "",
             amount_of(comparison, (uint64_t)llabs(change)).text);
    return written;
}

static struct number_text growth_of(const uint64_t weights[SIDES])
{
    enum { LARGEST = 9999 };
    struct number_text written;
    const double growth = percent(weights[AFTER], weights[BEFORE]) - 100;
    if (weights[BEFORE] == 0 || weights[AFTER] == 0)
        snprintf(written.text, sizeof written.text, "%s", weights[AFTER] ? "new" : "gone");
    else if (growth > LARGEST)
        snprintf(written.text, sizeof written.text, ">%d%%", LARGEST);
    else
        snprintf(written.text, sizeof written.text, "%+.*f%%", fabs(growth) < 100, growth);
    return written;
}

void ptap_describe_total_change(char text[SUMMARY_SIZE], const struct comparison *comparison)
{
    const struct ptap_compared_totals *totals = &comparison->totals;
    const uint64_t weights[SIDES] = {totals->before, totals->after};
    snprintf(text, SUMMARY_SIZE, "%s to %s, a change of %s (%s), %s the sampling error of %s",
             amount_of(comparison, totals->before).text, amount_of(comparison, totals->after).text,
             signed_amount(comparison, change_of(weights)).text,
             totals->before || totals->after ? growth_of(weights).text : "none",
             (uint64_t)llabs(change_of(weights)) > totals->error ? "beyond" : "within",
             amount_of(comparison, totals->error).text);
}

static void put_totals(const struct diff_output *output)
{
    const struct comparison *comparison = output->comparison;
    char summary[SUMMARY_SIZE];
    for (enum side side = 0; side < SIDES; side++) {
        ptap_output_summarize(summary, &comparison->sides[side]);
        fprintf(output->file, "%s %s\n", side == BEFORE ? "Before:" : "After: ", summary);
    }
    ptap_describe_total_change(summary, comparison);
    fprintf(output->file, "Total:  %s\n", summary);
}

static void put_row(const struct change_rows *changes, const struct frame_pair *pair)
{
    const struct diff_output *output = changes->output;
    const struct comparison *comparison = output->comparison;
    const uint64_t *weights = weights_of(changes, pair);
    const size_t room =
        MAX(style_columns(&output->style, DEFAULT_WIDTH), NARROWEST) - FIGURES_WIDTH;
    char module[LIMIT_LABEL], function[LIMIT_LABEL];
    const char *place = pair->view.inlined ? "inlined" : ptap_label_module(pair->view.module);
    const size_t taken = MIN(ptap_label_columns(pair->view.label) + strlen("  ()"), room);
    ptap_label_fit_module(module, place, MAX(room / 3, room - taken));
    /* The label of a module, or of code without a name, has the module in it. */
    const char *label = pair->view.label, *named = strstr(label, place);
    if (named && (named == label || *label == '[') && strchr("+]", named[strlen(place)]))
        module[0] = '\0';
    ptap_label_fit(function, pair->view.label,
                   room - (*module ? ptap_label_columns(module) + strlen("  ()") : 0));
    fprintf(output->file, "%8s  %7s  %7s  %7s  %7s  %s%s%s%s\n",
            signed_amount(comparison, change_of(weights)).text,
            amount_of(comparison, change_error(comparison, weights)).text, growth_of(weights).text,
            amount_of(comparison, weights[BEFORE]).text, amount_of(comparison, weights[AFTER]).text,
            function, *module ? "  (" : "", module, *module ? ")" : "");
}

/* Of the rows that are or are not beyond their error, shows the `most` that changed the most. */
static void put_section(const struct change_rows *changes, bool is_real, size_t most)
{
    const struct comparison *comparison = changes->output->comparison;
    const struct frame_pair *const *rows = changes->rows.items;
    FILE *file = changes->output->file;
    size_t count = 0, first_hidden = 0, end_hidden = changes->rows.count;
    for (size_t i = 0; i < changes->rows.count; i++)
        count += change_is_real(comparison, weights_of(changes, rows[i])) == is_real;
    if (count == 0) {
        fputs_unlocked(is_real ? "\nNo function changed by more than its sampling error.\n" : "",
                       file);
        return;
    }
    for (size_t shown = 0; shown < MIN(most, count);) {
        const uint64_t *top = weights_of(changes, rows[first_hidden]);
        const uint64_t *bottom = weights_of(changes, rows[end_hidden - 1]);
        const bool takes_top = llabs(change_of(top)) >= llabs(change_of(bottom));
        first_hidden += takes_top;
        end_hidden -= !takes_top;
        shown += change_is_real(comparison, takes_top ? top : bottom) == is_real;
    }
    fprintf(file, "\n%s\n  Change    Error   Growth   Before    After  Function\n",
            is_real ? "Beyond the sampling error:"
                    : "Within the sampling error, so perhaps noise:");
    for (size_t i = 0; i < changes->rows.count; i++)
        if ((i < first_hidden || i >= end_hidden) &&
            change_is_real(comparison, weights_of(changes, rows[i])) == is_real)
            put_row(changes, rows[i]);
    if (count > most)
        fprintf(file, "%*s(%s more)\n", FIGURES_WIDTH, "", ptap_label_number(count - most).text);
}

int ptap_write_changes(const struct diff_output *output, struct ptap_error *error)
{
    const size_t most = output->style.functions ? output->style.functions : SIZE_MAX;
    struct change_rows changes;
    const int result = list_rows(&changes, output, error);
    if (result >= 0) {
        put_totals(output);
        put_section(&changes, true, most);
        put_section(&changes, false, most == SIZE_MAX ? most : MIN(most, MOST_WITHIN_ERROR));
    }
    free(changes.rows.items);
    return result;
}

/* Every time is in microseconds, also one that comes from a clock's periods. */
static void put_json_row(yajl_gen json, const struct change_rows *changes,
                         const struct frame_pair *pair)
{
    const struct comparison *comparison = changes->output->comparison;
    struct view view = comparison->sides[AFTER].view;
    if (view_weighs_time(comparison->sides[AFTER].model, &view))
        view.weight = PTAP_WEIGHT_CPU;
    const uint64_t *weights = weights_of(changes, pair);
    const long long before = (long long)weight_for_programs(weights[BEFORE], view.weight);
    const long long after = (long long)weight_for_programs(weights[AFTER], view.weight);
    yajl_gen_map_open(json);
    json_text_member(json, "function", pair->view.label);
    json_text_member(json, "module", pair->view.module);
    json_integer_member(json, "before", before);
    json_integer_member(json, "after", after);
    json_integer_member(json, "change", after - before);
    json_integer_member(
        json, "error",
        (long long)weight_for_programs(change_error(comparison, weights), view.weight));
    json_bool_member(json, "significant", change_is_real(comparison, weights));
    json_text_member(json, "unit", unit_for_programs(comparison->sides[AFTER].model, &view));
    yajl_gen_map_close(json);
    yajl_gen_reset(json, "\n");
}

int ptap_write_changes_as_json(const struct diff_output *output, struct ptap_error *error)
{
    const size_t most = output->style.functions ? output->style.functions : SIZE_MAX;
    struct change_rows changes;
    int result = list_rows(&changes, output, error);
    yajl_gen json = result < 0 ? NULL : json_open(json_to_file, output->file);
    if (result >= 0 && !json)
        result = fail_memory(error);
    for (size_t i = 0; json && i < MIN(changes.rows.count, most); i++)
        put_json_row(json, &changes, changes.rows.items[i]);
    if (json)
        yajl_gen_free(json);
    free(changes.rows.items);
    return result;
}
