#include "faults/recording.h"
#include "faults/faults.h"
#include "support/work.h"

#include <dirent.h>
#include <errno.h>
#include <perftap/sampler.h>
#include <perftap/stacks.h>
#include <perftap/writer.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/perftap-faults-XXXXXX";

int enter_temporary_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

int leave_temporary_folder(void **state)
{
    (void)state;
    DIR *entries = opendir(".");
    if (!entries)
        return -1;
    for (const struct dirent *entry; (entry = readdir(entries));)
        unlink(entry->d_name);
    closedir(entries);
    return rmdir(folder);
}

static int open_sampler(struct ptap_sampler **sampler, struct ptap_error *problem)
{
    struct ptap_stacks *stacks;
    int result;
    TRY(ptap_stacks_open(&stacks, NULL, problem));
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .side_band = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP,
        .sample_period = 1,
        .sample_regs_user = ptap_stacks_register_mask(stacks),
        .sample_stack_user = 4096,
    };
    TRY(ptap_sampler_open(sampler, "page-faults:u", &options, problem));
done:
    ptap_stacks_close(stacks);
    return result;
}

int write_recording(const char *path, uint32_t writer_flags, struct ptap_error *problem)
{
    const struct ptap_writer_options options = {.size = sizeof options, .flags = writer_flags};
    const struct ptap_record *record;
    struct ptap_sampler *sampler = NULL;
    struct ptap_writer *writer = NULL;
    int result, samples = 0;
    TRY(open_sampler(&sampler, problem));
    TRY(ptap_writer_open(&writer, path, &options, problem));
    TRY(ptap_writer_add_sampler(writer, sampler, problem));
    TRY(ptap_writer_describe_machine(writer, (const char *[]){"faults", NULL}, problem));
    TRY(ptap_writer_flush(writer, problem));
    TRY(explained(ptap_sampler_start(sampler), problem));
    cause_page_faults(RECORDED_FAULTS);
    TRY(explained(ptap_sampler_stop(sampler), problem));
    while ((result = ptap_sampler_next(sampler, &record, 0, problem)) > 0) {
        samples += record->type == PERF_RECORD_SAMPLE;
        TRY(ptap_writer_write(writer, record->bytes, problem));
    }
    TRY(result == -EAGAIN ? 0 : result);
    TRY(ptap_writer_add_build_id(writer, "/bin/other", "0123", 4, PERF_RECORD_MISC_USER, problem));
    TRY(ptap_writer_finish(writer, problem));
done:
    ptap_writer_close(writer);
    ptap_sampler_close(sampler);
    return result < 0 ? result : samples;
}

int count_samples(const char *path, const struct ptap_reader_options *options,
                  struct ptap_error *problem)
{
    struct ptap_reader *reader;
    const struct ptap_record *record;
    int result, samples = 0;
    TRY(ptap_reader_open(&reader, path, options, problem));
    while ((result = ptap_reader_next(reader, &record, problem)) > 0)
        samples += record->type == PERF_RECORD_SAMPLE;
    if (result == 0 && ptap_reader_note(reader, 0)) {
        *problem = *ptap_reader_note(reader, 0);
        result = problem->code;
    }
done:
    ptap_reader_close(reader);
    return result < 0 ? result : samples;
}
