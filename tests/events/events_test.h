/* What the tests of event text share. */
#ifndef EVENTS_TEST_H
#define EVENTS_TEST_H

#include "base/array.h"
#include "support/fake.h"
#include "support/test.h"

#include <stdio.h>

#define DEVICES "/sys/bus/event_source/devices"

/* The list that parse() made last. */
static struct ptap_events *events;

static inline int try_parse(const char *text)
{
    ptap_events_close(events);
    return ptap_events_open(&events, text, &error);
}

static inline const struct ptap_event_spec *spec_at(size_t index)
{
    const struct ptap_event_spec *spec = ptap_events_at(events, index);
    require(spec);
    return spec;
}

/* Returns the first event's attr. */
static inline const struct perf_event_attr *parse(const char *text)
{
    assert_ok(try_parse(text));
    return spec_at(0)->attr;
}

/* The text fails at the first place where it has `culprit`. */
#define assert_refused(text, errno_code, expected_reason, culprit, part) \
    do { \
        assert_fails(try_parse(text), errno_code, expected_reason, part); \
        assert_int_equal(error.offset, strlen(text) - strlen(strstr(text, culprit))); \
    } while (0)

#define assert_malformed(text, culprit, part) \
    assert_refused(text, EINVAL, PTAP_REASON_SYNTAX, culprit, part)
#define assert_unknown(text, culprit, part) \
    assert_refused(text, ENOENT, PTAP_REASON_UNKNOWN_EVENT, culprit, part)

/* Compares the list with one written as "name@counter/leader", with spaces between. */
static inline void assert_layout(const char *expected)
{
    char layout[1024] = "";
    for (size_t i = 0; i < ptap_events_count(events); i++) {
        const size_t length = strlen(layout);
        snprintf(layout + length, sizeof layout - length, "%s%s@%zu/%zu", i ? " " : "",
                 spec_at(i)->name, spec_at(i)->counter, spec_at(i)->leader);
    }
    assert_string_equal(layout, expected);
}

/* Each test starts on a machine with no PMU and no tracefs. */
static inline int set_up(__attribute__((unused)) void **state)
{
    fake_folder(DEVICES);
    fake_folder("/sys/kernel/tracing");
    fake_file("/proc/self/mounts", "proc /proc proc rw 0 0\n");
    return 0;
}

static inline int tear_down(void **state)
{
    ptap_events_close(events);
    events = NULL;
    return fake_reset(state);
}

#define EVENTS_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
