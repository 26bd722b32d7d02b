/* What a Go program knows of itself. Trouble in reading it is left in the binary's `read_error`. */
#ifndef STACKS_SYMBOLS_GO_PROGRAM_H
#define STACKS_SYMBOLS_GO_PROGRAM_H

#include "stacks/symbols/go/table.h"
#include "stacks/symbols/sections.h"

struct go_program {
    struct go_table table;
    struct contents table_bytes, function_data;
    uint64_t function_data_address; /* 0 once it has been read. */
};

/* Returns NULL if the binary has no table of Go's. The first call reads it. */
const struct go_table *ptap_go_table(struct binary *binary);
/* Likewise, and the table has its `function_data`. */
const struct go_table *ptap_go_table_with_inlines(struct binary *binary);
/* Adds its functions to the binary's `symbols`. */
int ptap_go_add_symbols(struct binary *binary);
void ptap_go_program_free(struct go_program *program);

struct go_frame {
    const char *function; /* Such as "runtime.goexit". It lasts as long as the binary. */
    uint32_t sp_delta;    /* How far the stack pointer is below where it was at the entry. */
    bool is_outermost;    /* The runtime ends its own stacks here. */
    bool writes_sp;       /* Somewhere it switches stacks, and from there `sp_delta` is wrong. */
};

/* False if the address is not in Go code. For a caller, give an address within the call. */
bool ptap_go_frame(struct binary *binary, uint64_t address, struct go_frame *frame);

#endif
