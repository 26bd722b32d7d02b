/* The C++ header, linked with libperftap alone. */
#include "cxx/cxx.hpp"

#include <filesystem>
#include <sys/wait.h>

using namespace std::chrono_literals;

enum { PAGES = 500, STRAYS = 100 };

static_assert(!std::is_copy_constructible_v<perftap::counters>);
static_assert(std::is_nothrow_move_constructible_v<perftap::sampler>);
static_assert(std::is_convertible_v<std::filesystem::path, perftap::text>);
static_assert(std::is_nothrow_copy_constructible_v<perftap::error>);

TEST(counts_are_found_by_name_and_carry_their_state_through_arithmetic)
{
    const size_t descriptors = count_open_descriptors();
    {
        perftap::counters first(std::string("task-clock:u,page-faults:u"));
        perftap::counters counters = std::move(first);
        counters.start();
        const ptap_count before = counters["page-faults"];
        cause_page_faults(PAGES);
        counters.stop();
        const ptap_count faults = counters["page-faults"] - before;
        assert_in_range(faults.value, PAGES, PAGES + STRAYS);
        const ptap_value ratio = (faults + faults) / faults;
        require(ratio.value == 2 && ratio.state == PTAP_COUNT_EXACT);
        require(counters.lap().at(1).value >= PAGES && counters.read().at(1).value == 0);
        assert_contains(error_of([&] { counters["cycles"]; }).what(), "cycles");
    }
    assert_int_equal(count_open_descriptors(), descriptors);
}

TEST(a_failure_is_thrown_with_its_cause_and_place)
{
    const perftap::error thrown = error_of([] { perftap::counters("cs,page-fualts"); });
    assert_contains(thrown.what(), "did you mean 'page-faults'");
    require(thrown.code() == std::errc::no_such_file_or_directory);
    assert_int_equal(thrown.reason(), PTAP_REASON_UNKNOWN_EVENT);
    assert_int_equal(thrown.offset(), 3);
}

TEST(metrics_add_their_events_and_count_a_command)
{
    perftap::events events;
    const perftap::metrics metrics("twice = 2 * page-faults:u", events);
    perftap::command command({"sh", "-c", "exit 3"});
    perftap::counters counters(events, command);
    require(!command.wait_for(0ms));
    command.start();
    const int status = command.wait();
    assert_int_equal(WEXITSTATUS(status), 3);
    const std::vector<ptap_count> counts = counters.read();
    require(counts.at(0).value > 0);
    require(metrics.evaluate(counts).at(0).value == 2 * static_cast<double>(counts[0].value));
    assert_string_equal(metrics.name(0), "twice");
}

TEST(a_region_ends_with_its_scope_whichever_way_that_is_left)
{
    perftap::regions regions("page-faults:u");
    try {
        perftap::region outer(regions, "outer");
        outer.set_iterations(7);
        regions.measure("inner", PAGES, [] { cause_page_faults(PAGES); });
        throw std::runtime_error("out");
    } catch (const std::runtime_error &) {
        require(*regions.measure("after", 1, [] { return std::make_unique<int>(42); }) == 42);
    }
    const std::string_view name = std::string_view("afterwards").substr(0, 5);
    std::thread([&] { const perftap::region scope(regions, name); }).join();
    std::string word = "moved";
    require(regions.measure(name, 1, [&]() -> std::string && { return std::move(word); }) ==
            "moved");

    const std::vector<const ptap_region *> all = regions.collect();
    assert_int_equal(all.size(), 3);
    require(all[0]->iterations == 7 && all[1]->parent == all[0]);
    assert_in_range(all[1]->counts[regions.index_of("page-faults")].value, PAGES, PAGES + STRAYS);
    require(!all[2]->parent && all[2]->calls == 3);
}

TEST(a_loop_gives_each_sample_and_a_copy_outlasts_the_sampler)
{
    const pages memory = pages_map(PAGES);
    std::vector<perftap::record> kept;
    {
        ptap_sampler_options options = {};
        options.sample_period = 1;
        options.sample_type = PERF_SAMPLE_ADDR;
        perftap::sampler sampler("page-faults:u", {}, options);
        sampler.start();
        pages_touch(memory);
        sampler.stop();
        for (const ptap_record &record : sampler)
            if (record.as.sample->addr - reinterpret_cast<uintptr_t>(memory.start) <
                PAGES * memory.page_size)
                kept.emplace_back(record);
        assert_int_equal(sampler.totals().samples, sampler.totals().count);
        sampler.wake();
        const perftap::sampled_records rest = sampler.records_until_end();
        require(rest.begin() == rest.end());
    }
    assert_int_equal(kept.size(), PAGES);
    for (size_t i = 0; i < PAGES; i++)
        assert_int_equal(kept[i]->as.sample->addr,
                         reinterpret_cast<uintptr_t>(memory.start + i * memory.page_size));
    pages_unmap(memory);
}

TEST(a_loop_until_the_end_waits_for_the_target)
{
    perftap::command command({"sh", "-c", "sleep 0.05; true"});
    ptap_sampler_options options = {};
    options.side_band = PTAP_SIDE_BAND_TASKS;
    perftap::sampler sampler("page-faults:u", command, options);
    command.start();
    const perftap::sampled_records records = sampler.records_until_end();
    const auto is_exit = [](const ptap_record &record) { return record.type == PERF_RECORD_EXIT; };
    assert_int_equal(std::count_if(records.begin(), records.end(), is_exit), 2);
    assert_int_equal(command.wait(), 0);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_found_by_name_and_carry_their_state_through_arithmetic),
        cmocka_unit_test(a_failure_is_thrown_with_its_cause_and_place),
        cmocka_unit_test(metrics_add_their_events_and_count_a_command),
        cmocka_unit_test(a_region_ends_with_its_scope_whichever_way_that_is_left),
        cmocka_unit_test(a_loop_gives_each_sample_and_a_copy_outlasts_the_sampler),
        cmocka_unit_test(a_loop_until_the_end_waits_for_the_target),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
