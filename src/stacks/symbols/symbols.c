#include "stacks/symbols/symbols.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>

static int compare_starts(const void *left_item, const void *right_item)
{
    const struct symbol *left = left_item, *right = right_item;
    return (left->start > right->start) - (left->start < right->start);
}

static bool is_sorted(const struct symbols *symbols)
{
    for (size_t i = 1; i < symbols->list.count; i++)
        if (symbols->list.items[i - 1].start > symbols->list.items[i].start)
            return false;
    return true;
}

/* A radix sort, which takes a tenth of the time of qsort(). False when out of memory. */
static bool sort_by_digits(struct symbol *items, size_t count)
{
    struct symbol *spare = reallocarray(NULL, count, sizeof *spare), *from = items, *to = spare;
    if (!spare)
        return false;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= items[i].start ^ items[0].start;
    for (unsigned shift = 0; shift < 64; shift += CHAR_BIT) {
        if ((uint8_t)(differing >> shift) == 0)
            continue;
        size_t places[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            places[(uint8_t)(from[i].start >> shift) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
        to = from;
        from = from == items ? spare : items;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    free(spare);
    return true;
}

static int strength(const struct symbol *symbol)
{
    return 4 * !symbol->open_ended + 2 * (symbol->binding != STB_WEAK) +
           (symbol->binding == STB_GLOBAL);
}

/* Among aliases, it prefers the one that perf does, so that the two tools' profiles compare. */
static bool is_better(const struct symbol *symbol, const struct symbol *other)
{
    if (!symbol->name || !other->name)
        return symbol->name;
    if (strength(symbol) != strength(other))
        return strength(symbol) > strength(other);
    const size_t underscores = strspn(symbol->name, "_"), others = strspn(other->name, "_");
    if (underscores != others)
        return underscores < others;
    return strlen(symbol->name) > strlen(other->name);
}

/* Labels and inner entry points would hide the rest of the function that holds them. */
static bool lies_within(const struct symbol *symbol, const struct symbol *outer)
{
    const uint64_t end = symbol->start - outer->start + (symbol->open_ended ? 1 : symbol->size);
    return !outer->open_ended && end <= outer->size;
}

void ptap_symbols_finish(struct symbols *symbols)
{
    struct symbol *items = symbols->list.items;
    if (!is_sorted(symbols) && !sort_by_digits(items, symbols->list.count))
        qsort(items, symbols->list.count, sizeof *items, compare_starts);
    size_t kept = 0;
    for (size_t i = 0; i < symbols->list.count; i++) {
        if (kept > 0 && items[kept - 1].start == items[i].start) {
            if (is_better(&items[i], &items[kept - 1]))
                items[kept - 1] = items[i];
        } else if (kept == 0 || !lies_within(&items[i], &items[kept - 1])) {
            items[kept++] = items[i];
        }
    }
    for (size_t i = 1; i < kept; i++)
        items[i - 1].size = (uint32_t)MIN(items[i - 1].size, items[i].start - items[i - 1].start);
    symbols->list.count = kept;
    symbols->is_finished = true;
}

const struct symbol *ptap_symbols_find(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *symbol = symbols->list.items;
    if (symbols->list.count == 0 || address < symbol->start)
        return NULL;
    /* The table is seldom in a cache, so both next steps are fetched while this one waits. */
    for (size_t count = symbols->list.count; count > 1; count -= count / 2) {
        __builtin_prefetch(symbol + count / 4);
        __builtin_prefetch(symbol + count / 2 + count / 4);
        symbol += symbol[count / 2].start <= address ? count / 2 : 0;
    }
    return symbol->name && address - symbol->start < symbol->size ? symbol : NULL;
}
