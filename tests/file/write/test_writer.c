#include "base/map.h"
#include "file/reading.h"
#include "support/work.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ALL_FORMS = PTAP_WRITER_PIPE | PTAP_WRITER_COMPRESS };

static const uint32_t forms[] = {0, PTAP_WRITER_PIPE, PTAP_WRITER_COMPRESS, ALL_FORMS};

static struct ptap_writer *open_writer(const char *path, uint32_t flags)
{
    const struct ptap_writer_options options = {.size = sizeof options, .flags = flags};
    struct ptap_writer *writer;
    assert_ok(ptap_writer_open(&writer, path, &options, &error));
    return writer;
}

static struct ptap_writer *open_with_event(const char *path, uint32_t flags)
{
    const struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .sample_type = MADE_FIELDS};
    struct ptap_writer *writer = open_writer(path, flags);
    assert_ok(
        ptap_writer_add_event(writer, &attr, "mine", &(uint64_t){MADE_FIRST_ID}, 1, 0, &error));
    return writer;
}

/* Their times do not compress. Returns the first failure. */
static int write_samples(struct ptap_writer *writer, size_t first, size_t end)
{
    struct made sample = {0};
    int result = 0;
    for (size_t i = first; result == 0 && i < end; i++) {
        sample.bytes.count = 0;
        make_sample(&sample, i, (uint64_t)i << 32 | (uint32_t)hash_mix(i) | 1);
        result = ptap_writer_write(writer, sample.bytes.items, &error);
    }
    made_free(&sample);
    return result;
}

static void finish(struct ptap_writer *writer)
{
    assert_ok(ptap_writer_finish(writer, &error));
    ptap_writer_close(writer);
}

static struct stat status_of(const char *path)
{
    struct stat status;
    require(lstat(path, &status) == 0);
    return status;
}

TEST(what_is_written_reads_back_with_this_machine_and_late_build_ids)
{
    struct utsname names;
    require(uname(&names) == 0);
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        struct ptap_writer *writer = open_with_event("data", forms[form] | PTAP_WRITER_SORTED);
        assert_ok(ptap_writer_describe_machine(writer, (const char *[]){"a", "", NULL}, &error));
        assert_ok(write_samples(writer, 0, 20000));
        assert_ok(ptap_writer_add_build_id(writer, "/a", "abc", 3, PERF_RECORD_MISC_USER, &error));
        assert_ok(ptap_writer_finish(writer, &error));
        assert_int_equal(ptap_writer_size(writer), status_of("data").st_size);
        assert_fails(write_samples(writer, 0, 1), EINVAL, PTAP_REASON_INVALID_ARGUMENT, "finished");
        ptap_writer_close(writer);
        assert_int_equal(status_of("data").st_mode & 0777, 0600);

        struct ptap_reader *reader = open_reader("data", PTAP_READER_TIME_ORDER);
        const struct ptap_metadata *metadata = ptap_reader_metadata(reader);
        assert_int_equal(count_numbered_samples(reader), 20000);
        assert_null(ptap_reader_note(reader, 0));
        assert_string_equal(ptap_reader_event(reader, 0)->name, "mine");
        assert_string_equal(metadata->hostname, names.nodename);
        assert_string_equal(metadata->arch, names.machine);
        assert_string_equal(metadata->command_line[1], "");
        assert_int_equal(metadata->cpus_online, sysconf(_SC_NPROCESSORS_ONLN));
        assert_non_null(ptap_reader_cpu(reader, (size_t)metadata->cpus_available - 1));
        assert_non_null(ptap_reader_pmu(reader, 0));
        assert_memory_equal(ptap_reader_build_id(reader, 0)->bytes, "abc", 3);
        assert_int_equal(!(metadata->flags & PTAP_RECORDING_COMPRESSED),
                         !(forms[form] & PTAP_WRITER_COMPRESS));
        close_reader(reader);
    }
}

TEST(a_file_has_the_times_of_its_first_and_last_samples)
{
    static const uint64_t times[] = {500, 0, 300, 900, 700};
    struct ptap_writer *writer = open_with_event("data", PTAP_WRITER_COMPRESS);
    struct made records = {0};
    for (size_t i = 0; i <= COUNT_OF(times); i++) {
        records.bytes.count = 0;
        if (i < COUNT_OF(times))
            make_sample(&records, i, times[i]);
        else
            make_comm(&records, "later", 1000);
        assert_ok(ptap_writer_write(writer, records.bytes.items, &error));
    }
    finish(writer);
    struct ptap_reader *reader = open_reader("data", 0);
    assert_int_equal(ptap_reader_metadata(reader)->first_sample_time, 300);
    assert_int_equal(ptap_reader_metadata(reader)->last_sample_time, 900);
    close_reader(reader);
    made_free(&records);
}

TEST(a_file_says_that_it_has_branches_unless_they_are_a_call_stack)
{
    static const uint64_t kinds[] = {0, PERF_SAMPLE_BRANCH_ANY, PERF_SAMPLE_BRANCH_CALL_STACK};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct ptap_writer *writer = open_with_event("data", 0);
        const uint64_t fields = MADE_FIELDS | (kinds[i] ? PERF_SAMPLE_BRANCH_STACK : 0);
        assert_ok(ptap_writer_set_attr(writer, 0, PTAP_ATTR_SAMPLE_TYPE, fields, &error));
        assert_ok(ptap_writer_set_attr(writer, 0, PTAP_ATTR_BRANCH_SAMPLE_TYPE, kinds[i], &error));
        finish(writer);
        struct ptap_reader *reader = open_reader("data", 0);
        const void *bytes;
        size_t size;
        assert_int_equal(
            ptap_reader_feature(reader, PTAP_FEATURE_BRANCH_STACK, &bytes, &size, NULL) == 0,
            kinds[i] == PERF_SAMPLE_BRANCH_ANY);
        close_reader(reader);
    }
}

TEST(an_attr_is_stored_in_the_oldest_size_that_holds_it)
{
    const struct {
        enum ptap_attr_field field;
        size_t size;
    } cases[] = {{PTAP_ATTR_CONFIG1, 64},
                 {PTAP_ATTR_CONFIG2, 72},
                 {PTAP_ATTR_SAMPLE_REGS_USER, 96},
                 {PTAP_ATTR_SAMPLE_MAX_STACK, 112},
                 {PTAP_ATTR_CONFIG4, 144}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ptap_writer *writer = open_with_event("data", 0);
        assert_ok(ptap_writer_set_attr(writer, PTAP_ALL_EVENTS, cases[i].field, 1, &error));
        finish(writer);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_int_equal(ptap_reader_event(reader, 0)->attr->size, cases[i].size);
        assert_int_equal(ptap_attr_get(ptap_reader_event(reader, 0)->attr, cases[i].field), 1);
        assert_null(next_sample(reader));
        assert_null(ptap_reader_note(reader, 0));
        close_reader(reader);
    }
}

TEST(an_earlier_recording_stays_until_the_first_flush_and_a_link_stays_a_link)
{
    const size_t descriptors = count_open_descriptors();
    save_bytes("earlier", "old", 3);
    require(symlink("earlier", "link") == 0);
    struct ptap_writer *writer = open_with_event("link", 0);
    assert_ok(write_samples(writer, 0, 10000));
    ptap_writer_close(writer);
    glob_t drafts;
    assert_int_equal(glob(".perftap*", 0, NULL, &drafts), GLOB_NOMATCH);
    assert_int_equal(status_of("earlier").st_size, 3);

    writer = open_with_event("link", 0);
    assert_ok(ptap_writer_flush(writer, &error));
    assert_int_equal(status_of("earlier").st_size, ptap_writer_size(writer));
    assert_true(S_ISLNK(status_of("link").st_mode));
    ptap_writer_close(writer);
    assert_int_equal(count_open_descriptors(), descriptors);
}

TEST(after_a_kill_the_file_has_all_that_was_flushed_and_says_it_is_unfinished)
{
    for (uint32_t flags = 0; flags <= PTAP_WRITER_COMPRESS; flags += PTAP_WRITER_COMPRESS) {
        const pid_t child = fork();
        if (child == 0) {
            struct ptap_writer *writer = open_with_event("data", flags);
            write_samples(writer, 0, 5000);
            ptap_writer_flush(writer, NULL);
            write_samples(writer, 5000, 5010);
            raise(SIGKILL);
        }
        require(waitpid(child, NULL, 0) == child);
        /* As if the kill had come in the middle of a batch, which overwrites the end. */
        require(truncate("data", status_of("data").st_size - 16) == 0);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_int_equal(count_numbered_samples(reader), 5000);
        assert_string_equal(ptap_reader_event(reader, 0)->name, "mine");
        assert_contains(ptap_reader_note(reader, 0)->message, "never finished");
        assert_null(ptap_reader_note(reader, 1));
        close_reader(reader);
    }
}

TEST(running_out_of_room_is_reported_and_what_was_written_opens)
{
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, usual.rlim_max}) == 0);
        struct ptap_writer *writer = open_with_event("data", forms[form]);
        const int result = write_samples(writer, 0, 100000);
        require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        assert_fails(result, EFBIG, PTAP_REASON_SYSTEM, "cannot write to data");
        assert_int_equal(ptap_writer_finish(writer, NULL), -EFBIG);
        ptap_writer_close(writer);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_true(count_numbered_samples(reader) > 4000);
        assert_string_equal(ptap_reader_event(reader, 0)->name, "mine");
        assert_true(ptap_reader_metadata(reader)->flags & PTAP_RECORDING_PARTIAL);
        close_reader(reader);
    }
}

TEST(a_device_is_written_in_place_and_its_failure_is_reported)
{
    struct ptap_writer *writer = open_with_event("/dev/full", 0);
    assert_fails(ptap_writer_finish(writer, &error), ENOSPC, PTAP_REASON_SYSTEM, "/dev/full");
    ptap_writer_close(writer);
}

TEST(misuse_is_refused_and_does_no_harm)
{
    const enum ptap_reason invalid = PTAP_REASON_INVALID_ARGUMENT;
    struct ptap_writer *writer;
    assert_fails(ptap_writer_open(&writer, ".", NULL, &error), EISDIR, invalid, "folder");
    assert_fails(ptap_writer_open(&writer, "no/data", NULL, &error), ENOENT, PTAP_REASON_SYSTEM,
                 "no/data");
    writer = open_writer("data", 0);
    assert_fails(write_samples(writer, 0, 1), EINVAL, invalid, "no events");
    ptap_writer_close(writer);

    writer = open_with_event("data", 0);
    struct made trace = {0};
    make_auxtrace(&trace, 8);
    assert_ok(ptap_writer_write(writer, trace.bytes.items, &error));
    assert_fails(write_samples(writer, 0, 1), EINVAL, invalid, "8 bytes of payload");
    assert_fails(ptap_writer_write_payload(writer, "123456789", 9, &error), EINVAL, invalid,
                 "8 bytes");
    assert_ok(ptap_writer_write_payload(writer, "12345678", 8, &error));
    assert_fails(ptap_writer_set_attr(writer, 0, PTAP_ATTR_CONFIG, 1, &error), EINVAL, invalid,
                 "cannot change");
    assert_fails(ptap_writer_set_feature(writer, PTAP_FEATURE_EVENT_DESC, "", 0, &error), EINVAL,
                 invalid, "by itself");
    assert_fails(ptap_writer_set_text(writer, PTAP_FEATURE_CMDLINE, "", &error), EINVAL, invalid,
                 "one string");
    finish(writer);
    made_free(&trace);
}

static void rewrite(const char *from, const char *to, uint32_t flags)
{
    struct ptap_reader *reader = open_reader(from, 0);
    struct ptap_writer *writer = open_writer(to, flags);
    const struct ptap_record *record;
    assert_ok(ptap_writer_copy_header(writer, reader, &error));
    while (ptap_reader_next(reader, &record, &error) > 0)
        assert_ok(ptap_writer_copy_record(writer, reader, record, &error));
    finish(writer);
    close_reader(reader);
}

static void assert_rewritten_records(struct ptap_reader *reader)
{
    const struct ptap_record *record;
    assert_int_equal(next_sample(reader)->as.sample->ip, 0);
    assert_int_equal(ptap_reader_next(reader, &record, &error), 1);
    assert_int_equal(record->type, 4321);
    assert_int_equal(ptap_reader_next(reader, &record, &error), 1);
    const void *bytes;
    size_t size, total = 0;
    while (ptap_reader_payload(reader, &bytes, &size, &error) > 0)
        for (size_t i = 0; i < size; i++)
            require(((const uint8_t *)bytes)[i] == total++ % 251);
    assert_int_equal(total, 300000);
    assert_int_equal(next_sample(reader)->as.sample->ip, 1);
    assert_null(next_sample(reader));
}

TEST(rewriting_in_place_keeps_records_payloads_and_all_that_is_unknown)
{
    for (unsigned form = 0; form < 4 * COUNT_OF(forms); form++) {
        struct plan plan = {.pipe = form & 1, .data.swapped = form & 2, .attr_size = 400};
        plan_features(&plan);
        make_sample(&plan.data, 0, 1);
        make_header(&plan.data, 4321, 8);
        make_auxtrace(&plan.data, 300000);
        make_sample(&plan.data, 1, 2);
        save_plan("data", &plan);
        rewrite("data", "data", forms[form / 4]);
        struct ptap_reader *reader = open_reader("data", 0);
        assert_rewritten_records(reader);
        assert_planned_features(reader);
        assert_int_equal(ptap_reader_event(reader, 0)->attr->size, 400);
        close_reader(reader);
    }
}

TEST(rewriting_keeps_an_event_that_a_pipe_adds_late)
{
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        struct plan plan = {.pipe = true, .two_events = true};
        struct made made = make_recording(&plan), late = {0};
        enum { ATTR_RECORD = 8 + 128 + 8 };
        put_bytes(&late.bytes, made.bytes.items, 16 + ATTR_RECORD);
        make_sample(&late, 0, 1);
        put_bytes(&late.bytes, made.bytes.items + 16 + ATTR_RECORD, ATTR_RECORD);
        make_raw_sample(&late, &(struct made){0});
        save_bytes("data", late.bytes.items, late.bytes.count);
        rewrite("data", "copy", forms[form]);
        struct ptap_reader *reader = open_reader("copy", 0);
        assert_int_equal(next_sample(reader)->event, 0);
        assert_int_equal(next_sample(reader)->event, 1);
        close_reader(reader);
        made_free(&made);
        made_free(&late);
    }
}

TEST(a_samplers_events_and_records_read_back)
{
    enum { FAULTS = 500 };
    const struct ptap_sampler_options options = {.size = sizeof options, .sample_period = 1};
    struct ptap_sampler *sampler;
    assert_ok(ptap_sampler_open(&sampler, "{major-faults:u,minor-faults:u}", &options, &error));
    struct ptap_writer *writer = open_writer("data", 0);
    assert_ok(ptap_writer_add_sampler(writer, sampler, &error));
    ptap_sampler_start(sampler);
    cause_page_faults(FAULTS);
    ptap_sampler_stop(sampler);
    const struct ptap_record *record;
    size_t minor_faults = 0;
    while (ptap_sampler_next(sampler, &record, 0, &error) > 0) {
        minor_faults += record->type == PERF_RECORD_SAMPLE && record->event == 1;
        assert_ok(ptap_writer_write(writer, record->bytes, &error));
    }
    finish(writer);
    ptap_sampler_close(sampler);
    assert_true(minor_faults >= FAULTS);

    struct ptap_reader *reader = open_reader("data", 0);
    assert_string_equal(ptap_reader_event(reader, 1)->name, "minor-faults:u");
    assert_int_equal(ptap_reader_event(reader, 1)->leader, 0);
    while ((record = next_sample(reader)))
        minor_faults -= record->event == 1;
    assert_int_equal(minor_faults, 0);
    close_reader(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_reads_back_with_this_machine_and_late_build_ids),
        cmocka_unit_test(a_file_has_the_times_of_its_first_and_last_samples),
        cmocka_unit_test(a_file_says_that_it_has_branches_unless_they_are_a_call_stack),
        cmocka_unit_test(an_attr_is_stored_in_the_oldest_size_that_holds_it),
        cmocka_unit_test(an_earlier_recording_stays_until_the_first_flush_and_a_link_stays_a_link),
        cmocka_unit_test(after_a_kill_the_file_has_all_that_was_flushed_and_says_it_is_unfinished),
        cmocka_unit_test(running_out_of_room_is_reported_and_what_was_written_opens),
        cmocka_unit_test(a_device_is_written_in_place_and_its_failure_is_reported),
        cmocka_unit_test(misuse_is_refused_and_does_no_harm),
        cmocka_unit_test(rewriting_in_place_keeps_records_payloads_and_all_that_is_unknown),
        cmocka_unit_test(rewriting_keeps_an_event_that_a_pipe_adds_late),
        cmocka_unit_test(a_samplers_events_and_records_read_back),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
