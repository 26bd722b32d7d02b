#include "base/limits.h"
#include "live/counting.h"

#include <stdatomic.h>

/* The sanitizers take faults of their own for the memory that shadows ours. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
enum { SLACK = STRAY_FAULTS };
#else
enum { SLACK = 3 };
#endif

static struct ptap_regions *regions;

static void open_regions(const char *events, const char *metrics)
{
    const struct ptap_regions_options options = {.size = sizeof options, .metrics = metrics};
    assert_ok(ptap_regions_open(&regions, events, &options, &error));
}

static int close_regions(__attribute__((unused)) void **state)
{
    ptap_regions_close(regions);
    regions = NULL;
    return 0;
}

static bool fault_in(const char *name, size_t count)
{
    const struct pages pages = pages_map(count);
    const int begun = ptap_region_begin(regions, name, NULL);
    pages_touch(pages);
    const int ended = ptap_region_end(regions, count, NULL);
    pages_unmap(pages);
    return begun == 0 && ended == 0;
}

static const struct ptap_region *assert_region(size_t index, const char *name, uint64_t calls,
                                               uint64_t faults)
{
    const struct ptap_region *region = ptap_regions_at(regions, index);
    require(region);
    assert_string_equal(region->name, name);
    assert_int_equal(region->calls, calls);
    assert_int_equal(region->counts[0].state, PTAP_COUNT_EXACT);
    assert_in_range(region->counts[0].value, faults, faults + SLACK * calls);
    return region;
}

TEST(regions_nest_and_a_parent_includes_its_children)
{
    open_regions("page-faults:u", "twice = 2 * page-faults:u");
    for (int i = 0; i < 2; i++) {
        assert_ok(ptap_region_begin(regions, "outer", &error));
        require(fault_in("a", 100) && fault_in("b", 30) && fault_in("a", 50));
        assert_ok(ptap_region_end(regions, 1, &error));
    }
    require(fault_in("a", 7));
    assert_int_equal(ptap_regions_collect(regions, &error), 4);
    const struct ptap_region *outer = assert_region(0, "outer", 2, 360);
    const struct ptap_region *inner = assert_region(1, "a", 4, 300);
    require(inner->parent == outer && inner->depth == 1 && inner->iterations == 300);
    require(inner->values[0].value == 2 * (double)inner->counts[0].value);
    require(assert_region(2, "b", 2, 60)->parent == outer && !assert_region(3, "a", 1, 7)->parent);
    require(inner->elapsed > 0 && outer->elapsed >= inner->elapsed);
}

TEST(the_memory_that_new_regions_take_is_not_counted)
{
    open_regions("page-faults:u", NULL);
    assert_ok(ptap_region_begin(regions, "outer", &error));
    for (int i = 0; i < 20000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        assert_ok(ptap_region_begin(regions, name, &error));
        assert_ok(ptap_region_end(regions, 1, &error));
    }
    assert_ok(ptap_region_end(regions, 1, &error));
    assert_int_equal(ptap_regions_collect(regions, &error), 20001);
    assert_in_range(ptap_regions_at(regions, 0)->counts[0].value, 0, 30 + SLACK);
}

static void *fault_in_thread(void *done)
{
    for (int i = 0; i < 10; i++)
        if (!fault_in("work", 20))
            return NULL;
    atomic_fetch_add((atomic_int *)done, 1);
    return NULL;
}

TEST(threads_that_start_later_add_up_and_give_their_descriptors_back)
{
    enum { THREADS = 4, ROUNDS = 5 };
    open_regions("page-faults:u", NULL);
    const size_t descriptors = count_open_descriptors();
    atomic_int done = 0;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            require(pthread_create(&threads[i], NULL, fault_in_thread, &done) == 0);
        for (size_t i = 0; i < THREADS; i++) {
            assert_ok(ptap_regions_collect(regions, &error));
            require(pthread_join(threads[i], NULL) == 0);
        }
    }
    assert_int_equal(done, THREADS * ROUNDS);
    assert_int_equal(ptap_regions_collect(regions, &error), 1);
    assert_region(0, "work", 10ULL * THREADS * ROUNDS, 200ULL * THREADS * ROUNDS);
    assert_int_equal(count_open_descriptors(), descriptors);
}

static bool is_refused_in_child(__attribute__((unused)) void *unused)
{
    return ptap_region_begin(regions, "child", NULL) == -ECHILD;
}

TEST(misuse_is_refused_and_leaves_the_nesting_whole)
{
    open_regions("page-faults:u", NULL);
    assert_fails(ptap_region_end(regions, 1, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "in no region");
    assert_fails(ptap_region_begin(regions, NULL, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "NULL");
    assert_in_child(is_refused_in_child, NULL);
    for (int i = 0; i < LIMIT_REGION_DEPTH; i++)
        assert_ok(ptap_region_begin(regions, "deep", &error));
    assert_fails(ptap_region_begin(regions, "deep", &error), E2BIG, PTAP_REASON_LIMIT, "nest");
    assert_ok(ptap_region_end(regions, 1, &error));
    assert_int_equal(ptap_regions_collect(regions, &error), LIMIT_REGION_DEPTH);
    assert_int_equal(ptap_regions_at(regions, 0)->counts[0].state, PTAP_COUNT_NEVER_RAN);
    assert_region(LIMIT_REGION_DEPTH - 1, "deep", 1, 0);
}

static void assert_report_has(enum ptap_regions_format format, const char *part)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_ok(ptap_regions_write(regions, stream, format, &error));
    fclose(stream);
    assert_contains(text, part);
    free(text);
}

TEST(a_report_keeps_names_as_text_and_says_what_was_not_counted)
{
    open_regions("dummy:u,cs:u,migrations:u", "none = 1 / dummy:u");
    assert_ok(ptap_region_begin(regions, "a\"\\\n\x1b\xff", &error));
    assert_ok(ptap_region_end(regions, 1234567, &error));
    assert_report_has(PTAP_REGIONS_JSON,
                      "{\"region\":\"a\\\"\\\\\\u000a\\u001b\\\\xff\",\"path\":[");
    assert_report_has(PTAP_REGIONS_JSON, "\"cs:u\",\"value\":null,\"state\":\"unsupported\"");
    assert_report_has(PTAP_REGIONS_JSON, "\"metrics\":[{\"name\":\"none\",\"value\":null");
    assert_report_has(PTAP_REGIONS_TABLE, "\\x0a\\x1b\\xff   1,234,567 ");
    assert_report_has(PTAP_REGIONS_TABLE, "Note: cannot count cs:u, migrations:u: what happens");
    FILE *full = fopen("/dev/full", "we");
    assert_fails(ptap_regions_write(regions, full, PTAP_REGIONS_TABLE, &error), ENOSPC,
                 PTAP_REASON_SYSTEM, "cannot write");
    fclose(full);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(regions_nest_and_a_parent_includes_its_children, close_regions),
        cmocka_unit_test_teardown(the_memory_that_new_regions_take_is_not_counted, close_regions),
        cmocka_unit_test_teardown(threads_that_start_later_add_up_and_give_their_descriptors_back,
                                  close_regions),
        cmocka_unit_test_teardown(misuse_is_refused_and_leaves_the_nesting_whole, close_regions),
        cmocka_unit_test_teardown(a_report_keeps_names_as_text_and_says_what_was_not_counted,
                                  close_regions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
