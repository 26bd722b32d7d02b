#include "file/read/spill.h"
#include "base/error.h"
#include "base/limits.h"
#include "file/descriptor.h"

#include <stdlib.h>
#include <unistd.h>

/* So many files of one size are merged into one, so that few are open however long the input. */
enum { FILES_TO_MERGE = 16 };

static const char purpose[] = "sort records by time";

/* Comes before each record in a file. */
struct spill_entry {
    uint64_t time, offset;
    uint32_t type, size;
};

/* A packed file is a series of pieces: these sizes, and then whole entries as one zstd frame. */
struct piece_sizes {
    uint32_t packed, unpacked;
};

static int pack(struct spill *spill, struct ptap_error *error)
{
    enum { FASTEST_LEVEL = 1 };
    struct piece_sizes sizes = {.unpacked = (uint32_t)spill->unwritten.count};
    const size_t room = ZSTD_compressBound(sizes.unpacked);
    if ((!spill->packer && !(spill->packer = ZSTD_createCCtx())) ||
        !array_reserve(&spill->packed, sizeof sizes + room))
        return fail_memory(error);
    const size_t size = ZSTD_compressCCtx(spill->packer, spill->packed.items + sizeof sizes, room,
                                          spill->unwritten.items, sizes.unpacked, FASTEST_LEVEL);
    if (ZSTD_isError(size))
        return fail_memory(error);
    sizes.packed = (uint32_t)size;
    memcpy(spill->packed.items, &sizes, sizeof sizes);
    spill->packed.count = sizeof sizes + size;
    return 0;
}

static int write_out(struct spill *spill, struct ptap_error *error)
{
    if (spill->unwritten.count == 0)
        return 0;
    const int result = spill->packs ? pack(spill, error) : 0;
    if (result < 0)
        return result;
    const uint8_t *bytes = spill->packs ? spill->packed.items : spill->unwritten.items;
    const size_t size = spill->packs ? spill->packed.count : spill->unwritten.count;
    spill->unwritten.count = 0;
    spill->written += size;
    if ((spill->size += size) > LIMIT_SPILL_GRACE + LIMIT_SPILL_GROWTH * spill->recording_size)
        return fail_limit(error,
                          "putting the recording in time order would take over %d times its size "
                          "on disk, as no real recording does; perftap reads no further",
                          LIMIT_SPILL_GROWTH);
    return ptap_scratch_append(spill->fd, bytes, size, purpose, error);
}

/* As ptap_input_need(), for a packed file that has nothing in view. */
static int unpack(struct spill *spill, struct spill_file *file, struct ptap_error *error)
{
    struct input *input = &file->input;
    struct piece_sizes sizes;
    if (input->end_offset == file->size)
        return 0;
    errno = EIO;
    if (ptap_read_fully(input->fd, &sizes, sizeof sizes, input->end_offset) != sizeof sizes)
        return fail_errno(error, "cannot read %s", input->name);
    if ((!spill->unpacker && !(spill->unpacker = ZSTD_createDCtx())) ||
        !array_reserve(&spill->packed, sizes.packed))
        return fail_memory(error);
    const int result = ptap_input_reserve(input, sizes.unpacked, error);
    if (result < 0)
        return result;
    errno = EIO;
    if (ptap_read_fully(input->fd, spill->packed.items, sizes.packed,
                        input->end_offset + sizeof sizes) != (ssize_t)sizes.packed ||
        ZSTD_decompressDCtx(spill->unpacker, input->end, input_room(input), spill->packed.items,
                            sizes.packed) != sizes.unpacked)
        return fail_errno(error, "cannot read %s", input->name);
    input->end += sizes.unpacked;
    input->end_offset += sizeof sizes + sizes.packed;
    return 1;
}

int ptap_spill_add(struct spill *spill, uint64_t time, const struct raw_record *raw,
                   struct ptap_error *error)
{
    if (!spill->writing && (spill->fd = ptap_scratch_open(purpose, error)) < 0)
        return spill->fd;
    spill->writing = true;
    const struct spill_entry entry = {time, raw->offset, raw->type, raw->size};
    const size_t count = spill->unwritten.count;
    if (!array_reserve(&spill->unwritten, count + sizeof entry + raw->size))
        return fail_memory(error);
    memcpy(spill->unwritten.items + count, &entry, sizeof entry);
    memcpy(spill->unwritten.items + count + sizeof entry, raw->bytes, raw->size);
    spill->unwritten.count += sizeof entry + raw->size;
    /* With one more record, a piece still fits a block. */
    return spill->unwritten.count < BLOCK_SIZE / 2 ? 0 : write_out(spill, error);
}

static void drop_file(struct spill *spill, struct spill_file *file)
{
    block_release(file->input.block);
    close(file->input.fd);
    spill->size -= file->size;
    const struct spill_file *end = spill->files.items + spill->files.count--;
    memmove(file, file + 1, (size_t)(end - file - 1) * sizeof *file);
}

/* Brings a file's next entry and record into view, or drops the file at its end. */
static int advance(struct spill *spill, struct spill_file *file, struct ptap_error *error)
{
    struct spill_entry entry;
    int result = file->is_packed && input_left(&file->input) == 0
                     ? unpack(spill, file, error)
                     : ptap_input_need(&file->input, sizeof entry, error);
    if (result > 0) {
        memcpy(&entry, file->input.at, sizeof entry);
        file->time = entry.time;
        result = ptap_input_need(&file->input, sizeof entry + entry.size, error);
    }
    if (result <= 0)
        drop_file(spill, file);
    return result;
}

int ptap_spill_take(struct spill *spill, struct spill_file *file, struct raw_record *raw,
                    struct ptap_error *error)
{
    struct spill_entry entry;
    memcpy(&entry, file->input.at, sizeof entry);
    *raw = (struct raw_record){file->input.at + sizeof entry, entry.offset, entry.type, entry.size};
    file->input.at += sizeof entry + entry.size;
    block_release(spill->given);
    spill->given = file->input.block;
    spill->given->users++;
    return advance(spill, file, error);
}

static struct spill_file *earliest_from(struct spill *spill, size_t first)
{
    if (first >= spill->files.count)
        return NULL;
    struct spill_file *earliest = &spill->files.items[first];
    for (size_t i = first + 1; i < spill->files.count; i++)
        if (spill->files.items[i].time < earliest->time)
            earliest = &spill->files.items[i];
    return earliest;
}

struct spill_file *ptap_spill_earliest(struct spill *spill)
{
    return earliest_from(spill, 0);
}

/* Turns the file being written into the last of those to read. */
static int end_file(struct spill *spill, unsigned merges, struct ptap_error *error)
{
    const int result = write_out(spill, error);
    if (result < 0)
        return result;
    const struct spill_file file = {
        .input = {.pool = &spill->pool,
                  .name = "a temporary file",
                  .limit = UINT64_MAX,
                  .fd = spill->fd,
                  .seekable = true},
        .size = spill->written,
        .is_packed = spill->packs,
        .merges = merges,
    };
    if (!array_push(&spill->files, file))
        return fail_memory(error);
    spill->writing = false;
    spill->written = 0;
    return advance(spill, &spill->files.items[spill->files.count - 1], error);
}

static int merge_from(struct spill *spill, size_t first, struct ptap_error *error)
{
    const unsigned merges = spill->files.items[first].merges + 1;
    while (spill->files.count > first) {
        struct spill_file *file = earliest_from(spill, first);
        const uint64_t time = file->time;
        struct raw_record raw;
        int result;
        if ((result = ptap_spill_take(spill, file, &raw, error)) < 0 ||
            (result = ptap_spill_add(spill, time, &raw, error)) < 0)
            return result;
    }
    return end_file(spill, merges, error);
}

int ptap_spill_end_batch(struct spill *spill, struct ptap_error *error)
{
    int result = spill->writing ? end_file(spill, 0, error) : 0;
    while (result >= 0 && spill->files.count >= FILES_TO_MERGE) {
        const size_t last = spill->files.count - 1, first = last + 1 - FILES_TO_MERGE;
        if (spill->files.items[first].merges != spill->files.items[last].merges)
            break;
        result = merge_from(spill, first, error);
    }
    return result;
}

void ptap_spill_free(struct spill *spill)
{
    while (spill->files.count > 0)
        drop_file(spill, spill->files.items);
    if (spill->writing)
        close(spill->fd);
    block_release(spill->given);
    ptap_block_pool_free(&spill->pool);
    ZSTD_freeCCtx(spill->packer);
    ZSTD_freeDCtx(spill->unpacker);
    free(spill->packed.items);
    free(spill->files.items);
    free(spill->unwritten.items);
}
