#include "file/read/inflater.h"
#include "base/error.h"
#include "base/limits.h"

#include <zstd_errors.h>

int ptap_inflater_feed(struct inflater *inflater, const void *bytes, size_t size,
                       struct ptap_error *error)
{
    if (!inflater->context) {
        if (!(inflater->context = ZSTD_createDCtx()))
            return fail_memory(error);
        ZSTD_DCtx_setParameter(inflater->context, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_LOG);
    }
    inflater->source = (ZSTD_inBuffer){.src = bytes, .size = size};
    inflater->compressed_size += size;
    inflater->has_more = true;
    return 0;
}

int ptap_inflater_run(struct inflater *inflater, size_t size, const char **damage,
                      struct ptap_error *error)
{
    struct input *output = &inflater->output;
    if (output->end_offset > LIMIT_EXPANSION_GRACE + LIMIT_EXPANSION * inflater->compressed_size)
        return fail_limit(error,
                          "%s expands to over %d times its size, as no real recording does; "
                          "perftap reads no further",
                          output->name, LIMIT_EXPANSION);
    const int result = ptap_input_reserve(output, size, error);
    if (result < 0)
        return result;
    ZSTD_outBuffer room = {.dst = output->end, .size = input_room(output)};
    const size_t status = ZSTD_decompressStream(inflater->context, &room, &inflater->source);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return fail_memory(error);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return fail_limit(error, "%s is compressed with a window past the limit of %d MiB",
                          output->name, 1 << (LIMIT_ZSTD_WINDOW_LOG - 20));
    *damage = ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
    output->end += room.pos;
    output->end_offset += room.pos;
    inflater->has_more =
        !*damage && (inflater->source.pos < inflater->source.size || room.pos == room.size);
    return 0;
}

void ptap_inflater_end(struct inflater *inflater)
{
    ZSTD_freeDCtx(inflater->context);
    input_seek(&inflater->output, 0);
    *inflater = (struct inflater){.output = inflater->output};
}
