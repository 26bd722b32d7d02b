/* Which function, and which inlined ones, an address is in. A unit is walked when it is first hit.
 */
#include "stacks/stacks.h"
#include "stacks/symbols/dwarf/debug_info.h"

struct unit_walk {
    struct ptap_stacks *stacks;
    struct binary *binary, *holder;
    struct unit *unit;
};

/* A walk over the ranges of an entry, in either kind of unit. */
struct entry_ranges {
    Dwarf_Die *entry;
    struct split_ranges split;
    ptrdiff_t at;
    Dwarf_Addr base, start, end;
};

static struct entry_ranges ranges_of(const struct unit *unit, Dwarf_Die *entry)
{
    struct entry_ranges ranges = {entry};
    if (unit->split.is_found)
        ranges.split = ptap_split_ranges_of(&unit->split.addresses, entry);
    return ranges;
}

static bool next_range(struct entry_ranges *ranges)
{
    if (!ranges->split.addresses)
        return (ranges->at = dwarf_ranges(ranges->entry, ranges->at, &ranges->base, &ranges->start,
                                          &ranges->end)) > 0;
    const bool has_next = ptap_split_ranges_next(&ranges->split);
    ranges->start = ranges->split.start;
    ranges->end = ranges->split.end;
    return has_next;
}

/*
 * Returns 1 if the linker kept a function. gold leaves a dropped one at its offset within its
 * section, which can be an address of real code, so there the symbol table decides.
 */
static int is_kept(const struct unit_walk *walk, Dwarf_Die *function)
{
    struct entry_ranges ranges = ranges_of(walk->unit, function);
    if (!next_range(&ranges) || is_dropped(walk->holder->debug_info->code, ranges.start))
        return 0;
    if (ranges.start >= walk->unit->dropped_end)
        return 1;
    const struct symbol *symbol;
    const int result = ptap_symbol_at(walk->stacks, walk->binary, ranges.start, &symbol);
    if (result < 0 || !symbol)
        return result < 0 ? result : !walk->holder->has_symtab;
    return symbol->start == ranges.start &&
           (symbol->open_ended || symbol->size == ranges.end - ranges.start);
}

/* `scope` is the one that the entry is in, and becomes the one that its children are in, or NULL.
 */
static int enter(const struct unit_walk *walk, Dwarf_Die *entry, bool is_inlined,
                 struct scope **scope)
{
    struct scope *outer = is_inlined ? *scope : NULL;
    const int has_code = is_inlined ? outer != NULL : is_kept(walk, entry);
    *scope = NULL;
    if (has_code <= 0)
        return has_code;
    if (!(*scope = ptap_arena_allocate(&walk->holder->store, sizeof **scope)))
        return -ENOMEM;
    **scope = (struct scope){*entry, outer};
    for (struct entry_ranges ranges = ranges_of(walk->unit, entry);
         ptap_binary_has_room(walk->holder, 0) && next_range(&ranges);)
        if (!is_dropped(walk->holder->debug_info->code, ranges.start) &&
            !ptap_ranges_put(&walk->unit->scopes,
                             (struct range){ranges.start, ranges.end, 0, *scope}))
            return -ENOMEM;
    return 0;
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* An entry comes before its children, so each address ends up with its innermost scope. */
static int walk_unit(const struct unit_walk *walk)
{
    struct unit *unit = walk->unit;
    struct scope path[LIMIT_SCOPE_DEPTH];
    path[0].outer = NULL;
    size_t depth =
        dwarf_child(unit->split.is_found ? &unit->split.entry : &unit->entry, &path[0].entry) == 0;
    while (depth > 0) {
        Dwarf_Die *entry = &path[depth - 1].entry;
        struct scope *scope = path[depth - 1].outer;
        const int tag = dwarf_tag(entry);
        const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_function && enter(walk, entry, tag == DW_TAG_inlined_subroutine, &scope) < 0)
            return -ENOMEM;
        if (walk->holder->read_error == EFBIG) { /* Some of the scopes would give wrong callers. */
            ptap_ranges_free(&unit->scopes);
            return ptap_binary_report(walk->stacks, walk->holder);
        }
        if ((is_function || may_hold_code(tag)) && depth < LIMIT_SCOPE_DEPTH &&
            dwarf_child(entry, &path[depth].entry) == 0) {
            path[depth++].outer = scope;
            continue;
        }
        while (depth > 0 && dwarf_siblingof(&path[depth - 1].entry, &path[depth - 1].entry) != 0)
            depth--;
    }
    return 0;
}

int ptap_scope_at(struct ptap_stacks *stacks, struct binary *binary, struct binary *holder,
                  struct unit *unit, uint64_t address, const struct scope **scope)
{
    int result = 0;
    if (!unit->is_walked && !holder->debug_info->lacks_shared_file) {
        unit->is_walked = true;
        if ((result = ptap_split_unit_find(stacks, binary, holder, &unit->entry, &unit->split)) ==
            0)
            result = walk_unit(&(struct unit_walk){stacks, binary, holder, unit});
    }
    const struct range *range = ranges_find(&unit->scopes, address);
    *scope = range ? range->value : NULL;
    return result;
}
