/* Reads each input as a perf map, as a jitdump and as kallsyms. */
#include "base/limits.h"
#include "fuzz.h"
#include "stacks/process/kernel.h"
#include "stacks/symbols/jit.h"
#include "stacks/unwind/rules.h"

#include <stdlib.h>

typedef int jit_reader(struct jit_log *log, FILE *file, struct arena *store);

static FILE *open_bytes(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "r");
    if (!file)
        abort();
    return file;
}

static void read_tables(const struct jit_tables *tables)
{
    for (size_t i = 0; i < tables->line_count; i++)
        if (strchr(tables->lines[i].file, '\n'))
            abort();
    struct rule rule;
    if (tables->eh_frame_size > 0 &&
        ptap_jit_tables_rule(tables, ptap_arch_by_name("x86_64"), 0, &rule) < 0)
        abort();
}

/* It is read twice, as a file that has grown. */
static void read_jit(jit_reader *read, const uint8_t *data, size_t size)
{
    struct jit_log log = {.most_memory = LIMIT_JIT_MEMORY, .wants_lines = true};
    struct arena store = {0};
    struct ranges code = {0};
    for (size_t half = 1; half <= 2; half++) {
        FILE *file = open_bytes(data, (size * half + 1) / 2);
        if (read(&log, file, &store) < 0)
            abort();
        fclose(file);
    }
    for (size_t i = 0; i < log.loads.count; i++) {
        const struct jit_load *load = &log.loads.items[i];
        if (!ptap_demangle(&store, load->name) ||
            !ptap_ranges_put(&code, range_of(load->start, load->size, 0, (void *)load->name)))
            abort();
        if (load->tables)
            read_tables(load->tables);
        if (load->size > 0 && load->start < UINT64_MAX &&
            ranges_find(&code, load->start)->value != load->name)
            abort();
    }
    ptap_ranges_free(&code);
    ptap_jit_log_free(&log);
    ptap_arena_free(&store);
}

static void read_kallsyms(const uint8_t *data, size_t size)
{
    struct kallsyms kallsyms = {.reference = "_text"};
    FILE *file = open_bytes(data, size);
    if (ptap_kallsyms_read(&kallsyms, file) < 0)
        abort();
    fclose(file);
    for (size_t i = 0; i < kallsyms.symbols.count; i++) {
        const struct kernel_symbol symbol = kallsyms.symbols.items[i];
        const struct function_place found = ptap_kallsyms_find(&kallsyms, symbol.start);
        if (symbol.name && (!found.symbol || found.start != symbol.start || found.size == 0))
            abort();
    }
    ptap_kallsyms_free(&kallsyms);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    read_jit(ptap_perf_map_read, data, size);
    read_jit(ptap_jitdump_read, data, size);
    read_kallsyms(data, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char map[] = "1000 20 JS:*f a.js:1\n0x1010 0x40 other name\r\n2000 8 last";
    static const char kallsyms[] = "ffffffff81000000 T _text\nffffffff81000000 t alias\n"
                                   "ffffffff81000100 D data\nffffffffc0000000 w weak\t[module]\n";
    static const struct {
        uint32_t header[10];
        uint32_t lines_type, lines_size;
        uint64_t lines[5];
        char file[8];
        uint32_t unwinding_type, unwinding_size;
        uint64_t unwinding[4];
        uint32_t eh_frame[12];
        uint32_t load_type, load_size;
        uint64_t load[6];
        char name[8];
        uint32_t move_type, move_size;
        uint64_t move[7];
    } dump = {{0x4a695444, 1, 40},
              2,
              56,
              {1, 0x1000, 1, 0x1000, 7},
              "a.js",
              4,
              88,
              {1, 48, 0, 0},
              {20, 0, 0x527a01, 0x1107801, 0x8070c1b, 0x190, 16, 28, (uint32_t)-48, 16},
              0,
              64,
              {1, 0, 0x1000, 0x1000, 16},
              "name",
              1,
              64,
              {2, 0, 0x2000, 0x1000, 0x2000, 16}};
    fuzz_add_seed(map, strlen(map));
    fuzz_add_seed(kallsyms, strlen(kallsyms));
    fuzz_add_seed(&dump, sizeof dump);
}
