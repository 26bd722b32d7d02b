/* Each test of profiles adds samples to a recording that has begun, and then looks at an output. */
#ifndef PROFILE_PROFILE_TEST_H
#define PROFILE_PROFILE_TEST_H

#include "profile/synthetic.h"
#include "support/test.h"

static struct {
    char folder[sizeof "/tmp/perftap-test-XXXXXX"];
    const char *path; /* Once the recording is finished. */
    struct ptap_profile *profile;
    struct ptap_profile_style style;
    char *text;
    size_t size;
} the;

static inline void begin_recording(uint32_t writer_flags)
{
    memset(&the, 0, sizeof the);
    memcpy(the.folder, "/tmp/perftap-test-XXXXXX", sizeof the.folder);
    require(mkdtemp(the.folder));
    the.style.size = sizeof the.style;
    synthetic_begin(the.folder, writer_flags);
}

static inline int begin_file(__attribute__((unused)) void **state)
{
    begin_recording(0);
    return 0;
}

static inline int begin_pipe(__attribute__((unused)) void **state)
{
    begin_recording(PTAP_WRITER_PIPE);
    return 0;
}

static inline const char *recording(void)
{
    return the.path ? the.path : (the.path = synthetic_finish());
}

static inline int clean_up(__attribute__((unused)) void **state)
{
    recording();
    ptap_profile_close(the.profile);
    free(the.text);
    synthetic_remove(the.folder);
    return 0;
}

#define profile_test(name) cmocka_unit_test_setup_teardown(name, begin_file, clean_up)
#define pipe_test(name) cmocka_unit_test_setup_teardown(name, begin_pipe, clean_up)

static inline int try_open(struct ptap_profile_options options)
{
    options.size = sizeof options;
    const struct ptap_stacks_options stacks = {sizeof stacks, .sysroot = the.folder};
    options.stacks = &stacks;
    ptap_profile_close(the.profile);
    return ptap_profile_open(&the.profile, recording(), &options, &error);
}

/* The arguments are members of the options, or 0. */
#define open_with(...) try_open((struct ptap_profile_options){__VA_ARGS__})

static inline int try_write(enum ptap_profile_format format)
{
    free(the.text);
    FILE *file = open_memstream(&the.text, &the.size);
    require(file);
    const int result = ptap_profile_write(the.profile, format, file, &the.style, &error);
    fclose(file);
    return result;
}

static inline const char *write_as(enum ptap_profile_format format, int opened)
{
    assert_ok(opened);
    assert_ok(try_write(format));
    return the.text;
}

/* Opens a new profile, and returns its text in a format such as FOLDED. */
#define output_of(format, ...) write_as(PTAP_PROFILE_##format, open_with(__VA_ARGS__))

/* Returns the message of the profile's note for `reason`, or "". */
static inline const char *note_on(enum ptap_reason reason)
{
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_profile_note(the.profile, i)); i++)
        if (note->reason == reason)
            return note->message;
    return "";
}

#define assert_text(actual, expected) \
    do { \
        const char *actual_ = (actual); \
        if (strcmp(actual_, expected) != 0) \
            fail_test("got:\n%s\nexpected:\n%s", actual_, expected); \
    } while (0)

#endif
