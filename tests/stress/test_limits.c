/* The limits that take a while to reach. tests/file/read/test_limits.c has the others. */
#include "file/flood.h"

#define FOLDED PTAP_PROFILE_FOLDED

enum { ENDLESS = 1 << 30, SHORT_STACKS = 3200000, USUAL_STACKS = 1800000 };

static const char over_budget[] = "more than the limit of 640 MiB";

TEST(too_many_mappings_are_refused)
{
    assert_limit(profile_flood(FLOOD({flood_mapping, LIMIT_MAPPINGS}), FOLDED),
                 "more than 4194304 mappings");
}

TEST(too_many_addresses_are_refused)
{
    assert_limit(profile_flood(FLOOD({flood_addresses, ENDLESS}), FOLDED),
                 "more than 4194304 distinct addresses");
}

static void named_sample(struct made *made, uint64_t index)
{
    flood_thread_name(made, index);
    flood_short_stack(made, 0);
}

TEST(too_many_names_are_refused)
{
    assert_limit(unwind_flood(FLOOD({flood_thread_name, ENDLESS})), "limit of 512 MiB");
    assert_limit(profile_flood(FLOOD({named_sample, ENDLESS}), FOLDED), "MiB");
}

static void new_function(struct made *made, uint64_t index)
{
    flood_sample(made, MADE_PID, 0, 1);
    put_u64(&made->bytes, FLOOD_CODE + index);
}

/* Stacks share their outer frames, so this one differs in the outermost. */
static void deep_stack(struct made *made, uint64_t index)
{
    flood_sample(made, MADE_PID, 0, LIMIT_STACK_DEPTH);
    for (size_t i = 1; i <= LIMIT_STACK_DEPTH; i++)
        put_u64(&made->bytes, FLOOD_CODE + 1 + (i == LIMIT_STACK_DEPTH ? index : 0));
}

/* All the stacks that flood_short_stack can make fit within the limit. */
static void brief_stack(struct made *made, uint64_t index)
{
    enum { DEPTH = 3, BITS = 10 };
    flood_sample(made, MADE_PID, 0, DEPTH);
    for (size_t i = 0; i < DEPTH; i++, index >>= BITS)
        put_u64(&made->bytes, FLOOD_CODE + 1 + index % (1 << BITS) * 2);
}

TEST(too_many_distinct_stacks_are_refused)
{
    const struct wave waves[] = {{brief_stack, ENDLESS},
                                 {flood_usual_stack, 1 << 22},
                                 {deep_stack, ENDLESS},
                                 {new_function, 1 << 22}};
    for (size_t i = 0; i < COUNT_OF(waves); i++)
        assert_limit(profile_flood(FLOOD(waves[i]), FOLDED), over_budget);
}

static void sample_of_new_process(struct made *made, uint64_t index)
{
    flood_sample(made, (uint32_t)index, 0, 0);
}

TEST(too_many_lanes_of_a_trace_are_refused)
{
    assert_limit(profile_flood(FLOOD({sample_of_new_process, ENDLESS}), PTAP_PROFILE_TRACE_EVENTS),
                 over_budget);
}

TEST(a_profile_just_within_the_limit_can_be_written)
{
    const enum ptap_profile_format formats[] = {PTAP_PROFILE_FLAMEGRAPH, PTAP_PROFILE_PPROF};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_int_equal(
            profile_flood(FLOOD({flood_short_stack, SHORT_STACKS}), formats[i]).samples,
            SHORT_STACKS);
    assert_int_equal(
        profile_flood(FLOOD({flood_usual_stack, USUAL_STACKS}), PTAP_PROFILE_FLAMEGRAPH).samples,
        USUAL_STACKS);
    assert_limit(profile_flood(FLOOD({flood_short_stack, SHORT_STACKS}), PTAP_PROFILE_REPORT),
                 "1048576 callers");
}

static void widest_window(struct made *made, __attribute__((unused)) uint64_t index)
{
    make_header(made, PTAP_RECORD_COMPRESSED, 8 + 6);
    put_bytes(&made->bytes, "\x28\xb5\x2f\xfd", 5);
    make_integer(made, 1, (LIMIT_ZSTD_WINDOW_LOG - 10) << 3);
}

static void assert_no_room(const struct wave *waves)
{
    assert_limit(profile_flood(waves, FOLDED), "MiB");
}

TEST(the_limits_together_fit_under_the_cap)
{
    enum { WITH_IDS = LIMIT_IDS / FLOOD_WORDS };
    const struct wave ids = {flood_ids, WITH_IDS}, window = {widest_window, 1},
                      events = {flood_event, LIMIT_EVENTS - 1 - WITH_IDS},
                      header = {flood_event_name, LIMIT_HEADER_SIZE / FLOOD_NAME_SIZE * 2 / 3},
                      threads = {flood_process, LIMIT_THREADS - 1},
                      mappings = {flood_mapping, LIMIT_MAPPINGS / 2},
                      modules = {flood_module, LIMIT_MODULES / 2},
                      addresses = {flood_addresses, ENDLESS}, stacks = {brief_stack, ENDLESS};
    assert_int_equal(read_flood(FLOOD(window, header, events, ids)).limit.code, 0);
    assert_no_room(FLOOD(window, header, events, ids, threads, mappings, modules, stacks));
    assert_no_room(FLOOD(modules, mappings, threads, window, ids, header, events, stacks));
    assert_no_room(FLOOD(threads, mappings, addresses));
    assert_no_room(FLOOD(window, header, stacks));
    assert_no_room(FLOOD({flood_short_stack, SHORT_STACKS}, window, ids, threads));
}

static void long_earlier_sample(struct made *made, uint64_t index)
{
    flood_sample(made, MADE_PID, ENDLESS - index, FLOOD_WORDS);
    put_bytes(&made->bytes, NULL, FLOOD_WORDS * sizeof(uint64_t));
}

static void earlier_sample(struct made *made, uint64_t index)
{
    flood_sample(made, MADE_PID, ENDLESS - index, 0);
}

TEST(more_records_than_the_cap_holds_are_put_in_time_order)
{
    enum { SAMPLES = 17000 };
    assert_int_equal(read_flood(FLOOD({long_earlier_sample, SAMPLES})).samples, SAMPLES);
}

/* Caches make a large run slower by the item, but never as much as a square would. */
TEST(below_the_limits_time_is_not_quadratic)
{
    enum { FACTOR = 32, MOST_SLOWING = 8 };
    const struct wave waves[] = {
        {flood_event, LIMIT_EVENTS - 1},
        {flood_ids, LIMIT_IDS / FLOOD_WORDS},
        {flood_process, LIMIT_THREADS - 1},
        {flood_mapping, LIMIT_MAPPINGS - 1},
        {flood_module, LIMIT_MODULES * 7 / 8},
        {flood_addresses, LIMIT_FRAMES / FLOOD_WORDS / 2},
        {flood_thread_name, 4096},
        {flood_usual_stack, USUAL_STACKS / 2},
        {earlier_sample, 16 * (uint64_t)LIMIT_ORDER_RUNS},
        {new_function, 1 << 19},
    };
    for (size_t i = 0; i < COUNT_OF(waves); i++) {
        const struct outcome few =
            profile_flood(FLOOD({waves[i].make, waves[i].count / FACTOR}), FOLDED);
        const struct outcome many = profile_flood(FLOOD(waves[i]), FOLDED);
        print_message("wave %zu: %.3f s, and %.3f s for %d times as much\n", i, few.seconds,
                      many.seconds, FACTOR);
        assert_string_equal(many.limit.message, "");
        assert_true(many.seconds < few.seconds * FACTOR * MOST_SLOWING);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_many_mappings_are_refused),
        cmocka_unit_test(too_many_addresses_are_refused),
        cmocka_unit_test(too_many_names_are_refused),
        cmocka_unit_test(too_many_distinct_stacks_are_refused),
        cmocka_unit_test(too_many_lanes_of_a_trace_are_refused),
        cmocka_unit_test(a_profile_just_within_the_limit_can_be_written),
        cmocka_unit_test(the_limits_together_fit_under_the_cap),
        cmocka_unit_test(more_records_than_the_cap_holds_are_put_in_time_order),
        cmocka_unit_test(below_the_limits_time_is_not_quadratic),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
