#include "stacks/symbols/symbols.h"

#include <elf.h>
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
    if (!is_sorted(symbols))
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
    size_t low = 0, high = symbols->list.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (symbols->list.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    const struct symbol *symbol = &symbols->list.items[low - 1];
    return symbol->name && address - symbol->start < symbol->size ? symbol : NULL;
}
