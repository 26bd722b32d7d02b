#include "flood.h"
#include "file/descriptor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define SANITIZED true
#elif defined __has_feature
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED false
#endif

enum { MEMORY_CAP = 1 << 30, SAMPLE_ID_SIZE = 24, PAGE = 4096, FUNCTIONS = 2048 };

static void end_record(struct made *made)
{
    put_bytes(&made->bytes, NULL, SAMPLE_ID_SIZE);
}

static void put_name(struct made *made, uint64_t index, size_t size)
{
    const size_t start = made->bytes.count;
    put_bytes(&made->bytes, NULL, size);
    char *name = (char *)made->bytes.items + start;
    memset(name, 'x', size - 1);
    name[snprintf(name, size, "/missing/%" PRIu64, index)] = '-';
}

static void put_mapping(struct made *made, uint64_t address, uint64_t size, uint64_t file)
{
    enum { PATH_SIZE = 24 };
    make_header(made, PERF_RECORD_MMAP, 40 + PATH_SIZE + SAMPLE_ID_SIZE);
    make(made, "ddqqq", MADE_PID, MADE_PID, address, size, UINT64_C(0));
    put_name(made, file, PATH_SIZE);
    end_record(made);
}

void flood_start(struct made *made, uint64_t index)
{
    *made = make_recording(&(struct plan){.pipe = true, .extra_bits = PERF_SAMPLE_CALLCHAIN});
    put_mapping(made, FLOOD_CODE, FLOOD_CODE, index);
}

static void put_event(struct made *made, uint64_t index, size_t id_count)
{
    make_header(made, PTAP_RECORD_HEADER_ATTR, 8 + PERF_ATTR_SIZE_VER0 + 8 * id_count);
    make(made, "ddq", PERF_TYPE_RAW, PERF_ATTR_SIZE_VER0, index);
    put_bytes(&made->bytes, NULL, PERF_ATTR_SIZE_VER0 - 16);
    for (size_t i = 1; i <= id_count; i++)
        put_u64(&made->bytes, MADE_FIRST_ID + index * id_count + i);
}

void flood_event(struct made *made, uint64_t index)
{
    put_event(made, index, 0);
}

void flood_ids(struct made *made, uint64_t index)
{
    put_event(made, index, FLOOD_WORDS);
}

void flood_event_name(struct made *made, uint64_t index)
{
    make_header(made, PTAP_RECORD_EVENT_UPDATE, 24 + FLOOD_NAME_SIZE);
    make(made, "qq", UINT64_C(2), (uint64_t)MADE_FIRST_ID);
    put_name(made, index, FLOOD_NAME_SIZE);
}

void flood_process(struct made *made, uint64_t index)
{
    const unsigned pid = MADE_PID + 1 + (unsigned)index;
    make_header(made, PERF_RECORD_FORK, 32 + SAMPLE_ID_SIZE);
    make(made, "ddddq", pid, MADE_PID, pid, MADE_PID, UINT64_C(1));
    end_record(made);
}

void flood_mapping(struct made *made, uint64_t index)
{
    put_mapping(made, UINT32_MAX + index * PAGE, PAGE, 0);
}

void flood_module(struct made *made, uint64_t index)
{
    put_mapping(made, PAGE, PAGE, index);
}

void flood_thread_name(struct made *made, uint64_t index)
{
    make_header(made, PERF_RECORD_COMM, 16 + FLOOD_NAME_SIZE + SAMPLE_ID_SIZE);
    make(made, "dd", MADE_PID, MADE_PID);
    put_name(made, index, FLOOD_NAME_SIZE);
    end_record(made);
}

void flood_sample(struct made *made, uint32_t pid, uint64_t time, size_t count)
{
    make_header(made, PERF_RECORD_SAMPLE, MADE_SAMPLE_SIZE + 8 + 8 * count);
    make(made, "qqddqq", (uint64_t)MADE_FIRST_ID, (uint64_t)FLOOD_CODE, pid, MADE_PID, time,
         (uint64_t)count);
}

void flood_addresses(struct made *made, uint64_t index)
{
    flood_sample(made, MADE_PID, 0, FLOOD_WORDS);
    for (size_t i = 0; i < FLOOD_WORDS; i++)
        put_u64(&made->bytes, UINT64_C(1) << 40 | (index * FLOOD_WORDS + i) * 2);
}

static void put_stack(struct made *made, uint64_t index, size_t depth)
{
    flood_sample(made, MADE_PID, 0, depth);
    for (size_t i = 0; i < depth; i++, index /= FUNCTIONS)
        put_u64(&made->bytes, FLOOD_CODE + 1 + (index + i) % FUNCTIONS * 2);
}

void flood_short_stack(struct made *made, uint64_t index)
{
    put_stack(made, index, 2);
}

void flood_usual_stack(struct made *made, uint64_t index)
{
    put_stack(made, index, 40);
}

__attribute__((noreturn)) static void pour(const struct wave *waves, int fd)
{
    struct made made = {0};
    for (; waves->make; waves++) {
        for (uint64_t i = 0; i < waves->count; i++) {
            waves->make(&made, i);
            if (made.bytes.count < FLOOD_NAME_SIZE && i + 1 < waves->count)
                continue;
            if (ptap_write_fully(fd, made.bytes.items, made.bytes.count, AT_CURRENT_OFFSET) < 0)
                _exit(0);
            made.bytes.count = 0;
        }
    }
    _exit(0);
}

static void take_note(struct outcome *outcome, const struct ptap_error *note)
{
    if (note->reason == PTAP_REASON_LIMIT)
        outcome->limit = *note;
}

typedef int consumer(struct ptap_reader *reader, enum ptap_profile_format format,
                     struct outcome *outcome);

static int read_records(struct ptap_reader *reader,
                        __attribute__((unused)) enum ptap_profile_format format,
                        struct outcome *outcome)
{
    const struct ptap_record *record;
    int result;
    while ((result = ptap_reader_next(reader, &record, &error)) > 0)
        outcome->samples += record->type == PERF_RECORD_SAMPLE;
    for (size_t i = 0; ptap_reader_note(reader, i); i++)
        take_note(outcome, ptap_reader_note(reader, i));
    return result;
}

static int unwind_samples(struct ptap_reader *reader,
                          __attribute__((unused)) enum ptap_profile_format format,
                          __attribute__((unused)) struct outcome *outcome)
{
    struct ptap_stacks *stacks;
    const struct ptap_record *record;
    const struct ptap_stack *stack;
    int result = ptap_stacks_open(&stacks, NULL, &error);
    while (result >= 0 && (result = ptap_reader_next(reader, &record, &error)) > 0)
        result = record->type == PERF_RECORD_SAMPLE
                     ? ptap_stacks_unwind(stacks, record, &stack, &error)
                     : ptap_stacks_feed(stacks, record, &error);
    ptap_stacks_close(stacks);
    return result;
}

static ssize_t count_bytes(void *outcome, __attribute__((unused)) const char *bytes, size_t size)
{
    ((struct outcome *)outcome)->written += size;
    return (ssize_t)size;
}

static int write_profile(struct ptap_reader *reader, enum ptap_profile_format format,
                         struct outcome *outcome)
{
    const struct ptap_profile_options options = {sizeof options, .reader = reader};
    const struct ptap_profile_style style = {sizeof style, PTAP_STYLE_BY_TOTAL, .callers = 1};
    const struct ptap_profiled_totals *totals;
    struct ptap_profile *profile;
    FILE *file = fopencookie(outcome, "w", (cookie_io_functions_t){.write = count_bytes});
    require(file);
    int result;
    if ((result = ptap_profile_open(&profile, NULL, &options, &error)) >= 0 &&
        (result = ptap_profile_write(profile, format, file, &style, &error)) >= 0 &&
        (result = ptap_profile_totals(profile, &totals, &error)) >= 0) {
        outcome->samples = totals->samples;
        outcome->cut = totals->cut;
        for (size_t i = 0; ptap_profile_note(profile, i); i++)
            take_note(outcome, ptap_profile_note(profile, i));
    }
    ptap_profile_close(profile);
    fclose(file);
    return result;
}

static struct outcome run(const struct wave *waves, consumer *consume,
                          enum ptap_profile_format format)
{
    if (SANITIZED)
        skip_because("a sanitizer's shadow memory does not fit under a cap on the address space");
    int ends[2];
    pid_t child;
    require(pipe2(ends, O_CLOEXEC) == 0 && (child = fork()) >= 0);
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0)
        pour(waves, ends[1]);

    struct rlimit usual;
    require(getrlimit(RLIMIT_AS, &usual) == 0 &&
            setrlimit(RLIMIT_AS, &(struct rlimit){MEMORY_CAP, usual.rlim_max}) == 0);
    const struct ptap_reader_options options = {
        sizeof options, PTAP_READER_TIME_ORDER | PTAP_READER_USE_FD, ends[0]};
    struct ptap_reader *reader;
    struct outcome outcome = {0};
    const clock_t start = clock();
    int result = ptap_reader_open(&reader, "flood", &options, &error);
    if (result >= 0)
        result = consume(reader, format, &outcome);
    ptap_reader_close(reader);
    outcome.seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    require(setrlimit(RLIMIT_AS, &usual) == 0 && close(ends[0]) == 0 &&
            waitpid(child, NULL, 0) == child);
    if (result != -E2BIG || error.reason != PTAP_REASON_LIMIT)
        assert_ok(result);
    return result < 0 ? (struct outcome){error, .seconds = outcome.seconds} : outcome;
}

struct outcome read_flood(const struct wave *waves)
{
    return run(waves, read_records, PTAP_PROFILE_FOLDED);
}

struct outcome unwind_flood(const struct wave *waves)
{
    return run(waves, unwind_samples, PTAP_PROFILE_FOLDED);
}

struct outcome profile_flood(const struct wave *waves, enum ptap_profile_format format)
{
    return run(waves, write_profile, format);
}
