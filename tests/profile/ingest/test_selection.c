#include "profile/profile_test.h"

static void add_three_events(void)
{
    add_sample("switch", 4, .event = EVENT_SWITCHES);
    add_sample("fault", 3, .event = EVENT_FAULTS);
    add_sample("tick", 2);
}

TEST(the_first_event_is_shown_and_the_others_are_named)
{
    add_three_events();
    assert_text(output_of(FOLDED, 0), "app;tick 2\n");
    assert_text(note_on(PTAP_REASON_OTHER_EVENTS),
                "showing cpu-clock:u; the recording also has "
                "samples of context-switches (4), page-faults (3)");
}

TEST(an_event_without_samples_is_passed_over)
{
    add_sample("fault", .event = EVENT_FAULTS);
    assert_text(output_of(FOLDED, 0), "app;fault 1\n");
    assert_text(note_on(PTAP_REASON_OTHER_EVENTS), "");
    assert_text(output_of(FOLDED, .event = "cpu-clock"), "");
    assert_text(note_on(PTAP_REASON_NO_SAMPLES), "the recording has no samples of cpu-clock");
}

TEST(an_event_is_chosen_in_any_case_and_without_modifiers)
{
    add_three_events();
    assert_text(output_of(FOLDED, .event = " Page-Faults "), "app;fault 3\n");
    assert_text(output_of(FOLDED, .event = "cpu-clock"), "app;tick 2\n");
    assert_fails(open_with(.event = "cpu"), ENOENT, PTAP_REASON_UNKNOWN_EVENT,
                 "no event named \"cpu\"; it has cpu-clock:u, page-faults, context-switches");
}

TEST(the_parts_of_one_event_on_a_hybrid_cpu_are_added_unless_one_is_chosen)
{
    add_sample("run", 3, .event = EVENT_CORE);
    add_sample("run", 2, .event = EVENT_ATOM);
    assert_contains(output_of(REPORT, 0), "5 samples of cycles:u ");
    assert_text(output_of(FOLDED, .event = "cycles"), "app;run 5\n");
    assert_text(output_of(FOLDED, .event = "cpu_atom/cycles"), "app;run 2\n");
    assert_contains(note_on(PTAP_REASON_OTHER_EVENTS), "samples of cpu_core/cycles/u (3)");
    assert_contains(output_of(CSV, 0), ",cpu_atom/cycles:u/,");
}

TEST(a_pipe_names_its_events_as_it_goes)
{
    add_three_events();
    assert_text(output_of(FOLDED, .event = "page-faults"), "app;fault 3\n");
    assert_fails(open_with(.event = "branches"), ENOENT, PTAP_REASON_UNKNOWN_EVENT, "page-faults");
}

TEST(filters_keep_processes_threads_and_times)
{
    synthetic_thread(200, 200, "other");
    synthetic_thread(200, 201, "helper");
    add_sample("a", .time = 1000000000);
    add_sample("b", .time = 2000000000, .pid = 200);
    add_sample("c", .time = 3000000000, .pid = 200, .tid = 201);
    assert_text(output_of(FOLDED, .pids = (pid_t[]){200, 7}, .pid_count = 2),
                "helper;c 1\nother;b 1\n");
    assert_text(output_of(FOLDED, .tids = (pid_t[]){100, 201}, .tid_count = 2),
                "app;a 1\nhelper;c 1\n");
    assert_text(output_of(FOLDED, .start_time = 2000000000), "helper;c 1\nother;b 1\n");
    assert_text(output_of(FOLDED, .end_time = 2000000000), "app;a 1\nother;b 1\n");
    assert_text(output_of(FOLDED, .end_time = 5), "");
    assert_contains(note_on(PTAP_REASON_NO_SAMPLES), "has 3, from 1.000000 to 3.000000 s");
}

TEST(samples_that_differ_only_in_their_branch_records_stay_apart)
{
    add_sample("main;load;copy", 2, .event = EVENT_CALLS);
    add_sample("main;save;copy", .event = EVENT_CALLS);
    const char *folded = output_of(FOLDED, 0);
    assert_contains(folded, "main;load;copy 2\n");
    assert_contains(folded, "main;save;copy 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        profile_test(samples_that_differ_only_in_their_branch_records_stay_apart),
        profile_test(the_first_event_is_shown_and_the_others_are_named),
        profile_test(an_event_without_samples_is_passed_over),
        profile_test(an_event_is_chosen_in_any_case_and_without_modifiers),
        profile_test(the_parts_of_one_event_on_a_hybrid_cpu_are_added_unless_one_is_chosen),
        pipe_test(a_pipe_names_its_events_as_it_goes),
        profile_test(filters_keep_processes_threads_and_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
