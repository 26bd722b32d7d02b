/* A binary's machine code, for what the unwind tables do not say. */
#ifndef STACKS_UNWIND_CODE_CODE_H
#define STACKS_UNWIND_CODE_CODE_H

#include "stacks/unwind/rules.h"

enum { CODE_BLOCK_SIZE = 1024, CODE_BLOCK_COUNT = 8, LONGEST_CODE_READ = 64 };

/* One executable segment, read a block at a time. */
struct code {
    struct binary *binary;
    const struct arch *arch;
    uint64_t start, end, file_offset;
    uint64_t numbers[CODE_BLOCK_COUNT]; /* Of the block in each place, plus 1. */
    uint8_t blocks[CODE_BLOCK_COUNT][CODE_BLOCK_SIZE + LONGEST_CODE_READ];
};

/* reader.c: opens the segment that has a file offset, and gets its address. False if none has. */
bool ptap_code_open(struct code *code, struct binary *binary, uint64_t offset, uint64_t *address);
/* Returns LONGEST_CODE_READ bytes, which last until the next call. Past the segment they are 0. */
struct cursor ptap_code_at(struct code *code, uint64_t address);
/* Returns the instruction's size. The address has its mode, where there are two. */
unsigned ptap_code_decode(struct code *code, uint64_t address, struct instruction *instruction);
/* Returns an address with the mode that the code there seems to be in. */
uint64_t ptap_code_with_mode(struct code *code, uint64_t address);
/* Returns the pattern whose role holds at an address, or NULL. */
const struct known_code *ptap_code_recognize(struct code *code, uint64_t address);

struct call {
    uint64_t address, next; /* Both with their mode. */
    uint64_t target;        /* 0 if it is indirect. */
};

/* False unless a call ends just before the address. */
bool ptap_code_call_before(struct code *code, uint64_t address, struct call *call);

/*
 * prologue.c: works a frame out from its function's instructions, at the address where a thread
 * stopped or else at a call. Gives RULE_DEDUCED, RULE_OUTERMOST or RULE_NONE, or -ENOMEM.
 */
int ptap_code_deduce(struct code *code, uint64_t address, const struct call *call,
                     struct rule *rule);

/*
 * Where only calls are decoded: returns the nearest place before an address, and not before
 * `first`, at which code sets a frame pointer that it has pushed. Otherwise returns 0.
 */
uint64_t ptap_code_find_record_prologue(struct code *code, uint64_t first, uint64_t address);

#endif
