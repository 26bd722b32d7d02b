#include "stacks/symbols/places.h"

#include "stacks/symbols/go/program.h"
#include "support/machine.h"

static const char source[] = "package main\n"
                             "var sink int\n"
                             "func inner(i int) { sink += i * 3 }\n"
                             "func outer(i int) { inner(i); sink ^= i }\n"
                             "//go:noinline\n"
                             "func work(n int) { for i := 0; i < n; i++ { outer(i) } }\n"
                             "func main() { work(5); sink++ }\n";

static void build(const char *linker_flags)
{
    need_program("go");
    write_text("m.go", source);
    shell(format("GOCACHE=" PROGRAMS "/go-cache GOPROXY=off go build -ldflags='%s' -o whole m.go "
                 "&& strip -o stripped whole",
                 linker_flags));
}

TEST(a_stripped_program_has_the_names_lines_and_inlining_of_its_dwarf)
{
    build("");
    assert_described_alike("stripped", "whole", "main.work",
                           "main.inner m.go:3 < main.outer m.go:4 < main.work m.go:6");
    uint64_t offset, expected;
    assert_ok(ptap_function_offset("whole", "main.work", &expected, &error));
    assert_ok(ptap_function_offset("stripped", "main.work", &offset, &error));
    assert_int_equal(offset, expected);
}

TEST(go_code_is_found_among_the_c_code_of_an_outside_linker)
{
    build("-linkmode=external");
    assert_described_alike("stripped", "whole", "main.work", "main.inner m.go:3");
    assert_null(frame_of(address_of("whole", "_start"))->file);
}

TEST(frame_sizes_and_the_ends_of_stacks_are_known)
{
    build("");
    struct binary *binary = open_binary("stripped");
    struct go_frame frame;
    const struct extent caller = extent_of("whole", "main.main");
    require(ptap_go_frame(binary, caller.start, &frame));
    assert_string_equal(frame.function, "main.main");
    require(frame.sp_delta == 0 && !frame.is_outermost && !frame.writes_sp);
    require(ptap_go_frame(binary, caller.start + caller.size / 2, &frame));
    require(frame.sp_delta >= 16 && frame.sp_delta % 8 == 0);
    require(ptap_go_frame(binary, address_of("whole", "runtime.goexit.abi0"), &frame));
    require(frame.is_outermost);
    require(ptap_go_frame(binary, address_of("whole", "runtime.systemstack.abi0"), &frame));
    require(frame.writes_sp);
    require(!ptap_go_frame(binary, 1, &frame));
    ptap_binary_close(binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_stripped_program_has_the_names_lines_and_inlining_of_its_dwarf),
        SCENE_TEST(go_code_is_found_among_the_c_code_of_an_outside_linker),
        SCENE_TEST(frame_sizes_and_the_ends_of_stacks_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
