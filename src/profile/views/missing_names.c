#include "profile/views/missing_names.h"
#include "profile/views/label.h"

#include <stdlib.h>

enum { MOST_NOTES = 3, WORTH_A_NOTE = 100 /* One sample in so many. */ };

/* The samples whose innermost frame is in one module. */
struct leaves {
    const struct model_module *module;
    uint64_t unnamed, lineless;
    bool has_lines, has_names;
};

static uint64_t count_leaves(struct leaves *modules, const struct caveat_subject *subject)
{
    const struct model *model = subject->model;
    uint64_t total = 0;
    /* A runtime that has named nothing gets a note of its own. */
    for (size_t i = 0; i < model->functions.count; i++)
        modules[model->functions.items[i].module].has_names |=
            model->functions.items[i].symbol[0] != '\0';
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        if (entry->event == NO_ROW || !caveat_shows(subject, entry->event))
            continue;
        const struct model_location *location =
            &model->locations.items[model->nodes.items[entry->node].location];
        const struct model_line *line =
            &model->lines.items[location->first_line + location->line_count - 1];
        const struct model_function *function = &model->functions.items[line->function];
        const struct model_module *module = &model->modules.items[function->module];
        struct leaves *leaves = &modules[function->module];
        leaves->module = module;
        leaves->has_lines |= line->line > 0;
        if ((module->kind == PTAP_MODULE_JIT ? leaves->has_names : module->has_symbols) &&
            !function->symbol[0])
            leaves->unnamed += entry->weights.samples;
        if (module->has_file && subject->wants_lines)
            leaves->lineless += entry->weights.samples;
        total += entry->weights.samples;
    }
    for (size_t i = 0; i < model->modules.count; i++)
        modules[i].lineless = modules[i].has_lines ? 0 : modules[i].lineless;
    return total;
}

static bool is_packaged(const struct model_module *module)
{
    static const char *const system_folders[] = {"/usr/bin/", "/usr/sbin/", "/usr/lib",
                                                 "/bin/",     "/sbin/",     "/lib"};
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        if (strncmp(module->path, system_folders[i], strlen(system_folders[i])) == 0)
            return true;
    return false;
}

static const char *remedy(const struct model_module *module, bool is_for_lines)
{
    if (module->kind == PTAP_MODULE_KERNEL)
        return "give a copy of /proc/kallsyms from the boot that was recorded";
    if (module->kind == PTAP_MODULE_JIT)
        return "the runtime left them out, as Node.js does with regular expressions unless it runs "
               "with just --perf-basic-prof";
    if (is_packaged(module))
        return "install its -dbgsym or -debuginfo package (on Debian, find-dbgsym-packages names "
               "it), or set DEBUGINFOD_URLS";
    return is_for_lines ? "build it with -g, or put its debug file in a debug folder"
                        : "do not strip it, or put its debug file in a debug folder";
}

static uint64_t lacking(const struct leaves *leaves, bool is_for_lines)
{
    return is_for_lines ? leaves->lineless : leaves->unnamed;
}

/* It tells of the worst modules, for as long as those that are left matter together. */
static int tell_of_lack(struct notes *notes, struct leaves *modules, size_t count, uint64_t total,
                        bool is_for_lines, struct ptap_error *error)
{
    int result = 0;
    for (size_t told = 0; result >= 0 && told < MOST_NOTES; told++) {
        struct leaves *worst = modules;
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++) {
            sum += lacking(&modules[i], is_for_lines);
            if (lacking(&modules[i], is_for_lines) > lacking(worst, is_for_lines))
                worst = &modules[i];
        }
        if (sum <= total / WORTH_A_NOTE)
            break;
        struct ptap_error note;
        /* A code says that the remedy is a file which the caller can point to. */
        ptap_error_set(
            &note,
            is_packaged(worst->module) || worst->module->kind == PTAP_MODULE_JIT ? 0 : ENOENT,
            PTAP_REASON_NO_SYMBOLS, 0, "%.1f%% of the samples are in %s%.250s%s; %s",
            percent(lacking(worst, is_for_lines), total), is_for_lines ? "" : "functions of ",
            worst->module->path,
            is_for_lines ? ", which has no source lines" : " that have no name",
            remedy(worst->module, is_for_lines));
        result = ptap_notes_add(notes, &note, error);
        *worst = (struct leaves){0};
    }
    return result;
}

int ptap_missing_names_note(struct notes *notes, const struct caveat_subject *subject,
                            struct ptap_error *error)
{
    const size_t count = subject->model->modules.count;
    struct leaves *modules = calloc(count + 1, sizeof *modules);
    if (!modules)
        return fail_memory(error);
    const uint64_t total = count_leaves(modules, subject);
    int result = tell_of_lack(notes, modules, count, total, false, error);
    if (result >= 0)
        result = tell_of_lack(notes, modules, count, total, true, error);
    free(modules);
    return result;
}
