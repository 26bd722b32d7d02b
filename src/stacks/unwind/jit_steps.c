/* The steps from JIT code for which something better than its frame pointer is known. */
#include "stacks/unwind/walk.h"

/*
 * Python enters each function through a stub of its own, which has one word on the stack: its
 * caller's frame pointer, or else padding. Its table is in the jitdump alone, and comes too late.
 */
static bool step_out_of_python_stub(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    const struct registers *registers = &walk->registers;
    if (walk->stacks->trace.process->runtime.kind != RUNTIME_PYTHON || arch->has_link_register)
        return false;
    for (int words = 2; words > !walk->is_exact; words--) {
        struct rule rule = rule_of_leaf(arch, words * arch->word_size);
        if (words == 2 && registers->values[arch->fp] == stack_pointer(walk))
            rule_add_slot(&rule, PRESERVED_FP, -rule.cfa_offset);
        /* The interpreter calls it through a pointer. */
        struct walk next = *walk;
        uint64_t target;
        const struct range *caller = ptap_walk_step_by_offsets(&next, &rule) == STEPPED
                                         ? ranges_find(walk->mappings, next.registers.pc)
                                         : NULL;
        if (caller && ((const struct module *)caller->value)->runtime == RUNTIME_PYTHON &&
            ptap_walk_follows_call(walk, next.registers.pc, &target) && !target) {
            *walk = next;
            return true;
        }
    }
    return false;
}

/*
 * .NET replaces a method in the middle of a long loop, on top of the method's first frame. The new
 * frame pointer leads past that frame, which ends in a record that has the same pointer.
 */
static bool step_out_of_replaced_method(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    struct process *process = walk->stacks->trace.process;
    if (process->runtime.kind != RUNTIME_DOTNET || arch->has_link_register)
        return false;
    const char *name = ptap_jit_name_at(process, walk->registers.pc - !walk->is_exact);
    struct walk next = *walk;
    if (!name || !strstr(name, "OSR]") || ptap_walk_step_by_frame_pointer(&next) != STEPPED)
        return false;
    const uint64_t outer = next.registers.values[arch->fp];
    uint64_t word;
    for (uint64_t at = stack_pointer(&next); at < outer && window_read(&next.window, at, &word);
         at += arch->word_size) {
        next.registers.values[arch->fp] = at;
        if (word == outer && ptap_walk_step_by_frame_pointer(&next) == STEPPED) {
            *walk = next;
            walk->is_unchecked = true;
            return true;
        }
    }
    return false;
}

bool ptap_walk_step_as_runtime_says(struct walk *walk)
{
    const struct rule *rule;
    if (ptap_jit_rule(walk->stacks, walk->arch, walk->registers.pc - !walk->is_exact, &rule) < 0)
        walk->stacks->trace.failure = -ENOMEM;
    return (rule && ptap_walk_step_if_confirmed(walk, rule) == STEPPED) ||
           step_out_of_python_stub(walk) || step_out_of_replaced_method(walk);
}
