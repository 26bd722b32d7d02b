/* A table of functions by address, from a binary or from kallsyms. A zeroed one is empty. */
#ifndef STACKS_SYMBOLS_SYMBOLS_H
#define STACKS_SYMBOLS_SYMBOLS_H

#include "base/arena.h"

struct symbol {
    uint64_t start;
    const char *name; /* NULL only marks where the one before it ends. */
    const char *file; /* The source file of a static function, or NULL. */
    uint32_t size;
    bool open_ended; /* It has no size of its own, and so also ends at the next symbol. */
    uint8_t binding; /* STB_* */
    bool is_thumb;
};

/* A function of a module, by the offsets that frames have. */
struct function_place {
    uint64_t start, size; /* The size is 0 if no function is known. */
    const char *symbol, *file;
};

struct symbols {
    ARRAY(struct symbol) list;
    bool is_finished;
};

/* Orders the table for look-up, keeps the best name for each address, and ends overlaps. */
void ptap_symbols_finish(struct symbols *symbols);
const struct symbol *ptap_symbols_find(const struct symbols *symbols, uint64_t address);

/* Returns the name for people: demangled, and without a version. NULL when out of memory. */
const char *ptap_demangle(struct arena *store, const char *symbol);
/* Likewise, with the parameters of a C++ function. */
const char *ptap_demangle_signature(struct arena *store, const char *symbol);

#endif
