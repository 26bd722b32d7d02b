/* From a sample's registers and the copy of its stack, one caller at a time. */
#include "stacks/stacks.h"

#include <stdlib.h>

enum {
    SMALLEST_PAGE = 4096,
    RECORD_SIZE = 2 * WORD_SIZE, /* Of a frame record: the caller's frame pointer and address. */
    LARGEST_FRAME = 16 << 20,    /* A frame pointer further away than this is some other number. */
    STUB_PUSHES = 2, /* A stub on its way to the dynamic loader has pushed up to these. */
};

/* What a step returns once `registers` are the caller's. Any other value ends the stack. */
#define STEPPED PTAP_STACK_UNCHECKED

struct walk {
    struct ptap_stacks *stacks;
    const struct arch *arch;
    struct ranges *mappings;
    struct window window;
    struct registers registers;
    bool is_exact;       /* The thread stopped at the pc, and is not returning to it. */
    bool sp_is_estimate; /* It is only known to be no higher than the true one. */
};

static uint64_t stack_pointer(const struct walk *walk)
{
    return walk->registers.values[walk->arch->sp];
}

/* Returns an address without its signature, or 0 if no code is there. */
static uint64_t code_address(const struct walk *walk, uint64_t address)
{
    if (likely(ranges_find(walk->mappings, address - 1)) || ranges_find(walk->mappings, address))
        return address;
    for (const uint8_t *bits = walk->arch->address_bits; *bits; bits++)
        if (ranges_find(walk->mappings, (address & low_bits(*bits)) - 1))
            return address & low_bits(*bits);
    return 0;
}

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
    struct binary *binary = site->module->binary;
    Dwarf_Frame *row = NULL;
    uint64_t address;
    if (binary_address(binary, site->offset, &address) &&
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

/* lld and mold write no table for stubs, and no linker does on arm64. */
static enum ptap_stack_end step_out_of_stub(struct walk *walk)
{
    struct rule rule = {.cfa_register = walk->arch->sp};
    if (walk->arch->has_link_register)
        return step_by_offsets(walk, &rule);
    rule.saved = 1 << PRESERVED_RETURN_ADDRESS;
    rule.slots[PRESERVED_RETURN_ADDRESS] = -1;
    for (int pushes = 0; pushes <= STUB_PUSHES; pushes++) {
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
    if (kind == RULE_STUB && walk->is_exact)
        return step_out_of_stub(walk);
    /* A missing binary may not keep frame pointers, and then they would skip its callers. */
    if (kind == RULE_UNKNOWN && site->module->view.kind == PTAP_MODULE_USER &&
        site->module->view.path[0] == '/')
        return PTAP_STACK_CUT_NO_BINARY;
    return step_over_signal(walk) || step_by_link_register(walk) ? STEPPED
                                                                 : step_by_frame_pointer(walk);
}

static enum ptap_stack_end step(struct walk *walk, struct site *site)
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

static enum ptap_stack_end walk_stack(struct walk *walk)
{
    struct trace *trace = &walk->stacks->trace;
    struct registers *registers = &walk->registers;
    if (!ranges_find(walk->mappings, registers->pc)) {
        ptap_trace_add(walk->stacks, CONTEXT_USER, registers->pc, true);
        return PTAP_STACK_CUT_BAD_FRAME;
    }
    while (trace->view.count < LIMIT_STACK_DEPTH) {
        const enum ptap_stack_end end =
            step(walk, ptap_trace_add(walk->stacks, CONTEXT_USER, registers->pc, walk->is_exact));
        if (end != STEPPED)
            return end;
        if (!(registers->pc = code_address(walk, registers->pc)))
            return PTAP_STACK_CUT_BAD_FRAME;
        if (!walk->arch->has_link_register)
            register_set(registers, walk->arch->return_address, registers->pc);
    }
    return PTAP_STACK_CUT_DEPTH;
}

/* Returns the index in the chain of the caller of the frame where the walk stopped, or else 0. */
static size_t find_junction(const struct walk *walk, uint64_t first_fp,
                            const struct user_chain *chain)
{
    uint64_t record = first_fp;
    if (!register_is_known(&walk->registers, walk->arch->fp))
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
    const size_t junction = find_junction(walk, first_fp, chain);
    if (junction == 0)
        return cut;
    size_t index = junction;
    for (; index < chain->count && trace->view.count < LIMIT_STACK_DEPTH; index++) {
        const uint32_t last = trace->frames[trace->view.count - 1];
        const uint64_t address = code_address(walk, chain->addresses[index]);
        if (!address || (last != NO_SITE &&
                         !ptap_rule_keeps_frame_pointer(
                             walk->arch, ptap_site_rule(stacks, &stacks->sites.items[last]))))
            break;
        ptap_trace_add(stacks, CONTEXT_USER, address, false);
    }
    if (index == junction || (index == chain->count && chain->is_full) ||
        trace->view.count == LIMIT_STACK_DEPTH)
        return cut;
    const enum ptap_stack_end end = ptap_callchain_judge(stacks);
    return end >= PTAP_STACK_CUT ? cut : end;
}

static struct walk begin_walk(struct ptap_stacks *stacks)
{
    return (struct walk){stacks, stacks->arch, &stacks->trace.process->space->mappings,
                         .is_exact = true};
}

/* False unless it has the pc and the stack pointer. */
static bool read_registers(struct walk *walk, const struct ptap_registers *sampled)
{
    const struct arch *arch = walk->arch;
    uint64_t by_perf_number[64];
    const uint64_t *value = sampled->values;
    for (uint64_t mask = sampled->mask; mask; mask &= mask - 1)
        by_perf_number[__builtin_ctzll(mask)] = *value++;
    for (unsigned number = 0; number < arch->register_count; number++)
        if (sampled->mask >> arch_perf_number(arch, number) & 1)
            register_set(&walk->registers, number, by_perf_number[arch_perf_number(arch, number)]);
    return ptap_registers_get(sampled, arch->perf_pc, &walk->registers.pc) == 0 &&
           register_is_known(&walk->registers, arch->sp);
}

/* The kernel copies up to the first page that is not in memory, and then a larger copy is no help.
 */
static bool copy_ended_early(const struct window *window, const struct perf_event_attr *attr)
{
    return window->size == 0 || (attr && window->size + SMALLEST_PAGE <= attr->sample_stack_user &&
                                 (window->start + window->size) % SMALLEST_PAGE == 0);
}

enum ptap_stack_end ptap_unwind(struct ptap_stacks *stacks, const struct user_chain *chain)
{
    const struct ptap_record *record = stacks->trace.record;
    const struct ptap_sample *sample = record->as.sample;
    struct walk walk = begin_walk(stacks);
    if (!walk.arch || sample->regs_user->abi != PERF_SAMPLE_REGS_ABI_64 ||
        !read_registers(&walk, sample->regs_user))
        return chain->count > 0 ? ptap_unwind_chain(stacks, chain) : PTAP_STACK_CUT_ARCHITECTURE;
    walk.window = (struct window){sample->stack, stack_pointer(&walk), sample->stack_size};
    const uint64_t first_fp = walk.registers.values[walk.arch->fp];

    enum ptap_stack_end end = walk_stack(&walk);
    if (end == PTAP_STACK_CUT_WINDOW && copy_ended_early(&walk.window, record->attr))
        end = PTAP_STACK_CUT_NOT_COPIED;
    if (end == PTAP_STACK_CUT_WINDOW || end == PTAP_STACK_CUT_NOT_COPIED)
        end = extend(&walk, first_fp, chain, end);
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
        const bool is_leaf =
            rule->kind == RULE_STUB ||
            (rule->kind == RULE_OFFSETS && !(rule->saved >> PRESERVED_RETURN_ADDRESS & 1));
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
