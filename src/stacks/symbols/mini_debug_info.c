/* A stripped binary may keep its other symbols in .gnu_debugdata: an ELF file, packed by xz. */
#include "base/limits.h"
#include "stacks/symbols/frames.h"
#include "stacks/symbols/sections.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef PERFTAP_LZMA
#include <lzma.h>

enum { BLOCK_SIZE = 64 << 10, DECODER_MEMORY = 128 << 20 };

/* Returns 0 or an errno. */
static int unpack(const struct contents *packed, int fd)
{
    lzma_stream stream = {.next_in = packed->bytes, .avail_in = packed->size};
    uint8_t *block = malloc(BLOCK_SIZE);
    lzma_ret state = block ? lzma_stream_decoder(&stream, DECODER_MEMORY, 0) : LZMA_MEM_ERROR;
    int code = 0;
    while (state == LZMA_OK && code == 0) {
        stream.next_out = block;
        stream.avail_out = BLOCK_SIZE;
        state = lzma_code(&stream, LZMA_FINISH);
        const size_t size = BLOCK_SIZE - stream.avail_out;
        if (stream.total_out > LIMIT_SYMBOL_FILE)
            code = EFBIG;
        else if (write(fd, block, size) != (ssize_t)size)
            code = ENOMEM;
    }
    lzma_end(&stream);
    free(block);
    if (code != 0 || state == LZMA_STREAM_END)
        return code;
    return state == LZMA_MEM_ERROR ? ENOMEM : ENOEXEC;
}
#else
static int unpack(const struct contents *packed, int fd)
{
    (void)packed;
    (void)fd;
    return ENOTSUP;
}
#endif

/* Returns 0 or a negative errno. */
static int open_unpacked(const struct contents *packed, struct binary **inner)
{
    const int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct stat status;
    int code = unpack(packed, fd);
    if (code == 0 && fstat(fd, &status) < 0)
        code = errno;
    if (code == 0)
        return ptap_binary_open(inner, ".gnu_debugdata", fd, &status, false);
    close(fd);
    return -code;
}

static int copy_symbols(struct binary *binary, const struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->list.count; i++) {
        struct symbol symbol = symbols->list.items[i];
        if (!binary_has_room_for_symbols(binary, symbols->list.count - i))
            return -EFBIG;
        if (!(symbol.name = ptap_arena_string(&binary->store, symbol.name)) ||
            (symbol.file && !(symbol.file = ptap_arena_string(&binary->store, symbol.file))) ||
            !array_push(&binary->symbols.list, symbol))
            return -ENOMEM;
    }
    return 0;
}

void ptap_binary_read_packed_symbols(struct binary *binary)
{
    struct section section;
    struct contents packed;
    if (!ptap_section_find(binary, ".gnu_debugdata", &section) ||
        !ptap_section_load(binary, &section, &(uint64_t){LIMIT_SYMBOL_FILE}, &packed))
        return;
    struct binary *inner = NULL;
    int result = open_unpacked(&packed, &inner);
    free(packed.bytes);
    if (inner && (result = ptap_binary_read_symbols(inner)) == 0)
        result = inner->read_error ? -inner->read_error : copy_symbols(binary, &inner->symbols);
    ptap_binary_close(inner);
    if (result < 0)
        binary->read_error = -result;
}
