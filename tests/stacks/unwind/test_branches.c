#include "stacks/scene.h"

static uint64_t inside(const char *function)
{
    return BASE + address_of(program("plain"), function) + 4;
}

/* `calls` has the functions from the innermost outwards, and ends in NULL. */
static const char *fold_calls(const char *const *calls, uint64_t branch_sample_type)
{
    uint64_t entries[3 * 8] = {0};
    struct ptap_branches branches = {.entries = entries};
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, program("plain"));
    for (; calls[branches.count + 1]; branches.count++) {
        entries[3 * branches.count] = inside(calls[branches.count + 1]);
        entries[3 * branches.count + 1] = inside(calls[branches.count]) - 4;
    }
    /* The kernel also follows frame pointers, which this program does not keep. */
    const uint64_t chain[] = {USER, inside(calls[0]), 0x12345};
    const struct ptap_sample sample = {
        .ip = chain[1], .callchain = chain, .callchain_count = 3, .branches = &branches};
    scene.attr.branch_sample_type = branch_sample_type;
    const struct ptap_record record = sample_record(PID, &sample);
    return fold_record(&record);
}

enum { CALL_STACK = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK };

TEST(calls_that_reach_the_entry_point_are_a_whole_stack)
{
    const char *const calls[] = {"leaf", "middle", "main", "_start", NULL};
    assert_string_equal(fold_calls(calls, CALL_STACK), "_start;main;middle;leaf");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
}

TEST(calls_whose_oldest_were_dropped_are_cut)
{
    assert_string_equal(fold_calls((const char *[]){"leaf", "middle", NULL}, CALL_STACK),
                        "middle;leaf");
    assert_int_equal(scene.stack->end, PTAP_STACK_CUT_BRANCHES);
}

TEST(other_branches_are_no_stack)
{
    assert_string_equal(
        fold_calls((const char *[]){"leaf", "middle", NULL}, PERF_SAMPLE_BRANCH_ANY),
        "[unknown]+0x12344;leaf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(calls_that_reach_the_entry_point_are_a_whole_stack),
        SCENE_TEST(calls_whose_oldest_were_dropped_are_cut),
        SCENE_TEST(other_branches_are_no_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
