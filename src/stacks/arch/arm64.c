#include "stacks/arch/arch.h"

#include <elf.h>

enum { FP = 29, LR = 30, SP = 31, COUNT = 32 };

#define BTI_C 0xd503245fU
#define ADRP_X16 0x90000010U
#define ADRP_MASK 0x9f00001fU
#define LDR_X17_FROM_X16 0xf9400211U
#define LDR_MASK 0xffc003ffU

static const struct frameless_code frameless[] = {
    {"\x5f\x24\x03\xd5", 4, 0, 0}, /* bti c */
    {"\x3f\x23\x03\xd5", 4, 0, 0}, /* paciasp */
    {"\xbf\x23\x03\xd5", 4, 0, 0}, /* autiasp */
    {"\xc0\x03\x5f\xd6", 4, 0, 0}, /* ret */
    {0},
};

static uint64_t stub_slot(struct cursor *code, uint64_t address)
{
    uint32_t adrp = cursor_u32(code);
    if (adrp == BTI_C) {
        adrp = cursor_u32(code);
        address += sizeof adrp;
    }
    const uint32_t ldr = cursor_u32(code);
    if ((adrp & ADRP_MASK) != ADRP_X16 || (ldr & LDR_MASK) != LDR_X17_FROM_X16)
        return 0;
    const uint64_t sign = 1 << 20;
    const uint64_t pages = (((adrp >> 5 & low_bits(19)) << 2 | (adrp >> 29 & 3)) ^ sign) - sign;
    return (address & ~low_bits(12)) + (pages << 12) + (ldr >> 10 & low_bits(12)) * WORD_SIZE;
}

const struct arch ptap_arch_arm64 = {
    .names = {"aarch64", "arm64"},
    .machine = EM_AARCH64,
    .register_count = COUNT,
    .perf_pc = 32,
    .sp = SP,
    .fp = FP,
    .return_address = LR,
    .preserved = {LR, FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
    .preserved_count = 12,
    .has_link_register = true,
    .address_bits = {48, 47, 42, 39, 36},
    .frameless = frameless,
    /* A siginfo and a ucontext. The mark heads the FP/SIMD state that follows the registers. */
    .signal = {.mark_offset = 592,
               .mark = UINT64_C(0x0000021046508001),
               .pc_offset = 568,
               .first_offset = 312},
    .stub_alignment = 4,
    .stub_slot = stub_slot,
};
