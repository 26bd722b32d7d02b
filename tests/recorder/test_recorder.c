#include "support/fake.h"
#include "support/test.h"
#include "support/work.h"

#include <fcntl.h>
#include <perftap/recorder.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct ptap_recorder *recorder;
static struct ptap_writer_options writer = {.size = sizeof writer, .flags = PTAP_WRITER_USE_FD};
static struct ptap_sampler_options sampler;
static struct ptap_recorder_options options;

/* Each test records every page fault of this process, with its address, to a file in memory. */
static int set_up(__attribute__((unused)) void **state)
{
    writer.fd = memfd_create("recording", MFD_CLOEXEC);
    sampler = (struct ptap_sampler_options){
        .size = sizeof sampler, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR};
    options = (struct ptap_recorder_options){.size = sizeof options,
                                             .call_graph = PTAP_CALL_GRAPH_FP,
                                             .events = "page-faults:u",
                                             .sampler = &sampler,
                                             .writer = &writer};
    return writer.fd < 0;
}

static int tear_down(void **state)
{
    ptap_recorder_close(recorder);
    recorder = NULL;
    close(writer.fd);
    return fake_reset(state);
}

static void start(void)
{
    assert_ok(ptap_recorder_open(&recorder, "memory", &options, &error));
    assert_ok(ptap_recorder_start(recorder, &error));
}

struct contents {
    uint64_t samples, in_pages;
};

/* Reads the recording as it is stored, which has to be in time order. */
static struct contents read_back(int fd, struct pages pages)
{
    const struct ptap_reader_options reading = {sizeof reading, PTAP_READER_USE_FD, fd};
    struct ptap_reader *reader;
    lseek(fd, 0, SEEK_SET);
    assert_ok(ptap_reader_open(&reader, "memory", &reading, &error));
    struct contents contents = {0};
    const struct ptap_record *record;
    int result;
    for (uint64_t time = 0; (result = ptap_reader_next(reader, &record, &error)) > 0;) {
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        assert_true(record->time >= time);
        assert_false(record->fields & PERF_SAMPLE_STACK_USER);
        time = record->time;
        contents.samples++;
        contents.in_pages +=
            record->as.sample->addr - (uintptr_t)pages.start < pages.count * pages.page_size;
    }
    assert_ok(result);
    ptap_reader_close(reader);
    return contents;
}

static struct contents finish(struct pages pages)
{
    assert_ok(ptap_recorder_finish(recorder, &error));
    const struct contents contents = read_back(writer.fd, pages);
    assert_int_equal(ptap_recorder_totals(recorder)->samples, contents.samples);
    pages_unmap(pages);
    return contents;
}

static void await_the_end(void)
{
    struct pollfd ended = {ptap_recorder_fd(recorder), POLLIN};
    assert_int_equal(poll(&ended, 1, 60000), 1);
}

static void *touch(void *pages)
{
    pages_touch(*(struct pages *)pages);
    return NULL;
}

TEST(a_process_records_all_its_threads_in_time_order)
{
    const size_t descriptors = count_open_descriptors();
    const struct pages pages = pages_map(2000);
    struct pages halves[] = {{pages.start, 1000, pages.page_size},
                             {pages.start + 1000 * pages.page_size, 1000, pages.page_size}};
    start();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, touch, &halves[0]), 0);
    touch(&halves[1]);
    pthread_join(thread, NULL);
    assert_int_equal(finish(pages).in_pages, 2000);
    assert_int_equal(ptap_recorder_totals(recorder)->size, lseek(writer.fd, 0, SEEK_END));
    ptap_recorder_close(recorder);
    recorder = NULL;
    assert_int_equal(count_open_descriptors(), descriptors);
    assert_int_equal(count_perf_mappings(), 0);
}

TEST(a_pause_takes_effect_at_once_and_loses_nothing)
{
    const struct pages pages = pages_map(700);
    options.delay = UINT64_MAX;
    start();
    assert_true(ptap_recorder_totals(recorder)->paused);
    pages_touch((struct pages){pages.start, 100, pages.page_size});
    assert_ok(ptap_recorder_pause(recorder, false, &error));
    pages_touch((struct pages){pages.start, 300, pages.page_size});
    assert_ok(ptap_recorder_pause(recorder, true, &error));
    pages_touch(pages);
    assert_int_equal(finish(pages).in_pages, 200);
    assert_int_equal(ptap_recorder_totals(recorder)->lost, 0);
}

TEST(a_sample_limit_is_exact)
{
    const struct pages pages = pages_map(500);
    options.sample_limit = 123;
    start();
    pages_touch(pages);
    await_the_end();
    assert_int_equal(finish(pages).samples, 123);
}

TEST(nothing_is_sampled_after_the_duration)
{
    const struct pages pages = pages_map(10);
    options.duration = 1000000;
    start();
    await_the_end();
    pages_touch(pages);
    assert_int_equal(finish(pages).in_pages, 0);
}

static void *copy_pipe(void *context)
{
    const int *fds = context;
    char bytes[4096];
    for (ssize_t size; (size = read(fds[0], bytes, sizeof bytes)) > 0;)
        if (write(fds[1], bytes, (size_t)size) != size)
            break;
    return NULL;
}

TEST(the_rings_are_emptied_while_writing_is_stuck)
{
    enum { ROUNDS = 10, PAGES_A_ROUND = 500 };
    const struct pages pages = pages_map((size_t)ROUNDS * PAGES_A_ROUND);
    int ends[2];
    assert_ok(pipe2(ends, O_CLOEXEC));
    int copied[] = {ends[0], writer.fd};
    fcntl(ends[1], F_SETPIPE_SZ, 4096);
    writer.fd = ends[1];
    options.call_graph = PTAP_CALL_GRAPH_NONE;
    sampler.ring_size = 128 << 10;
    start();
    /* The first rest outlasts a flush, which fills the pipe. A ring holds half of the rounds. */
    for (size_t round = 1; round <= ROUNDS; round++) {
        pages_touch((struct pages){pages.start, round * PAGES_A_ROUND, pages.page_size});
        usleep(round == 1 ? 700000 : 50000);
    }
    pthread_t copier;
    assert_int_equal(pthread_create(&copier, NULL, copy_pipe, copied), 0);
    assert_ok(ptap_recorder_finish(recorder, &error));
    close(ends[1]);
    pthread_join(copier, NULL);
    close(ends[0]);
    writer.fd = copied[1];
    assert_int_equal(read_back(writer.fd, pages).in_pages, pages.count);
    pages_unmap(pages);
}

TEST(a_failed_write_ends_the_recording_and_comes_back_from_the_finish)
{
    close(writer.fd);
    writer.fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    start();
    await_the_end();
    assert_int_equal(ptap_recorder_finish(recorder, &error), -ENOSPC);
    assert_contains(error.message, "memory");
}

TEST(a_forked_child_leaves_the_recording_alone)
{
    const struct pages pages = pages_map(50);
    const size_t descriptors = count_open_descriptors();
    start();
    const pid_t child = fork();
    if (child == 0) {
        const int result = ptap_recorder_finish(recorder, NULL);
        ptap_recorder_close(recorder);
        /* One may be a file that a thread of the parent was reading at that moment. */
        _exit(result != -EINVAL || count_open_descriptors() > descriptors + 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    pages_touch(pages);
    assert_int_equal(finish(pages).in_pages, 50);
}

static bool asked_for_build_ids;

static int note_build_ids(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                          unsigned long flags)
{
    asked_for_build_ids |= ptap_attr_get(attr, PTAP_ATTR_BUILD_ID) != 0;
    return real_open_event(attr, pid, cpu, group_fd, flags);
}

TEST(build_ids_are_not_asked_of_a_kernel_that_may_flag_them_in_other_tools_records)
{
    need_linux(5, 12);
    static const char *const releases[] = {
        "5.15.0-91-generic", "6.1.0-50-amd64", "6.19.2", "7.2.9", "7.3.0", "7.10.1", "10.0.0"};
    fake_open_event(note_build_ids);
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++) {
        fake_file("/proc/sys/kernel/osrelease", releases[i]);
        asked_for_build_ids = false;
        assert_ok(ptap_recorder_open(&recorder, "memory", &options, &error));
        assert_int_equal(asked_for_build_ids, i >= 4);
        ptap_recorder_close(recorder);
        recorder = NULL;
    }
}

TEST(the_defaults_work_on_a_kernel_without_build_ids)
{
    fake_file("/proc/sys/kernel/osrelease", "5.10.0");
    options = (struct ptap_recorder_options){.size = sizeof options, .writer = &writer};
    start();
    const struct perf_event_attr *attr = ptap_recorder_event(recorder, 0)->attr;
    assert_true(attr->freq && attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    assert_true(attr->type == PERF_TYPE_HARDWARE || ptap_recorder_note(recorder, 0));
    finish(pages_map(1));
}

TEST(misuse_is_refused)
{
    sampler.flags = PTAP_SAMPLER_OVERWRITE;
    assert_fails(ptap_recorder_open(&recorder, "memory", &options, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "no flag");
    sampler.flags = 0;
    options.events = "cs/overwrite/";
    assert_fails(ptap_recorder_open(&recorder, "memory", &options, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "overwrites its ring");
    options.events = "dummy:u";
    start();
    assert_fails(ptap_recorder_start(recorder, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "has started");
    assert_ok(ptap_recorder_finish(recorder, &error));
    assert_int_equal(ptap_recorder_note(recorder, 0)->reason, PTAP_REASON_NO_SAMPLES);
    assert_fails(ptap_recorder_pause(recorder, true, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "finished");
}

#define RECORDER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECORDER_TEST(a_process_records_all_its_threads_in_time_order),
        RECORDER_TEST(a_pause_takes_effect_at_once_and_loses_nothing),
        RECORDER_TEST(a_sample_limit_is_exact),
        RECORDER_TEST(nothing_is_sampled_after_the_duration),
        RECORDER_TEST(the_rings_are_emptied_while_writing_is_stuck),
        RECORDER_TEST(a_failed_write_ends_the_recording_and_comes_back_from_the_finish),
        RECORDER_TEST(a_forked_child_leaves_the_recording_alone),
        RECORDER_TEST(
            build_ids_are_not_asked_of_a_kernel_that_may_flag_them_in_other_tools_records),
        RECORDER_TEST(the_defaults_work_on_a_kernel_without_build_ids),
        RECORDER_TEST(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
