#include "base/array.h"
#include "stacks/unwind/code/code.h"

bool ptap_code_open(struct code *code, struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct range *segment = binary->arch ? ranges_find(&binary->code, offset) : NULL;
    if (!segment)
        return false;
    code->binary = binary;
    code->arch = binary->arch;
    code->start = segment->offset;
    code->end = range_offset(segment, segment->end);
    code->file_offset = segment->start;
    memset(code->numbers, 0, sizeof code->numbers);
    *address = range_offset(segment, offset);
    return true;
}

struct cursor ptap_code_at(struct code *code, uint64_t address)
{
    const uint64_t number = address / CODE_BLOCK_SIZE, start = number * CODE_BLOCK_SIZE;
    const size_t place = number % CODE_BLOCK_COUNT;
    uint8_t *block = code->blocks[place];
    if (code->numbers[place] != number + 1) {
        const uint64_t first = MAX(start, code->start);
        const uint64_t end = MIN(start + sizeof code->blocks[place], code->end);
        code->numbers[place] = number + 1;
        memset(block, 0, sizeof code->blocks[place]);
        if (first < end)
            ptap_binary_read(code->binary, code->file_offset + (first - code->start),
                             block + (first - start), (size_t)(end - first));
    }
    return arch_cursor(code->arch, block + (address - start), LONGEST_CODE_READ);
}

unsigned ptap_code_decode(struct code *code, uint64_t address, struct instruction *instruction)
{
    const uint64_t place = address - address % code->arch->code_alignment;
    struct cursor cursor = ptap_code_at(code, place);
    memset(instruction, 0, offsetof(struct instruction, effects));
    code->arch->decode(&cursor, address, instruction);
    if (place < code->start || place >= code->end)
        instruction->flow = FLOW_STOP;
    return LONGEST_CODE_READ - (unsigned)cursor_left(&cursor);
}

uint64_t ptap_code_with_mode(struct code *code, uint64_t address)
{
    if (!code->arch->guess_mode)
        return address;
    struct cursor around = ptap_code_at(code, address - MODE_NEIGHBOURHOOD);
    return address | code->arch->guess_mode(&around, address);
}

static bool has_bytes(struct code *code, uint64_t address, const struct known_code *known)
{
    const uint8_t *bytes = ptap_code_at(code, address).at;
    const unsigned reversal = code->arch->is_big_endian ? code->arch->code_alignment - 1U : 0;
    for (unsigned i = 0; i < known->size; i++)
        if (bytes[i ^ reversal] != (uint8_t)known->bytes[i])
            return false;
    return true;
}

const struct known_code *ptap_code_recognize(struct code *code, uint64_t address)
{
    const unsigned alignment = code->arch->code_alignment;
    for (const struct known_code *known = code->arch->known_code; known->size > 0; known++)
        for (unsigned into = known->first; into <= known->last; into += alignment)
            if (address % alignment == 0 && has_bytes(code, address - into, known))
                return known;
    return NULL;
}

static bool find_call(struct code *code, uint64_t next, struct call *call)
{
    for (const uint8_t *size = code->arch->call_sizes; *size; size++) {
        struct instruction instruction;
        if (ptap_code_decode(code, next - *size, &instruction) == *size &&
            instruction.flow == FLOW_CALL) {
            *call = (struct call){next - *size, next, instruction.target};
            return true;
        }
    }
    return false;
}

bool ptap_code_call_before(struct code *code, uint64_t address, struct call *call)
{
    if (address % code->arch->code_alignment != 0)
        return false;
    if (!code->arch->guess_mode)
        return find_call(code, address, call);
    const uint64_t mode = ptap_code_with_mode(code, address - code->arch->word_size) & 1;
    return find_call(code, address | mode, call) || find_call(code, address | !mode, call);
}

uint64_t ptap_code_find_record_prologue(struct code *code, uint64_t first, uint64_t address)
{
    enum { PUSH_FP = 0x55, MOST_BETWEEN = 32 }; /* Compilers put other work between the two. */
    const char *bytes = code->arch->record_prologue;
    const size_t size = strlen(bytes);
    for (uint64_t end = address; end > first + size; end--) {
        if (memcmp(ptap_code_at(code, end - size).at, bytes, size) != 0)
            continue;
        const size_t before = (size_t)MIN(end - size - first, MOST_BETWEEN);
        if (memchr(ptap_code_at(code, end - size - before).at, PUSH_FP, before))
            return end - size;
    }
    return 0;
}
