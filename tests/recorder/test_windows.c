#include "support/test.h"
#include "support/work.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <perftap/profile.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/perftap-windows-XXXXXX";
static struct ptap_recorder *recorder;
static struct ptap_sampler_options sampler;
static struct ptap_recorder_options options;
static struct ptap_window_options windows;

static struct {
    _Atomic uint64_t count, samples, lost, last_end, gaps;
} heard;

static void hear(const struct ptap_window *window, __attribute__((unused)) void *context)
{
    heard.gaps += window->failure || window->number != heard.count + 1 ||
                  (heard.count > 0 && window->start_time != heard.last_end);
    heard.last_end = window->end_time;
    heard.samples += window->samples;
    heard.lost += window->lost;
    heard.count++;
}

/* Each test records every page fault of this process, with its address. */
static int set_up(__attribute__((unused)) void **state)
{
    memset(&heard, 0, sizeof heard);
    sampler = (struct ptap_sampler_options){
        .size = sizeof sampler, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR};
    options = (struct ptap_recorder_options){.size = sizeof options,
                                             .call_graph = PTAP_CALL_GRAPH_FP,
                                             .events = "page-faults:u",
                                             .sampler = &sampler};
    windows = (struct ptap_window_options){
        .size = sizeof windows, .length = UINT64_C(86400000000000), .listener = hear};
    memset(folder + strlen(folder) - 6, 'X', 6);
    return !mkdtemp(folder);
}

static int tear_down(__attribute__((unused)) void **state)
{
    ptap_recorder_close(recorder);
    recorder = NULL;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    return !listing || closedir(listing) || rmdir(folder);
}

static void start(void)
{
    assert_ok(ptap_recorder_open_windows(&recorder, folder, &options, &windows, &error));
    assert_ok(ptap_recorder_start(recorder, &error));
}

static void cut_and_wait(void)
{
    const uint64_t before = heard.count;
    assert_ok(ptap_recorder_end_window(recorder, &error));
    while (heard.count == before)
        poll(NULL, 0, 5);
}

static void touch_part(struct pages pages, size_t first, size_t count)
{
    pages_touch((struct pages){pages.start + first * pages.page_size, count, pages.page_size});
}

/* Adds each sample in the pages to the count of its page, and returns how many windows had some. */
static size_t count_touches(struct pages pages, uint8_t *touches)
{
    struct ptap_series *series;
    assert_ok(ptap_series_open(&series, (const char *const[]){folder, NULL}, 0, 0, &error));
    size_t with_touches = 0;
    const struct ptap_series_member *member;
    for (size_t i = 0; (member = ptap_series_at(series, i)); i++) {
        struct ptap_reader *reader;
        assert_ok(ptap_reader_open(&reader, member->path, NULL, &error));
        bool has_touches = false;
        for (const struct ptap_record *record; ptap_reader_next(reader, &record, &error) > 0;) {
            const uint64_t page =
                record->type == PERF_RECORD_SAMPLE
                    ? (record->as.sample->addr - (uintptr_t)pages.start) / pages.page_size
                    : UINT64_MAX;
            if (page < pages.count)
                has_touches = ++touches[page];
        }
        assert_null(ptap_reader_note(reader, 0));
        ptap_reader_close(reader);
        with_touches += has_touches;
    }
    ptap_series_close(series);
    return with_touches;
}

TEST(a_counted_event_adds_up_across_a_hundred_windows)
{
    enum { PAGES = 40000 };
    static uint8_t touches[PAGES];
    const struct pages pages = pages_map(PAGES);
    windows.length = 10000000;
    start();
    size_t touched = 0;
    for (; touched < PAGES / 10 || (heard.count < 100 && touched < PAGES); touched += 4) {
        touch_part(pages, touched, 4);
        usleep(1000);
    }
    assert_ok(ptap_recorder_finish(recorder, &error));
    assert_int_equal(heard.lost + heard.gaps, 0);
    assert_int_equal(heard.samples, ptap_recorder_totals(recorder)->samples);
    assert_true(count_touches(pages, touches) >= 50);
    for (size_t page = 0; page < PAGES; page++)
        assert_int_equal(touches[page], page < touched);
    pages_unmap(pages);
}

static atomic_bool is_stuck;

static void hear_late(const struct ptap_window *window, void *context)
{
    while (is_stuck)
        poll(NULL, 0, 5);
    hear(window, context);
}

TEST(windows_that_cannot_be_written_in_time_grow_longer_and_lose_nothing)
{
    enum { PAGES = 100 };
    uint8_t touches[PAGES] = {0};
    const struct pages pages = pages_map(PAGES);
    windows.length = 10000000;
    windows.listener = hear_late;
    is_stuck = true;
    start();
    for (size_t page = 0; page < PAGES; page++) {
        touch_part(pages, page, 1);
        usleep(10000);
    }
    is_stuck = false;
    assert_ok(ptap_recorder_finish(recorder, &error));
    assert_int_equal(heard.lost + heard.gaps, 0);
    assert_true(count_touches(pages, touches) <= 32);
    for (size_t page = 0; page < PAGES; page++)
        assert_int_equal(touches[page], 1);
    pages_unmap(pages);
}

static uint64_t count_samples(const char *label, const char *thread_name)
{
    const struct ptap_profile_options filter = {.size = sizeof filter,
                                                .focus = "pages_touch",
                                                .thread_names = thread_name,
                                                .labels = (const char *const[]){label, NULL}};
    struct ptap_profile *profile;
    assert_ok(ptap_profile_open(&profile, folder, &filter, &error));
    uint64_t samples = 0;
    const struct ptap_profiled_stack *stack;
    for (size_t i = 0; ptap_profile_stack(profile, i, &stack, &error) > 0; i++)
        samples += stack->samples;
    ptap_profile_close(profile);
    return samples;
}

TEST(a_label_holds_from_the_call_on_and_across_windows)
{
    const struct pages pages = pages_map(1000);
    touch_part(pages, 0, 1);
    start();
    touch_part(pages, 1, 10);
    assert_ok(ptap_recorder_label(recorder, "phase", "load\n1", &error));
    touch_part(pages, 100, 20);
    cut_and_wait();
    touch_part(pages, 200, 30);
    assert_ok(ptap_recorder_label(recorder, "phase", "serve", &error));
    touch_part(pages, 300, 100);
    assert_ok(ptap_recorder_label(recorder, "phase", NULL, &error));
    touch_part(pages, 400, 400);
    assert_ok(ptap_recorder_finish(recorder, &error));
    assert_int_equal(count_samples("phase=load\n1", NULL), 50);
    assert_int_equal(count_samples("phase=serve", NULL), 100);
    assert_int_equal(count_samples("phase=*", NULL), 150);
    assert_int_equal(count_samples(NULL, NULL), 560);
    pages_unmap(pages);
}

TEST(bad_labels_and_options_are_refused)
{
    const enum ptap_reason invalid = PTAP_REASON_INVALID_ARGUMENT;
    static char value[2000];
    memset(value, 'x', sizeof value - 1);
    start();
    assert_fails(ptap_recorder_label(recorder, "a=b", "c", &error), EINVAL, invalid, "cannot name");
    assert_fails(ptap_recorder_label(recorder, "__name__", "c", &error), EINVAL, invalid, "__");
    assert_fails(ptap_recorder_label(recorder, "pid", "c", &error), EINVAL, invalid, "its own");
    assert_fails(ptap_recorder_label(NULL, "a", value, &error), E2BIG, PTAP_REASON_LIMIT, "longer");
    struct ptap_recorder *other;
    assert_fails(ptap_recorder_open_windows(&other, folder, NULL, NULL, &error), EBUSY, invalid,
                 "another recorder");
    windows.length = 1;
    assert_fails(ptap_recorder_open_windows(&other, folder, NULL, &windows, &error), EINVAL,
                 invalid, "from 10 ms");
}

/* As short-lived programs do, it maps files that are never seen again. */
static void map_strangers(size_t count)
{
    static unsigned serial;
    for (size_t i = 0; i < count; i++) {
        char name[200];
        snprintf(name, sizeof name, "%0190u", serial++);
        const int fd = memfd_create(name, MFD_CLOEXEC);
        void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
        require(code != MAP_FAILED);
        munmap(code, 4096);
        close(fd);
    }
}

TEST(what_has_gone_is_forgotten_and_what_lives_keeps_its_names)
{
    enum { ROUNDS = 8, FILES_A_ROUND = 4000 }; /* Each takes more than 400 bytes to remember. */
    const struct pages pages = pages_map(101);
    touch_part(pages, 0, 1);
    prctl(PR_SET_NAME, "lasting");
    start();
    size_t used[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        map_strangers(FILES_A_ROUND);
        cut_and_wait();
        cut_and_wait();
        used[round] = mallinfo2().uordblks;
    }
    assert_true(used[ROUNDS - 1] < used[1] + (4 << 20));
    touch_part(pages, 1, 100);
    assert_ok(ptap_recorder_finish(recorder, &error));
    assert_int_equal(count_samples(NULL, "lasting"), 100);
    pages_unmap(pages);
}

/* Of the folder itself, and of the files in it. */
static int count_descriptors_in_folder(void)
{
    int count = 0;
    for (int fd = 0; fd < 4096; fd++) {
        char link[32], path[sizeof folder] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        count += readlink(link, path, sizeof path - 1) > 0 && strcmp(path, folder) == 0;
    }
    return count;
}

/* It would otherwise keep a window's space on the disk after that has been removed. */
TEST(a_forked_child_releases_the_folder_and_the_present_window)
{
    start();
    cut_and_wait();
    /* The next window is under way once its file has its name. */
    for (size_t named = 0; named < 2; poll(NULL, 0, 5)) {
        DIR *listing = opendir(folder);
        require(listing);
        named = 0;
        for (const struct dirent *entry; (entry = readdir(listing));)
            named += entry->d_name[0] != '.';
        closedir(listing);
    }
    assert_int_equal(count_descriptors_in_folder(), 2);
    const pid_t child = fork();
    if (child == 0) {
        ptap_recorder_close(recorder);
        _exit(count_descriptors_in_folder());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(ptap_recorder_finish(recorder, &error));
    assert_true(heard.count == 2 && heard.gaps == 0);
}

#define with_folder(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        with_folder(a_counted_event_adds_up_across_a_hundred_windows),
        with_folder(windows_that_cannot_be_written_in_time_grow_longer_and_lose_nothing),
        with_folder(a_label_holds_from_the_call_on_and_across_windows),
        with_folder(bad_labels_and_options_are_refused),
        with_folder(what_has_gone_is_forgotten_and_what_lives_keeps_its_names),
        with_folder(a_forked_child_releases_the_folder_and_the_present_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
