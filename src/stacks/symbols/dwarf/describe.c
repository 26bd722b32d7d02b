/* Gives a frame its source line and its inlined functions. */
#include "stacks/files.h"
#include "stacks/stacks.h"
#include "stacks/symbols/dwarf/debug_info.h"

struct request {
    struct ptap_stacks *stacks;
    struct binary *binary, *holder;
    uint64_t address;
    struct ptap_frame *frame;
    struct unit *unit;
};

/* As dwarf_attr_integrate(), which in elfutils 0.188 follows DW_FORM_ref_sup4 into the wrong file.
 */
static Dwarf_Attribute *find_attribute(Dwarf_Die entry, unsigned name, Dwarf_Attribute *attribute)
{
    enum { MOST_REFERENCES = 16 };
    for (int i = 0; i < MOST_REFERENCES; i++) {
        if (dwarf_attr(&entry, name, attribute))
            return attribute;
        if (!dwarf_attr(&entry, DW_AT_abstract_origin, attribute) &&
            !dwarf_attr(&entry, DW_AT_specification, attribute))
            break;
        if (attribute->form == DW_FORM_ref_sup4)
            attribute->form = DW_FORM_GNU_ref_alt;
        if (!dwarf_formref_die(attribute, &entry))
            break;
    }
    return NULL;
}

static const char *symbol_of(const struct scope *scope)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    const char *symbol = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !symbol; i++)
        symbol = dwarf_formstring(find_attribute(scope->entry, names[i], &attribute));
    return symbol;
}

/* libdw gives a name that is relative to the folder of the compilation, if the compiler did. */
static bool keep_path(struct ptap_stacks *stacks, Dwarf_Die *unit, const char *file,
                      const char **kept)
{
    const char *folder = entry_string(unit, DW_AT_comp_dir);
    struct path path;
    if (file && file[0] != '/' && folder && folder[0] == '/')
        file = ptap_path_format(&path, "%s/%s", folder, file);
    *kept = file ? ptap_arena_string(&stacks->store, file) : NULL;
    return *kept || !file;
}

/* Gets the file and the line that two attributes name, or NULL and 0. False when out of memory. */
static bool read_place(const struct request *request, const struct scope *scope, unsigned file_name,
                       unsigned line_name, const char **file, uint32_t *line)
{
    const struct split_unit *split = &request->unit->split;
    Dwarf_Attribute attribute;
    Dwarf_Word number, index;
    Dwarf_Die unit = request->unit->entry;
    Dwarf_Files *files;
    *file = NULL;
    *line = 0;
    if (dwarf_formudata(find_attribute(scope->entry, line_name, &attribute), &number) != 0 ||
        dwarf_formudata(find_attribute(scope->entry, file_name, &attribute), &index) != 0)
        return true;
    /* The index is into the files of the attribute's own unit, or of that unit's skeleton. */
    if (split->is_found ? attribute.cu != split->entry.cu
                        : !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return true;
    const int fits = ptap_unit_lines_fit(request->stacks, request->holder, &unit);
    if (fits <= 0 || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return fits >= 0;
    const char *name = dwarf_filesrc(files, (size_t)index, NULL, NULL);
    *line = name ? (uint32_t)number : 0;
    return keep_path(request->stacks, &unit, name, file);
}

/* Units reach one header by paths such as a/../b/c.h and b/./c.h, which get the same hash. */
static uint64_t hash_path(uint64_t hash, const char *path)
{
    size_t skipped = 0;
    for (const char *end = path + strlen(path), *start; end > path; end = start - (start > path)) {
        for (start = end; start > path && start[-1] != '/';)
            start--;
        const size_t length = (size_t)(end - start);
        if (length <= 2 && memcmp(start, "..", length) == 0)
            skipped += length == 2;
        else if (skipped > 0)
            skipped--;
        else
            hash = ptap_hash_bytes(hash, start, length);
    }
    return hash;
}

/* Gives a function the id that all its copies have. Only its place tells a static one apart. */
static bool identify(const struct request *request, const struct scope *scope, const char *symbol,
                     struct ptap_frame *frame)
{
    const char *file;
    if (!read_place(request, scope, DW_AT_decl_file, DW_AT_decl_line, &file, &frame->declared_line))
        return false;
    Dwarf_Attribute attribute;
    const bool is_static = file && !find_attribute(scope->entry, DW_AT_external, &attribute);
    frame->declared_in = file ? file : frame->declared_in;
    frame->function_id =
        function_id_of_name(symbol, is_static ? hash_path(frame->declared_line, file) : 0);
    return true;
}

/* The symbol may be that of a clone, or of another function with the same code, and then stays. */
static bool describe_whole(const struct request *request, const struct scope *scope,
                           struct ptap_frame *frame)
{
    struct ptap_frame own = {.symbol = symbol_of(scope)};
    if (ptap_frame_demangle(request->stacks, &own) < 0)
        return false;
    if (!frame->symbol) {
        frame->symbol = own.symbol;
        frame->function = own.function;
    }
    return !own.symbol || own.function != frame->function ||
           identify(request, scope, own.symbol, frame);
}

static bool set_own_line(const struct request *request, struct ptap_frame *frame)
{
    Dwarf_Die *unit = &request->unit->entry;
    const int fits = ptap_unit_lines_fit(request->stacks, request->holder, unit);
    if (fits <= 0)
        return fits == 0;
    Dwarf_Line *row = dwarf_getsrc_die(unit, request->address);
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line;
    if (!file || dwarf_lineno(row, &line) != 0)
        return true;
    frame->line = (uint32_t)line;
    return keep_path(request->stacks, unit, file, &frame->file);
}

/* The frame starts as the whole function, and ends as the innermost one that is inlined there. */
static bool describe(const struct request *request, const struct scope *scope)
{
    struct ptap_stacks *stacks = request->stacks;
    struct ptap_frame *frame = request->frame;
    const struct scope *outermost = scope;
    while (outermost && outermost->outer)
        outermost = outermost->outer;
    if (outermost && !describe_whole(request, outermost, frame))
        return false;
    const struct ptap_frame whole = *frame;
    if (stacks->wants_lines && !set_own_line(request, frame))
        return false;
    for (; scope != outermost; scope = scope->outer) {
        struct ptap_frame *outer = ptap_frame_inline(stacks, frame, &whole, symbol_of(scope));
        if (!outer || (frame->symbol && !identify(request, scope, frame->symbol, frame)))
            return false;
        frame = outer;
        if (stacks->wants_lines && !read_place(request, scope, DW_AT_call_file, DW_AT_call_line,
                                               &frame->file, &frame->line))
            return false;
    }
    return true;
}

static int describe_address(void *context)
{
    struct request *request = context;
    struct ptap_stacks *stacks = request->stacks;
    const struct scope *scope = NULL;
    int result = ptap_unit_at(stacks, request->holder, request->address, &request->unit);
    if (result < 0 || !request->unit ||
        (stacks->wants_inlines &&
         (result = ptap_scope_at(stacks, request->binary, request->holder, request->unit,
                                 request->address, &scope)) < 0))
        return result;
    return describe(request, scope) ? 0 : -ENOMEM;
}

int ptap_source_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                         struct ptap_frame *frame)
{
    const int result = binary->has_debug_info ? 0 : ptap_locate_debug_file(stacks, binary);
    struct binary *holder = binary->has_debug_info ? binary : binary->debug;
    if (result < 0 || !holder || !holder->has_debug_info)
        return result;
    return ptap_dwarf_guarded(describe_address,
                              &(struct request){stacks, binary, holder, address, frame});
}
