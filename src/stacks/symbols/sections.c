#include "stacks/symbols/sections.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    PADDING = 32,
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc has from 2.37. */
};

bool ptap_section_find(const struct binary *binary, const char *name, struct section *section)
{
    for (*section = (struct section){binary->parts[PART_HEADERS]}; ptap_section_next(section);) {
        const bool is_named =
            strcmp(section->name, name) == 0 ||
            (starts_with(section->name, ".zdebug") && strcmp(section->name + 2, name + 1) == 0);
        if (is_named && section->header.sh_type != SHT_NOBITS && section->header.sh_size > 0)
            return true;
    }
    return false;
}

static bool give_up(struct binary *binary, int code, struct contents *contents)
{
    if (!binary->read_error)
        binary->read_error = code;
    free(contents->bytes);
    *contents = (struct contents){0};
    return false;
}

static bool allocate(struct binary *binary, uint64_t size, uint64_t *room,
                     struct contents *contents)
{
    if (size > *room)
        return give_up(binary, EFBIG, contents);
    if (!(contents->bytes = malloc((size_t)size + PADDING)))
        return give_up(binary, ENOMEM, contents);
    memset(contents->bytes + size, 0, PADDING);
    contents->size = (size_t)size;
    *room -= size;
    return true;
}

bool ptap_contents_read(struct binary *binary, uint64_t offset, uint64_t size, uint64_t *room,
                        struct contents *contents)
{
    *contents = (struct contents){0};
    const uint64_t file_size = (uint64_t)binary->status.st_size;
    if (offset > file_size || size > file_size - offset)
        return give_up(binary, ENOEXEC, contents);
    return allocate(binary, size, room, contents) &&
           (ptap_binary_read(binary, offset, contents->bytes, contents->size) ||
            give_up(binary, ENOEXEC, contents));
}

/* Returns 0 or an errno. */
static int decompress(uint32_t method, const struct cursor *packed, struct contents *contents)
{
    if (method == COMPRESSION_ZSTD) {
        const size_t size =
            ZSTD_decompress(contents->bytes, contents->size, packed->at, cursor_left(packed));
        if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
            return ENOMEM;
        return size == contents->size ? 0 : ENOEXEC;
    }
    if (method != ELFCOMPRESS_ZLIB)
        return ENOTSUP;
    uLongf size = contents->size;
    const int result = uncompress(contents->bytes, &size, packed->at, cursor_left(packed));
    if (result == Z_MEM_ERROR)
        return ENOMEM;
    return result == Z_OK && size == contents->size ? 0 : ENOEXEC;
}

static bool inflate_section(struct binary *binary, const struct section *section,
                            const struct contents *raw, uint64_t *room, struct contents *contents)
{
    struct cursor packed = cursor_over(raw->bytes, raw->size, binary_is_swapped(binary));
    uint32_t method = ELFCOMPRESS_ZLIB;
    uint64_t size;
    if (section->header.sh_flags & SHF_COMPRESSED) {
        const size_t word_size = binary_word_size(binary);
        method = cursor_u32(&packed);
        cursor_bytes(&packed, word_size - sizeof method);
        size = cursor_unsigned(&packed, word_size);
        cursor_bytes(&packed, word_size); /* The alignment. */
    } else {
        packed.swapped = !HOST_IS_BIG_ENDIAN;
        cursor_bytes(&packed, strlen("ZLIB"));
        size = cursor_u64(&packed);
    }
    if (packed.failed)
        return give_up(binary, ENOEXEC, contents);
    if (!allocate(binary, size, room, contents))
        return false;
    const int code = decompress(method, &packed, contents);
    return code == 0 || give_up(binary, code, contents);
}

bool ptap_section_load(struct binary *binary, const struct section *section, uint64_t *room,
                       struct contents *contents)
{
    const GElf_Shdr *header = &section->header;
    if (!(header->sh_flags & SHF_COMPRESSED) && !starts_with(section->name, ".zdebug"))
        return ptap_contents_read(binary, header->sh_offset, header->sh_size, room, contents);
    *contents = (struct contents){0};
    struct contents raw;
    uint64_t raw_room = *room;
    const bool is_loaded =
        ptap_contents_read(binary, header->sh_offset, header->sh_size, &raw_room, &raw) &&
        inflate_section(binary, section, &raw, room, contents);
    free(raw.bytes);
    return is_loaded;
}
