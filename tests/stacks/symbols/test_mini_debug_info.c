#include "stacks/symbols/places.h"

#include "support/machine.h"

/* As in Fedora, the section leaves out what the dynamic symbols have. */
static void build(const char *change_to_section)
{
    need_program("xz");
    write_text("a.c", "static int hidden(int x) { return x * 3; }\n"
                      "int exported(int x) { return hidden(x); }\n");
    shell(format("gcc -shared -fPIC a.c -o whole && objcopy --only-keep-debug -N exported whole m "
                 "&& xz m && %s && objcopy -S --add-section .gnu_debugdata=m.xz whole packed",
                 change_to_section));
    load_program("packed", 0);
    assert_string_equal(describe(address_of("whole", "exported")), "exported");
}

TEST(packed_symbols_add_to_the_dynamic_ones)
{
    build("true");
    const struct ptap_frame *frame = frame_of(address_of("whole", "hidden"));
    assert_string_equal(frame->function, "hidden");
    assert_no_notes();
    uint64_t offset;
    assert_ok(ptap_function_offset("packed", "hidden", &offset, &error));
    assert_int_equal(offset, frame->offset);
}

TEST(a_section_that_is_cut_short_gives_a_note)
{
    build("truncate -s -40 m.xz");
    assert_string_equal(describe(address_of("whole", "hidden")), "?");
    assert_only_note(PTAP_REASON_NO_SYMBOLS, "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(packed_symbols_add_to_the_dynamic_ones),
        SCENE_TEST(a_section_that_is_cut_short_gives_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
