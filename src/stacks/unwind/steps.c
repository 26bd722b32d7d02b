/* The ways to get from one frame to its caller by what tables or the kernel say. */
#include "stacks/unwind/walk.h"

#include <stdlib.h>

/* The kernel puts a signal frame at most this far below the stack pointer that it interrupts. */
enum { LARGEST_SIGNAL_FRAME = 64 << 10 };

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
    const uint64_t record = cfa + (uint64_t)rule->slots[PRESERVED_FP];
    const uint64_t fp = walk->registers.values[walk->arch->fp];
    uint64_t saved;
    return walk->arch->has_frame_records && !walk->is_exact && rule_saves(rule, PRESERVED_FP) &&
           fp == record + record_size(walk->arch) && window_read(&walk->window, record, &saved) &&
           saved != fp;
}

static bool find_cfa(const struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
    const struct registers *registers = &walk->registers;
    unsigned base = rule->cfa_register;
    int64_t offset = rule->cfa_offset;
    if (unlikely(walk->sp_is_estimate) && base == walk->arch->sp) {
        /* The frame pointer leads to the slot where its own earlier value is saved. */
        if (!rule_saves(rule, PRESERVED_FP))
            return false;
        base = walk->arch->fp;
        offset = -rule->slots[PRESERVED_FP];
    }
    *cfa = registers->values[base] + (uint64_t)offset;
    if (walk->arch->has_link_register && is_below_unlisted_pair(walk, rule, *cfa))
        *cfa += record_size(walk->arch);
    return register_is_known(registers, base);
}

enum ptap_stack_end ptap_walk_step_by_offsets(struct walk *walk, const struct rule *rule)
{
    const struct arch *arch = walk->arch;
    struct registers *registers = &walk->registers;
    uint64_t cfa, value;
    const bool saves_return = rule_saves(rule, PRESERVED_RETURN_ADDRESS);
    if (!saves_return && !(arch->has_link_register && walk->is_exact))
        return PTAP_STACK_CUT_BAD_FRAME;
    if (!find_cfa(walk, rule, &cfa) ||
        (!saves_return && !register_is_known(registers, rule->return_register)))
        return PTAP_STACK_CUT_NO_REGISTER;
    if (cfa < stack_pointer(walk) || (cfa == stack_pointer(walk) && !walk->is_exact))
        return PTAP_STACK_CUT_BAD_FRAME;
    if (!saves_return)
        register_set(registers, arch->return_address, registers->values[rule->return_register]);
    /* The return address comes first, so a step that fails has changed nothing. */
    for (unsigned saved = rule->saved; saved; saved &= saved - 1) {
        const unsigned index = (unsigned)__builtin_ctz(saved), number = arch->preserved[index];
        const uint64_t slot = cfa + (uint64_t)rule->slots[index];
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

/* A return address that no call left is the start of its code, and is named as that. */
static void make_last_frame_exact(struct walk *walk)
{
    struct trace *trace = &walk->stacks->trace;
    ptap_trace_add(walk->stacks, CONTEXT_USER, trace->addresses[--trace->view.count], true);
}

static bool has_mark(const struct walk *walk, const struct signal_layout *layout)
{
    struct window pairs = walk->window;
    uint64_t mark;
    pairs.word_size = sizeof mark;
    return window_read(&pairs, stack_pointer(walk) + layout->mark_offset, &mark) &&
           (mark & ~layout->varying) == layout->mark;
}

static bool read_signal_frame(const struct walk *walk, const struct signal_layout *layout,
                              struct registers *registers)
{
    const struct arch *arch = walk->arch;
    const uint64_t start = stack_pointer(walk);
    uint64_t value;
    for (unsigned number = 0; number < arch->register_count; number++) {
        const uint64_t index = layout->order ? layout->order[number] : number;
        if (!window_read(&walk->window, start + layout->first_offset + index * arch->word_size,
                         &value))
            return false;
        register_set(registers, number, value);
    }
    return window_read(&walk->window, start + layout->pc_offset, &registers->pc);
}

static void arrive_from_signal(struct walk *walk, uint64_t handlers_sp)
{
    make_last_frame_exact(walk);
    walk->is_exact = true;
    walk->signal_frame = handlers_sp;
    if (stack_pointer(walk) - handlers_sp > LARGEST_SIGNAL_FRAME &&
        stack_pointer(walk) - walk->window.start >= walk->window.size)
        walk->other_stack = stack_pointer(walk);
}

bool ptap_walk_step_over_signal(struct walk *walk, bool is_expected)
{
    const uint64_t start = stack_pointer(walk);
    for (const struct signal_layout *layout = walk->arch->signal_frames;
         layout->pc_offset && !walk->sp_is_estimate; layout++) {
        struct registers interrupted = {0};
        if (!has_mark(walk, layout) || !read_signal_frame(walk, layout, &interrupted))
            continue;
        /* A mark of zeros could be anything. */
        if (!is_expected && layout->mark == 0 &&
            (!ranges_find(walk->mappings, interrupted.pc) ||
             interrupted.values[walk->arch->sp] - start > LARGEST_SIGNAL_FRAME))
            continue;
        walk->registers = interrupted;
        arrive_from_signal(walk, start);
        return true;
    }
    return false;
}

static enum ptap_stack_end step_out_of_handler(struct walk *walk)
{
    if (ptap_walk_step_over_signal(walk, true))
        return STEPPED;
    const uint64_t left = walk->window.start + walk->window.size - stack_pointer(walk);
    return left / 2 < walk->arch->signal_frames->pc_offset ? PTAP_STACK_CUT_WINDOW
                                                           : PTAP_STACK_CUT_BAD_FRAME;
}

enum ptap_stack_end ptap_walk_step_by_row(struct walk *walk, Dwarf_Frame *row)
{
    static const enum ptap_stack_end ends[] = {
        [EVALUATION_ABOVE_WINDOW] = PTAP_STACK_CUT_WINDOW,
        [EVALUATION_BELOW_WINDOW] = PTAP_STACK_CUT_RED_ZONE,
        [EVALUATION_LACKS_REGISTER] = PTAP_STACK_CUT_NO_REGISTER,
        [EVALUATION_IMPOSSIBLE] = PTAP_STACK_CUT_BAD_FRAME,
    };
    bool is_signal;
    dwarf_frame_info(row, NULL, NULL, &is_signal);
    if (is_signal && ptap_walk_step_over_signal(walk, true))
        return STEPPED;
    const uint64_t before = stack_pointer(walk);
    const enum evaluation outcome =
        ptap_row_apply(row, walk->arch, &walk->window, &walk->registers);
    if (outcome != EVALUATED)
        return ends[outcome];
    if (!is_signal && !walk->is_exact && stack_pointer(walk) <= before)
        return PTAP_STACK_CUT_BAD_FRAME;
    walk->is_exact = walk->sp_is_estimate = false;
    if (is_signal)
        arrive_from_signal(walk, before);
    return STEPPED;
}

static enum ptap_stack_end step_by_general_rule(struct walk *walk, const struct site *site)
{
    struct binary *binary = ptap_module_binary(walk->stacks, site->module);
    Dwarf_Frame *row = NULL;
    uint64_t address;
    if (binary && binary_address(binary, site->offset, &address) &&
        ptap_row_find(walk->stacks, binary, address, &row) < 0)
        walk->stacks->trace.failure = -ENOMEM;
    const enum ptap_stack_end end =
        row ? ptap_walk_step_by_row(walk, row) : PTAP_STACK_CUT_NO_BINARY;
    free(row);
    return end;
}

enum ptap_stack_end ptap_walk_step(struct walk *walk, struct site *site)
{
    if (unlikely(walk->other_stack))
        return PTAP_STACK_CUT_OTHER_STACK;
    const struct rule *rule = !site            ? NULL
                              : walk->is_exact ? ptap_site_rule(walk->stacks, site)
                                               : site_rule_of_caller(walk->stacks, site);
    if (!rule || rule->kind == RULE_UNKNOWN)
        return ptap_walk_guess(walk, site);
    if (unlikely(rule->word_size != walk->arch->word_size))
        return PTAP_STACK_CUT_ARCHITECTURE;
    if (unlikely(rule->arrival >= ARRIVAL_FROM_SIGNAL) && !walk->is_exact) {
        if (rule->arrival == ARRIVAL_FROM_SIGNAL)
            return step_out_of_handler(walk);
        make_last_frame_exact(walk);
        return PTAP_STACK_WHOLE;
    }
    switch (rule->kind) {
    case RULE_OFFSETS:
        return ptap_walk_step_by_offsets(walk, rule);
    case RULE_GENERAL:
        return step_by_general_rule(walk, site);
    case RULE_OUTERMOST:
        return PTAP_STACK_WHOLE;
    case RULE_SIGNAL:
        return step_out_of_handler(walk);
    default:
        return ptap_walk_guess(walk, site);
    }
}
