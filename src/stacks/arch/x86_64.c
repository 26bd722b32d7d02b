#include "stacks/arch/arch.h"

#include <elf.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP, COUNT };

#define ENDBR64 "\xf3\x0f\x1e\xfa"

static const uint8_t perf_numbers[COUNT] = {
    [RAX] = 0,  [RBX] = 1,  [RCX] = 2,  [RDX] = 3,  [RSI] = 4,  [RDI] = 5,
    [RBP] = 6,  [RSP] = 7,  [RIP] = 8,  [R8] = 16,  [R9] = 17,  [R10] = 18,
    [R11] = 19, [R12] = 20, [R13] = 21, [R14] = 22, [R15] = 23,
};

static const uint8_t sigcontext_order[COUNT] = {
    [R8] = 0,   [R9] = 1,   [R10] = 2,  [R11] = 3,  [R12] = 4,  [R13] = 5,
    [R14] = 6,  [R15] = 7,  [RDI] = 8,  [RSI] = 9,  [RBP] = 10, [RBX] = 11,
    [RDX] = 12, [RAX] = 13, [RCX] = 14, [RSP] = 15, [RIP] = 16,
};

static const struct frameless_code frameless[] = {
    {ENDBR64, 4, 0, 8},
    {"\x55\x48\x89\xe5", 4, 0, 8},  /* At push %rbp; mov %rsp,%rbp. */
    {"\x55\x48\x89\xe5", 4, 1, 16}, /* Between the two. */
    {"\xc3", 1, 0, 8},              /* At ret. */
    /* After the system call of glibc's clone(), where it ends its table for the child's sake. */
    {"\x0f\x05\x48\x85\xc0\x7c", 6, 2, 8},
    {0},
};

static bool skip(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_bytes(code, size);
}

static uint64_t stub_slot(struct cursor *code, uint64_t address)
{
    const uint8_t *start = code->at;
    skip(code, ENDBR64);
    if (skip(code, "\x41\xbb")) /* mold's mov $index,%r11d */
        cursor_u32(code);
    skip(code, "\xf2");          /* bnd */
    if (!skip(code, "\xff\x25")) /* jmp *distance(%rip) */
        return 0;
    const int32_t distance = (int32_t)cursor_u32(code);
    return address + (uint64_t)(code->at - start) + (uint64_t)distance;
}

const struct arch ptap_arch_x86_64 = {
    .names = {"x86_64", "amd64"},
    .machine = EM_X86_64,
    .register_count = COUNT,
    .perf_numbers = perf_numbers,
    .perf_pc = 8,
    .sp = RSP,
    .fp = RBP,
    .return_address = RIP,
    .preserved = {RIP, RBP, RBX, R12, R13, R14, R15},
    .preserved_count = 7,
    .frameless = frameless,
    /* A ucontext. The mark is its cs, gs, fs and ss, which setup_sigcontext() always makes so. */
    .signal = {.mark_offset = 184,
               .mark = UINT64_C(0x002b000000000033),
               .pc_offset = 168,
               .first_offset = 40,
               .order = sigcontext_order},
    .stub_alignment = 8,
    .stub_slot = stub_slot,
};
