/*
 * pprof's gzipped protocol buffer. Messages that follow each other merge into one, so each string,
 * location and sample is written as a Profile of its own, and the whole is never in memory.
 */
#include "pprof.pb-c.h"
#include "profile/formats/format.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, ZLIB_MEMORY_LEVEL = 8, CHUNK_SIZE = 16 << 10 };

struct pprof {
    ProtobufCBuffer sink; /* First, so that append() finds the rest. */
    const struct output *output;
    z_stream zlib;
    uint8_t pending[CHUNK_SIZE];
    size_t pending_size;

    struct map strings;  /* From a pointer to its index in the string table. */
    struct map mappings; /* From a module and its build id to an id. */
    struct map located;  /* The frames that have been written. */
    ARRAY(uint64_t) location_ids;
    /* The labels of the thread that was written last. */
    const struct frame *labelled;
    ARRAY(Ptap__Pprof__Label) labels;
    ARRAY(Ptap__Pprof__Label *) label_items;
    struct arena label_texts;
    bool out_of_memory;
};

/* deflate() allocates nothing, and fails only for misuse. */
static void compress_pending(struct pprof *pprof, int flush)
{
    pprof->zlib.next_in = pprof->pending;
    pprof->zlib.avail_in = (uInt)pprof->pending_size;
    pprof->pending_size = 0;
    do {
        uint8_t compressed[CHUNK_SIZE];
        pprof->zlib.next_out = compressed;
        pprof->zlib.avail_out = sizeof compressed;
        deflate(&pprof->zlib, flush);
        fwrite_unlocked(compressed, 1, sizeof compressed - pprof->zlib.avail_out,
                        pprof->output->file);
    } while (pprof->zlib.avail_out == 0);
    pprof->zlib.next_out = NULL;
}

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    struct pprof *pprof = (struct pprof *)sink;
    for (size_t i = 0; i < size; i++) {
        pprof->pending[pprof->pending_size++] = bytes[i];
        if (pprof->pending_size == sizeof pprof->pending)
            compress_pending(pprof, Z_NO_FLUSH);
    }
}

/* Writes a Profile that has one item in one of its lists. */
#define put_one(pprof, list, item) \
    do { \
        Ptap__Pprof__Profile part = PTAP__PPROF__PROFILE__INIT; \
        part.n_##list = 1; \
        part.list = &(item); \
        ptap__pprof__profile__pack_to_buffer(&part, &(pprof)->sink); \
    } while (0)

/* Returns the number that `key` has, or 0 after giving it the next. */
static uint64_t number_of(struct pprof *pprof, struct map *numbers, uint64_t key)
{
    const uint64_t number = map_get(numbers, key);
    if (number == 0 && !ptap_map_put(numbers, key, numbers->count + 1))
        pprof->out_of_memory = true;
    return number;
}

static void put_string(struct pprof *pprof, const char *text)
{
    ProtobufCBinaryData bytes = {strlen(text), (uint8_t *)text};
    put_one(pprof, string_table, bytes);
}

static int64_t string_index(struct pprof *pprof, const char *text)
{
    const uint64_t index = *text ? number_of(pprof, &pprof->strings, (uintptr_t)text) : 0;
    if (index != 0 || !*text)
        return (int64_t)index;
    put_string(pprof, text);
    return (int64_t)pprof->strings.count;
}

static uint64_t mapping_id(struct pprof *pprof, const struct frame *frame)
{
    if (!*frame->view.module)
        return 0;
    Ptap__Pprof__Mapping mapping = PTAP__PPROF__MAPPING__INIT, *item = &mapping;
    mapping.filename = string_index(pprof, frame->view.module);
    mapping.build_id = string_index(pprof, frame->build_id);
    const uint64_t key = (uint64_t)mapping.filename << 32 | (uint64_t)mapping.build_id;
    if ((mapping.id = number_of(pprof, &pprof->mappings, key)) != 0)
        return mapping.id;
    mapping.id = pprof->mappings.count;
    mapping.memory_limit = UINT64_MAX; /* Addresses are offsets in the file. */
    mapping.has_functions = true;
    mapping.has_filenames = mapping.has_line_numbers = frame->view.line > 0;
    put_one(pprof, mapping, item);
    return mapping.id;
}

static uint64_t location_id(struct pprof *pprof, const struct frame *frame)
{
    const uint64_t known = number_of(pprof, &pprof->located, (uintptr_t)frame);
    if (known != 0)
        return known;
    Ptap__Pprof__Function function = PTAP__PPROF__FUNCTION__INIT, *function_item = &function;
    function.id = pprof->located.count;
    const struct frames *frames = &pprof->output->tally->frames;
    function.name = string_index(pprof, frame->key.function == NO_ROW
                                            ? frame->view.name
                                            : frames->labels.items[frame->key.function]);
    function.filename = string_index(pprof, frame->view.file);
    put_one(pprof, function, function_item);

    Ptap__Pprof__Line line = PTAP__PPROF__LINE__INIT, *line_item = &line;
    line.function_id = function.id;
    line.line = frame->view.line;
    Ptap__Pprof__Location location = PTAP__PPROF__LOCATION__INIT, *location_item = &location;
    location.id = function.id;
    location.mapping_id = mapping_id(pprof, frame);
    location.address = frame->view.address;
    location.n_line = 1;
    location.line = &line_item;
    put_one(pprof, location, location_item);
    return location.id;
}

enum { MOST_SAMPLE_TYPES = 4 };

/* Returns the weights that are the profile's sample types, up to a 0. A weight of time is last. */
static const uint32_t *sample_types(const struct output *output)
{
    static const uint32_t types[][MOST_SAMPLE_TYPES + 1] = {
        [PTAP_WEIGHT_SAMPLES] = {PTAP_WEIGHT_SAMPLES, PTAP_WEIGHT_PERIOD},
        [PTAP_WEIGHT_PERIOD] = {PTAP_WEIGHT_SAMPLES, PTAP_WEIGHT_PERIOD},
        [PTAP_WEIGHT_CPU] = {PTAP_WEIGHT_SAMPLES, PTAP_WEIGHT_CPU},
        [PTAP_WEIGHT_WAIT] = {PTAP_WEIGHT_WAIT},
        [PTAP_WEIGHT_WALL] = {PTAP_WEIGHT_SAMPLES, PTAP_WEIGHT_CPU, PTAP_WEIGHT_WAIT,
                              PTAP_WEIGHT_WALL},
    };
    return types[output->view.weight];
}

static void add_label(struct pprof *pprof, const char *key, const char *text, uint32_t number)
{
    Ptap__Pprof__Label made = PTAP__PPROF__LABEL__INIT;
    made.key = key && text ? string_index(pprof, key) : 0;
    made.str = key && text ? string_index(pprof, text) : 0;
    made.num = (int32_t)number;
    pprof->out_of_memory |= !key || !text || !array_push(&pprof->labels, made);
}

static void add_process_labels(struct pprof *pprof, const struct model_thread *thread)
{
    if (*thread->process_name)
        add_label(pprof, "process", thread->process_name, 0);
    for (const char *line = thread->labels; *line; line = strchr(line, '\n') + 1) {
        const char *value = strchr(line, '=') + 1;
        add_label(pprof, ptap_arena_name(&pprof->label_texts, line, strcspn(line, "=")),
                  ptap_arena_name(&pprof->label_texts, value, strcspn(value, "\n")), 0);
    }
}

static void find_labels(struct pprof *pprof, const struct frame *thread)
{
    if (thread == pprof->labelled)
        return;
    pprof->labelled = thread;
    pprof->labels.count = pprof->label_items.count = 0;
    add_label(pprof, "thread", thread->view.name, 0);
    if (thread->view.tid != 0) {
        add_label(pprof, "pid", "", thread->view.pid);
        add_label(pprof, "tid", "", thread->view.tid);
    }
    if (thread->thread)
        add_process_labels(pprof, thread->thread);
    for (size_t i = 0; i < pprof->labels.count; i++)
        pprof->out_of_memory |= !array_push(&pprof->label_items, &pprof->labels.items[i]);
}

/* The thread is a label, as pprof's viewers expect, and the frames go innermost first. */
static void put_sample(struct pprof *pprof, const struct stack *stack)
{
    pprof->location_ids.count = 0;
    for (size_t level = stack->view.depth; level-- > 1;)
        if (!array_push(&pprof->location_ids, location_id(pprof, stack_frame(stack, level))))
            pprof->out_of_memory = true;
    const struct weights weights = stack_weights(stack);
    int64_t values[MOST_SAMPLE_TYPES];
    size_t value_count = 0;
    for (const uint32_t *type = sample_types(pprof->output); *type; type++)
        values[value_count++] = (int64_t)weights_get(&weights, *type);
    find_labels(pprof, stack_frame(stack, 0));

    Ptap__Pprof__Sample sample = PTAP__PPROF__SAMPLE__INIT, *item = &sample;
    sample.n_location_id = pprof->location_ids.count;
    sample.location_id = pprof->location_ids.items;
    sample.n_value = value_count;
    sample.value = values;
    sample.n_label = pprof->label_items.count;
    sample.label = pprof->label_items.items;
    put_one(pprof, sample, item);
}

/* Returns the outermost frame that is of a program, and not of a library. There may be none. */
static const struct frame *program_in(const struct stack *stack)
{
    for (size_t level = 1; level < stack->view.depth; level++) {
        const struct frame *frame = stack_frame(stack, level);
        if (frame->view.kind == PTAP_PROFILE_FRAME_USER && frame->view.module[0] == '/' &&
            !strstr(frame->view.module, ".so"))
            return frame;
    }
    return NULL;
}

/* pprof names a profile after its first mapping, so that is the program with the heaviest stack. */
static void put_main_mapping(struct pprof *pprof)
{
    const struct tally *tally = pprof->output->tally;
    const struct frame *program = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < tally->stacks.count; i++) {
        const uint64_t weight = stack_weight(tally, &tally->stacks.items[i]);
        const struct frame *found = weight > most ? program_in(&tally->stacks.items[i]) : NULL;
        if (found) {
            program = found;
            most = weight;
        }
    }
    if (program)
        mapping_id(pprof, program);
}

static Ptap__Pprof__ValueType value_type(struct pprof *pprof, uint32_t weight)
{
    static const char *const names[] = {[PTAP_WEIGHT_SAMPLES] = "samples",
                                        [PTAP_WEIGHT_CPU] = "cpu",
                                        [PTAP_WEIGHT_WAIT] = "wait",
                                        [PTAP_WEIGHT_WALL] = "wall"};
    /* Time without samples must have the type of the profiles that it will be merged with. */
    const struct view *view = &pprof->output->view;
    const bool is_only_time = view->event == NO_ROW && is_time_weight(view->weight);
    if (weight == PTAP_WEIGHT_PERIOD && (is_only_time || output_is_clock(pprof->output)))
        weight = PTAP_WEIGHT_CPU;
    Ptap__Pprof__ValueType made = PTAP__PPROF__VALUE_TYPE__INIT;
    made.type = string_index(pprof, names[weight] ? names[weight] : pprof->output->totals->event);
    made.unit = string_index(pprof, is_time_weight(weight) ? "nanoseconds" : "count");
    return made;
}

static void put_header(struct pprof *pprof, const char *summary)
{
    const struct output *output = pprof->output;
    const struct ptap_profiled_totals *totals = output->totals;
    Ptap__Pprof__ValueType types[MOST_SAMPLE_TYPES], *type_items[MOST_SAMPLE_TYPES];
    size_t count = 0;
    for (const uint32_t *weight = sample_types(output); *weight; weight++, count++) {
        types[count] = value_type(pprof, *weight);
        type_items[count] = &types[count];
    }
    Ptap__Pprof__ValueType periods = value_type(pprof, PTAP_WEIGHT_PERIOD);
    const bool shows_periods =
        output->view.weight == PTAP_WEIGHT_SAMPLES && output_is_clock(output);
    int64_t comment = string_index(pprof, summary);

    Ptap__Pprof__Profile profile = PTAP__PPROF__PROFILE__INIT;
    profile.n_sample_type = count;
    profile.sample_type = type_items;
    profile.default_sample_type =
        shows_periods ? periods.type : value_type(pprof, output->view.weight).type;
    profile.period_type = &periods;
    profile.period = (int64_t)(totals->period / MAX(totals->samples, 1));
    profile.time_nanos = (int64_t)totals->start_date;
    profile.duration_nanos = (int64_t)(totals->end_date ? totals->end_date - totals->start_date
                                                        : totals->last_time - totals->first_time);
    profile.n_comment = 1;
    profile.comment = &comment;
    ptap__pprof__profile__pack_to_buffer(&profile, &pprof->sink);
}

int ptap_write_pprof(struct output *output, struct ptap_error *error)
{
    struct pprof pprof = {.sink.append = append, .output = output};
    if (deflateInit2(&pprof.zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return fail_memory(error);
    char summary[SUMMARY_SIZE];
    ptap_output_summarize(summary, output);
    put_string(&pprof, "");
    put_header(&pprof, summary);
    put_main_mapping(&pprof);
    for (size_t i = 0; i < output->tally->stacks.count && !pprof.out_of_memory; i++)
        put_sample(&pprof, &output->tally->stacks.items[i]);
    compress_pending(&pprof, Z_FINISH);

    deflateEnd(&pprof.zlib);
    ptap_map_free(&pprof.strings);
    ptap_map_free(&pprof.mappings);
    ptap_map_free(&pprof.located);
    free(pprof.location_ids.items);
    free(pprof.labels.items);
    free(pprof.label_items.items);
    ptap_arena_free(&pprof.label_texts);
    return pprof.out_of_memory ? fail_memory(error) : 0;
}
