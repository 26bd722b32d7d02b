/* Follows the paths through a function, with each register's value in terms of those at the start.
 */
#ifndef STACKS_UNWIND_CODE_PATHS_H
#define STACKS_UNWIND_CODE_PATHS_H

#include "stacks/unwind/code/code.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_CONSTANT, /* `number` */
    VALUE_SUM,      /* What the register `base` held at the start, plus `number`. */
    VALUE_LOADED,   /* The word that was at that sum. */
};

struct symbolic_value {
    uint8_t kind, base;
    int32_t number;
};

enum { SAVED_RESOLVER_LINK = MAX_PRESERVED, SAVE_COUNT };

struct path_state {
    uint64_t address;
    uint8_t conditional_count;
    bool has_met_prologue; /* So the link register had the return address at the start. */
    bool has_set_link;     /* Since the last call, as when that register serves for other values. */
    uint8_t frame_register; /* If not 0, the stack pointer has been set from it. */
    struct symbolic_value registers[MAX_REGISTERS];
    /* The first store of each preserved register, for as long as it is on the stack. */
    struct register_save {
        struct symbolic_value place, value;
    } saves[SAVE_COUNT];
};

enum { MOST_PENDING_PATHS = 256, VISITED_CAPACITY = 4096, LITERAL_BYTES = 8192 };

struct path_search {
    struct code *code;
    uint64_t goal; /* An address to reach, or 0 for a return. */

    /* What it met on the way. */
    bool met_call, met_prologue, met_indirect_jump, met_switch, gave_up;
    /* The state at the first call or switch once the return address is saved, or at address 0. The
     * frame is complete by then. */
    struct path_state body;
    uint64_t furthest; /* The highest address that a branch led to while it was saved. */

    struct path_state pending[MOST_PENDING_PATHS];
    size_t taken, added;
    uint32_t visited[VISITED_CAPACITY];
    uint8_t literals[LITERAL_BYTES]; /* A bit for each word that was loaded as data. */
    size_t visited_count, instruction_count;
};

/* `has_return` says that the link register has the return address, unless that is saved. */
void ptap_paths_begin(struct path_search *search, uint64_t address, bool has_return, uint64_t goal);
/*
 * Gets the state at the end of the next path to the goal, shortest first. After a return, the link
 * register has the value that was returned to. False if there are no more.
 */
bool ptap_paths_next(struct path_search *search, struct path_state *state);

static inline bool value_is_from(struct symbolic_value value, enum value_kind kind, unsigned base)
{
    return value.kind == kind && value.base == base;
}

static inline bool value_is_initial(struct symbolic_value value, unsigned base)
{
    return value_is_from(value, VALUE_SUM, base) && value.number == 0;
}

#endif
