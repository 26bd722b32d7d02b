/* The controls that take root: BPF programs, tracepoint filters and probes. */
#include "live/counting.h"

#include <link.h>
#include <linux/bpf.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACEPOINT "syscalls:sys_enter_getppid"

static int bpf(enum bpf_cmd command, union bpf_attr *request)
{
    const int result = (int)syscall(SYS_bpf, command, request, sizeof *request);
    if (result < 0)
        fail_test("BPF command %d: %s", command, strerror(errno));
    return result;
}

static union bpf_attr *blank(union bpf_attr *request)
{
    return memset(request, 0, sizeof *request);
}

/* A map with `event` as its one entry. */
static int make_output_map(const struct ptap_event *event)
{
    union bpf_attr request;
    blank(&request)->map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
    request.key_size = request.value_size = sizeof(uint32_t);
    request.max_entries = 1;
    const int map = bpf(BPF_MAP_CREATE, &request);
    const uint32_t key = 0, fd = (uint32_t)ptap_event_describe(event)->fd;
    blank(&request)->map_fd = (uint32_t)map;
    request.key = (uintptr_t)&key;
    request.value = (uintptr_t)&fd;
    bpf(BPF_MAP_UPDATE_ELEM, &request);
    return map;
}

struct message {
    uint32_t mark, pid;
};

enum { MARK = 0x600df00d };

/* It sends a `struct message` to the map's one event. */
static int load_program(enum bpf_prog_type type, int map)
{
    const struct bpf_insn steps[] = {
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_pid_tgid},
        {BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -8, MARK},
        {BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_0, -4, 0},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6, 0, 0},
        {BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, map},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, 0},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
        {BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -8},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5, 0, 0, sizeof(struct message)},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 1},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    union bpf_attr request;
    blank(&request)->prog_type = type;
    request.insns = (uintptr_t)steps;
    request.insn_cnt = sizeof steps / sizeof *steps;
    request.license = (uintptr_t) "Dual MIT/GPL";
    return bpf(BPF_PROG_LOAD, &request);
}

static uint32_t id_of_program(int program)
{
    struct bpf_prog_info information;
    memset(&information, 0, sizeof information);
    union bpf_attr request;
    blank(&request)->info.bpf_fd = (uint32_t)program;
    request.info.info = (uintptr_t)&information;
    request.info.info_len = sizeof information;
    bpf(BPF_OBJ_GET_INFO_BY_FD, &request);
    return information.id;
}

static struct ptap_sampler *open_bpf_output(void)
{
    /* It takes the same rights as the programs here, and finds no program with this id. */
    union bpf_attr request;
    if (syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, blank(&request), sizeof request) < 0 &&
        errno != ENOENT)
        skip_because("BPF is not available: %s", strerror(errno));
    const struct ptap_sampler_options options = {
        .size = sizeof options, .sample_period = 1, .sample_type = PERF_SAMPLE_RAW};
    struct ptap_sampler *sampler;
    assert_ok(ptap_sampler_open(&sampler, "bpf-output:u", &options, &error));
    return sampler;
}

static size_t count_messages(struct ptap_sampler *sampler)
{
    size_t count = 0;
    for (const struct ptap_record *record; ptap_sampler_next(sampler, &record, 0, &error) > 0;) {
        struct message message;
        assert_ok(ptap_sample_raw(record->as.sample, &message, sizeof message, &error));
        assert_int_equal(message.mark, MARK);
        assert_int_not_equal(message.pid, 0);
        count++;
    }
    return count;
}

/* The event that it is attached to follows this thread, so the program runs for no other. */
TEST(a_bpf_program_runs_at_each_overflow_and_its_output_is_read)
{
    struct ptap_sampler *sampler = open_bpf_output();
    const int map = make_output_map(ptap_sampler_event(sampler, 0));
    const int program = load_program(BPF_PROG_TYPE_PERF_EVENT, map);
    const int unfit = load_program(BPF_PROG_TYPE_TRACEPOINT, map);
    struct perf_event_attr attr = faults_attr();
    attr.sample_period = 1;
    struct ptap_event *event = event_on_self(attr);
    assert_fails(ptap_event_attach_bpf(event, unfit, &error), EINVAL, PTAP_REASON_INVALID_ARGUMENT,
                 "PERF_EVENT");
    assert_ok(ptap_event_attach_bpf(event, program, &error));

    assert_ok(ptap_sampler_start(sampler));
    assert_ok(ptap_event_enable(event, 0, &error));
    cause_page_faults(300);
    assert_ok(ptap_event_disable(event, 0, &error));
    assert_ok(ptap_sampler_stop(sampler));
    assert_in_range(value_of(event), 300, 300 + STRAY_FAULTS);
    assert_int_equal(count_messages(sampler), value_of(event));
    ptap_event_close(event);
    ptap_sampler_close(sampler);
    close(unfit);
    close(program);
    close(map);
}

TEST(a_bpf_program_on_a_tracepoint_is_listed)
{
    if (!getenv("PERFTAP_IN_GUEST"))
        skip_because("a program on a tracepoint runs for every process, so it takes a guest");
    need_tracefs();
    struct ptap_sampler *sampler = open_bpf_output();
    const int map = make_output_map(ptap_sampler_event(sampler, 0));
    const int program = load_program(BPF_PROG_TYPE_TRACEPOINT, map);
    struct ptap_counters *counters = counters_on(TRACEPOINT, NULL);
    struct ptap_event *event = ptap_counters_event(counters, 0);
    uint32_t id = 0;
    assert_int_equal(ptap_event_query_bpf(event, &id, 1, &error), 0);
    assert_ok(ptap_event_attach_bpf(event, program, &error));
    assert_int_equal(ptap_event_query_bpf(event, NULL, 0, &error), 1);
    assert_int_equal(ptap_event_query_bpf(event, &id, 1, &error), 1);
    assert_int_equal(id, id_of_program(program));

    assert_ok(ptap_sampler_start(sampler));
    for (int i = 0; i < 25; i++)
        syscall(SYS_getppid);
    assert_ok(ptap_sampler_stop(sampler));
    assert_int_equal(count_messages(sampler), 25);
    ptap_counters_close(counters);
    ptap_sampler_close(sampler);
    close(program);
    close(map);
}

static int open_filtered(struct ptap_counters **counters, const char *filter)
{
    struct ptap_events *events;
    assert_ok(ptap_events_open(&events, "syscalls:sys_enter_close", &error));
    assert_ok(ptap_events_set_filter(events, 0, filter, &error));
    const int result = ptap_counters_open(counters, NULL, COUNTING(.events = events), &error);
    ptap_events_close(events);
    return result;
}

TEST(a_filter_is_applied_or_its_rejection_is_explained)
{
    need_tracefs();
    struct ptap_counters *counters;
    assert_fails(open_filtered(&counters, "no_such_field == 1"), EINVAL, PTAP_REASON_FILTER,
                 "format file");
    assert_ok(open_filtered(&counters, "fd >= 900070"));
    ptap_counters_start(counters);
    for (int fd = 900000; fd < 900100; fd++)
        close(fd);
    assert_int_equal(first_count(counters).value, 30);
    ptap_counters_close(counters);
}

static volatile int probed_calls;

__attribute__((noinline)) static void probed(void)
{
    probed_calls++;
}

/* The program is the first object. */
static int find_file_offset(struct dl_phdr_info *object, size_t size, void *offset)
{
    (void)size;
    const uintptr_t address = (uintptr_t)probed - object->dlpi_addr;
    for (const ElfW(Phdr) *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
            *(size_t *)offset = address - at->p_vaddr + at->p_offset;
    return 1;
}

static bool exec_and_fork(void *nothing)
{
    execlp("sh", "sh", "-c", "(:) && (:)", nothing);
    return false;
}

TEST(a_probe_is_not_inherited_so_that_the_target_can_fork)
{
#ifdef __thumb__
    skip_because("the kernel cannot probe Thumb code");
#endif
    size_t offset = 0;
    char probe[64], events[128];
    dl_iterate_phdr(find_file_offset, &offset);
    snprintf(probe, sizeof probe, "uprobe:/proc/self/exe:%#zx", offset);
    need_uprobes();
    snprintf(events, sizeof events, "{faults,%s}", probe);
    struct ptap_counters *counters = counters_on(events, TARGET(.scope = PTAP_SCOPE_PROCESS));
    assert_contains(note_with(counters, PTAP_REASON_NOT_INHERITED)->message, "fork");
    ptap_counters_close(counters);

    counters = counters_on(events, TARGET(.scope = PTAP_SCOPE_TREE));
    struct ptap_count counts[2];
    ptap_counters_start(counters);
    for (int i = 0; i < 100; i++)
        probed();
    assert_int_equal(first_count(counters).state, PTAP_COUNT_EXACT);
    assert_in_child(exec_and_fork, NULL);
    assert_ok(ptap_counters_read(counters, counts, 2, &error));
    assert_int_equal(counts[1].value, 100);
    assert_int_equal(ptap_count_flags(counts[1]), PTAP_COUNT_INCOMPLETE);
    ptap_counters_close(counters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bpf_program_runs_at_each_overflow_and_its_output_is_read),
        cmocka_unit_test(a_bpf_program_on_a_tracepoint_is_listed),
        cmocka_unit_test(a_filter_is_applied_or_its_rejection_is_explained),
        cmocka_unit_test(a_probe_is_not_inherited_so_that_the_target_can_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
