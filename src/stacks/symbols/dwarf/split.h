/*
 * With -gsplit-dwarf, a binary has only a skeleton of each unit, with its lines and addresses. The
 * functions are in a .dwo file, or in one .dwp package for the whole program. libdw would open the
 * first by any path that the binary names, and before 0.191 does not know the second.
 */
#ifndef STACKS_SYMBOLS_DWARF_SPLIT_H
#define STACKS_SYMBOLS_DWARF_SPLIT_H

#include "stacks/symbols/dwarf/image.h"

#include <dwarf.h>

/* package.c: the index of a package, its .debug_cu_index. */
struct package_index {
    struct cursor ids, rows, columns, offsets, sizes;
    uint32_t column_count, unit_count, slot_count;
    bool is_standard; /* Or else in GNU's form, for DWARF 4. */
};

bool ptap_package_index_open(struct package_index *index, struct cursor bytes);
/* Narrows the layout of a package's sections to one unit. False if the package lacks the unit. */
bool ptap_package_index_narrow(const struct package_index *index, uint64_t id,
                               struct image_layout *layout);

struct split_file {
    struct image image;
    struct contents index_bytes; /* Only a package has them. */
    struct package_index index;
    struct split_file *next;
};

/* The files of one binary. A zeroed set is empty. */
struct split_files {
    struct split_file *all, *package;
    bool has_sought_package, has_told_of_missing;
};

/* What a split unit's ranges of addresses are read from. */
struct split_addresses {
    struct cursor table; /* The skeleton's part of .debug_addr. */
    struct cursor lists; /* Its .debug_rnglists, or for DWARF 4 its part of .debug_ranges. */
    uint64_t base;
    uint8_t address_size, offset_size;
    bool is_standard;
};

struct split_unit {
    bool is_found;
    Dwarf_Die entry;
    struct split_addresses addresses;
};

struct ptap_stacks;

/* split.c: looks for the rest of a unit of `holder`, if it is a skeleton. Fails only for memory. */
int ptap_split_unit_find(struct ptap_stacks *stacks, const struct binary *binary,
                         struct binary *holder, Dwarf_Die *skeleton, struct split_unit *unit);
void ptap_split_files_free(struct split_files *files);

/* split_ranges.c: a walk over the ranges of an entry of a split unit. */
struct split_ranges {
    const struct split_addresses *addresses;
    struct cursor list;
    uint64_t base;
    uint64_t start, end;
    bool has_only_one;
};

struct split_ranges ptap_split_ranges_of(const struct split_addresses *addresses, Dwarf_Die *entry);
/* Sets `start` and `end`. False past the last range. */
bool ptap_split_ranges_next(struct split_ranges *ranges);

/* Returns the value of an attribute that is a number, an offset or an index, or else 0. */
static inline uint64_t entry_number(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

static inline const char *entry_string(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

#endif
