#include "synthetic.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define JIT_START UINT64_C(0x10000000)
#define GONE_START UINT64_C(0x40000000)
#define KERNEL_START UINT64_C(0xffffffffa0000000)

enum { FUNCTION_SIZE = 0x100, MOST_NAMES = 4096, MOST_WORDS = 1024, MILLISECOND = 1000000 };

static struct {
    struct ptap_writer *writer;
    char folder[PATH_MAX / 2], path[PATH_MAX];
    char *names[MOST_NAMES];
    size_t name_count;
    uint64_t time;
    FILE *map;
} made;

static struct ptap_error error;

static void check(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "cannot make a recording: %s\n", error.message);
    abort();
}

static void put(struct ptap_record record)
{
    static uint64_t bytes[UINT16_MAX / sizeof(uint64_t)];
    record.pid = record.pid ? record.pid : SYNTHETIC_PID;
    record.tid = record.tid ? record.tid : record.pid;
    record.time = record.time ? record.time : made.time + 1;
    record.id = record.event + 1;
    made.time = record.time;
    const struct perf_event_attr *attr = ptap_writer_event(made.writer, record.event)->attr;
    check(ptap_record_encode(&record, attr, bytes, sizeof bytes, &error) > 0 &&
          ptap_writer_write(made.writer, bytes, &error) >= 0);
}

void synthetic_record(uint32_t type, const void *body)
{
    put((struct ptap_record){.type = type, .as.any = body});
}

static const char *map_path(uint32_t pid)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tmp/perf-%" PRIu32 ".map", made.folder, pid);
    return path;
}

static void put_mapping(uint32_t pid, uint64_t start, const char *filename)
{
    const struct ptap_mmap mmap = {pid, pid, start, JIT_START, 0, filename, .prot = PROT_EXEC};
    put((struct ptap_record){PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, .pid = pid,
                             .as.mmap = &mmap});
}

void synthetic_thread(uint32_t pid, uint32_t tid, const char *name)
{
    const struct ptap_comm comm = {pid, tid, name};
    put((struct ptap_record){PERF_RECORD_COMM, .pid = pid, .tid = tid, .as.comm = &comm});
    if (pid != tid)
        return;
    put_mapping(pid, JIT_START, "//anon");
    put_mapping(pid, GONE_START, "/bin/gone");
    char shared[PATH_MAX];
    snprintf(shared, sizeof shared, "%s", map_path(SYNTHETIC_PID));
    check(pid == SYNTHETIC_PID || link(shared, map_path(pid)) == 0);
}

void synthetic_begin(const char *folder, uint32_t flags)
{
    static const struct {
        const char *name;
        uint64_t config;
    } events[] = {
        [EVENT_CLOCK] = {"cpu-clock:u", PERF_COUNT_SW_CPU_CLOCK},
        [EVENT_FAULTS] = {"page-faults", PERF_COUNT_SW_PAGE_FAULTS},
        [EVENT_SWITCHES] = {"context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES},
        [EVENT_CORE] = {"cpu_core/cycles/u", UINT64_C(4) << 32},
        [EVENT_ATOM] = {"cpu_atom/cycles:u/", UINT64_C(8) << 32},
        [EVENT_CALLS] = {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
    };
    memset(&made, 0, sizeof made);
    snprintf(made.folder, sizeof made.folder, "%s", folder);
    snprintf(made.path, sizeof made.path, "%s/tmp", folder);
    check(mkdir(made.path, 0755) == 0 && (made.map = fopen(map_path(SYNTHETIC_PID), "w")));
    snprintf(made.path, sizeof made.path, "%s/perf.data", folder);
    const struct ptap_writer_options options = {sizeof options, flags};
    check(ptap_writer_open(&made.writer, made.path, &options, &error) >= 0);
    for (uint64_t id = 1; id <= EVENT_COUNT; id++) {
        const struct perf_event_attr attr = {
            .type = id - 1 < EVENT_CORE ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
            .size = sizeof attr,
            .config = events[id - 1].config,
            .sample_period = 1,
            .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
                           (id - 1 == EVENT_CALLS ? PERF_SAMPLE_BRANCH_STACK : 0U),
            .branch_sample_type = id - 1 == EVENT_CALLS ? PERF_SAMPLE_BRANCH_CALL_STACK : 0U,
            .sample_id_all = 1,
        };
        check(ptap_writer_add_event(made.writer, &attr, events[id - 1].name, &id, 1, 0, &error) >=
              0);
    }
    synthetic_thread(SYNTHETIC_PID, SYNTHETIC_PID, "app");
}

static void define_function(char *name, uint64_t address)
{
    for (char *comma; (comma = strchr(name, ','));)
        *comma = ';';
    if (address < KERNEL_START)
        fprintf(made.map, "%" PRIx64 " %x %s\n", address, FUNCTION_SIZE, name);
    else
        synthetic_record(PERF_RECORD_KSYMBOL,
                         &(struct ptap_ksymbol){address, FUNCTION_SIZE, .name = name + 2});
}

/* Returns an address 16 bytes into the function. */
static uint64_t address_of(char *name)
{
    if (strncmp(name, "u:", 2) == 0)
        return GONE_START + strtoull(name + 2, NULL, 16);
    size_t index = 0;
    while (index < made.name_count && strcmp(made.names[index], name) != 0)
        index++;
    const uint64_t start =
        (strncmp(name, "k:", 2) == 0 ? KERNEL_START : JIT_START) + index * FUNCTION_SIZE;
    if (index == made.name_count) {
        check(index < MOST_NAMES && (made.names[made.name_count++] = strdup(name)));
        define_function(name, start);
    }
    return start + 16;
}

/* Returns how many words the callchain has. */
static size_t parse_stack(const char *stack, uint64_t words[MOST_WORDS], bool with_markers)
{
    char *text = strdup(stack);
    check(text);
    size_t count = 0;
    uint64_t context = 0;
    for (char *name = *text ? NULL : text; name != text && count < MOST_WORDS - 4;) {
        char *separator = strrchr(text, ';');
        name = separator ? separator + 1 : text;
        if (strcmp(name, "...") == 0) {
            words[count++] = PTAP_CALLCHAIN_CUT + PTAP_STACK_CUT_WINDOW;
            break;
        }
        const uint64_t address = address_of(name);
        const uint64_t marker = address < KERNEL_START ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
        if (with_markers && marker != context)
            words[count++] = context = marker;
        words[count++] = address;
        if (separator)
            *separator = '\0';
    }
    free(text);
    return count;
}

void synthetic_add(struct synthetic_sample sample)
{
    uint64_t words[MOST_WORDS] = {0};
    size_t count = parse_stack(sample.stack, words, true);
    const uint64_t ip = words[1];
    if (sample.cookie) {
        words[count++] = PTAP_CONTEXT_USER_DEFERRED;
        words[count++] = sample.cookie;
    }
    uint64_t calls[MOST_WORDS][3] = {{0}};
    struct ptap_branches branches = {.entries = calls[0]};
    for (; sample.event == EVENT_CALLS && count > 2; count--, branches.count++) {
        calls[count - 3][0] = words[count - 1];
        calls[count - 3][1] = words[count - 2] / FUNCTION_SIZE * FUNCTION_SIZE;
    }
    const struct ptap_sample body = {.ip = ip,
                                     .branches = &branches,
                                     .period = sample.period ? sample.period : MILLISECOND,
                                     .callchain = words,
                                     .callchain_count = count};
    for (unsigned i = 0; i == 0 || i < sample.times; i++)
        put((struct ptap_record){
            .type = PERF_RECORD_SAMPLE,
            .misc = ip < KERNEL_START ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
            .time = sample.time ? sample.time : made.time + MILLISECOND,
            .pid = sample.pid,
            .tid = sample.tid,
            .event = sample.event,
            .as.sample = &body,
        });
}

void synthetic_add_deferred(struct synthetic_sample sample)
{
    uint64_t words[MOST_WORDS];
    const struct ptap_deferred body = {sample.cookie, parse_stack(sample.stack, words, false),
                                       words};
    put((struct ptap_record){PTAP_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER,
                             .pid = sample.pid, .tid = sample.tid, .as.deferred = &body});
}

const char *synthetic_finish(void)
{
    check(fclose(made.map) == 0 && ptap_writer_finish(made.writer, &error) >= 0);
    ptap_writer_close(made.writer);
    while (made.name_count > 0)
        free(made.names[--made.name_count]);
    return made.path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void synthetic_remove(const char *folder)
{
    check(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
}
