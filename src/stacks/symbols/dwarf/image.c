#include "stacks/symbols/dwarf/image.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 24,
    SECTION_HEADERS = IMAGE_SECTION_COUNT + 2, /* With the empty one, and that of the names. */
    NAMES_OFFSET = sizeof(Elf64_Ehdr) + SECTION_HEADERS * sizeof(Elf64_Shdr),
    NAMES_SIZE = (IMAGE_SECTION_COUNT + 1) * LONGEST_NAME,
    VIEW_SIZE = NAMES_OFFSET + NAMES_SIZE,
    GAP = 32,
};

static const char names[IMAGE_SECTION_COUNT][LONGEST_NAME] = {
    [DEBUG_INFO] = ".debug_info",
    [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR] = ".debug_str",
    [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_RNGLISTS] = ".debug_rnglists",
    [DEBUG_LINE_STR] = ".debug_line_str",
    [DEBUG_LINE] = ".debug_line",
    [DEBUG_ADDR] = ".debug_addr",
    [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_FRAME] = ".debug_frame",
    [EH_FRAME] = ".eh_frame",
};

bool ptap_image_allocate(struct image *image, struct image_kind kind, size_t view_limit)
{
    image->kind = kind;
    image->view_limit = view_limit;
    image->size = view_limit * VIEW_SIZE;
    for (size_t i = 0; i < IMAGE_SECTION_COUNT; i++) {
        struct image_span *span = &image->whole.spans[i];
        span->offset = image->size;
        image->size += span->size ? (size_t)align_up(span->size, GAP) + GAP : 0;
    }
    return (image->bytes = calloc(1, image->size));
}

static enum image_section section_among(const struct section *section, unsigned wanted,
                                        const char *suffix)
{
    for (enum image_section i = 0; i < IMAGE_SECTION_COUNT; i++) {
        char name[2 * LONGEST_NAME];
        snprintf(name, sizeof name, "%.*s%s", LONGEST_NAME, names[i], suffix);
        if (wanted >> i & 1 && ptap_section_is(section, name))
            return i;
    }
    return IMAGE_SECTION_COUNT;
}

/* Measures the sections, or reads them. An object file may have several of one name. */
static bool gather(struct image *image, struct binary *binary, unsigned wanted, const char *suffix)
{
    size_t done[IMAGE_SECTION_COUNT] = {0};
    uint64_t room = ptap_binary_room(binary);
    for (struct section section = {binary->parts[PART_HEADERS]}; ptap_section_next(&section);) {
        const enum image_section which = section_among(&section, wanted, suffix);
        size_t size;
        if (which == IMAGE_SECTION_COUNT)
            continue;
        struct image_span *span = &image->whole.spans[which];
        if (!ptap_section_measure(binary, &section, &room, &size))
            return false;
        if (!image->bytes)
            span->size += size;
        else if (size > span->size - done[which] ||
                 !ptap_section_read(binary, &section, image->bytes + span->offset + done[which],
                                    size))
            return false;
        done[which] += size;
    }
    return true;
}

bool ptap_image_load(struct image *image, struct binary *binary, unsigned sections,
                     const char *suffix, size_t view_limit)
{
    const struct image_kind kind = {binary->machine, (uint8_t)binary_word_size(binary),
                                    binary_is_swapped(binary)};
    if (gather(image, binary, sections, suffix)) {
        if (!ptap_image_allocate(image, kind, view_limit))
            binary->read_error = ENOMEM;
        else if (gather(image, binary, sections, suffix))
            return true;
    }
    ptap_image_free(image);
    return false;
}

void ptap_image_free(struct image *image)
{
    for (size_t i = 0; i < image->views.count; i++) {
        dwarf_end(image->views.items[i].dwarf);
        elf_end(image->views.items[i].elf);
    }
    free(image->views.items);
    free(image->bytes);
    *image = (struct image){0};
}

struct pen {
    uint8_t *at;
    struct image_kind kind;
};

static void put(struct pen *pen, size_t size, uint64_t value)
{
    store_unsigned(pen->at, size, pen->kind.is_swapped ? swap_unsigned(value, size) : value);
    pen->at += size;
}

static void put_file_header(struct pen *pen)
{
    const size_t word = pen->kind.word_size;
    const bool is_wide = word == sizeof(uint64_t);
    const size_t size = is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    memcpy(pen->at, ELFMAG, SELFMAG);
    pen->at[EI_CLASS] = is_wide ? ELFCLASS64 : ELFCLASS32;
    pen->at[EI_DATA] = pen->kind.is_swapped != HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
    pen->at[EI_VERSION] = EV_CURRENT;
    pen->at += EI_NIDENT;
    put(pen, 2, ET_DYN);
    put(pen, 2, pen->kind.machine);
    put(pen, 4, EV_CURRENT);
    pen->at += 2 * word;  /* No entry point, and no segments. */
    put(pen, word, size); /* The section headers follow this one. */
    pen->at += 4;
    put(pen, 2, size);
    pen->at += 4;
    put(pen, 2, is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    put(pen, 2, SECTION_HEADERS);
    put(pen, 2, SECTION_HEADERS - 1);
}

static void put_section_header(struct pen *pen, size_t name, uint32_t type, struct image_span span)
{
    const size_t word = pen->kind.word_size;
    put(pen, 4, name);
    put(pen, 4, type);
    put(pen, word, 0);
    put(pen, word, span.address);
    put(pen, word, span.offset);
    put(pen, word, span.size);
    pen->at += 8 + 2 * word; /* No link, information, alignment or size of an entry. */
}

/* Each view is a file that starts at its own headers, and runs on through the shared sections. */
int ptap_image_open_elf(struct image *image, const struct image_layout *layout, Elf **elf)
{
    *elf = NULL;
    if (image->views.count == image->view_limit)
        return 0;
    const size_t start = image->views.count * VIEW_SIZE;
    struct pen pen = {image->bytes + start, image->kind};
    memcpy(pen.at + NAMES_OFFSET + LONGEST_NAME, names, sizeof names);
    put_file_header(&pen);
    put_section_header(&pen, 0, SHT_NULL, (struct image_span){0});
    for (size_t i = 0; i < IMAGE_SECTION_COUNT; i++) {
        struct image_span span = layout->spans[i];
        span.offset = span.size ? span.offset - start : 0;
        put_section_header(&pen, span.size ? (i + 1) * LONGEST_NAME : 0, SHT_PROGBITS, span);
    }
    put_section_header(&pen, 0, SHT_STRTAB, (struct image_span){NAMES_OFFSET, NAMES_SIZE});

    elf_version(EV_CURRENT);
    if (!array_reserve(&image->views, image->views.count + 1) ||
        !(*elf = elf_memory((char *)image->bytes + start, image->size - start)))
        return -ENOMEM;
    image->views.items[image->views.count++] = (struct image_view){*elf};
    return 0;
}

/* libdw's handler for a lack of memory may not return, and is given no context. */
static _Thread_local jmp_buf *way_out;

__attribute__((noreturn)) static void escape(void)
{
    longjmp(*way_out, 1);
}

int ptap_dwarf_guarded(int (*work)(void *context), void *context)
{
    jmp_buf here, *const outer = way_out;
    way_out = &here;
    if (setjmp(here)) {
        way_out = outer;
        return -ENOMEM;
    }
    const int result = work(context);
    way_out = outer;
    return result;
}

int ptap_image_open_dwarf(struct image *image, const struct image_layout *layout, Dwarf **dwarf)
{
    Elf *elf;
    *dwarf = NULL;
    const int result = ptap_image_open_elf(image, layout, &elf);
    errno = 0;
    if (!elf || !(*dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL)))
        return errno == ENOMEM ? -ENOMEM : result;
    dwarf_new_oom_handler(*dwarf, escape);
    image->views.items[image->views.count - 1].dwarf = *dwarf;
    return 0;
}
