/*
 * The Firefox Profiler's "processed" format: tables of stacks that all threads share, and each
 * thread's samples and markers. It converts this version of the format to its present one.
 */
#include "profile/formats/firefox.h"
#include "profile/views/label.h"

enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32, RESOURCE_LIBRARY = 1 };

/* One for each kind of frame. The first grey one is for what has no category. */
static const struct {
    const char *name, *colour;
} categories[] = {
    [PTAP_PROFILE_FRAME_THREAD] = {"Other", "grey"},
    [PTAP_PROFILE_FRAME_CUT] = {"Cut short", "purple"},
    [PTAP_PROFILE_FRAME_USER] = {"User", "yellow"},
    [PTAP_PROFILE_FRAME_KERNEL] = {"Kernel", "orange"},
    [PTAP_PROFILE_FRAME_JIT] = {"JIT", "green"},
    [PTAP_PROFILE_FRAME_BLOCKED] = {"Blocked", "lightblue"},
    [PTAP_PROFILE_FRAME_RUNNABLE] = {"Runnable", "blue"},
    [PTAP_PROFILE_FRAME_NOT_SAMPLED] = {"Not sampled", "magenta"},
    [PTAP_PROFILE_FRAME_DATA] = {"Data", "brown"},
};

struct firefox_library {
    const char *path, *build_id;
};

/*
 * Each frame is also a function, of the same number. The strings are the frames' labels, then the
 * names of the libraries, and then the source files.
 */
struct shared_tables {
    yajl_gen json;
    const struct tally *tally;
    TABLE(struct firefox_library) libraries;
    TABLE(const char *) files;
    struct frame_origin {
        uint32_t library, file; /* Each may be NO_ROW. */
    } * origins;
};

static bool find_origins(struct shared_tables *tables)
{
    const struct frames *frames = &tables->tally->frames;
    if (!(tables->origins = calloc(frames_count(frames) + 1, sizeof *tables->origins)))
        return false;
    for (uint32_t id = 0; id < frames_count(frames); id++) {
        const struct frame *frame = frame_at(frames, id);
        const struct firefox_library library = {frame->view.module, frame->build_id};
        struct frame_origin *origin = &tables->origins[id];
        *origin = (struct frame_origin){NO_ROW, NO_ROW};
        if (*library.path &&
            (origin->library = table_add(&tables->libraries, &library, sizeof library)) == NO_ROW)
            return false;
        if (*frame->view.file &&
            (origin->file = table_add(&tables->files, &frame->view.file, sizeof(char *))) == NO_ROW)
            return false;
    }
    return true;
}

static void put_row_or_null(yajl_gen json, uint32_t row)
{
    if (row == NO_ROW)
        yajl_gen_null(json);
    else
        yajl_gen_integer(json, row);
}

static void put_strings(const struct shared_tables *tables)
{
    json_open_array(tables->json, "stringArray");
    for (uint32_t id = 0; id < frames_count(&tables->tally->frames); id++)
        json_text(tables->json, frame_at(&tables->tally->frames, id)->view.label);
    for (size_t i = 0; i < tables->libraries.count; i++)
        json_text(tables->json, ptap_label_module(tables->libraries.items[i].path));
    for (size_t i = 0; i < tables->files.count; i++)
        json_text(tables->json, tables->files.items[i]);
    yajl_gen_array_close(tables->json);
}

static void put_stacks(yajl_gen json, const struct tally *tally)
{
    const size_t count = tally->tree.count;
    open_table(json, "stackTable", count);
    PUT_COLUMN(json, "frame", count, yajl_gen_integer(json, tally->tree.items[i].frame));
    PUT_COLUMN(json, "prefix", count, put_row_or_null(json, tally->tree.items[i].parent));
    yajl_gen_map_close(json);
}

static void put_frames(yajl_gen json, const struct frames *frames)
{
    const size_t count = frames_count(frames);
    const struct frame *items = frames->frames.items;
    open_table(json, "frameTable", count);
    put_sequence(json, "func", count, 0);
    PUT_COLUMN(json, "category", count, yajl_gen_integer(json, items[i].view.kind));
    PUT_COLUMN(json, "line", count,
               put_row_or_null(json, items[i].view.line > 0 ? items[i].view.line : NO_ROW));
    put_constant(json, "subcategory", count, "0");
    put_constant(json, "address", count, "-1");
    put_constant(json, "inlineDepth", count, "0");
    put_constant(json, "innerWindowID", count, "0");
    put_constant(json, "nativeSymbol", count, "null");
    put_constant(json, "column", count, "null");
    yajl_gen_map_close(json);
}

static void put_functions(yajl_gen json, const struct frame_origin *origins, size_t count)
{
    open_table(json, "funcTable", count);
    put_sequence(json, "name", count, 0);
    PUT_COLUMN(json, "resource", count, yajl_gen_integer(json, (int32_t)origins[i].library));
    PUT_COLUMN(json, "source", count, put_row_or_null(json, origins[i].file));
    put_constant(json, "isJS", count, "false");
    put_constant(json, "relevantForJS", count, "false");
    put_constant(json, "lineNumber", count, "null");
    put_constant(json, "columnNumber", count, "null");
    yajl_gen_map_close(json);
}

static void put_shared(const struct shared_tables *tables)
{
    yajl_gen json = tables->json;
    const size_t frames = frames_count(&tables->tally->frames), libraries = tables->libraries.count;
    json_open_object(json, "shared");
    put_strings(tables);
    put_stacks(json, tables->tally);
    put_frames(json, &tables->tally->frames);
    put_functions(json, tables->origins, frames);

    open_table(json, "resourceTable", libraries);
    put_sequence(json, "lib", libraries, 0);
    put_sequence(json, "name", libraries, frames);
    put_constant(json, "host", libraries, "null");
    PUT_COLUMN(json, "type", libraries, yajl_gen_integer(json, RESOURCE_LIBRARY));
    yajl_gen_map_close(json);

    open_table(json, "sources", tables->files.count);
    put_sequence(json, "filename", tables->files.count, frames + libraries);
    put_constant(json, "id", tables->files.count, "null");
    yajl_gen_map_close(json);

    static const char *const symbol_columns[] = {"libIndex", "address", "name", "functionSize"};
    open_table(json, "nativeSymbols", 0);
    for (size_t i = 0; i < COUNT_OF(symbol_columns); i++)
        put_sequence(json, symbol_columns[i], 0, 0);
    yajl_gen_map_close(json);
    yajl_gen_map_close(json);
}

static void put_libraries(const struct shared_tables *tables)
{
    yajl_gen json = tables->json;
    json_open_array(json, "libs");
    for (size_t i = 0; i < tables->libraries.count; i++) {
        const struct firefox_library *library = &tables->libraries.items[i];
        yajl_gen_map_open(json);
        json_text_member(json, "name", ptap_label_module(library->path));
        json_text_member(json, "debugName", ptap_label_module(library->path));
        json_text_member(json, "path", library->path);
        json_text_member(json, "debugPath", library->path);
        json_text_member(json, "codeId", library->build_id);
        json_text_member(json, "breakpadId", "");
        json_text_member(json, "arch", "");
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_categories(yajl_gen json)
{
    json_open_array(json, "categories");
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        yajl_gen_map_open(json);
        json_text_member(json, "name", categories[i].name);
        json_text_member(json, "color", categories[i].colour);
        json_literal_member(json, "subcategories", "[\"Other\"]");
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_remark(yajl_gen json, const char *label, const char *text)
{
    yajl_gen_map_open(json);
    json_text_member(json, "label", label);
    json_text_member(json, "format", "string");
    json_text_member(json, "value", text);
    yajl_gen_map_close(json);
}

/* These are shown under "Profile Info". */
static void put_remarks(yajl_gen json, const struct output *output)
{
    char summary[SUMMARY_SIZE];
    ptap_output_summarize(summary, output);
    json_open_array(json, "extra");
    yajl_gen_map_open(json);
    json_text_member(json, "label", "perftap");
    json_open_array(json, "entries");
    put_remark(json, "Profile", summary);
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_notes_at(output->notes, i)); i++) {
        char label[sizeof "Note 18446744073709551615"];
        snprintf(label, sizeof label, "Note %zu", i + 1);
        put_remark(json, label, note->message);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    yajl_gen_array_close(json);
}

static void put_meta(const struct firefox *firefox)
{
    yajl_gen json = firefox->json;
    const struct output *output = firefox->output;
    const uint64_t to_1970 = output->model->traits.time_to_1970;
    char title[SUMMARY_SIZE];
    ptap_output_title(title, output);
    json_open_object(json, "meta");
    json_integer_member(json, "version", GECKO_VERSION);
    json_integer_member(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_text_member(json, "product", title);
    json_text_member(json, "importedFrom", "perftap");
    json_integer_member(json, "processType", 0);
    milliseconds_member(json, "interval", firefox->interval);
    milliseconds_member(json, "startTime", to_1970 ? to_1970 + firefox->timeline.start : 0);
    json_bool_member(json, "symbolicated", true);
    json_bool_member(json, "usesOnlyOneStackType", true);
    json_bool_member(json, "sourceCodeIsNotOnSearchfox", true);
    if (firefox->has_cpu_time)
        json_literal_member(json, "sampleUnits",
                            "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    json_literal_member(json, "markerSchema",
                        "[{\"name\":\"Wait\",\"display\":[\"marker-chart\",\"marker-table\"],"
                        "\"fields\":[]}]");
    put_categories(json);
    put_remarks(json, output);
    yajl_gen_map_close(json);
}

/* Events that are not paced by time get a millisecond. */
static uint64_t find_interval(const struct output *output)
{
    if (output->view.event == NO_ROW)
        return NS_PER_MS;
    const struct model_event *event = &output->model->events.items[output->view.event];
    const uint64_t interval =
        event->is_clock ? event->total.period / MAX(event->total.samples, 1) : event->interval;
    return interval > 0 ? interval : NS_PER_MS;
}

int ptap_write_firefox(struct output *output, struct ptap_error *error)
{
    if (!output->model->traits.has_timeline)
        return fail_invalid(error,
                            "the Firefox Profiler's format needs the times of samples, which "
                            "this profile has not kept; open it with PTAP_PROFILE_TIMELINE");
    yajl_gen json = json_open(json_to_file, output->file);
    struct shared_tables tables = {json, output->tally};
    struct firefox firefox = {json, output, .interval = find_interval(output),
                              .has_cpu_time = output->totals->cpu_time != PTAP_UNKNOWN};
    int result = json && find_origins(&tables)
                     ? ptap_timeline_make(&firefox.timeline, output->model, error)
                     : fail_memory(error);
    if (result >= 0) {
        yajl_gen_map_open(json);
        put_meta(&firefox);
        put_libraries(&tables);
        put_shared(&tables);
        result = ptap_firefox_put_threads(&firefox, error);
        yajl_gen_map_close(json);
        putc_unlocked('\n', output->file);
    }
    if (json)
        yajl_gen_free(json);
    table_free(&tables.libraries);
    table_free(&tables.files);
    free(tables.origins);
    ptap_timeline_free(&firefox.timeline);
    return result;
}
