/*
 * A split unit names an address by its index in the skeleton's table. libdw follows such an index
 * only in a file that it has opened itself. The lists are those of section 2.17.3 of DWARF 5.
 */
#include "stacks/symbols/dwarf/split.h"

/* Gives 0 past the table, which is no address of code. */
static uint64_t address_at(const struct split_addresses *addresses, uint64_t index)
{
    struct cursor table = addresses->table;
    cursor_array(&table, index, addresses->address_size);
    return cursor_unsigned(&table, addresses->address_size);
}

static bool is_index(unsigned form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static struct cursor find_list(const struct split_addresses *addresses, Dwarf_Attribute *attribute)
{
    enum { LONGEST_VARINT = 10 }; /* The gap after a section is longer. */
    const size_t offset_size = addresses->offset_size;
    struct cursor value = cursor_over(attribute->valp, LONGEST_VARINT, addresses->lists.swapped);
    if (attribute->form != DW_FORM_rnglistx)
        return cursor_from(addresses->lists, cursor_unsigned(&value, offset_size));
    const size_t header_size = offset_size == 8 ? 20 : 12;
    const struct cursor offsets = cursor_from(addresses->lists, header_size);
    struct cursor offset = offsets;
    cursor_array(&offset, cursor_varint(&value), offset_size);
    const uint64_t distance = cursor_unsigned(&offset, offset_size);
    return offset.failed ? offset : cursor_from(offsets, distance);
}

struct split_ranges ptap_split_ranges_of(const struct split_addresses *addresses, Dwarf_Die *entry)
{
    struct split_ranges ranges = {addresses, .base = addresses->base};
    Dwarf_Attribute attribute;
    if (dwarf_attr(entry, DW_AT_ranges, &attribute)) {
        ranges.list = find_list(addresses, &attribute);
    } else if (dwarf_attr(entry, DW_AT_low_pc, &attribute) && is_index(attribute.form)) {
        const uint64_t high = entry_number(entry, DW_AT_high_pc);
        const bool is_size =
            !dwarf_attr(entry, DW_AT_high_pc, &attribute) || !is_index(attribute.form);
        ranges.start = address_at(addresses, entry_number(entry, DW_AT_low_pc));
        ranges.end = is_size ? ranges.start + high : address_at(addresses, high);
        ranges.has_only_one = true;
    }
    return ranges;
}

/* DWARF 4 has pairs of offsets from a base, which a pair that starts with all ones changes. */
static bool next_pair(struct split_ranges *ranges)
{
    const size_t size = ranges->addresses->address_size;
    for (;;) {
        const uint64_t start = cursor_unsigned(&ranges->list, size);
        const uint64_t end = cursor_unsigned(&ranges->list, size);
        if (ranges->list.failed || (start == 0 && end == 0))
            return false;
        if (start != (size == 4 ? UINT32_MAX : UINT64_MAX)) {
            ranges->start = ranges->base + start;
            ranges->end = ranges->base + end;
            return true;
        }
        ranges->base = end;
    }
}

static uint64_t read_address(struct split_ranges *ranges, bool is_indexed)
{
    return is_indexed ? address_at(ranges->addresses, cursor_varint(&ranges->list))
                      : cursor_unsigned(&ranges->list, ranges->addresses->address_size);
}

static bool next_entry(struct split_ranges *ranges)
{
    struct cursor *list = &ranges->list;
    uint8_t kind;
    while ((kind = cursor_u8(list)) == DW_RLE_base_addressx || kind == DW_RLE_base_address)
        ranges->base = read_address(ranges, kind == DW_RLE_base_addressx);
    switch (kind) {
    case DW_RLE_startx_endx:
    case DW_RLE_start_end:
        ranges->start = read_address(ranges, kind == DW_RLE_startx_endx);
        ranges->end = read_address(ranges, kind == DW_RLE_startx_endx);
        return !list->failed;
    case DW_RLE_startx_length:
    case DW_RLE_start_length:
        ranges->start = read_address(ranges, kind == DW_RLE_startx_length);
        ranges->end = ranges->start + cursor_varint(list);
        return !list->failed;
    case DW_RLE_offset_pair:
        ranges->start = ranges->base + cursor_varint(list);
        ranges->end = ranges->base + cursor_varint(list);
        return !list->failed;
    default:
        return false;
    }
}

bool ptap_split_ranges_next(struct split_ranges *ranges)
{
    if (!ranges->has_only_one)
        return ranges->addresses->is_standard ? next_entry(ranges) : next_pair(ranges);
    ranges->has_only_one = false;
    return true;
}
