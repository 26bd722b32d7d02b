/* From a place in a binary to the names of a frame. These fail only for memory. */
#ifndef STACKS_SYMBOLS_FRAMES_H
#define STACKS_SYMBOLS_FRAMES_H

#include "stacks/binary/binary.h"

#include <perftap/stacks.h>

/* source.c */
int ptap_binary_read_dwarf(struct ptap_stacks *stacks, struct binary *binary);
/* Adds a line to a named frame, and puts the functions that are inlined there in front of it. */
int ptap_source_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                         struct ptap_frame *frame);

/* frames.c: copies a frame's `symbol`, if it has one, and sets `function` from it. */
int ptap_frame_demangle(struct ptap_stacks *stacks, struct ptap_frame *frame);

#endif
