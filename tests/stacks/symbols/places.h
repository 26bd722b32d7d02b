/* What a handle says of the addresses of a program, as text. */
#ifndef STACKS_SYMBOLS_PLACES_H
#define STACKS_SYMBOLS_PLACES_H

#include "stacks/scene.h"

struct extent {
    uint64_t start, size;
};

/* Of a symbol, as nm has it. */
struct extent extent_of(const char *path, const char *symbol);

/* Starts a new handle that knows only this program, which is in the working directory. */
void load_program(const char *name, uint32_t flags);
/* `address` is the program's own, as nm has it. */
const struct ptap_frame *frame_of(uint64_t address);
/* Returns "inner FILE:LINE < outer FILE:LINE", with the files' base names. */
const char *describe(uint64_t address);
/* Returns the description of each address in turn, a line each, without repeats. For free(). */
char *describe_all(struct extent extent);

/* Asserts that lines and inlined functions are the same in two programs with the same code. */
void assert_described_alike(const char *name, const char *reference, const char *symbol,
                            const char *expected_part);

#endif
