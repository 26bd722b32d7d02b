/* Source lines and inlined functions. A compilation unit is walked once, when it is first hit. */
#include "stacks/files.h"
#include "stacks/stacks.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <setjmp.h>

struct unit {
    Dwarf_Die entry;
    bool is_walked;
};

/* A function, or a copy of one that is inlined in `outer`. */
struct scope {
    Dwarf_Die entry;
    struct scope *outer;
};

struct request {
    struct ptap_stacks *stacks;
    struct binary *binary;
    uint64_t address;
    struct ptap_frame *frame;
};

static bool is_debug_section(const char *name)
{
    return strstr(name, "debug_");
}

/* Out of memory, libdw would exit. Its handler may not return, and is given no context. */
static _Thread_local jmp_buf *way_out;

__attribute__((noreturn)) static void escape(void)
{
    longjmp(*way_out, 1);
}

static int guarded(int (*work)(const struct request *request), const struct request *request)
{
    jmp_buf here, *const outer = way_out;
    way_out = &here;
    if (setjmp(here)) {
        way_out = outer;
        return -ENOMEM;
    }
    const int result = work(request);
    way_out = outer;
    return result;
}

static int begin_dwarf(const struct request *request)
{
    struct binary *binary = request->binary;
    if (!(binary->dwarf = dwarf_begin_elf(binary->parts[PART_DWARF], DWARF_C_READ, NULL))) {
        binary->read_error = errno ? errno : ENOEXEC;
        return 0;
    }
    dwarf_new_oom_handler(binary->dwarf, escape);
    binary->debug_frame = dwarf_getcfi(binary->dwarf);
    return 0;
}

int ptap_binary_read_dwarf(struct ptap_stacks *stacks, struct binary *binary)
{
    int result = 0;
    if (ptap_binary_begin(binary, PART_DWARF)) {
        if (ptap_binary_part_fits(binary, PART_DWARF, is_debug_section))
            result = guarded(begin_dwarf, &(struct request){stacks, binary});
        ptap_binary_end(binary, PART_DWARF);
    }
    return result < 0 ? result : ptap_binary_report(stacks, binary);
}

/* Left to itself, libdw would open and map whatever path the file names. */
static int attach_shared_file(struct ptap_stacks *stacks, struct binary *binary, bool *is_complete)
{
    const char *name, *its_own_name;
    const void *bytes;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &name, &bytes);
    if ((*is_complete = size <= 0))
        return 0;
    const struct build_id id = ptap_build_id_from(bytes, (size_t)size);
    struct binary *shared;
    int result = ptap_locate_shared_debug_file(stacks, binary, name, &id, &shared);
    if (result < 0 || (shared && (result = ptap_binary_read_dwarf(stacks, shared)) < 0))
        return result;
    if (!shared || !shared->dwarf ||
        dwelf_dwarf_gnu_debugaltlink(shared->dwarf, &its_own_name, &bytes) > 0)
        return add_note(stacks, ENOENT, PTAP_REASON_NO_SYMBOLS,
                        "%s gives no source lines without %s; put that in a debug folder",
                        binary->path, name);
    dwarf_setalt(binary->dwarf, shared->dwarf);
    *is_complete = true;
    return 0;
}

/* The linker leaves the ranges of code that it dropped at address 0, or at 1. */
static bool cover(struct ranges *ranges, Dwarf_Die *entry, void *value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start > 1 && !ptap_ranges_put(ranges, (struct range){start, end, 0, value}))
            return false;
    return true;
}

/* .debug_aranges would do, but clang leaves it out. */
static int index_units(struct ptap_stacks *stacks, struct binary *binary)
{
    if (binary->units_indexed)
        return 0;
    binary->units_indexed = true;
    bool is_complete = false;
    int result = ptap_binary_read_dwarf(stacks, binary);
    if (result < 0 || !binary->dwarf ||
        (result = attach_shared_file(stacks, binary, &is_complete)) < 0 || !is_complete)
        return result;
    Dwarf_Die entry;
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(binary->dwarf, at, &at, NULL, &type, &entry, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct unit *unit = ptap_arena_allocate(&binary->store, sizeof *unit);
        if (!unit)
            return -ENOMEM;
        unit->entry = entry;
        if (!cover(&binary->units, &entry, unit))
            return -ENOMEM;
    }
    return 0;
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* An entry comes before its children, so each address ends up with its innermost scope. */
static bool walk_unit(struct binary *binary, struct unit *unit)
{
    struct scope path[LIMIT_SCOPE_DEPTH];
    path[0].outer = NULL;
    size_t depth = dwarf_child(&unit->entry, &path[0].entry) == 0;
    while (depth > 0) {
        Dwarf_Die *entry = &path[depth - 1].entry;
        struct scope *scope = path[depth - 1].outer;
        const int tag = dwarf_tag(entry);
        const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_function &&
            (dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges))) {
            struct scope *inner = ptap_arena_allocate(&binary->store, sizeof *inner);
            if (!inner || !cover(&binary->scopes, entry, inner))
                return false;
            *inner = (struct scope){*entry, tag == DW_TAG_inlined_subroutine ? scope : NULL};
            scope = inner;
        }
        if ((is_function || may_hold_code(tag)) && depth < LIMIT_SCOPE_DEPTH &&
            dwarf_child(entry, &path[depth].entry) == 0) {
            path[depth++].outer = scope;
            continue;
        }
        while (depth > 0 && dwarf_siblingof(&path[depth - 1].entry, &path[depth - 1].entry) != 0)
            depth--;
    }
    return true;
}

static bool name_from_entry(struct ptap_stacks *stacks, Dwarf_Die *entry, struct ptap_frame *frame)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    frame->symbol = frame->function = NULL;
    for (size_t i = 0; i < COUNT_OF(attributes) && !frame->symbol; i++)
        frame->symbol = dwarf_formstring(dwarf_attr_integrate(entry, attributes[i], &attribute));
    return ptap_frame_demangle(stacks, frame) == 0;
}

/* libdw gives a name that is relative to the folder of the compilation, if the compiler did. */
static bool set_line(struct ptap_stacks *stacks, struct unit *unit, const char *file, uint64_t line,
                     struct ptap_frame *frame)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &attribute));
    struct path path;
    if (file && file[0] != '/' && folder && folder[0] == '/')
        file = ptap_path_format(&path, "%s/%s", folder, file);
    frame->file = file ? ptap_arena_string(&stacks->store, file) : NULL;
    frame->line = file ? (uint32_t)line : 0;
    return frame->file || !file;
}

static bool set_own_line(struct ptap_stacks *stacks, struct unit *unit, uint64_t address,
                         struct ptap_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->entry, address);
    int line;
    return !row || dwarf_lineno(row, &line) != 0 ||
           set_line(stacks, unit, dwarf_linesrc(row, NULL, NULL), (uint64_t)line, frame);
}

static bool set_call_line(struct ptap_stacks *stacks, struct unit *unit, Dwarf_Die *inlined,
                          struct ptap_frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(&unit->entry, &files, NULL) != 0)
        return true;
    return set_line(stacks, unit, dwarf_filesrc(files, (size_t)file, NULL, NULL), line, frame);
}

/* `frame` starts as the whole function, and ends as the innermost one that is inlined there. */
static bool describe(struct ptap_stacks *stacks, struct unit *unit, struct scope *scope,
                     uint64_t address, struct ptap_frame *frame)
{
    const struct ptap_frame whole = *frame;
    if (stacks->wants_lines && !set_own_line(stacks, unit, address, frame))
        return false;
    for (; scope && scope->outer; scope = scope->outer) {
        struct ptap_frame *outer = ptap_arena_allocate(&stacks->store, sizeof *outer);
        if (!outer || !name_from_entry(stacks, &scope->entry, frame))
            return false;
        *outer = whole;
        frame->declared_in = NULL;
        frame->function_id = frame->symbol ? function_id_of_name(frame->symbol, 0) : 0;
        frame->inlined_in = outer;
        frame = outer;
        if (stacks->wants_lines && !set_call_line(stacks, unit, &scope->entry, frame))
            return false;
    }
    return !scope || frame->symbol || name_from_entry(stacks, &scope->entry, frame);
}

static int describe_address(const struct request *request)
{
    struct ptap_stacks *stacks = request->stacks;
    struct binary *binary = request->binary;
    const int result = index_units(stacks, binary);
    const struct range *range = ranges_find(&binary->units, request->address);
    if (result < 0 || !range)
        return result;
    struct unit *unit = range->value;
    if (stacks->wants_inlines && !unit->is_walked && !(unit->is_walked = walk_unit(binary, unit)))
        return -ENOMEM;
    range = ranges_find(&binary->scopes, request->address);
    return describe(stacks, unit, range ? range->value : NULL, request->address, request->frame)
               ? 0
               : -ENOMEM;
}

int ptap_source_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                         struct ptap_frame *frame)
{
    const int result = binary->has_debug_info ? 0 : ptap_locate_debug_file(stacks, binary);
    struct binary *holder = binary->has_debug_info ? binary : binary->debug;
    if (result < 0 || !holder || !holder->has_debug_info)
        return result;
    return guarded(describe_address, &(struct request){stacks, holder, address, frame});
}
