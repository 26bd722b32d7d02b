/*
 * The steps from code that has no unwind table. Each is checked against the code that it leads to,
 * and one that cannot be confirmed leaves the stack unchecked.
 */
#include "stacks/unwind/walk.h"

enum {
    STUB_PUSHES = 2, /* A stub on its way to the dynamic loader has pushed up to these. */
    VDSO_PUSHES = 3, /* i386's vDSO pushes these around a system call. */
    UNLISTED_PUSHES = 2,
    LEAF_PUSHES = 16,
    LARGEST_SEARCHED_FRAME = 1024,
    LONGEST_FUNCTION = 64 << 10,
};

/* The sites may move, so a guess has its own copy of what it needs. */
struct guess {
    struct rule rule;
    struct module *module;
    uint64_t offset;
};

bool ptap_walk_follows_call(struct walk *walk, uint64_t word, uint64_t *target)
{
    struct ptap_stacks *stacks = walk->stacks;
    const uint64_t address = code_address(walk, word);
    const size_t count = stacks->trace.view.count;
    struct site *site = address ? ptap_trace_add(stacks, CONTEXT_USER, address, false) : NULL;
    stacks->trace.view.count = count;
    if (target)
        *target = 0;
    if (!site || ptap_site_rule(stacks, site)->kind == RULE_UNKNOWN)
        return address != 0;
    struct binary *binary = target || site->rule.arrival == ARRIVAL_UNKNOWN
                                ? ptap_module_binary(stacks, site->module)
                                : NULL;
    int64_t distance = 0;
    if (binary)
        site->rule.arrival = (uint8_t)ptap_arrival_find(binary, site->offset, &distance);
    if (target && distance)
        *target = address + (uint64_t)distance;
    return site->rule.arrival != ARRIVAL_IMPOSSIBLE;
}

enum ptap_stack_end ptap_walk_step_if_confirmed(struct walk *walk, const struct rule *rule)
{
    struct walk next = *walk;
    const enum ptap_stack_end end = ptap_walk_step_by_offsets(&next, rule);
    if (end == PTAP_STACK_CUT_WINDOW || end == PTAP_STACK_CUT_NO_REGISTER)
        return end;
    if (end != STEPPED || !ptap_walk_follows_call(walk, next.registers.pc, NULL))
        return PTAP_STACK_CUT_NO_RULE;
    *walk = next;
    return STEPPED;
}

bool ptap_walk_step_past_pushes(struct walk *walk, struct rule rule)
{
    const struct arch *arch = walk->arch;
    for (int pushes = 0; pushes < UNLISTED_PUSHES && rule.cfa_register == arch->sp; pushes++) {
        rule.cfa_offset += arch->word_size;
        if (!arch->has_link_register && ptap_walk_step_if_confirmed(walk, &rule) == STEPPED)
            return true;
    }
    return false;
}

/* For code that has no frame of its own, and has pushed at most a few words. */
static enum ptap_stack_end step_out_of_leaf(struct walk *walk, int most_pushes)
{
    const struct arch *arch = walk->arch;
    enum ptap_stack_end end = PTAP_STACK_CUT_NO_RULE;
    for (int words = 1; end == PTAP_STACK_CUT_NO_RULE && words <= most_pushes + 1; words++) {
        const struct rule rule =
            rule_of_leaf(arch, arch->has_link_register ? 0 : words * arch->word_size);
        end = ptap_walk_step_if_confirmed(walk, &rule);
    }
    return end;
}

static enum ptap_stack_end step_by_record(struct walk *walk, uint64_t record)
{
    const struct arch *arch = walk->arch;
    struct registers *registers = &walk->registers;
    uint64_t outer, address;
    if (!window_read(&walk->window, record, &outer) ||
        !window_read(&walk->window, record + arch->word_size, &address))
        return PTAP_STACK_CUT_WINDOW;
    if (!ptap_walk_follows_call(walk, address, NULL))
        return PTAP_STACK_CUT_NO_RULE;
    registers->pc = address;
    registers->known = 0;
    register_set(registers, arch->fp, outer);
    register_set(registers, arch->sp, record + record_size(arch));
    walk->is_exact = false;
    walk->sp_is_estimate = arch->has_link_register;
    return STEPPED;
}

enum ptap_stack_end ptap_walk_step_by_frame_pointer(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    const uint64_t record = walk->registers.values[arch->fp];
    if (!arch->has_frame_records)
        return PTAP_STACK_CUT_NO_RULE;
    if (!register_is_known(&walk->registers, arch->fp))
        return PTAP_STACK_CUT_NO_REGISTER;
    return record % arch->word_size != 0 || record - stack_pointer(walk) > LARGEST_FRAME
               ? PTAP_STACK_CUT_NO_RULE
               : step_by_record(walk, record);
}

/* What runs on the runtime's stack is a closure of the function that asked for the switch. */
static uint64_t find_closure_parent(const struct walk *walk)
{
    const struct trace *trace = &walk->stacks->trace;
    const size_t index = trace->view.count - 2;
    if (trace->view.count < trace->view.kernel_count + 2 || trace->frames[index] == NO_SITE)
        return 0;
    const struct site *site = &walk->stacks->sites.items[trace->frames[index]];
    struct binary *binary = ptap_module_binary(walk->stacks, site->module);
    uint64_t address;
    const uint64_t parent = binary && binary_address(binary, site->offset, &address)
                                ? ptap_go_closure_parent(binary, address)
                                : 0;
    return parent ? trace_place(trace, index) - (address - parent) : 0;
}

bool ptap_walk_add_skipped_caller(struct walk *walk, uint64_t return_address)
{
    struct ptap_stacks *stacks = walk->stacks;
    uint64_t target;
    ptap_walk_follows_call(walk, return_address, &target);
    if (!target && !(target = find_closure_parent(walk)))
        return false;
    struct site *site = ptap_trace_add(stacks, CONTEXT_USER, target, true);
    if (site && ptap_site_rule(stacks, site)->kind == RULE_SWITCH)
        stacks->trace.view.count--;
    return true;
}

/* The frame pointer is still that of the stack which the code may have left. */
static enum ptap_stack_end step_across_switch(struct walk *walk, const struct rule *rule)
{
    const uint64_t record = walk->registers.values[walk->arch->fp];
    if (!rule->has_record || !register_is_known(&walk->registers, walk->arch->fp))
        return PTAP_STACK_CUT_OTHER_STACK;
    struct walk next = *walk;
    const enum ptap_stack_end end = step_by_record(&next, record);
    if (end == PTAP_STACK_CUT_WINDOW)
        walk->other_stack = record;
    if (end != STEPPED || !ptap_walk_add_skipped_caller(walk, next.registers.pc))
        return PTAP_STACK_CUT_OTHER_STACK;
    *walk = next;
    return STEPPED;
}

/*
 * A leaf, as in arm64's vDSO, makes no frame record. After a call of its own a function's link
 * register points into itself, so one that points into another mapping is still its caller.
 */
static bool step_by_link_register(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    struct registers *registers = &walk->registers;
    if (!arch->has_link_register || !arch->has_frame_records || !walk->is_exact ||
        !register_is_known(registers, arch->return_address))
        return false;
    const uint64_t caller = code_address(walk, registers->values[arch->return_address]);
    uint64_t saved;
    if (ranges_find(walk->mappings, caller) == ranges_find(walk->mappings, registers->pc) ||
        !window_read(&walk->window, registers->values[arch->fp] + arch->word_size, &saved) ||
        code_address(walk, saved) == caller || !ptap_walk_follows_call(walk, caller, NULL))
        return false;
    registers->pc = caller;
    walk->is_exact = false;
    walk->sp_is_estimate = true;
    return true;
}

/*
 * Looks among the first words of the stack for the return address of a call that leads straight to
 * the code at hand, with no frame pointer set on the way. Returns its place in words, or else -1.
 */
static int find_frameless_call(struct walk *walk, const struct guess *guess, uint64_t size)
{
    struct binary *binary = ptap_module_binary(walk->stacks, guess->module);
    const unsigned word_size = walk->arch->word_size;
    uint64_t word, target;
    for (unsigned at = 0; binary && at < size; at += word_size) {
        if (!window_read(&walk->window, stack_pointer(walk) + at, &word) ||
            !ptap_walk_follows_call(walk, word, &target) || !target)
            continue;
        const uint64_t distance = walk->registers.pc - !walk->is_exact - target;
        if (distance < LONGEST_FUNCTION &&
            ptap_code_is_frameless(walk->stacks, binary, guess->offset, distance))
            return (int)(at / word_size);
    }
    return -1;
}

/* The function has set no frame pointer, so that register would skip its caller. */
static enum ptap_stack_end step_without_record(struct walk *walk, const struct guess *guess)
{
    const struct arch *arch = walk->arch;
    if (arch->has_link_register)
        return PTAP_STACK_CUT_NO_RULE;
    const int pushes = find_frameless_call(walk, guess, (uint64_t)LEAF_PUSHES * arch->word_size);
    if (pushes < 0 && !walk->is_exact)
        return PTAP_STACK_CUT_NO_RULE;
    const struct rule rule = rule_of_leaf(arch, (MAX(pushes, 0) + 1) * arch->word_size);
    const enum ptap_stack_end end = ptap_walk_step_if_confirmed(walk, &rule);
    /* The word may be left from an earlier call, and pushed registers may have changed. */
    walk->is_unchecked |= end == STEPPED && pushes != 0;
    return end;
}

static enum ptap_stack_end step_by_likely_record(struct walk *walk, const struct guess *guess)
{
    const uint64_t size = walk->registers.values[walk->arch->fp] - stack_pointer(walk);
    if (find_frameless_call(walk, guess, MIN(size, LARGEST_SEARCHED_FRAME)) >= 0)
        return step_without_record(walk, guess);
    const enum ptap_stack_end end = ptap_walk_step_by_frame_pointer(walk);
    walk->is_unchecked |= end == STEPPED;
    return end;
}

/* For code that cannot be read: what a JIT compiler made, or the vDSO of another machine. */
static enum ptap_stack_end step_blindly(struct walk *walk, bool is_jit)
{
    const bool may_be_leaf = walk->is_exact && !walk->arch->has_link_register;
    const bool is_system_call = may_be_leaf && !is_jit && walk->arch->word_size == sizeof(uint32_t);
    enum ptap_stack_end end = PTAP_STACK_CUT_NO_RULE;
    if (step_by_link_register(walk) ||
        (is_system_call && step_out_of_leaf(walk, VDSO_PUSHES) == STEPPED) ||
        (end = ptap_walk_step_by_frame_pointer(walk)) == STEPPED ||
        (may_be_leaf && step_out_of_leaf(walk, 0) == STEPPED)) {
        walk->is_unchecked = true;
        return STEPPED;
    }
    return end != PTAP_STACK_CUT_NO_RULE ? end
           : is_jit                      ? PTAP_STACK_CUT_JIT
                                         : PTAP_STACK_CUT_NO_BINARY;
}

enum ptap_stack_end ptap_walk_guess(struct walk *walk, const struct site *site)
{
    const struct guess guess =
        site ? (struct guess){site->rule, site->module, site->offset} : (struct guess){0};
    switch (guess.rule.kind) {
    case RULE_DEDUCED:
        return ptap_walk_step_if_confirmed(walk, &guess.rule);
    case RULE_SWITCH:
        return step_across_switch(walk, &guess.rule);
    case RULE_RECORD:
        return ptap_walk_step_by_frame_pointer(walk);
    case RULE_STUB: /* lld and mold write no table for stubs. */
        return walk->is_exact ? step_out_of_leaf(walk, STUB_PUSHES) : PTAP_STACK_CUT_BAD_FRAME;
    case RULE_FRAMELESS:
        return walk->is_exact ? ptap_walk_step_if_confirmed(walk, &guess.rule)
                              : step_by_likely_record(walk, &guess);
    case RULE_ENTRY:
        return walk->registers.values[walk->arch->fp] == 0 ? PTAP_STACK_WHOLE
                                                           : step_by_likely_record(walk, &guess);
    case RULE_LIKELY_RECORD:
        return step_by_likely_record(walk, &guess);
    case RULE_UNKNOWN:
        break;
    default:
        return ptap_walk_step_over_signal(walk, false) ? STEPPED
                                                       : step_without_record(walk, &guess);
    }
    /* A missing binary may not keep frame pointers, and then they would skip its callers. */
    const bool is_jit =
        !site || guess.module->view.kind != PTAP_MODULE_USER || guess.module->is_precompiled;
    if (!is_jit && guess.module->view.path[0] == '/')
        return PTAP_STACK_CUT_NO_BINARY;
    if ((is_jit && ptap_walk_step_as_runtime_says(walk)) || ptap_walk_step_over_signal(walk, false))
        return STEPPED;
    return step_blindly(walk, is_jit);
}
