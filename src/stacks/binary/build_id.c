#include "stacks/binary/binary.h"

#include <stdio.h>

struct build_id ptap_build_id_from(const void *bytes, size_t size)
{
    static const struct build_id none;
    struct build_id id = {.size = (uint8_t)MIN(size, MAX_BUILD_ID_SIZE)};
    if (size > 0)
        memcpy(id.bytes, bytes, id.size);
    /* perf writes zeros for a file that has no id. */
    return memcmp(id.bytes, none.bytes, sizeof id.bytes) == 0 ? none : id;
}

struct build_id_text ptap_build_id_text(const struct build_id *id)
{
    struct build_id_text result = {"none"};
    for (size_t i = 0; i < id->size; i++)
        snprintf(result.text + 2 * i, sizeof "ff", "%02x", id->bytes[i]);
    return result;
}

bool ptap_build_id_matches(const struct build_id *left, const struct build_id *right)
{
    return memcmp(left->bytes, right->bytes, RECORDED_BUILD_ID_SIZE) == 0;
}
