/* 32-bit ARM's Thumb instruction set. An address in it has its low bit set. */
#include "stacks/arch/arm.h"

enum { PC_AHEAD = 4, FIRST_WIDE = 0xe800, WORD_SIZE = 4 };

static uint64_t thumb_target(uint64_t address, int64_t halfwords)
{
    return (uint32_t)(address + PC_AHEAD + (uint64_t)halfwords * 2) | 1;
}

static uint64_t literal_at(uint64_t address, int64_t distance)
{
    return ((address + PC_AHEAD) & ~low_bits(2)) + (uint64_t)distance;
}

/* add, cmp, mov, bx and blx, on any registers. */
static void decode_high(struct instruction *instruction, uint32_t half, uint64_t address)
{
    enum { ADD, CMP, MOV, BX };
    const unsigned operation = bits_at(half, 8, 2), source = bits_at(half, 3, 4);
    const unsigned target = bits_at(half, 7, 1) << 3 | bits_at(half, 0, 3);
    if (operation == BX && bits_at(half, 7, 1))
        set_flow(instruction, FLOW_CALL, 0);
    else if (operation == BX && source == ARM_PC)
        set_flow(instruction, FLOW_JUMP, address + PC_AHEAD);
    else if (operation == BX || (operation == MOV && target == ARM_PC))
        ptap_arm_jump_to_register(instruction, source);
    else if (operation == ADD && target == ARM_PC)
        set_flow(instruction, FLOW_SWITCH, 0);
    else if (operation == ADD)
        add_effect(instruction, EFFECT_ADD, target, target, source);
    else if (operation == MOV)
        add_effect(instruction, EFFECT_MOVE, target, source, 0);
}

static void decode_miscellaneous(struct instruction *instruction, uint32_t half, uint64_t address)
{
    if ((half & 0xff00) == 0xb000) { /* add, sub of sp */
        const int64_t size = (int64_t)bits_at(half, 0, 7) * WORD_SIZE;
        instruction->opens_frame = bits_at(half, 7, 1);
        add_effect(instruction, EFFECT_MOVE, ARM_SP, ARM_SP, bits_at(half, 7, 1) ? -size : size);
    } else if ((half & 0xf600) == 0xb400) { /* push, pop */
        const bool is_pop = bits_at(half, 11, 1);
        const unsigned registers = bits_at(half, 0, 8) | bits_at(half, 8, 1)
                                                             << (is_pop ? ARM_PC : ARM_LR);
        ptap_arm_decode_multiple(instruction, (is_pop ? 0xe8bd0000 : 0xe92d0000) | registers);
    } else if ((half & 0xf500) == 0xb100) { /* cbz, cbnz */
        set_flow(instruction, FLOW_BRANCH,
                 thumb_target(address, bits_at(half, 9, 1) << 5 | bits_at(half, 3, 5)));
    } else if ((half & 0xff00) == 0xbf00) { /* it, or a hint */
        if (bits_at(half, 0, 4))
            instruction->conditional_count = (uint8_t)(4 - __builtin_ctz(half));
    } else if ((half & 0xff00) == 0xbe00) { /* bkpt */
        set_flow(instruction, FLOW_STOP, 0);
    } else {
        add_clobber(instruction, bits_at(half, 0, 3));
    }
}

static void decode_narrow(struct instruction *instruction, uint32_t half, uint64_t address)
{
    const unsigned low = bits_at(half, 0, 3), high = bits_at(half, 8, 3);
    const int64_t number = bits_at(half, 0, 8);
    const bool is_second = bits_at(half, 11, 1); /* Of a pair: sub, and each load. */
    if ((half & 0xfc00) == 0x1c00) {             /* adds, subs of three bits */
        const int64_t small = bits_at(half, 6, 3);
        add_effect(instruction, EFFECT_MOVE, low, bits_at(half, 3, 3),
                   bits_at(half, 9, 1) ? -small : small);
    } else if ((half & 0xf800) == 0x2000) { /* movs */
        add_effect(instruction, EFFECT_CONSTANT, high, 0, number);
    } else if ((half & 0xf000) == 0x3000) { /* adds, subs */
        add_effect(instruction, EFFECT_MOVE, high, high, is_second ? -number : number);
    } else if ((half & 0xfc00) == 0x4400) {
        decode_high(instruction, half, address);
    } else if ((half & 0xf000) == 0x9000) { /* str, ldr by sp */
        add_effect(instruction, is_second ? EFFECT_LOAD : EFFECT_STORE, high, ARM_SP,
                   number * WORD_SIZE);
    } else if ((half & 0xf000) == 0xa000) { /* adr, add to sp */
        add_effect(instruction, EFFECT_MOVE, high, is_second ? ARM_SP : ARM_PC, number * WORD_SIZE);
    } else if ((half & 0xf000) == 0xb000) {
        decode_miscellaneous(instruction, half, address);
    } else if ((half & 0xf800) == 0x4800) { /* ldr by pc */
        instruction->literal = literal_at(address, number * WORD_SIZE);
        add_clobber(instruction, high);
    } else if ((half & 0xf000) == 0xc000) { /* ldm, stm */
        add_clobber(instruction, high);
    } else if ((half & 0xff00) == 0xde00) { /* udf */
        set_flow(instruction, FLOW_STOP, 0);
    } else if ((half & 0xf000) == 0xd000) { /* b.cc, or svc */
        if (half < 0xdf00)
            set_flow(instruction, FLOW_BRANCH, thumb_target(address, sign_extend(half, 8)));
    } else if (half >= 0xe000) {
        set_flow(instruction, FLOW_JUMP, thumb_target(address, sign_extend(half, 11)));
    } else if (half < 0x2000 || (half >= 0x5000 && is_second) ||
               ((half & 0xfc00) == 0x4000 && (half & 0xff00) != 0x4200)) {
        add_clobber(instruction, low);
    }
}

static void decode_branch(struct instruction *instruction, uint32_t word, uint64_t address)
{
    const uint32_t sign = bits_at(word, 26, 1), low = bits_at(word, 0, 11);
    const uint32_t first = bits_at(word, 13, 1), second = bits_at(word, 11, 1);
    const uint64_t far =
        thumb_target(address, sign_extend(sign << 23 | (first == sign ? 1U << 22 : 0) |
                                              (second == sign ? 1U << 21 : 0) |
                                              bits_at(word, 16, 10) << 11 | low,
                                          24));
    const uint32_t near =
        sign << 19 | second << 18 | first << 17 | bits_at(word, 16, 6) << 11 | low;
    if ((word & 0x5000) == 0x5000) /* bl */
        set_flow(instruction, FLOW_CALL, far);
    else if ((word & 0x5000) == 0x4000) /* blx, to ARM code */
        set_flow(instruction, word & 1 ? FLOW_STOP : FLOW_CALL, far & ~low_bits(2));
    else if (word & 0x1000)
        set_flow(instruction, FLOW_JUMP, far);
    else if (bits_at(word, 23, 3) != 7)
        set_flow(instruction, FLOW_BRANCH, thumb_target(address, sign_extend(near, 20)));
    else if (bits_at(word, 20, 7) == 0x7f) /* udf */
        set_flow(instruction, FLOW_STOP, 0);
}

static uint32_t expanded_number(uint32_t encoded)
{
    static const uint32_t repeats[] = {1, 0x00010001, 0x01000100, 0x01010101};
    const uint32_t rotation = encoded >> 7, rotated = 0x80 | bits_at(encoded, 0, 7);
    return rotation < 8 ? bits_at(encoded, 0, 8) * repeats[encoded >> 8]
                        : rotated >> rotation | rotated << (32 - rotation);
}

static void decode_arithmetic(struct instruction *instruction, uint32_t word)
{
    const unsigned base = bits_at(word, 16, 4), target = bits_at(word, 8, 4);
    const uint32_t encoded =
        bits_at(word, 26, 1) << 11 | bits_at(word, 12, 3) << 8 | bits_at(word, 0, 8);
    const int64_t number =
        bits_at(word, 25, 1) ? (int64_t)encoded : (int32_t)expanded_number(encoded);
    if (target == ARM_PC) /* It only compares. */
        return;
    if ((word & 0xfbe00000) == 0xf1000000 || (word & 0xfbf00000) == 0xf2000000) { /* add, addw */
        add_effect(instruction, EFFECT_MOVE, target, base, number);
    } else if ((word & 0xfbe00000) == 0xf1a00000 || (word & 0xfbf00000) == 0xf2a00000) { /* sub */
        add_effect(instruction, EFFECT_MOVE, target, base, -number);
        instruction->opens_frame = target == ARM_SP && base == ARM_SP;
    } else if ((word & 0xfbef0000) == 0xf04f0000) { /* mov */
        add_effect(instruction, EFFECT_CONSTANT, target, 0, number);
    } else if ((word & 0xfbf00000) == 0xf2400000) { /* movw */
        add_effect(instruction, EFFECT_CONSTANT, target, 0, base << 12 | encoded);
    } else if ((word & 0xffef70f0) == 0xea4f0000) { /* mov of a register */
        add_effect(instruction, EFFECT_MOVE, target, bits_at(word, 0, 4), 0);
    } else if ((word & 0xffe070f0) == 0xeb000000 || (word & 0xffe070f0) == 0xeba00000) {
        add_effect(instruction, bits_at(word, 23, 1) ? EFFECT_SUBTRACT : EFFECT_ADD, target, base,
                   bits_at(word, 0, 4));
    } else {
        add_clobber(instruction, target);
    }
}

/* ldrd and strd, whose registers need not be in order. */
static void decode_pair(struct instruction *instruction, uint32_t word)
{
    const unsigned base = bits_at(word, 16, 4);
    const int32_t distance = (int32_t)bits_at(word, 0, 8) * WORD_SIZE;
    const int32_t offset = bits_at(word, 23, 1) ? distance : -distance;
    const int32_t first = bits_at(word, 24, 1) ? offset : 0;
    const bool is_load = bits_at(word, 20, 1);
    add_effect(instruction, is_load ? EFFECT_LOAD : EFFECT_STORE, bits_at(word, 12, 4), base,
               first);
    ptap_arm_transfer(instruction,
                      (struct arm_transfer){1U << bits_at(word, 8, 4), base, is_load,
                                            first + WORD_SIZE, bits_at(word, 21, 1) ? offset : 0});
}

static void decode_single(struct instruction *instruction, uint32_t word)
{
    const unsigned base = bits_at(word, 16, 4), target = bits_at(word, 12, 4);
    const bool is_load = bits_at(word, 20, 1), is_word = bits_at(word, 21, 2) == 2;
    const bool is_far = bits_at(word, 23, 1) || base == ARM_PC;
    const bool has_offset = is_far || bits_at(word, 11, 1);
    const int32_t distance = (int32_t)bits_at(word, 0, is_far ? 12 : 8);
    const int32_t offset = is_far || bits_at(word, 9, 1) ? distance : -distance;
    const bool writes_back = has_offset && !is_far && bits_at(word, 8, 1);
    const bool is_followed = is_word && has_offset;
    ptap_arm_transfer(instruction,
                      (struct arm_transfer){is_followed ? 1U << target : 0, base, is_load,
                                            is_far || bits_at(word, 10, 1) ? offset : 0,
                                            writes_back ? offset : 0});
    if (!is_followed && is_load && target != ARM_PC)
        add_clobber(instruction, target);
    else if (!is_followed && is_load && is_word)
        set_flow(instruction, FLOW_SWITCH, 0);
}

static void decode_wide(struct instruction *instruction, uint32_t word, uint64_t address)
{
    if ((word & 0xfe400000) == 0xe8000000) {
        ptap_arm_decode_multiple(instruction, word);
    } else if ((word & 0xfff0ffe0) == 0xe8d0f000) { /* tbb, tbh */
        set_flow(instruction, FLOW_SWITCH, 0);
    } else if ((word & 0xff600000) == 0xe8400000) { /* ldrex, strex */
        add_clobber(instruction, bits_at(word, bits_at(word, 20, 1) ? 12 : 8, 4));
    } else if ((word & 0xfe400000) == 0xe8400000) {
        decode_pair(instruction, word);
    } else if ((word & 0xec000000) == 0xec000000) {
        ptap_arm_decode_coprocessor(instruction, word);
    } else if ((word & 0xf8008000) == 0xf0008000) {
        decode_branch(instruction, word, address);
    } else if ((word & 0xfe000000) != 0xf8000000) {
        decode_arithmetic(instruction, word);
    } else if ((word & 0xff100000) != 0xf9000000) { /* Not NEON's. */
        if (word >> 16 == 0xf8df)                   /* ldr by pc */
            instruction->literal = literal_at(address, bits_at(word, 0, 12));
        decode_single(instruction, word);
    }
}

void ptap_thumb_decode(struct cursor *code, uint64_t address, struct instruction *instruction)
{
    const uint32_t half = cursor_u16(code);
    if (half < FIRST_WIDE)
        decode_narrow(instruction, half, address);
    else
        decode_wide(instruction, half << 16 | cursor_u16(code), address);
}
