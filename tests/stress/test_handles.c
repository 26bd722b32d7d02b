/* Separate handles are independent, so threads may each take the whole path at the same time. */
#include "support/test.h"
#include "support/work.h"

#include <err.h>
#include <perftap/profile.h>
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 4, FAULTS = 200 };

struct job {
    pthread_t thread;
    char path[sizeof "/tmp/perftap-handles-XXXXXX"];
    struct ptap_error error;
    uint64_t counted, sampled, profiled;
};

/* cmocka's assertions are for the main thread alone. */
#define MUST(call) ((call) < 0 ? errx(1, "%s: %s", #call, job->error.message) : (void)0)

static void count(struct job *job)
{
    struct ptap_counters *counters;
    struct ptap_count faults;
    MUST(ptap_counters_open(&counters, "page-faults:u,cycles:u", NULL, &job->error));
    MUST(ptap_counters_start(counters));
    cause_page_faults(FAULTS);
    MUST(ptap_counters_read(counters, &faults, 1, &job->error));
    job->counted = faults.value;
    ptap_counters_close(counters);
}

static void record(struct job *job)
{
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .side_band = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
        .ring_size = 128 << 10,
    };
    const struct ptap_writer_options compressed = {sizeof compressed, PTAP_WRITER_COMPRESS};
    struct ptap_sampler *sampler;
    struct ptap_writer *writer;
    MUST(ptap_sampler_open(&sampler, "page-faults:u", &options, &job->error));
    MUST(ptap_writer_open(&writer, job->path, &compressed, &job->error));
    MUST(ptap_writer_add_sampler(writer, sampler, &job->error));
    MUST(ptap_writer_describe_machine(writer, NULL, &job->error));
    MUST(ptap_sampler_start(sampler));
    cause_page_faults(FAULTS);
    MUST(ptap_sampler_stop(sampler));
    for (const struct ptap_record *next; ptap_sampler_next(sampler, &next, 0, &job->error) > 0;) {
        job->sampled += next->type == PERF_RECORD_SAMPLE;
        MUST(ptap_writer_write(writer, next->bytes, &job->error));
    }
    MUST(ptap_writer_finish(writer, &job->error));
    ptap_writer_close(writer);
    ptap_sampler_close(sampler);
}

static void write_each_format(struct job *job)
{
    const struct ptap_profile_options options = {sizeof options, PTAP_PROFILE_INLINES,
                                                 PTAP_BY_LINE};
    for (enum ptap_profile_format format = 0; ptap_profile_format_name(format); format++) {
        struct ptap_profile *profile;
        const struct ptap_profiled_totals *totals;
        FILE *nowhere = fopen("/dev/null", "we");
        MUST(ptap_profile_open(&profile, job->path, format ? NULL : &options, &job->error));
        MUST(ptap_profile_write(profile, format, nowhere, NULL, &job->error));
        MUST(ptap_profile_totals(profile, &totals, &job->error));
        job->profiled = totals->samples;
        ptap_profile_close(profile);
        fclose(nowhere);
    }
}

static void *run_job(void *job)
{
    count(job);
    record(job);
    write_each_format(job);
    return NULL;
}

TEST(threads_count_record_and_profile_themselves_at_once)
{
    struct job jobs[THREADS];
    for (struct job *job = jobs; job < jobs + THREADS; job++) {
        *job = (struct job){.path = "/tmp/perftap-handles-XXXXXX"};
        require(close(mkstemp(job->path)) == 0);
        require(pthread_create(&job->thread, NULL, run_job, job) == 0);
    }
    for (struct job *job = jobs; job < jobs + THREADS; job++) {
        require(pthread_join(job->thread, NULL) == 0);
        unlink(job->path);
    }
    for (const struct job *job = jobs; job < jobs + THREADS; job++) {
        assert_true(job->counted >= FAULTS && job->sampled >= FAULTS);
        assert_int_equal(job->profiled, job->sampled);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_count_record_and_profile_themselves_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
