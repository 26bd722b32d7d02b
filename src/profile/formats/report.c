/* The hottest functions as a table, each with the callers and callees that account for its share.
 */
#include "profile/formats/report.h"
#include "profile/views/label.h"

#include <stdlib.h>

enum {
    DEFAULT_WIDTH = 80,
    NARROWEST = 40,
    NARROWEST_WITH_AMOUNTS = 64,
    SHARE_WIDTH = sizeof "100.0%  " - 1,
    AMOUNT_WIDTH = sizeof "12.3 ms  " - 1,
    GAP = 2,
};

static const char *const marks[] = {[CALLER] = "  <- ", [CALLEE] = "  -> "};

struct report_table {
    const struct output *output;
    const struct hot_spots *spots;
    bool of_threads, has_amounts;
    size_t indent, room; /* Columns before the names, and for them. */
    size_t function_width, module_width;
};

static const char *module_of(const struct report_table *table,
                             const struct ptap_profiled_frame *frame)
{
    if (table->output->view.detail == PTAP_BY_MODULE)
        return frame->module;
    return frame->inlined ? "(inlined)" : ptap_label_module(frame->module);
}

static void measure(struct report_table *table)
{
    const size_t width = MAX(style_columns(&table->output->style, DEFAULT_WIDTH), NARROWEST);
    table->of_threads = table->output->style.flags & PTAP_STYLE_THREADS;
    table->has_amounts = width >= NARROWEST_WITH_AMOUNTS;
    table->indent = (table->of_threads ? 1U : 2U) *
                    (size_t)(SHARE_WIDTH + (table->has_amounts ? AMOUNT_WIDTH : 0));
    table->room = width - table->indent;

    const struct frames *frames = &table->output->tally->frames;
    size_t function = strlen("Function"), module = strlen("Module");
    for (size_t i = 0; i < table->spots->spots.count; i++) {
        const struct frame *frame = frame_at(frames, table->spots->spots.items[i].frame);
        /* A row without a module has that column too. */
        if (*module_of(table, &frame->view))
            function = MAX(function, ptap_label_columns(frame->view.label));
        module = MAX(module, ptap_label_columns(module_of(table, &frame->view)));
    }
    const size_t room = table->room - GAP;
    table->module_width = MIN(module, MAX(room * 3 / 10, room - MIN(function, room)));
    table->function_width = MIN(function, room - table->module_width);
}

/* A figure of PTAP_UNKNOWN is left blank. A thread has only the one. */
static void put_figures(const struct report_table *table, uint64_t self, uint64_t total)
{
    const struct output *output = table->output;
    const uint64_t figures[] = {self, total};
    const size_t count = table->of_threads ? 1 : 2;
    for (size_t i = 0; i < count; i++)
        if (figures[i] == PTAP_UNKNOWN)
            fprintf(output->file, "%*s", SHARE_WIDTH, "");
        else
            fprintf(output->file, "%5.1f%%  ", percent(figures[i], output_weight(output)));
    for (size_t i = 0; table->has_amounts && i < count; i++)
        fprintf(output->file, "%*s  ", AMOUNT_WIDTH - GAP,
                figures[i] == PTAP_UNKNOWN ? "" : ptap_output_amount(output, figures[i]).text);
}

static void put_names(const struct report_table *table, const char *function, const char *module)
{
    char fitted[LIMIT_LABEL];
    ptap_label_fit(fitted, function, *module ? table->function_width : table->room);
    const size_t padding = *module ? table->function_width - ptap_label_columns(fitted) + GAP : 0;
    fprintf(table->output->file, "%s%*s", fitted, (int)padding, "");
    ptap_label_fit_module(fitted, module, table->module_width);
    fprintf(table->output->file, "%s\n", fitted);
}

static void put_heading(const struct report_table *table)
{
    const struct output *output = table->output;
    if (table->of_threads) {
        fprintf(output->file, "\n Share  %s%s\n", table->has_amounts ? " Amount  " : "",
                output->view.threads == PTAP_THREADS_APART ||
                        output->view.threads == PTAP_THREADS_BY_NAME
                    ? "Thread"
                    : "Process");
        return;
    }
    fprintf(output->file, "\n  Self   Total  %s", table->has_amounts ? "   Self    Total  " : "");
    if (output->view.detail == PTAP_BY_MODULE)
        put_names(table, "Module", "Path");
    else if (is_data_detail(output->view.detail))
        put_names(table, "Data", "");
    else
        put_names(table, "Function", "Module");
}

/* A caller's share is in the column that the table is sorted by, and a callee's in that of totals.
 */
static void put_neighbour(const struct report_table *table, enum relation relation,
                          const struct neighbour *neighbour)
{
    const struct output *output = table->output;
    const bool is_total = relation == CALLEE || output->style.flags & PTAP_STYLE_BY_TOTAL;
    char fitted[LIMIT_LABEL];
    ptap_label_fit(fitted, frame_at(&output->tally->frames, neighbour->frame)->view.label,
                   table->room - strlen(marks[relation]));
    put_figures(table, is_total ? PTAP_UNKNOWN : neighbour->weight,
                is_total ? neighbour->weight : PTAP_UNKNOWN);
    fprintf(output->file, "%s%s\n", marks[relation], fitted);
}

static void put_table(struct report_table *table)
{
    const struct output *output = table->output;
    const struct hot_spots *spots = table->spots;
    measure(table);
    put_heading(table);
    for (size_t i = 0; i < spots->spots.count; i++) {
        const struct hot_spot *spot = &spots->spots.items[i];
        const struct frame *frame = frame_at(&output->tally->frames, spot->frame);
        put_figures(table, spot->self, spot->total);
        put_names(table, frame->view.label, module_of(table, &frame->view));
        for (enum relation relation = 0; relation < RELATIONS; relation++)
            for (uint32_t k = 0; k < spot->count[relation]; k++)
                put_neighbour(table, relation, spot_neighbour(spots, spot, relation, k));
    }
    if (spots->left_out > 0)
        fprintf(output->file, "%*s(%s more)\n", (int)table->indent, "",
                ptap_label_number(spots->left_out).text);
}

static int put_group(const struct output *output, const struct stack_group *group,
                     const struct hot_spots *spots, struct ptap_error *error)
{
    (void)error;
    const struct ptap_profiled_frame *thread = group->thread;
    const double share = percent(group->weight, output_weight(output));
    if (thread && output->view.threads == PTAP_THREADS_APART)
        fprintf(output->file, "\nThread %d of process %d, %s: %.1f%%\n", (int)thread->tid,
                (int)thread->pid, thread->name, share);
    else if (thread)
        fprintf(output->file, "\nProcess %d, %s: %.1f%%\n", (int)thread->pid, thread->name, share);
    put_table(&(struct report_table){output, spots});
    return 0;
}

int ptap_output_each_table(const struct output *output, table_writer *write,
                           struct ptap_error *error)
{
    struct stack_group *groups;
    size_t count;
    int result = ptap_hot_spots_group(&groups, &count, output->tally, &output->style, error);
    for (size_t i = 0; i < count && result >= 0; i++) {
        struct hot_spots spots;
        result = ptap_hot_spots_find(&spots, output->tally, groups[i].stacks, groups[i].count,
                                     &output->style, error);
        if (result >= 0 && spots.spots.count > 0)
            result = write(output, &groups[i], &spots, error);
        ptap_hot_spots_free(&spots);
    }
    free(groups);
    return result;
}

int ptap_write_report(struct output *output, struct ptap_error *error)
{
    ptap_output_put_summary(output, style_columns(&output->style, DEFAULT_WIDTH));
    return ptap_output_each_table(output, put_group, error);
}
