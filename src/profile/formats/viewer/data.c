#include "profile/formats/viewer/data.h"
#include "profile/formats/viewer/palette.h"
#include "profile/views/hot_spots.h"

struct json_sink {
    FILE *file;
    bool is_xml;
    size_t unbroken; /* Bytes in the present text node. */
};

struct known_call {
    uint32_t caller, callee;
    uint32_t place; /* Among the caller's callees. */
};

void ptap_put_markup_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        const char *entity = *text == '<'   ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '&' ? "&amp;"
                                            : NULL;
        if (entity)
            fputs_unlocked(entity, file);
        else
            putc_unlocked(*text, file);
    }
}

/*
 * The characters of markup occur only in strings, where JSON's own escapes can stand for them.
 * libxml2 refuses a text node of over 10 MB, so comments divide a long one.
 */
static void print_json(void *context, const char *text, size_t size)
{
    enum { LONGEST_TEXT_NODE = 1 << 20 };
    struct json_sink *sink = context;
    for (size_t i = 0; i < size; i++) {
        if (sink->is_xml && ++sink->unbroken > LONGEST_TEXT_NODE && (unsigned char)text[i] < 0x80) {
            fputs_unlocked("<!---->", sink->file);
            sink->unbroken = 0;
        }
        if (text[i] == '<' || text[i] == '>' || text[i] == '&')
            fprintf(sink->file, "\\u%04x", (unsigned)text[i]);
        else
            putc_unlocked(text[i], sink->file);
    }
}

static void put_note_list(struct viewer_data *data, const char *prefix, const struct notes *notes)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_notes_at(notes, i)); i++) {
        char text[sizeof "Before: " + sizeof note->message];
        snprintf(text, sizeof text, "%s%s", prefix, note->message);
        /* The note on other events is stale where each can be chosen. */
        if (note->reason != PTAP_REASON_OTHER_EVENTS || !data->has_every_event)
            json_text(data->json, text);
    }
}

static void put_notes(struct viewer_data *data)
{
    const struct scene *scene = data->scene;
    json_open_array(data->json, "notes");
    if (scene->diff) {
        put_note_list(data, "", scene->diff->notes);
        put_note_list(data, "Before: ", scene->sides[BEFORE].output->notes);
    }
    put_note_list(data, scene->diff ? "After: " : "", scene->output->notes);
    yajl_gen_array_close(data->json);
}

static void put_comparison(yajl_gen json, const struct comparison *comparison)
{
    const double million = 1e6;
    char summary[SUMMARY_SIZE];
    ptap_describe_total_change(summary, comparison);
    json_open_object(json, "comparison");
    json_text_member(json, "summary", summary);
    json_integer_member(
        json, "errorMillionths",
        (long long)(million * comparison->standard_errors * sqrt(comparison->variance)));
    json_open_array(json, "colours");
    for (int step = -CHANGE_STEPS; step <= CHANGE_STEPS; step++)
        json_text(json, ptap_change_colour(step));
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

static void put_kinds(yajl_gen json)
{
    json_open_array(json, "kinds");
    for (enum palette_id id = 0; id < PALETTE_COUNT; id++) {
        const struct palette *palette = ptap_palette(id);
        yajl_gen_map_open(json);
        json_text_member(json, "name", palette->name);
        json_open_array(json, "shades");
        for (size_t i = 0; i < palette->count; i++)
            json_text(json, palette->shades[i]);
        yajl_gen_array_close(json);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

/* Also fills the column with each function's module. A model keeps each path once. */
static bool put_modules(struct viewer_data *data)
{
    const struct scene *scene = data->scene;
    TABLE(const char *) paths = {0};
    uint32_t row = 0;
    for (size_t i = 0; row != NO_ROW && i < scene->functions.count; i++) {
        row = table_add(&paths, &scene->functions.items[i]->module, sizeof *paths.items);
        ptap_column_add(&data->column, row);
    }
    json_open_array(data->json, "modules");
    for (size_t i = 0; i < paths.count; i++)
        json_text(data->json,
                  paths.items[i][0] == '[' ? ptap_label_module(paths.items[i]) : paths.items[i]);
    yajl_gen_array_close(data->json);
    table_free(&paths);
    return row != NO_ROW;
}

static bool put_functions(struct viewer_data *data)
{
    const struct ptap_profiled_frame *const *functions = data->scene->functions.items;
    const size_t count = data->scene->functions.count;
    if (!put_modules(data))
        return false;
    json_open_object(data->json, "functions");
    ptap_column_put(&data->column, data->json, "modules");
    json_open_array(data->json, "names");
    for (size_t i = 0; i < count; i++)
        json_text(data->json, functions[i]->label);
    yajl_gen_array_close(data->json);
    for (size_t i = 0; i < count; i++)
        ptap_column_add(&data->column, ptap_palette_of(functions[i]));
    ptap_column_put(&data->column, data->json, "kinds");
    for (size_t i = 0; i < count; i++)
        ptap_column_add(&data->column, ptap_palette_shade(functions[i]));
    ptap_column_put(&data->column, data->json, "shades");
    for (size_t i = 0; i < count; i++)
        ptap_column_add(&data->column, ptap_frame_relays_waits(functions[i]));
    ptap_column_put(&data->column, data->json, "relays");
    yajl_gen_map_close(data->json);
    return true;
}

/*
 * A function calls few others, so a stack's function is given by its place among the callees that
 * its caller has had so far. A new callee is given by the count of those, plus its own number.
 */
static bool put_callees(struct viewer_data *data)
{
    const struct scene *scene = data->scene;
    TABLE(struct known_call) calls = {0};
    uint32_t *callees = calloc(scene->functions.count, sizeof *callees);
    bool fits = callees != NULL;
    ptap_column_add(&data->column, ROOT_FUNCTION);
    for (size_t i = 1; fits && i < scene->stack_count; i++) {
        const uint32_t caller = scene->stacks[scene->stacks[i].parent].frame;
        const struct known_call call = {caller, scene->stacks[i].frame, callees[caller]};
        const size_t known = calls.count;
        const uint32_t row = table_add(&calls, &call, offsetof(struct known_call, place));
        if ((fits = row != NO_ROW))
            ptap_column_add(&data->column, row < known ? calls.items[row].place
                                                       : (uint64_t)callees[caller]++ + call.callee);
    }
    ptap_column_put(&data->column, data->json, "callees");
    free(callees);
    table_free(&calls);
    return fits;
}

static bool put_stacks(struct viewer_data *data)
{
    const struct frame_node *stacks = data->scene->stacks;
    const size_t count = data->scene->stack_count;
    json_open_object(data->json, "stacks");
    json_integer_member(data->json, "count", (long long)count);
    ptap_column_add(&data->column, 0);
    for (uint32_t i = 1; i < count; i++) {
        uint32_t rise = 0;
        for (uint32_t at = i - 1; at != stacks[i].parent; at = stacks[at].parent)
            rise++;
        ptap_column_add(&data->column, rise);
    }
    ptap_column_put(&data->column, data->json, "rises");
    const bool fits = put_callees(data);
    yajl_gen_map_close(data->json);
    return fits;
}

static uint32_t find_clock_event(const struct output *output)
{
    const uint32_t shown = output->view.event;
    return shown != NO_ROW && output->model->events.items[shown].measures_time
               ? shown
               : ptap_model_time_event(output->model);
}

static int put_members(struct viewer_data *data, bool is_page, struct ptap_error *error)
{
    const struct output *output = data->scene->output;
    json_text_member(data->json, "title", data->scene->title);
    json_bool_member(data->json, "inverted", output->style.flags & PTAP_STYLE_INVERTED);
    put_kinds(data->json);
    if (!put_functions(data) || !put_stacks(data))
        return fail_memory(error);
    int result;
    if (data->scene->diff)
        put_comparison(data->json, data->scene->diff->comparison);
    else if (is_page && ((result = ptap_timeline_make(&data->timeline, output->model, error)) < 0 ||
                         (result = ptap_data_put_code(data, error)) < 0))
        return result;
    if ((result = ptap_data_put_rows(data, error)) < 0)
        return result;
    ptap_data_put_weights(data);
    put_notes(data);
    return data->column.is_out_of_memory ? fail_memory(error) : 0;
}

int ptap_put_viewer_data(const struct scene *scene, bool is_page, struct ptap_error *error)
{
    struct json_sink sink = {scene->output->file, !is_page};
    struct viewer_data data = {scene, json_open(print_json, &sink),
                               .clock_event = find_clock_event(scene->output)};
    if (!data.json)
        return fail_memory(error);
    yajl_gen_map_open(data.json);
    const int result = put_members(&data, is_page, error);
    yajl_gen_map_close(data.json);
    yajl_gen_free(data.json);
    free(data.column.text.items);
    ptap_timeline_free(&data.timeline);
    free(data.place_of);
    free(data.rows.items);
    return result;
}
