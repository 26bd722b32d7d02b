/* The rows of the scripts' data: what was seen in which stack, and on a page when and by whom. */
#include "profile/formats/viewer/data.h"
#include "profile/views/idle.h"

enum { NS_PER_US = 1000, FULL_STRETCH = 1000 };

static bool add_row(struct viewer_data *data, uint32_t side, uint32_t entry,
                    const struct model_moment *moment)
{
    const struct model *model = data->scene->sides[side].output->model;
    const uint32_t stack = data->scene->sides[side].stack_of[entry];
    const uint32_t place = data->place_of ? data->place_of[model->entries.items[entry].node] : 0;
    return stack == NO_ROW ||
           array_push(&data->rows, (struct data_row){stack, place, side, entry, moment});
}

static bool list_moments(struct viewer_data *data)
{
    const struct model *model = data->scene->output->model;
    for (size_t i = 0; i < model->timeline.count; i++)
        if (!add_row(data, 0, model->timeline.items[i].entry, &model->timeline.items[i]))
            return false;
    return true;
}

static int compare_rows(const void *left_item, const void *right_item)
{
    const struct data_row *left = left_item, *right = right_item;
    if (left->stack != right->stack)
        return left->stack < right->stack ? -1 : 1;
    return (left->place > right->place) - (left->place < right->place);
}

static bool list_entries(struct viewer_data *data)
{
    for (uint32_t side = 0; side < data->scene->side_count; side++)
        for (uint32_t i = 0; i < data->scene->sides[side].output->model->entries.count; i++)
            if (!add_row(data, side, i, NULL))
                return false;
    if (data->rows.count > 0)
        qsort(data->rows.items, data->rows.count, sizeof *data->rows.items, compare_rows);
    return true;
}

/* Each of these gives a row's number in one column. */
typedef uint64_t row_number(const struct viewer_data *data, const struct data_row *row);

static uint64_t stack_of_row(const struct viewer_data *data, const struct data_row *row)
{
    (void)data;
    return row->stack;
}

static uint64_t place_of_row(const struct viewer_data *data, const struct data_row *row)
{
    (void)data;
    return row->place;
}

static const struct model_entry *entry_of(const struct viewer_data *data,
                                          const struct data_row *row)
{
    return &data->scene->output->model->entries.items[row->entry];
}

static uint64_t track_of_row(const struct viewer_data *data, const struct data_row *row)
{
    return data->timeline.track_of[entry_of(data, row)->thread];
}

static uint64_t time_of_row(const struct viewer_data *data, const struct data_row *row)
{
    return row->moment->time / NS_PER_US - data->timeline.start / NS_PER_US;
}

/* The samples of only one event are drawn as time, or the time would count twice. */
static uint64_t duration_of_row(const struct viewer_data *data, const struct data_row *row)
{
    const uint32_t event = entry_of(data, row)->event;
    if (event != NO_ROW && event != data->clock_event)
        return 0;
    return MAX((row->moment->duration + NS_PER_US / 2) / NS_PER_US, 1);
}

static uint64_t stretch_of_row(const struct viewer_data *data, const struct data_row *row)
{
    if (entry_of(data, row)->event != NO_ROW)
        return 0;
    const double amount = (double)weights_get(&row->moment->weights, PTAP_WEIGHT_WALL);
    const double part = amount / (double)MAX(row->moment->duration, 1);
    return MAX((uint64_t)(FULL_STRETCH * MIN(part, 1) + 0.5), 1);
}

static const struct row_column {
    const char *name;
    row_number *number;
    bool needs_times, has_differences;
} row_columns[] = {
    {"stacks", stack_of_row, .has_differences = true},
    {"places", place_of_row},
    {"threads", track_of_row, .needs_times = true},
    {"times", time_of_row, .needs_times = true, .has_differences = true},
    {"durations", duration_of_row, .needs_times = true},
    {"stretches", stretch_of_row, .needs_times = true},
};

static void put_row_column(struct viewer_data *data, const struct row_column *column)
{
    for (size_t i = 0; i < data->rows.count; i++) {
        const struct data_row *row = &data->rows.items[i];
        if (!ends_run(data, row))
            continue;
        if (column->has_differences)
            column_add_difference(&data->column, column->number(data, row));
        else
            ptap_column_add(&data->column, column->number(data, row));
    }
    ptap_column_put(&data->column, data->json, column->name);
}

static bool put_tracks(struct viewer_data *data)
{
    struct map idle = {0};
    const bool fits = ptap_idle_threads_find(data->scene->output->model, &idle);
    const struct timeline *timeline = &data->timeline;
    const long long start = (long long)(timeline->start / NS_PER_US);
    json_integer_member(data->json, "start", start);
    json_integer_member(data->json, "duration", (long long)(timeline->end / NS_PER_US) - start + 1);
    json_open_array(data->json, "threads");
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct track *track = &timeline->tracks.items[i];
        yajl_gen_map_open(data->json);
        json_text_member(data->json, "name", track->name);
        json_text_member(data->json, "process", track->process_name);
        json_integer_member(data->json, "pid", (int32_t)track->pid);
        json_integer_member(data->json, "tid", (int32_t)track->tid);
        if (map_get(&idle, track->tid))
            json_bool_member(data->json, "idle", true);
        yajl_gen_map_close(data->json);
    }
    yajl_gen_array_close(data->json);
    ptap_map_free(&idle);
    return fits;
}

int ptap_data_put_rows(struct viewer_data *data, struct ptap_error *error)
{
    const bool has_times = data->timeline.end > data->timeline.start;
    const struct model *model = data->scene->output->model;
    const size_t size = has_times ? model->timeline.count * sizeof *data->rows.items : 0;
    const int result = ptap_check_profile_memory(ptap_model_memory(model) + size, error);
    if (result < 0)
        return result;
    if (!(has_times ? list_moments(data) && put_tracks(data) : list_entries(data)))
        return fail_memory(error);
    long long count = 0;
    for (size_t i = 0; i < data->rows.count; i++)
        count += ends_run(data, &data->rows.items[i]);
    json_open_object(data->json, "rows");
    json_integer_member(data->json, "count", count);
    for (size_t i = 0; i < COUNT_OF(row_columns); i++)
        if (has_times || !row_columns[i].needs_times)
            put_row_column(data, &row_columns[i]);
    yajl_gen_map_close(data->json);
    return 0;
}
