/* What 32-bit ARM's two instruction sets share. */
#ifndef STACKS_ARCH_ARM_H
#define STACKS_ARCH_ARM_H

#include "stacks/arch/arch.h"

enum { ARM_THUMB_FP = 7, ARM_FP = 11, ARM_IP, ARM_SP, ARM_LR, ARM_PC, ARM_COUNT };

/* A load or store of one register or several, which lie in memory in the order of their numbers. */
struct arm_transfer {
    unsigned registers; /* A bit for each. */
    unsigned base;
    bool is_load;
    int32_t offset;    /* Of the first from the base. */
    int32_t increment; /* Of the base, afterwards. */
};

void ptap_arm_transfer(struct instruction *instruction, struct arm_transfer transfer);
/* ldm and stm, and so pop and push. `word` is as ARM code has it, which wide Thumb code matches. */
void ptap_arm_decode_multiple(struct instruction *instruction, uint32_t word);
/* Likewise for the coprocessors' instructions, among which are vpop and vpush. */
void ptap_arm_decode_coprocessor(struct instruction *instruction, uint32_t word);
/* bx, or a move to the pc. */
void ptap_arm_jump_to_register(struct instruction *instruction, unsigned source);

/* thumb.c */
void ptap_thumb_decode(struct cursor *code, uint64_t address, struct instruction *instruction);

#endif
