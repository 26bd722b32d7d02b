#include "file/read/spill.h"
#include "base/error.h"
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

static int write_out(struct spill *spill, struct ptap_error *error)
{
    const size_t size = spill->unwritten.count;
    spill->unwritten.count = 0;
    return ptap_scratch_append(spill->fd, spill->unwritten.items, size, purpose, error);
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
    return spill->unwritten.count < BLOCK_SIZE ? 0 : write_out(spill, error);
}

static void drop_file(struct spill *spill, struct spill_file *file)
{
    block_release(file->input.block);
    close(file->input.fd);
    const struct spill_file *end = spill->files.items + spill->files.count--;
    memmove(file, file + 1, (size_t)(end - file - 1) * sizeof *file);
}

/* Brings a file's next entry and record into view, or drops the file at its end. */
static int advance(struct spill *spill, struct spill_file *file, struct ptap_error *error)
{
    struct spill_entry entry;
    int result = ptap_input_need(&file->input, sizeof entry, error);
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
    const struct spill_file file = {
        .input = {.pool = &spill->pool,
                  .name = "a temporary file",
                  .limit = UINT64_MAX,
                  .fd = spill->fd,
                  .seekable = true},
        .merges = merges,
    };
    const int result = write_out(spill, error);
    if (result < 0)
        return result;
    if (!array_push(&spill->files, file))
        return fail_memory(error);
    spill->writing = false;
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
    free(spill->files.items);
    free(spill->unwritten.items);
}
