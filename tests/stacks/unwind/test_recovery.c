/* A blocked thread shows only its stack pointer and its program counter. */
#include "stacks/replay.h"
#include "stacks/stacks.h"

/* Returns the record as /proc would have it. It lasts until the next call. */
static const struct ptap_record *as_blocked(const struct replay *replay, const struct arch *arch)
{
    static uint64_t values[2];
    static struct ptap_registers registers;
    static struct ptap_sample sample;
    static struct ptap_record record;
    const unsigned sp = arch_perf_number(arch, arch->sp), pc = arch->perf_pc;
    registers = (struct ptap_registers){replay->registers.abi,
                                        UINT64_C(1) << sp | UINT64_C(1) << pc, values};
    require(ptap_registers_get(&replay->registers, sp, &values[sp > pc]) == 0);
    require(ptap_registers_get(&replay->registers, pc, &values[pc > sp]) == 0);
    sample = replay->sample;
    sample.regs_user = &registers;
    record = sample_record(PID, &sample);
    return &record;
}

/* The tour has frames of every kind: with alloca(), realigned, reached by a pointer or a signal. */
static void two_registers_give_the_stack_that_all_give(void **state)
{
    const bool is_32_bit = strncmp(*state, "i386", 4) == 0;
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    shell(
        format("%s %s >snapshots", program(is_32_bit ? "i386-tracer" : "tracer"), program(*state)));
    const struct arch *arch = is_32_bit ? ptap_arch_by_name("i386") : scene.stacks->arch;
    size_t compared = 0;
    for (struct replay *replay = replay_file("snapshots"); replay_next(replay);) {
        const char *known = keep(fold_record(&replay->record));
        const char *leaf = frame_at(0)->function;
        /* Threads block in the C library. */
        if (!leaf || (!strstr(leaf, "kill") && !strstr(leaf, "strlen")))
            continue;
        assert_string_equal(fold_record(as_blocked(replay, arch)), known);
        require(scene.stack->end < PTAP_STACK_CUT);
        compared++;
    }
    require(compared > 10);
}

TEST(frames_of_a_recursion_are_found_for_certain)
{
    struct replay *replay = replay_program(format("%s recurse 8", program("frame-pointers")));
    require(replay_next(replay));
    assert_contains(fold_record(as_blocked(replay, scene.stacks->arch)),
                    ";main;recurse;recurse;recurse;recurse;");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
}

#define TOUR(name) \
    { \
        "two_registers_give_the_stack_that_all_give: " name, \
            two_registers_give_the_stack_that_all_give, scene_begin, scene_end, (void *)name \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOUR("plain"),
        TOUR("frame-pointers"),
        TOUR("unoptimized"),
        TOUR("clang-frame-pointers"),
        TOUR("no-tables"),
        TOUR("i386-unoptimized"),
        SCENE_TEST(frames_of_a_recursion_are_found_for_certain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
