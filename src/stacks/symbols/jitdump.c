/* The format is in perf's Documentation/jitdump-specification.txt. */
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/limits.h"
#include "stacks/symbols/jit.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAGIC = 0x4a695444,
    FILE_HEADER_SIZE = 40,
    FLAG_ARCH_TIMESTAMP = 1,
    RECORD_HEADER_SIZE = 16,
    LOAD_FIELDS_SIZE = 40,
    SAME_FILE = 0xff,
};

enum record_type { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO, CODE_CLOSE, CODE_UNWINDING_INFO };

/* V8 signs the header's padding so, and adds the size of an ELF header to each line's address. */
#define V8_PADDING UINT32_C(0xdeadbeef)
enum { V8_LINE_SHIFT = 64 };

static bool read_file_header(struct jit_log *log, FILE *file)
{
    uint8_t bytes[FILE_HEADER_SIZE];
    if (fread(bytes, sizeof bytes, 1, file) != 1)
        return false;
    log->swapped = load_u32(bytes) != MAGIC;
    struct cursor header = cursor_over(bytes, sizeof bytes, log->swapped);
    const uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); /* version */
    const uint32_t size = cursor_u32(&header);
    cursor_u32(&header); /* machine */
    log->line_shift = cursor_u32(&header) == V8_PADDING ? V8_LINE_SHIFT : 0;
    cursor_bytes(&header, 12); /* pid and time */
    log->has_times = !(cursor_u64(&header) & FLAG_ARCH_TIMESTAMP);
    if (magic != MAGIC || size < FILE_HEADER_SIZE)
        return false;
    log->position = size;
    return true;
}

static bool add(struct jit_log *log, struct jit_load load)
{
    return jit_log_add(log, load) &&
           ptap_map_put(&log->load_by_address, load.start, log->loads.count);
}

/* Tables come before the function that they are for. */
static bool take_tables(struct jit_log *log, struct jit_load *load, struct arena *store)
{
    struct jit_tables tables = log->coming;
    log->coming = (struct jit_tables){0};
    if (log->coming_lines_address != load->start)
        tables.line_count = 0;
    if (tables.line_count == 0 && tables.eh_frame_size == 0)
        return true;
    tables.code_size = load->size;
    if (!(load->tables = ptap_arena_allocate(store, sizeof tables)))
        return false;
    *load->tables = tables;
    return true;
}

static bool add_load(struct jit_log *log, struct jit_load load, struct cursor *body,
                     struct arena *store)
{
    cursor_bytes(body, 16); /* pid, tid and vma */
    load.start = cursor_u64(body);
    load.size = cursor_u64(body);
    cursor_u64(body); /* index */
    if (cursor_left(body) == 0)
        return true;
    load.name =
        ptap_arena_name(store, (const char *)body->at, MIN(cursor_left(body), LIMIT_SYMBOL_NAME));
    return load.name && take_tables(log, &load, store) && add(log, load);
}

static bool add_move(struct jit_log *log, struct jit_load load, struct cursor *body)
{
    cursor_bytes(body, 16); /* pid, tid and vma */
    const size_t earlier = (size_t)map_get(&log->load_by_address, cursor_u64(body));
    load.start = cursor_u64(body);
    load.size = cursor_u64(body);
    if (body->failed || earlier == 0)
        return true;
    load.name = log->loads.items[earlier - 1].name;
    load.tables = log->loads.items[earlier - 1].tables;
    return add(log, load);
}

static bool has_control_byte(const char *text)
{
    while ((unsigned char)*text >= ' ')
        text++;
    return *text != '\0';
}

/* Node.js may write freed memory as a file's name, so a table that is amiss is left out whole. */
static bool add_lines(struct jit_log *log, struct cursor *body, struct arena *store)
{
    enum { SMALLEST_ENTRY = 17, MOST_PADDING = 8 };
    const uint64_t address = log->coming_lines_address = cursor_u64(body);
    const uint64_t count = cursor_u64(body);
    log->coming.line_count = 0;
    if (count == 0 || count > cursor_left(body) / SMALLEST_ENTRY)
        return true;
    struct jit_line *lines = ptap_arena_allocate(store, (size_t)count * sizeof *lines);
    if (!lines)
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = cursor_u64(body) - address - log->line_shift;
        const uint32_t line = cursor_u32(body);
        cursor_u32(body); /* column */
        const char *file = cursor_string(body);
        if (!file || offset > UINT32_MAX || has_control_byte(file)) {
            log->has_damaged_lines = true;
            return true;
        }
        const bool is_same = i > 0 && (uint8_t)file[0] == SAME_FILE && file[1] == '\0';
        lines[i] = (struct jit_line){is_same ? lines[i - 1].file : ptap_arena_string(store, file),
                                     (uint32_t)offset, line};
        if (!lines[i].file)
            return false;
    }
    log->has_damaged_lines |= cursor_left(body) > MOST_PADDING;
    log->coming.lines = lines;
    log->coming.line_count = cursor_left(body) > MOST_PADDING ? 0 : (size_t)count;
    return true;
}

/* The table comes before its index, as perf reads it and against what the specification says. */
static bool add_unwinding(struct jit_log *log, struct cursor *body, struct arena *store)
{
    const uint64_t size = cursor_u64(body), index_size = cursor_u64(body);
    cursor_u64(body); /* How much of it is in the process's memory. */
    const void *bytes = cursor_bytes(body, size);
    log->coming.eh_frame_size = 0;
    if (!bytes || index_size >= size)
        return true;
    uint8_t *copy = ptap_arena_allocate(store, (size_t)(size - index_size));
    if (!copy)
        return false;
    log->coming.eh_frame_size = (size_t)(size - index_size);
    log->coming.eh_frame = memcpy(copy, bytes, log->coming.eh_frame_size);
    return true;
}

/* How much of a record's body is of use. A function's code is not. */
static size_t wanted_size(const struct jit_log *log, uint32_t type, size_t size)
{
    if (type == CODE_LOAD || type == CODE_MOVE)
        return MIN(size, LOAD_FIELDS_SIZE + LIMIT_SYMBOL_NAME);
    const bool is_table =
        type == CODE_UNWINDING_INFO || (type == CODE_DEBUG_INFO && log->wants_lines);
    return is_table && size <= LIMIT_JIT_TABLE && log->table_bytes < LIMIT_SYMBOL_FILE ? size : 0;
}

static bool add_record(struct jit_log *log, uint32_t type, uint64_t time, struct cursor body,
                       struct arena *store)
{
    const struct jit_load load = {.time = log->has_times ? time : 0};
    if (type == CODE_LOAD || type == CODE_MOVE)
        return type == CODE_LOAD ? add_load(log, load, &body, store) : add_move(log, load, &body);
    log->table_bytes += cursor_left(&body);
    log->memory += cursor_left(&body);
    return type == CODE_DEBUG_INFO ? add_lines(log, &body, store)
                                   : add_unwinding(log, &body, store);
}

/* Returns 1, or 0 where no whole record is left. */
static int read_record(struct jit_log *log, FILE *file, struct buffer *body, struct arena *store)
{
    uint8_t bytes[RECORD_HEADER_SIZE];
    if (fseeko(file, (off_t)log->position, SEEK_SET) < 0 ||
        fread(bytes, sizeof bytes, 1, file) != 1)
        return 0;
    struct cursor header = cursor_over(bytes, sizeof bytes, log->swapped);
    const uint32_t type = cursor_u32(&header), size = cursor_u32(&header);
    if (size < RECORD_HEADER_SIZE)
        return 0;
    const size_t wanted = wanted_size(log, type, size - RECORD_HEADER_SIZE);
    if (!array_reserve(body, wanted))
        return -ENOMEM;
    if (wanted > 0 && fread(body->items, wanted, 1, file) != 1)
        return 0;
    if (wanted > 0 && !add_record(log, type, cursor_u64(&header),
                                  cursor_over(body->items, wanted, log->swapped), store))
        return -ENOMEM;
    log->position += size;
    return 1;
}

int ptap_jitdump_read(struct jit_log *log, FILE *file, struct arena *store)
{
    struct buffer body = {0};
    int result = log->position > 0 || read_file_header(log, file);
    while (result > 0 && !jit_log_is_full(log))
        result = read_record(log, file, &body, store);
    free(body.items);
    return MIN(result, 0);
}
