/* Machine code as text, through Capstone, which is loaded when it is first needed. */
#ifndef PROFILE_CODE_DISASSEMBLER_H
#define PROFILE_CODE_DISASSEMBLER_H

#include "stacks/symbols/function_code.h"

struct disassembler {
    const struct function_code *code;
    size_t handle;
    struct cs_insn *decoded;
    unsigned step; /* Instructions start at multiples of this, or anywhere if it is 0. */
};

struct disassembled {
    size_t size;
    uint64_t target; /* The address that a direct call or jump leads to, or 0. */
    char text[200];
};

/* Returns NULL, or else the reason why the code cannot be disassembled. Close it either way. */
const char *ptap_disassembler_open(struct disassembler *disassembler,
                                   const struct function_code *code);
/* Takes the instruction at `start` of the code's bytes, which is known to end by `end`. */
void ptap_disassemble(struct disassembler *disassembler, size_t start, size_t end,
                      struct disassembled *instruction);
void ptap_disassembler_close(struct disassembler *disassembler);

#endif
