/* The weights between which the scripts can switch: kinds of time, and each event's counts. */
#include "base/limits.h"
#include "profile/formats/viewer/data.h"

enum { TEXT_SIZE = 128 };

struct weight_choice {
    uint32_t side, event, weight;
};

struct choices {
    struct weight_choice items[2 * LIMIT_PAGE_EVENTS + 3];
    size_t count;
};

static const struct {
    const char *name, *title;
} weight_words[] = {
    [PTAP_WEIGHT_SAMPLES] = {"samples", "Samples"},   [PTAP_WEIGHT_PERIOD] = {"period", "Count"},
    [PTAP_WEIGHT_CPU] = {"cpu", "CPU time"},          [PTAP_WEIGHT_WAIT] = {"wait", "Waiting time"},
    [PTAP_WEIGHT_WALL] = {"wall", "Wall-clock time"},
};

static uint64_t weigh(const struct weight_choice *choice, const struct model_entry *entry,
                      const struct weights *weights)
{
    const bool counts = entry->event == NO_ROW || entry->event == choice->event;
    return counts ? weights_get(weights, choice->weight) : 0;
}

static void offer(struct choices *choices, uint32_t event, uint32_t weight)
{
    choices->items[choices->count++] = (struct weight_choice){0, event, weight};
}

/* An event's count is left out if it is no more than the samples or the CPU time over again. */
static void offer_event(struct choices *choices, const struct output *output, uint32_t row)
{
    const struct model_event *event = row == NO_ROW ? NULL : &output->model->events.items[row];
    offer(choices, row, PTAP_WEIGHT_SAMPLES);
    if ((row == output->view.event && output->view.weight == PTAP_WEIGHT_PERIOD) ||
        (event && !event->is_clock && event->total.period > event->total.samples))
        offer(choices, row, PTAP_WEIGHT_PERIOD);
}

/* Returns whether every event of the recording that has samples is among them. */
static bool list_choices(struct choices *choices, const struct viewer_data *data)
{
    const struct output *output = data->scene->output;
    const struct model *model = output->model;
    const uint32_t shown = output->view.event;
    const bool has_cpu_time = data->clock_event != NO_ROW || shown == NO_ROW;
    if (model->traits.has_waits && has_cpu_time)
        offer(choices, data->clock_event, PTAP_WEIGHT_WALL);
    if (has_cpu_time)
        offer(choices, data->clock_event, PTAP_WEIGHT_CPU);
    if (model->traits.has_waits)
        offer(choices, data->clock_event, PTAP_WEIGHT_WAIT);
    offer_event(choices, output, shown);
    size_t events = shown != NO_ROW;
    for (uint32_t row = 0; row < model->events.count && events < LIMIT_PAGE_EVENTS; row++) {
        if (row != shown && model->events.items[row].total.samples > 0) {
            offer_event(choices, output, row);
            events++;
        }
    }
    return events == model->events.count;
}

static void list_sides(struct choices *choices, const struct scene *scene)
{
    for (uint32_t side = 0; side < scene->side_count; side++) {
        const struct view *view = &scene->sides[side].output->view;
        choices->items[choices->count++] = (struct weight_choice){side, view->event, view->weight};
    }
}

/* Summarizes the output as if it had been asked for with another event and weight. */
static void summarize(char summary[SUMMARY_SIZE], const struct scene_side *side,
                      const struct weight_choice *choice)
{
    struct output output = *side->output;
    struct tally tally = *output.tally;
    struct ptap_profiled_totals totals = *output.totals;
    output.tally = &tally;
    output.totals = &totals;
    output.view.event = choice->event;
    output.view.weight = choice->weight;
    tally.view = output.view;
    tally.total = tally.whole = (struct weights){0};
    for (size_t i = 0; i < output.model->entries.count; i++) {
        const struct model_entry *entry = &output.model->entries.items[i];
        if (entry->event != NO_ROW && entry->event != choice->event)
            continue;
        weights_add(&tally.whole, &entry->weights);
        if (side->stack_of[i] != NO_ROW)
            weights_add(&tally.total, &entry->weights);
    }
    if (choice->event != NO_ROW && choice->event != side->output->view.event) {
        const struct model_event *event = &output.model->events.items[choice->event];
        totals.event = event->name;
        totals.samples = event->total.samples;
        totals.period = event->total.period;
        totals.cut = event->cut;
        totals.first_time = event->first_time;
        totals.last_time = event->last_time;
    }
    ptap_output_summarize(summary, &output);
}

static void put_words(const struct viewer_data *data, const struct weight_choice *choice)
{
    const struct output *output = data->scene->output;
    if (data->scene->diff) {
        json_text_member(data->json, "name", choice->side == BEFORE ? "before" : "after");
        json_text_member(data->json, "title",
                         choice->side == BEFORE ? "Widths: before" : "Widths: after");
        return;
    }
    const bool is_plain = is_time_weight(choice->weight) || choice->event == NO_ROW;
    const char *event = is_plain ? "" : output->model->events.items[choice->event].name;
    const bool is_other = !is_plain && choice->event != output->view.event;
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%s%s%s", weight_words[choice->weight].name, is_other ? " " : "",
             is_other ? event : "");
    json_text_member(data->json, "name", text);
    snprintf(text, sizeof text, "%s%s%s", weight_words[choice->weight].title, *event ? " of " : "",
             event);
    json_text_member(data->json, "title", text);
}

static void put_choice(struct viewer_data *data, const struct weight_choice *choice)
{
    const struct scene_side *side = &data->scene->sides[choice->side];
    struct output output = *side->output;
    output.view.event = choice->event;
    output.view.weight = choice->weight;
    char summary[SUMMARY_SIZE];
    summarize(summary, side, choice);

    yajl_gen_map_open(data->json);
    put_words(data, choice);
    json_text_member(data->json, "summary", summary);
    json_text_member(data->json, "unit", output_unit(&output, false));
    json_bool_member(data->json, "clock",
                     is_time_weight(choice->weight) || choice->event == data->clock_event);
    uint64_t sum = 0;
    for (size_t i = 0; i < data->rows.count; i++) {
        const struct data_row *row = &data->rows.items[i];
        if (row->side == choice->side) {
            const struct model_entry *entry = &output.model->entries.items[row->entry];
            sum += weigh(choice, entry, row->moment ? &row->moment->weights : &entry->weights);
        }
        if (ends_run(data, row)) {
            ptap_column_add(&data->column, sum);
            sum = 0;
        }
    }
    ptap_column_put(&data->column, data->json, "column");
    yajl_gen_map_close(data->json);
}

void ptap_data_put_weights(struct viewer_data *data)
{
    const struct view *view = &data->scene->output->view;
    struct choices choices = {0};
    if (data->scene->diff)
        list_sides(&choices, data->scene);
    else
        data->has_every_event = list_choices(&choices, data);
    size_t first = 0;
    json_open_array(data->json, "weights");
    for (size_t i = 0; i < choices.count; i++) {
        const struct weight_choice *choice = &choices.items[i];
        put_choice(data, choice);
        if (choice->weight == view->weight &&
            (is_time_weight(view->weight) || choice->event == view->event))
            first = i;
    }
    yajl_gen_array_close(data->json);
    json_integer_member(data->json, "weight", (long long)first);
}
