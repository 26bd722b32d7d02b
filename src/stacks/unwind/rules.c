/* The sources of a rule, in the order in which they are trusted. */
#include "stacks/stacks.h"
#include "stacks/unwind/code/code.h"

#include <stdlib.h>

enum {
    /* The dynamic loader's entry code has no table, and makes its last call within this. */
    ENTRY_CODE_SIZE = 96,
    LONGEST_RECORD_SEARCH = 64 << 10,
};

static enum arrival find_planted_arrival(struct code *code, uint64_t address)
{
    const struct known_code *known = ptap_code_recognize(code, address + 1);
    return !known || known->role == CODE_FRAMELESS ? ARRIVAL_UNKNOWN
           : known->role == CODE_ENDS_SIGNAL       ? ARRIVAL_FROM_SIGNAL
                                                   : ARRIVAL_FROM_START;
}

static enum rule_kind from_known_code(const struct arch *arch, const struct known_code *known,
                                      struct rule *rule)
{
    *rule = rule_of_leaf(arch, known->pushed);
    return known->role == CODE_FRAMELESS     ? RULE_FRAMELESS
           : known->role == CODE_ENDS_SIGNAL ? RULE_SIGNAL
                                             : RULE_OUTERMOST;
}

/* Such code is aligned, so a caller's address, which is within an instruction, tells itself. */
static int from_instructions(struct code *code, uint64_t address, struct rule *rule)
{
    struct call call;
    const bool is_caller = address % code->arch->code_alignment != 0;
    if (is_caller && ptap_exidx_rule(code->binary, address, rule) &&
        rule_saves(rule, PRESERVED_RETURN_ADDRESS))
        return RULE_DEDUCED;
    if (is_caller && !ptap_code_call_before(code, address + 1, &call))
        return RULE_NONE;
    const int kind = ptap_code_deduce(code, address, is_caller ? &call : NULL, rule);
    if (kind != RULE_NONE || is_caller)
        return kind;
    return ranges_find(&code->binary->stubs, address)     ? RULE_STUB
           : ptap_exidx_rule(code->binary, address, rule) ? RULE_DEDUCED
                                                          : RULE_NONE;
}

/* Where only calls are decoded, the most that code can show is that it sets a frame pointer. */
static int from_record_prologue(struct ptap_stacks *stacks, struct code *code, uint64_t address)
{
    struct binary *binary = code->binary;
    if (ranges_find(&binary->stubs, address))
        return RULE_STUB;
    if (binary->entry && address - binary->entry < ENTRY_CODE_SIZE)
        return RULE_ENTRY;
    const struct symbol *function;
    const int result = ptap_symbol_at(stacks, binary, address, &function);
    if (result < 0)
        return result;
    const uint64_t reach = MIN(address - code->start, LONGEST_RECORD_SEARCH);
    if (!ptap_code_find_record_prologue(code, function ? function->start : address - reach,
                                        address))
        return RULE_NONE;
    return function ? RULE_RECORD : RULE_LIKELY_RECORD;
}

/* These return an `enum rule_kind`, or fail. */
static int without_row(struct ptap_stacks *stacks, struct code *code, uint64_t address,
                       struct rule *rule)
{
    const struct known_code *known = ptap_code_recognize(code, address);
    if (known)
        return (int)from_known_code(code->arch, known, rule);
    return code->arch->has_link_register ? from_instructions(code, address, rule)
                                         : from_record_prologue(stacks, code, address);
}

int ptap_rule_find(struct ptap_stacks *stacks, struct binary *binary, uint64_t offset,
                   struct rule *rule)
{
    const struct arch *arch = binary->arch;
    struct code code;
    uint64_t address;
    if (!arch || !stacks->arch || !arch_is_related(arch, stacks->arch)) {
        *rule = (struct rule){.kind = RULE_FOREIGN};
        return 0;
    }
    *rule = (struct rule){.kind = RULE_NONE, .word_size = arch->word_size};
    Dwarf_Frame *row;
    int result;
    if (!ptap_code_open(&code, binary, offset, &address))
        return 0;
    if ((result = (int)ptap_go_rule(binary, address, rule)) != RULE_UNKNOWN) {
        rule->kind = (uint8_t)result;
        rule->word_size = arch->word_size;
        return ptap_binary_report(stacks, binary);
    }
    if ((result = ptap_row_find(stacks, binary, address, &row)) < 0)
        return result;
    Dwarf_Addr row_end = address + 1;
    if (row)
        dwarf_frame_info(row, NULL, &row_end, NULL);
    result =
        row ? (int)ptap_row_boil_down(row, arch, rule) : without_row(stacks, &code, address, rule);
    free(row);
    rule->kind = result < 0 ? RULE_UNKNOWN : (uint8_t)result;
    rule->word_size = arch->word_size;
    /* Code that is only ever returned to starts a row, or has none. */
    rule->ends_row = row_end == address + 1;
    return result < 0 ? result : ptap_binary_report(stacks, binary);
}

enum arrival ptap_arrival_find_planted(struct binary *binary, uint64_t offset)
{
    struct code code;
    uint64_t address;
    return ptap_code_open(&code, binary, offset, &address) ? find_planted_arrival(&code, address)
                                                           : ARRIVAL_UNKNOWN;
}

enum arrival ptap_arrival_find(struct binary *binary, uint64_t offset, int64_t *distance)
{
    struct code code;
    struct call call;
    uint64_t address;
    if (!ptap_code_open(&code, binary, offset, &address))
        return ARRIVAL_IMPOSSIBLE;
    const bool follows_call = ptap_code_call_before(&code, address + 1, &call);
    *distance = follows_call && call.target ? (int64_t)(call.target - call.next) : 0;
    const enum arrival planted = find_planted_arrival(&code, address);
    return planted ? planted : follows_call ? ARRIVAL_FROM_CALL : ARRIVAL_IMPOSSIBLE;
}

bool ptap_code_is_frameless(struct ptap_stacks *stacks, struct binary *binary, uint64_t offset,
                            uint64_t distance)
{
    struct code code;
    uint64_t address;
    const struct symbol *function;
    if (!ptap_code_open(&code, binary, offset, &address) || distance > address - code.start ||
        ptap_symbol_at(stacks, binary, address, &function) < 0)
        return false;
    return function ? function->start == address - distance
                    : !ptap_code_find_record_prologue(&code, address - distance, address);
}

bool ptap_rule_keeps_frame_pointer(const struct arch *arch, const struct rule *rule)
{
    if (rule->has_record || rule->kind == RULE_SWITCH)
        return rule->has_record && rule->kind != RULE_OUTERMOST;
    if (rule->kind != RULE_OFFSETS && rule->kind != RULE_DEDUCED)
        return rule->kind != RULE_OUTERMOST && rule->kind != RULE_NONE;
    const bool has_record =
        rule_saves(rule, PRESERVED_FP) &&
        rule->slots[PRESERVED_FP] + rule->word_size == rule->slots[PRESERVED_RETURN_ADDRESS];
    return has_record && (arch->has_link_register || rule->cfa_register == arch->fp);
}
