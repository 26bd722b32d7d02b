/* Unwinds arbitrary registers, stacks and callchains through each architecture's C library. */
#include "base/array.h"
#include "base/bytes.h"
#include "fuzz.h"

#include <dlfcn.h>
#include <perftap/stacks.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PID = 4100100, REGISTER_WORDS = 33, MOST_WORDS = 2048, MAPPING_SIZE = 4 << 20 };
enum { RUNS_A_HANDLE = 20000, SEED_WORDS = 200 };

/* They fit in 32 bits. */
#define LIBRARY UINT64_C(0x40000000)
#define JIT UINT64_C(0x50000000)
#define STACK UINT64_C(0x7ffc0000)

/* `fp`, `sp` and `pc` are places among a sample's registers. */
static const struct machine {
    const char *name, *triplet;
    size_t word_size, fp, sp, pc;
    bool is_big_endian;
} machines[] = {
    {"x86_64", NULL, 8, 6, 7, 8},
    {"i686", "i686-linux-gnu", 4, 6, 7, 8},
    {"aarch64", "aarch64-linux-gnu", 8, 29, 31, 32},
    {"armv7l", "arm-linux-gnueabihf", 4, 11, 13, 15},
    {"mips64el", "mips64el-linux-gnuabi64", 8, 28, 27, 0},
    {"mips64", "mips64-linux-gnuabi64", 8, 28, 27, 0, true},
};

/* A word's top byte may make it an address of some kind, which chance alone would never hit. */
enum { IN_LIBRARY = 1, IN_JIT, IN_STACK, TAG_SHIFT = 56 };

static uint64_t expand(uint64_t word)
{
    switch (word >> TAG_SHIFT) {
    case IN_LIBRARY:
        return LIBRARY + word % MAPPING_SIZE;
    case IN_JIT:
        return JIT + word % MAPPING_SIZE;
    case IN_STACK:
        return STACK + word % (MOST_WORDS * sizeof word);
    default:
        return word;
    }
}

static Dl_info find_in_library(const char *function)
{
    Dl_info info;
    if (!dladdr(dlsym(dlopen("libc.so.6", RTLD_LAZY), function), &info))
        abort();
    return info;
}

static void map(struct ptap_stacks *stacks, uint64_t address, const char *path)
{
    const struct ptap_mmap mmap = {PID, PID, address, MAPPING_SIZE, 0, path, .prot = PROT_EXEC};
    const struct ptap_record record = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, .as.mmap = &mmap};
    if (ptap_stacks_feed(stacks, &record, NULL) < 0)
        abort();
}

/* A handle serves many runs, since reading the library takes longer than a run. */
static struct ptap_stacks *handle(size_t arch)
{
    static struct ptap_stacks *handles[COUNT_OF(machines)];
    static size_t runs[COUNT_OF(machines)];
    if (runs[arch]++ % RUNS_A_HANDLE > 0)
        return handles[arch];
    const struct ptap_stacks_options options = {sizeof options, .arch = machines[arch].name,
                                                .sysroot = "/"};
    ptap_stacks_close(handles[arch]);
    if (ptap_stacks_open(&handles[arch], &options, NULL) < 0)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/usr/%s/lib/libc.so.6", arch ? machines[arch].triplet : "");
    map(handles[arch], LIBRARY, arch ? path : find_in_library("qsort").dli_fname);
    map(handles[arch], JIT, "//anon");
    return handles[arch];
}

/* A stack that is cut must still be cut once it has been stored as a callchain. */
static void check(struct ptap_stacks *stacks, struct ptap_record record)
{
    static uint64_t words[1 << 14];
    const struct ptap_stack *stack;
    const struct ptap_frame *frame;
    const uint64_t *callchain;
    size_t count;
    if (ptap_stacks_unwind(stacks, &record, &stack, NULL) < 0 || stack->kernel_count > stack->count)
        abort();
    for (size_t i = 0; i < stack->count; i++)
        if (ptap_stacks_frame(stacks, stack->frames[i], &frame, NULL) < 0)
            abort();
    const uint32_t end = stack->end;
    if (ptap_stacks_callchain(stacks, &record, &callchain, &count, NULL) != (int)end)
        abort();
    const struct ptap_sample stored = {.callchain = memcpy(words, callchain, count * sizeof *words),
                                       .callchain_count = count};
    record.as.sample = &stored;
    if (ptap_stacks_unwind(stacks, &record, &stack, NULL) < 0 ||
        (end >= PTAP_STACK_CUT && stack->end != end))
        abort();
}

/* Turns words into the machine's own, in place, and returns their size. */
static size_t pack(const struct machine *machine, uint64_t *words, size_t count)
{
    uint8_t *byte = (uint8_t *)words;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = words[i];
        for (size_t j = 0; j < machine->word_size; j++)
            *byte++ =
                (uint8_t)(word >> 8 * (machine->is_big_endian ? machine->word_size - 1 - j : j));
    }
    return count * machine->word_size;
}

/* The input is a word of choices, the registers, a callchain and the stack. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t count = MIN(size / sizeof(uint64_t), MOST_WORDS);
    uint64_t *words = count > REGISTER_WORDS ? malloc(count * sizeof *words) : NULL;
    if (!words)
        return 0;
    for (size_t i = 0; i < count; i++)
        words[i] = expand(load_u64(data + i * sizeof *words));
    const size_t arch = data[5] % COUNT_OF(machines);
    struct ptap_stacks *stacks = handle(arch);
    const uint64_t mask = ptap_stacks_register_mask(stacks) & ~(UINT64_C(1) << data[1] % 64);
    const struct ptap_registers registers = {(machines[arch].word_size / 4 + data[2]) % 3, mask,
                                             words + 1};
    const size_t rest = count - 1 - REGISTER_WORDS, chain_count = MIN(data[3], rest);
    struct ptap_sample sample = {.ip = words[1],
                                 .regs_user = &registers,
                                 .callchain = words + 1 + REGISTER_WORDS,
                                 .callchain_count = chain_count};
    if (!(data[0] & 2)) {
        sample.stack = sample.callchain + chain_count;
        sample.stack_size =
            pack(&machines[arch], words + count - (rest - chain_count), rest - chain_count);
    }
    check(stacks, (struct ptap_record){PERF_RECORD_SAMPLE, data[4] & PERF_RECORD_MISC_CPUMODE_MASK,
                                       .fields = PERF_SAMPLE_IP, .pid = PID, .tid = PID,
                                       .as.sample = &sample});
    free(words);
    return 0;
}

static uint64_t tagged(uint64_t tag, uint64_t offset)
{
    return tag << TAG_SHIFT | offset;
}

void fuzz_make_seeds(void)
{
    static const char *const functions[] = {"qsort_r", "malloc", "sigaction",
                                            "vfork",   "clone",  "setcontext"};
    for (size_t seed = 0; seed < COUNT_OF(functions) * COUNT_OF(machines); seed++) {
        const size_t arch = seed % COUNT_OF(machines);
        const Dl_info info = find_in_library(functions[seed / COUNT_OF(machines)]);
        const uint64_t offset = (uint64_t)((char *)info.dli_saddr - (char *)info.dli_fbase);
        uint64_t words[SEED_WORDS] = {0};
        memcpy(words, (uint8_t[]){0, 63, 0, 4, PERF_RECORD_MISC_USER, (uint8_t)arch}, 6);
        for (size_t i = 1; i < SEED_WORDS; i++)
            words[i] =
                i % 2 ? tagged(i % 7 ? IN_LIBRARY : IN_JIT, offset + i) : tagged(IN_STACK, 8 * i);
        words[1 + machines[arch].fp] = tagged(IN_STACK, 16);
        words[1 + machines[arch].sp] = tagged(IN_STACK, 0);
        words[1 + machines[arch].pc] = tagged(IN_LIBRARY, offset + 16);
        words[1 + REGISTER_WORDS] = (uint64_t)PERF_CONTEXT_USER;
        fuzz_add_seed(words, sizeof words);
    }
}
