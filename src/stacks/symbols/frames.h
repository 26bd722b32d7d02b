/* From a place in a binary to the names of a frame. These fail only for memory. */
#ifndef STACKS_SYMBOLS_FRAMES_H
#define STACKS_SYMBOLS_FRAMES_H

#include "stacks/binary/binary.h"

#include <perftap/stacks.h>

/* A frame's `function_id` comes from where its function starts, */
static inline uint64_t function_id_of_start(uint64_t offset)
{
    return offset + 1;
}

/* or from its name if it has many copies. `place` tells functions of one name apart. */
static inline uint64_t function_id_of_name(const char *name, uint64_t place)
{
    return ptap_hash_bytes(place, name, strlen(name)) | UINT64_C(1) << 63;
}

struct site;

/* frames.c: gets the function of a site. Its names last until cache_leave(). */
int ptap_site_find_function(struct ptap_stacks *stacks, struct site *site,
                            struct function_place *found);
/* Gives a site its `frame`. */
int ptap_site_name(struct ptap_stacks *stacks, struct site *site);
/* Returns a frame for JIT or BPF code, whose `name` may be NULL, or NULL when out of memory. */
struct ptap_frame *ptap_frame_of_passing_code(struct ptap_stacks *stacks, const struct site *site,
                                              const char *name, uint64_t symbol_offset);
/* Gets the function at an address of a binary, or NULL. It lasts as long as the binary.
 */
int ptap_symbol_at(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                   const struct symbol **symbol);
/* Gets the binary or its debug file, whose `symbols` are all that are known. They may be unordered.
 */
int ptap_symbols_gather(struct ptap_stacks *stacks, struct binary *binary, struct binary **holder);
/* Copies a frame's `symbol`, if it has one, and sets `function` from it. */
int ptap_frame_demangle(struct ptap_stacks *stacks, struct ptap_frame *frame);
/* Makes `frame` the function `symbol`, inlined in a copy of `whole`. Returns that copy, or NULL. */
struct ptap_frame *ptap_frame_inline(struct ptap_stacks *stacks, struct ptap_frame *frame,
                                     const struct ptap_frame *whole, const char *symbol);

/* mini_debug_info.c: adds to the binary's `symbols`, or sets its `read_error`. */
void ptap_binary_read_packed_symbols(struct binary *binary);

/*
 * Each adds a line to a named frame, and puts the functions that are inlined there in front of it.
 * The first reads DWARF, and the second Go's own table.
 */
int ptap_source_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                         struct ptap_frame *frame);
int ptap_go_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                     struct ptap_frame *frame);

#endif
