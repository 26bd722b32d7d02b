#include "events_test.h"

static void fake_core(void)
{
    fake_file(DEVICES "/cpu/type", "4\n");
    fake_file(DEVICES "/cpu/format/event", "config:0-7,32-35\n");
    fake_file(DEVICES "/cpu/format/umask", "config:8-15\n");
    fake_file(DEVICES "/cpu/format/edge", "config:18\n");
    fake_file(DEVICES "/cpu/format/offcore_rsp", "config1:0-63\n");
    fake_file(DEVICES "/cpu/format/ldlat", "config2:0-15\n");
    fake_file(DEVICES "/cpu/format/third", "config3:4-7\n");
    fake_file(DEVICES "/cpu/format/fourth", "config4:63\n");
    fake_file(DEVICES "/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    fake_file(DEVICES "/cpu/events/open-ended", "event=0x1,umask=?\n");
}

static void fake_hybrid(void)
{
    fake_file(DEVICES "/cpu_atom/type", "10\n");
    fake_file(DEVICES "/cpu_atom/cpus", "1\n");
    fake_file(DEVICES "/cpu_atom/format/event", "config:0-7\n");
    fake_file(DEVICES "/cpu_atom/events/retiring", "event=0xc2\n");
    fake_file(DEVICES "/cpu_core/type", "4\n");
    fake_file(DEVICES "/cpu_core/cpus", "0\n");
    fake_file(DEVICES "/cpu_core/format/event", "config:0-7\n");
    fake_file(DEVICES "/cpu_core/events/retiring", "event=0x80\n");
}

TEST(split_and_full_width_fields_are_bit_exact)
{
    fake_core();
    const struct perf_event_attr *attr =
        parse("CPU/Event=0xabc,umask=0x12,edge,offcore_rsp=0xffffffffffffffff,third=9,fourth/u");
    assert_int_equal(attr->type, 4);
    assert_int_equal(attr->config, 0xa000412bc);
    assert_int_equal(attr->config1, UINT64_MAX);
    assert_int_equal(ptap_attr_get(attr, PTAP_ATTR_CONFIG3), 0x90);
    assert_int_equal(ptap_attr_get(attr, PTAP_ATTR_CONFIG4), UINT64_C(1) << 63);
    assert_true(attr->exclude_kernel);
    assert_null(spec_at(0)->cpus);
}

TEST(a_term_changes_an_alias_wherever_it_stands)
{
    fake_core();
    assert_int_equal(parse("mem-loads")->config2, 3);
    assert_int_equal(parse("cpu/ldlat=4,mem-loads/")->config2, 4);
    assert_int_equal(parse("MEM-LOADS/ldlat=4/u")->config, 0x1cd);
    assert_layout("mem-loads/ldlat=4/u@0/0");
    assert_int_equal(parse("cpu/open-ended,umask=2/")->config, 0x201);
    assert_int_equal(parse("cpu/r1a8,edge/")->config, 0x401a8);
    assert_int_equal(parse("cpu/instructions/")->type, PERF_TYPE_HARDWARE);
    assert_int_equal(spec_at(0)->attr->config, PERF_COUNT_HW_INSTRUCTIONS);
}

TEST(what_cannot_be_encoded_is_an_error)
{
    fake_core();
    assert_refused("cpu/event=0x1000/", ERANGE, PTAP_REASON_SYNTAX, "event", "12 bits");
    assert_unknown("cpu/unmask=1/", "unmask", "for cpu; did you mean 'umask'?");
    assert_unknown("cpuu/event=1/", "c", "did you mean 'cpu'?");
    assert_unknown("mem-laods", "m", "did you mean 'mem-loads'?");
    assert_malformed("cpu/event=1,event=2/", "event=2", "twice");
    assert_malformed("cpu/mem-loads,cycles/", "cycles", "second event code");
    assert_malformed("cpu/cycles,event=1/", "event", "one event code");
    assert_malformed("cpu/open-ended/", "open", "add the term umask=N");
}

TEST(an_alias_brings_its_scale_unit_and_cpus)
{
    fake_file(DEVICES "/power/type", "11\n");
    fake_file(DEVICES "/power/cpumask", "0,18\n");
    fake_file(DEVICES "/power/format/event", "config:0-7\n");
    fake_file(DEVICES "/power/events/energy-pkg", "event=0x02\n");
    fake_file(DEVICES "/power/events/energy-pkg.scale", "2.3283064365386962890625e-10\n");
    fake_file(DEVICES "/power/events/energy-pkg.unit", "Joules\n");
    parse("power/energy-pkg/,cs");
    assert_true(spec_at(0)->scale == 0x1p-32 && spec_at(1)->scale == 1);
    assert_string_equal(spec_at(0)->unit, "Joules");
    assert_string_equal(spec_at(1)->unit, "");
    assert_string_equal(spec_at(0)->pmu, "power");
    assert_int_equal(spec_at(0)->cpu_count, 2);
    assert_memory_equal(spec_at(0)->cpus, ((int[]){0, 18}), 2 * sizeof(int));
    assert_int_equal(try_parse("energy-pkg.unit"), -ENOENT);
}

TEST(the_boxes_of_an_uncore_pmu_share_a_counter)
{
    fake_file(DEVICES "/uncore_imc_0/type", "20\n");
    fake_file(DEVICES "/uncore_imc_0/cpumask", "0\n");
    fake_file(DEVICES "/uncore_imc_1/type", "21\n");
    fake_file(DEVICES "/uncore_imc_1/cpumask", "0\n");
    fake_file(DEVICES "/uncore_imc_free_running_0/type", "22\n");
    parse("{imc/r1/,uncore_imc/r2/,cs},uncore_imc_1/r3/");
    assert_layout("imc/r1/@0/0 uncore_imc/r2/@1/0 cs@2/0 imc/r1/@0/3 uncore_imc/r2/@1/3 "
                  "uncore_imc_1/r3/@3/5");
    assert_int_equal(spec_at(3)->attr->type, 21);
}

TEST(a_hybrid_cpu_gets_an_event_for_each_type_of_core)
{
    fake_hybrid();
    parse("instructions,cs,r3c,retiring,cpu_core/cycles/");
    assert_layout("instructions@0/0 instructions@0/1 cs@1/2 r3c@2/3 r3c@2/4 retiring@3/5 "
                  "retiring@3/6 cpu_core/cycles/@4/7");
    static const uint64_t expected[][2] = {{0, 0xa00000001}, {0, 0x400000001}, {1, 3},
                                           {10, 0x3c},       {4, 0x3c},        {10, 0xc2},
                                           {4, 0x80},        {0, 0x400000000}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(spec_at(i)->attr->type, expected[i][0]);
        assert_int_equal(spec_at(i)->attr->config, expected[i][1]);
    }
    assert_true(spec_at(0)->cpus[0] == 1 && spec_at(1)->cpus[0] == 0 && !spec_at(2)->cpus);
}

TEST(no_group_spans_two_types_of_core)
{
    fake_hybrid();
    parse("cs,{cycles,faults,instructions}:D,dummy");
    assert_layout("cs@0/0 cycles@1/1 faults@2/1 instructions@3/1 cycles@1/4 faults@2/4 "
                  "instructions@3/4 dummy@4/7");
    assert_true(spec_at(2)->cpus[0] == 1 && spec_at(5)->cpus[0] == 0);
    assert_true(spec_at(1)->attr->pinned && spec_at(4)->attr->pinned && !spec_at(6)->attr->pinned);
}

TEST(a_type_of_core_that_is_offline_is_left_out)
{
    fake_hybrid();
    fake_file(DEVICES "/cpu_atom/cpus", "\n");
    assert_int_equal(parse("cycles")->config, 0x400000000);
    assert_layout("cycles@0/0");
    assert_fails(try_parse("cpu_atom/cycles/"), ENODEV, PTAP_REASON_NO_PMU, "offline");
}

TEST(nonsense_in_sysfs_is_an_error)
{
    static const char *const formats[] = {"",           "config",    "config:",   "config:64",
                                          "config:7-0", "config9:1", "config:1,", "config:-1"};
    fake_core();
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        fake_file(DEVICES "/cpu/format/event", formats[i]);
        assert_fails(try_parse("cpu/event=1/"), EINVAL, PTAP_REASON_UNSUPPORTED, "makes no sense");
    }
    fake_file(DEVICES "/cpu/events/loop", "loop\n");
    assert_unknown("cs,cpu/loop/", "loop", "unknown term");
    fake_file(DEVICES "/cpu/events/loop", "umask=1\n");
    fake_file(DEVICES "/cpu/events/loop.scale", "nan\n");
    assert_fails(try_parse("loop"), EINVAL, PTAP_REASON_UNSUPPORTED, "scale");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(split_and_full_width_fields_are_bit_exact),
        EVENTS_TEST(a_term_changes_an_alias_wherever_it_stands),
        EVENTS_TEST(what_cannot_be_encoded_is_an_error),
        EVENTS_TEST(an_alias_brings_its_scale_unit_and_cpus),
        EVENTS_TEST(the_boxes_of_an_uncore_pmu_share_a_counter),
        EVENTS_TEST(a_hybrid_cpu_gets_an_event_for_each_type_of_core),
        EVENTS_TEST(no_group_spans_two_types_of_core),
        EVENTS_TEST(a_type_of_core_that_is_offline_is_left_out),
        EVENTS_TEST(nonsense_in_sysfs_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
