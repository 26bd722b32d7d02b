/* A package's index, as section 7.3.5 of DWARF 5 has it. */
#include "stacks/symbols/dwarf/split.h"

enum { GNU_VERSION = 2, STANDARD_VERSION = 5 };

bool ptap_package_index_open(struct package_index *index, struct cursor bytes)
{
    struct cursor start = bytes;
    const bool is_gnu = cursor_u32(&bytes) == GNU_VERSION;
    index->is_standard = cursor_u16(&start) == STANDARD_VERSION;
    index->column_count = cursor_u32(&bytes);
    index->unit_count = cursor_u32(&bytes);
    index->slot_count = cursor_u32(&bytes);
    const uint64_t cells = (uint64_t)index->unit_count * index->column_count;
    index->ids = cursor_take(&bytes, index->slot_count, sizeof(uint64_t));
    index->rows = cursor_take(&bytes, index->slot_count, sizeof(uint32_t));
    index->columns = cursor_take(&bytes, index->column_count, sizeof(uint32_t));
    index->offsets = cursor_take(&bytes, cells, sizeof(uint32_t));
    index->sizes = cursor_take(&bytes, cells, sizeof(uint32_t));
    return !bytes.failed && (is_gnu || index->is_standard) && cells > 0;
}

static uint64_t item_at(struct cursor items, uint64_t number, size_t size)
{
    struct cursor item = cursor_from(items, number * size);
    return cursor_unsigned(&item, size);
}

/* Rows count from 1, and 0 is none. */
static uint64_t find_row(const struct package_index *index, uint64_t id)
{
    const uint64_t mask = index->slot_count - UINT64_C(1), step = id >> 32 | 1;
    for (uint64_t probe = 0; probe < index->slot_count; probe++) {
        const uint64_t slot = (id + probe * step) & mask;
        const uint64_t row = item_at(index->rows, slot, sizeof(uint32_t));
        if (row == 0 || item_at(index->ids, slot, sizeof id) == id)
            return row <= index->unit_count ? row : 0;
    }
    return 0;
}

static enum image_section section_of(const struct package_index *index, uint64_t column)
{
    switch (item_at(index->columns, column, sizeof(uint32_t))) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS: /* In GNU's form this number is that of the macros. */
        return index->is_standard ? DEBUG_RNGLISTS : IMAGE_SECTION_COUNT;
    default:
        return IMAGE_SECTION_COUNT;
    }
}

bool ptap_package_index_narrow(const struct package_index *index, uint64_t id,
                               struct image_layout *layout)
{
    const uint64_t row = find_row(index, id);
    for (uint64_t column = 0; row > 0 && column < index->column_count; column++) {
        const enum image_section section = section_of(index, column);
        if (section == IMAGE_SECTION_COUNT)
            continue;
        const uint64_t cell = (row - 1) * index->column_count + column;
        const uint64_t offset = item_at(index->offsets, cell, sizeof(uint32_t));
        const uint64_t size = item_at(index->sizes, cell, sizeof(uint32_t));
        struct image_span *span = &layout->spans[section];
        if (offset + size > span->size)
            return false;
        *span = (struct image_span){span->offset + (size_t)offset, (size_t)size};
    }
    return row > 0;
}
