#include "stacks/files.h"
#include "stacks/stacks.h"

struct matches {
    uint64_t address;
    const char *symbol, *rival; /* `rival` is a match at another address. */
};

static void add_match(struct matches *matches, const struct symbol *symbol)
{
    if (!matches->symbol)
        *matches = (struct matches){symbol->start, symbol->name};
    else if (symbol->start != matches->address)
        matches->rival = symbol->name;
}

/* Tries the symbol itself, then its default version, and last the name that people see. */
static int match(struct arena *store, const struct symbols *symbols, const char *function,
                 struct matches *matches)
{
    const struct symbol *items = symbols->list.items;
    const size_t length = strlen(function);
    for (size_t i = 0; i < symbols->list.count; i++)
        if (strncmp(items[i].name, function, length) == 0 &&
            (!items[i].name[length] || starts_with(items[i].name + length, "@@")))
            add_match(matches, &items[i]);
    if (matches->symbol)
        return 0;
    for (size_t i = 0; i < symbols->list.count; i++) {
        const char *name = ptap_demangle(store, items[i].name);
        if (!name)
            return -ENOMEM;
        /* No call enters a function by its cold part. */
        if (strcmp(name, function) == 0 && !strstr(items[i].name, ".cold"))
            add_match(matches, &items[i]);
    }
    return 0;
}

static bool find_offset(struct binary *binary, uint64_t address, uint64_t *offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->parts[PART_HEADERS], i, &segment); i++) {
        *offset = address - segment.p_vaddr + segment.p_offset;
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return true;
    }
    return false;
}

static int find_function(struct ptap_stacks *stacks, struct binary *binary, const char *function,
                         uint64_t *offset, struct ptap_error *error)
{
    struct matches matches = {0};
    struct binary *holder;
    if (ptap_symbols_gather(stacks, binary, &holder) < 0 ||
        match(&stacks->store, &holder->symbols, function, &matches) < 0)
        return fail_memory(error);
    if (holder->read_error)
        return fail(error, holder->read_error, PTAP_REASON_NO_SYMBOLS, "cannot read %s: %s",
                    holder->path, ptap_file_problem(holder->read_error));
    if (matches.rival)
        return fail(
            error, ENOTUNIQ, PTAP_REASON_UNKNOWN_FUNCTION,
            "%s has several functions named %s, such as %s and %s; give one's symbol or offset",
            binary->path, function, matches.symbol, matches.rival);
    if (!matches.symbol || !find_offset(binary, matches.address, offset))
        return fail(error, ENOENT, PTAP_REASON_UNKNOWN_FUNCTION, "%s has no function %s; %s",
                    binary->path, function,
                    holder->has_symtab
                        ? "it may be inlined, or in a library"
                        : "it is stripped, so install its debug file or give an offset");
    return 0;
}

int ptap_function_offset(const char *path, const char *function, uint64_t *offset,
                         struct ptap_error *error)
{
    struct stat status;
    struct binary *binary = NULL;
    int result = ptap_file_open(path, 0, &status);
    if (result < 0 || (result = ptap_binary_open(&binary, path, result, &status, true)) < 0)
        return result == -ENOMEM ? fail_memory(error)
                                 : fail(error, -result, PTAP_REASON_NO_SYMBOLS,
                                        "cannot read %s: %s", path, ptap_file_problem(-result));
    struct ptap_stacks *stacks;
    if ((result = ptap_stacks_open(&stacks, NULL, error)) == 0)
        result = find_function(stacks, binary, function, offset, error);
    ptap_stacks_close(stacks);
    ptap_binary_close(binary);
    return result;
}
