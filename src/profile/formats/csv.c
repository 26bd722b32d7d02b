/* A row a sample, as in RFC 4180 but with plain newlines. A field that a sample lacks is empty. */
#include "base/clock.h"
#include "profile/formats/folded.h"
#include "profile/formats/format.h"

#include <inttypes.h>
#include <stdlib.h>

static const char heading[] = "time,event,pid,tid,comm,cpu,period,function,module,cut,stack";

/* Spreadsheets run a cell that starts with one of these, even in quotes or after spaces. */
static bool looks_like_formula(const char *text, size_t size)
{
    while (size > 0 && *text == ' ')
        text++, size--;
    return size > 0 && strchr("=+-@", *text);
}

static void put_bytes(FILE *file, const char *text, size_t size, char separator)
{
    /* In some countries a spreadsheet splits at semicolons. */
    const bool quoted =
        memchr(text, ',', size) || memchr(text, ';', size) || memchr(text, '"', size);
    if (quoted)
        putc_unlocked('"', file);
    if (looks_like_formula(text, size))
        putc_unlocked('\'', file);
    for (const char *quote; (quote = memchr(text, '"', size));) {
        const size_t length = (size_t)(quote - text) + 1;
        fwrite_unlocked(text, 1, length, file);
        putc_unlocked('"', file);
        text += length;
        size -= length;
    }
    fwrite_unlocked(text, 1, size, file);
    if (quoted)
        putc_unlocked('"', file);
    putc_unlocked(separator, file);
}

static void put_text(FILE *file, const char *text)
{
    put_bytes(file, text, strlen(text), ',');
}

static void put_id(FILE *file, bool present, uint32_t id)
{
    if (present)
        fprintf(file, "%" PRId32, (int32_t)id);
    putc_unlocked(',', file);
}

struct csv {
    const struct output *output;
    struct folded stack;
    bool has_heading;
};

/* The weight may not be known before the first row. */
static void put_heading(struct csv *csv)
{
    if (!csv->has_heading)
        fprintf(csv->output->file, "%s%s\n", heading,
                is_time_weight(csv->output->view.weight) ? ",microseconds" : "");
    csv->has_heading = true;
}

static int put_row(const struct located_sample *located, const struct stack *stack, void *context,
                   struct ptap_error *error)
{
    struct csv *csv = context;
    const size_t depth = stack->view.depth;
    const int result = ptap_fold(&csv->stack, stack->frames, stack->ids + 1, depth - 1, 0, error);
    if (result < 0)
        return result;
    put_heading(csv);
    FILE *file = csv->output->file;
    const struct sample *sample = located->sample;
    const struct ptap_record *record = sample->record;
    const uint64_t fields = record ? record->fields : PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
    const struct frame *innermost = stack_frame(stack, depth - 1);
    if (fields & PERF_SAMPLE_TIME)
        fprintf(file, "%" PRIu64 ".%09" PRIu64, sample->time / NS_PER_SECOND,
                sample->time % NS_PER_SECOND);
    putc_unlocked(',', file);
    put_text(file, located->event_name);
    put_id(file, fields & PERF_SAMPLE_TID, sample->pid);
    put_id(file, fields & PERF_SAMPLE_TID, sample->tid);
    put_text(file, stack_frame(stack, 0)->view.name);
    put_id(file, fields & PERF_SAMPLE_CPU, record ? record->cpu : 0);
    if (record)
        fprintf(file, "%" PRIu64, sample->weights.period);
    putc_unlocked(',', file);
    put_text(file, innermost->view.label);
    put_text(file, innermost->view.module);
    fputs_unlocked(sample->stack && sample->stack->end >= PTAP_STACK_CUT ? "1," : "0,", file);
    const uint32_t weight = csv->output->view.weight;
    put_bytes(file, csv->stack.text.items, csv->stack.text.count,
              is_time_weight(weight) ? ',' : '\n');
    const uint64_t amount = weights_get(&sample->weights, weight);
    if (is_time_weight(weight))
        fprintf(file, "%" PRIu64 ".%03" PRIu64 "\n", amount / 1000, amount % 1000);
    return 0;
}

int ptap_write_csv(struct output *output, struct ptap_error *error)
{
    struct csv csv = {output};
    const int result = output->each_sample(output, put_row, &csv, error);
    put_heading(&csv);
    free(csv.stack.text.items);
    free(csv.stack.ends.items);
    return result;
}
