/*
 * Finds Go's table through the runtime's `moduledata`. An outside linker merges the table's section
 * into another, and only the moduledata says where Go's text starts among the C code.
 */
#include "stacks/symbols/go/program.h"

#include <errno.h>
#include <stdlib.h>

/* Words of the moduledata. A slice is its address, its length and its capacity. */
enum {
    MODULE_TABLE = 0,
    MODULE_NAMES = 1,
    MODULE_FUNCTIONS = 13,
    MODULE_FUNCTIONS_SIZE = 14,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MODULE_WORDS,
};

enum { LARGEST_NAMES_OFFSET = 256, MOST_CANDIDATES = 4096 };

/* Gets the place of an address in the file, and returns how much of its section is left. */
static uint64_t find_in_file(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    for (struct section section = {binary->parts[PART_HEADERS]}; ptap_section_next(&section);) {
        const GElf_Shdr *header = &section.header;
        const uint64_t within = address - header->sh_addr;
        if (header->sh_flags & SHF_ALLOC && header->sh_type != SHT_NOBITS &&
            within < header->sh_size) {
            *offset = header->sh_offset + within;
            return header->sh_size - within;
        }
    }
    return 0;
}

/* lld leaves a pointer 0 in the file, and has its value in a relocation alone. */
static void relocate(struct binary *binary, uint64_t address, struct contents *data)
{
    const size_t word_size = binary_word_size(binary);
    struct section section;
    struct contents table;
    if (!ptap_section_find(binary, ".rela.dyn", &section) ||
        !ptap_section_load(binary, &section, &(uint64_t){ptap_binary_room(binary)}, &table))
        return;
    struct cursor entries = cursor_over(table.bytes, table.size, binary_is_swapped(binary));
    while (cursor_left(&entries) > 0) {
        const uint64_t place = cursor_unsigned(&entries, word_size) - address;
        cursor_bytes(&entries, word_size);
        const void *addend = cursor_bytes(&entries, word_size);
        if (addend && place < data->size && data->size - place >= word_size)
            memcpy(data->bytes + place, addend, word_size);
    }
    free(table.bytes);
}

static bool leads_to_table(struct binary *binary, uint64_t table, uint64_t names)
{
    uint8_t header[GO_TABLE_HEADER_SIZE];
    uint64_t offset;
    return find_in_file(binary, table, &offset) >= sizeof header &&
           ptap_binary_read(binary, offset, header, sizeof header) &&
           ptap_go_table_names_offset(
               cursor_over(header, sizeof header, binary_is_swapped(binary))) == names - table;
}

static bool scan_for_module(struct binary *binary, const struct contents *data, uint64_t *module)
{
    const size_t word_size = binary_word_size(binary);
    struct cursor words = cursor_over(data->bytes, data->size, binary_is_swapped(binary));
    for (size_t tried = 0; cursor_left(&words) > 0 && tried < MOST_CANDIDATES;) {
        struct cursor start = words;
        const uint64_t table = cursor_unsigned(&words, word_size);
        struct cursor next = words;
        const uint64_t names = cursor_unsigned(&next, word_size);
        if (names <= table || names - table > LARGEST_NAMES_OFFSET)
            continue;
        for (size_t i = 0; i < MODULE_WORDS; i++)
            module[i] = cursor_unsigned(&start, word_size);
        if (start.failed || module[MODULE_FUNCTIONS] <= names ||
            module[MODULE_FUNCTIONS_SIZE] != module[MODULE_FUNCTIONS_SIZE + 1] ||
            module[MODULE_TEXT] != module[MODULE_TEXT - 2]) /* The lowest address of a function. */
            continue;
        if (leads_to_table(binary, table, names))
            return true;
        tried++;
    }
    return false;
}

static bool find_module(struct binary *binary, uint64_t *module)
{
    struct section section;
    struct contents data;
    if ((!ptap_section_find(binary, ".go.module", &section) &&
         !ptap_section_find(binary, ".noptrdata", &section)) ||
        !ptap_section_load(binary, &section, &(uint64_t){ptap_binary_room(binary)}, &data))
        return false;
    bool is_found = scan_for_module(binary, &data, module);
    if (!is_found) {
        relocate(binary, section.header.sh_addr, &data);
        is_found = scan_for_module(binary, &data, module);
    }
    free(data.bytes);
    return is_found;
}

static bool read_table(struct binary *binary, const uint64_t *module, struct go_program *program)
{
    const uint64_t size =
        module[MODULE_FUNCTIONS] + module[MODULE_FUNCTIONS_SIZE] - module[MODULE_TABLE];
    struct contents *bytes = &program->table_bytes;
    uint64_t offset = 0;
    if (size > find_in_file(binary, module[MODULE_TABLE], &offset) ||
        !ptap_contents_read(binary, offset, size, &(uint64_t){ptap_binary_room(binary)}, bytes) ||
        !ptap_go_table_open(&program->table,
                            cursor_over(bytes->bytes, bytes->size, binary_is_swapped(binary)),
                            module[MODULE_TEXT]))
        return false;
    binary->section_memory += bytes->size;
    program->function_data_address =
        module[program->table.is_from_1_20 ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18];
    return true;
}

static struct go_program *read_program(struct binary *binary)
{
    uint64_t module[MODULE_WORDS];
    if (!find_module(binary, module))
        return NULL;
    struct go_program *program = calloc(1, sizeof *program);
    if (program && read_table(binary, module, program))
        return program;
    if (!binary->read_error)
        binary->read_error = program ? ENOEXEC : ENOMEM;
    ptap_go_program_free(program);
    return NULL;
}

const struct go_table *ptap_go_table(struct binary *binary)
{
    if (!binary->go_sought) {
        binary->go_sought = true;
        binary->go = read_program(binary);
    }
    return binary->go ? &binary->go->table : NULL;
}

const struct go_table *ptap_go_table_with_inlines(struct binary *binary)
{
    const struct go_table *table = ptap_go_table(binary);
    struct go_program *program = binary->go;
    if (!table || program->function_data_address == 0)
        return table;
    uint64_t offset = 0;
    const uint64_t size = find_in_file(binary, program->function_data_address, &offset);
    struct contents *data = &program->function_data;
    program->function_data_address = 0;
    if (ptap_contents_read(binary, offset, size, &(uint64_t){ptap_binary_room(binary)}, data))
        program->table.function_data =
            cursor_over(data->bytes, data->size, binary_is_swapped(binary));
    binary->section_memory += data->size;
    return table;
}

int ptap_go_add_symbols(struct binary *binary)
{
    const struct go_table *table = ptap_go_table(binary);
    struct go_function function;
    for (uint64_t address = table ? table->text_start : 0;
         table && ptap_go_function_at(table, address, &function); address = function.end) {
        const struct symbol symbol = {.start = function.start,
                                      .name = function.name,
                                      .size = (uint32_t)(function.end - function.start),
                                      .binding = STB_GLOBAL};
        if (!array_push(&binary->symbols.list, symbol))
            return -ENOMEM;
    }
    return 0;
}

void ptap_go_program_free(struct go_program *program)
{
    if (!program)
        return;
    free(program->table_bytes.bytes);
    free(program->function_data.bytes);
    free(program);
}

bool ptap_go_frame(struct binary *binary, uint64_t address, struct go_frame *frame)
{
    const struct go_table *table = ptap_go_table(binary);
    struct go_function function;
    if (!table || !ptap_go_function_at(table, address, &function))
        return false;
    *frame = (struct go_frame){.function = function.name,
                               .is_outermost = function.flags & GO_TOP_FRAME,
                               .writes_sp = function.flags & GO_WRITES_SP};
    return ptap_go_value_at(table, &function, GO_FRAME_SIZE, address, &frame->sp_delta);
}
