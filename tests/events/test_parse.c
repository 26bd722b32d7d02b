#include "events_test.h"

TEST(generic_names_give_the_kernels_codes)
{
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cycles", 0, 0},
        {"cpu-cycles", 0, 0},
        {"instructions", 0, 1},
        {"cache-references", 0, 2},
        {"cache-misses", 0, 3},
        {"branches", 0, 4},
        {"branch-instructions", 0, 4},
        {"branch-misses", 0, 5},
        {"bus-cycles", 0, 6},
        {"idle-cycles-frontend", 0, 7},
        {"stalled-cycles-backend", 0, 8},
        {"ref-cycles", 0, 9},
        {"cpu-clock", 1, 0},
        {"task-clock", 1, 1},
        {"faults", 1, 2},
        {"cs", 1, 3},
        {"migrations", 1, 4},
        {"minor-faults", 1, 5},
        {"major-faults", 1, 6},
        {"alignment-faults", 1, 7},
        {"emulation-faults", 1, 8},
        {"dummy", 1, 9},
        {"bpf-output", 1, 10},
        {"cgroup-switches", 1, 11},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"l1d", 3, 0},
        {"l1-i-speculative-read", 3, 0x201},
        {"LLC-stores", 3, 0x102},
        {"Data-TLB-miss-write", 3, 0x10103},
        {"iTLB-misses", 3, 0x10004},
        {"branch-loads", 3, 5},
        {"node-prefetch-misses", 3, 0x10206},
        {"r1a8", 4, 0x1a8},
        {"r0x3c", 4, 0x3c},
        {"rffffffffffffffff", 4, UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct perf_event_attr *attr = parse(cases[i].name);
        assert_string_equal(spec_at(0)->name, cases[i].name);
        assert_int_equal(attr->type, cases[i].type);
        assert_int_equal(attr->config, cases[i].config);
    }
    assert_unknown("iTLB-stores", "i", "unknown event");
    assert_unknown("r1ffffffffffffffff", "r", "unknown event");
}

TEST(a_software_name_reads_no_file)
{
    fake_failure("/sys", EIO);
    fake_failure("/proc", EIO);
    parse("task-clock:u,{cs,faults/period=5/}:k");
    assert_int_equal(try_parse("cycles"), -EIO);
}

TEST(case_and_spaces_make_no_difference)
{
    parse(" Page_Faults : U , { CS / period = 5 / k,\tl1-DCACHE-Loads } : u ");
    assert_layout("page-faults:u@0/0 cs/period=5/k@1/1 L1-dcache-loads@2/1");
}

TEST(level_modifiers_exclude_the_levels_that_they_leave_out)
{
    const struct perf_event_attr *attr = parse("cs");
    assert_false(attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                 spec_at(0)->flags);
    attr = parse("cs:u");
    assert_true(!attr->exclude_user && attr->exclude_kernel && attr->exclude_hv);
    assert_int_equal(spec_at(0)->flags, PTAP_SPEC_LEVELS_CHOSEN);
    attr = parse("cs:hk");
    assert_true(attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv);
    attr = parse("cs:G");
    assert_true(attr->exclude_host && !attr->exclude_guest);
    attr = parse("cs:GH");
    assert_true(!attr->exclude_host && !attr->exclude_guest);
}

TEST(other_modifiers_set_their_bits)
{
    const struct perf_event_attr *attr = parse("cycles:ppIDe");
    assert_int_equal(attr->precise_ip, 2);
    assert_true(attr->exclude_idle && attr->pinned && attr->exclusive);
    parse("cycles:PSW");
    assert_int_equal(spec_at(0)->flags,
                     PTAP_SPEC_BEST_PRECISION | PTAP_SPEC_LEADER_SAMPLES | PTAP_SPEC_WEAK_GROUP);
}

TEST(a_groups_modifiers_add_to_its_members)
{
    parse("dummy,label{cs:kp,faults}:upD,task-clock");
    assert_layout("dummy@0/0 cs:kp@1/1 faults@2/1 task-clock@3/3");
    const struct perf_event_attr *leader = spec_at(1)->attr, *member = spec_at(2)->attr;
    assert_true(!leader->exclude_user && !leader->exclude_kernel && leader->pinned);
    assert_true(!member->exclude_user && member->exclude_kernel && !member->pinned);
    assert_int_equal(leader->precise_ip, 2);
    assert_false(spec_at(0)->attr->exclude_kernel || spec_at(3)->attr->exclude_kernel);
}

TEST(terms_take_numbers_as_people_write_them)
{
    assert_int_equal(parse("cs/period=64k/")->sample_period, 64000);
    assert_int_equal(parse("cs/period=010/")->sample_period, 10);
    assert_int_equal(parse("cs/PERIOD=0X1F/")->sample_period, 31);
    assert_int_equal(parse("cs/stack-size=32k/")->sample_stack_user, 32768);
    assert_int_equal(parse("cs/wakeup_watermark=1 MiB/")->wakeup_watermark, 1 << 20);
    assert_true(parse("cs/freq=99/")->freq);
    assert_int_equal(spec_at(0)->attr->sample_freq, 99);
    assert_int_equal(parse("cycles/branch_type=any_call+u/")->branch_sample_type,
                     PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER);
    parse("cs/name='a, b/c',filter=\"comm == 'x'\"/u");
    assert_string_equal(spec_at(0)->name, "a, b/c");
    assert_string_equal(spec_at(0)->filter, "comm == 'x'");
}

TEST(every_member_of_the_attr_is_a_term)
{
    fake_file(DEVICES "/software/type", "1\n");
    for (enum ptap_attr_field field = 0; ptap_attr_field_name(field); field++) {
        char text[64];
        snprintf(text, sizeof text, "software/%s=1/", ptap_attr_field_name(field));
        assert_int_equal(ptap_attr_get(parse(text), field), 1);
    }
}

TEST(a_misspelt_name_gets_its_position_and_the_nearest_one)
{
    assert_unknown("cs,page-fualts:u", "page",
                   "column 4: unknown event 'page-fualts'; did you mean 'page-faults'?");
    assert_unknown("cycels", "c", "'cycles'?");
    assert_unknown("L1-dcache-load-mises", "L", "'L1-dcache-load-misses'?");
    assert_unknown("zzzzzzzzzz", "z", "perftap list");
    assert_unknown("cs/peroid=1/", "peroid", "'period'?");
    assert_malformed("cs/branch_type=any_cal/", "any_cal", "'any_call'?");
}

TEST(malformed_text_is_refused_where_it_goes_wrong)
{
    assert_malformed("", "", "expected an event");
    assert_malformed("cs,,faults", ",faults", "expected an event");
    assert_malformed("cs faults", "faults", "expected a comma");
    assert_malformed("cs,{faults", "{", "no '}'");
    assert_malformed("{cs,{faults}}", "{faults", "cannot hold a group");
    assert_malformed("cs:uz", "z", "unknown modifier 'z'");
    assert_malformed("cs:kuk,", "k,", "twice");
    assert_malformed("{cs:ppp}:p,", "p,", "most precise");
    assert_malformed("cs/period=1x/", "1x", "not a number");
    assert_malformed("cs/period=0/", "period", "above 0");
    assert_malformed("cs/name='x/", "'", "never closed");
    assert_malformed("cs/config=5/", "config", "one event code");
    assert_refused("cs/period=99999999999g/", ERANGE, PTAP_REASON_SYNTAX, "9", "64 bits");
    assert_refused("cs/precise_ip=4/", ERANGE, PTAP_REASON_INVALID_ARGUMENT, "p", "the most is 3");
    assert_fails(try_parse("cs/period=1"), EINVAL, PTAP_REASON_SYNTAX, "expected a '/'");
    assert_int_equal(ptap_events_open(&events, "cycels/x", NULL), -ENOENT);
}

TEST(a_name_has_a_limit)
{
    char text[1000] = "";
    memset(text, 'a', sizeof text - 1);
    assert_fails(try_parse(text), E2BIG, PTAP_REASON_LIMIT, "at most 255");
}

/* The words are those of tools/perf/util/parse-events.l in Linux 6.12. */
TEST(each_term_and_modifier_of_perf_is_taken_or_called_unsupported)
{
    fake_file(DEVICES "/software/type", "1\n");
    parse("software/config=2,config1=1,config2=1,config3=1,name=a,period=1,branch_type=no,"
          "stack-size=8,max-stack=1,inherit,overwrite,aux-output,aux-sample-size=1,metric-id=b/");
    parse("cs/freq=1,no-inherit,no-overwrite/ukhpPGHSDIWe");
    const char *const others[] = {
        "cs/time=0/", "cs/call-graph=fp/", "cs/nr=2/", "cs/percore/", "cs/@sink/", "cs:b", "cs:uR"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        require(try_parse(others[i]) < 0);
        assert_contains(error.message, "not supported");
    }
    assert_int_equal(parse("cycles/branch_type=u/")->branch_sample_type,
                     PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
    const struct perf_event_attr *attr = parse("4:0x1a8:u");
    assert_true(attr->type == PERF_TYPE_RAW && attr->config == 0x1a8 && attr->exclude_kernel);
}

TEST(an_event_can_opt_out_of_the_branches_that_a_sampler_asks_for)
{
    const struct ptap_sampler_options options = {.size = sizeof options,
                                                 .branch_sample_type = PERF_SAMPLE_BRANCH_ANY};
    struct ptap_sampler *sampler;
    fake_reset(NULL);
    require(ptap_sampler_open(&sampler, "faults:u", &options, &error) < 0);
    assert_ok(ptap_sampler_open(&sampler, "faults/branch_type=no/u", &options, &error));
    ptap_sampler_close(sampler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(generic_names_give_the_kernels_codes),
        EVENTS_TEST(a_software_name_reads_no_file),
        EVENTS_TEST(case_and_spaces_make_no_difference),
        EVENTS_TEST(level_modifiers_exclude_the_levels_that_they_leave_out),
        EVENTS_TEST(other_modifiers_set_their_bits),
        EVENTS_TEST(a_groups_modifiers_add_to_its_members),
        EVENTS_TEST(terms_take_numbers_as_people_write_them),
        EVENTS_TEST(every_member_of_the_attr_is_a_term),
        EVENTS_TEST(a_misspelt_name_gets_its_position_and_the_nearest_one),
        EVENTS_TEST(malformed_text_is_refused_where_it_goes_wrong),
        EVENTS_TEST(a_name_has_a_limit),
        EVENTS_TEST(each_term_and_modifier_of_perf_is_taken_or_called_unsupported),
        EVENTS_TEST(an_event_can_opt_out_of_the_branches_that_a_sampler_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
