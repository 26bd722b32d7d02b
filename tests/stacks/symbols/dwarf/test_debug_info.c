/* However a program's debug information is kept, it says the same as in the plain form. */
#include "stacks/symbols/places.h"

#include "stacks/stacks.h"
#include "support/machine.h"

#define CHAIN "inner h.h:2 < outer h.h:3 < work b.c:2"

static void write_sources(void)
{
    write_text("h.h",
               "#define INLINE static inline __attribute__((always_inline))\n"
               "extern volatile long sink; INLINE void inner(long i) { if (sink & i) sink += i; }\n"
               "INLINE void outer(long i) { inner(i); sink ^= i; inner(i / 7); }\n"
               "void work(long n);\n");
    write_text("a.c", "#include \"h.h\"\nvolatile long sink;\n"
                      "int main(int n, char **v) { outer(n); work(n); return !v; }\n");
    write_text("b.c", "#include \"h.h\"\n"
                      "void work(long n) { for (long i = 0; i < n; i++) outer(i); }\n");
}

static void build(const char *compiler, const char *flags, const char *name)
{
    write_sources();
    shell(format("%s -O2 -g %s -c a.c b.c && %s a.o b.o -o %s", compiler, flags, compiler, name));
}

static void assert_like_plain(const char *name)
{
    assert_described_alike(name, "plain", "work", CHAIN);
    assert_described_alike(name, "plain", "main", "inner h.h:2 < outer h.h:3 < main a.c:3");
}

TEST(compressed_sections_are_read)
{
    static const char *const methods[] = {"zlib", "zlib-gnu", "zstd"};
    build("gcc", "", "plain");
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        shell(format("objcopy --compress-debug-sections=%s plain packed", methods[i]));
        assert_like_plain("packed");
    }
}

TEST(split_units_are_read_from_their_files_and_from_a_package)
{
    /* Neither packer of Debian 12 takes gcc's DWARF 5, whose own files the tests below have. */
    static const char *const builds[][3] = {
        {"gcc", "-gdwarf-4 -ffunction-sections", "dwp"},
        {"gcc", "-gdwarf-4", "llvm-dwp"},
        {"clang", "-gdwarf-5", "llvm-dwp"},
        {"clang", "-gdwarf-5 -ffunction-sections", "llvm-dwp"},
        {"clang", "-gdwarf-4 -ffunction-sections", "dwp"},
    };
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        need_program(builds[i][0]);
        need_program(builds[i][2]);
        build(builds[i][0], builds[i][1], "plain");
        build(builds[i][0], format("%s -gsplit-dwarf", builds[i][1]), "split");
        assert_like_plain("split");
        shell(format("%s a.dwo b.dwo -o split.dwp && rm a.dwo b.dwo", builds[i][2]));
        assert_like_plain("split");
        shell("rm split.dwp");
    }
}

static void assert_has_only_lines(const char *name, const char *note)
{
    load_program(name, PTAP_STACKS_LINES | PTAP_STACKS_INLINES);
    char *all = describe_all(extent_of(name, "work"));
    assert_contains(all, "work h.h:2\n");
    assert_null(strstr(all, "inner"));
    assert_only_note(PTAP_REASON_NO_SYMBOLS, note);
    free(all);
}

TEST(a_split_file_that_is_missing_a_fifo_or_from_another_build_gets_a_note)
{
    build("gcc", "-gsplit-dwarf", "split");
    shell("gcc -O1 -g -gsplit-dwarf -c b.c");
    assert_has_only_lines("split", "b.dwo, and the one found is from another build");
    shell("rm b.dwo");
    assert_has_only_lines("split", "without b.dwo; put");
    shell("mkfifo b.dwo split.dwp");
    assert_has_only_lines("split", "without b.dwo; put");
}

TEST(split_files_are_found_beside_a_program_that_was_moved)
{
    build("gcc", "", "plain");
    build("gcc", "-gsplit-dwarf", "split");
    shell("mkdir moved && mv split *.dwo moved && objcopy --compress-debug-sections=zstd "
          "moved/b.dwo");
    assert_like_plain("moved/split");
}

TEST(the_shared_file_of_dwz_is_read_in_both_forms)
{
    static const char *const forms[] = {"", "--dwarf-5"};
    need_program("dwz");
    build("gcc", "", "plain");
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        shell(format("cp plain a && cp plain b && dwz %s -m shared a b", forms[i]));
        assert_like_plain("a");
        shell("rm shared && mkfifo shared");
        assert_has_only_lines("a", "without shared");
        shell("rm shared");
    }
}

/* A sanitizer sees a read past a section's end. */
TEST(a_section_of_strings_may_lack_its_last_nul)
{
    build("gcc", "", "plain");
    shell("for name in .debug_str .debug_line_str; do objcopy --dump-section $name=old plain && "
          "{ head -c -1 old; printf X; } >new && objcopy --update-section $name=new plain; done");
    load_program("plain", PTAP_STACKS_LINES | PTAP_STACKS_INLINES);
    char *all = describe_all(extent_of("plain", "work"));
    assert_contains(all, "b.c");
    assert_contains(all, " < outer");
    free(all);
}

/* Each row takes a byte in the file, and over a hundred while libdw reads it. */
TEST(a_table_of_lines_that_would_not_fit_in_memory_gets_a_note)
{
    write_text("rows.s",
               ".text\n.globl main\n.type main, %function\nmain: .fill 64\n.size main, 64\n"
               ".section .debug_abbrev\n.byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 6, 0, 0, 0\n"
               ".section .debug_info\n.long 2f - 1f\n1: .short 4\n.long 0\n"
               ".byte 4f - 3f, 1\n.long 0\n3: .dc.a main\n4: .long 64\n2:\n"
               ".section .debug_line\n.long 3f - 1f\n1: .short 4\n.long 2f - 4f\n"
               "4: .byte 1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0\n"
               ".asciz \"rows.c\"\n.byte 0, 0, 0, 0\n"
               "2: .byte 0, 6f - 5f\n5: .byte 2\n.dc.a main\n"
               "6: .fill ROWS, 1, 1\n.byte 2, 64, 0, 1, 1\n3:\n");
    shell("gcc -Wa,--noexecstack,--defsym,ROWS=13 rows.s -o few && "
          "gcc -Wa,--noexecstack,--defsym,ROWS=13000000 rows.s -o many");
    load_program("few", PTAP_STACKS_LINES);
    assert_string_equal(describe(extent_of("few", "main").start), "main rows.c:1");
    load_program("many", PTAP_STACKS_LINES);
    const struct ptap_frame *frame = frame_of(extent_of("many", "main").start);
    assert_string_equal(frame->function, "main");
    assert_null(frame->file);
    assert_only_note(PTAP_REASON_LIMIT, "1.5 GiB for all");
}

/* Reads the unit of `main`, and then leaves the program's tables only so many more bytes. */
static void load_with_room(const char *name, size_t room)
{
    load_program(name, PTAP_STACKS_INLINES);
    frame_of(extent_of(name, "main").start);
    struct binary *binary = scene.stacks->binaries.cache->largest;
    binary->section_memory += LIMIT_BINARY_MEMORY - ptap_binary_memory(binary) - room;
}

TEST(scopes_and_split_files_count_towards_the_limit_of_their_binary)
{
    static const char *const flags[] = {"", "-gsplit-dwarf"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        build("gcc", flags[i], "p");
        for (size_t room = 100; room <= 1000000; room *= 10000) {
            load_with_room("p", room);
            char *all = describe_all(extent_of("p", "work"));
            assert_contains(all, "work");
            assert_int_equal(strstr(all, "inner") != NULL, room > 100);
            free(all);
            if (room == 100)
                assert_only_note(PTAP_REASON_LIMIT, "/p: its tables are past a size limit");
        }
    }
}

static const struct ptap_frame *find_frame(const char *symbol, const char *function)
{
    const struct extent extent = extent_of("p", symbol);
    for (uint64_t i = 0; i < extent.size; i++)
        if (strcmp(frame_of(extent.start + i)->function, function) == 0)
            break;
    assert_string_equal(frame_at(0)->function, function);
    return frame_at(0);
}

TEST(a_functions_copies_share_an_id_and_static_functions_of_two_files_do_not)
{
    write_sources();
    write_text("c.c", "#include \"./sub/../h.h\"\nvoid (*kept)(long) = outer;\n");
    write_text("d.c", "extern volatile long sink;\nstatic void inner(void) { sink++; }\n"
                      "void other(void) { inner(); sink--; }\n");
    shell("mkdir sub && gcc -O2 -g a.c b.c c.c d.c -o p");
    load_program("p", PTAP_STACKS_INLINES);
    const struct ptap_frame *inlined = find_frame("work", "outer");
    assert_int_equal(find_frame("outer", "outer")->function_id, inlined->function_id);
    assert_int_equal(inlined->declared_line, 3);
    assert_string_equal(inlined->declared_in, format("%s/h.h", scene.folder));
    const uint64_t id = find_frame("work", "inner")->function_id;
    assert_int_equal(find_frame("main", "inner")->function_id, id);
    assert_int_not_equal(find_frame("other", "inner")->function_id, id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(compressed_sections_are_read),
        SCENE_TEST(split_units_are_read_from_their_files_and_from_a_package),
        SCENE_TEST(a_split_file_that_is_missing_a_fifo_or_from_another_build_gets_a_note),
        SCENE_TEST(split_files_are_found_beside_a_program_that_was_moved),
        SCENE_TEST(the_shared_file_of_dwz_is_read_in_both_forms),
        SCENE_TEST(a_section_of_strings_may_lack_its_last_nul),
        SCENE_TEST(a_table_of_lines_that_would_not_fit_in_memory_gets_a_note),
        SCENE_TEST(scopes_and_split_files_count_towards_the_limit_of_their_binary),
        SCENE_TEST(a_functions_copies_share_an_id_and_static_functions_of_two_files_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
