#include "stacks/unwind/tour.h"

#include "support/machine.h"

static void every_emulated_instruction_unwinds(void **state)
{
    const char *name = *state, *arch = keep(format("%.*s", (int)strcspn(name, "-"), name));
    need_program(format("qemu-%s", arch));
    shell(format("%s %s %s >snapshots", program("emulator-tracer"), arch, program(name)));
    /* uname says this in both byte orders. */
    const bool is_mips = strncmp(arch, "mips", 4) == 0;
    reopen((struct ptap_stacks_options){.arch = is_mips ? "mips64" : arch, .sysroot = "/"});
    const bool has_stubs = !is_mips && strstr(name, "dynamic");
    assert_every_step_is_whole(replay_file("snapshots"),
                               TOUR_WITHOUT_VDSO | (has_stubs ? 0 : TOUR_WITHOUT_STUBS));
}

static void every_i386_instruction_unwinds_beside_x86_64(void **state)
{
    shell(format("%s %s >snapshots", program("i386-tracer"), program(*state)));
    shell(format("%s --vdso >vdso", program("i386-tracer")));
    reopen((struct ptap_stacks_options){.arch = "x86_64", .sysroot = "/"});
    struct replay *replay = replay_file("snapshots");
    replay->vdso = keep(format("%s/vdso", scene.folder));
    assert_every_step_is_whole(replay, strstr(*state, "static") ? TOUR_WITHOUT_STUBS : 0);

    feed_name(PID, PID, "plain", true);
    replay = replay_program(format("%s inlined", program("plain")));
    require(replay_next(replay));
    assert_contains(fold_record(&replay->record), ";main;inliner;");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
}

TEST(the_arm64_tour_has_signed_addresses)
{
    need_program("qemu-aarch64");
    shell(
        format("%s aarch64 %s >snapshots", program("emulator-tracer"), program("aarch64-static")));
    bool is_signed = false;
    for (struct replay *replay = replay_file("snapshots"); replay_next(replay);)
        is_signed |= replay->header.registers[30] >> 48 != 0;
    require(is_signed);
}

/* As each kernel's asm/perf_regs.h numbers them. */
TEST(each_name_of_a_machine_gives_its_registers)
{
    static const struct {
        const char *name;
        uint64_t mask;
    } machines[] = {
        {"x86_64", 0xff01ff},     {"i686", 0x1ff},    {"i386", 0x1ff},
        {"aarch64", 0x1ffffffff}, {"armv7l", 0xffff}, {"armv5tejl", 0xffff},
        {"ARMHF", 0xffff},        {"armv7b", 0},      {"mips64", 0xf3ffffff},
        {"mips64el", 0xf3ffffff}, {"mips", 0},        {"s390x", 0},
    };
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        reopen((struct ptap_stacks_options){.arch = machines[i].name});
        assert_int_equal(ptap_stacks_register_mask(scene.stacks), machines[i].mask);
    }
}

#define TOUR(test, name) \
    { \
#test ": " name, test, scene_begin, scene_end, (void *)name \
    }
#define EMULATED(name) TOUR(every_emulated_instruction_unwinds, name)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOUR(every_i386_instruction_unwinds_beside_x86_64, "i386-static"),
        TOUR(every_i386_instruction_unwinds_beside_x86_64, "i386-dynamic"),
        EMULATED("aarch64-static"),
        EMULATED("aarch64-dynamic"),
        EMULATED("aarch64-no-tables"),
        EMULATED("arm-static"),
        EMULATED("arm-dynamic"),
        EMULATED("arm-a32"),
        EMULATED("arm-exidx"),
        EMULATED("arm-debug-frame"),
        EMULATED("arm-unoptimized"),
        EMULATED("mips64el-static"),
        EMULATED("mips64el-dynamic"),
        EMULATED("mips64el-debug-frame"),
        EMULATED("mips64el-unoptimized"),
        EMULATED("mips64-static"),
        EMULATED("mips64-dynamic"),
        SCENE_TEST(the_arm64_tour_has_signed_addresses),
        SCENE_TEST(each_name_of_a_machine_gives_its_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
