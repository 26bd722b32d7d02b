/* How to get from a frame to its caller, worked out once for each address. */
#ifndef STACKS_UNWIND_RULES_H
#define STACKS_UNWIND_RULES_H

#include "stacks/binary/binary.h"
#include "stacks/unwind/registers.h"

enum rule_kind {
    RULE_UNKNOWN,   /* Not looked up yet. */
    RULE_OFFSETS,   /* The members of the rule say it all. */
    RULE_GENERAL,   /* The row has expressions, and is evaluated each time. */
    RULE_OUTERMOST, /* There is no caller. */
    RULE_SWITCH,    /* The code may have changed stacks, and keeps its caller's frame pointer. */
    /* The tables have no row: */
    RULE_NONE,
    RULE_DEDUCED,       /* As RULE_OFFSETS, but from the code, and so to be checked. */
    RULE_FRAMELESS,     /* The same, if a thread stopped here and is not returning here. */
    RULE_RECORD,        /* The function has set its frame pointer. */
    RULE_LIKELY_RECORD, /* Code before here sets it, but may be another function's. */
    RULE_SIGNAL,        /* The code ends a signal's handling. */
    RULE_STUB,
    RULE_ENTRY,   /* Just after the program's entry point. */
    RULE_FOREIGN, /* The binary is for an architecture that cannot be unwound. */
};

/* What it means when the next byte's address is a return address. */
enum arrival {
    ARRIVAL_UNKNOWN, /* Not looked up yet. */
    ARRIVAL_FROM_CALL,
    ARRIVAL_IMPOSSIBLE,
    /* No call put it on the stack, and the rule is not its own: */
    ARRIVAL_FROM_SIGNAL,
    ARRIVAL_FROM_START,
};

struct rule {
    int32_t cfa_offset; /* The caller's stack pointer, from the value of `cfa_register`. */
    uint8_t cfa_register;
    uint8_t kind;
    uint16_t saved; /* Bit N: the architecture's Nth preserved register is in `slots[N]`. */
    int16_t slots[MAX_PRESERVED]; /* In bytes from the caller's stack pointer. */
    uint8_t return_register;      /* It has the return address, if that is not saved. */
    uint8_t arrival;
    uint8_t word_size; /* The binary's. */
    bool ends_row : 1; /* So the next byte may be planted, which `arrival` does not yet tell. */
    /* For Go, whose frame pointer leads to a caller although the rule does not use it: */
    bool has_record : 1;
    bool skips_caller : 1; /* It leads past the nearest caller, whose own record it is. */
};

static inline bool rule_saves(const struct rule *rule, unsigned index)
{
    return rule->saved >> index & 1;
}

/* False if the offset is too large for a rule. */
static inline bool rule_add_slot(struct rule *rule, unsigned index, int64_t offset)
{
    rule->slots[index] = (int16_t)offset;
    rule->saved |= (uint16_t)(1U << index);
    return rule->slots[index] == offset;
}

/* For code that has so many bytes on the stack, with the return address where the call left it. */
static inline struct rule rule_of_leaf(const struct arch *arch, int32_t pushed)
{
    struct rule rule = {pushed, arch->sp, .return_register = arch->return_address};
    if (!arch->has_link_register)
        rule_add_slot(&rule, PRESERVED_RETURN_ADDRESS, -arch->word_size);
    return rule;
}

struct ptap_stacks;

/* rules.c. For a caller, `offset` is one less than its return address. */
int ptap_rule_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t offset,
                   struct rule *rule);
/* `distance` gets how far from the return address a direct call leads, or else 0. */
enum arrival ptap_arrival_find(struct binary *binary, uint64_t offset, int64_t *distance);
/* The same, but ARRIVAL_UNKNOWN unless no call put the address there. */
enum arrival ptap_arrival_find_planted(struct binary *binary, uint64_t offset);
/* Whether the `distance` bytes before an offset can be one function that sets no frame pointer. */
bool ptap_code_is_frameless(struct ptap_stacks *stacks, struct binary *binary, uint64_t offset,
                            uint64_t distance);
/* False if the tables show that the frame pointer does not lead to the caller from here. */
bool ptap_rule_keeps_frame_pointer(const struct arch *arch, const struct rule *rule);

/* dwarf_rows.c: gets the row of an address, to be freed, or NULL. */
int ptap_row_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                  Dwarf_Frame **row);
enum rule_kind ptap_row_boil_down(Dwarf_Frame *row, const struct arch *arch, struct rule *rule);
/* Returns the start of the last function in .eh_frame_hdr at or before an address, or else 0. `end`
 * is where the next starts. */
uint64_t ptap_function_start(const struct binary *binary, uint64_t address, uint64_t *end);

/* go_rules.c: gives RULE_UNKNOWN for code that is not Go's. */
enum rule_kind ptap_go_rule(struct binary *binary, uint64_t address, struct rule *rule);
/* Returns the start of the function that defines the closure at an address, or 0. */
uint64_t ptap_go_closure_parent(struct binary *binary, uint64_t address);

/* exidx.c: false unless ARM's own table, which holds at calls, has a usable entry. */
bool ptap_exidx_rule(const struct binary *binary, uint64_t address, struct rule *rule);

enum evaluation {
    EVALUATED,
    EVALUATION_ABOVE_WINDOW,
    EVALUATION_BELOW_WINDOW,
    EVALUATION_LACKS_REGISTER,
    EVALUATION_IMPOSSIBLE,
};

/* expression.c: turns a frame's registers into its caller's. */
enum evaluation ptap_row_apply(Dwarf_Frame *row, const struct arch *arch,
                               const struct window *window, struct registers *registers);

#endif
