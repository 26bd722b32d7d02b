/*
 * An ELF file that is put together in memory for libdw. It has only the sections that are needed,
 * inflated and each followed by zeros. So libdw needs to know no compression, cannot run off the
 * end of a string, and finds no path in it to open.
 */
#ifndef STACKS_SYMBOLS_DWARF_IMAGE_H
#define STACKS_SYMBOLS_DWARF_IMAGE_H

#include "stacks/symbols/sections.h"

enum image_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_RNGLISTS,
    DEBUG_LINE_STR,
    DEBUG_LINE,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_FRAME,
    EH_FRAME,
    IMAGE_SECTION_COUNT,
};

/* Sets of sections. */
enum {
    SECTIONS_OF_SPLIT_UNITS = (2 << DEBUG_RNGLISTS) - 1,
    SECTIONS_OF_UNITS = (2 << DEBUG_RANGES) - 1,
};

/* Which of an image's bytes are each section. */
struct image_layout {
    struct image_span {
        size_t offset, size;
        uint64_t address;
    } spans[IMAGE_SECTION_COUNT];
};

struct image_kind {
    uint16_t machine;
    uint8_t word_size;
    bool is_swapped;
};

/* A zeroed one is empty. */
struct image {
    struct image_kind kind;
    uint8_t *bytes; /* Room for the headers of each view, and then the sections. */
    size_t size, view_limit;
    struct image_layout whole;
    ARRAY(struct image_view {
        Elf *elf;
        Dwarf *dwarf;
    }) views;
};

/* Makes zeroed room for sections of the sizes in `whole`. False when out of memory. */
bool ptap_image_allocate(struct image *image, struct image_kind kind, size_t view_limit);
/*
 * Reads a set of a binary's sections, whose names end in `suffix`. If that fails, it sets the
 * binary's `read_error` and leaves the image empty.
 */
bool ptap_image_load(struct image *image, struct binary *binary, unsigned sections,
                     const char *suffix, size_t view_limit);
void ptap_image_free(struct image *image);

/*
 * Each opens a view: a file with these sections, which lasts as long as the image. They give NULL
 * for damage or past the image's `view_limit`, and fail only for memory.
 */
int ptap_image_open_elf(struct image *image, const struct image_layout *layout, Elf **elf);
int ptap_image_open_dwarf(struct image *image, const struct image_layout *layout, Dwarf **dwarf);

/* Runs work that calls libdw, and gives -ENOMEM where libdw would exit for lack of memory. */
int ptap_dwarf_guarded(int (*work)(void *context), void *context);

static inline struct cursor image_cursor(const struct image *image, struct image_span span)
{
    return cursor_over(image->bytes + span.offset, span.size, image->kind.is_swapped);
}

static inline struct cursor image_section(const struct image *image, enum image_section section)
{
    return image_cursor(image, image->whole.spans[section]);
}

#endif
