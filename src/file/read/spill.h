/* An external merge sort, for the records that time order has no room for in memory. */
#ifndef FILE_READ_SPILL_H
#define FILE_READ_SPILL_H

#include "base/array.h"
#include "file/read/stream.h"

struct spill_file {
    struct input input; /* Its next entry is in view. */
    uint64_t time;      /* Of that entry. */
    uint64_t size;
    bool is_packed;
    unsigned merges; /* How often its records have been merged from file to file. */
};

struct spill {
    /* These are the caller's to set before each batch. */
    uint64_t recording_size; /* As much as has been read, which is what limits `size`. */
    bool packs;              /* Records that came compressed are compressed again. */

    ARRAY(struct spill_file) files; /* Each is sorted, and they are in the recording's order. */
    struct block_pool pool;
    struct input_block *given; /* Keeps the last record that was taken. */
    ARRAY(uint8_t) unwritten;
    ARRAY(uint8_t) packed; /* A piece of a packed file, on its way in or out. */
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    uint64_t size;    /* Of all the files. */
    uint64_t written; /* To the file being written, */
    int fd;           /* which is this, while `writing`. */
    bool writing;
};

/* Adds a record to the current batch. It is not earlier than the one before. */
int ptap_spill_add(struct spill *spill, uint64_t time, const struct raw_record *raw,
                   struct ptap_error *error);

/* Ends a batch. The records of later ones lose ties to it. */
int ptap_spill_end_batch(struct spill *spill, struct ptap_error *error);

/* Returns the file with the earliest record, or NULL. */
struct spill_file *ptap_spill_earliest(struct spill *spill);

/* Takes that file's record, which lasts until the next call. */
int ptap_spill_take(struct spill *spill, struct spill_file *file, struct raw_record *raw,
                    struct ptap_error *error);

void ptap_spill_free(struct spill *spill);

#endif
