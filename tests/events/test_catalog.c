#include "events_test.h"

#include <fcntl.h>

static const char *names_matching(const char *pattern)
{
    static char names[4096];
    struct ptap_catalog *catalog;
    assert_ok(ptap_catalog_open(&catalog, pattern, &error));
    names[0] = '\0';
    const struct ptap_catalog_entry *entry;
    for (size_t i = 0; (entry = ptap_catalog_at(catalog, i)); i++)
        if (strcmp(entry->kind, "vendor") != 0)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s ", entry->name);
    error = ptap_catalog_note(catalog, 0) ? *ptap_catalog_note(catalog, 0) : (struct ptap_error){0};
    ptap_catalog_close(catalog);
    return names;
}

static int open_only_the_first(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                               unsigned long flags)
{
    (void)pid, (void)cpu, (void)group_fd, (void)flags;
    errno = ENOENT;
    return attr->config == 0 ? open("/", O_RDONLY | O_CLOEXEC) : -1;
}

TEST(hardware_events_that_the_kernel_lacks_are_left_out)
{
    fake_open_event(open_only_the_first);
    assert_string_equal(names_matching("hardware"), "cycles ");
    assert_string_equal(names_matching("Cache"), "L1-dcache-loads ");
}

TEST(pmus_give_their_aliases_and_terms)
{
    fake_file(DEVICES "/power/format/event", "config:0-7\n");
    fake_file(DEVICES "/power/events/energy-pkg", "event=0x02\n");
    fake_file(DEVICES "/power/events/energy-pkg.unit", "Joules\n");
    assert_string_equal(names_matching("pmu"), "power/energy-pkg/ power/TERMS/ ");
    assert_string_equal(names_matching("ENERGY-*"), "power/energy-pkg/ ");
}

TEST(tracepoints_are_listed_or_a_note_says_why_not)
{
    assert_string_equal(names_matching("tracepoint"), "");
    assert_int_equal(error.reason, PTAP_REASON_NO_TRACEFS);
    fake_file("/sys/kernel/tracing/events/sched/sched_switch/id", "316\n");
    assert_string_equal(names_matching("tracepoint"), "sched:sched_switch ");
    assert_int_equal(error.reason, PTAP_REASON_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVENTS_TEST(hardware_events_that_the_kernel_lacks_are_left_out),
        EVENTS_TEST(pmus_give_their_aliases_and_terms),
        EVENTS_TEST(tracepoints_are_listed_or_a_note_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
