/* The ways to get from one frame to its caller. */
#include "stacks/unwind/walk.h"

#include <stdlib.h>

enum {
    LARGEST_FRAME = 16 << 20, /* A frame pointer further away than this is some other number. */
    STUB_PUSHES = 2,          /* A stub on its way to the dynamic loader has pushed up to these. */
};

static enum ptap_stack_end end_outside_window(const struct walk *walk, uint64_t address)
{
    return address - walk->window.start < LARGEST_FRAME ? PTAP_STACK_CUT_WINDOW
                                                        : PTAP_STACK_CUT_BAD_FRAME;
}

/*
 * arm64's first PLT stub pushes a pair of registers, which glibc's table for its resolver leaves
 * out. The caller's frame record then lies that far above where its own table puts it.
 */
static bool is_below_unlisted_pair(const struct walk *walk, const struct rule *rule, uint64_t cfa)
{
    const uint64_t record = cfa + (uint64_t)rule->slots[PRESERVED_FP] * WORD_SIZE;
    const uint64_t fp = walk->registers.values[walk->arch->fp];
    uint64_t saved;
    return !walk->is_exact && rule->saved >> PRESERVED_FP & 1 && fp == record + RECORD_SIZE &&
           window_read(&walk->window, record, &saved) && saved != fp;
}

static bool find_cfa(const struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
    const struct registers *registers = &walk->registers;
    unsigned base = rule->cfa_register;
    int64_t offset = rule->cfa_offset;
    if (unlikely(walk->sp_is_estimate) && base == walk->arch->sp) {
        /* The frame pointer leads to the slot where its own earlier value is saved. */
        if (!(rule->saved >> PRESERVED_FP & 1))
            return false;
        base = walk->arch->fp;
        offset = -(int64_t)rule->slots[PRESERVED_FP] * WORD_SIZE;
    }
    *cfa = registers->values[base] + (uint64_t)offset;
    if (walk->arch->has_link_register && is_below_unlisted_pair(walk, rule, *cfa))
        *cfa += RECORD_SIZE;
    return register_is_known(registers, base);
}

static enum ptap_stack_end step_by_offsets(struct walk *walk, const struct rule *rule)
{
    const struct arch *arch = walk->arch;
    struct registers *registers = &walk->registers;
    uint64_t cfa, value;
    const bool saves_return = rule->saved >> PRESERVED_RETURN_ADDRESS & 1;
    if (!find_cfa(walk, rule, &cfa) ||
        (!saves_return && !(arch->has_link_register && walk->is_exact)))
        return PTAP_STACK_CUT_NO_RULE;
    if (cfa < stack_pointer(walk) || (cfa == stack_pointer(walk) && !walk->is_exact))
        return PTAP_STACK_CUT_BAD_FRAME;
    /* The return address comes first, so a step that fails has changed nothing. */
    for (unsigned saved = rule->saved; saved; saved &= saved - 1) {
        const unsigned index = (unsigned)__builtin_ctz(saved), number = arch->preserved[index];
        const uint64_t slot = cfa + (uint64_t)rule->slots[index] * WORD_SIZE;
        if (likely(window_read(&walk->window, slot, &value)))
            register_set(registers, number, value);
        else if (slot < walk->window.start &&
                 (number != arch->return_address || arch->has_link_register))
            continue; /* An epilogue has popped it already. */
        else if (number == arch->return_address)
            return end_outside_window(walk, slot);
        else
            registers->known &= ~(1U << number);
    }
    registers->pc = registers->values[arch->return_address];
    registers->values[arch->sp] = cfa;
    walk->is_exact = walk->sp_is_estimate = false;
    return registers->pc ? STEPPED : saves_return ? PTAP_STACK_WHOLE : PTAP_STACK_CUT_BAD_FRAME;
}

/* A signal's return address is the start of the code that ends it, and follows no call. */
static void make_last_frame_exact(struct walk *walk)
{
    struct trace *trace = &walk->stacks->trace;
    ptap_trace_add(walk->stacks, CONTEXT_USER, trace->addresses[--trace->view.count], true);
}

/* musl and arm64's vDSO have no unwind table for it, so it is known by what the kernel wrote. */
static bool step_over_signal(struct walk *walk)
{
    const struct signal_layout *layout = &walk->arch->signal;
    const uint64_t start = stack_pointer(walk);
    uint64_t mark, value = 0;
    if (walk->sp_is_estimate || !window_read(&walk->window, start + layout->mark_offset, &mark) ||
        mark != layout->mark)
        return false;
    make_last_frame_exact(walk);
    for (unsigned number = 0; number < walk->arch->register_count; number++) {
        const uint64_t index = layout->order ? layout->order[number] : number;
        window_read(&walk->window, start + layout->first_offset + index * WORD_SIZE, &value);
        register_set(&walk->registers, number, value);
    }
    window_read(&walk->window, start + layout->pc_offset, &walk->registers.pc);
    walk->is_exact = true;
    return true;
}

static enum ptap_stack_end step_by_row(struct walk *walk, const struct site *site)
{
    struct binary *binary = ptap_module_binary(walk->stacks, site->module);
    Dwarf_Frame *row = NULL;
    uint64_t address;
    if (binary && binary_address(binary, site->offset, &address) &&
        ptap_row_find(walk->stacks, binary, address, &row) < 0)
        walk->stacks->trace.failure = -ENOMEM;
    if (!row)
        return PTAP_STACK_CUT_NO_RULE;
    bool is_signal;
    dwarf_frame_info(row, NULL, NULL, &is_signal);
    if (is_signal && step_over_signal(walk)) {
        free(row);
        return STEPPED;
    }
    const uint64_t before = stack_pointer(walk);
    const enum evaluation outcome =
        ptap_row_apply(row, walk->arch, &walk->window, &walk->registers);
    free(row);
    if (outcome != EVALUATED)
        return outcome == EVALUATION_OUTSIDE_WINDOW ? PTAP_STACK_CUT_WINDOW
                                                    : PTAP_STACK_CUT_NO_RULE;
    if (!is_signal && !walk->is_exact && stack_pointer(walk) <= before)
        return PTAP_STACK_CUT_BAD_FRAME;
    if (is_signal)
        make_last_frame_exact(walk);
    walk->is_exact = is_signal;
    walk->sp_is_estimate = false;
    return STEPPED;
}

/* For code that has no frame of its own, and has pushed at most a few words. */
static enum ptap_stack_end step_out_of_leaf(struct walk *walk, int most_pushes)
{
    struct rule rule = {.cfa_register = walk->arch->sp};
    if (walk->arch->has_link_register)
        return step_by_offsets(walk, &rule);
    rule.saved = 1 << PRESERVED_RETURN_ADDRESS;
    rule.slots[PRESERVED_RETURN_ADDRESS] = -1;
    for (int pushes = 0; pushes <= most_pushes; pushes++) {
        uint64_t word;
        const uint64_t slot = stack_pointer(walk) + (uint64_t)rule.cfa_offset;
        rule.cfa_offset += WORD_SIZE;
        if (!window_read(&walk->window, slot, &word) || code_address(walk, word))
            return step_by_offsets(walk, &rule);
    }
    return PTAP_STACK_CUT_NO_RULE;
}

static enum ptap_stack_end step_by_frame_pointer(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    struct registers *registers = &walk->registers;
    const uint64_t record = registers->values[arch->fp];
    uint64_t outer, address;
    if (!register_is_known(registers, arch->fp) || record % WORD_SIZE != 0 ||
        record - stack_pointer(walk) > LARGEST_FRAME)
        return PTAP_STACK_CUT_NO_RULE;
    if (!window_read(&walk->window, record, &outer) ||
        !window_read(&walk->window, record + WORD_SIZE, &address))
        return PTAP_STACK_CUT_WINDOW;
    if (!code_address(walk, address))
        return PTAP_STACK_CUT_NO_RULE;
    registers->pc = address;
    registers->known = 0;
    register_set(registers, arch->fp, outer);
    register_set(registers, arch->sp, record + RECORD_SIZE);
    walk->is_exact = false;
    walk->sp_is_estimate = arch->has_link_register;
    return STEPPED;
}

/*
 * A leaf, as in arm64's vDSO, makes no frame record. After a call of its own a function's link
 * register points into itself, so one that points into another mapping is still its caller.
 */
static bool step_by_link_register(struct walk *walk)
{
    struct registers *registers = &walk->registers;
    if (!walk->arch->has_link_register || !walk->is_exact)
        return false;
    const uint64_t caller = code_address(walk, registers->values[walk->arch->return_address]);
    const uint64_t record = registers->values[walk->arch->fp];
    uint64_t saved;
    if (!caller ||
        ranges_find(walk->mappings, caller) == ranges_find(walk->mappings, registers->pc) ||
        !window_read(&walk->window, record + WORD_SIZE, &saved) ||
        code_address(walk, saved) == caller)
        return false;
    registers->pc = caller;
    walk->is_exact = false;
    walk->sp_is_estimate = true;
    return true;
}

static enum ptap_stack_end step_without_row(struct walk *walk, const struct site *site)
{
    const enum rule_kind kind = site ? site->rule.kind : RULE_NONE;
    if (kind == RULE_ENTRY && walk->registers.values[walk->arch->fp] == 0)
        return PTAP_STACK_WHOLE;
    if (kind == RULE_FRAMELESS && walk->is_exact)
        return step_by_offsets(walk, &site->rule);
    /* lld and mold write no table for stubs, and no linker does on arm64. */
    if (kind == RULE_STUB && walk->is_exact)
        return step_out_of_leaf(walk, STUB_PUSHES);
    /* A missing binary may not keep frame pointers, and then they would skip its callers. */
    if (kind == RULE_UNKNOWN && site->module->view.kind == PTAP_MODULE_USER &&
        site->module->view.path[0] == '/')
        return PTAP_STACK_CUT_NO_BINARY;
    if (step_over_signal(walk) || step_by_link_register(walk))
        return STEPPED;
    const enum ptap_stack_end end = step_by_frame_pointer(walk);
    /* Small functions in assembly often have neither a table nor a frame. */
    const bool may_be_leaf = walk->is_exact && !walk->arch->has_link_register;
    return end != STEPPED && may_be_leaf && step_out_of_leaf(walk, 0) == STEPPED ? STEPPED : end;
}

enum ptap_stack_end ptap_walk_step(struct walk *walk, struct site *site)
{
    switch (site ? ptap_site_rule(walk->stacks, site)->kind : RULE_NONE) {
    case RULE_OFFSETS:
        return step_by_offsets(walk, &site->rule);
    case RULE_GENERAL:
        return step_by_row(walk, site);
    case RULE_OUTERMOST:
        return PTAP_STACK_WHOLE;
    default:
        return step_without_row(walk, site);
    }
}
