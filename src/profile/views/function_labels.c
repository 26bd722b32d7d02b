/*
 * A function's label is its name, unless another function of its module has that name too. Then
 * both say more, a level at a time, until they differ.
 */
#include "profile/views/frames.h"
#include "profile/views/label.h"
#include "stacks/symbols/symbols.h"

#include <inttypes.h>

enum label_level { NAME, WITH_PARAMETERS, WITH_FILE, WITH_ID };

/* In `label_owners`, which otherwise has a function + 1. */
#define SEVERAL_OWNERS UINT64_MAX

static const char *label_at(struct frames *frames, const struct model_function *function,
                            enum label_level level)
{
    if (level == NAME)
        return function->name;
    const char *signature = ptap_demangle_signature(&frames->strings, function->symbol);
    if (!signature)
        return NULL;
    if (strcmp(signature, function->symbol) == 0)
        signature = function->name;
    if (level == WITH_ID)
        return ptap_keep_format(&frames->strings, "%s [%#" PRIx64 "]", signature,
                                function->is_inlined ? function->id : function->start);
    return level == WITH_FILE && *function->file
               ? ptap_keep_format(&frames->strings, "%s [%s]", signature,
                                  ptap_label_base_name(function->file))
               : ptap_keep_text(&frames->strings, signature);
}

/* It recurses at most once for each level. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool give_label(struct frames *frames, uint32_t row, enum label_level level)
{
    const struct model_function *function = &frames->model->functions.items[row];
    for (;; level++) {
        const char *text = label_at(frames, function, level);
        if (!text)
            return false;
        frames->labels.items[row] = text;
        /* A name that was made up from the function's place is no other's. */
        if (level == WITH_ID || !*function->symbol)
            return true;
        const uint64_t scope = (uint64_t)function->module << 8 | level << 1 | function->is_inlined;
        const uint64_t key = hash_mix((uintptr_t)text) ^ scope;
        const uint64_t owner = map_get(&frames->label_owners, key);
        if (!ptap_map_put(&frames->label_owners, key, owner ? SEVERAL_OWNERS : row + UINT64_C(1)))
            return false;
        if (!owner)
            return true;
        if (owner != SEVERAL_OWNERS && !give_label(frames, (uint32_t)(owner - 1), level + 1))
            return false;
    }
}

bool ptap_label_functions(struct frames *frames)
{
    if (!array_reserve(&frames->labels, frames->model->functions.count))
        return false;
    while (frames->labels.count < frames->model->functions.count)
        if (!give_label(frames, (uint32_t)frames->labels.count++, NAME))
            return false;
    return true;
}
