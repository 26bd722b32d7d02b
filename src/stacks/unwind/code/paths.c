#include "stacks/unwind/code/paths.h"
#include "base/array.h"

enum { MOST_INSTRUCTIONS = 1 << 15, MOST_VISITED = VISITED_CAPACITY - VISITED_CAPACITY / 4 };

static const struct symbolic_value unknown = {VALUE_UNKNOWN};

static struct symbolic_value plus(struct symbolic_value value, int64_t number)
{
    if (number == 0)
        return value;
    const int64_t sum = value.number + number;
    value.number = (int32_t)sum;
    return (value.kind == VALUE_SUM || value.kind == VALUE_CONSTANT) && value.number == sum
               ? value
               : unknown;
}

static bool is_same_place(struct symbolic_value left, struct symbolic_value right)
{
    return left.kind == VALUE_SUM && value_is_from(right, VALUE_SUM, left.base) &&
           left.number == right.number;
}

static struct symbolic_value load(const struct path_state *state, struct symbolic_value place)
{
    if (place.kind != VALUE_SUM)
        return unknown;
    for (size_t i = 0; i < SAVE_COUNT; i++)
        if (is_same_place(place, state->saves[i].place))
            return state->saves[i].value;
    return (struct symbolic_value){VALUE_LOADED, place.base, place.number};
}

static void store(const struct arch *arch, struct path_state *state, const struct effect *effect)
{
    const uint8_t *preserved = memchr(arch->preserved, effect->target, arch->preserved_count);
    const bool is_resolver_link = arch->resolver_link && effect->target == arch->resolver_link;
    if ((!preserved && !is_resolver_link) || effect->base != arch->sp)
        return;
    struct register_save *save =
        &state->saves[preserved ? preserved - arch->preserved : SAVED_RESOLVER_LINK];
    const struct symbolic_value place = plus(state->registers[arch->sp], effect->number);
    if (save->place.kind == VALUE_UNKNOWN && place.kind == VALUE_SUM)
        *save = (struct register_save){place, state->registers[effect->target]};
}

static struct symbolic_value result_of(const struct path_state *state, const struct effect *effect)
{
    const struct symbolic_value base = state->registers[effect->base];
    if (effect->kind == EFFECT_ADD || effect->kind == EFFECT_SUBTRACT) {
        const struct symbolic_value other = state->registers[effect->number];
        if (other.kind == VALUE_CONSTANT)
            return plus(base, effect->kind == EFFECT_ADD ? other.number : -(int64_t)other.number);
        return base.kind == VALUE_CONSTANT && effect->kind == EFFECT_ADD ? plus(other, base.number)
                                                                         : unknown;
    }
    return effect->kind == EFFECT_CONSTANT
               ? (struct symbolic_value){VALUE_CONSTANT, 0, effect->number}
           : effect->kind == EFFECT_MOVE ? plus(base, effect->number)
           : effect->kind == EFFECT_LOAD ? load(state, plus(base, effect->number))
                                         : unknown;
}

static void forget_popped_saves(struct path_state *state, struct symbolic_value sp)
{
    for (struct register_save *save = state->saves; save < state->saves + SAVE_COUNT; save++)
        if (sp.kind == VALUE_SUM && value_is_from(save->place, VALUE_SUM, sp.base) &&
            save->place.number < sp.number)
            save->place = unknown;
}

static void apply(const struct arch *arch, struct path_state *state,
                  const struct instruction *instruction)
{
    bool moves_sp = false;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_STORE) {
            store(arch, state, effect);
        } else {
            state->registers[effect->target] = result_of(state, effect);
            moves_sp |= effect->target == arch->sp;
            state->has_set_link |= effect->target == arch->return_address;
            if (effect->target == arch->sp && effect->kind == EFFECT_MOVE &&
                memchr(arch->preserved, effect->base, arch->preserved_count))
                state->frame_register = effect->base;
        }
    }
    if (moves_sp)
        forget_popped_saves(state, state->registers[arch->sp]);
}

static void apply_call(const struct arch *arch, struct path_state *state, bool only_gets_pc)
{
    for (unsigned number = 0; number < arch->register_count && !only_gets_pc; number++)
        if (number != arch->sp && !memchr(arch->preserved, (int)number, arch->preserved_count))
            state->registers[number] = unknown;
    state->registers[arch->return_address] = unknown;
    state->has_set_link = false;
}

/* After a call that never returns, a path comes to other code with the wrong frame. So the frame
 * is part of what counts as visited. */
static bool visit(struct path_search *search, const struct path_state *state)
{
    const struct arch *arch = search->code->arch;
    const uint64_t frame = (uint64_t)(uint32_t)state->registers[arch->sp].number << 2 |
                           state->registers[arch->return_address].kind;
    const uint64_t hash = (state->address ^ frame << 30) * UINT64_C(0x9e3779b97f4a7c15);
    const uint32_t key = (uint32_t)(hash >> 32) | 1;
    size_t index = (size_t)(hash >> 52) % VISITED_CAPACITY;
    for (; search->visited[index]; index = (index + 1) % VISITED_CAPACITY)
        if (search->visited[index] == key)
            return false;
    if (search->visited_count == MOST_VISITED ||
        search->added - search->taken == MOST_PENDING_PATHS) {
        search->gave_up = true;
        return false;
    }
    search->visited[index] = key;
    search->visited_count++;
    return true;
}

static void add_path(struct path_search *search, struct path_state *state, uint64_t address)
{
    state->address = address;
    if (visit(search, state))
        search->pending[search->added++ % MOST_PENDING_PATHS] = *state;
}

static bool has_undone_frame(const struct arch *arch, const struct path_state *state)
{
    const struct symbolic_value link = state->registers[arch->return_address];
    const struct symbolic_value sp = state->registers[arch->sp];
    if (link.kind == VALUE_LOADED)
        return value_is_from(sp, VALUE_SUM, link.base) && link.number < sp.number;
    if (arch->resolver_link && value_is_initial(link, arch->resolver_link))
        return value_is_from(sp, VALUE_SUM, arch->sp);
    return value_is_initial(link, arch->return_address) && value_is_from(sp, VALUE_SUM, arch->sp) &&
           !state->saves[PRESERVED_RETURN_ADDRESS].place.kind &&
           (sp.number > 0 || (sp.number == 0 && state->has_met_prologue));
}

/* True if the jump is a return, or a tail call that only an epilogue could have prepared. */
static bool follow_jump(struct path_search *search, struct path_state *state,
                        const struct instruction *instruction)
{
    const struct arch *arch = search->code->arch;
    struct symbolic_value *link = &state->registers[arch->return_address];
    const bool is_in_frame = state->saves[PRESERVED_RETURN_ADDRESS].place.kind;
    const bool is_branch = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
    if (is_in_frame && is_branch)
        search->furthest = MAX(search->furthest, instruction->target);
    else if (is_in_frame && instruction->flow != FLOW_STOP && !search->body.address)
        search->body = *state;
    switch (instruction->flow) {
    case FLOW_CALL:
        search->met_call = true;
        apply_call(arch, state, instruction->target == state->address);
        add_path(search, state, state->address);
        return false;
    case FLOW_BRANCH:
        add_path(search, state, state->address);
        add_path(search, state, instruction->target);
        return false;
    case FLOW_JUMP: /* A tail call may lead to a return, but not to a goal in this function. */
        if (!search->goal || !has_undone_frame(arch, state))
            add_path(search, state, instruction->target);
        return false;
    case FLOW_RETURN:
        *link = state->registers[instruction->via];
        /* It may have been saved by way of one register, and loaded by way of another. */
        if (state->has_met_prologue && link->kind == VALUE_LOADED)
            *link = (struct symbolic_value){VALUE_SUM, arch->return_address};
        return true;
    case FLOW_INDIRECT:
    case FLOW_SWITCH:
        search->met_indirect_jump |= instruction->flow == FLOW_INDIRECT;
        search->met_switch |= is_in_frame;
        return instruction->flow == FLOW_INDIRECT && has_undone_frame(arch, state);
    default:
        return false;
    }
}

/* Words that are 256 KiB apart share a bit, and so long a function is not followed anyway. */
static uint8_t *literal_byte(struct path_search *search, uint64_t address, uint8_t *bit)
{
    const uint64_t word = address / sizeof(uint32_t);
    *bit = (uint8_t)(1U << word % 8);
    return &search->literals[word / 8 % LITERAL_BYTES];
}

static void mark_literal(struct path_search *search, uint64_t address)
{
    uint8_t bit, *byte = literal_byte(search, address, &bit);
    *byte |= bit;
}

static bool is_literal(struct path_search *search, uint64_t address)
{
    uint8_t bit, *byte = literal_byte(search, address, &bit);
    return *byte & bit;
}

/* Runs a path up to its next jump. True if it reaches the goal. */
static bool follow(struct path_search *search, struct path_state *state)
{
    const struct arch *arch = search->code->arch;
    struct path_state skipped; /* As it would be had the latest conditional instructions not run. */
    bool is_in_condition = false;
    while (search->instruction_count++ < MOST_INSTRUCTIONS) {
        if (search->goal && state->address == search->goal)
            return true;
        if (is_literal(search, state->address)) /* The call before it never returns. */
            return false;
        struct instruction instruction;
        state->address += ptap_code_decode(search->code, state->address, &instruction);
        if (instruction.literal)
            mark_literal(search, instruction.literal);
        const bool is_conditional = instruction.is_conditional || state->conditional_count > 0;
        state->conditional_count = state->conditional_count
                                       ? (uint8_t)(state->conditional_count - 1)
                                       : instruction.conditional_count;
        if (is_conditional && !is_in_condition)
            skipped = *state;
        is_in_condition = is_conditional;
        const bool is_spill =
            state->has_set_link && state->registers[arch->return_address].kind != VALUE_LOADED &&
            !value_is_initial(state->registers[arch->return_address], arch->return_address);
        if (instruction.saves_return && !is_spill) {
            const struct symbolic_value link = state->registers[arch->return_address];
            /* It has run on into the next function. */
            if (link.kind == VALUE_UNKNOWN || state->saves[PRESERVED_RETURN_ADDRESS].place.kind)
                return false;
            state->has_met_prologue |= value_is_initial(link, arch->return_address);
            search->met_prologue |= state->has_met_prologue;
        }
        apply(arch, state, &instruction);
        if (instruction.flow == FLOW_NEXT)
            continue;
        if (is_conditional) {
            skipped.conditional_count = state->conditional_count;
            add_path(search, &skipped, state->address);
        }
        return follow_jump(search, state, &instruction) && !search->goal;
    }
    search->gave_up = true;
    return false;
}

void ptap_paths_begin(struct path_search *search, uint64_t address, bool has_return, uint64_t goal)
{
    const struct arch *arch = search->code->arch;
    search->goal = goal;
    search->met_call = search->met_prologue = search->met_indirect_jump = false;
    search->met_switch = search->gave_up = false;
    search->body.address = search->furthest = 0;
    search->taken = search->added = search->visited_count = search->instruction_count = 0;
    memset(search->visited, 0, sizeof search->visited);
    memset(search->literals, 0, sizeof search->literals);
    struct path_state state = {0};
    for (uint8_t number = 0; number < arch->register_count; number++)
        state.registers[number] = (struct symbolic_value){VALUE_SUM, number};
    if (!has_return)
        apply_call(arch, &state, false);
    add_path(search, &state, address);
}

bool ptap_paths_next(struct path_search *search, struct path_state *state)
{
    while (search->taken < search->added) {
        *state = search->pending[search->taken++ % MOST_PENDING_PATHS];
        if (follow(search, state))
            return true;
    }
    return false;
}
