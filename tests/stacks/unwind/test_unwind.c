#include "stacks/unwind/tour.h"

#include "base/array.h"

#include <fnmatch.h>
#include <unistd.h>

enum { KERNEL_DEPTH = 127, WINDOW = 63 << 10 };

#ifdef __x86_64__
enum { FP_INDEX = 6, SP_INDEX = 7, PC_INDEX = 8 };
#else
enum { FP_INDEX = 29, SP_INDEX = 31, PC_INDEX = 32 };
#endif

static void every_instruction_unwinds_to_the_start(void **state)
{
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    assert_every_step_is_whole(replay_program(program(*state)),
                               strcmp(*state, "no-tables") == 0 ? TOUR_WITHOUT_TABLES : 0);
}

TEST(a_signal_frame_without_a_table_is_crossed)
{
    /* musl has no tables at all, so the walk ends at the first of its functions after the signal.
     */
    struct replay *replay = replay_program(program("musl"));
    bool crossed = false;
    while (replay_next(replay))
        crossed |= fnmatch("*kill;__restore_rt;handler;leaf", fold_record(&replay->record), 0) == 0;
    require(crossed);
}

TEST(the_dynamic_loader_starts_a_whole_stack)
{
    struct replay *replay =
        replay_program(format("--step %s inlined | head -c 4000000", program("plain")));
    for (int i = 0; i < 200; i++) {
        require(replay_next(replay));
        fold_record(&replay->record);
        assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
    }
    require(scene.stack->count > 1);
}

/* Gives the sample the callchain that the kernel would, and then only a window of its stack. */
static struct replay *recursion(const char *name, int kibibytes, size_t window)
{
    static uint64_t chain[KERNEL_DEPTH + 1];
    struct replay *replay = replay_program(format("%s recurse %d", program(name), kibibytes));
    require(replay_next(replay));
    const uint64_t *registers = replay->header.registers;
    struct ptap_sample *sample = &replay->sample;
    chain[0] = USER;
    chain[1] = registers[PC_INDEX];
    sample->callchain = chain;
    sample->callchain_count = 2;
    for (uint64_t record[2] = {registers[FP_INDEX]};
         record[0] - registers[SP_INDEX] < sample->stack_size - sizeof record &&
         sample->callchain_count < COUNT_OF(chain);) {
        memcpy(record, (const char *)sample->stack + (record[0] - registers[SP_INDEX]),
               sizeof record);
        chain[sample->callchain_count++] = record[1];
    }
    sample->stack_size = MIN(sample->stack_size, window);
    scene.attr.sample_stack_user = (uint32_t)window;
    return replay;
}

static size_t count_frames_of(const char *function)
{
    size_t count = 0;
    for (size_t i = 0; i < scene.stack->count; i++)
        count += frame_at(i)->function && strcmp(frame_at(i)->function, function) == 0;
    return count;
}

TEST(a_stack_within_the_window_is_whole)
{
    for (int kibibytes = 4; kibibytes <= 32; kibibytes *= 8) {
        assert_contains(fold_record(&recursion("plain", kibibytes, WINDOW)->record),
                        ";main;recurse;");
        assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
        assert_int_equal(count_frames_of("recurse"), kibibytes / 2);
    }
}

TEST(a_stack_past_the_window_is_cut_and_stays_cut_in_a_callchain)
{
    const struct replay *replay = recursion("plain", 200, WINDOW);
    fold_record(&replay->record);
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_WINDOW);
    assert_in_range(count_frames_of("recurse"), 31, 32);
    assert_int_equal(count_frames_of("main"), 0);
    assert_callchain_keeps_the_stack(&replay->record);
}

TEST(frame_pointers_extend_a_stack_past_the_window)
{
    assert_contains(fold_record(&recursion("frame-pointers", 200, WINDOW)->record),
                    ";main;recurse;");
    require(scene.stack->end < PTAP_STACK_CUT);
    assert_int_equal(count_frames_of("recurse"), 100);
}

TEST(a_stack_past_both_the_window_and_the_kernels_depth_is_cut)
{
    fold_record(&recursion("frame-pointers", 400, WINDOW)->record);
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_WINDOW);
    assert_in_range(count_frames_of("recurse"), KERNEL_DEPTH - 1, KERNEL_DEPTH);
}

TEST(a_stack_that_the_kernel_could_not_copy_says_so)
{
    struct replay *replay = recursion("plain", 4, WINDOW);
    replay->sample.stack_size = 0;
    assert_contains(fold_record(&replay->record), "kill");
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_NOT_COPIED);
}

TEST(a_missing_binary_cuts_the_stack)
{
    shell(format("cp %s gone", program("frame-pointers")));
    struct replay *replay = replay_program("./gone inlined");
    require(unlink("gone") == 0 && replay_next(replay));
    assert_int_equal(fnmatch("gone+0x*;*kill", fold_record(&replay->record), 0), 0);
    assert_int_equal(scene.stack->count, 2);
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_NO_BINARY);
    assert_only_note(PTAP_REASON_NO_SYMBOLS, "gone: No such file");
}

TEST(kernel_frames_come_before_the_unwound_ones)
{
    struct replay *replay = recursion("plain", 2, WINDOW);
    write_text("kallsyms", "ffffffff81000000 T entry\nffffffff81000100 T send_signal\n");
    reopen((struct ptap_stacks_options){.kallsyms = "kallsyms"});
    rewind(replay->file);
    require(replay_next(replay));
    replay->sample.callchain = (const uint64_t[]){KERNEL, 0xffffffff81000110, 0xffffffff81000010};
    replay->sample.callchain_count = 3;
    replay->record.misc = PERF_RECORD_MISC_KERNEL;
    assert_int_equal(
        fnmatch("_start;*;main;recurse;*kill;entry;send_signal", fold_record(&replay->record), 0),
        0);
    assert_int_equal(scene.stack->kernel_count, 2);
    assert_callchain_keeps_the_stack(&replay->record);

    replay->registers.abi = PERF_SAMPLE_REGS_ABI_NONE;
    assert_string_equal(fold_record(&replay->record), "entry;send_signal");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
}

TEST(an_unknown_architecture_has_only_its_sampled_frame)
{
    struct replay *replay = recursion("frame-pointers", 4, WINDOW);
    reopen((struct ptap_stacks_options){.arch = "riscv64"});
    fold_record(&replay->record);
    assert_int_equal(scene.stack->count, 1);
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_ARCHITECTURE);
}

#define TOUR(name) \
    { \
        "every_instruction_unwinds_to_the_start: " name, every_instruction_unwinds_to_the_start, \
            scene_begin, scene_end, (void *)name \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOUR("plain"),
        TOUR("no-pie"),
        TOUR("static"),
        TOUR("static-pie"),
        TOUR("gold"),
        TOUR("lld"),
        TOUR("mold"),
        TOUR("clang"),
        TOUR("ibt"),
        TOUR("no-header"),
        TOUR("debug-frame"),
        TOUR("no-tables"),
        SCENE_TEST(a_signal_frame_without_a_table_is_crossed),
        SCENE_TEST(the_dynamic_loader_starts_a_whole_stack),
        SCENE_TEST(a_stack_within_the_window_is_whole),
        SCENE_TEST(a_stack_past_the_window_is_cut_and_stays_cut_in_a_callchain),
        SCENE_TEST(frame_pointers_extend_a_stack_past_the_window),
        SCENE_TEST(a_stack_past_both_the_window_and_the_kernels_depth_is_cut),
        SCENE_TEST(a_stack_that_the_kernel_could_not_copy_says_so),
        SCENE_TEST(a_missing_binary_cuts_the_stack),
        SCENE_TEST(kernel_frames_come_before_the_unwound_ones),
        SCENE_TEST(an_unknown_architecture_has_only_its_sampled_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
