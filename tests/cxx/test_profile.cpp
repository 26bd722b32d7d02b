/* The parts of the C++ header that need libperftap-profile. */
#include "cxx/cxx.hpp"

#include <unistd.h>

enum { PAGES = 200 };

static ptap_recorder_options each_fault(const ptap_sampler_options &sampling)
{
    ptap_recorder_options options = {};
    options.events = "page-faults:u";
    options.call_graph = PTAP_CALL_GRAPH_FP; /* Copies of the stack could fill the ring. */
    options.sampler = &sampling;
    return options;
}

static const ptap_sampler_options sampling = {sizeof sampling, 0, 0, 0, 1};

TEST(a_recording_is_read_and_profiled)
{
    const std::string path = "/tmp/perftap-cxx-" + std::to_string(getpid()) + ".data";
    perftap::recorder recorder(path, each_fault(sampling));
    recorder.start();
    cause_page_faults(PAGES);
    recorder.finish();
    perftap::reader reader(path);
    perftap::profile profile(path);
    unlink(path.c_str());

    uint64_t samples = 0;
    for (const ptap_record &record : reader)
        samples += record.type == PERF_RECORD_SAMPLE;
    require(samples > 0 && reader.notes().empty());
    assert_int_equal(recorder.totals().samples, samples);
    assert_int_equal(profile.totals().samples, samples);
    require(error_of([&] { perftap::reader{path}; }).code() ==
            std::errc::no_such_file_or_directory);
}

TEST(a_program_profiles_itself_in_two_calls)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    perftap::profile profile = perftap::profile::start(each_fault(sampling));
    cause_page_faults(PAGES);
    profile.write(PTAP_PROFILE_FOLDED, stream);
    fclose(stream);
    assert_contains(text, "pages_touch");
    free(text);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_is_read_and_profiled),
        cmocka_unit_test(a_program_profiles_itself_in_two_calls),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
