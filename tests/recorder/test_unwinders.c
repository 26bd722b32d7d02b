#include "recorder/machine_model.h"
#include "support/test.h"

#include <perftap/profile.h>
#include <sys/mman.h>
#include <unistd.h>

/* Returns the folded stacks of the recording. Its sysroot is empty, so all names are its own. */
static char *record_with(const struct capture *capture, size_t unwinders)
{
    const int fd = memfd_create("recording", MFD_CLOEXEC);
    const struct ptap_writer_options writer = {
        .size = sizeof writer, .flags = PTAP_WRITER_USE_FD, .fd = fd};
    const struct ptap_recorder_options recording = {sizeof recording, .writer = &writer};
    struct file_sink file = {0};
    struct model_costs first, later;
    assert_ok(ptap_file_sink_open(&file, "memory", &recording, &error));
    model_play(capture, unwinders, 2, &file.sink, &first, &later);
    ptap_file_sink_close(&file);

    char path[64], empty[] = "/tmp/perftap-XXXXXX", *folded;
    size_t size;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    const struct ptap_stacks_options stacks = {sizeof stacks, .sysroot = mkdtemp(empty)};
    const struct ptap_profile_options options = {sizeof options, .threads = PTAP_THREADS_MERGED,
                                                 .stacks = &stacks};
    struct ptap_profile *profile;
    const struct ptap_profiled_totals *totals;
    assert_ok(ptap_profile_open(&profile, path, &options, &error));
    assert_ok(
        ptap_profile_write_buffer(profile, PTAP_PROFILE_FOLDED, &folded, &size, NULL, &error));
    assert_ok(ptap_profile_totals(profile, &totals, &error));
    assert_int_equal(totals->samples, 2 * capture->samples);
    ptap_profile_close(profile);
    rmdir(empty);
    close(fd);
    return folded;
}

TEST(more_threads_give_the_same_stacks_and_names)
{
    struct capture capture;
    capture_open(&capture,
                 (const char *[]){"bash", "-c",
                                  "while :; do x=$((x + 1)); echo ${x//1/2}; done >/dev/null",
                                  NULL},
                 1200);
    char *alone = record_with(&capture, 0), *with_others = record_with(&capture, 3);
    assert_non_null(strstr(alone, ";execute_command_internal;"));
    assert_string_equal(alone, with_others);
    free(alone);
    free(with_others);
    capture_close(&capture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_threads_give_the_same_stacks_and_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
