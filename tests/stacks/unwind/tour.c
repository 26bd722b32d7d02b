#include "stacks/unwind/tour.h"

#include "stacks/stacks.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { DEEPEST = 256 };

/* Each must be among the stacks of the subject's tour. */
static const struct {
    const char *pattern;
    unsigned unless;
} tour[] = {
    {"*_start;*;main;outer;middle;realigned;fill"},
    {"*_start;*;main;outer;middle;*;compare;leaf"},
    {"*_start;*;main;outer;middle;*kill;*;handler;leaf"},
    {"*_start;*;main;outer;finish"},
    {"*_start;*;main;outer;middle;*clock_gettime*;*", TOUR_WITHOUT_VDSO},
    {"*_start;*;main;outer;middle;realigned;*strlen*@plt", TOUR_WITHOUT_STUBS},
};

struct addresses {
    uint64_t items[DEEPEST];
    size_t count;
};

static struct addresses last_addresses(void)
{
    struct addresses addresses = {.count = scene.stack->count};
    require(addresses.count <= DEEPEST);
    memcpy(addresses.items, scene.stack->addresses, addresses.count * sizeof(uint64_t));
    return addresses;
}

/* One instruction makes or ends at most one call, or else enters a signal's handler. */
static bool is_one_step(const struct addresses *before, const struct addresses *after,
                        const char *folded)
{
    const size_t shorter = MIN(before->count, after->count),
                 longer = MAX(before->count, after->count);
    for (size_t i = 1; i < shorter; i++)
        if (before->items[before->count - i] != after->items[after->count - i])
            return false;
    return longer - shorter <= (fnmatch("*;handler", folded, 0) == 0 ? 2 : 1);
}

void assert_callchain_keeps_the_stack(const struct ptap_record *record)
{
    uint32_t frames[DEEPEST];
    uint64_t words[2 * DEEPEST];
    const struct ptap_stack stack = *scene.stack;
    memcpy(frames, stack.frames, stack.count * sizeof *frames);
    const uint64_t *callchain;
    size_t count;
    assert_int_equal(ptap_stacks_callchain(scene.stacks, record, &callchain, &count, &error),
                     stack.end);
    fold_chain(PID, memcpy(words, callchain, count * sizeof *words), count);
    assert_int_equal(scene.stack->end, stack.end);
    assert_int_equal(scene.stack->count, stack.count);
    assert_memory_equal(scene.stack->frames, frames, stack.count * sizeof *frames);
}

static bool read_code(int64_t distance, uint8_t bytes[8])
{
    const struct ptap_frame *frame = frame_at(0);
    FILE *file = fopen(frame->module->path, "r");
    const bool was_read = file && fseeko(file, (off_t)frame->offset + distance, SEEK_SET) == 0 &&
                          fread(bytes, 8, 1, file) == 1;
    if (file)
        fclose(file);
    return was_read;
}

/* glibc's table for arm64 is wrong at the `br x16` by which its resolver leaves. */
static bool is_at_resolver_exit(void)
{
    uint8_t bytes[8];
    return strstr(frame_at(0)->module->path, "ld-linux-aarch64") && read_code(0, bytes) &&
           memcmp(bytes, "\0\x02\x1f\xd6", 4) == 0;
}

/* An emulator stops there, and the kernel never does. */
static bool is_in_delay_slot(void)
{
    const struct arch *arch = scene.stacks->arch;
    uint8_t bytes[8];
    struct cursor code = arch_cursor(arch, bytes, sizeof bytes);
    if (arch->machine != EM_MIPS || !read_code(-4, bytes))
        return false;
    arch->decode(&code, 0, &(struct instruction){0});
    return cursor_left(&code) == 0;
}

void assert_every_step_is_whole(struct replay *replay, unsigned lacks)
{
    struct addresses before = {0};
    unsigned seen = 0;
    for (const char *previous = ""; replay_next(replay);) {
        const char *folded = fold_record(&replay->record);
        if (is_at_resolver_exit() || is_in_delay_slot())
            continue;
        const struct addresses after = last_addresses();
        if (scene.stack->end != PTAP_STACK_WHOLE &&
            !(scene.stack->end == PTAP_STACK_UNCHECKED && lacks & TOUR_WITHOUT_TABLES))
            fail_test("%s: %s+%#" PRIx64, ptap_stack_end_text(scene.stack->end), folded,
                      frame_at(0)->symbol_offset);
        if (before.count > 0 && !is_one_step(&before, &after, folded))
            fail_test("no instruction leads from %s to %s", previous, folded);
        for (size_t i = 0; i < COUNT_OF(tour); i++)
            seen |= (unsigned)(fnmatch(tour[i].pattern, folded, 0) == 0) << i;
        assert_callchain_keeps_the_stack(&replay->record);
        before = after;
        previous = folded;
    }
    for (size_t i = 0; i < COUNT_OF(tour); i++)
        if (!(seen >> i & 1) && !(tour[i].unless & lacks))
            fail_test("no stack was %s", tour[i].pattern);
    assert_no_notes();
}
