#include "scene.h"
#include "support/fake.h"

#include "base/arena.h"
#include "stacks/binary/binary.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct scene scene;
static struct arena kept;

const char *format(const char *pattern, ...)
{
    static char texts[16][8192];
    static size_t turn;
    char *text = texts[turn++ % 16];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof *texts, pattern, arguments);
    va_end(arguments);
    return text;
}

const char *keep(const char *text)
{
    const char *copy = ptap_arena_string(&kept, text);
    require(copy);
    return copy;
}

const char *shell(const char *command)
{
    char line[1024] = "";
    FILE *output = popen(command, "r");
    require(output);
    if (fgets(line, sizeof line, output))
        line[strcspn(line, "\n")] = '\0';
    while (getc(output) != EOF)
        continue;
    if (pclose(output) != 0)
        fail_test("this failed: %s", command);
    return format("%s", line);
}

int scene_begin(void **state)
{
    (void)state;
    scene = (struct scene){.folder = "/tmp/perftap-stacks-XXXXXX", .time = 1};
    require(mkdtemp(scene.folder) && chdir(scene.folder) == 0);
    reopen((struct ptap_stacks_options){0});
    return 0;
}

int scene_end(void **state)
{
    ptap_stacks_close(scene.stacks);
    ptap_arena_free(&kept);
    require(chdir("/") == 0);
    shell(format("rm -r %s", scene.folder));
    return fake_reset(state);
}

void reopen(struct ptap_stacks_options options)
{
    ptap_stacks_close(scene.stacks);
    options.size = sizeof options;
    assert_ok(ptap_stacks_open(&scene.stacks, &options, &error));
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    require(file);
    const size_t written = fwrite(bytes, 1, size, file);
    require(fclose(file) == 0 && written == size);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

const char *program(const char *name)
{
    const char *path = format(PROGRAMS "/%s", name);
    if (access(path, X_OK) != 0)
        skip_because("the tools to build the program \"%s\" are not installed", name);
    return path;
}

uint64_t address_of(const char *path, const char *symbol)
{
    return strtoull(shell(format("nm '%s' | grep ' [tTW] %s$'", path, symbol)), NULL, 16);
}

void feed(uint32_t type, uint16_t misc, const void *body)
{
    const struct ptap_record record = {.type = type, .misc = misc, .as.any = body};
    assert_ok(ptap_stacks_feed(scene.stacks, &record, &error));
}

void feed_mapping(uint32_t pid, uint64_t address, uint64_t size, uint64_t offset, const char *path)
{
    feed(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
         &(struct ptap_mmap){pid, pid, address, size, offset, path, .prot = PROT_READ | PROT_EXEC});
}

void feed_name(uint32_t pid, uint32_t tid, const char *name, bool is_exec)
{
    feed(PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
         &(struct ptap_comm){pid, tid, name, is_exec});
}

void feed_fork(uint32_t parent, uint32_t pid, uint32_t tid)
{
    feed(PERF_RECORD_FORK, 0, &(struct ptap_task){pid, parent, tid, parent, scene.time});
}

void feed_exit(uint32_t pid, uint32_t tid)
{
    feed(PERF_RECORD_EXIT, 0, &(struct ptap_task){pid, 1, tid, 1, scene.time});
}

struct ptap_record sample_record(uint32_t pid, const struct ptap_sample *sample)
{
    return (struct ptap_record){
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | (sample->ip ? PERF_SAMPLE_IP : 0) |
                  (sample->stack ? PERF_SAMPLE_STACK_USER : 0),
        .time = scene.time,
        .pid = pid,
        .tid = pid,
        .attr = &scene.attr,
        .as.sample = sample,
    };
}

const struct ptap_frame *frame_at(size_t index)
{
    const struct ptap_frame *frame;
    require(index < scene.stack->count);
    assert_ok(ptap_stacks_frame(scene.stacks, scene.stack->frames[index], &frame, &error));
    return frame;
}

const char *fold_record(const struct ptap_record *record)
{
    char text[8192] = "";
    size_t length = 0;
    assert_ok(ptap_stacks_unwind(scene.stacks, record, &scene.stack, &error));
    for (size_t i = scene.stack->count; i-- > 0 && length < sizeof text;) {
        const struct ptap_frame *frame = frame_at(i);
        const char *separator = i > 0 ? ";" : "";
        char *end = text + length;
        if (frame->function)
            length +=
                (size_t)snprintf(end, sizeof text - length, "%s%s", frame->function, separator);
        else
            length += (size_t)snprintf(end, sizeof text - length, "%s+0x%" PRIx64 "%s",
                                       basename(frame->module->path), frame->offset, separator);
    }
    return format("%s", text);
}

const char *fold_chain(uint32_t pid, const uint64_t *words, size_t count)
{
    const struct ptap_sample sample = {.callchain = words, .callchain_count = count};
    const struct ptap_record record = sample_record(pid, &sample);
    return fold_record(&record);
}

const char *name_at(uint32_t pid, uint64_t address)
{
    return fold_chain(pid, WORDS(USER, address));
}

struct ptap_thread thread_of(uint32_t pid, uint32_t tid)
{
    const struct ptap_sample sample = {0};
    struct ptap_record record = sample_record(pid, &sample);
    const struct ptap_thread *thread;
    record.tid = tid;
    assert_ok(ptap_stacks_thread(scene.stacks, &record, &thread, &error));
    return *thread;
}

void assert_only_note(enum ptap_reason reason, const char *part)
{
    const struct ptap_error *note = ptap_stacks_note(scene.stacks, 0);
    require(note);
    assert_contains(note->message, part);
    assert_int_equal(note->reason, reason);
    if ((note = ptap_stacks_note(scene.stacks, 1)))
        fail_test("a second note: %s", note->message);
}

struct binary *open_binary(const char *path)
{
    struct binary *binary;
    struct stat status;
    const int fd = open(path, O_RDONLY);
    require(fd >= 0 && fstat(fd, &status) == 0);
    require(ptap_binary_open(&binary, path, fd, &status, true) == 0);
    return binary;
}
