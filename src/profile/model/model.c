#include "profile/model/model.h"
#include "base/limits.h"

#include <stdarg.h>

const char *ptap_keep_text(struct arena *strings, const char *text)
{
    char escaped[LIMIT_LABEL];
    ptap_text_escape(escaped, sizeof escaped, text, strnlen(text, sizeof escaped), 0);
    return ptap_arena_string(strings, escaped);
}

const char *ptap_keep_format(struct arena *strings, const char *format, ...)
{
    char text[LIMIT_LABEL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return ptap_keep_text(strings, text);
}

static uint32_t first_event(const struct model *model, bool of_time)
{
    const struct model_event *events = model->events.items;
    uint32_t first = NO_ROW;
    for (uint32_t i = 0; i < model->events.count; i++)
        if (events[i].total.samples > 0 && (events[i].measures_time || !of_time) &&
            (first == NO_ROW || events[i].index < events[first].index))
            first = i;
    return first;
}

uint32_t ptap_model_first_event(const struct model *model)
{
    return first_event(model, false);
}

uint32_t ptap_model_time_event(const struct model *model)
{
    return first_event(model, true);
}

size_t ptap_model_memory(const struct model *model)
{
    return model->strings.size + map_memory(&model->strings.names) + table_memory(&model->modules) +
           table_memory(&model->functions) + array_memory(&model->lines) +
           array_memory(&model->locations) + table_memory(&model->nodes) +
           table_memory(&model->threads) + array_memory(&model->events) +
           table_memory(&model->entries) + array_memory(&model->timeline);
}

int ptap_check_profile_memory(size_t memory, struct ptap_error *error)
{
    if (memory <= LIMIT_PROFILE_MEMORY)
        return 0;
    return fail_limit(error,
                      "the profile's distinct stacks, names and mappings take more than the limit "
                      "of %d MiB; keep to one event, a few processes or a range of time",
                      LIMIT_PROFILE_MEMORY >> 20);
}

void ptap_model_trim(struct model *model)
{
    table_drop_index(&model->modules);
    table_drop_index(&model->functions);
    table_drop_index(&model->nodes);
    table_drop_index(&model->threads);
    table_drop_index(&model->entries);
}

#define copy_rows(to, from) \
    ((from)->count == 0 || \
     (array_reserve(to, (from)->count) && \
      memcpy((to)->items, (from)->items, array_memory(from)) && ((to)->count = (from)->count)))

static bool own(struct model *model, const char **text)
{
    return (*text = ptap_arena_string(&model->strings, *text)) != NULL;
}

/* Gives the rows of a copy their own text. */
static bool own_all_text(struct model *model)
{
    bool kept = true;
    for (size_t i = 0; kept && i < model->modules.count; i++)
        kept = own(model, &model->modules.items[i].path) &&
               own(model, &model->modules.items[i].build_id);
    for (size_t i = 0; kept && i < model->functions.count; i++)
        kept = own(model, &model->functions.items[i].name) &&
               own(model, &model->functions.items[i].symbol) &&
               own(model, &model->functions.items[i].file);
    for (size_t i = 0; kept && i < model->lines.count; i++)
        kept = own(model, &model->lines.items[i].file);
    for (size_t i = 0; kept && i < model->threads.count; i++)
        kept = own(model, &model->threads.items[i].name) &&
               own(model, &model->threads.items[i].process_name) &&
               own(model, &model->threads.items[i].labels);
    for (size_t i = 0; kept && i < model->events.count; i++)
        kept = own(model, &model->events.items[i].name);
    return kept;
}

int ptap_model_copy(struct model *copy, const struct model *model, struct ptap_error *error)
{
    copy->facts = model->facts;
    copy->traits = model->traits;
    const bool copied =
        copy_rows(&copy->modules, &model->modules) &&
        copy_rows(&copy->functions, &model->functions) && copy_rows(&copy->lines, &model->lines) &&
        copy_rows(&copy->locations, &model->locations) && copy_rows(&copy->nodes, &model->nodes) &&
        copy_rows(&copy->threads, &model->threads) && copy_rows(&copy->events, &model->events) &&
        copy_rows(&copy->entries, &model->entries) && copy_rows(&copy->timeline, &model->timeline);
    return copied && own_all_text(copy) ? 0 : fail_memory(error);
}

void ptap_model_free(struct model *model)
{
    ptap_arena_free(&model->strings);
    table_free(&model->modules);
    table_free(&model->functions);
    free(model->lines.items);
    free(model->locations.items);
    table_free(&model->nodes);
    table_free(&model->threads);
    free(model->events.items);
    table_free(&model->entries);
    free(model->timeline.items);
}
