#include "stacks/scene.h"

/* Maps a program, and returns an address a little way into one of its functions. */
static uint64_t inside(const char *name, const char *function)
{
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, program(name));
    return BASE + address_of(program(name), function) + 20;
}

TEST(a_return_address_is_named_by_the_call_before_it)
{
    const uint64_t start = inside("plain", "middle") - 20;
    fold_chain(PID, WORDS(USER, start, start));
    assert_string_equal(frame_at(0)->function, "middle");
    assert_int_equal(frame_at(1)->offset, frame_at(0)->offset - 1);
    assert_int_equal(scene.stack->addresses[1], start);
}

TEST(a_chain_that_ends_in_code_without_a_frame_pointer_is_cut)
{
    fold_chain(PID, WORDS(USER, inside("plain", "middle"), 0x12345));
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_NO_RULE);
    fold_chain(PID, WORDS(USER, inside("frame-pointers", "middle"), 0x12345));
    assert_int_equal(scene.stack->end, PTAP_STACK_UNCHECKED);
}

TEST(a_chain_that_reaches_the_entry_point_is_whole)
{
    assert_string_equal(
        fold_chain(PID, WORDS(USER, inside("plain", "main"), inside("plain", "_start"))),
        "_start;main");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
}

TEST(a_chain_as_deep_as_the_kernel_goes_is_cut)
{
    uint64_t words[128] = {USER};
    for (size_t i = 1; i < 128; i++)
        words[i] = 0x1000;
    fold_chain(PID, words, 127);
    assert_int_equal(scene.stack->end, PTAP_STACK_UNCHECKED);
    fold_chain(PID, words, 128);
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_DEPTH);
    scene.attr.sample_max_stack = 3;
    fold_chain(PID, words, 4);
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_DEPTH);
}

TEST(the_mark_of_a_cut_is_an_address_to_perf_and_no_frame_to_us)
{
    require(PTAP_CALLCHAIN_CUT + 0xff < (uint64_t)PERF_CONTEXT_MAX);
    assert_string_equal(
        fold_chain(PID, WORDS(USER, 0x10, PTAP_CALLCHAIN_CUT + PTAP_STACK_CUT_WINDOW)),
        "[unknown]+0x10");
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_WINDOW);
    fold_chain(PID, WORDS(USER, 0x10, PTAP_CALLCHAIN_CUT + 0xf0));
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT);
}

TEST(a_sample_without_a_chain_has_its_address_alone)
{
    const struct ptap_sample sample = {.ip = inside("plain", "middle")};
    const struct ptap_record record = sample_record(PID, &sample);
    assert_string_equal(fold_record(&record), "middle");
    assert_int_equal(scene.stack->end, PTAP_STACK_NOT_TAKEN);
}

TEST(deferred_frames_come_under_the_samples_cookie)
{
    fold_chain(PID, WORDS(KERNEL, 0xffffffff81000010, PTAP_CONTEXT_USER_DEFERRED, 77));
    assert_int_equal(scene.stack->count, 1);
    assert_int_equal(scene.stack->end, PTAP_STACK_DEFERRED);
    assert_int_equal(scene.stack->cookie, 77);

    const uint64_t ips[] = {inside("plain", "main"), inside("plain", "_start")};
    const struct ptap_record record = {PTAP_RECORD_CALLCHAIN_DEFERRED, .pid = PID, .tid = PID,
                                       .as.deferred = &(struct ptap_deferred){77, 2, ips}};
    assert_string_equal(fold_record(&record), "_start;main");
    assert_int_equal(scene.stack->cookie, 77);
}

TEST(a_guests_addresses_are_not_named_by_the_hosts_mappings)
{
    const uint64_t address = inside("plain", "main");
    assert_contains(fold_chain(PID, WORDS((uint64_t)PERF_CONTEXT_GUEST_USER, address)),
                    "[unknown]");
}

TEST(only_modules_that_a_callchain_touched_are_listed_with_their_build_ids)
{
    const struct ptap_sample sample = {.ip = inside("plain", "main")};
    const struct ptap_record record = sample_record(PID, &sample);
    const uint64_t *words;
    size_t count;
    feed_mapping(PID, 0x1000, 0x1000, 0, program("gold"));
    assert_ok(ptap_stacks_callchain(scene.stacks, &record, &words, &count, &error));
    const struct ptap_module *module = ptap_stacks_module(scene.stacks, 0);
    require(module && module->build_id_size == 20);
    assert_string_equal(module->path, program("plain"));
    assert_contains(
        shell(format("readelf -n %s | grep 'Build ID'", module->path)),
        format("ID: %02x%02x%02x", module->build_id[0], module->build_id[1], module->build_id[2]));
    assert_null(ptap_stacks_module(scene.stacks, 1));
}

TEST(wrong_arguments_are_refused)
{
    const struct ptap_frame *frame;
    struct ptap_stacks *other;
    struct ptap_stacks_options options = {sizeof options, .sysroot = "absent"};
    assert_fails(ptap_stacks_frame(scene.stacks, 0, &frame, &error), ERANGE,
                 PTAP_REASON_INVALID_ARGUMENT, "frame 0");
    assert_fails(ptap_stacks_unwind(scene.stacks, &(struct ptap_record){PERF_RECORD_COMM},
                                    &scene.stack, &error),
                 EINVAL, PTAP_REASON_INVALID_ARGUMENT, "no stack");
    assert_fails(ptap_stacks_open(&other, &options, &error), ENOENT, PTAP_REASON_SYSTEM,
                 "absent as the sysroot");
    assert_null(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_return_address_is_named_by_the_call_before_it),
        SCENE_TEST(a_chain_that_ends_in_code_without_a_frame_pointer_is_cut),
        SCENE_TEST(a_chain_that_reaches_the_entry_point_is_whole),
        SCENE_TEST(a_chain_as_deep_as_the_kernel_goes_is_cut),
        SCENE_TEST(the_mark_of_a_cut_is_an_address_to_perf_and_no_frame_to_us),
        SCENE_TEST(a_sample_without_a_chain_has_its_address_alone),
        SCENE_TEST(deferred_frames_come_under_the_samples_cookie),
        SCENE_TEST(a_guests_addresses_are_not_named_by_the_hosts_mappings),
        SCENE_TEST(only_modules_that_a_callchain_touched_are_listed_with_their_build_ids),
        SCENE_TEST(wrong_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
