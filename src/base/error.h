/* Each fail macro fills the caller's optional error and has the value to return. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <perftap/error.h>

/* `code` is a positive errno. Arguments may hold any bytes, since the message is escaped. */
void ptap_error_set(struct ptap_error *error, int code, enum ptap_reason reason, uint64_t offset,
                    const char *format, ...) __attribute__((cold, format(printf, 5, 6)));

/* Takes the code from errno, appends its text to the message, and returns it. */
int ptap_error_set_errno(struct ptap_error *error, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* Lets compilers and analysers see that a failure is never taken for success. */
static inline int as_failure(int code)
{
    return code > 0 ? -code : -EIO;
}

/* These evaluate `code` twice, so it cannot be errno itself. */
#define fail_at(error, code, reason, offset, ...) \
    (ptap_error_set(error, code, reason, offset, __VA_ARGS__), as_failure(code))
#define fail(error, code, reason, ...) fail_at(error, code, reason, 0, __VA_ARGS__)

#define fail_errno(error, ...) as_failure(ptap_error_set_errno(error, __VA_ARGS__))
#define fail_invalid(error, ...) fail(error, EINVAL, PTAP_REASON_INVALID_ARGUMENT, __VA_ARGS__)
#define fail_limit(error, ...) fail(error, E2BIG, PTAP_REASON_LIMIT, __VA_ARGS__)
#define fail_memory(error) fail(error, ENOMEM, PTAP_REASON_NO_MEMORY, "out of memory")

#endif
