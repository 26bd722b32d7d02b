#include "stacks/replay.h"
#include "support/work.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static const char *build_id_of(const char *path)
{
    return shell(format("readelf -n %s | sed -n 's/.*Build ID: //p'", path));
}

static void add_build_id(const char *path, const char *text)
{
    uint8_t bytes[20];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    assert_ok(ptap_stacks_add_build_id(scene.stacks, path, bytes, sizeof bytes, &error));
}

static const char *here(const char *name)
{
    return format("%s/%s", scene.folder, name);
}

/* Returns what the place of `leaf` in the program "plain" is called in the file at `path`. */
static const char *name_of_leaf(const char *path)
{
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, path);
    return name_at(PID, BASE + address_of(program("plain"), "leaf"));
}

static void split(const char *name)
{
    shell(format(
        "objcopy --only-keep-debug %s s.debug && objcopy -S --add-gnu-debuglink=s.debug %s s",
        program(name), program(name)));
}

TEST(a_debug_file_is_found_in_each_usual_place)
{
    split("plain");
    const char *id = keep(build_id_of("s"));
    const char *places[] = {
        "s.debug",
        ".debug/s.debug",
        "dir/s.debug",
        keep(format("dir%s/s.debug", scene.folder)),
        keep(format("dir/.build-id/%.2s/%s.debug", id, id + 2)),
    };
    shell("mv s.debug kept && mkdir dir");
    assert_contains(name_of_leaf(here("s")), "s+0x");
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        shell(format("install -D kept %s", places[i]));
        reopen((struct ptap_stacks_options){.debug_dirs = (const char *[]){"dir", NULL}});
        assert_string_equal(name_of_leaf(here("s")), "leaf");
        require(unlink(places[i]) == 0);
    }
}

TEST(without_a_build_id_a_debug_link_goes_by_its_checksum)
{
    split("no-build-id");
    const uint64_t leaf = BASE + address_of("s.debug", "leaf");
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, here("s"));
    assert_string_equal(name_at(PID, leaf), "leaf");

    shell("echo >>s.debug");
    reopen((struct ptap_stacks_options){0});
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, here("s"));
    assert_contains(name_at(PID, leaf), "s+0x");
    assert_only_note(PTAP_REASON_WRONG_BINARY, "another build");
}

TEST(a_binary_with_another_build_id_gives_offsets_and_a_warning)
{
    shell(format("cp %s rebuilt", program("frame-pointers")));
    add_build_id(here("rebuilt"), build_id_of(program("plain")));
    assert_string_equal(
        name_of_leaf(here("rebuilt")),
        format("rebuilt+0x%llx", (unsigned long long)address_of(program("plain"), "leaf")));
    assert_only_note(PTAP_REASON_WRONG_BINARY, build_id_of("rebuilt"));

    shell(format("install -D %s old/rebuilt", program("plain")));
    reopen((struct ptap_stacks_options){.debug_dirs = (const char *[]){"old", NULL}});
    add_build_id(here("rebuilt"), build_id_of(program("plain")));
    assert_string_equal(name_of_leaf(here("rebuilt")), "leaf");
    assert_no_notes();
}

static void feed_file(uint32_t pid, const char *path, const char *file)
{
    struct stat status;
    require(stat(file, &status) == 0);
    feed(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
         &(struct ptap_mmap){pid, pid, BASE, MAPPING_SIZE, 0, path, .maj = major(status.st_dev),
                             .min = minor(status.st_dev), .prot = PROT_EXEC, .ino = status.st_ino});
}

TEST(without_a_build_id_a_replaced_binary_is_known_by_its_inode)
{
    shell(format("cp %s program", program("plain")));
    feed_file(PID, here("program"), "program");
    shell(format("cp %s new && mv new program", program("frame-pointers")));
    assert_contains(name_at(PID, BASE + address_of(program("plain"), "leaf")), "program+0x");
    assert_only_note(PTAP_REASON_WRONG_BINARY, "was replaced");
}

TEST(a_sysroot_stands_for_the_recorded_machine)
{
    shell(format("install -D %s root/bin/sh", program("plain")));
    reopen((struct ptap_stacks_options){.sysroot = "root"});
    assert_string_equal(name_of_leaf("/bin/sh"), "leaf");
    assert_contains(name_of_leaf(program("plain")), "plain+0x");
}

TEST(another_architectures_binaries_are_not_sought_here)
{
    reopen((struct ptap_stacks_options){.arch = "s390x"});
    assert_int_equal(ptap_stacks_register_mask(scene.stacks), 0);
    assert_contains(name_of_leaf(program("plain")), "plain+0x");
    assert_only_note(PTAP_REASON_NO_SYMBOLS, "a sysroot");
}

TEST(a_binary_in_another_mount_namespace_is_read_through_its_process)
{
    if (system("unshare -Urm true 2>/dev/null") != 0)
        skip_because("this user cannot make a mount namespace");
    shell(format("install -D %s inside/program && install -D %s outside/program && mkfifo done",
                 program("plain"), program("frame-pointers")));
    FILE *container =
        popen("exec unshare -Urm sh -c 'mount --bind inside outside; echo $$; read x <done'", "r");
    char line[32];
    require(container && fgets(line, sizeof line, container));
    const uint32_t pid = (uint32_t)strtoul(line, NULL, 10);
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    feed_file(pid, here("outside/program"), "inside/program");
    const char *name = name_at(pid, BASE + address_of(program("plain"), "leaf"));
    write_text("done", "\n");
    pclose(container);
    assert_string_equal(name, "leaf");
    assert_no_notes();
}

TEST(a_fifo_a_device_a_folder_or_a_huge_file_gives_offsets_at_once)
{
    shell("mkfifo fifo && ln -s /dev/full device && mkdir folder && truncate -s 100G huge");
    static const char *const names[] = {"fifo", "device", "folder", "huge"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        reopen((struct ptap_stacks_options){0});
        assert_contains(name_of_leaf(here(names[i])), "+0x");
        assert_only_note(PTAP_REASON_NO_SYMBOLS, "another kind of file");
    }
}

TEST(a_binary_that_is_truncated_in_use_keeps_what_was_read_and_gives_no_more)
{
    shell(format("cp %s program", program("plain")));
    struct replay *replay = replay_program("./program recurse 4");
    require(replay_next(replay));
    assert_ok(ptap_stacks_unwind(scene.stacks, &replay->record, &scene.stack, &error));
    require(truncate("program", 100) == 0);
    assert_contains(fold_record(&replay->record), "program+0x");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
    assert_only_note(PTAP_REASON_WRONG_BINARY, "changed while it was in use");
}

TEST(a_binary_that_is_deleted_in_use_keeps_its_names)
{
    shell(format("cp %s program", program("plain")));
    struct replay *replay = replay_program("./program recurse 4");
    require(replay_next(replay));
    assert_ok(ptap_stacks_unwind(scene.stacks, &replay->record, &scene.stack, &error));
    require(unlink("program") == 0);
    assert_contains(fold_record(&replay->record), "main;recurse;recurse");
}

TEST(many_binaries_take_few_descriptors)
{
    const uint64_t leaf = BASE + address_of(program("no-build-id"), "leaf");
    const size_t descriptors = count_open_descriptors();
    shell(format("tee $(seq 200) <%s >/dev/null", program("no-build-id")));
    for (int i = 1; i <= 200; i++) {
        feed_mapping(PID, BASE, MAPPING_SIZE, 0, format("%s/%d", scene.folder, i));
        assert_string_equal(name_at(PID, leaf), "leaf");
    }
    assert_int_equal(count_open_descriptors(), descriptors + 64);
    reopen((struct ptap_stacks_options){0});
    assert_int_equal(count_open_descriptors(), descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_debug_file_is_found_in_each_usual_place),
        SCENE_TEST(without_a_build_id_a_debug_link_goes_by_its_checksum),
        SCENE_TEST(a_binary_with_another_build_id_gives_offsets_and_a_warning),
        SCENE_TEST(without_a_build_id_a_replaced_binary_is_known_by_its_inode),
        SCENE_TEST(a_sysroot_stands_for_the_recorded_machine),
        SCENE_TEST(another_architectures_binaries_are_not_sought_here),
        SCENE_TEST(a_binary_in_another_mount_namespace_is_read_through_its_process),
        SCENE_TEST(a_fifo_a_device_a_folder_or_a_huge_file_gives_offsets_at_once),
        SCENE_TEST(a_binary_that_is_truncated_in_use_keeps_what_was_read_and_gives_no_more),
        SCENE_TEST(a_binary_that_is_deleted_in_use_keeps_its_names),
        SCENE_TEST(many_binaries_take_few_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
