/* kallsyms has a line for each symbol: ADDRESS TYPE NAME, and [MODULE] after a tab. */
#include "stacks/symbols/kallsyms.h"
#include "base/error.h"
#include "base/limits.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 64 << 10,
    /* Symbols have no sizes. This keeps the last before a gap from naming all that is in it. */
    LARGEST_FUNCTION = 128 << 10,
    WORD = sizeof(uint64_t),
};

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Reads eight hex digits at once, since the addresses are most of the work. */
static bool read_digits(const char *text, uint64_t *value)
{
    uint64_t word = load_u64(text);
    word = HOST_IS_BIG_ENDIAN ? word : __builtin_bswap64(word);
    const uint64_t lower = word | EACH_BYTE(0x20), top_bits = EACH_BYTE(0x80);
    const uint64_t digits = (word + EACH_BYTE(0x80 - '0')) & ~(word + EACH_BYTE(0x7f - '9'));
    const uint64_t letters = (lower + EACH_BYTE(0x80 - 'a')) & ~(lower + EACH_BYTE(0x7f - 'f'));
    if (((digits | letters) & ~word & top_bits) != top_bits)
        return false;
    word = (word & EACH_BYTE(0x0f)) + (letters >> 7 & EACH_BYTE(1)) * 9;
    word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    *value = (uint32_t)(word | word >> 16);
    return true;
}

static uint64_t read_address(char *line, size_t length, char **rest)
{
    uint64_t high, low;
    if (length <= 2 * (size_t)WORD || !read_digits(line, &high) || !read_digits(line + WORD, &low))
        return strtoull(line, rest, 16);
    *rest = line + 2 * (size_t)WORD;
    return high << 32 | low;
}

static bool is_function(char type, const char *name)
{
    return ((type | 0x20) == 't' || (type | 0x20) == 'w') && name[0] &&
           (name[1] != 'e' || (strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0));
}

/* The line has a NUL at `length`. */
static bool add_line(struct kallsyms *kallsyms, char *line, size_t length)
{
    char *rest, *end = line + length;
    struct kernel_symbol symbol = {read_address(line, length, &rest)};
    if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || rest[3] == '$')
        return true;
    char *name = rest + 3;
    while (end > name && (uint8_t)end[-1] <= ' ')
        end--;
    if (unlikely(end[-1] == ']'))
        end = name + strcspn(name, "\t ");
    else
        kallsyms->image_end = MAX(kallsyms->image_end, symbol.start);
    *end = '\0';
    if (unlikely(symbol.start == 0)) {
        kallsyms->hides_addresses |= is_function(rest[1], name);
        return true;
    }
    if (unlikely(!kallsyms->reference_address) && kallsyms->reference &&
        strcmp(name, kallsyms->reference) == 0)
        kallsyms->reference_address = symbol.start;
    if (is_function(rest[1], name)) {
        symbol.name = (uint32_t)kallsyms->names.count + 1;
        put_bytes(&kallsyms->names, name, (size_t)(end - name) + 1);
    }
    return array_push(&kallsyms->symbols, symbol) && !kallsyms->names.failed;
}

/* Takes the whole lines of a block, and moves what is left of it to its start. */
static bool add_lines(struct kallsyms *kallsyms, char *block, size_t *size)
{
    char *line = block;
    for (char *end; (end = memchr(line, '\n', (size_t)(block + *size - line))); line = end + 1) {
        *end = '\0';
        if (!add_line(kallsyms, line, (size_t)(end - line)))
            return false;
    }
    *size -= (size_t)(line - block);
    memmove(block, line, *size);
    return true;
}

static int read_lines(struct kallsyms *kallsyms, FILE *file, char *block)
{
    size_t size = 0;
    for (size_t total = 0; !kallsyms->is_cancelled;) {
        const size_t wanted = BLOCK_SIZE - size, got = fread(block + size, 1, wanted, file);
        if (ferror(file))
            return as_failure(errno);
        /* A NUL is not text. It ends the file, so that a sparse one or /dev/zero takes no time. */
        const size_t length = strnlen(block + size, got);
        if (total == 0 && length > WORD && memcmp(block, BYTE_ORDER_MARK, 3) == 0)
            memset(block, ' ', 3);
        if ((total += length) > LIMIT_SYMBOL_FILE)
            return -EFBIG;
        size += length;
        if (length < wanted)
            block[size++] = '\n';
        if (!add_lines(kallsyms, block, &size))
            return -ENOMEM;
        if (length < wanted)
            return 0;
        size %= BLOCK_SIZE; /* A line that fills the block is no symbol. */
    }
    return -ECANCELED;
}

/* perf shows the last of a function's names, which for a system call is the native one. */
static int compare_symbols(const void *left_item, const void *right_item)
{
    const struct kernel_symbol *left = left_item, *right = right_item;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->name > right->name) - (left->name < right->name);
}

/* The kernel lists its own symbols by address, and each loadable module's in any order. */
static void sort_symbols(struct kallsyms *kallsyms)
{
    struct kernel_symbol *items = kallsyms->symbols.items;
    const size_t count = kallsyms->symbols.count;
    size_t sorted = MIN(count, 1);
    while (sorted < count && items[sorted - 1].start <= items[sorted].start)
        sorted++;
    uint64_t lowest = UINT64_MAX;
    for (size_t i = sorted; i < count; i++)
        lowest = MIN(lowest, items[i].start);
    while (sorted > 0 && items[sorted - 1].start > lowest)
        sorted--;
    if (sorted < count)
        qsort(items + sorted, count - sorted, sizeof *items, compare_symbols);
}

int ptap_kallsyms_read(struct kallsyms *kallsyms, FILE *file)
{
    char *block = malloc(BLOCK_SIZE + 1);
    const int result = block ? read_lines(kallsyms, file, block) : -ENOMEM;
    free(block);
    if (result < 0)
        kallsyms->symbols.count = kallsyms->names.count = 0;
    sort_symbols(kallsyms);
    return result;
}

struct function_place ptap_kallsyms_find(const struct kallsyms *kallsyms, uint64_t address)
{
    const struct kernel_symbol *items = kallsyms->symbols.items;
    size_t next = 0;
    for (size_t high = kallsyms->symbols.count; next < high;) {
        const size_t middle = next + (high - next) / 2;
        if (items[middle].start <= address)
            next = middle + 1;
        else
            high = middle;
    }
    if (next == 0)
        return (struct function_place){0};
    const uint64_t start = items[next - 1].start;
    uint32_t name = 0;
    for (size_t i = next; !name && i-- > 0 && items[i].start == start;)
        name = items[i].name;
    const uint64_t size = next < kallsyms->symbols.count
                              ? MIN(items[next].start - start, LARGEST_FUNCTION)
                              : LARGEST_FUNCTION;
    if (!name || address - start >= size)
        return (struct function_place){0};
    return (struct function_place){start, size, (const char *)kallsyms->names.items + name - 1};
}

void ptap_kallsyms_free(struct kallsyms *kallsyms)
{
    free(kallsyms->symbols.items);
    free(kallsyms->names.items);
}
