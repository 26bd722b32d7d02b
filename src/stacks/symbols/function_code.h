/* The machine code of one function, and what is known of each place in it. */
#ifndef STACKS_SYMBOLS_FUNCTION_CODE_H
#define STACKS_SYMBOLS_FUNCTION_CODE_H

#include "stacks/process/modules.h"

struct function_code {
    uint8_t *bytes; /* For the caller to free. NULL if the module's file cannot be read. */
    size_t size;    /* At most LIMIT_LISTED_CODE. */
    bool is_cut;    /* The function is longer than that. */
    uint64_t address;
    uint16_t machine; /* EM_* */
    bool is_64_bit, is_big_endian;
    enum { THUMB_NO, THUMB_YES, THUMB_UNKNOWN } thumb;
    struct timespec built; /* When its file was last written. */
};

/* These fail only for memory. Offsets are in the module's file. */
int ptap_function_code_read(struct ptap_stacks *stacks, struct module *module, uint64_t start,
                            struct function_code *code);

/* frames.c: names any place in a module's code. The frame lasts as long as `stacks`. */
int ptap_name_place(struct ptap_stacks *stacks, struct module *module, uint64_t offset,
                    bool with_source, const struct ptap_frame **frame);

#endif
