/* From a sample's registers and the copy of its stack, one caller at a time. */
#include "stacks/unwind/walk.h"

enum { SMALLEST_PAGE = 4096 };

/* Shortcuts are for this machine's own byte order and for these words, which keeps them short. */
enum { SHORTCUT_WORD = sizeof(uint64_t) };

static struct shortcut *shortcut_for(struct ptap_stacks *stacks, uint64_t address)
{
    return &stacks->shortcuts[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHORTCUT_BITS)];
}

static void add_shortcut(const struct walk *walk, uint64_t address, struct site *site)
{
    struct ptap_stacks *stacks = walk->stacks;
    const struct rule *rule = site_rule_of_caller(stacks, site);
    const bool is_from_fp = rule->cfa_register == walk->arch->fp;
    const bool saves_fp = rule_saves(rule, PRESERVED_FP);
    if (rule->kind != RULE_OFFSETS || !rule_saves(rule, PRESERVED_RETURN_ADDRESS) ||
        rule->word_size != SHORTCUT_WORD || rule->arrival >= ARRIVAL_FROM_SIGNAL ||
        (!is_from_fp && rule->cfa_register != walk->arch->sp) ||
        (saves_fp && !rule->slots[PRESERVED_FP]))
        return;
    *shortcut_for(stacks, address) = (struct shortcut){
        .address = address,
        .generation = stacks->trace.process->generation,
        .site = (uint32_t)(site - stacks->sites.items),
        .cfa_offset = rule->cfa_offset,
        .return_slot = rule->slots[PRESERVED_RETURN_ADDRESS],
        .fp_slot = rule->slots[PRESERVED_FP],
        .is_from_fp = is_from_fp,
    };
}

/* Nearly all frames go through this loop. It stops before any that is not quite ordinary. */
static void take_shortcuts(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    struct ptap_stacks *stacks = walk->stacks;
    struct trace *trace = &stacks->trace;
    struct registers *registers = &walk->registers;
    const struct window window = {walk->window.bytes, walk->window.start, walk->window.size,
                                  SHORTCUT_WORD, false};
    const uint64_t generation = trace->process->generation;
    const bool has_link_register = arch->has_link_register;
    uint64_t pc = has_link_register ? code_address(walk, registers->pc) : registers->pc;
    uint64_t sp = stack_pointer(walk), fp = registers->values[arch->fp];
    size_t count = trace->view.count;
    for (; count < LIMIT_STACK_DEPTH - 1; count++) {
        const struct shortcut *known = shortcut_for(stacks, pc);
        if (known->address != pc || known->generation != generation)
            break;
        const uint64_t cfa = (known->is_from_fp ? fp : sp) + (uint64_t)known->cfa_offset;
        const uint64_t fp_slot = cfa + (uint64_t)known->fp_slot;
        uint64_t caller, saved_fp;
        if (cfa <= sp || !window_read(&window, fp_slot, &saved_fp) ||
            !window_read(&window, cfa + (uint64_t)known->return_slot, &caller) || caller == 0 ||
            (has_link_register && fp == fp_slot + UINT64_C(2) * SHORTCUT_WORD))
            break;
        trace->frames[count] = known->site;
        trace->addresses[count] = pc;
        trace->is_exact[count] = false;
        pc = has_link_register ? code_address(walk, caller) : caller;
        fp = known->fp_slot ? saved_fp : fp;
        sp = cfa;
    }
    if (count == trace->view.count)
        return;
    trace->view.count = count;
    walk->took_shortcut = true;
    registers->pc = pc;
    registers->known = 0;
    register_set(registers, arch->sp, sp);
    register_set(registers, arch->fp, fp);
}

static enum ptap_stack_end walk_stack(struct walk *walk)
{
    struct trace *trace = &walk->stacks->trace;
    struct registers *registers = &walk->registers;
    if (!ranges_find(walk->mappings, registers->pc)) {
        ptap_trace_add(walk->stacks, CONTEXT_USER, registers->pc, true);
        return PTAP_STACK_CUT_BAD_FRAME;
    }
    while (trace->view.count < LIMIT_STACK_DEPTH) {
        struct site *site =
            ptap_trace_add(walk->stacks, CONTEXT_USER, registers->pc, walk->is_exact);
        if (site && !walk->is_exact && walk->takes_shortcuts)
            add_shortcut(walk, registers->pc, site);
        enum ptap_stack_end end = ptap_walk_step(walk, site);
        if (unlikely(end == PTAP_STACK_CUT_NO_REGISTER) && site)
            end = ptap_walk_recover(walk, trace->frames[trace->view.count - 1]);
        if (end != STEPPED)
            return end;
        if (walk->takes_shortcuts && !walk->is_exact && !walk->sp_is_estimate &&
            register_is_known(registers, walk->arch->fp))
            take_shortcuts(walk);
        if (!(registers->pc = code_address(walk, registers->pc)))
            return PTAP_STACK_CUT_BAD_FRAME;
        if (!walk->arch->has_link_register)
            register_set(registers, walk->arch->return_address, registers->pc);
    }
    return PTAP_STACK_CUT_DEPTH;
}

/* The frame where the thread stopped led to no code. Its table is wrong, or else the stack is. */
static enum ptap_stack_end walk_from_wrong_table(struct walk *walk, enum ptap_stack_end end)
{
    const struct trace *trace = &walk->stacks->trace;
    const uint32_t last = trace->frames[trace->view.count - 1];
    if (last == NO_SITE || walk->stacks->sites.items[last].rule.kind != RULE_OFFSETS)
        return end;
    if (!ptap_walk_step_past_pushes(walk, walk->stacks->sites.items[last].rule))
        return PTAP_STACK_CUT_BAD_FRAME;
    return walk_stack(walk);
}

/* The rare frame that needs another register than the shortcuts follow takes a second walk. */
enum ptap_stack_end ptap_walk_on(struct walk *walk)
{
    struct ptap_stack *stack = &walk->stacks->trace.view;
    const struct walk start = *walk;
    const size_t count = stack->count;
    walk->takes_shortcuts = walk->arch->word_size == SHORTCUT_WORD && !walk->window.is_swapped;
    const enum ptap_stack_end end = walk_stack(walk);
    if (unlikely(stack->count == count + 1) && start.is_exact &&
        (end == PTAP_STACK_WHOLE || end == PTAP_STACK_CUT_BAD_FRAME)) {
        *walk = start;
        return walk_from_wrong_table(walk, end);
    }
    if (end != PTAP_STACK_CUT_NO_REGISTER || !walk->took_shortcut)
        return end;
    *walk = start;
    walk->takes_shortcuts = false;
    stack->count = count;
    return walk_stack(walk);
}

/* Returns the index in the chain of the caller of the frame where the walk stopped, or else 0. */
static size_t find_junction(const struct walk *walk, uint64_t first_fp,
                            const struct user_chain *chain)
{
    uint64_t record = first_fp;
    if (!walk->arch->has_frame_records || !register_is_known(&walk->registers, walk->arch->fp))
        return 0;
    for (size_t index = 1; index < chain->count; index++) {
        if (record == walk->registers.values[walk->arch->fp])
            return index;
        if (!window_read(&walk->window, record, &record))
            break;
    }
    return 0;
}

/* The kernel followed frame pointers past the copy. They hold for as long as each frame keeps one.
 */
static enum ptap_stack_end extend(struct walk *walk, uint64_t first_fp,
                                  const struct user_chain *chain, enum ptap_stack_end cut)
{
    struct ptap_stacks *stacks = walk->stacks;
    const struct trace *trace = &stacks->trace;
    const size_t junction = stacks->ignores_user_chains ? 0 : find_junction(walk, first_fp, chain);
    if (junction == 0)
        return cut;
    size_t index = junction;
    for (; index < chain->count && trace->view.count < LIMIT_STACK_DEPTH; index++) {
        const uint32_t last = trace->frames[trace->view.count - 1];
        const uint64_t address = code_address(walk, chain->addresses[index]);
        const struct rule *rule =
            last == NO_SITE ? NULL : ptap_site_rule(stacks, &stacks->sites.items[last]);
        if (!address ||
            (rule && !(rule->skips_caller ? ptap_walk_add_skipped_caller(walk, address)
                                          : ptap_rule_keeps_frame_pointer(walk->arch, rule))))
            break;
        ptap_trace_add(stacks, CONTEXT_USER, address, false);
    }
    if (index == junction || (index == chain->count && chain->is_full) ||
        trace->view.count == LIMIT_STACK_DEPTH)
        return cut;
    const enum ptap_stack_end end = ptap_callchain_judge(stacks);
    return end >= PTAP_STACK_CUT ? cut : end;
}

/* The kernel's chain is from the very moment of the sample, so it comes before any join. */
static enum ptap_stack_end go_beyond_copy(struct walk *walk, uint64_t first_fp,
                                          const struct user_chain *chain, enum ptap_stack_end cut)
{
    struct ptap_stacks *stacks = walk->stacks;
    const struct walk stopped = *walk;
    const size_t count = stacks->trace.view.count;
    enum ptap_stack_end end = extend(walk, first_fp, chain, cut);
    if (!stacks->joins.is_on)
        return end;
    if (end < PTAP_STACK_CUT || (cut == PTAP_STACK_CUT_OTHER_STACK && !walk->other_stack)) {
        ptap_joins_remember(walk, cut);
        return end;
    }
    *walk = stopped;
    stacks->trace.view.count = count;
    end = ptap_join(walk, cut);
    walk->is_unchecked |= end == PTAP_STACK_UNCHECKED;
    return end < PTAP_STACK_CUT ? end : extend(walk, first_fp, chain, cut);
}

/* uname does not tell MIPS's byte order, but the binary of any sample does. */
static void learn_byte_order(struct ptap_stacks *stacks, const struct ptap_registers *sampled)
{
    const struct arch *arch = stacks->arch;
    const size_t count = stacks->trace.view.count;
    uint64_t pc;
    if (!ptap_arch_relative(arch, arch->word_size, !arch->is_big_endian)) {
        stacks->knows_byte_order = true;
    } else if (ptap_registers_get(sampled, arch->perf_pc, &pc) == 0) {
        const struct site *site = ptap_trace_add(stacks, CONTEXT_USER, pc, true);
        const struct binary *binary = site ? ptap_module_binary(stacks, site->module) : NULL;
        stacks->trace.view.count = count;
        stacks->knows_byte_order = binary && binary->arch && arch_is_related(binary->arch, arch);
        stacks->arch = stacks->knows_byte_order ? binary->arch : arch;
    }
}

/* The kernel says with each sample how wide its process is, so an exec needs no attention. */
static struct walk begin_walk(struct ptap_stacks *stacks)
{
    const struct ptap_registers *sampled = stacks->trace.record->as.sample->regs_user;
    if (unlikely(!stacks->knows_byte_order) && stacks->arch)
        learn_byte_order(stacks, sampled);
    const unsigned word_size = sampled->abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    const struct arch *arch = stacks->arch;
    if (arch && unlikely(arch->word_size != word_size))
        arch = ptap_arch_relative(arch, word_size, arch->is_big_endian);
    return (struct walk){stacks, arch, &stacks->trace.process->mappings, .is_exact = true};
}

/* False unless it has the pc and the stack pointer. */
static bool read_registers(struct walk *walk, const struct ptap_registers *sampled)
{
    const struct arch *arch = walk->arch;
    uint64_t by_perf_number[64];
    const uint64_t *value = sampled->values, word_mask = arch_word_mask(arch);
    for (uint64_t mask = sampled->mask; mask; mask &= mask - 1)
        by_perf_number[__builtin_ctzll(mask)] = *value++ & word_mask;
    for (unsigned number = 0; number < arch->register_count; number++)
        if (sampled->mask >> arch_perf_number(arch, number) & 1)
            register_set(&walk->registers, number, by_perf_number[arch_perf_number(arch, number)]);
    if (!(sampled->mask >> arch->perf_pc & 1))
        return false;
    walk->registers.pc = by_perf_number[arch->perf_pc];
    return register_is_known(&walk->registers, arch->sp);
}

/* The kernel copies up to the first page that is not in memory, and then a larger copy is no help.
 */
static bool copy_ended_early(const struct window *window, const struct perf_event_attr *attr)
{
    enum { LARGEST_MOVE = 64 }; /* arm64 copies so much at once, and drops a move that faults. */
    const uint64_t gap = -(window->start + window->size) % SMALLEST_PAGE;
    return window->size == 0 ||
           (attr && window->size + SMALLEST_PAGE <= attr->sample_stack_user && gap < LARGEST_MOVE);
}

enum ptap_stack_end ptap_unwind(struct ptap_stacks *stacks, const struct user_chain *chain)
{
    const struct ptap_record *record = stacks->trace.record;
    const struct ptap_sample *sample = record->as.sample;
    struct walk walk = begin_walk(stacks);
    if (!walk.arch || !read_registers(&walk, sample->regs_user)) {
        /* Nothing can check the kernel's chain, which skips every function without a frame pointer.
         */
        if (chain->count > 0)
            ptap_trace_add(stacks, CONTEXT_USER, chain->addresses[0], true);
        return walk.arch ? PTAP_STACK_CUT_NO_REGISTER : PTAP_STACK_CUT_ARCHITECTURE;
    }
    walk.window = window_of(walk.arch, sample->stack, stack_pointer(&walk), sample->stack_size);
    const uint64_t first_fp = walk.registers.values[walk.arch->fp];

    enum ptap_stack_end end = ptap_walk_on(&walk);
    if (end == PTAP_STACK_CUT_WINDOW && copy_ended_early(&walk.window, record->attr))
        end = PTAP_STACK_CUT_NOT_COPIED;
    if (end == PTAP_STACK_CUT_WINDOW || end == PTAP_STACK_CUT_NOT_COPIED ||
        end == PTAP_STACK_CUT_OTHER_STACK)
        end = go_beyond_copy(&walk, first_fp, chain, end);
    else if (stacks->joins.is_on)
        ptap_joins_remember(&walk, end);
    if (unlikely(walk.is_unchecked) && end < PTAP_STACK_CUT) {
        stacks->trace.is_judged = true;
        return PTAP_STACK_UNCHECKED;
    }
    return end;
}

enum ptap_stack_end ptap_unwind_chain(struct ptap_stacks *stacks, const struct user_chain *chain)
{
    const struct ptap_registers *registers = stacks->trace.record->as.sample->regs_user;
    const struct walk walk = begin_walk(stacks);
    struct site *leaf = ptap_trace_add(stacks, CONTEXT_USER, chain->addresses[0], true);
    uint64_t caller;
    if (leaf && walk.arch && walk.arch->has_link_register &&
        ptap_registers_get(registers, arch_perf_number(walk.arch, walk.arch->return_address),
                           &caller) == 0) {
        const struct rule *rule = ptap_site_rule(stacks, leaf);
        const bool is_leaf = rule->kind == RULE_STUB ||
                             ((rule->kind == RULE_OFFSETS || rule->kind == RULE_DEDUCED) &&
                              !rule_saves(rule, PRESERVED_RETURN_ADDRESS));
        if (is_leaf && (caller = code_address(&walk, caller)))
            ptap_trace_add(stacks, CONTEXT_USER, caller, false);
    }
    for (size_t i = 1; i < chain->count; i++)
        if (chain->addresses[i] < (uint64_t)PERF_CONTEXT_MAX)
            ptap_trace_add(stacks, CONTEXT_USER, chain->addresses[i], false);
    return chain->is_full || stacks->trace.view.count == LIMIT_STACK_DEPTH
               ? PTAP_STACK_CUT_DEPTH
               : ptap_callchain_judge(stacks);
}
