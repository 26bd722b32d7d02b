/* What every test includes. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include "support/machine.h"

#include <errno.h>
#include <perftap/perftap.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The library's private headers use this name, and tests have fail_msg(). */
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The error that the calls of a test fill. */
static __attribute__((unused)) struct ptap_error error;

/* cmocka leaves a test by longjmp(). The abort() tells analysers that nothing after it runs. */
#define fail_test(...) \
    do { \
        print_error(__VA_ARGS__); \
        print_error("\n"); \
        _fail(__FILE__, __LINE__); \
        abort(); \
    } while (0)

/* Only for a lack of the machine that the test finds without the library: see machine.h. */
#define skip_because(...) \
    do { \
        print_message("skipped: " __VA_ARGS__); \
        print_message("\n"); \
        skip(); \
        abort(); \
    } while (0)

#define require(condition) \
    do { \
        if (!(condition)) \
            fail_test("%s", #condition); \
    } while (0)

#define assert_ok(call) \
    do { \
        const long long result_ = (call); \
        if (result_ < 0) \
            fail_test("%s gave %lld: %s", #call, result_, error.message); \
    } while (0)

#define assert_contains(text, part) \
    do { \
        if (!strstr(text, part)) \
            fail_test("\"%s\" does not contain \"%s\"", text, part); \
    } while (0)

/* The call fails with this errno and reason, and its message has `part`. */
#define assert_fails(call, errno_code, expected_reason, part) \
    do { \
        assert_int_equal(call, -(errno_code)); \
        assert_contains(error.message, part); \
        assert_int_equal(error.code, -(errno_code)); \
        assert_int_equal(error.reason, expected_reason); \
    } while (0)

#endif
