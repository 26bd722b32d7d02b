#include "stacks/runtimes/runtimes.h"
#include "support/test.h"

#include <perftap/stacks.h>

TEST(a_runtime_is_known_by_its_program_or_its_library)
{
    static const struct {
        const char *path;
        enum runtime runtime;
    } cases[] = {
        {"/usr/bin/python2.7", RUNTIME_OLD_PYTHON},
        {"/usr/lib/libpython3.6m.so.1.0", RUNTIME_OLD_PYTHON},
        {"/usr/bin/python3.11", RUNTIME_OLD_PYTHON},
        {"/usr/lib/libpython3.12.so.1.0", RUNTIME_PYTHON},
        {"/usr/bin/python3.14t", RUNTIME_PYTHON},
        {"/usr/bin/node", RUNTIME_NODE},
        {"/usr/lib/libnode.so.108", RUNTIME_NODE},
        {"/usr/bin/node_exporter", RUNTIME_NONE},
        {"/opt/jdk/lib/server/libjvm.so", RUNTIME_JAVA},
        {"/opt/jdk/lib/default/libj9vm29.so", RUNTIME_OPENJ9},
        {"/opt/dotnet/libcoreclr.so", RUNTIME_DOTNET},
        {"/usr/lib/python3.12/libm.so", RUNTIME_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (ptap_runtime_of_file(cases[i].path) != cases[i].runtime)
            fail_test("%s", cases[i].path);
}

TEST(an_environment_keeps_what_the_user_set_and_gains_nothing_twice)
{
    char *const base[] = {(char *)"NODE_OPTIONS_OLD=a", (char *)"NODE_OPTIONS=--title=b",
                          (char *)"PYTHONPERFSUPPORT=0", (char *)"DOTNET_PerfMapEnabled=", NULL};
    char **once, **twice;
    assert_ok(ptap_runtimes_environment(&once, base, &error));
    assert_string_equal(once[0], base[0]);
    assert_string_equal(once[1], "NODE_OPTIONS=--perf-basic-prof-only-functions "
                                 "--interpreted-frames-native-stack --title=b");
    assert_string_equal(once[2], base[2]);
    assert_string_equal(once[3], "DOTNET_PerfMapEnabled=3");
    assert_contains(once[4], "JAVA_TOOL_OPTIONS=-XX:");
    assert_null(once[5]);
    assert_ok(ptap_runtimes_environment(&twice, once, &error));
    for (size_t i = 0; i < 5; i++)
        assert_string_equal(twice[i], once[i]);
    assert_null(twice[5]);
    free(once);
    free(twice);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runtime_is_known_by_its_program_or_its_library),
        cmocka_unit_test(an_environment_keeps_what_the_user_set_and_gains_nothing_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
