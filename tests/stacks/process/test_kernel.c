#include "stacks/scene.h"
#include "support/fake.h"

#include <sys/utsname.h>

#define TEXT UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffffffffc0000000)

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000000 T _text\n"
                               "ffffffff81000100 T __schedule\n"
                               "ffffffff81000200 t local\n"
                               "ffffffff81000300 T _etext\n"
                               "ffffffff81000400 D data\n"
                               "ffffffffc0000000 t ext4_read\t[ext4]\n";

static void feed_kernel(uint64_t text)
{
    feed(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
         &(struct ptap_mmap){UINT32_MAX, 0, text, 0x1000, text, "[kernel.kallsyms]_text"});
    feed(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
         &(struct ptap_mmap){UINT32_MAX, 0, MODULE, 0x1000, 0, "/lib/ext4.ko"});
}

static const char *kernel_name(uint64_t address)
{
    return fold_chain(PID, WORDS(KERNEL, address));
}

static void reopen_with_own_release(void)
{
    struct utsname own;
    require(uname(&own) == 0);
    fake_file("/proc/kallsyms", kallsyms);
    reopen((struct ptap_stacks_options){.os_release = own.release});
}

TEST(a_given_kallsyms_names_functions_and_nothing_else)
{
    write_text("kallsyms", kallsyms);
    reopen((struct ptap_stacks_options){.os_release = "2.6.0", .kallsyms = "kallsyms"});
    feed_kernel(TEXT);
    assert_string_equal(kernel_name(TEXT + 0x1ff), "__schedule");
    assert_int_equal(frame_at(0)->symbol_offset, 0xff);
    assert_int_equal(frame_at(0)->module->kind, PTAP_MODULE_KERNEL);
    assert_string_equal(kernel_name(TEXT + 0x200), "local");
    assert_string_equal(kernel_name(TEXT + 0x410), "[kernel.kallsyms]+0xffffffff81000410");
    assert_string_equal(kernel_name(MODULE + 8), "ext4_read");
    assert_string_equal(frame_at(0)->module->path, "/lib/ext4.ko");
    assert_no_notes();
}

TEST(after_a_reboot_the_kernel_is_moved_and_its_modules_have_no_names)
{
    reopen_with_own_release();
    feed_kernel(TEXT + 0x200000);
    assert_string_equal(kernel_name(TEXT + 0x200110), "__schedule");
    assert_contains(kernel_name(MODULE + 8), "ext4.ko+0x");
}

TEST(this_kernels_names_are_not_given_to_another_release)
{
    fake_file("/proc/kallsyms", kallsyms);
    reopen((struct ptap_stacks_options){.os_release = "2.6.0"});
    feed_kernel(TEXT);
    assert_contains(kernel_name(TEXT + 0x110), "[kernel.kallsyms]+0x");
    assert_only_note(PTAP_REASON_WRONG_BINARY, "not the one running here");
}

TEST(nor_to_another_build_of_the_same_release)
{
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    kernel_name(TEXT);
    if (frame_at(0)->module->build_id_size == 0)
        skip_because("this kernel shows no build id");
    reopen_with_own_release();
    assert_ok(ptap_stacks_add_build_id(scene.stacks, "[kernel.kallsyms]", (const uint8_t[20]){1},
                                       20, &error));
    feed_kernel(TEXT);
    assert_contains(kernel_name(TEXT + 0x110), "[kernel.kallsyms]+0x");
    assert_only_note(PTAP_REASON_WRONG_BINARY, "not the one running here");
}

TEST(hidden_addresses_give_a_warning_with_the_remedy)
{
    fake_file("/proc/kallsyms", "0000000000000000 T _text\n0000000000000000 T __schedule\n");
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    assert_contains(kernel_name(TEXT), "[kernel.kallsyms]+0x");
    assert_only_note(PTAP_REASON_NO_SYMBOLS, "kptr_restrict");
}

TEST(a_kallsyms_without_functions_gives_a_warning)
{
    static const char *const texts[] = {"", "not kallsyms\n", "ffffffff81000400 D data\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        write_text("kallsyms", texts[i]);
        reopen((struct ptap_stacks_options){.kallsyms = "kallsyms"});
        assert_contains(kernel_name(TEXT), "[kernel.kallsyms]+0x");
        assert_only_note(PTAP_REASON_NO_SYMBOLS, "kallsyms lists no functions");
    }
}

TEST(a_kallsyms_is_read_as_people_save_it)
{
    write_text("kallsyms", "\xef\xbb\xbf"
                           "FFFFFFFF81000000 T _text\r\n"
                           "ffffffffc0000040 t later\t[ext4] \r\n"
                           "\r\n"
                           "81abcdef t narrow\n"
                           "ffffffff81000100 T alias\n"
                           "ffffffff81000100 T native \n"
                           "ffffffff81000100 D data\n"
                           "  FFFFFFFF8100ABCD t last");
    reopen((struct ptap_stacks_options){.kallsyms = "kallsyms"});
    assert_string_equal(kernel_name(TEXT + 0xabcc), "native");
    assert_string_equal(kernel_name(TEXT + 0xabcd), "last");
    assert_string_equal(kernel_name(MODULE + 0x48), "later");
    assert_string_equal(kernel_name(0x81abcdef), "narrow");
    reopen((struct ptap_stacks_options){.kallsyms = "kallsyms"});
    feed_kernel(TEXT + 0x200000);
    assert_string_equal(kernel_name(TEXT + 0x200100), "native");
}

TEST(each_line_of_a_long_kallsyms_is_read)
{
    enum { COUNT = 9000, STEP = 0x1bf };
    FILE *file = fopen("kallsyms", "w");
    require(file);
    for (unsigned i = 0; i < COUNT; i++)
        fprintf(file, "%llx t f%u\n", (unsigned long long)(TEXT + (uint64_t)i * STEP), i);
    require(fclose(file) == 0);
    reopen((struct ptap_stacks_options){.kallsyms = "kallsyms"});
    for (unsigned i = 0; i < COUNT; i++) {
        assert_string_equal(kernel_name(TEXT + (uint64_t)i * STEP + 1), format("f%u", i));
        assert_int_equal(frame_at(0)->symbol_offset, 1);
    }
}

TEST(an_endless_kallsyms_ends)
{
    reopen((struct ptap_stacks_options){.kallsyms = "/dev/zero"});
    assert_contains(kernel_name(TEXT), "[kernel.kallsyms]+0x");
}

TEST(a_bpf_program_has_its_name_while_it_is_loaded)
{
    feed(PERF_RECORD_KSYMBOL, 0, &(struct ptap_ksymbol){MODULE, 64, .name = "bpf_prog_first"});
    assert_string_equal(kernel_name(MODULE + 8), "bpf_prog_first");
    const uint64_t generation = thread_of(PID, PID).generation;
    feed(PERF_RECORD_KSYMBOL, 0,
         &(struct ptap_ksymbol){MODULE, 64, 0, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
                                "bpf_prog_first"});
    assert_int_not_equal(thread_of(PID, PID).generation, generation);
    assert_contains(kernel_name(MODULE + 8), "[kernel.kallsyms]+0x");
    feed(PERF_RECORD_KSYMBOL, 0, &(struct ptap_ksymbol){MODULE, 64, .name = "bpf_prog_second"});
    assert_string_equal(kernel_name(MODULE + 8), "bpf_prog_second");
}

TEST(a_handle_can_close_while_kallsyms_is_being_read)
{
    reopen((struct ptap_stacks_options){.flags = PTAP_STACKS_LIVE});
    const struct ptap_sample sample = {.callchain = (const uint64_t[]){KERNEL, TEXT},
                                       .callchain_count = 2};
    const struct ptap_record record = sample_record(PID, &sample);
    assert_ok(ptap_stacks_unwind(scene.stacks, &record, &scene.stack, &error));
    assert_int_equal(scene.stack->kernel_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_given_kallsyms_names_functions_and_nothing_else),
        SCENE_TEST(after_a_reboot_the_kernel_is_moved_and_its_modules_have_no_names),
        SCENE_TEST(this_kernels_names_are_not_given_to_another_release),
        SCENE_TEST(nor_to_another_build_of_the_same_release),
        SCENE_TEST(hidden_addresses_give_a_warning_with_the_remedy),
        SCENE_TEST(a_kallsyms_without_functions_gives_a_warning),
        SCENE_TEST(a_kallsyms_is_read_as_people_save_it),
        SCENE_TEST(each_line_of_a_long_kallsyms_is_read),
        SCENE_TEST(an_endless_kallsyms_ends),
        SCENE_TEST(a_bpf_program_has_its_name_while_it_is_loaded),
        SCENE_TEST(a_handle_can_close_while_kallsyms_is_being_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
