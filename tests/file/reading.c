#include "reading.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char folder[] = "/tmp/perftap-test-XXXXXX";
static int pipe_fd = -1;
static pid_t feeder;

int enter_folder(__attribute__((unused)) void **state)
{
    return mkdtemp(folder) && chdir(folder) == 0 && setenv("TMPDIR", folder, 1) == 0 ? 0 : -1;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

int leave_folder(__attribute__((unused)) void **state)
{
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void save_bytes(const char *path, const void *bytes, size_t size)
{
    unlink(path);
    FILE *file = fopen(path, "w");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

size_t save_plan(const char *path, struct plan *plan)
{
    struct made made = make_recording(plan);
    const size_t size = made.bytes.count;
    save_bytes(path, made.bytes.items, size);
    made_free(&made);
    return size;
}

struct ptap_reader *open_reader(const char *path, uint32_t flags)
{
    const struct ptap_reader_options options = {sizeof options, flags, pipe_fd};
    struct ptap_reader *reader;
    assert_ok(ptap_reader_open(&reader, path, &options, &error));
    return reader;
}

struct ptap_reader *open_piped(const char *path, uint32_t flags)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC) == 0 && (feeder = fork()) >= 0);
    if (feeder == 0) {
        dup2(ends[1], STDOUT_FILENO);
        /* Pieces of an odd size split records at every place. */
        char input[64];
        snprintf(input, sizeof input, "if=%s", path);
        execlp("dd", "dd", input, "bs=1021", "status=none", NULL);
        _exit(1);
    }
    close(ends[1]);
    pipe_fd = ends[0];
    return open_reader(path, flags | PTAP_READER_USE_FD);
}

void close_reader(struct ptap_reader *reader)
{
    ptap_reader_close(reader);
    if (pipe_fd >= 0)
        require(close(pipe_fd) == 0 && waitpid(feeder, NULL, 0) == feeder);
    pipe_fd = -1;
}

const struct ptap_record *next_sample(struct ptap_reader *reader)
{
    const struct ptap_record *record;
    int result;
    while ((result = ptap_reader_next(reader, &record, &error)) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            return record;
    assert_ok(result);
    return NULL;
}

size_t count_numbered_samples(struct ptap_reader *reader)
{
    size_t count = 0;
    for (const struct ptap_record *record; (record = next_sample(reader)); count++)
        assert_int_equal(record->as.sample->ip, count);
    return count;
}

void assert_damage(const struct ptap_reader *reader, uint64_t offset, const char *part)
{
    const struct ptap_error *note = ptap_reader_note(reader, 0);
    require(note);
    assert_contains(note->message, part);
    assert_int_equal(note->reason, PTAP_REASON_DAMAGED_FILE);
    assert_int_equal(note->offset, offset);
    assert_null(ptap_reader_note(reader, 1));
    assert_true(ptap_reader_metadata(reader)->flags & PTAP_RECORDING_PARTIAL);
}

static void assert_planned_metadata(const struct ptap_metadata *metadata)
{
    assert_string_equal(metadata->hostname, "host");
    assert_string_equal(metadata->os_release, "6.1.0");
    assert_string_equal(metadata->perf_version, "6.16");
    assert_string_equal(metadata->arch, "s390x");
    assert_string_equal(metadata->cpu_description, "a CPU");
    assert_string_equal(metadata->cpuid, "Maker,1,2,3");
    assert_string_equal(metadata->command_line[1], "record");
    assert_null(metadata->command_line[2]);
    assert_int_equal(metadata->cpus_available, 2);
    assert_int_equal(metadata->cpus_online, 1);
    assert_int_equal(metadata->total_memory, 4096);
    assert_int_equal(metadata->first_sample_time, 10);
    assert_int_equal(metadata->last_sample_time, 20);
    assert_int_equal(metadata->clockid, CLOCK_MONOTONIC);
    assert_int_equal(metadata->wall_clock_time, 5000);
    assert_int_equal(metadata->clock_time, 3000);
}

void assert_planned_features(struct ptap_reader *reader)
{
    assert_planned_metadata(ptap_reader_metadata(reader));
    const struct ptap_recorded_event *first = ptap_reader_event(reader, 0);
    const struct ptap_recorded_event *second = ptap_reader_event(reader, 1);
    const struct ptap_recorded_build_id *build_id = ptap_reader_build_id(reader, 0);
    const struct ptap_recorded_cpu *cpu = ptap_reader_cpu(reader, 1);
    const struct ptap_recorded_node *node = ptap_reader_node(reader, 0);
    const struct ptap_recorded_pmu *pmu = ptap_reader_pmu(reader, 1);
    require(first && second && build_id && cpu && node && pmu);
    assert_true(!ptap_reader_event(reader, 2) && !ptap_reader_build_id(reader, 1) &&
                !ptap_reader_cpu(reader, 2) && !ptap_reader_node(reader, 1) &&
                !ptap_reader_pmu(reader, 2));
    assert_string_equal(first->name, "faults:u");
    assert_string_equal(first->group_name, "pair");
    assert_true(first->attr->precise_ip == 1 && first->attr->sample_id_all);
    assert_true(second->leader == 0 && second->id_count == 1 &&
                second->ids[0] == MADE_FIRST_ID + 1);
    assert_string_equal(build_id->filename, "/bin/program");
    assert_true(build_id->size == 8 && build_id->pid == -1);
    assert_memory_equal(build_id->bytes, "12345678", 8);
    assert_true(cpu->core == 5 && cpu->socket == 1 && cpu->die == 7);
    assert_true(node->node == 3 && node->total_memory == 4096 && node->free_memory == 2048);
    assert_string_equal(node->cpus, "0-1");
    assert_string_equal(pmu->name, "cpu_atom");
    assert_int_equal(pmu->type, 8);
    const void *bytes;
    size_t size;
    assert_ok(ptap_reader_feature(reader, 200, &bytes, &size, &error));
    assert_int_equal(size, 8);
    assert_string_equal(bytes, "unknown");
    assert_null(ptap_reader_note(reader, 0));
}
