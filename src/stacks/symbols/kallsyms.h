/* The kernel's functions by address. It shares nothing, so that another thread can fill it. */
#ifndef STACKS_SYMBOLS_KALLSYMS_H
#define STACKS_SYMBOLS_KALLSYMS_H

#include "base/buffer.h"
#include "stacks/symbols/symbols.h"

#include <stdatomic.h>
#include <stdio.h>

struct __attribute__((packed, aligned(4))) kernel_symbol {
    uint64_t start;
    uint32_t name; /* Its place in `names`, plus 1. 0 only marks where a function ends. */
};

struct kallsyms {
    const char *reference; /* The name of a symbol to get the address of, or NULL. */
    uint64_t reference_address;
    uint64_t image_end; /* The last address that is not in a loadable module. */
    ARRAY(struct kernel_symbol) symbols;
    struct buffer names;
    bool hides_addresses; /* It has a function at address 0, as kptr_restrict shows them all. */
    atomic_bool is_cancelled;
};

/* Gives -ENOMEM, -EFBIG past the limit, or the error of a read. */
int ptap_kallsyms_read(struct kallsyms *kallsyms, FILE *file);
struct function_place ptap_kallsyms_find(const struct kallsyms *kallsyms, uint64_t address);
void ptap_kallsyms_free(struct kallsyms *kallsyms);

#endif
