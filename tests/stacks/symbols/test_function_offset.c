#include "stacks/scene.h"

static uint64_t offset;

TEST(the_offset_is_where_objdump_finds_the_function)
{
    static const char *const names[] = {"plain", "no-pie", "static", "lld"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *path = program(names[i]);
        assert_ok(ptap_function_offset(path, "middle", &offset, &error));
        const char *line = shell(format(
            "objdump -F --disassemble=middle %s | sed -n 's/.*<middle> (File Offset://p'", path));
        assert_int_equal(offset, strtoull(line, NULL, 16));
    }
}

TEST(a_cxx_function_goes_by_either_name_unless_it_is_overloaded)
{
    shell(format("objcopy --redefine-sym leaf=_ZN2ns3oneEi --redefine-sym fill=_Z3twoi "
                 "--redefine-sym middle=_Z3twod %s cxx",
                 program("plain")));
    assert_ok(ptap_function_offset("cxx", "ns::one", &offset, &error));
    assert_int_equal(offset, address_of(program("plain"), "leaf"));
    assert_ok(ptap_function_offset("cxx", "_Z3twod", &offset, &error));
    assert_int_equal(offset, address_of(program("plain"), "middle"));
    assert_fails(ptap_function_offset("cxx", "two", &offset, &error), ENOTUNIQ,
                 PTAP_REASON_UNKNOWN_FUNCTION, "_Z3twoi");
}

TEST(each_failure_says_why)
{
    shell(format("strip -o stripped %s && echo text >text", program("plain")));
    assert_fails(ptap_function_offset("stripped", "middle", &offset, &error), ENOENT,
                 PTAP_REASON_UNKNOWN_FUNCTION, "stripped, so");
    assert_fails(ptap_function_offset(program("plain"), "qsort", &offset, &error), ENOENT,
                 PTAP_REASON_UNKNOWN_FUNCTION, "in a library");
    assert_fails(ptap_function_offset("text", "main", &offset, &error), ENOEXEC,
                 PTAP_REASON_NO_SYMBOLS, "another kind of file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_offset_is_where_objdump_finds_the_function),
        SCENE_TEST(a_cxx_function_goes_by_either_name_unless_it_is_overloaded),
        SCENE_TEST(each_failure_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
