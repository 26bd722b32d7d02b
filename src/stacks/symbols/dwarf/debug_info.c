#include "stacks/symbols/dwarf/debug_info.h"
#include "stacks/stacks.h"

#include <stdlib.h>

static struct debug_info *info_of(struct binary *binary)
{
    if (!binary->debug_info && (binary->debug_info = calloc(1, sizeof *binary->debug_info))) {
        binary->debug_info->code = ptap_code_bounds(binary);
        binary->debug_info->unit_by_address.total = &binary->range_count;
    }
    return binary->debug_info;
}

void ptap_debug_info_retry(struct debug_info *info)
{
    if (!info)
        return;
    info->has_tried_frames = info->frames.bytes;
    info->has_tried_image = info->image.bytes;
}

void ptap_debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    for (struct unit *unit = info->units; unit; unit = unit->next)
        ptap_ranges_free(&unit->scopes);
    ptap_ranges_free(&info->unit_by_address);
    ptap_map_free(&info->line_tables);
    ptap_split_files_free(&info->split_files);
    ptap_image_free(&info->image);
    ptap_image_free(&info->frames);
    free(info);
}

/* Gets NULL, with a note, if the sections cannot be read. */
static int open_sections(struct ptap_stacks *stacks, struct binary *binary, struct image *image,
                         unsigned sections, Dwarf **dwarf)
{
    if (ptap_image_load(image, binary, sections, "", 1)) {
        binary->section_memory += image->size;
        if (ptap_image_open_dwarf(image, &image->whole, dwarf) < 0)
            return -ENOMEM;
    }
    return ptap_binary_report(stacks, binary);
}

static int begin_frame_table(void *context)
{
    struct debug_info *info = context;
    ptap_erase_dropped_frames(&info->frames, dwarf_getelf(info->frames_view), info->code);
    info->frame_table = dwarf_getcfi(info->frames_view);
    return 0;
}

int ptap_debug_frame(struct ptap_stacks *stacks, struct binary *binary, Dwarf_CFI **table,
                     Elf **elf)
{
    struct debug_info *info = info_of(binary);
    if (!info)
        return -ENOMEM;
    int result = 0;
    if (!info->has_tried_frames) {
        info->has_tried_frames = true;
        result = open_sections(stacks, binary, &info->frames, 1 << DEBUG_FRAME, &info->frames_view);
        if (info->frames_view)
            result = ptap_dwarf_guarded(begin_frame_table, info);
    }
    *table = info->frame_table;
    *elf = dwarf_getelf(info->frames_view);
    return result;
}

static int open_units(struct ptap_stacks *stacks, struct binary *binary)
{
    struct debug_info *info = info_of(binary);
    if (!info || info->has_tried_image)
        return info ? 0 : -ENOMEM;
    info->has_tried_image = true;
    const int result = open_sections(stacks, binary, &info->image, SECTIONS_OF_UNITS, &info->dwarf);
    if (info->dwarf)
        ptap_erase_dropped_lines(&info->image, info->code);
    return result;
}

static int attach_shared_file(struct ptap_stacks *stacks, struct binary *binary,
                              const struct shared_link *link)
{
    struct binary *shared;
    int result = ptap_locate_shared_debug_file(stacks, binary, link->name, &link->id, &shared);
    if (result < 0 || (shared && (result = open_units(stacks, shared)) < 0))
        return result;
    binary->debug_info->shared = shared;
    binary->debug_info->lacks_shared_file = !shared || !shared->debug_info->dwarf;
    if (!binary->debug_info->lacks_shared_file)
        dwarf_setalt(binary->debug_info->dwarf, shared->debug_info->dwarf);
    else if (stacks->wants_inlines)
        return add_note(stacks, ENOENT, PTAP_REASON_NO_SYMBOLS,
                        "%s gives no inlined functions without %s; put that in a debug folder",
                        binary->path, link->name);
    return 0;
}

/* Of the units that have one function, as with templates, the linker keeps the first one's code. */
static bool add_unit(struct binary *binary, const Dwarf_Die *entry)
{
    struct debug_info *info = binary->debug_info;
    struct unit *unit = ptap_arena_allocate(&binary->store, sizeof *unit);
    if (!unit)
        return false;
    *unit = (struct unit){*entry, .scopes.total = &binary->range_count, .next = info->units};
    info->units = unit;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; ptap_binary_has_room(binary, 0) &&
                           (at = dwarf_ranges(&unit->entry, at, &base, &start, &end)) > 0;) {
        if (start < info->code.start)
            unit->dropped_end = MAX(unit->dropped_end, end);
        const struct range *earlier = ranges_find(&info->unit_by_address, start);
        if (!is_dropped(info->code, start) &&
            !(earlier && earlier->start == start && earlier->end == end) &&
            !ptap_ranges_put(&info->unit_by_address, (struct range){start, end, 0, unit}))
            return false;
    }
    return true;
}

/* .debug_aranges would do, but clang leaves it out. */
static int index_units(struct ptap_stacks *stacks, struct binary *binary)
{
    const struct shared_link link = ptap_shared_link_read(binary);
    int result = ptap_binary_report(stacks, binary);
    if (result == 0 && link.name)
        result = attach_shared_file(stacks, binary, &link);
    free(link.section.bytes);
    Dwarf_Die entry;
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         result == 0 && binary->read_error != EFBIG &&
         dwarf_get_units(binary->debug_info->dwarf, at, &at, NULL, &type, &entry, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) && !add_unit(binary, &entry))
            result = -ENOMEM;
    return result < 0 ? result : ptap_binary_report(stacks, binary);
}

int ptap_unit_at(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                 struct unit **unit)
{
    *unit = NULL;
    int result = open_units(stacks, binary);
    struct debug_info *info = binary->debug_info;
    if (result < 0 || !info->dwarf)
        return result;
    if (!info->has_tried_units) {
        info->has_tried_units = true;
        result = index_units(stacks, binary);
    }
    const struct range *range = ranges_find(&info->unit_by_address, address);
    *unit = range ? range->value : NULL;
    return result;
}

/* libdw reads the whole table at once, and a row may take a single byte in the file. */
int ptap_unit_lines_fit(struct ptap_stacks *stacks, struct binary *binary, Dwarf_Die *unit)
{
    enum { FITS = 1, IS_TOO_LARGE, ROW_MEMORY = 48, ROW_MEMORY_WHILE_READ = 128 };
    if (dwarf_cu_getdwarf(unit->cu) != binary->debug_info->dwarf && binary->debug_info->shared)
        binary = binary->debug_info->shared;
    struct debug_info *info = binary->debug_info;
    const uint64_t offset = entry_number(unit, DW_AT_stmt_list);
    const uint64_t known = map_get(&info->line_tables, offset);
    if (known)
        return known == FITS;
    const uint64_t rows = ptap_count_line_rows(&info->image, offset);
    const bool fits = ptap_binary_has_room(binary, rows * ROW_MEMORY_WHILE_READ);
    if (!ptap_map_put(&info->line_tables, offset, fits ? FITS : IS_TOO_LARGE))
        return -ENOMEM;
    if (!fits)
        return ptap_binary_report(stacks, binary);
    binary->section_memory += (size_t)rows * ROW_MEMORY;
    return 1;
}
