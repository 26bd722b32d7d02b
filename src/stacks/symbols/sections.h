/* The contents of a binary's sections, inflated and owned by whoever asked for them. */
#ifndef STACKS_SYMBOLS_SECTIONS_H
#define STACKS_SYMBOLS_SECTIONS_H

#include "base/cursor.h"
#include "stacks/binary/binary.h"

/* A zeroed one is empty. Zeros follow the last byte, so a string that starts within it ends. */
struct contents {
    uint8_t *bytes; /* For free(). */
    size_t size;
};

/* Whether a section has this name, and bytes in the file. ".debug_x" also means ".zdebug_x". */
bool ptap_section_is(const struct section *section, const char *name);
bool ptap_section_find(const struct binary *binary, const char *name, struct section *section);

/*
 * Reads a section of `binary`, and takes its size from `room`. If that fails, it leaves `contents`
 * empty, sets the binary's `read_error` and returns false.
 */
bool ptap_section_load(struct binary *binary, const struct section *section, uint64_t *room,
                       struct contents *contents);
/* The two halves of that, for a caller that has its own place for the bytes. */
bool ptap_section_measure(struct binary *binary, const struct section *section, uint64_t *room,
                          size_t *size);
bool ptap_section_read(struct binary *binary, const struct section *section, uint8_t *bytes,
                       size_t size);
/* As ptap_section_load() for any bytes of the file, as they are. */
bool ptap_contents_read(struct binary *binary, uint64_t offset, uint64_t size, uint64_t *room,
                        struct contents *contents);

static inline bool binary_is_swapped(const struct binary *binary)
{
    const char *identity = elf_getident(binary->parts[PART_HEADERS], NULL);
    return (identity[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
}

static inline size_t binary_word_size(const struct binary *binary)
{
    return gelf_getclass(binary->parts[PART_HEADERS]) == ELFCLASS32 ? 4 : 8;
}

/* Returns a cursor from `offset` to the end of another. It has failed if that is past the end. */
static inline struct cursor cursor_from(struct cursor whole, uint64_t offset)
{
    cursor_bytes(&whole, offset);
    return whole;
}

/* Steps over `count` items, and returns a cursor over them alone. */
static inline struct cursor cursor_take(struct cursor *whole, uint64_t count, size_t item_size)
{
    struct cursor part = *whole;
    cursor_array(whole, count, item_size);
    part.end = whole->failed ? part.at : whole->at;
    return part;
}

/* An unsigned LEB128 number, which Go calls a varint. Bits past the 64th are dropped. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift = MIN(shift + 7, 64)) {
        const uint8_t byte = cursor_u8(cursor);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        if (!(byte & 0x80))
            return value;
    }
}

#endif
