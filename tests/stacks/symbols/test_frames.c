#include "stacks/replay.h"

#include "base/limits.h"
#include "stacks/binary/binary.h"
#include "stacks/symbols/places.h"
#include "stacks/symbols/symbols.h"

#define SUBJECT SOURCES "/tests/stacks/programs/subject.c"

static void assert_at_line(const struct ptap_frame *frame, const char *function,
                           const char *comment)
{
    require(frame && frame->file);
    assert_string_equal(frame->function, function);
    assert_string_equal(frame->file, SUBJECT);
    assert_int_equal(frame->line,
                     strtol(shell(format("grep -n '%s' " SUBJECT, comment)), NULL, 10));
}

static const struct ptap_frame *inlined_call(const char *path, uint32_t flags)
{
    reopen((struct ptap_stacks_options){.flags = flags});
    struct replay *replay = replay_program(format("%s inlined", path));
    require(replay_next(replay));
    fold_record(&replay->record);
    return frame_at(1);
}

static void assert_has_inlines_and_lines(const char *path)
{
    const struct ptap_frame *frame = inlined_call(path, PTAP_STACKS_LINES | PTAP_STACKS_INLINES);
    assert_at_line(frame, "inner_inline", "line of kill");
    assert_at_line(frame = frame->inlined_in, "outer_inline", "line of inner_inline");
    assert_at_line(frame = frame->inlined_in, "inliner", "line of outer_inline");
    assert_null(frame->inlined_in);
}

TEST(inlined_functions_come_with_the_lines_of_their_calls)
{
    assert_has_inlines_and_lines(program("plain"));
    assert_has_inlines_and_lines(program("debug-frame"));
}

/* With the errno of a malloc() that had to fall back on mmap(), one would read as a lack of memory.
 */
TEST(reading_sound_symbols_leaves_no_error_in_libelf)
{
    struct binary *binary = open_binary(program("plain"));
    require(elf_errno() == 0);
    require(ptap_binary_read_symbols(binary) == 0 && elf_errno() == 0);
    ptap_symbols_finish(&binary->symbols);
    require(ptap_binary_read_stubs(binary, &binary->symbols) == 0 && elf_errno() == 0);
    require(binary->symbols.list.count > 0 && binary->stub_symbols.list.count > 0);
    ptap_binary_close(binary);
}

TEST(clangs_debug_information_gives_the_same)
{
    assert_has_inlines_and_lines(program("clang"));
}

TEST(a_separate_debug_file_gives_the_same)
{
    shell(format(
        "objcopy --only-keep-debug %s s.debug && objcopy -S --add-gnu-debuglink=s.debug %s s",
        program("plain"), program("plain")));
    assert_has_inlines_and_lines("./s");
}

TEST(lines_and_inlines_come_only_on_request)
{
    const struct ptap_frame *frame = inlined_call(program("plain"), 0);
    assert_string_equal(frame->function, "inliner");
    require(!frame->file && !frame->inlined_in);
    frame = inlined_call(program("plain"), PTAP_STACKS_LINES);
    assert_at_line(frame, "inliner", "line of kill");
    assert_null(frame->inlined_in);
}

TEST(a_function_without_a_symbol_takes_no_neighbours_name_and_has_its_start)
{
    const uint64_t start = address_of(program("plain"), "middle");
    shell(format("strip -N middle -o partial %s", program("plain")));
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, format("%s/partial", scene.folder));
    name_at(PID, BASE + start + 9);
    assert_null(frame_at(0)->function);
    assert_int_equal(frame_at(0)->offset, start + 9);
    assert_int_equal(frame_at(0)->symbol_offset, 9);
}

TEST(names_are_demangled)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"_start", "_start"},
        {"_ZN4demo6Widget4drawEi", "demo::Widget::draw"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_Znwm@plt", "operator new@plt"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
         "core::ptr::drop_in_place<u8>"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"_Z", "_Z"},
    };
    struct arena store = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(ptap_demangle(&store, cases[i][0]), cases[i][1]);
    ptap_arena_free(&store);
}

TEST(a_signature_has_the_parameters_and_no_return_type)
{
    struct arena store = {0};
    assert_string_equal(ptap_demangle_signature(&store, "_ZNK1a5parseEd"),
                        "a::parse(double) const");
    assert_string_equal(ptap_demangle_signature(&store, "_Z3maxIiET_S0_S0_"), "max<int>(int, int)");
    assert_string_equal(ptap_demangle_signature(&store, "_RNvCs1234_7mycrate3foo"), "mycrate::foo");
    ptap_arena_free(&store);
}

TEST(names_up_to_the_limit_are_demangled)
{
    static char name[LIMIT_SYMBOL_NAME];
    struct arena store = {0};
    for (size_t length = 1263; length < sizeof name; length += sizeof name - 1 - 1263) {
        memset(name, 'i', length);
        *stpcpy(name, "_ZN2ns1fE") = 'i';
        assert_string_equal(ptap_demangle(&store, name), "ns::f");
    }
    /* A pointer to a pointer and so on, which takes the most stack. */
    memset(name + 9, 'P', sizeof name - 11);
    require(ptap_demangle_signature(&store, name));
    ptap_arena_free(&store);
}

TEST(static_functions_of_one_name_differ_in_id_and_file)
{
    write_text("a.c", "static int work(void) { return 1; } int a(void) { return work(); }");
    write_text("b.c", "static int work(void) { return 2; } int main(void) { return work(); }");
    shell("gcc a.c b.c -o p");
    load_program("p", 0);
    const struct ptap_frame *first = frame_of(address_of("p", "a") - 1);
    const struct ptap_frame *second = frame_of(address_of("p", "main") - 1);
    assert_string_equal(first->function, second->function);
    assert_int_not_equal(first->function_id, second->function_id);
    assert_int_equal(frame_of(address_of("p", "a") - 2)->function_id, first->function_id);
    assert_string_equal(first->declared_in, "a.c");
    assert_string_equal(second->declared_in, "b.c");
    assert_null(frame_of(address_of("p", "main"))->declared_in);
}

TEST(a_name_that_would_expand_without_end_stays_mangled)
{
    /* Each argument is a pair of the one before it. */
    char name[512] = "_Z1fI1pIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        snprintf(name + strlen(name), 16, "S0_IS%c_S%c_E", *digit, *digit);
    snprintf(name + strlen(name), 16, "Evv");
    struct arena store = {0};
    assert_string_equal(ptap_demangle(&store, name), name);
    ptap_arena_free(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(inlined_functions_come_with_the_lines_of_their_calls),
        SCENE_TEST(reading_sound_symbols_leaves_no_error_in_libelf),
        SCENE_TEST(clangs_debug_information_gives_the_same),
        SCENE_TEST(a_separate_debug_file_gives_the_same),
        SCENE_TEST(lines_and_inlines_come_only_on_request),
        SCENE_TEST(a_function_without_a_symbol_takes_no_neighbours_name_and_has_its_start),
        SCENE_TEST(names_are_demangled),
        SCENE_TEST(a_signature_has_the_parameters_and_no_return_type),
        SCENE_TEST(names_up_to_the_limit_are_demangled),
        SCENE_TEST(static_functions_of_one_name_differ_in_id_and_file),
        SCENE_TEST(a_name_that_would_expand_without_end_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
