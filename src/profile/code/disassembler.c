#include "profile/code/disassembler.h"

#ifndef PERFTAP_CAPSTONE

const char *ptap_disassembler_open(struct disassembler *disassembler,
                                   const struct function_code *code)
{
    *disassembler = (struct disassembler){code};
    return "this perftap was built without Capstone, which shows instructions";
}

void ptap_disassemble(struct disassembler *disassembler, size_t start, size_t end,
                      struct disassembled *instruction)
{
    (void)disassembler;
    *instruction = (struct disassembled){end - start};
}

void ptap_disassembler_close(struct disassembler *disassembler)
{
    (void)disassembler;
}

#else

#include "base/library.h"

#include <capstone/capstone.h>
#include <pthread.h>

#define TEXT(word) #word
#define LIBRARY_OF(version) "libcapstone.so." TEXT(version)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

static struct capstone {
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_disasm_iter) *next;
    __typeof__(cs_free) *release;
    __typeof__(cs_close) *close;
} capstone;
static bool is_loaded;

static void load(void)
{
    static const struct library_function functions[] = {
        {"cs_open", offsetof(struct capstone, open)},
        {"cs_option", offsetof(struct capstone, option)},
        {"cs_malloc", offsetof(struct capstone, allocate)},
        {"cs_disasm_iter", offsetof(struct capstone, next)},
        {"cs_free", offsetof(struct capstone, release)},
        {"cs_close", offsetof(struct capstone, close)},
    };
    is_loaded = ptap_library_load(&capstone, LIBRARY, functions, COUNT_OF(functions));
}

static const struct instruction_set {
    uint16_t machine;
    bool is_64_bit, is_thumb;
    cs_arch arch;
    unsigned mode, step;
} instruction_sets[] = {
    {EM_X86_64, true, false, CS_ARCH_X86, CS_MODE_64, 0},
    {EM_386, false, false, CS_ARCH_X86, CS_MODE_32, 0},
    {EM_AARCH64, true, false, CS_ARCH_ARM64, CS_MODE_ARM, 4},
    {EM_ARM, false, false, CS_ARCH_ARM, CS_MODE_ARM, 4},
    {EM_ARM, false, true, CS_ARCH_ARM, CS_MODE_THUMB, 2},
    {EM_MIPS, true, false, CS_ARCH_MIPS, CS_MODE_MIPS64, 4},
};

static const struct instruction_set *instruction_set_of(const struct function_code *code)
{
    for (const struct instruction_set *set = instruction_sets;
         set < instruction_sets + COUNT_OF(instruction_sets); set++)
        if (set->machine == code->machine && set->is_64_bit == code->is_64_bit &&
            set->is_thumb == (code->thumb == THUMB_YES))
            return set;
    return NULL;
}

const char *ptap_disassembler_open(struct disassembler *disassembler,
                                   const struct function_code *code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *disassembler = (struct disassembler){code};
    const struct instruction_set *set = instruction_set_of(code);
    if (!set)
        return "the instructions of its architecture cannot be shown";
    if (code->thumb == THUMB_UNKNOWN)
        return "only a symbol would tell whether its code is ARM or Thumb";
    pthread_once(&once, load);
    if (!is_loaded)
        return "showing instructions takes Capstone's " LIBRARY ", which is not installed";
    /* Big-endian ARM keeps its instructions little-endian. */
    const bool is_swapped = code->is_big_endian && set->arch == CS_ARCH_MIPS;
    const cs_mode mode = (cs_mode)(set->mode | (is_swapped ? (unsigned)CS_MODE_BIG_ENDIAN : 0));
    if (capstone.open(set->arch, mode, &disassembler->handle) != CS_ERR_OK)
        return "the installed Capstone does not know its architecture";
    capstone.option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (set->arch == CS_ARCH_X86)
        capstone.option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    disassembler->step = set->step;
    disassembler->decoded = capstone.allocate(disassembler->handle);
    return disassembler->decoded ? NULL : "Capstone ran out of memory";
}

/* On each architecture, a direct branch has its target as its last operand, in hex. */
static uint64_t target_of(const cs_insn *decoded)
{
    bool is_branch = false;
    for (unsigned i = 0; i < decoded->detail->groups_count; i++) {
        const unsigned group = decoded->detail->groups[i];
        is_branch |=
            group == CS_GRP_JUMP || group == CS_GRP_CALL || group == CS_GRP_BRANCH_RELATIVE;
    }
    const char *space = strrchr(decoded->op_str, ' ');
    const char *operand = space ? space + 1 : decoded->op_str;
    operand += *operand == '#';
    if (!is_branch || !starts_with(operand, "0x"))
        return 0;
    char *end;
    const uint64_t target = strtoull(operand, &end, 16);
    return *end ? 0 : target;
}

void ptap_disassemble(struct disassembler *disassembler, size_t start, size_t end,
                      struct disassembled *instruction)
{
    const uint8_t *bytes = disassembler->code->bytes + start;
    uint64_t address = disassembler->code->address + start;
    size_t left = end - start;
    const cs_insn *decoded = disassembler->decoded;
    if (capstone.next(disassembler->handle, &bytes, &left, &address, disassembler->decoded)) {
        *instruction = (struct disassembled){decoded->size, target_of(decoded)};
        snprintf(instruction->text, sizeof instruction->text, *decoded->op_str ? "%-7s %s" : "%s%s",
                 decoded->mnemonic, decoded->op_str);
        return;
    }
    /* Where instructions have any length, going on at the next byte would make up false ones. */
    *instruction = (struct disassembled){disassembler->step ? MIN(disassembler->step, end - start)
                                                            : end - start};
    snprintf(instruction->text, sizeof instruction->text, "(%zu byte%s not decoded)",
             instruction->size, instruction->size == 1 ? "" : "s");
}

void ptap_disassembler_close(struct disassembler *disassembler)
{
    if (disassembler->decoded)
        capstone.release(disassembler->decoded, 1);
    if (disassembler->handle)
        capstone.close(&disassembler->handle);
}

#endif
