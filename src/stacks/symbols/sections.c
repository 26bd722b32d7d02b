#include "stacks/symbols/sections.h"
#include "base/limits.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    PADDING = 32,
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc has from 2.37. */
};

bool ptap_section_is(const struct section *section, const char *name)
{
    const bool is_named =
        strcmp(section->name, name) == 0 ||
        (starts_with(section->name, ".zdebug") && strcmp(section->name + 2, name + 1) == 0);
    return is_named && section->header.sh_type != SHT_NOBITS && section->header.sh_size > 0;
}

bool ptap_section_find(const struct binary *binary, const char *name, struct section *section)
{
    for (*section = (struct section){binary->parts[PART_HEADERS]}; ptap_section_next(section);)
        if (ptap_section_is(section, name))
            return true;
    return false;
}

static bool give_up(struct binary *binary, int code)
{
    if (!binary->read_error)
        binary->read_error = code;
    return false;
}

static bool is_in_file(struct binary *binary, uint64_t offset, uint64_t size)
{
    const uint64_t file_size = (uint64_t)binary->status.st_size;
    return (offset <= file_size && size <= file_size - offset) || give_up(binary, ENOEXEC);
}

static bool read_bytes(struct binary *binary, uint64_t offset, void *bytes, size_t size)
{
    return ptap_binary_read(binary, offset, bytes, size) || give_up(binary, ENOEXEC);
}

static bool take_room(struct binary *binary, uint64_t size, uint64_t *room)
{
    if (size > *room)
        return give_up(binary, EFBIG);
    *room -= size;
    return true;
}

static bool allocate(struct binary *binary, size_t size, struct contents *contents)
{
    if (!(contents->bytes = malloc(size + PADDING)))
        return give_up(binary, ENOMEM);
    memset(contents->bytes + size, 0, PADDING);
    contents->size = size;
    return true;
}

static bool discard(struct contents *contents)
{
    free(contents->bytes);
    *contents = (struct contents){0};
    return false;
}

bool ptap_contents_read(struct binary *binary, uint64_t offset, uint64_t size, uint64_t *room,
                        struct contents *contents)
{
    *contents = (struct contents){0};
    return (is_in_file(binary, offset, size) && take_room(binary, size, room) &&
            allocate(binary, (size_t)size, contents) &&
            read_bytes(binary, offset, contents->bytes, contents->size)) ||
           discard(contents);
}

static bool is_compressed(const struct section *section)
{
    return section->header.sh_flags & SHF_COMPRESSED || starts_with(section->name, ".zdebug");
}

/* Steps over the header of a compressed section, and returns its size once it is inflated. */
static uint64_t read_compression(const struct binary *binary, const struct section *section,
                                 struct cursor *packed, uint32_t *method)
{
    if (!(section->header.sh_flags & SHF_COMPRESSED)) {
        *method = ELFCOMPRESS_ZLIB;
        packed->swapped = !HOST_IS_BIG_ENDIAN;
        cursor_bytes(packed, strlen("ZLIB"));
        return cursor_u64(packed);
    }
    const size_t word_size = binary_word_size(binary);
    packed->swapped = binary_is_swapped(binary);
    *method = cursor_u32(packed);
    cursor_bytes(packed, word_size - sizeof *method);
    const uint64_t size = cursor_unsigned(packed, word_size);
    cursor_bytes(packed, word_size); /* The alignment. */
    return size;
}

bool ptap_section_measure(struct binary *binary, const struct section *section, uint64_t *room,
                          size_t *size)
{
    uint64_t inflated = section->header.sh_size;
    if (!is_in_file(binary, section->header.sh_offset, inflated))
        return false;
    if (is_compressed(section)) {
        uint8_t start[sizeof(Elf64_Chdr)];
        struct cursor packed = cursor_over(start, (size_t)MIN(sizeof start, inflated), false);
        if (!read_bytes(binary, section->header.sh_offset, start, cursor_left(&packed)))
            return false;
        inflated = read_compression(binary, section, &packed, &(uint32_t){0});
    }
    *size = (size_t)inflated;
    return take_room(binary, inflated, room);
}

/* Returns 0 or an errno. */
static int decompress(uint32_t method, const struct cursor *packed, uint8_t *bytes, size_t size)
{
    if (method == COMPRESSION_ZSTD) {
        const size_t done = ZSTD_decompress(bytes, size, packed->at, cursor_left(packed));
        if (ZSTD_getErrorCode(done) == ZSTD_error_memory_allocation)
            return ENOMEM;
        return done == size ? 0 : ENOEXEC;
    }
    if (method != ELFCOMPRESS_ZLIB)
        return ENOTSUP;
    uLongf done = size;
    const int result = uncompress(bytes, &done, packed->at, cursor_left(packed));
    if (result == Z_MEM_ERROR)
        return ENOMEM;
    return result == Z_OK && done == size ? 0 : ENOEXEC;
}

bool ptap_section_read(struct binary *binary, const struct section *section, uint8_t *bytes,
                       size_t size)
{
    const GElf_Shdr *header = &section->header;
    if (!is_compressed(section))
        return read_bytes(binary, header->sh_offset, bytes, size);
    struct contents raw;
    if (!ptap_contents_read(binary, header->sh_offset, header->sh_size,
                            &(uint64_t){LIMIT_SECTION_BYTES}, &raw))
        return false;
    struct cursor packed = cursor_over(raw.bytes, raw.size, false);
    uint32_t method;
    read_compression(binary, section, &packed, &method);
    const int code = packed.failed ? ENOEXEC : decompress(method, &packed, bytes, size);
    free(raw.bytes);
    return code == 0 || give_up(binary, code);
}

bool ptap_section_load(struct binary *binary, const struct section *section, uint64_t *room,
                       struct contents *contents)
{
    size_t size;
    *contents = (struct contents){0};
    return (ptap_section_measure(binary, section, room, &size) &&
            allocate(binary, size, contents) &&
            ptap_section_read(binary, section, contents->bytes, size)) ||
           discard(contents);
}
