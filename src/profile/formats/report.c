/* The hottest functions as a table, each with the callers that account for its share. */
#include "profile/formats/format.h"
#include "profile/views/hot_spots.h"
#include "profile/views/label.h"

#include <stdlib.h>

enum {
    DEFAULT_WIDTH = 80,
    NARROWEST = 40,
    WIDEST = 4096,
    SHARES_WIDTH = sizeof "100.0%  100.0%  " - 1,
    GAP = 2,
};

static const char caller_mark[] = "  <- ";

/* A run of the tally's stacks that has one table: all of them, or those of one thread. */
struct report_section {
    size_t first, count;
    uint64_t weight;
};

struct report_table {
    const struct output *output;
    const struct hot_spots *spots;
    size_t function_width, module_width;
};

static const char *module_of(const struct ptap_profiled_frame *frame)
{
    return frame->inlined ? "(inlined)" : ptap_label_module(frame->module);
}

static void measure(struct report_table *table)
{
    const struct ptap_profile_style *style = &table->output->style;
    const size_t width = style->width ? MAX(MIN(style->width, WIDEST), NARROWEST) : DEFAULT_WIDTH;
    const struct frames *frames = &table->output->tally->frames;
    size_t function = strlen("Function"), module = strlen("Module");
    for (size_t i = 0; i < table->spots->spots.count; i++) {
        const struct frame *frame = frame_at(frames, table->spots->spots.items[i].frame);
        function = MAX(function, ptap_label_columns(frame->view.label));
        module = MAX(module, ptap_label_columns(module_of(&frame->view)));
    }
    const size_t room = width - SHARES_WIDTH - GAP;
    table->module_width = MIN(module, MAX(room / 4, room - MIN(function, room)));
    table->function_width = MIN(function, room - table->module_width);
}

static void put_share(const struct report_table *table, bool shown, uint64_t weight)
{
    if (shown)
        fprintf(table->output->file, "%5.1f%%  ", percent(weight, output_weight(table->output)));
    else
        fputs_unlocked("        ", table->output->file);
}

static void put_names(const struct report_table *table, const char *function, const char *module)
{
    char fitted[LIMIT_LABEL];
    ptap_label_fit(fitted, function, table->function_width);
    const size_t padding = *module ? table->function_width - ptap_label_columns(fitted) + GAP : 0;
    fprintf(table->output->file, "%s%*s", fitted, (int)padding, "");
    ptap_label_fit(fitted, module, table->module_width);
    fprintf(table->output->file, "%s\n", fitted);
}

/* A caller's share is in the column that the table is sorted by. */
static void put_caller(const struct report_table *table, const struct caller *caller)
{
    const struct output *output = table->output;
    const bool by_total = output->style.flags & PTAP_STYLE_BY_TOTAL;
    const size_t width = MAX(output->style.width ? output->style.width : DEFAULT_WIDTH, NARROWEST);
    char fitted[LIMIT_LABEL];
    ptap_label_fit(fitted, frame_at(&output->tally->frames, caller->frame)->view.label,
                   width - SHARES_WIDTH - strlen(caller_mark));
    put_share(table, !by_total, caller->weight);
    put_share(table, by_total, caller->weight);
    fprintf(output->file, "%s%s\n", caller_mark, fitted);
}

static void put_table(struct report_table *table)
{
    const struct output *output = table->output;
    const struct hot_spots *spots = table->spots;
    measure(table);
    fputs_unlocked("\n  Self   Total  ", output->file);
    put_names(table, "Function", "Module");
    const struct caller *caller = spots->callers.items;
    size_t callers_left = spots->callers.count;
    for (size_t i = 0; i < spots->spots.count; i++) {
        const struct hot_spot *spot = &spots->spots.items[i];
        const struct frame *frame = frame_at(&output->tally->frames, spot->frame);
        put_share(table, true, spot->self);
        put_share(table, true, spot->total);
        put_names(table, frame->view.label, module_of(&frame->view));
        for (size_t shown = 0; callers_left > 0 && caller->spot == i; caller++, callers_left--)
            if (shown++ < output->style.callers)
                put_caller(table, caller);
    }
    if (spots->left_out > 0)
        fprintf(output->file, "%*s(%s more)\n", SHARES_WIDTH, "",
                ptap_label_number(spots->left_out).text);
}

static int put_section(const struct output *output, const struct report_section *section,
                       struct ptap_error *error)
{
    const struct stack *stacks = &output->tally->stacks.items[section->first];
    const struct ptap_profiled_frame *thread = &stack_frame(stacks, 0)->view;
    if (output->view.threads == PTAP_THREADS_APART)
        fprintf(output->file, "\nThread %d of process %d, %s: %.1f%%\n", (int)thread->tid,
                (int)thread->pid, thread->name, percent(section->weight, output_weight(output)));
    struct hot_spots spots;
    const int result =
        ptap_hot_spots_find(&spots, output->tally, stacks, section->count, &output->style, error);
    if (result >= 0)
        put_table(&(struct report_table){output, &spots});
    ptap_hot_spots_free(&spots);
    return result;
}

static int compare_sections(const void *left_item, const void *right_item)
{
    const struct report_section *left = left_item, *right = right_item;
    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

/* Breaks the summary at a comma wherever the line would grow too long. */
static void put_summary(const struct output *output)
{
    const size_t width = output->style.width ? output->style.width : DEFAULT_WIDTH;
    char summary[SUMMARY_SIZE];
    ptap_output_summarize(summary, output);
    size_t column = 0;
    for (const char *part = summary; *part;) {
        const char *comma = strstr(part, ", ");
        const size_t length = comma ? (size_t)(comma - part) + 1 : strlen(part);
        if (column > 0) {
            column = column + 1 + length > width ? 0 : column + 1;
            putc_unlocked(column > 0 ? ' ' : '\n', output->file);
        }
        column += fwrite_unlocked(part, 1, length, output->file);
        part += length + (comma != NULL);
    }
    putc_unlocked('\n', output->file);
}

int ptap_write_report(struct output *output, struct ptap_error *error)
{
    const struct tally *tally = output->tally;
    const bool apart = output->view.threads == PTAP_THREADS_APART;
    ARRAY(struct report_section) sections = {0};
    int result = 0;
    for (size_t i = 0; i < tally->stacks.count; i++) {
        const struct stack *stack = &tally->stacks.items[i];
        const bool starts = i == 0 || (apart && stack->ids[0] != stack[-1].ids[0]);
        if (starts && !array_push(&sections, (struct report_section){.first = i})) {
            free(sections.items);
            return fail_memory(error);
        }
        sections.items[sections.count - 1].count++;
        sections.items[sections.count - 1].weight += stack_weight(tally, stack);
    }
    if (sections.count > 0)
        qsort(sections.items, sections.count, sizeof *sections.items, compare_sections);
    put_summary(output);
    for (size_t i = 0; i < sections.count && result >= 0; i++)
        result = put_section(output, &sections.items[i], error);
    free(sections.items);
    return result;
}
