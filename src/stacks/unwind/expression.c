/*
 * The general path, for rows with expressions: PLT stubs, signal frames and realigned stacks.
 * libdw parses an expression, and leaves running it to its caller.
 */
#include "stacks/unwind/rules.h"

#include <dwarf.h>

enum { OPERAND_CAPACITY = 16 };

struct machine {
    const struct window *window;
    const struct registers *registers;
    uint64_t word_mask, cfa;
    uint64_t operands[OPERAND_CAPACITY];
    size_t count;
    enum evaluation outcome;
};

static uint64_t give_up(struct machine *machine, enum evaluation outcome)
{
    if (machine->outcome == EVALUATED)
        machine->outcome = outcome;
    return 0;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->count < OPERAND_CAPACITY)
        machine->operands[machine->count++] = value;
    else
        give_up(machine, EVALUATION_IMPOSSIBLE);
}

static uint64_t peek(struct machine *machine, uint64_t depth)
{
    return depth < machine->count ? machine->operands[machine->count - 1 - depth]
                                  : give_up(machine, EVALUATION_IMPOSSIBLE);
}

static uint64_t pop(struct machine *machine)
{
    const uint64_t value = peek(machine, 0);
    machine->count -= machine->count > 0;
    return value;
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
    return register_is_known(machine->registers, number)
               ? machine->registers->values[number]
               : give_up(machine, EVALUATION_LACKS_REGISTER);
}

static uint64_t read_memory(struct machine *machine, uint64_t address)
{
    uint64_t value;
    if (window_read(machine->window, address, &value))
        return value;
    return give_up(machine, address < machine->window->start ? EVALUATION_BELOW_WINDOW
                                                             : EVALUATION_ABOVE_WINDOW);
}

static uint64_t combine(struct machine *machine, unsigned atom)
{
    const uint64_t right = pop(machine), left = pop(machine);
    const unsigned width = 8U * machine->window->word_size;
    const int64_t signed_left = sign_extend(left, width), signed_right = sign_extend(right, width);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    default:
        return give_up(machine, EVALUATION_IMPOSSIBLE);
    }
}

/* Returns what an operation pushes. */
static uint64_t compute(struct machine *machine, const Dwarf_Op *operation)
{
    const unsigned atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return atom - DW_OP_lit0;
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return operation->number;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(machine, atom - DW_OP_breg0) + operation->number;
    switch (atom) {
    case DW_OP_bregx:
        return read_register(machine, operation->number) + operation->number2;
    case DW_OP_regx:
        return read_register(machine, operation->number);
    case DW_OP_call_frame_cfa:
        return machine->cfa;
    case DW_OP_plus_uconst:
        return pop(machine) + operation->number;
    case DW_OP_deref:
        return read_memory(machine, pop(machine));
    case DW_OP_dup:
        return peek(machine, 0);
    case DW_OP_over:
        return peek(machine, 1);
    case DW_OP_pick:
        return peek(machine, operation->number);
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_stack_value:
        return pop(machine);
    default:
        return combine(machine, atom);
    }
}

static uint64_t evaluate(struct machine *machine, const Dwarf_Op *operations, size_t count)
{
    machine->count = 0;
    machine->outcome = EVALUATED;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom == DW_OP_drop)
            pop(machine);
        else
            push(machine, compute(machine, &operations[i]) & machine->word_mask);
    }
    return pop(machine);
}

/* Returns the caller's value of a register, and sets `outcome`. */
static uint64_t recover(struct machine *machine, Dwarf_Frame *row, unsigned number,
                        bool is_preserved)
{
    Dwarf_Op memory[3], *operations;
    size_t count;
    machine->outcome = EVALUATED;
    if (dwarf_frame_register(row, (int)number, memory, &operations, &count) < 0)
        return give_up(machine, EVALUATION_IMPOSSIBLE);
    /* libdw's defaults call %rbx undefined, so the architecture says what a call keeps. */
    if (count == 0)
        return is_preserved ? read_register(machine, number)
                            : give_up(machine, EVALUATION_IMPOSSIBLE);
    const uint64_t result = evaluate(machine, operations, count);
    const unsigned last = operations[count - 1].atom;
    if (last == DW_OP_stack_value || last == DW_OP_regx)
        return result;
    /* An epilogue has popped it already. */
    if (result < machine->window->start && is_preserved)
        return read_register(machine, number);
    return read_memory(machine, result);
}

enum evaluation ptap_row_apply(Dwarf_Frame *row, const struct arch *arch,
                               const struct window *window, struct registers *registers)
{
    struct machine machine = {window, registers, arch_word_mask(arch)};
    Dwarf_Op *operations;
    size_t count;
    const int return_address = dwarf_frame_info(row, NULL, NULL, NULL);
    if (return_address < 0 || dwarf_frame_cfa(row, &operations, &count) < 0)
        return EVALUATION_IMPOSSIBLE;
    machine.cfa = evaluate(&machine, operations, count);
    if (machine.outcome != EVALUATED)
        return machine.outcome;
    struct registers caller = {
        .pc = recover(&machine, row, (unsigned)return_address, arch->has_link_register)};
    if (machine.outcome != EVALUATED)
        return machine.outcome;

    register_set(&caller, arch->sp, machine.cfa);
    for (unsigned number = 0; number < arch->register_count; number++) {
        const bool is_preserved = memchr(arch->preserved, (int)number, arch->preserved_count);
        const uint64_t value = recover(&machine, row, number, is_preserved);
        if (machine.outcome == EVALUATED)
            register_set(&caller, number, value);
    }
    *registers = caller;
    return EVALUATED;
}
