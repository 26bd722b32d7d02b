/*
 * A frame that is told from a register which the sample lacks. A blocked thread shows only its
 * stack pointer, and the C library's system calls save no frame pointer.
 */
#include "stacks/unwind/code/code.h"
#include "stacks/unwind/walk.h"

enum {
    LONGEST_FUNCTION = 64 << 10,
    LONGEST_LEAD = 64, /* From a function's start to where it sets its frame pointer. */
    STACK_ALIGNMENT = 16,
};

/* Returns the address in the binary, or 0. The index of the tables knows only the code in them. */
static uint64_t function_start(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                               const struct rule *rule)
{
    const struct symbol *function;
    uint64_t end;
    const uint64_t start = rule->kind < RULE_NONE ? ptap_function_start(binary, address, &end) : 0;
    if (start || ptap_symbol_at(stacks, binary, address, &function) < 0)
        return start;
    return function ? function->start : 0;
}

uint64_t ptap_walk_function_start(const struct walk *walk, const struct site *site)
{
    struct binary *binary = ptap_module_binary(walk->stacks, site->module);
    uint64_t address;
    const uint64_t start = binary && binary_address(binary, site->offset, &address)
                               ? function_start(walk->stacks, binary, address, &site->rule)
                               : 0;
    return start ? walk->registers.pc - !walk->is_exact - (address - start) : 0;
}

/* Where every instruction is decoded, the prologue tells the frame from the stack pointer. */
static enum ptap_stack_end step_by_prologue(struct walk *walk, struct code *code, uint64_t address)
{
    struct call call;
    struct rule rule;
    if (walk->is_exact || !ptap_code_call_before(code, address + 1, &call) ||
        ptap_code_deduce(code, address, &call, &rule) != RULE_DEDUCED)
        return PTAP_STACK_CUT_NO_REGISTER;
    return ptap_walk_step_if_confirmed(walk, &rule);
}

/* Returns how far below its frame record the prologue leaves the stack pointer. */
static uint64_t least_frame_size(struct code *code, uint64_t prologue, uint64_t address,
                                 const struct rule *rule)
{
    const struct arch *arch = code->arch;
    int64_t lowest_slot = -(int64_t)record_size(arch);
    for (unsigned i = 0; i < arch->preserved_count; i++)
        if (rule_saves(rule, i))
            lowest_slot = MIN(lowest_slot, rule->slots[i]);
    const struct cursor bytes = ptap_code_at(code, prologue);
    const uint64_t allocation =
        prologue ? arch->first_allocation(arch_cursor(
                       arch, bytes.at, (size_t)MIN(address - prologue, LONGEST_CODE_READ)))
                 : 0;
    return (uint64_t)-lowest_slot - record_size(arch) + allocation;
}

/*
 * The record is where the prologue puts it, unless the function has since pushed arguments or
 * called alloca(). Then it is the next that has the return address of a call which may lead here.
 */
static bool find_frame_pointer(struct walk *walk, struct code *code, uint64_t address,
                               const struct rule *rule)
{
    const struct arch *arch = walk->arch;
    const uint64_t start = function_start(walk->stacks, code->binary, address, rule);
    const uint64_t prologue = ptap_code_find_record_prologue(
        code, start ? start : address - MIN(address - code->start, LONGEST_FUNCTION), address);
    const uint64_t bias = walk->registers.pc - !walk->is_exact - address;
    /* The ABI aligns the stack at each call. On i386 most calls have pushed arguments. */
    const uint64_t least = stack_pointer(walk) + least_frame_size(code, prologue, address, rule);
    const uint64_t first = least + -(least + record_size(arch)) % STACK_ALIGNMENT;
    const bool is_first_certain = prologue && arch->word_size == sizeof(uint64_t);
    bool has_passed_call = false;
    for (uint64_t record = first, word, target;
         window_read(&walk->window, record + arch->word_size, &word); record += STACK_ALIGNMENT) {
        if (!ptap_walk_follows_call(walk, word, &target))
            continue;
        const bool leads_here =
            start ? target == bias + start : bias + prologue - target < LONGEST_LEAD;
        const bool is_certain = leads_here || (is_first_certain && record == first);
        const bool may_lead_here =
            !target ||
            ranges_find(walk->mappings, target) != ranges_find(walk->mappings, bias + address) ||
            ranges_find(&code->binary->stubs, target - bias);
        if (is_certain || (may_lead_here && !has_passed_call)) {
            register_set(&walk->registers, arch->fp, record);
            walk->is_unchecked |= !is_certain;
            return true;
        }
        has_passed_call = true; /* It may have led here by a tail call. */
    }
    return false;
}

enum ptap_stack_end ptap_walk_recover(struct walk *walk, uint32_t site_number)
{
    const struct site site = walk->stacks->sites.items[site_number];
    struct binary *binary = ptap_module_binary(walk->stacks, site.module);
    struct code code;
    uint64_t address;
    if (!binary || walk->took_shortcut || walk->sp_is_estimate ||
        !ptap_code_open(&code, binary, site.offset, &address))
        return PTAP_STACK_CUT_NO_REGISTER;
    if (walk->arch->has_link_register)
        return step_by_prologue(walk, &code, address);
    if (register_is_known(&walk->registers, walk->arch->fp) || site.rule.kind == RULE_SWITCH ||
        !find_frame_pointer(walk, &code, address, &site.rule))
        return PTAP_STACK_CUT_NO_REGISTER;
    return ptap_walk_step(walk, &walk->stacks->sites.items[site_number]);
}
