/* GNU's link to a shared file is .gnu_debugaltlink, and that of DWARF 5 is .debug_sup. */
#include "stacks/symbols/dwarf/debug_info.h"

#include <limits.h>
#include <stdlib.h>

static bool load(struct binary *binary, const char *name, struct shared_link *link,
                 struct cursor *fields)
{
    struct section section;
    if (!ptap_section_find(binary, name, &section) ||
        !ptap_section_load(binary, &section, &(uint64_t){2 * (uint64_t)PATH_MAX}, &link->section))
        return false;
    *fields = cursor_over(link->section.bytes, link->section.size, binary_is_swapped(binary));
    return true;
}

/* The shared file has the section too, with the same id and no name. */
static struct shared_link read_standard_link(struct binary *binary)
{
    struct shared_link link = {0};
    struct cursor fields;
    if (!load(binary, ".debug_sup", &link, &fields))
        return link;
    cursor_u16(&fields); /* The version. */
    const bool is_shared_itself = cursor_u8(&fields);
    const char *name = cursor_string(&fields);
    const uint64_t size = cursor_varint(&fields);
    const void *id = cursor_bytes(&fields, size);
    if (!fields.failed) {
        link.name = is_shared_itself ? NULL : name;
        link.id = ptap_build_id_from(id, (size_t)size);
    }
    return link;
}

struct shared_link ptap_shared_link_read(struct binary *binary)
{
    struct shared_link link = {0};
    struct cursor fields;
    if (!load(binary, ".gnu_debugaltlink", &link, &fields))
        return read_standard_link(binary);
    link.name = cursor_string(&fields);
    link.id = ptap_build_id_from(fields.at, cursor_left(&fields));
    return link;
}

struct build_id ptap_shared_file_id(struct binary *binary)
{
    const struct shared_link link = read_standard_link(binary);
    free(link.section.bytes);
    return link.id.size > 0 && !link.name ? link.id : binary->build_id;
}
