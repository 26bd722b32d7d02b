/* The source and instructions of the hottest or the chosen functions, with their shares. */
#include "profile/formats/format.h"
#include "profile/views/code_weights.h"
#include "profile/views/hot_spots.h"

#include <inttypes.h>

enum {
    DEFAULT_WIDTH = 120,
    NARROWEST = 60,
    SHARES_WIDTH = sizeof "100.0%  100.0%  " - 1,
    LINE_WIDTH = sizeof "12345  " - 1,
    /* A longer run of rows without samples is shown only at its two ends. */
    LONGEST_COLD_RUN = 32,
    SHOWN_AT_ENDS = 6,
    /* A function of more instructions starts with its hottest places. */
    LONGEST_WITHOUT_SUMMARY = 100,
    PLACES_IN_SUMMARY = 5,
};

struct annotation {
    const struct output *output;
    const struct frame *frame;
    struct listing listing;
    struct code_weights weights;
    size_t room; /* Columns after the shares. */
};

static void put_shares(const struct annotation *annotation, struct code_weight weight)
{
    const uint64_t figures[] = {weight.self, weight.total};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i] == 0)
            fputs_unlocked("        ", annotation->output->file);
        else
            fprintf(annotation->output->file, "%5.1f%%  ",
                    percent(figures[i], annotation->weights.function.total));
}

/* Returns how many columns it took. */
static size_t put_fitted(const struct annotation *annotation, const char *text, size_t columns)
{
    char fitted[LIMIT_LABEL];
    ptap_label_cut(fitted, text, columns);
    fputs_unlocked(fitted, annotation->output->file);
    return ptap_label_columns(fitted);
}

/* Returns how many rows to pass over from `at` on, and says so. The rows end at `end`. */
static size_t skip_cold_rows(const struct annotation *annotation, const struct code_weight *weights,
                             size_t start, size_t at, size_t end, const char *rows)
{
    if (annotation->output->style.flags & PTAP_STYLE_ALL_CODE)
        return 0;
    size_t first = at, last = at;
    while (first > start && at - first <= SHOWN_AT_ENDS && weights[first - 1].total == 0)
        first--;
    while (at - first == SHOWN_AT_ENDS && last < end && weights[last].total == 0)
        last++;
    if (last - first <= LONGEST_COLD_RUN)
        return 0;
    const size_t count = last - at - SHOWN_AT_ENDS;
    fprintf(annotation->output->file, "%*s... %s %s without samples\n", SHARES_WIDTH, "",
            ptap_label_number(count).text, rows);
    return count;
}

/* Writes the lines from `start` to `end`, which are of one file, unless it has no samples. */
static void put_file(const struct annotation *annotation, size_t start, size_t end)
{
    FILE *file = annotation->output->file;
    const struct listed_line *lines = annotation->listing.lines.items;
    const struct code_weight *weights = annotation->weights.lines;
    bool has_samples = annotation->output->style.flags & PTAP_STYLE_ALL_CODE;
    for (size_t i = start; i < end; i++)
        has_samples |= weights[i].total > 0;
    if (!has_samples || !lines[start].text)
        return;
    fprintf(file, "\n  Self   Total   Line  %s\n", lines[start].file);
    for (size_t i = start; i < end; i++) {
        const size_t skipped = skip_cold_rows(annotation, weights, start, i, end, "lines");
        i += skipped;
        if (i > start && skipped == 0 && lines[i].number != lines[i - 1].number + 1)
            fprintf(file, "%*s  ...\n", SHARES_WIDTH, "");
        const char *text = lines[i].text ? lines[i].text : "";
        put_shares(annotation, weights[i]);
        fprintf(file, "%5" PRIu32 "%s", lines[i].number, *text ? "  " : "");
        put_fitted(annotation, text, annotation->room - LINE_WIDTH);
        putc_unlocked('\n', file);
    }
}

static void put_source(const struct annotation *annotation)
{
    const struct listed_line *lines = annotation->listing.lines.items;
    for (size_t start = 0, end = 0; start < annotation->listing.lines.count; start = end) {
        while (end < annotation->listing.lines.count && lines[end].file == lines[start].file)
            end++;
        put_file(annotation, start, end);
    }
}

/* A line of the function's own file goes by its number alone, if it has text. */
static void put_line_beside(const struct annotation *annotation, uint32_t row, size_t columns)
{
    const struct listed_line *line = &annotation->listing.lines.items[row];
    const bool is_own = line->text && line->file == annotation->listing.lines.items[0].file;
    const char *code = line->text ? line->text + strspn(line->text, " ") : "";
    char text[LIMIT_LABEL];
    snprintf(text, sizeof text, "%.200s%s%" PRIu32 "%s%s",
             is_own ? "" : ptap_label_base_name(line->file), is_own ? "" : ":", line->number,
             *code ? "  " : "", code);
    put_fitted(annotation, text, columns);
}

static void put_instructions(const struct annotation *annotation)
{
    FILE *file = annotation->output->file;
    const struct listing *listing = &annotation->listing;
    const struct listed_instruction *instructions = listing->instructions.items;
    const size_t count = listing->instructions.count;
    const bool has_code = *instructions[0].text, has_lines = listing->lines.count > 0;
    const int digits = MAX(snprintf(NULL, 0, "%" PRIx64, instructions[count - 1].address), 7);
    const size_t room = annotation->room - (size_t)digits - 2;
    size_t width = has_code ? strlen("Instruction") : 0;
    for (size_t i = 0; i < count; i++)
        width = MAX(width, ptap_label_columns(instructions[i].text));
    width = MIN(width, has_lines ? room / 2 : room);
    fprintf(file, "\n  Self   Total  %*s", digits, has_code ? "Address" : "Offset");
    if (has_code)
        fprintf(file, "  %-*s", has_lines ? (int)width : 0, "Instruction");
    fputs_unlocked(has_lines ? "  Source\n" : "\n", file);

    uint32_t last_line = NO_ROW;
    for (size_t i = 0; i < count; i++) {
        const size_t skipped = skip_cold_rows(annotation, annotation->weights.instructions, 0, i,
                                              count, "instructions");
        i += skipped;
        const uint32_t line = listing_line_of(listing, &instructions[i]);
        const bool shows_line = line != NO_ROW && (line != last_line || skipped > 0);
        last_line = line;
        put_shares(annotation, annotation->weights.instructions[i]);
        fprintf(file, "%*" PRIx64 "%s", digits, instructions[i].address, has_code ? "  " : "");
        const size_t used = put_fitted(annotation, instructions[i].text, shows_line ? width : room);
        if (shows_line) {
            fprintf(file, "%*s", (int)(width - used + 2), "");
            put_line_beside(annotation, line, room - width - 2);
        }
        putc_unlocked('\n', file);
    }
}

/* Gets the row with the most self after `*row`, in that order. NO_ROW starts it. */
static bool next_hottest(const struct code_weight *weights, size_t count, uint32_t *row)
{
    const uint64_t most = *row == NO_ROW ? UINT64_MAX : weights[*row].self;
    uint32_t best = NO_ROW;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t self = weights[i].self;
        if (self > (best == NO_ROW ? 0 : weights[best].self) &&
            (self < most || (self == most && i > *row)))
            best = i;
    }
    return (*row = best) != NO_ROW;
}

/* These are lines, or instructions if there are none. */
static void put_hottest(const struct annotation *annotation)
{
    FILE *file = annotation->output->file;
    const struct listing *listing = &annotation->listing;
    const bool of_lines = listing->lines.count > 0;
    const struct code_weight *weights =
        of_lines ? annotation->weights.lines : annotation->weights.instructions;
    const size_t count = of_lines ? listing->lines.count : listing->instructions.count;
    uint32_t row = NO_ROW;
    for (unsigned shown = 0; shown < PLACES_IN_SUMMARY && next_hottest(weights, count, &row);
         shown++) {
        if (shown == 0)
            fprintf(file, "\n  Self   Total  Hottest %s\n", of_lines ? "lines" : "instructions");
        put_shares(annotation, weights[row]);
        if (of_lines) {
            put_line_beside(annotation, row, annotation->room);
        } else {
            const struct listed_instruction *instruction = &listing->instructions.items[row];
            const int used = fprintf(file, "%7" PRIx64 "  ", instruction->address);
            put_fitted(annotation, instruction->text, annotation->room - (size_t)MAX(used, 0));
        }
        putc_unlocked('\n', file);
    }
}

static void put_function(const struct annotation *annotation)
{
    const struct output *output = annotation->output;
    const struct listing *listing = &annotation->listing;
    const struct code_weight weight = annotation->weights.function;
    fprintf(output->file, "\n%s in %s\n", annotation->frame->view.label,
            ptap_label_module(annotation->frame->view.module));
    fprintf(output->file, "Self %.1f%% (%s), total %.1f%% (%s). Shares below are of this total.\n",
            percent(weight.self, output_weight(output)),
            ptap_output_amount(output, weight.self).text,
            percent(weight.total, output_weight(output)),
            ptap_output_amount(output, weight.total).text);
    if (listing->code_problem)
        fprintf(output->file, "Instructions: %s.\n", listing->code_problem);
    if (listing->source_problem)
        fprintf(output->file, "Source: %s.\n", listing->source_problem);
    if (listing->instructions.count > LONGEST_WITHOUT_SUMMARY)
        put_hottest(annotation);
    put_source(annotation);
    if (listing->instructions.count > 0)
        put_instructions(annotation);
}

static int annotate(const struct output *output, const struct frame *frame,
                    struct ptap_error *error)
{
    struct annotation annotation = {
        output, frame,
        .room = MAX(style_columns(&output->style, DEFAULT_WIDTH), NARROWEST) - SHARES_WIDTH};
    const struct listing_request request = {output->model, output->stacks, frame->key.function,
                                            !(output->style.flags & PTAP_STYLE_NO_SOURCE)};
    int result;
    if ((result = ptap_listing_make(&annotation.listing, &request, error)) >= 0 &&
        (result = ptap_code_weigh(&annotation.weights, output->tally, request.function,
                                  &annotation.listing, error)) >= 0)
        put_function(&annotation);
    ptap_code_weights_free(&annotation.weights);
    ptap_listing_free(&annotation.listing);
    return result;
}

/* Annotates the heaviest spots of some kinds of frame, and returns how many. */
static int annotate_spots(const struct output *output, const struct tally *tally,
                          const struct hot_spots *spots, unsigned kinds, struct ptap_error *error)
{
    const size_t most = output->style.functions ? output->style.functions : INT32_MAX;
    size_t count = 0;
    for (size_t i = 0; i < spots->spots.count; i++) {
        const struct frame *frame = frame_at(&tally->frames, spots->spots.items[i].frame);
        if (!(kinds >> frame->view.kind & 1) || frame->view.inlined)
            continue;
        const int result = count++ < most ? annotate(output, frame, error) : 0;
        if (result < 0)
            return result;
    }
    if (count > most && output->style.function)
        fprintf(output->file, "\n(%s more)\n", ptap_label_number(count - most).text);
    return (int)MIN(count, most);
}

/* Unless a function is named, those of programs come before the kernel's, which have no code. */
static int annotate_tally(const struct output *output, const struct tally *tally,
                          struct ptap_error *error)
{
    const unsigned of_programs = 1 << PTAP_PROFILE_FRAME_USER | 1 << PTAP_PROFILE_FRAME_JIT;
    const struct ptap_profile_style style = {.flags = output->style.flags & PTAP_STYLE_EVERY_MATCH,
                                             .function = output->style.function};
    struct hot_spots spots;
    int result =
        ptap_hot_spots_find(&spots, tally, tally->stacks.items, tally->stacks.count, &style, error);
    if (result >= 0)
        ptap_output_put_summary(output, style_columns(&output->style, DEFAULT_WIDTH));
    if (result >= 0 && !style.function)
        result = annotate_spots(output, tally, &spots, of_programs, error);
    if (result == 0)
        result = annotate_spots(output, tally, &spots, of_programs | 1 << PTAP_PROFILE_FRAME_KERNEL,
                                error);
    if (result == 0 && style.function)
        result = fail(error, ENOENT, PTAP_REASON_NO_SAMPLES,
                      "\"%.100s\" has no code of its own in the profile; name the function that it "
                      "is a part of",
                      style.function);
    ptap_hot_spots_free(&spots);
    return MIN(result, 0);
}

int ptap_write_annotation(struct output *output, struct ptap_error *error)
{
    if (output->view.detail == PTAP_BY_FUNCTION)
        return annotate_tally(output, output->tally, error);
    struct view view = output->view;
    view.detail = PTAP_BY_FUNCTION;
    struct tally tally;
    int result = ptap_tally_make(&tally, output->model, &view, error);
    if (result >= 0)
        result = annotate_tally(output, &tally, error);
    ptap_tally_free(&tally);
    return result;
}
