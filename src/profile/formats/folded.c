#include "profile/formats/folded.h"
#include "profile/formats/format.h"

#include <inttypes.h>
#include <stdlib.h>

int ptap_fold(struct folded *folded, const struct frames *frames, const uint32_t *ids, size_t depth,
              size_t shared, struct ptap_error *error)
{
    if (!array_reserve(&folded->ends, depth))
        return fail_memory(error);
    folded->text.count = shared > 0 ? folded->ends.items[shared - 1] : 0;
    for (size_t level = shared; level < depth; level++) {
        const struct frame *frame = frame_at(frames, ids[level]);
        if (!array_reserve(&folded->text, folded->text.count + 1 + frame->label_size))
            return fail_memory(error);
        if (level > 0)
            folded->text.items[folded->text.count++] = ';';
        char *at = folded->text.items + folded->text.count;
        char *end = mempcpy(at, frame->view.label, frame->label_size);
        /* The format has no escapes. Other tools write a colon too, as in Rust's `[u8: 4]`. */
        while (frame->label_has_semicolon && (at = memchr(at, ';', (size_t)(end - at))))
            *at = ':';
        folded->ends.items[level] = folded->text.count += frame->label_size;
    }
    return 0;
}

int ptap_write_folded(struct output *output, struct ptap_error *error)
{
    const struct tally *tally = output->tally;
    const uint64_t unit = is_time_weight(tally->view.weight) ? 1000 : 1;
    struct folded folded = {0};
    uint64_t sum = 0;
    int result = 0;
    for (size_t i = 0; i < tally->stacks.count && !ferror_unlocked(output->file); i++) {
        const struct stack *stack = &tally->stacks.items[i];
        const size_t depth = stack->view.depth;
        const size_t shared =
            i > 0 ? shared_depth(stack[-1].ids, stack[-1].view.depth, stack->ids, depth) : 0;
        if ((result = ptap_fold(&folded, &tally->frames, stack->ids, depth, shared, error)) < 0)
            break;
        /* Times are microseconds. The sum is rounded, and not each part, so that they add up. */
        const uint64_t before = (sum + unit / 2) / unit;
        const uint64_t weight = ((sum += stack_weight(tally, stack)) + unit / 2) / unit - before;
        if (weight == 0 && unit > 1)
            continue;
        fwrite_unlocked(folded.text.items, 1, folded.text.count, output->file);
        fprintf(output->file, " %" PRIu64 "\n", weight);
    }
    free(folded.text.items);
    free(folded.ends.items);
    return result;
}
