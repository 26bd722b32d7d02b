/* The format is in perf's Documentation/jitdump-specification.txt. */
#include "base/cursor.h"
#include "base/limits.h"
#include "stacks/symbols/jit.h"

#include <errno.h>

enum {
    MAGIC = 0x4a695444,
    FILE_HEADER_SIZE = 40,
    FLAG_ARCH_TIMESTAMP = 1,
    RECORD_HEADER_SIZE = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    LOAD_FIELDS_SIZE = 40,
};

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
    cursor_bytes(&header, 20); /* machine, padding, pid and time */
    log->has_times = !(cursor_u64(&header) & FLAG_ARCH_TIMESTAMP);
    if (magic != MAGIC || size < FILE_HEADER_SIZE)
        return false;
    log->position = size;
    return true;
}

static bool add(struct jit_log *log, struct jit_load load)
{
    return array_push(&log->loads, load) &&
           ptap_map_put(&log->load_by_address, load.start, log->loads.count);
}

static bool add_load(struct jit_log *log, struct jit_load load, struct cursor *body,
                     struct arena *store)
{
    load.start = cursor_u64(body);
    load.size = cursor_u64(body);
    cursor_u64(body); /* index */
    if (cursor_left(body) == 0)
        return true;
    load.name = ptap_arena_name(store, (const char *)body->at, cursor_left(body));
    return load.name && add(log, load);
}

static bool add_move(struct jit_log *log, struct jit_load load, struct cursor *body)
{
    const size_t earlier = (size_t)map_get(&log->load_by_address, cursor_u64(body));
    load.start = cursor_u64(body);
    load.size = cursor_u64(body);
    if (body->failed || earlier == 0)
        return true;
    load.name = log->loads.items[earlier - 1].name;
    return add(log, load);
}

/* Returns 1, or 0 where no whole record is left. */
static int read_record(struct jit_log *log, FILE *file, struct arena *store)
{
    uint8_t bytes[LOAD_FIELDS_SIZE + LIMIT_SYMBOL_NAME];
    if (fseeko(file, (off_t)log->position, SEEK_SET) < 0 ||
        fread(bytes, RECORD_HEADER_SIZE, 1, file) != 1)
        return 0;
    struct cursor header = cursor_over(bytes, RECORD_HEADER_SIZE, log->swapped);
    const uint32_t type = cursor_u32(&header), size = cursor_u32(&header);
    const struct jit_load load = {.time = log->has_times ? cursor_u64(&header) : 0};
    if (size < RECORD_HEADER_SIZE)
        return 0;
    if (type == CODE_LOAD || type == CODE_MOVE) {
        const size_t wanted = MIN(size - RECORD_HEADER_SIZE, sizeof bytes);
        if (fread(bytes, 1, wanted, file) != wanted)
            return 0;
        struct cursor body = cursor_over(bytes, wanted, log->swapped);
        cursor_bytes(&body, 16); /* pid, tid and vma */
        if (!(type == CODE_LOAD ? add_load(log, load, &body, store) : add_move(log, load, &body)))
            return -ENOMEM;
    }
    log->position += size;
    return 1;
}

int ptap_jitdump_read(struct jit_log *log, FILE *file, struct arena *store)
{
    int result = log->position > 0 || read_file_header(log, file);
    while (result > 0 && log->loads.count < LIMIT_JIT_SYMBOLS)
        result = read_record(log, file, store);
    return MIN(result, 0);
}
