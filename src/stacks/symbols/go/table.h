/*
 * The table of functions that Go's runtime walks its own stacks with, and which stripping leaves in
 * place. This is its form from Go 1.18 on, as Go's src/runtime/symtab.go reads it.
 */
#ifndef STACKS_SYMBOLS_GO_TABLE_H
#define STACKS_SYMBOLS_GO_TABLE_H

#include "base/cursor.h"

struct go_table {
    struct cursor names, units, files, values, functions;
    struct cursor
        function_data; /* Has the trees of inlined calls. The caller sets it, if it can. */
    uint64_t text_start;
    uint64_t count; /* Of functions. */
    uint8_t instruction_size;
    bool is_from_1_20; /* Or from a later version. */
};

/* What a function has a value of at each instruction. */
enum go_column { GO_FRAME_SIZE, GO_FILE, GO_LINE, GO_INLINED_CALL, GO_COLUMN_COUNT };

enum { GO_TOP_FRAME = 1 << 0, GO_WRITES_SP = 1 << 1 };

struct go_function {
    uint64_t start, end;
    const char *name;
    uint32_t columns[GO_COLUMN_COUNT]; /* Offsets in the table's `values`, or 0. */
    uint32_t unit;
    uint32_t inlined_calls; /* An offset in the table's `function_data`. */
    uint8_t flags;
};

struct go_inlined_call {
    const char *name;
    uint64_t call_address; /* Of an instruction that has the caller's file and line. */
};

/* The size of the start of a table that is enough for ptap_go_table_names_offset(). */
enum { GO_TABLE_HEADER_SIZE = 72 };

/* Returns where the names start within a table, or 0 if these bytes start no table. */
uint64_t ptap_go_table_names_offset(struct cursor bytes);

/* Each returns false or NULL where the table has no such thing, or is damaged. */
bool ptap_go_table_open(struct go_table *table, struct cursor bytes, uint64_t text_start);
bool ptap_go_function_at(const struct go_table *table, uint64_t address,
                         struct go_function *function);
bool ptap_go_value_at(const struct go_table *table, const struct go_function *function,
                      enum go_column column, uint64_t address, uint32_t *value);
const char *ptap_go_file_at(const struct go_table *table, const struct go_function *function,
                            uint64_t address);
/* Gets the innermost call that is inlined at an address. Following `call_address` comes to an end.
 */
bool ptap_go_inlined_call_at(const struct go_table *table, const struct go_function *function,
                             uint64_t address, struct go_inlined_call *call);

#endif
