/*
 * A linker that drops code keeps its debug information, at address 0 or close to it. A dropped
 * function that is large enough then lies over real code, and libdw would mix up the two.
 */
#ifndef STACKS_SYMBOLS_DWARF_DROPPED_H
#define STACKS_SYMBOLS_DWARF_DROPPED_H

#include "stacks/symbols/dwarf/image.h"

/* From a binary's first section of code to the end of its last. */
struct code_bounds {
    uint64_t start, end;
};

struct code_bounds ptap_code_bounds(const struct binary *binary);

static inline bool is_dropped(struct code_bounds code, uint64_t start)
{
    return start < code.start || start >= code.end;
}

/* Each changes its section of the image, so that it says nothing of dropped code. */
void ptap_erase_dropped_lines(struct image *image, struct code_bounds code);
void ptap_erase_dropped_frames(struct image *image, Elf *view, struct code_bounds code);

/* Returns how many rows the table at an offset of .debug_line has left, at most. */
uint64_t ptap_count_line_rows(const struct image *image, uint64_t offset);

#endif
