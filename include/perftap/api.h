/**
 * The version, and the rules that every call follows.
 *
 * - A failure returns a negative errno and fills `error`, which may be NULL.
 * - A handle comes from `_open` and goes to `_close`, which takes NULL. A failed `_open` stores
 *   NULL. One thread at a time may use a handle, and separate handles are independent.
 * - An options struct is the caller's. Set `size` to its `sizeof`; zero is each member's default,
 *   and NULL is all defaults. A non-zero member that this library does not know gives `-E2BIG`.
 *   What an option points to is only read during the call, unless it is a handle.
 * - A struct given by `const` pointer is a view. It is the library's, and may gain members at its
 *   end, so never take its size.
 * - The library never prints, exits, aborts or installs a signal handler.
 */
#ifndef PERFTAP_API_H
#define PERFTAP_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PTAP_BEGIN_DECLS \
    extern "C" { \
    _Pragma("GCC visibility push(default)")
#define PTAP_END_DECLS \
    _Pragma("GCC visibility pop") \
    }
#else
#define PTAP_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define PTAP_END_DECLS _Pragma("GCC visibility pop")
#endif

PTAP_BEGIN_DECLS

/** The version of these headers. */
#define PTAP_VERSION_MAJOR 1
#define PTAP_VERSION_MINOR 1
#define PTAP_VERSION_PATCH 0

/* bindgen cannot work out a macro of 64 bits, so a constant of the same name comes before each. */

/** Stands for a figure that was not measured, so that it cannot be mistaken for 0. */
static const uint64_t PTAP_UNKNOWN __attribute__((unused)) = 0xffffffffffffffff;
#define PTAP_UNKNOWN UINT64_MAX

/** As an event index: every event. */
static const size_t PTAP_ALL_EVENTS __attribute__((unused)) = ~0UL;
#define PTAP_ALL_EVENTS (SIZE_MAX + UINT32_C(0)) /* Without the sum, bindgen makes it an int. */

/** Returns the version of the library that is running, such as "1.0.0". */
const char *ptap_version(void);

PTAP_END_DECLS

#endif
