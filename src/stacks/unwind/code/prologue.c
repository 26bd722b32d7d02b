/*
 * A frame's layout from its function's instructions. It needs no symbols: it follows the code on to
 * a return, or, where the function has none, from the nearest prologue that leads here.
 */
#include "base/array.h"
#include "stacks/unwind/code/paths.h"

#include <errno.h>
#include <stdlib.h>

enum {
    LONGEST_FUNCTION = 64 << 10,
    LONGEST_ENTRY_CODE = 512,
    MOST_STARTS = 48, /* Tried for one address. */
};

static bool is_sound(const struct arch *arch, const struct rule *rule)
{
    const int32_t slot = rule->slots[PRESERVED_RETURN_ADDRESS];
    const bool is_from_sp = rule->cfa_register == arch->sp;
    if (rule->cfa_offset % arch->word_size != 0 || (is_from_sp && rule->cfa_offset < 0))
        return false;
    if (!rule_saves(rule, PRESERVED_RETURN_ADDRESS))
        return is_from_sp || memchr(arch->preserved, rule->cfa_register, arch->preserved_count);
    return slot < 0 && slot % arch->word_size == 0 && (!is_from_sp || slot >= -rule->cfa_offset);
}

/* The state is what a return leaves, in terms of the registers at the address in question. */
static bool rule_from_return(const struct arch *arch, const struct path_state *state,
                             struct rule *rule)
{
    const struct symbolic_value sp = state->registers[arch->sp];
    const struct symbolic_value link = state->registers[arch->return_address];
    if (sp.kind != VALUE_SUM)
        return false;
    *rule = (struct rule){sp.number, sp.base, .return_register = link.base};
    for (unsigned i = 0; i < arch->preserved_count; i++) {
        const struct symbolic_value value = state->registers[arch->preserved[i]];
        if (value_is_from(value, VALUE_LOADED, sp.base) && value.number < sp.number &&
            !rule_add_slot(rule, i, (int64_t)value.number - sp.number))
            return false;
    }
    return (rule_saves(rule, PRESERVED_RETURN_ADDRESS) || value_is_initial(link, link.base)) &&
           is_sound(arch, rule);
}

/*
 * The state is that at the address in question, in terms of the registers at the function's start.
 * The frame is told from `base`, or failing that from any register that leads to it.
 */
static bool rule_from_start(const struct arch *arch, const struct path_state *state, unsigned base,
                            struct rule *rule)
{
    for (unsigned i = PRESERVED_FP; !value_is_from(state->registers[base], VALUE_SUM, arch->sp);
         i++) {
        if (i == arch->preserved_count)
            return false;
        base = arch->preserved[i];
    }
    *rule = rule_of_leaf(arch, (int32_t)(-(int64_t)state->registers[base].number));
    rule->cfa_register = (uint8_t)base;
    for (unsigned i = 0; i < arch->preserved_count; i++) {
        const struct register_save *save = &state->saves[i];
        if (value_is_from(save->place, VALUE_SUM, arch->sp) && save->place.number < 0 &&
            value_is_initial(save->value, arch->preserved[i]) &&
            !rule_add_slot(rule, i, save->place.number))
            return false;
    }
    return (rule_saves(rule, PRESERVED_RETURN_ADDRESS) ||
            value_is_initial(state->registers[arch->return_address], arch->return_address)) &&
           is_sound(arch, rule);
}

static bool follow_to_return(struct path_search *search, uint64_t address, const struct call *call,
                             struct rule *rule)
{
    struct path_state state;
    ptap_paths_begin(search, call ? call->next : address, !call, 0);
    while (ptap_paths_next(search, &state))
        if (rule_from_return(search->code->arch, &state, rule) &&
            (!call || rule_saves(rule, PRESERVED_RETURN_ADDRESS)))
            return true;
    return false;
}

static bool is_entry_code(struct path_search *search, uint64_t address)
{
    const uint64_t entry = search->code->binary->entry;
    struct path_state state;
    if (!entry || address - entry >= LONGEST_ENTRY_CODE)
        return false;
    ptap_paths_begin(search, entry, false, address);
    return ptap_paths_next(search, &state);
}

/* Returns the nearest address in the `reach` bytes before another that may start a frame, or 0. */
static uint64_t previous_start(struct code *code, uint64_t address, uint64_t reach)
{
    const unsigned step = code->arch->code_alignment;
    const struct range *stubs = ranges_find(&code->binary->stubs, address);
    for (uint64_t back = step; back <= MIN(reach, address - code->start); back += step) {
        if (ranges_find(&code->binary->stubs, address - back) != stubs)
            break;
        struct instruction instruction;
        ptap_code_decode(code, address - back, &instruction);
        if (instruction.opens_frame)
            return address - back;
    }
    return 0;
}

/*
 * Data and the second half of an instruction can look like a prologue, but no return undoes them.
 * Gets the register by which the return does so, which is the stack pointer unless the frame may
 * grow.
 */
static bool is_undone_by_return(struct path_search *search, uint64_t start, unsigned *base)
{
    const struct arch *arch = search->code->arch;
    struct path_state state;
    ptap_paths_begin(search, start, true, 0);
    while (ptap_paths_next(search, &state)) {
        *base = state.frame_register ? state.frame_register : arch->sp;
        if (state.has_met_prologue && value_is_initial(state.registers[arch->sp], arch->sp) &&
            value_is_initial(state.registers[arch->return_address], arch->return_address))
            return true;
    }
    return false;
}

/* How an address stands to the start of a function. */
enum finding {
    FOUND_NOTHING,
    FOUND_AFTER_SWITCH, /* It may be one of the function's cases, or in the next function. */
    FOUND_WITHIN,       /* No path was seen to lead to it, but the function goes on beyond it. */
    FOUND_BY_PATH,
};

static enum finding relate(struct path_search *search, uint64_t start, uint64_t address,
                           unsigned base, struct rule *rule)
{
    struct path_state state;
    ptap_paths_begin(search, start, true, address);
    while (ptap_paths_next(search, &state))
        if (rule_from_start(search->code->arch, &state, base, rule))
            return FOUND_BY_PATH;
    if (!search->body.address || !(search->met_switch || search->gave_up) ||
        !rule_from_start(search->code->arch, &search->body, base, rule))
        return FOUND_NOTHING;
    if (search->furthest > address && search->furthest - start < LONGEST_FUNCTION)
        return FOUND_WITHIN;
    return search->met_switch ? FOUND_AFTER_SWITCH : FOUND_NOTHING;
}

/* What is known of the return address there. */
enum saving { IS_SAVED, IS_NOT_SAVED, MAY_BE_SAVED };

/*
 * Goes back as far as a start that is sure. A function that never returns has none. False starts
 * lie within it, so the earliest that leads to the address is taken.
 */
static enum finding follow_from_prologue(struct path_search *search, uint64_t address,
                                         enum saving saving, struct rule *rule)
{
    enum finding best = FOUND_NOTHING, least = FOUND_AFTER_SWITCH;
    const unsigned sp = search->code->arch->sp;
    uint64_t start = address;
    for (int tries = 0; tries < MOST_STARTS; tries++) {
        if (!(start = previous_start(search->code, start, LONGEST_FUNCTION - (address - start))))
            break;
        struct rule found;
        unsigned base;
        enum finding finding = relate(search, start, address, sp, &found);
        const bool saves_return = search->met_prologue;
        const bool is_sure = saves_return && is_undone_by_return(search, start, &base);
        /* The path that was found may have passed by an alloca() that another one takes. */
        if (finding && is_sure && base != sp)
            finding = relate(search, start, address, base, &found);
        if (finding >= (best > FOUND_AFTER_SWITCH ? FOUND_WITHIN : least) &&
            saving != (rule_saves(&found, PRESERVED_RETURN_ADDRESS) ? IS_NOT_SAVED : IS_SAVED)) {
            *rule = found;
            best = finding;
        }
        if (is_sure)
            break;
        if (saves_return) /* Only the nearest prologue is trusted for its switch alone. */
            least = FOUND_WITHIN;
    }
    return best;
}

static enum rule_kind deduce_at_call(struct path_search *search, const struct call *call,
                                     struct rule *rule)
{
    if (is_entry_code(search, call->address))
        return RULE_OUTERMOST;
    struct rule by_prologue;
    const enum finding finding =
        follow_from_prologue(search, call->address, IS_SAVED, &by_prologue);
    /* What follows a call that never returns may be anything, so the prologue comes first. */
    if (finding != FOUND_BY_PATH && follow_to_return(search, call->address, call, rule))
        return RULE_DEDUCED;
    if (finding == FOUND_NOTHING)
        return RULE_NONE;
    *rule = by_prologue;
    return RULE_DEDUCED;
}

static enum rule_kind deduce_where_stopped(struct path_search *search, uint64_t address,
                                           struct rule *rule)
{
    if (follow_to_return(search, address, NULL, rule))
        return RULE_DEDUCED;
    const bool is_before_prologue = search->met_prologue;
    const bool may_be_leaf = !search->met_call && !search->gave_up;
    const bool may_be_tail_call = search->met_indirect_jump;
    if (is_entry_code(search, address))
        return RULE_OUTERMOST;
    const enum finding finding = follow_from_prologue(
        search, address, is_before_prologue ? IS_NOT_SAVED : MAY_BE_SAVED, rule);
    if (finding == FOUND_AFTER_SWITCH && may_be_leaf && may_be_tail_call)
        return RULE_NONE;
    if (finding == FOUND_NOTHING)
        *rule = rule_of_leaf(search->code->arch, 0);
    return finding != FOUND_NOTHING || is_before_prologue || may_be_leaf ? RULE_DEDUCED : RULE_NONE;
}

int ptap_code_deduce(struct code *code, uint64_t address, const struct call *call,
                     struct rule *rule)
{
    struct path_search *search = malloc(sizeof *search);
    if (!search)
        return -ENOMEM;
    search->code = code;
    const enum rule_kind kind =
        call ? deduce_at_call(search, call, rule)
             : deduce_where_stopped(search, ptap_code_with_mode(code, address), rule);
    free(search);
    return (int)kind;
}
