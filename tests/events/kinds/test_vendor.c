/* libpfm4 picks its CPU model once, so each model is a run, and its argument. */
#include "events/events_test.h"
#include "events/kinds/pfm.h"

#include <dlfcn.h>

/* The codes are those of the vendors' manuals. */
static const struct encoding {
    const char *model, *text;
    uint64_t config, config1;
} encodings[] = {
    {"skl", "INST_RETIRED.ANY_P", 0x00c0},
    {"skl", "skl::br_misp_retired.conditional", 0x01c5},
    {"skl", "UOPS_ISSUED:ANY:c=1:i", 0x180010e},
    {"skl", "MEM_TRANS_RETIRED.LOAD_LATENCY:ldlat=32", 0x01cd, 32},
    {"skl", "L1D:REPLACEMENT", 0x0151},
    {"core", "LLC_MISSES", 0x412e},
    {"amd64_fam19h_zen3", "RETIRED_INSTRUCTIONS", 0xc0},
    {"amd64_fam19h_zen3", "OP_CACHE_HIT_MISS.OC_MISS", 0x20000048f},
    {"arm_n1", "INST_RETIRED", 0x08},
    {"arm_n1", "L2D_CACHE_REFILL", 0x17},
};

static const char *need_model(void)
{
    const char *model = getenv("LIBPFM_FORCE_PMU");
    require(model);
    if (!dlopen("libpfm.so.4", RTLD_LAZY))
        skip_because("libpfm4 is not installed");
    require(ptap_libpfm());
    return model;
}

TEST(names_give_the_codes_of_the_manuals)
{
    /* libpfm4 leaves these to the kernel, or sets them as the kernel would. */
    const uint64_t x86_control_bits = 0x530000;
    const char *model = need_model();
    size_t tried = 0;
    for (const struct encoding *row = encodings; row < encodings + COUNT_OF(encodings); row++) {
        if (strcmp(row->model, model) != 0)
            continue;
        const struct perf_event_attr *attr = parse(row->text);
        assert_int_equal(attr->config & ~x86_control_bits, row->config);
        assert_int_equal(attr->config1, row->config1);
        assert_false(attr->exclude_user || attr->exclude_kernel || attr->exclude_guest);
        assert_int_not_equal(attr->type, PERF_TYPE_HW_CACHE);
        tried++;
    }
    assert_true(tried > 0);
}

TEST(intel_modifiers_terms_and_mistakes_work_as_for_any_event)
{
    need_model();
    const struct perf_event_attr *attr =
        parse("{INST_RETIRED:ANY_P:upp,INST_RETIRED.ANY_P/period=9/k}");
    assert_true(attr->type == PERF_TYPE_RAW && attr->exclude_kernel && attr->precise_ip == 2);
    assert_true(spec_at(1)->attr->exclude_user && spec_at(1)->attr->sample_period == 9);
    assert_layout("INST_RETIRED:ANY_P:upp@0/0 INST_RETIRED.ANY_P/period=9/k@1/0");
    assert_unknown("cs,INST_RETIRED.ANY_Q", "INST", "did you mean 'INST_RETIRED.ANY_P'?");
    assert_unknown("INST_RETRIED.ANY_P", "INST", "did you mean 'INST_RETIRED.ANY_P'?");
    assert_true(parse("INST_RETIRED.ANY_P:H")->exclude_guest);
    assert_int_equal(parse("L1D:u")->type, PERF_TYPE_HW_CACHE);
    assert_int_equal(parse("llc_loads")->type, PERF_TYPE_HW_CACHE);
    assert_unknown("LLC:REFILL", "LLC", "this CPU has no such vendor event");
    assert_unknown("skl::", "skl", "cannot encode");
}

TEST(every_listed_name_parses)
{
    need_model();
    struct ptap_catalog *catalog;
    assert_ok(ptap_catalog_open(&catalog, "vendor", &error));
    size_t count = 0;
    for (const struct ptap_catalog_entry *entry; (entry = ptap_catalog_at(catalog, count));
         count++) {
        parse(entry->alias);
        if (strncmp(entry->name, "L", 1) == 0)
            assert_int_not_equal(parse(entry->name)->type, PERF_TYPE_HW_CACHE);
    }
    assert_int_equal(parse("LLC-misses")->type, PERF_TYPE_HW_CACHE);
    assert_true(count > 50);
    ptap_catalog_close(catalog);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        setenv("LIBPFM_FORCE_PMU", argv[1], true);
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(names_give_the_codes_of_the_manuals),
        EVENTS_TEST(intel_modifiers_terms_and_mistakes_work_as_for_any_event),
        EVENTS_TEST(every_listed_name_parses),
    };
    if (argc < 2 || strcmp(argv[1], "skl") != 0)
        cmocka_set_skip_filter("intel_*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
