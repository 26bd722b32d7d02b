/* The bytes here follow docs/perf-data.md, and owe nothing to the code that writes them. */
#include "base/own_records.h"
#include "stacks/scene.h"

#define FEED_NAMES(kind, text) feed_names(kind, text, sizeof(text) - 1)

/* Module 1 is /nowhere. Its build id is "id", and 127 bytes at offset 0 are code at address 0. */
#define MODULE "\1\30\1\1/nowhere\0\0\0\0\0\0\2id\11\11\0\177\0"
/* Of module 1: f() of a.c from 0x10 to 0x20, and one without a name from 0x30 to 0x38. */
#define FUNCTIONS "\2\21\1\4\20\20\20\10_Z1fv\0a.c\0\0"
/* Of process 7: 16 bytes at 0x20000. */
#define JIT_CODE(flags, time, name) "\3\11\7" flags time "\200\200\10\20" name "\0"

enum { JIT_PID = 7, JIT_BASE = 0x20000 };

static void feed_names(const char *kind, const char *body, size_t size)
{
    struct {
        struct own_record_head head;
        char body[256];
    } bytes = {own_record_head(kind, size)};
    memcpy(bytes.body, body, size);
    const struct ptap_record record = {
        .type = OWN_RECORD_TYPE, .size = bytes.head.header.size, .bytes = &bytes};
    assert_ok(ptap_stacks_feed(scene.stacks, &record, &error));
}

TEST(kept_functions_name_their_own_addresses_and_no_others)
{
    FEED_NAMES("names", MODULE "\0\0" FUNCTIONS);
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, "/nowhere");
    assert_string_equal(name_at(PID, BASE + 0x1f), "f");
    assert_string_equal(frame_at(0)->declared_in, "a.c");
    assert_int_equal(frame_at(0)->symbol_offset, 0xf);
    assert_memory_equal(frame_at(0)->module->build_id, "id", 2);
    assert_string_equal(name_at(PID, BASE + 0x20), "nowhere+0x20");
    assert_int_equal(frame_at(0)->function_id, 0);
    assert_string_equal(name_at(PID, BASE + 0x37), "nowhere+0x37");
    assert_int_equal(frame_at(0)->symbol_offset, 7);
    assert_no_notes();
}

TEST(an_entry_or_a_record_of_an_unknown_kind_is_passed_over)
{
    FEED_NAMES("future", "\377\377");
    FEED_NAMES("names", "\77\3abc" MODULE FUNCTIONS);
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, "/nowhere");
    assert_string_equal(name_at(PID, BASE + 0x10), "f");
    assert_no_notes();
}

TEST(damage_gives_a_note_and_keeps_the_names_before_it)
{
    FEED_NAMES("names", MODULE FUNCTIONS "\2\177\1");
    feed_mapping(PID, BASE, MAPPING_SIZE, 0, "/nowhere");
    assert_string_equal(name_at(PID, BASE + 0x10), "f");
    assert_only_note(PTAP_REASON_DAMAGED_FILE, "names that the recording keeps are damaged");
}

TEST(functions_of_a_module_that_was_not_described_are_damage)
{
    FEED_NAMES("names", FUNCTIONS);
    assert_only_note(PTAP_REASON_DAMAGED_FILE, "damaged");
}

TEST(jit_code_has_its_name_from_its_time_on)
{
    FEED_NAMES("names", JIT_CODE("\0", "\144", "b") JIT_CODE("\0", "\62", "a"));
    scene.time = 1;
    feed_mapping(JIT_PID, JIT_BASE, 4096, 0, "//anon");
    assert_contains(name_at(JIT_PID, JIT_BASE), "+0x20000");
    scene.time = 50;
    assert_string_equal(name_at(JIT_PID, JIT_BASE), "a");
    scene.time = 100;
    assert_string_equal(name_at(JIT_PID, JIT_BASE), "b");
}

TEST(late_jit_code_names_a_frame_that_had_no_name)
{
    scene.time = 60;
    feed_mapping(JIT_PID, JIT_BASE, 4096, 0, "//anon");
    assert_contains(name_at(JIT_PID, JIT_BASE + 1), "+0x20001");
    FEED_NAMES("late", JIT_CODE("\1", "\62", "a"));
    assert_string_equal(frame_at(0)->function, "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(kept_functions_name_their_own_addresses_and_no_others),
        SCENE_TEST(an_entry_or_a_record_of_an_unknown_kind_is_passed_over),
        SCENE_TEST(damage_gives_a_note_and_keeps_the_names_before_it),
        SCENE_TEST(functions_of_a_module_that_was_not_described_are_damage),
        SCENE_TEST(jit_code_has_its_name_from_its_time_on),
        SCENE_TEST(late_jit_code_names_a_frame_that_had_no_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
