#include "stacks/data/data.h"
#include "stacks/stacks.h"

/* Returns the nearest mapping of code on one side of an address, or NULL. */
static const struct range *code_beside(const struct ranges *mappings, uint64_t address, bool below)
{
    const struct range *nearest = NULL, *nearer;
    uint64_t first = below ? 0 : address, last = below ? address : UINT64_MAX;
    while (first <= last && (nearer = ptap_ranges_search(mappings, first, last))) {
        nearest = nearer;
        if (below ? nearer->end > address : nearer->start <= address)
            break;
        *(below ? &first : &last) = below ? nearer->end : nearer->start - 1;
    }
    return nearest;
}

/* A binary is loaded in one piece, so its code tells where its variables are. */
static int find_variable(struct ptap_stacks *stacks, const struct ptap_record *sample,
                         const struct range *code, const char **name)
{
    struct module *module = code ? code->value : NULL;
    int result = 0;
    if (!module || module->view.kind != PTAP_MODULE_USER ||
        (!module->is_ready &&
         (result = ptap_module_make_ready(stacks, module, sample->pid, sample)) < 0))
        return result;
    struct binary *binary = ptap_module_binary(stacks, module);
    const struct range *segment =
        binary ? ptap_ranges_search(&binary->code, code->offset,
                                    code->offset + (code->end - code->start - 1))
               : NULL;
    if (!segment || (!binary->has_symtab && (result = ptap_locate_debug_file(stacks, binary)) < 0))
        return result;
    const uint64_t address = range_offset(segment, range_offset(code, sample->as.sample->addr));
    if (!binary->has_symtab && binary->debug && binary->debug->has_symtab)
        binary = binary->debug;
    if ((result = ptap_binary_read_variables(binary)) < 0)
        return result;
    const struct symbol *symbol = ptap_symbols_find(&binary->variables, address);
    const char *kept = symbol ? ptap_arena_string(&stacks->store, symbol->name) : NULL;
    *name = kept ? ptap_demangle(&stacks->store, kept) : NULL;
    return symbol && !*name ? -ENOMEM : 0;
}

static const char *name_mapping(struct ptap_stacks *stacks, const char *path)
{
    if (starts_with(path, "//anon") || !*path)
        return "[anonymous memory]";
    if (*path == '[')
        return path;
    const char *slash = strrchr(path, '/');
    char name[NAME_MAX + sizeof "[mapped: ]"];
    snprintf(name, sizeof name, "[mapped: %.*s]", NAME_MAX, slash ? slash + 1 : path);
    return ptap_arena_string(&stacks->store, name);
}

int ptap_data_name(struct ptap_stacks *stacks, const struct ptap_record *sample, const char **name)
{
    const uint64_t address = sample->as.sample->addr;
    const struct thread *thread =
        ptap_processes_thread(&stacks->processes, sample->pid, sample->tid);
    if (!thread)
        return -ENOMEM;
    struct process *process = thread->process;
    *name = NULL;
    int result =
        find_variable(stacks, sample, code_beside(&process->mappings, address, true), name);
    if (result >= 0 && !*name)
        result =
            find_variable(stacks, sample, code_beside(&process->mappings, address, false), name);
    cache_leave(&stacks->binaries);
    if (result < 0 || *name)
        return result;
    const struct range *mapping = ranges_find(&process->data_mappings, address);
    *name = mapping               ? name_mapping(stacks, mapping->value)
            : address > INT64_MAX ? "[kernel memory]"
                                  : "[unknown memory]";
    return *name ? 0 : -ENOMEM;
}
