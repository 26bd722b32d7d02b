#include "stacks/symbols/places.h"

#include "stacks/replay.h"
#include "support/machine.h"

#include <fnmatch.h>
#include <stdio.h>

enum { DEAD_LINES = 300 };

static const char live_code[] =
    "volatile long sink;\n"
    "static inline void step(long i) { sink += i * 3; }\n"
    "int main(int n, char **v) { while (n--) step(n); return !v; }\n"
    "static inline __attribute__((always_inline)) void dead_step(long i)\n"
    "{ sink = i; __asm__(\".skip 20\"); }\n";

/* The dropped code is far larger than the address of the code that stays. */
static void write_source(int function_count)
{
    FILE *file = fopen("a.c", "w");
    require(file);
    fputs(live_code, file);
    for (int i = 0; i < function_count; i++) {
        fprintf(file, "void dead_%d(long n) {\n", i);
        for (int line = 0; line < DEAD_LINES / function_count; line++)
            fprintf(file, "dead_step(n + %d);\n", i + line);
        fputs("}\n", file);
    }
    require(fclose(file) == 0);
}

static void assert_only_live_code(const char *compiler, const char *flags)
{
    static const char *const linkers[] = {"bfd", "gold", "lld", "mold"};
    shell(format("%s -O2 -g %s -c a.c", compiler, flags));
    for (size_t i = 0; i < sizeof linkers / sizeof *linkers; i++) {
        need_program(format("ld.%s", linkers[i]));
        shell(
            format("gcc -fuse-ld=%s -Wl,--gc-sections a.o -o a && ! nm a | grep dead", linkers[i]));
        load_program("a", PTAP_STACKS_LINES | PTAP_STACKS_INLINES);
        char *all = describe_all(extent_of("a", "main"));
        assert_contains(all, "step a.c:2 < main a.c:3\n");
        for (char *rest = all, *line; (line = strsep(&rest, "\n")) && *line;)
            if (fnmatch("main a.c:[03]", line, 0) != 0 &&
                fnmatch("step a.c:[023] < main a.c:3", line, 0) != 0)
                fail_test("%s with %s and %s gives %s", compiler, flags, linkers[i], line);
        free(all);
        assert_no_notes();
    }
}

TEST(a_dropped_function_lends_no_lines_or_inlined_functions)
{
    write_source(1);
    assert_only_live_code("gcc", "-ffunction-sections");
    assert_only_live_code("gcc", "-ffunction-sections -gdwarf-4 -gsplit-dwarf");
    need_program("clang");
    assert_only_live_code("clang", "-ffunction-sections");
}

/* gcc gives main a section of its own, and the others one that they share. */
TEST(nor_does_a_dropped_section_of_many_functions)
{
    write_source(DEAD_LINES);
    assert_only_live_code("gcc", "");
}

TEST(a_dropped_function_lends_no_rule_for_unwinding)
{
    write_text("dead.s", ".section .text.dead,\"ax\"\n.cfi_sections .debug_frame\n"
                         ".cfi_startproc\n.cfi_def_cfa_offset 4096\n.skip 65536\n.cfi_endproc\n"
                         ".section .note.GNU-stack\n");
    shell("gcc -O2 -g -D_GNU_SOURCE -fno-asynchronous-unwind-tables -fno-unwind-tables "
          "-Wl,--gc-sections dead.s " SOURCES "/tests/stacks/programs/subject.c -o a");
    struct replay *replay = replay_program("./a inlined");
    require(replay_next(replay));
    assert_contains(fold_record(&replay->record), ";main;");
    assert_int_equal(scene.stack->end, PTAP_STACK_WHOLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_dropped_function_lends_no_lines_or_inlined_functions),
        SCENE_TEST(nor_does_a_dropped_section_of_many_functions),
        SCENE_TEST(a_dropped_function_lends_no_rule_for_unwinding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
