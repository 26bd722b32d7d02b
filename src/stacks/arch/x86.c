/* x86-64 and i386. Their compilers write unwind tables by default, so only calls are decoded. */
#include "stacks/arch/arch.h"

#include <elf.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP, COUNT };
enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP, COUNT_32 };

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR32 "\xf3\x0f\x1e\xfb"

static bool skip(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_bytes(code, size);
}

/* A call's prefixes are left out, since the rest of it is a call too. */
static void decode(struct cursor *code, uint64_t address, struct instruction *instruction)
{
    enum {
        CALL = 0xe8,
        CALL_SIZE = 5,
        GROUP_5 = 0xff,
        INDIRECT_CALL = 2,
        HAS_SIB = 4,
        NO_BASE = 5
    };
    const uint8_t opcode = cursor_u8(code);
    if (opcode == CALL) {
        set_flow(instruction, FLOW_CALL,
                 address + CALL_SIZE + (uint64_t)sign_extend(cursor_u32(code), 32));
        return;
    }
    const uint8_t operand = cursor_u8(code);
    const unsigned mode = bits_at(operand, 6, 2);
    unsigned base = bits_at(operand, 0, 3);
    if (mode != 3 && base == HAS_SIB)
        base = bits_at(cursor_u8(code), 0, 3);
    cursor_bytes(code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == NO_BASE) ? 4 : 0);
    const bool is_call = opcode == GROUP_5 && bits_at(operand, 3, 3) == INDIRECT_CALL;
    set_flow(instruction, is_call ? FLOW_CALL : FLOW_STOP, 0);
}

static uint32_t first_allocation(struct cursor code)
{
    for (; cursor_left(&code) > 0; cursor_u8(&code)) {
        if (skip(&code, "\x83\xec")) /* sub $byte,%rsp */
            return cursor_u8(&code) & INT8_MAX;
        if (skip(&code, "\x81\xec"))
            return cursor_u32(&code);
        if (skip(&code, "\x83\xc4\x80")) /* add $-128,%rsp */
            return 128;
    }
    return 0;
}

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

static const struct known_code known_code[] = {
    {ENDBR64, 4, CODE_FRAMELESS, 0, 0, 8},
    {"\x55\x48\x89\xe5", 4, CODE_FRAMELESS, 0, 0, 8},  /* At push %rbp; mov %rsp,%rbp. */
    {"\x55\x48\x89\xe5", 4, CODE_FRAMELESS, 1, 1, 16}, /* Between the two. */
    {"\xc3", 1, CODE_FRAMELESS, 0, 0, 8},              /* At ret. */
    /* After the system call of glibc's clone(), where it ends its table for the child's sake. */
    {"\x0f\x05\x48\x85\xc0\x7c", 6, CODE_FRAMELESS, 2, 2, 8},
    {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, CODE_ENDS_SIGNAL, 0, 7},
    /* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi. */
    {"\x48\x89\xdc\x48\x8b\x3c\x24", 7, CODE_STARTS_STACK, 0, 3},
    {ENDBR64 "\x48\x89\xdc\x48\x8b\x3c\x24", 11, CODE_STARTS_STACK, 0, 0},
    {0},
};

/* A ucontext. The mark is its cs, gs, fs and ss, which setup_sigcontext() always makes so. */
static const struct signal_layout signal_frames[] = {
    {40, 168, 184, UINT64_C(0x002b000000000033), 0, sigcontext_order},
    {0},
};

static uint64_t stub_slot(struct cursor *code, uint64_t address, uint64_t got)
{
    (void)got;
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
    .family = "x86",
    .machine = EM_X86_64,
    .word_size = 8,
    .register_count = COUNT,
    .perf_numbers = perf_numbers,
    .perf_pc = 8,
    .sp = RSP,
    .fp = RBP,
    .return_address = RIP,
    .preserved = {RIP, RBP, RBX, R12, R13, R14, R15},
    .preserved_count = 7,
    .has_frame_records = true,
    .known_code = known_code,
    .signal_frames = signal_frames,
    .code_alignment = 1,
    .call_sizes = {5, 2, 3, 6, 4, 7},
    .decode = decode,
    .record_prologue = "\x48\x89\xe5",
    .first_allocation = first_allocation,
    .stub_alignment = 8,
    .stub_slot = stub_slot,
};

static const uint8_t perf_numbers_32[COUNT_32] = {
    [EAX] = 0, [EBX] = 1, [ECX] = 2, [EDX] = 3, [ESI] = 4,
    [EDI] = 5, [EBP] = 6, [ESP] = 7, [EIP] = 8,
};

static const uint8_t sigcontext_order_32[COUNT_32] = {
    [EDI] = 4, [ESI] = 5,  [EBP] = 6,  [ESP] = 7,  [EBX] = 8,
    [EDX] = 9, [ECX] = 10, [EAX] = 11, [EIP] = 14,
};

static const struct known_code known_code_32[] = {
    {ENDBR32, 4, CODE_FRAMELESS, 0, 0, 4},
    {"\x55\x89\xe5", 3, CODE_FRAMELESS, 0, 0, 4}, /* At push %ebp; mov %esp,%ebp. */
    {"\x55\x89\xe5", 3, CODE_FRAMELESS, 1, 1, 8}, /* Between the two. */
    {"\xc3", 1, CODE_FRAMELESS, 0, 0, 4},         /* At ret. */
    {"\x58\xb8\x77\0\0\0\xcd\x80", 8, CODE_ENDS_SIGNAL, 0, 6},
    {"\xb8\xad\0\0\0\xcd\x80", 7, CODE_ENDS_SIGNAL, 0, 5},
    /* The end of glibc's makecontext: lea (%esp,%ebx,4),%esp; cmpl $0,(%esp). */
    {"\x8d\x24\x9c\x83\x3c\x24\0", 7, CODE_STARTS_STACK, 0, 3},
    {0},
};

/* The mark is the sigcontext's es and ds: 0x2b under a 64-bit kernel, and otherwise 0x7b. */
#define SIGCONTEXT_32(at) \
    { \
        at, (at) + 56, (at) + 8, UINT64_C(0x0000002b0000002b), UINT64_C(0xffff0050ffff0050), \
            sigcontext_order_32 \
    }

static const struct signal_layout signal_frames_32[] = {
    SIGCONTEXT_32(4),   /* It follows the signal's number, */
    SIGCONTEXT_32(0),   /* until that is popped. */
    SIGCONTEXT_32(160), /* With SA_SIGINFO it is within a ucontext, after a siginfo. */
    {0},
};

static uint64_t stub_slot_32(struct cursor *code, uint64_t address, uint64_t got)
{
    (void)address;
    skip(code, ENDBR32);
    if (skip(code, "\xff\xa3")) /* jmp *offset(%ebx) */
        return (uint32_t)(got + cursor_u32(code));
    return skip(code, "\xff\x25") ? cursor_u32(code) : 0; /* jmp *slot */
}

const struct arch ptap_arch_i386 = {
    .names = {"i[3-6]86", "x86"},
    .family = "x86",
    .machine = EM_386,
    .word_size = 4,
    .register_count = COUNT_32,
    .perf_numbers = perf_numbers_32,
    .perf_pc = 8,
    .sp = ESP,
    .fp = EBP,
    .return_address = EIP,
    .preserved = {EIP, EBP, EBX, ESI, EDI},
    .preserved_count = 5,
    .has_frame_records = true,
    .known_code = known_code_32,
    .signal_frames = signal_frames_32,
    .code_alignment = 1,
    .call_sizes = {5, 2, 3, 6, 4, 7},
    .decode = decode,
    .record_prologue = "\x89\xe5",
    .first_allocation = first_allocation,
    .stub_alignment = 8,
    .stub_slot = stub_slot_32,
};
