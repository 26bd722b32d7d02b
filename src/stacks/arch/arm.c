/* Little-endian 32-bit ARM under the EABI, and its ARM instruction set. */
#include "stacks/arch/arm.h"
#include "base/array.h"

#include <elf.h>

enum { WORD_SIZE = 4, ALWAYS = 0xe, UNCONDITIONAL = 0xf, PC_AHEAD = 8 };

#define MOV_LR_PC 0x01a0e00fU

static const struct known_code known_code[] = {
    /* mov r7, #119 or #173; svc #0, in each encoding. */
    {"\x4f\xf0\x77\x07\0\xdf", 6, CODE_ENDS_SIGNAL, 0, 4},
    {"\x4f\xf0\xad\x07\0\xdf", 6, CODE_ENDS_SIGNAL, 0, 4},
    {"\x77\x27\0\xdf", 4, CODE_ENDS_SIGNAL, 0, 2},
    {"\xad\x27\0\xdf", 4, CODE_ENDS_SIGNAL, 0, 2},
    {"\x77\x70\xa0\xe3\0\0\0\xef", 8, CODE_ENDS_SIGNAL, 0, 4},
    {"\xad\x70\xa0\xe3\0\0\0\xef", 8, CODE_ENDS_SIGNAL, 0, 4},
    /* The child's part of glibc's clone(): ldr r0; ldr ip; blx ip; mov r7, #1; svc #0. */
    {"\x01\x98\x5d\xf8\x08\xcb\xe0\x47\x4f\xf0\x01\x07\0\xdf", 14, CODE_STARTS_STACK, 0, 12},
    {"\x3c\xff\x2f\xe1\x01\x70\xa0\xe3\0\0\0\xef", 12, CODE_STARTS_STACK, 0, 8},
    /* Its __startcontext: movs r0, r4; bne __setcontext. */
    {"\x04\0\xb0\xe1\xe1\xff\xff\x1a", 8, CODE_STARTS_STACK, 0, 4},
    {0},
};

/* A ucontext, whose flags and link are the mark. With SA_SIGINFO a siginfo comes first. */
static const struct signal_layout signal_frames[] = {
    {32, 92, 0, 0x5ac3c35a, UINT64_C(0xffffffff00000000)},
    {32, 92, 0, 0}, /* As QEMU's user mode makes it. */
    {160, 220, 128, 0},
    {0},
};

void ptap_arm_transfer(struct instruction *instruction, struct arm_transfer transfer)
{
    const enum effect_kind kind = transfer.is_load ? EFFECT_LOAD : EFFECT_STORE;
    const unsigned base = transfer.base;
    int32_t offset = transfer.offset, own_offset = 0;
    for (unsigned left = transfer.registers; left; left &= left - 1, offset += WORD_SIZE) {
        const unsigned number = (unsigned)__builtin_ctz(left);
        if (number == base)
            own_offset = offset;
        else
            add_effect(instruction, kind, number, base, offset);
    }
    if (transfer.registers >> base & 1) /* The others need its old value. */
        add_effect(instruction, kind, base, base, own_offset);
    else if (transfer.increment)
        add_effect(instruction, EFFECT_MOVE, base, base, transfer.increment);

    const bool is_push = base == ARM_SP && !transfer.is_load && transfer.increment < 0;
    instruction->opens_frame = is_push;
    instruction->saves_return = is_push && transfer.registers >> ARM_LR & 1;
    if (!transfer.is_load || !(transfer.registers >> ARM_PC & 1))
        return;
    if (base == ARM_SP || base == ARM_FP)
        set_return(instruction, ARM_PC);
    else if (base == ARM_IP) /* A PLT stub. */
        set_return(instruction, ARM_LR);
    else
        set_flow(instruction, FLOW_INDIRECT, 0);
}

void ptap_arm_decode_multiple(struct instruction *instruction, uint32_t word)
{
    const bool is_before = bits_at(word, 24, 1), ascends = bits_at(word, 23, 1);
    const int32_t size = __builtin_popcount(bits_at(word, 0, 16)) * WORD_SIZE;
    ptap_arm_transfer(instruction,
                      (struct arm_transfer){
                          bits_at(word, 0, 16), bits_at(word, 16, 4), bits_at(word, 20, 1),
                          .offset = (ascends ? 0 : -size) + (is_before == ascends ? WORD_SIZE : 0),
                          .increment = !bits_at(word, 21, 1) ? 0
                                       : ascends             ? size
                                                             : -size});
}

void ptap_arm_decode_coprocessor(struct instruction *instruction, uint32_t word)
{
    const unsigned base = bits_at(word, 16, 4), target = bits_at(word, 12, 4);
    const int64_t size = (int64_t)bits_at(word, 0, 8) * WORD_SIZE;
    if ((word & 0x0e200000) == 0x0c200000) {
        add_effect(instruction, EFFECT_MOVE, base, base, bits_at(word, 23, 1) ? size : -size);
    } else if ((word & 0x0ff00000) == 0x0c500000) { /* To two core registers. */
        add_clobber(instruction, base);
        add_clobber(instruction, target);
    } else if ((word & 0x0f100010) == 0x0e100010 && target != ARM_PC) {
        add_clobber(instruction, target);
    }
}

void ptap_arm_jump_to_register(struct instruction *instruction, unsigned source)
{
    if (source == ARM_LR)
        set_return(instruction, ARM_LR);
    else
        set_flow(instruction, FLOW_INDIRECT, 0);
}

static uint32_t rotated_number(uint32_t word)
{
    const unsigned rotation = 2 * bits_at(word, 8, 4);
    const uint32_t number = bits_at(word, 0, 8);
    return rotation ? number >> rotation | number << (32 - rotation) : number;
}

static void decode_arithmetic(struct instruction *instruction, uint32_t word)
{
    enum { SUB = 2, ADD = 4, FIRST_TEST = 8, LAST_TEST = 11, MOV = 13 };
    const unsigned operation = bits_at(word, 21, 4), other = bits_at(word, 0, 4);
    const unsigned target = bits_at(word, 12, 4), base = bits_at(word, 16, 4);
    const bool has_number = bits_at(word, 25, 1), is_plain = !has_number && !bits_at(word, 4, 8);
    const int64_t number = (int32_t)rotated_number(word);
    if (operation >= FIRST_TEST && operation <= LAST_TEST) {
        if ((word & 0x0fb00000) == 0x03000000) /* movw, movt */
            add_clobber(instruction, target);
    } else if (target == ARM_PC && operation == MOV && is_plain) {
        ptap_arm_jump_to_register(instruction, other);
    } else if (target == ARM_PC) {
        set_flow(instruction, FLOW_SWITCH, 0);
    } else if (operation == MOV && (has_number || is_plain)) {
        add_effect(instruction, has_number ? EFFECT_CONSTANT : EFFECT_MOVE, target, other,
                   has_number ? number : 0);
    } else if ((operation == ADD || operation == SUB) && has_number) {
        add_effect(instruction, EFFECT_MOVE, target, base, operation == ADD ? number : -number);
        instruction->opens_frame = operation == SUB && target == ARM_SP && base == ARM_SP;
    } else if ((operation == ADD || operation == SUB) && is_plain) {
        add_effect(instruction, operation == ADD ? EFFECT_ADD : EFFECT_SUBTRACT, target, base,
                   other);
    } else {
        add_clobber(instruction, target);
    }
}

/* ldr and str, of `registers`. Only whole words at a constant offset are followed. */
static void decode_single(struct instruction *instruction, uint32_t word, unsigned registers,
                          bool is_load, bool is_followed, int32_t distance)
{
    const unsigned base = bits_at(word, 16, 4), target = bits_at(word, 12, 4);
    const bool is_before = bits_at(word, 24, 1), writes_back = !is_before || bits_at(word, 21, 1);
    const int32_t offset = bits_at(word, 23, 1) ? distance : -distance;
    if (is_followed) {
        ptap_arm_transfer(instruction,
                          (struct arm_transfer){registers, base, is_load, is_before ? offset : 0,
                                                writes_back ? offset : 0});
        return;
    }
    if (writes_back)
        add_clobber(instruction, base);
    if (is_load && target == ARM_PC)
        set_flow(instruction, FLOW_SWITCH, 0);
    else if (is_load)
        add_clobber(instruction, target);
}

static void decode_conditional(struct instruction *instruction, uint32_t word, uint64_t address)
{
    const unsigned target = bits_at(word, 12, 4);
    const bool is_load = bits_at(word, 20, 1);
    if ((word & 0x0fffffd0) == 0x012fff10) { /* bx, blx */
        if (bits_at(word, 5, 1))
            set_flow(instruction, FLOW_CALL, 0);
        else
            ptap_arm_jump_to_register(instruction, bits_at(word, 0, 4));
    } else if ((word & 0x0e0000f0) == 0x00000090) { /* Multiplications and exclusive access. */
        add_clobber(instruction, bits_at(word, 24, 1) ? target : bits_at(word, 16, 4));
    } else if ((word & 0x0e000090) == 0x00000090) { /* Halfwords, signed bytes and pairs. */
        const bool is_pair = !is_load && bits_at(word, 6, 1) && target < ARM_IP;
        decode_single(instruction, word, 3U << target, is_pair ? !bits_at(word, 5, 1) : is_load,
                      is_pair && bits_at(word, 22, 1),
                      (int32_t)(bits_at(word, 8, 4) << 4 | bits_at(word, 0, 4)));
    } else if ((word & 0x0c000000) == 0) {
        decode_arithmetic(instruction, word);
    } else if ((word & 0x0ff000f0) == 0x07f000f0) { /* udf */
        set_flow(instruction, FLOW_STOP, 0);
    } else if ((word & 0x0e000010) == 0x06000010) { /* Media, where a target is in either place. */
        add_clobber(instruction, bits_at(word, 23, 2) == 2 ? bits_at(word, 16, 4) : target);
    } else if ((word & 0x0c000000) == 0x04000000) {
        if (bits_at(word, 16, 12) == 0x59f) /* ldr by pc */
            instruction->literal = address + PC_AHEAD + bits_at(word, 0, 12);
        decode_single(instruction, word, 1U << target, is_load, !(word & 0x02400000),
                      (int32_t)bits_at(word, 0, 12));
    } else if ((word & 0x0e000000) == 0x08000000) {
        ptap_arm_decode_multiple(instruction, word);
    } else if ((word & 0x0e000000) == 0x0a000000) {
        set_flow(instruction, bits_at(word, 24, 1) ? FLOW_CALL : FLOW_JUMP,
                 (uint32_t)(address + PC_AHEAD + (uint64_t)sign_extend(word, 24) * 4));
    } else {
        ptap_arm_decode_coprocessor(instruction, word);
    }
}

static void decode(struct cursor *code, uint64_t address, struct instruction *instruction)
{
    if (address & 1) {
        ptap_thumb_decode(code, address - 1, instruction);
        return;
    }
    const uint32_t word = cursor_u32(code);
    instruction->is_conditional = word >> 28 < ALWAYS;
    if (address % WORD_SIZE != 0) {
        set_flow(instruction, FLOW_STOP, 0);
    } else if (bits_at(word, 0, 28) == MOV_LR_PC) { /* With the jump after it, an old call. */
        cursor_u32(code);
        set_flow(instruction, FLOW_CALL, 0);
    } else if (word >> 28 != UNCONDITIONAL) {
        decode_conditional(instruction, word, address);
    } else if (word >> 25 == 0x7d) { /* blx, to Thumb code */
        const uint64_t distance = (uint64_t)sign_extend(word, 24) * 4 + (bits_at(word, 24, 1) << 1);
        set_flow(instruction, FLOW_CALL, (uint32_t)(address + PC_AHEAD + distance + 1));
    }
}

/*
 * Returns about how many times twice as likely a word is in ARM code as in Thumb code. Most ARM
 * instructions have the condition "always", and the others come in runs of one condition.
 */
static int arm_evidence(uint32_t word, uint32_t previous)
{
    enum { BRANCH = 0xa, NEON_TRANSFER = 0x7a };
    static const uint8_t by_class[16] = {3, 7, 7, 7, 1, 7, 0, 0, 2, 0, 3, 1, 0, 3, 0, 0};
    const unsigned condition = word >> 28, class = bits_at(word, 24, 4), low = bits_at(word, 8, 8);
    /* Thumb's commonest instructions: cmp, add, mov and bx of registers, and ldr. */
    const bool starts_as_thumb =
        low == 0x42 || low == 0x44 || low == 0x46 || low == 0x47 || low == 0x68;
    const bool is_in_run = condition >> 1 == previous >> 29;
    int evidence = is_in_run ? 1 : -2;
    if (word >> 25 == NEON_TRANSFER) /* With pld, they fill the loops of memcpy(). */
        return previous >> 25 == NEON_TRANSFER ? 2 : 0;
    if (condition == ALWAYS)
        evidence = by_class[class];
    else if (condition == UNCONDITIONAL)
        evidence = class == 2 || class == 3 ? 0 : -4; /* NEON's arithmetic */
    else if (class == BRANCH)
        evidence = 1;
    else if ((class >= 8 && (class > 9 || !is_in_run)) || condition == 4 || condition == 6)
        evidence = -6;
    return evidence - (starts_as_thumb ? 4 : 0);
}

/*
 * Samples lack the status register, which has the mode. Evidence is summed towards the address from
 * both sides, and is capped on the way, since the next function may be in the other mode.
 */
static unsigned guess_mode(struct cursor *code, uint64_t address)
{
    enum { OWN = MODE_NEIGHBOURHOOD / WORD_SIZE, COUNT = 2 * OWN, CAP = 10 };
    int evidence[COUNT], before = 0, after = 0;
    for (uint32_t i = 0, previous = 0; i < COUNT; i++) {
        const uint32_t word = cursor_u32(code);
        evidence[i] = arm_evidence(word, previous);
        previous = word;
    }
    for (int distance = OWN - 1; distance > 0; distance--) {
        before = MIN(MAX(before + evidence[OWN - distance], -CAP), CAP);
        after = MIN(MAX(after + evidence[OWN + distance], -CAP), CAP);
    }
    return address % WORD_SIZE != 0 || before + evidence[OWN] + after <= 0;
}

/* add ip, pc, #a; then add ip, ip, #b once or twice; then ldr pc, [ip, #c]! */
static uint64_t stub_slot(struct cursor *code, uint64_t address, uint64_t got)
{
    (void)got;
    uint32_t word = cursor_u32(code), slot = (uint32_t)address + PC_AHEAD;
    if (bits_at(word, 0, 16) == 0x4778) { /* Thumb callers come through a bx pc. */
        word = cursor_u32(code);
        slot += WORD_SIZE;
    }
    if (word >> 12 != 0xe28fc)
        return 0;
    do
        slot += rotated_number(word);
    while ((word = cursor_u32(code)) >> 12 == 0xe28cc);
    return word >> 12 == 0xe5bcf ? slot + bits_at(word, 0, 12) : 0;
}

const struct arch ptap_arch_arm = {
    .names = {"armv*l", "arm[he][fl]", "arm"},
    .family = "arm",
    .machine = EM_ARM,
    .word_size = WORD_SIZE,
    .register_count = ARM_COUNT,
    .perf_pc = ARM_PC,
    .sp = ARM_SP,
    .fp = ARM_FP,
    .return_address = ARM_LR,
    .preserved = {ARM_LR, ARM_FP, 4, 5, 6, ARM_THUMB_FP, 8, 9, 10},
    .preserved_count = 9,
    .has_link_register = true,
    .known_code = known_code,
    .signal_frames = signal_frames,
    .code_alignment = 2,
    .call_sizes = {4, 2, 8},
    .decode = decode,
    .guess_mode = guess_mode,
    .stub_alignment = WORD_SIZE,
    .stub_slot = stub_slot,
};
