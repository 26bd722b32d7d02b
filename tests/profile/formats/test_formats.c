#include "profile/profile_test.h"

#include <perftap/diff.h>

TEST(any_bytes_in_a_name_stay_within_one_folded_frame)
{
    synthetic_thread(100, 101, "a;b\n\033[2J\xff");
    add_sample("[u8, 4];k:tab\there", .tid = 101);
    assert_text(output_of(FOLDED, 0), "a:b\\x0a\\x1b[2J\\xff;[u8: 4];tab\\x09here 1\n");
}

TEST(a_report_counts_recursion_once_and_names_callers)
{
    add_sample("main;walk;walk;walk", 5);
    add_sample("main;sort;walk;walk", 2);
    add_sample("main;walk;walk;sort", 2);
    add_sample("main");
    the.style.callers = 2;
    assert_text(output_of(REPORT, 0), "10 samples of cpu-clock:u over 0.009 s\n"
                                      "\n"
                                      "  Self   Total     Self    Total  Function  Module\n"
                                      " 70.0%   90.0%  7.00 ms  9.00 ms  walk      [jit]\n"
                                      " 50.0%          5.00 ms             <- main\n"
                                      " 20.0%          2.00 ms             <- sort\n"
                                      " 20.0%   40.0%  2.00 ms  4.00 ms  sort      [jit]\n"
                                      " 20.0%          2.00 ms             <- walk\n"
                                      " 10.0%  100.0%  1.00 ms  10.0 ms  main      [jit]\n");
    the.style = (struct ptap_profile_style){sizeof the.style, PTAP_STYLE_BY_TOTAL, .functions = 2,
                                            .callers = 1};
    assert_text(strchr(output_of(REPORT, 0), '\n'),
                "\n\n"
                "  Self   Total     Self    Total  Function  Module\n"
                " 10.0%  100.0%  1.00 ms  10.0 ms  main      [jit]\n"
                " 70.0%   90.0%  7.00 ms  9.00 ms  walk      [jit]\n"
                "         70.0%           7.00 ms    <- main\n"
                "                                  (1 more)\n");
}

TEST(a_report_has_a_table_for_each_thread_kept_apart)
{
    synthetic_thread(100, 101, "worker");
    add_sample("idle");
    add_sample("busy", 3, .tid = 101);
    assert_text(strchr(output_of(REPORT, .threads = PTAP_THREADS_APART), '\n'),
                "\n\nThread 101 of process 100, worker: 75.0%\n\n"
                "  Self   Total     Self    Total  Function  Module\n"
                " 75.0%   75.0%  3.00 ms  3.00 ms  busy      [jit]\n"
                "\nThread 100 of process 100, app: 25.0%\n\n"
                "  Self   Total     Self    Total  Function  Module\n"
                " 25.0%   25.0%  1.00 ms  1.00 ms  idle      [jit]\n");
}

TEST(a_report_fits_long_names_in_80_columns)
{
    char stack[512] =
        "...;std::map<a_long_name_for_a_key<int>::and_yet_more_of_that_name>::insert;";
    memset(strchr(stack, '\0'), 'x', 300);
    add_sample(stack, .period = UINT32_MAX, .times = 1000);
    synthetic_record(PERF_RECORD_LOST, &(struct ptap_lost){.id = 1, .lost = 1000000});
    the.style.callers = 1;
    const char *text = output_of(REPORT, .flags = PTAP_PROFILE_PERIODS);
    assert_contains(text, "  std::map<>::insert  ");
    assert_contains(text, "xxx..  [jit]\n");
    assert_contains(text, "1,000 cut short, 1,000,000 lost\n");
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        assert_in_range(strcspn(line, "\n"), 0, 80);
}

TEST(csv_quotes_its_text_and_disarms_formulas)
{
    synthetic_thread(100, 101, "=cmd|\"a\",b");
    add_sample("...;main;+add", .tid = 101, .time = 1500000000, .period = 9);
    add_sample("@at", .event = EVENT_FAULTS, .time = 2000000001, .period = 1);
    assert_text(output_of(CSV, 0), "time,event,pid,tid,comm,cpu,period,function,module,cut,stack\n"
                                   "1.500000000,cpu-clock:u,100,101,\"'=cmd|\"\"a\"\",b\",,9,'+add,"
                                   "[jit],1,\"[cut short];main;+add\"\n"
                                   "2.000000001,page-faults,100,100,app,,1,'@at,[jit],0,'@at\n");
}

TEST(script_has_return_addresses_and_marks_a_cut)
{
    add_sample("...;u:1235;work", .time = 1500000999, .period = 9);
    assert_text(output_of(SCRIPT, 0), "app   100     1.500000:          9        cpu-clock:u: \n"
                                      "\t        10000010 work+0x10 ([jit])\n"
                                      "\t            1235 [unknown] (/bin/gone)\n"
                                      "\tffffffffffffc711 [cut short] ([unknown])\n\n");
}

#define SLICE(phase, time) "{\"ph\":\"" phase "\",\"pid\":100,\"tid\":100,\"ts\":" #time
#define BEGIN(time, name) SLICE("B", time) ",\"name\":\"" name "\",\"cat\":\"jit\"},"
#define END(time, name) SLICE("E", time) ",\"name\":\"" name "\",\"cat\":\"jit\"}"

TEST(slices_span_the_samples_that_share_them_and_end_at_a_pause)
{
    add_sample("main;a", .time = 1000000);
    add_sample("main;a", .time = 2000000);
    add_sample("other", .time = 2500000, .event = EVENT_FAULTS);
    add_sample("main;b", .time = 3000000);
    add_sample("main", .time = 50000000);
    /* clang-format off */
    assert_contains(output_of(TRACE_EVENTS, 0),
        BEGIN(1000.000, "main") BEGIN(1000.000, "a") END(3000.000, "a") ","
        BEGIN(3000.000, "b") END(4000.000, "b") "," END(4000.000, "main") ","
        BEGIN(50000.000, "main") END(51000.000, "main") "]");
    /* clang-format on */
    assert_contains(note_on(PTAP_REASON_OTHER_EVENTS), "page-faults (1)");
}

TEST(a_flame_graph_has_boxes_in_proportion_and_escapes_names)
{
    add_sample("main;a<b>&]]>", 3);
    add_sample("main;k:read");
    the.style.width = 1024;
    the.style.title = "<script>\033";
    const char *svg = output_of(FLAMEGRAPH, 0);
    assert_contains(svg, "<title>a&lt;b&gt;&amp;]]&gt; (3 samples, 75.00%)</title>"
                         "<rect x=\"12.0\" y=\"68\" width=\"749.4\"");
    assert_contains(
        svg, "<title>read (1 sample, 25.00%)</title><rect x=\"762.0\" y=\"68\" width=\"249.4\"");
    assert_contains(svg, ">&lt;script&gt;\\x1b</text>");
    the.style.flags = PTAP_STYLE_INVERTED;
    assert_contains(output_of(FLAMEGRAPH, 0),
                    "<title>main (1 sample, 25.00%)</title><rect x=\"762.0\" y=\"102\"");
}

TEST(a_flame_graph_of_very_many_stacks_has_them_all_and_stays_small)
{
    for (unsigned i = 0; i < 60000; i++) {
        char stack[64];
        snprintf(stack, sizeof stack, "main;u:%x;u:%x;a;b;c;d;e;f;g;h", i / 256 + 1, i % 256 + 1);
        add_sample(stack);
    }
    /* The root, the thread, main, 235 callers, and nine frames of each stack's own. */
    assert_contains(output_of(FLAMEGRAPH, 0), "\"stacks\":{\"count\":540238,");
    assert_in_range(the.size, 1, 5 << 19);
}

/* The second event's stack is in the tree of some formats, and not of others. */
TEST(a_format_is_the_same_whichever_was_written_before_it)
{
    static const enum ptap_profile_format formats[] = {PTAP_PROFILE_FOLDED, PTAP_PROFILE_REPORT,
                                                       PTAP_PROFILE_FLAMEGRAPH, PTAP_PROFILE_PPROF,
                                                       PTAP_PROFILE_PAGE};
    enum { COUNT = sizeof formats / sizeof *formats };
    add_sample("main;read", 3);
    add_sample("main;write");
    add_sample("main;touch", .event = EVENT_FAULTS);
    for (size_t second = 0; second < COUNT; second++) {
        write_as(formats[second], open_with(.flags = PTAP_PROFILE_TIMELINE));
        char *alone = the.text;
        const size_t size = the.size;
        the.text = NULL;
        for (size_t first = 0; first < COUNT; first++) {
            write_as(formats[first], open_with(.flags = PTAP_PROFILE_TIMELINE));
            write_as(formats[second], 0);
            assert_int_equal(the.size, size);
            assert_memory_equal(the.text, alone, size);
        }
        free(alone);
    }
}

TEST(an_error_beyond_the_largest_weight_is_the_largest_weight)
{
    add_sample("main", .event = EVENT_FAULTS, .period = INT64_MAX);
    assert_ok(open_with(.flags = PTAP_PROFILE_PERIODS));
    struct ptap_diff *diff;
    assert_ok(ptap_diff_open(&diff, the.profile, the.profile, &error));
    assert_int_equal(ptap_diff_totals(diff)->error, INT64_MAX);
    ptap_diff_close(diff);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        profile_test(any_bytes_in_a_name_stay_within_one_folded_frame),
        profile_test(a_report_counts_recursion_once_and_names_callers),
        profile_test(a_report_has_a_table_for_each_thread_kept_apart),
        profile_test(a_report_fits_long_names_in_80_columns),
        profile_test(csv_quotes_its_text_and_disarms_formulas),
        profile_test(script_has_return_addresses_and_marks_a_cut),
        profile_test(slices_span_the_samples_that_share_them_and_end_at_a_pause),
        profile_test(a_flame_graph_has_boxes_in_proportion_and_escapes_names),
        profile_test(a_flame_graph_of_very_many_stacks_has_them_all_and_stays_small),
        profile_test(a_format_is_the_same_whichever_was_written_before_it),
        profile_test(an_error_beyond_the_largest_weight_is_the_largest_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
