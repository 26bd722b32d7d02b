#include "stacks/symbols/go/table.h"
#include "stacks/symbols/sections.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum {
    INDEX_ENTRY_SIZE = 8,
    INLINED_CALL_COLUMN = 2, /* The runtime's PCDATA_InlTreeIndex */
    INLINED_CALL_DATA = 3,   /* and FUNCDATA_InlTree. */
};

/* Leaves the cursor at the offsets of the table's parts, and returns their size, or else 0. */
static size_t read_header(struct cursor *header, struct go_table *table)
{
    const uint32_t magic = cursor_u32(header);
    const uint16_t padding = cursor_u16(header);
    table->is_from_1_20 = magic == MAGIC_1_20;
    table->instruction_size = cursor_u8(header);
    const size_t word_size = cursor_u8(header);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding != 0 ||
        table->instruction_size == 0 || (word_size != 4 && word_size != 8))
        return 0;
    table->count = cursor_unsigned(header, word_size);
    /* The number of files, and the start of the text, which Go 1.26 leaves 0. */
    cursor_array(header, 2, word_size);
    return word_size;
}

uint64_t ptap_go_table_names_offset(struct cursor bytes)
{
    const size_t word_size = read_header(&bytes, &(struct go_table){0});
    return word_size ? cursor_unsigned(&bytes, word_size) : 0;
}

bool ptap_go_table_open(struct go_table *table, struct cursor bytes, uint64_t text_start)
{
    *table = (struct go_table){.text_start = text_start};
    struct cursor header = bytes;
    const size_t word_size = read_header(&header, table);
    if (word_size == 0)
        return false;
    table->names = cursor_from(bytes, cursor_unsigned(&header, word_size));
    table->units = cursor_from(bytes, cursor_unsigned(&header, word_size));
    table->files = cursor_from(bytes, cursor_unsigned(&header, word_size));
    table->values = cursor_from(bytes, cursor_unsigned(&header, word_size));
    table->functions = cursor_from(bytes, cursor_unsigned(&header, word_size));
    return !header.failed && table->count < cursor_left(&table->functions) / INDEX_ENTRY_SIZE;
}

static uint32_t u32_at(struct cursor whole, uint64_t offset)
{
    struct cursor place = cursor_from(whole, offset);
    const uint32_t value = cursor_u32(&place);
    return place.failed ? UINT32_MAX : value;
}

/* NULL for an offset that is not the start of a string. */
static const char *string_at(struct cursor strings, uint32_t offset)
{
    struct cursor place = cursor_from(strings, offset ? offset - 1 : 0);
    if (offset && cursor_u8(&place) != 0)
        return NULL;
    const char *text = cursor_string(&place);
    return text && text[0] ? text : NULL;
}

static bool read_function(const struct go_table *table, struct cursor entry,
                          struct go_function *function)
{
    *function = (struct go_function){.start = table->text_start + cursor_u32(&entry)};
    function->name = string_at(table->names, cursor_u32(&entry));
    cursor_array(&entry, 2, sizeof(uint32_t)); /* Its arguments' size, and its deferred calls. */
    for (enum go_column column = GO_FRAME_SIZE; column <= GO_LINE; column++)
        function->columns[column] = cursor_u32(&entry);
    const uint32_t column_count = cursor_u32(&entry);
    function->unit = cursor_u32(&entry);
    if (table->is_from_1_20)
        cursor_u32(&entry); /* Its first line. */
    cursor_u8(&entry);      /* A number that differs from version to version. */
    function->flags = cursor_u8(&entry);
    cursor_u8(&entry);
    const uint8_t data_count = cursor_u8(&entry);
    if (column_count > INLINED_CALL_COLUMN && data_count > INLINED_CALL_DATA) {
        function->columns[GO_INLINED_CALL] = u32_at(entry, INLINED_CALL_COLUMN * sizeof(uint32_t));
        function->inlined_calls =
            u32_at(entry, ((uint64_t)column_count + INLINED_CALL_DATA) * sizeof(uint32_t));
    }
    return !entry.failed && function->name;
}

bool ptap_go_function_at(const struct go_table *table, uint64_t address,
                         struct go_function *function)
{
    /* The index has one more start than there are functions, which is where the last ends. */
    const uint64_t offset = address - table->text_start;
    uint64_t low = 0, high = table->count + 1;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (u32_at(table->functions, middle * INDEX_ENTRY_SIZE) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || low > table->count)
        return false;
    const uint32_t place = u32_at(table->functions, low * INDEX_ENTRY_SIZE - sizeof(uint32_t));
    const bool is_read = read_function(table, cursor_from(table->functions, place), function);
    function->end = table->text_start + u32_at(table->functions, low * INDEX_ENTRY_SIZE);
    return is_read && function->start <= address && address < function->end;
}

/* A column is pairs of numbers: a change of the value, and how many instructions it holds for. */
bool ptap_go_value_at(const struct go_table *table, const struct go_function *function,
                      enum go_column column, uint64_t address, uint32_t *value)
{
    if (function->columns[column] == 0 || address < function->start)
        return false;
    struct cursor pairs = cursor_from(table->values, function->columns[column]);
    *value = UINT32_MAX;
    for (uint64_t end = function->start; end <= address;) {
        const uint32_t change = (uint32_t)cursor_varint(&pairs);
        if (pairs.failed || (change == 0 && end != function->start))
            return false;
        *value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)(uint32_t)cursor_varint(&pairs) * table->instruction_size;
    }
    return *value <= INT32_MAX;
}

const char *ptap_go_file_at(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    uint32_t number;
    if (!ptap_go_value_at(table, function, GO_FILE, address, &number))
        return NULL;
    const uint64_t index = (uint64_t)function->unit + number;
    return string_at(table->files, u32_at(table->units, index * sizeof(uint32_t)));
}

bool ptap_go_inlined_call_at(const struct go_table *table, const struct go_function *function,
                             uint64_t address, struct go_inlined_call *call)
{
    uint32_t index, outer_index;
    if (!ptap_go_value_at(table, function, GO_INLINED_CALL, address, &index))
        return false;
    const uint64_t entry_size = table->is_from_1_20 ? 16 : 20;
    const uint64_t name_place = table->is_from_1_20 ? 4 : 12;
    struct cursor entry = cursor_from(table->function_data,
                                      function->inlined_calls + index * entry_size + name_place);
    call->name = string_at(table->names, cursor_u32(&entry));
    call->call_address = function->start + cursor_u32(&entry);
    /* A call comes after the one that it is inlined in. */
    return !entry.failed && call->name &&
           (!ptap_go_value_at(table, function, GO_INLINED_CALL, call->call_address, &outer_index) ||
            outer_index < index);
}
