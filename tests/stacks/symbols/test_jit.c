#include "stacks/scene.h"

#include "base/clock.h"
#include "stacks/stacks.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MAP "tmp/perf-4100100.map"
#define DUMP "tmp/jit-4100100.dump"

enum { STRANGER = 12345 };

static void begin(struct ptap_stacks_options options)
{
    options.sysroot = ".";
    reopen(options);
    shell("mkdir -p tmp");
    feed_mapping(PID, 0x1000, 0x1000, 0, "//anon");
}

static void append(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "a");
    require(file);
    const size_t written = fwrite(bytes, 1, size, file);
    require(fclose(file) == 0 && written == size);
}

static void announce_dump(void)
{
    write_file(DUMP, (uint32_t[10]){0x4a695444, 1, 40}, 40);
    feed_mapping(PID, 0x9000, 0x1000, 0, "/" DUMP);
    scene.attr = (struct perf_event_attr){.use_clockid = 1, .clockid = CLOCK_MONOTONIC};
}

static void begin_dump(uint32_t flags)
{
    begin((struct ptap_stacks_options){.flags = flags});
    announce_dump();
}

static void append_load(uint64_t time, uint64_t address, const char *name)
{
    const uint8_t code[16] = {0};
    append(DUMP, (uint32_t[]){0, (uint32_t)(56 + strlen(name) + 1 + sizeof code)}, 8);
    append(DUMP, (uint64_t[]){time, 0, address, address, sizeof code, 0}, 48);
    append(DUMP, name, strlen(name) + 1);
    append(DUMP, code, sizeof code);
}

TEST(a_perf_map_names_code_and_its_later_lines_win)
{
    begin((struct ptap_stacks_options){0});
    write_text(
        MAP, "1000 100 old\nnot a line\n0x1100 0x10 JS:*f file.js:1@x\r\n1000 20 new\n1200 8 last");
    assert_string_equal(name_at(PID, 0x101f), "new");
    assert_string_equal(name_at(PID, 0x1020), "old");
    assert_int_equal(frame_at(0)->symbol_offset, 0x20);
    assert_int_equal(frame_at(0)->module->kind, PTAP_MODULE_JIT);
    assert_string_equal(name_at(PID, 0x1100), "JS:*f file.js:1@x");
    assert_string_equal(name_at(PID, 0x1110), "perf-4100100.map+0x1110");
    assert_string_equal(name_at(PID, 0x1200), "last");
    assert_no_notes();
}

TEST(a_running_process_may_add_to_its_map)
{
    begin((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    write_text(MAP, "");
    assert_string_equal(name_at(PID, 0x1020), "perf-4100100.map+0x1020");
    assert_no_notes();
    write_text(MAP, "1000 10 first\n1010 10 sec");
    scene.time += 1000000000;
    assert_string_equal(name_at(PID, 0x1000), "first");
    append(MAP, "ond\n", 4);
    scene.time += 1000000000;
    assert_string_equal(name_at(PID, 0x1010), "second");
}

TEST(a_map_that_is_written_anew_is_read_anew)
{
    begin((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    write_text(MAP, "1000 10 first\n1020 10 kept\n");
    assert_string_equal(name_at(PID, 0x1000), "first");
    write_text(MAP, "1000 10 other\n1010 10 between\n1020 10 kept\n");
    scene.time += 1000000000;
    assert_string_equal(name_at(PID, 0x1000), "other");
    assert_string_equal(name_at(PID, 0x1010), "between");
    assert_string_equal(name_at(PID, 0x1020), "kept");
}

TEST(the_map_of_an_earlier_process_with_that_pid_is_ignored)
{
    begin((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    const struct ptap_record exec = {
        .type = PERF_RECORD_COMM,
        .fields = PERF_SAMPLE_TIME,
        .time = monotonic_ns(),
        .attr = &(struct perf_event_attr){.use_clockid = 1, .clockid = CLOCK_MONOTONIC},
        .as.comm = &(struct ptap_comm){PID, PID, "later", true}};
    assert_ok(ptap_stacks_feed(scene.stacks, &exec, &error));
    feed_mapping(PID, 0x1000, 0x1000, 0, "//anon");
    shell("echo 1000 10 stale >" MAP " && touch -d '1 minute ago' " MAP);
    assert_string_equal(name_at(PID, 0x1000), "perf-4100100.map+0x1000");
    write_text(MAP, "1000 10 fresh\n");
    scene.time += NS_PER_SECOND;
    assert_string_equal(name_at(PID, 0x1000), "fresh");
}

TEST(a_strangers_map_is_ignored)
{
    begin((struct ptap_stacks_options){0});
    write_text(MAP, "1000 10 planted\n");
    if (chown(MAP, STRANGER, STRANGER) != 0)
        skip_because("only root can give a file away");
    assert_contains(name_at(PID, 0x1000), "+0x1000");
    assert_only_note(PTAP_REASON_UNTRUSTED_FILE, "user 12345");
    begin((struct ptap_stacks_options){.uid = STRANGER});
    assert_string_equal(name_at(PID, 0x1000), "planted");
}

TEST(a_map_that_is_a_link_a_fifo_or_huge_is_not_read)
{
    static const char *const commands[] = {"ln -s ../secret", "mkfifo", "truncate -s 100G"};
    write_text("secret", "1000 10 secret\n");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        begin((struct ptap_stacks_options){0});
        shell(format("rm -f " MAP " && %s " MAP, commands[i]));
        assert_contains(name_at(PID, 0x1000), "+0x1000");
        assert_non_null(ptap_stacks_note(scene.stacks, 0));
    }
}

TEST(a_jitdump_names_an_address_by_the_code_that_was_there_at_the_time)
{
    begin_dump(0);
    append_load(100, 0x1000, "first");
    append_load(200, 0x1000, "second");
    append(DUMP, (uint32_t[]){1, 64}, 8);
    append(DUMP, (uint64_t[]){300, 0, 0x1800, 0x1000, 0x1800, 16, 0}, 56);
    scene.time = 150;
    assert_string_equal(name_at(PID, 0x1004), "first");
    const uint32_t first = scene.stack->frames[0];
    const uint64_t generation = thread_of(PID, PID).generation;
    scene.time = 250;
    assert_int_not_equal(thread_of(PID, PID).generation, generation);
    assert_string_equal(name_at(PID, 0x1004), "second");
    assert_int_not_equal(scene.stack->frames[0], first);
    assert_contains(name_at(PID, 0x1804), "+0x1804");
    scene.time = 350;
    assert_string_equal(name_at(PID, 0x1804), "second");
}

static void append_lines(uint64_t address, uint64_t shift, const char file[4])
{
    append(DUMP, (uint32_t[]){2, 32 + 20 + 18}, 8);
    append(DUMP, (uint64_t[]){0, address, 2, address + shift + 2, 10}, 40);
    append(DUMP, file, 4);
    append(DUMP, (uint64_t[]){address + shift + 8, 20}, 16);
    append(DUMP, "\xff", 2);
}

TEST(a_jitdump_gives_lines_also_with_the_shift_of_v8)
{
    for (uint32_t shift = 0; shift <= 64; shift += 64) {
        begin_dump(PTAP_STACKS_LINES);
        write_file(DUMP, (uint32_t[10]){0x4a695444, 1, 40, 0, shift ? 0xdeadbeef : 0}, 40);
        append_lines(0x1000, shift, "a.x");
        append_load(0, 0x1000, "with");
        append_load(0, 0x1100, "without");
        for (uint64_t offset = 0; offset < 16; offset++) {
            name_at(PID, 0x1000 + offset);
            assert_int_equal(frame_at(0)->line, offset < 2 ? 0 : offset < 8 ? 10 : 20);
        }
        assert_string_equal(frame_at(0)->file, "a.x");
        name_at(PID, 0x1104);
        assert_null(frame_at(0)->file);
        assert_no_notes();
    }
}

TEST(a_damaged_line_table_gives_a_note_and_no_lines)
{
    begin_dump(PTAP_STACKS_LINES);
    append_lines(0x1000, 0, "\xad\3\0");
    append_load(0, 0x1000, "named");
    assert_string_equal(name_at(PID, 0x1004), "named");
    assert_null(frame_at(0)->file);
    assert_only_note(PTAP_REASON_NO_SYMBOLS, "damaged line tables");
}

/* The function has 24 bytes of its own on the stack, and no frame pointer. */
TEST(a_jitdumps_table_leads_to_the_caller)
{
    static const uint32_t eh_frame[] = {20, 0,  0x527a01,      0x1107801, 0x8070c1b, 0x190,
                                        16, 28, (uint32_t)-48, 16,        0x200e00,  0};
    begin((struct ptap_stacks_options){.arch = "x86_64"});
    announce_dump();
    append(DUMP, (uint32_t[]){4, 40 + sizeof eh_frame}, 8);
    append(DUMP, (uint64_t[]){0, sizeof eh_frame, 0, 0}, 32);
    append(DUMP, eh_frame, sizeof eh_frame);
    append_load(0, 0x1000, "callee");
    append_load(0, 0x1100, "caller");
    append_load(0, 0x1200, "stale");
    enum { SP = 7, IP = 8 };
    const uint64_t stack[] = {0x1204, 0x1204, 0x1204, 0x1104};
    const struct ptap_registers registers = {.abi = PERF_SAMPLE_REGS_ABI_64,
                                             .mask = 1 << SP | 1 << IP,
                                             .values = (const uint64_t[]){0x70000, 0x1004}};
    const struct ptap_sample sample = {.ip = 0x1004,
                                       .regs_user = &registers,
                                       .stack = (const void *)stack,
                                       .stack_size = sizeof stack};
    const struct ptap_record record = sample_record(PID, &sample);
    assert_string_equal(fold_record(&record), "caller;callee");
}

TEST(on_another_clock_the_last_code_stands_for_all)
{
    begin_dump(0);
    append_load(100, 0x1000, "first");
    append_load(200, 0x1000, "second");
    scene.attr.use_clockid = 0;
    assert_string_equal(name_at(PID, 0x1004), "second");
}

TEST(a_damaged_jitdump_gives_its_whole_records)
{
    begin_dump(0);
    append_load(0, 0x1000, "whole");
    append(DUMP, (uint32_t[]){0, 0, 0, 0}, 16);
    assert_string_equal(name_at(PID, 0x1000), "whole");
}

/* As if other processes had taken all but room for a few functions. */
static void leave_little_room(void)
{
    scene.stacks->processes.jit_memory = LIMIT_JIT_MEMORY - 1000;
}

TEST(the_maps_of_all_processes_share_one_limit_and_an_exec_frees_its_part)
{
    begin((struct ptap_stacks_options){0});
    leave_little_room();
    shell("seq -f '%g 1 name' 1000 1099 | tee tmp/perf-4100101.map tmp/perf-4100102.map >" MAP);
    feed_mapping(PID + 1, 0x1000, 0x1000, 0, "//anon");
    feed_mapping(PID + 2, 0x1000, 0x1000, 0, "//anon");
    assert_string_equal(name_at(PID, 0x1000), "name");
    assert_contains(name_at(PID, 0x1099), "+0x1099");
    assert_contains(name_at(PID + 1, 0x1000), "+0x1000");
    assert_only_note(PTAP_REASON_LIMIT, "limit of 512 MiB");
    feed_name(PID, PID, "another", true);
    assert_string_equal(name_at(PID + 2, 0x1000), "name");
}

TEST(a_jitdump_is_read_up_to_that_limit)
{
    begin_dump(0);
    leave_little_room();
    for (uint64_t address = 0x1000; address < 0x2000; address += 0x100)
        append_load(0, address, "name");
    assert_string_equal(name_at(PID, 0x1000), "name");
    assert_contains(name_at(PID, 0x1f00), "+0x1f00");
    assert_only_note(PTAP_REASON_LIMIT, "limit of 512 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_perf_map_names_code_and_its_later_lines_win),
        SCENE_TEST(a_running_process_may_add_to_its_map),
        SCENE_TEST(the_map_of_an_earlier_process_with_that_pid_is_ignored),
        SCENE_TEST(a_strangers_map_is_ignored),
        SCENE_TEST(a_map_that_is_a_link_a_fifo_or_huge_is_not_read),
        SCENE_TEST(a_jitdump_names_an_address_by_the_code_that_was_there_at_the_time),
        SCENE_TEST(a_map_that_is_written_anew_is_read_anew),
        SCENE_TEST(a_jitdump_gives_lines_also_with_the_shift_of_v8),
        SCENE_TEST(a_damaged_line_table_gives_a_note_and_no_lines),
        SCENE_TEST(a_jitdumps_table_leads_to_the_caller),
        SCENE_TEST(on_another_clock_the_last_code_stands_for_all),
        SCENE_TEST(a_damaged_jitdump_gives_its_whole_records),
        SCENE_TEST(the_maps_of_all_processes_share_one_limit_and_an_exec_frees_its_part),
        SCENE_TEST(a_jitdump_is_read_up_to_that_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
