/* MIPS64 up to release 5, with Octeon's branches, under the n64 ABI and in both byte orders. */
#include "stacks/arch/arch.h"

#include <elf.h>

enum { ZERO, T3 = 15, S0 = 16, S1, S2, S3, S4, S5, S6, S7, T9 = 25, GP = 28, SP, S8, RA, COUNT };

/* clang-format off */
enum opcode {
    SPECIAL, REGIMM, J, JAL, BEQ, BNE, BLEZ, BGTZ, ADDI, ADDIU, ORI = 0x0d, LUI = 0x0f, COP1 = 0x11,
    BEQL = 0x14, BGTZL = 0x17, DADDI, DADDIU, LDL, LDR, SPECIAL2, SPECIAL3 = 0x1f, LB, LWU = 0x27,
    LL = 0x30, BBIT0 = 0x32, LLD = 0x34, LD = 0x37, SC, SCD = 0x3c, SD = 0x3f,
};
enum function { JR = 8, JALR, SYSCALL = 0x0c, BREAK, OR = 0x25, DADDU = 0x2d, DSUBU = 0x2f, TGE, TNE = 0x36 };
/* clang-format on */

/* The pc has the zero register's number. perf_reg_value() warns if asked for the kernel's two. */
/* clang-format off */
static const uint8_t perf_numbers[COUNT] = {
    NO_PERF_NUMBER, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
    23, 24, 25, NO_PERF_NUMBER, NO_PERF_NUMBER, 28, 29, 30, 31,
};
/* clang-format on */

static const struct known_code known_code[] = {
    {"\x5b\x14\x02\x24\x0c\0\0\0", 8, CODE_ENDS_SIGNAL, 0, 4}, /* li v0, 5211; syscall */
    /* The end of glibc's clone(): move a0, v0; li v0, 5058; syscall. */
    {"\x25\x20\x40\0\xc2\x13\x02\x24\x0c\0\0\0", 12, CODE_STARTS_STACK, 0, 8},
    /* The end of its makecontext(): move gp, s1; beqz s0; move a0, zero. */
    {"\x25\xe0\x20\x02\x06\0\0\x12\x25\x20\0\0", 12, CODE_STARTS_STACK, 0, 4},
    {0},
};

/* Six words of padding, a siginfo and a ucontext. The mark is the zero register. */
static const struct signal_layout signal_frames[] = {
    {192, 768, 192, 0},
    {0},
};

static void assign(struct instruction *instruction, enum effect_kind kind, unsigned target,
                   unsigned base, int64_t number)
{
    if (target != ZERO)
        add_effect(instruction, kind == EFFECT_MOVE && base == ZERO ? EFFECT_CONSTANT : kind,
                   target, base, number);
}

static void decode_special(uint32_t word, struct instruction *instruction)
{
    const unsigned left = bits_at(word, 21, 5), right = bits_at(word, 16, 5);
    const unsigned target = bits_at(word, 11, 5), function = bits_at(word, 0, 6);
    if (function == BREAK)
        set_flow(instruction, FLOW_STOP, 0);
    else if (function == SYSCALL || (function >= TGE && function <= TNE))
        return;
    else if ((function == OR || function == DADDU) && (left == ZERO || right == ZERO))
        assign(instruction, EFFECT_MOVE, target, left | right, 0);
    else if (function == DADDU || function == DSUBU)
        assign(instruction, function == DADDU ? EFFECT_ADD : EFFECT_SUBTRACT, target, left, right);
    else
        assign(instruction, EFFECT_CLOBBER, target, 0, 0);
}

static void decode_effects(uint32_t word, struct instruction *instruction)
{
    const unsigned opcode = word >> 26, base = bits_at(word, 21, 5), target = bits_at(word, 16, 5);
    const int64_t number = sign_extend(word, 16);
    if (opcode == SPECIAL) {
        decode_special(word, instruction);
    } else if (opcode == DADDIU || (opcode == ADDIU && base == ZERO)) {
        assign(instruction, EFFECT_MOVE, target, base, number);
        instruction->opens_frame |= target == SP && base == SP && number < 0;
    } else if (opcode == ORI && target != SP) { /* Frames have it only to finish a constant. */
        assign(instruction, EFFECT_MOVE, target, base, bits_at(word, 0, 16));
    } else if (opcode == LUI) {
        assign(instruction, EFFECT_CONSTANT, target, 0, number * 0x10000);
    } else if (opcode == LD) {
        assign(instruction, EFFECT_LOAD, target, base, number);
    } else if (opcode == SD) {
        assign(instruction, EFFECT_STORE, target, base, number);
        instruction->saves_return |= target == RA && base == SP;
    } else if (opcode == SPECIAL2) {
        assign(instruction, EFFECT_CLOBBER, bits_at(word, 11, 5) & ~(bits_at(word, 5, 1) * 31), 0,
               0);
    } else if ((opcode >= ADDI && opcode <= LUI) || (opcode >= DADDI && opcode <= LDR) ||
               (opcode >= LB && opcode <= LWU) || opcode == LL || opcode == LLD || opcode == SC ||
               opcode == SCD) {
        assign(instruction, EFFECT_CLOBBER, target, 0, 0);
    }
}

static void decode_jump_to_register(uint32_t word, struct instruction *instruction)
{
    const unsigned source = bits_at(word, 21, 5);
    if (bits_at(word, 0, 6) == JALR && bits_at(word, 11, 5) != ZERO)
        set_flow(instruction, FLOW_CALL, 0);
    else if (source == RA)
        set_return(instruction, RA);
    else /* A callee expects its own address in t9. */
        set_flow(instruction, source == T9 ? FLOW_INDIRECT : FLOW_SWITCH, 0);
}

/* Leaves the flow as it is unless the instruction has a delay slot. */
static void decode_branch(uint32_t word, uint64_t address, struct instruction *instruction)
{
    enum { COP1_BRANCH = 8, LINKS = 0x10, LIKELY = 2, NOT_A_BRANCH = 0x0c, BGEZ = 1 };
    const unsigned opcode = word >> 26, left = bits_at(word, 21, 5), right = bits_at(word, 16, 5);
    const uint64_t near = address + 4 + (uint64_t)sign_extend(word, 16) * 4;
    const uint64_t far = ((address + 4) & ~low_bits(28)) | bits_at(word, 0, 26) << 2;
    const bool has_variants =
        (opcode == REGIMM && !(right & NOT_A_BRANCH)) || (opcode == COP1 && left == COP1_BRANCH);
    if (opcode == SPECIAL && (bits_at(word, 0, 6) == JR || bits_at(word, 0, 6) == JALR)) {
        decode_jump_to_register(word, instruction);
    } else if (opcode == J || opcode == JAL) {
        set_flow(instruction, opcode == J ? FLOW_JUMP : FLOW_CALL, far);
    } else if (has_variants && opcode == REGIMM && right & LINKS) {
        set_flow(instruction, FLOW_CALL, near);
    } else if ((opcode >= BEQL && opcode <= BGTZL) || (has_variants && right & LIKELY)) {
        set_flow(instruction, FLOW_JUMP, near);
        instruction->is_conditional = true; /* Not taken, it skips its slot. */
    } else if ((opcode == BEQ && left == right) ||
               (opcode == REGIMM && right == BGEZ && left == ZERO)) {
        set_flow(instruction, FLOW_JUMP, near);
    } else if ((opcode >= BEQ && opcode <= BGTZ) || has_variants || (opcode & 0x33) == BBIT0) {
        set_flow(instruction, FLOW_BRANCH, near);
    }
}

/* No thread is seen in a delay slot: the kernel gives the address of its branch. */
static void decode(struct cursor *code, uint64_t address, struct instruction *instruction)
{
    const uint32_t word = cursor_u32(code);
    decode_branch(word, address, instruction);
    decode_effects(instruction->flow == FLOW_NEXT ? word : cursor_u32(code), instruction);
}

/* Under arm64's defaults, a return address that is still in register 31 reads as "the CFA". */
#define MIPS64(big_endian, ...) \
    { \
        .names = {__VA_ARGS__}, .family = "mips", .machine = EM_MIPS, .libdw_machine = EM_AARCH64, \
        .word_size = 8, .is_big_endian = (big_endian), .register_count = COUNT, \
        .perf_numbers = perf_numbers, .perf_pc = 0, .sp = SP, .fp = S8, .return_address = RA, \
        .preserved = {RA, S8, S0, S1, S2, S3, S4, S5, S6, S7, GP}, .preserved_count = 11, \
        .has_link_register = true, .resolver_link = T3, .known_code = known_code, \
        .signal_frames = signal_frames, .code_alignment = 4, .call_sizes = {8}, .decode = decode, \
    }

/* uname says "mips64" for both, so a process's binaries settle the byte order. */
const struct arch ptap_arch_mips64el = MIPS64(false, "mips64el");
const struct arch ptap_arch_mips64 = MIPS64(true, "mips64");
