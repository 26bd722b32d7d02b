/* Profiles with no file: of a recorder, and of the caller's sampler. */
#include "support/test.h"

#include <perftap/profile.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEP = 1 << 16 };

static inline __attribute__((always_inline)) void fault(size_t count)
{
    char *pages = mmap(NULL, count * STEP, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED);
    madvise(pages, count * STEP, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * STEP] = 1;
    munmap(pages, count * STEP);
}

/* A sanitizer's shadow memory would add faults of its own. */
#define EXACT __attribute__((noinline, no_sanitize("address", "thread")))

static EXACT void fault_early(void)
{
    fault(30);
}

static EXACT void fault_late(void)
{
    fault(20);
}

static uint64_t samples_in(struct ptap_profile *profile, const char *function)
{
    const struct ptap_profiled_stack *stack;
    uint64_t samples = 0;
    for (size_t i = 0; ptap_profile_stack(profile, i, &stack, &error) > 0; i++)
        if (strcmp(ptap_profile_frame(stack, stack->depth - 1)->name, function) == 0)
            samples += stack->samples;
    return samples;
}

static uint64_t samples_of_snapshot(struct ptap_profile *profile, uint32_t flags,
                                    const char *function)
{
    struct ptap_profile *snapshot;
    assert_ok(ptap_profile_snapshot(profile, &snapshot, flags, &error));
    const uint64_t samples = samples_in(snapshot, function);
    ptap_profile_close(snapshot);
    return samples;
}

static void feed(struct ptap_profile *profile, struct ptap_sampler *sampler, void (*work)(void))
{
    ptap_sampler_start(sampler);
    work();
    ptap_sampler_stop(sampler);
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, &error) > 0;)
        assert_ok(ptap_profile_feed(profile, record, &error));
}

TEST(a_sampler_feeds_a_profile_and_each_sample_is_in_one_snapshot_that_resets)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
        .side_band = PTAP_SIDE_BAND_MMAP | PTAP_SIDE_BAND_TASKS,
    };
    fault_early();
    fault_late();
    struct ptap_sampler *sampler;
    struct ptap_profile *profile, *kept;
    assert_ok(ptap_sampler_open(&sampler, "page-faults:u", &options, &error));
    assert_ok(ptap_profile_open_sampler(&profile, sampler, NULL, &error));
    feed(profile, sampler, fault_early);
    assert_int_equal(samples_of_snapshot(profile, 0, "fault_early"), 30);
    feed(profile, sampler, fault_early);
    assert_ok(ptap_profile_snapshot(profile, &kept, PTAP_SNAPSHOT_RESET, &error));
    feed(profile, sampler, fault_late);
    feed(profile, sampler, fault_early);
    assert_int_equal(samples_in(profile, "fault_early"), 30);
    assert_int_equal(samples_in(profile, "fault_late"), 20);

    struct ptap_profile *late;
    assert_int_equal(ptap_profile_snapshot(profile, &late, 0, &error), -EINVAL);
    assert_int_equal(ptap_profile_feed(profile, &(struct ptap_record){0}, &error), -EALREADY);
    ptap_profile_close(profile);
    ptap_sampler_close(sampler);
    assert_int_equal(samples_in(kept, "fault_early"), 60);
    assert_int_equal(samples_in(kept, "fault_late"), 0);
    ptap_profile_close(kept);
}

static struct ptap_profile *open_own_profile(const struct ptap_profile_options *options)
{
    const struct ptap_sampler_options sampler = {sizeof sampler, .sample_period = 1};
    const struct ptap_recorder_options recording = {sizeof recording, .events = "page-faults:u",
                                                    .call_graph = PTAP_CALL_GRAPH_FP,
                                                    .sampler = &sampler};
    struct ptap_profile *profile;
    struct ptap_recorder *recorder;
    fault_early();
    assert_ok(ptap_profile_open_recorder(&profile, &recorder, &recording, options, &error));
    assert_ok(ptap_recorder_start(recorder, &error));
    return profile;
}

TEST(the_snapshots_of_a_running_recorder_and_the_rest_add_up)
{
    enum { ROUNDS = 40 };
    struct ptap_profile *profile = open_own_profile(NULL);
    uint64_t in_snapshots = 0;
    for (int round = 0; round < ROUNDS; round++) {
        fault_early();
        usleep(10000);
        in_snapshots += samples_of_snapshot(profile, PTAP_SNAPSHOT_RESET, "fault_early");
    }
    for (int tries = 0; in_snapshots == 0 && tries < 1000; tries++, usleep(20000))
        in_snapshots = samples_of_snapshot(profile, PTAP_SNAPSHOT_RESET, "fault_early");
    assert_true(in_snapshots > 0);
    assert_int_equal(in_snapshots + samples_in(profile, "fault_early"), ROUNDS * 30);
    ptap_profile_close(profile);
}

TEST(a_buffer_and_a_descriptor_get_the_same_bytes)
{
    struct ptap_profile *profile = open_own_profile(NULL);
    fault_early();
    char *text;
    size_t size;
    assert_ok(ptap_profile_write_buffer(profile, PTAP_PROFILE_FOLDED, &text, &size, NULL, &error));
    assert_contains(text, "fault_early 30\n");
    assert_int_equal(strlen(text), size);

    const int fd = memfd_create("profile", MFD_CLOEXEC);
    assert_ok(ptap_profile_write_fd(profile, PTAP_PROFILE_FOLDED, fd, NULL, &error));
    char *written = calloc(size + 1, 1);
    assert_int_equal(pread(fd, written, size + 1, 0), size);
    assert_string_equal(written, text);
    assert_int_equal(close(fd), 0);
    free(written);
    free(text);

    assert_int_equal(ptap_profile_write_fd(profile, PTAP_PROFILE_FOLDED, -1, NULL, &error), -EBADF);
    assert_int_equal(
        ptap_profile_write_buffer(profile, PTAP_PROFILE_CSV, &text, &size, NULL, &error), -EINVAL);
    assert_null(text);
    ptap_profile_close(profile);
}

static void *write_every_format(void *profile)
{
    for (enum ptap_profile_format format = 0; ptap_profile_format_name(format); format++) {
        char *text = NULL;
        size_t size;
        if (!(ptap_profile_format_traits(format) & PTAP_TRAIT_STREAMED) &&
            ptap_profile_write_buffer(profile, format, &text, &size, NULL, &error) < 0)
            return error.message;
        free(text);
    }
    return NULL;
}

TEST(a_thread_with_little_stack_can_write_a_profile)
{
    const struct ptap_profile_options options = {
        sizeof options, PTAP_PROFILE_INLINES | PTAP_PROFILE_TIMELINE, PTAP_BY_LINE};
    struct ptap_profile *profile = open_own_profile(&options);
    fault_early();
    pthread_attr_t attributes;
    pthread_t thread;
    void *problem;
    pthread_attr_init(&attributes);
    const size_t least = (size_t)PTHREAD_STACK_MIN;
    require(pthread_attr_setstacksize(&attributes, least > 32768 ? least : 32768) == 0);
    require(pthread_create(&thread, &attributes, write_every_format, profile) == 0);
    pthread_join(thread, &problem);
    pthread_attr_destroy(&attributes);
    if (problem)
        fail_test("%s", (const char *)problem);
    ptap_profile_close(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sampler_feeds_a_profile_and_each_sample_is_in_one_snapshot_that_resets),
        cmocka_unit_test(the_snapshots_of_a_running_recorder_and_the_rest_add_up),
        cmocka_unit_test(a_buffer_and_a_descriptor_get_the_same_bytes),
        cmocka_unit_test(a_thread_with_little_stack_can_write_a_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
