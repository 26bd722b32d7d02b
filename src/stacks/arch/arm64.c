#include "stacks/arch/arch.h"

#include <elf.h>

enum { FP = 29, LR = 30, SP = 31, ZERO = 31, COUNT = 32, WORD_SIZE = 8 };

#define BTI_C 0xd503245fU
#define ADRP_X16 0x90000010U
#define ADRP_MASK 0x9f00001fU
#define LDR_X17_FROM_X16 0xf9400211U
#define LDR_MASK 0xffc003ffU

static const struct known_code known_code[] = {
    {"\x68\x11\x80\xd2\x01\0\0\xd4", 8, CODE_ENDS_SIGNAL, 0, 4}, /* mov x8, #139; svc #0 */
    /* glibc's __startcontext: nop; mov x0, x19; and a cbnz backwards. */
    {"\x1f\x20\x03\xd5\xe0\x03\x13\xaa\xc0\xf9\xff\xb5", 12, CODE_STARTS_STACK, 0, 8},
    {0},
};

/* A siginfo and a ucontext. The mark heads the FP/SIMD state that follows the registers. */
static const struct signal_layout signal_frames[] = {
    {312, 568, 592, UINT64_C(0x0000021046508001)},
    {0},
};

static void clobber(struct instruction *instruction, unsigned target)
{
    if (target != ZERO)
        add_clobber(instruction, target);
}

static void decode_branch(uint32_t word, uint64_t address, struct instruction *instruction)
{
    const unsigned source = bits_at(word, 5, 5);
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        set_flow(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP,
                 address + (uint64_t)sign_extend(word, 26) * 4);
    else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cc, cbz */
        set_flow(instruction, FLOW_BRANCH, address + (uint64_t)sign_extend(word >> 5, 19) * 4);
    else if ((word & 0x7e000000) == 0x36000000) /* tbz */
        set_flow(instruction, FLOW_BRANCH, address + (uint64_t)sign_extend(word >> 5, 14) * 4);
    else if ((word & 0xfeff0000) == 0xd63f0000) /* blr */
        set_flow(instruction, FLOW_CALL, 0);
    else if ((word & 0xffff0000) == 0xd65f0000) /* ret, retaa */
        set_return(instruction, source == ZERO ? LR : source);
    else if ((word & 0xfeff0000) == 0xd61f0000) /* br */
        set_flow(instruction, FLOW_INDIRECT, 0);
    else if ((word & 0xffe00000) == 0xd4200000) /* brk */
        set_flow(instruction, FLOW_STOP, 0);
}

/* Of one register or two, which are whole general ones if `is_word`. */
struct transfer {
    unsigned first, second, count, base;
    bool is_load, is_word, is_vector, is_post_indexed, writes_back;
    int64_t offset;
};

static void add_transfer(struct instruction *instruction, struct transfer transfer)
{
    const unsigned base = transfer.base;
    for (unsigned i = 0; i < transfer.count && !transfer.is_vector; i++) {
        const unsigned number = i ? transfer.second : transfer.first;
        const int64_t offset =
            (transfer.is_post_indexed ? 0 : transfer.offset) + (i ? WORD_SIZE : 0);
        if (transfer.is_word && number != ZERO)
            add_effect(instruction, transfer.is_load ? EFFECT_LOAD : EFFECT_STORE, number, base,
                       offset);
        else if (transfer.is_load)
            clobber(instruction, number);
    }
    if (transfer.writes_back)
        add_effect(instruction, EFFECT_MOVE, base, base, transfer.offset);
    instruction->opens_frame =
        base == SP && !transfer.is_load && transfer.writes_back && transfer.offset < 0;
    instruction->saves_return = base == SP && !transfer.is_load && transfer.is_word &&
                                (transfer.count == 2 ? transfer.second : transfer.first) == LR;
}

static void decode_memory(uint32_t word, struct instruction *instruction)
{
    struct transfer transfer = {bits_at(word, 0, 5), bits_at(word, 10, 5), 1, bits_at(word, 5, 5),
                                .is_vector = bits_at(word, 26, 1)};
    const unsigned size = word >> 30;
    if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        transfer.count = 2;
        transfer.is_load = bits_at(word, 22, 1);
        transfer.is_word = size == 2 && !transfer.is_vector;
        transfer.writes_back = bits_at(word, 23, 1);
        transfer.is_post_indexed = bits_at(word, 23, 2) == 1;
        transfer.offset =
            sign_extend(word >> 15, 7) * (4 << (transfer.is_vector ? size : size / 2));
    } else if ((word & 0x3a000000) == 0x38000000) { /* ldr, str */
        const bool is_scaled = bits_at(word, 24, 1);
        const bool has_offset = is_scaled || !bits_at(word, 21, 1);
        transfer.is_load = bits_at(word, 22, 2) != 0;
        transfer.is_word = size == 3 && has_offset && !transfer.is_vector && !bits_at(word, 23, 1);
        transfer.writes_back = has_offset && !is_scaled && bits_at(word, 10, 1);
        transfer.is_post_indexed = transfer.writes_back && !bits_at(word, 11, 1);
        transfer.offset = is_scaled ? bits_at(word, 10, 12) << size : sign_extend(word >> 12, 9);
    } else {
        transfer.is_load = bits_at(word, 22, 1) || (word & 0x3b000000) == 0x18000000;
    }
    add_transfer(instruction, transfer);
}

static void decode_arithmetic(uint32_t word, struct instruction *instruction)
{
    const unsigned target = bits_at(word, 0, 5), base = bits_at(word, 5, 5);
    const unsigned other = bits_at(word, 16, 5);
    const bool subtracts = bits_at(word, 30, 1);
    const bool may_realign_sp = (word & 0xff800000) == 0x92000000; /* and */
    const bool only_compares = (word & 0x1fe00000) == 0x1a400000;
    if ((word & 0xbf800000) == 0x91000000) { /* add, sub of a number */
        const int64_t number = bits_at(word, 10, 12) << (bits_at(word, 22, 1) ? 12 : 0);
        add_effect(instruction, EFFECT_MOVE, target, base, subtracts ? -number : number);
        instruction->opens_frame = subtracts && target == SP && base == SP;
    } else if ((word & 0xbfe0fc00) == 0x8b206000) { /* add, sub of a register, as to sp */
        add_effect(instruction, subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, target, base, other);
    } else if ((target == ZERO && !may_realign_sp) || only_compares) {
        return;
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && other != ZERO) { /* mov */
        add_effect(instruction, EFFECT_MOVE, target, other, 0);
    } else if ((word & 0xffe00000) == 0xd2800000) { /* movz */
        add_effect(instruction, EFFECT_CONSTANT, target, 0, bits_at(word, 5, 16));
    } else {
        add_clobber(instruction, target);
    }
}

static void decode(struct cursor *code, uint64_t address, struct instruction *instruction)
{
    const uint32_t word = cursor_u32(code);
    if (word >> 16 == 0)
        set_flow(instruction, FLOW_STOP, 0);
    else if ((word & 0x1c000000) == 0x14000000)
        decode_branch(word, address, instruction);
    else if ((word & 0x0a000000) == 0x08000000)
        decode_memory(word, instruction);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        decode_arithmetic(word, instruction);
}

static uint64_t stub_slot(struct cursor *code, uint64_t address, uint64_t got)
{
    (void)got;
    uint32_t adrp = cursor_u32(code);
    if (adrp == BTI_C) {
        adrp = cursor_u32(code);
        address += sizeof adrp;
    }
    const uint32_t ldr = cursor_u32(code);
    if ((adrp & ADRP_MASK) != ADRP_X16 || (ldr & LDR_MASK) != LDR_X17_FROM_X16)
        return 0;
    const int64_t pages = sign_extend(bits_at(adrp, 5, 19) << 2 | bits_at(adrp, 29, 2), 21);
    return (address & ~low_bits(12)) + ((uint64_t)pages << 12) +
           (uint64_t)bits_at(ldr, 10, 12) * WORD_SIZE;
}

const struct arch ptap_arch_arm64 = {
    .names = {"aarch64", "arm64"},
    .family = "arm",
    .machine = EM_AARCH64,
    .word_size = WORD_SIZE,
    .register_count = COUNT,
    .perf_pc = 32,
    .sp = SP,
    .fp = FP,
    .return_address = LR,
    .preserved = {LR, FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
    .preserved_count = 12,
    .has_link_register = true,
    .has_frame_records = true,
    .address_bits = {48, 47, 42, 39, 36},
    .known_code = known_code,
    .signal_frames = signal_frames,
    .code_alignment = 4,
    .call_sizes = {4},
    .decode = decode,
    .stub_alignment = 4,
    .stub_slot = stub_slot,
};
