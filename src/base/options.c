#include "base/options.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

#include <inttypes.h>

/* The kernel's bound for an attr. A larger size is a struct that was never initialized. */
enum { LARGEST_STRUCT = 4096 };

int ptap_copy_sized(void *copy, size_t size, const void *given, size_t given_size, const char *name,
                    struct ptap_error *error)
{
    if (given_size > LARGEST_STRUCT)
        return fail(error, E2BIG, PTAP_REASON_INVALID_ARGUMENT,
                    "%s.size is %zu; set it to the size of the struct", name, given_size);
    for (size_t at = size; at < given_size; at++)
        if (((const uint8_t *)given)[at] != 0)
            return fail_at(error, E2BIG, PTAP_REASON_INVALID_ARGUMENT, at,
                           "%s sets a member at byte %zu, which perftap %s does not know", name, at,
                           ptap_version());
    memset(copy, 0, size);
    memcpy(copy, given, MIN(size, given_size));
    return 0;
}

int ptap_options_copy(void *copy, size_t size, const void *given, const char *name,
                      struct ptap_error *error)
{
    if (!given) {
        memset(copy, 0, size);
        return 0;
    }
    const uint32_t given_size = load_u32(given);
    if (given_size < sizeof given_size || given_size % sizeof given_size != 0)
        return fail_invalid(error, "%s.size is %" PRIu32 "; set it to the size of the struct", name,
                            given_size);
    return ptap_copy_sized(copy, size, given, given_size, name, error);
}

int ptap_options_check_flags(uint64_t flags, uint64_t known, const char *name,
                             struct ptap_error *error)
{
    if (flags & ~known)
        return fail_invalid(error, "%s has the bits %#" PRIx64 ", which perftap %s does not know",
                            name, flags & ~known, ptap_version());
    return 0;
}
