/* Reads each input as each of the tables of debug information that libdw does not read for us. */
#include "fuzz.h"
#include "stacks/symbols/dwarf/dropped.h"
#include "stacks/symbols/dwarf/split.h"
#include "stacks/symbols/go/table.h"

#include <stdlib.h>

static void check(bool holds)
{
    if (!holds)
        abort();
}

static void read_package_index(struct cursor bytes)
{
    enum { SECTION_SIZE = 4096 };
    struct package_index index;
    if (!ptap_package_index_open(&index, bytes))
        return;
    for (int i = 0; i < 8 && cursor_left(&index.ids) > 0; i++) {
        struct image_layout layout = {0};
        struct cursor id = cursor_from(index.ids, (uint64_t)i * sizeof(uint64_t));
        for (size_t section = 0; section < IMAGE_SECTION_COUNT; section++)
            layout.spans[section].size = SECTION_SIZE;
        if (ptap_package_index_narrow(&index, cursor_u64(&id), &layout))
            for (size_t section = 0; section < IMAGE_SECTION_COUNT; section++)
                check(layout.spans[section].offset + layout.spans[section].size <= SECTION_SIZE);
    }
}

static void read_ranges(struct cursor bytes, bool is_standard, uint8_t address_size)
{
    const struct split_addresses addresses = {bytes, bytes, 0, address_size, 4, is_standard};
    struct split_ranges ranges = {&addresses, bytes};
    for (size_t count = 0; ptap_split_ranges_next(&ranges); count++)
        check(count < cursor_left(&bytes));
}

static void erase_dropped_code(struct cursor bytes, uint8_t word_size)
{
    const struct code_bounds code = {0x1000, 0x2000};
    const size_t size = cursor_left(&bytes);
    struct image image = {0};
    struct image_span *spans = image.whole.spans;
    spans[DEBUG_LINE].size = spans[DEBUG_FRAME].size = size;
    Elf *view = NULL;
    check(
        ptap_image_allocate(&image, (struct image_kind){EM_X86_64, word_size, bytes.swapped}, 1) &&
        ptap_image_open_elf(&image, &image.whole, &view) == 0);
    memcpy(image.bytes + spans[DEBUG_LINE].offset, bytes.at, size);
    memcpy(image.bytes + spans[DEBUG_FRAME].offset, bytes.at, size);
    ptap_erase_dropped_lines(&image, code);
    ptap_erase_dropped_frames(&image, view, code);
    check(image.bytes[spans[DEBUG_LINE].offset + size] == 0);
    ptap_image_free(&image);
}

static void read_go_table(struct cursor bytes)
{
    struct go_table table;
    struct go_function function;
    if (!ptap_go_table_open(&table, bytes, 0))
        return;
    table.function_data = bytes;
    for (uint64_t start = 0; start < 64; start += 7) {
        if (!ptap_go_function_at(&table, start, &function))
            continue;
        check(function.start <= start && start < function.end && strlen(function.name) > 0);
        const char *file = ptap_go_file_at(&table, &function, start);
        check(!file || strlen(file) > 0);
        struct go_inlined_call call = {.call_address = start};
        for (size_t depth = 0;
             ptap_go_inlined_call_at(&table, &function, call.call_address, &call);)
            check(strlen(call.name) > 0 && depth++ < cursor_left(&bytes));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int is_swapped = 0; size > 0 && is_swapped < 2; is_swapped++) {
        const struct cursor bytes = cursor_over(data, size, is_swapped);
        const uint8_t word_size = is_swapped ? 4 : 8;
        read_package_index(bytes);
        read_ranges(bytes, true, word_size);
        read_ranges(bytes, false, word_size);
        erase_dropped_code(bytes, word_size);
        read_go_table(bytes);
    }
    return 0;
}

void fuzz_make_seeds(void)
{
    static const uint32_t index[] = {5, 2, 1,  2, 0, 0, 1, 0, 0, 1, DW_SECT_INFO, DW_SECT_RNGLISTS,
                                     0, 8, 16, 16};
    static const uint8_t ranges[] = {
        DW_RLE_base_addressx, 0, DW_RLE_offset_pair, 1, 2, DW_RLE_startx_length, 0, 9, 0};
    static const char lines[] = "\x27\0\0\0\4\0\x12\0\0\0\1\1\1\xfb\x0e\x0d\0\1\1\1\1\0\0\0\1\0\0\1"
                                "\0\x09\2\0\0\0\0\0\0\0\0\x20\0\1\1";
    static const uint32_t frames[] = {12, UINT32_MAX, 0x78010001, 16, 20, 0, 0, 0, 0x4000, 0};
    /* A header, the names, the values, an index of one function, and that function. */
    static const uint32_t go[] = {0xfffffff1, 0x04010000, 1,          1, 0, 40, 40, 40, 44,
                                  52,         0x66,       0x00200200, 0, 0, 12, 32, 0,  0,
                                  0,          0,          1,          1, 1, 3,  0,  1,  0x04000000,
                                  0,          0,          1,          0, 0, 0,  0};
    fuzz_add_seed(index, sizeof index);
    fuzz_add_seed(ranges, sizeof ranges);
    fuzz_add_seed(lines, sizeof lines - 1);
    fuzz_add_seed(frames, sizeof frames);
    fuzz_add_seed(go, sizeof go);
}
