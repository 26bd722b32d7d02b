/* As much of an instruction as it takes to follow a function's frame, for any architecture. */
#ifndef STACKS_ARCH_INSTRUCTION_H
#define STACKS_ARCH_INSTRUCTION_H

#include "base/cursor.h"

enum effect_kind {
    EFFECT_CLOBBER,  /* target = something that is of no interest */
    EFFECT_CONSTANT, /* target = number */
    EFFECT_MOVE,     /* target = base + number */
    EFFECT_ADD,      /* target = base + the register `number` */
    EFFECT_SUBTRACT, /* target = base - the register `number` */
    EFFECT_LOAD,     /* target = the word at base + number */
    EFFECT_STORE,    /* the word at base + number = target */
};

struct effect {
    uint8_t kind, target, base;
    int32_t number;
};

/* Where control goes once the effects are done. */
enum flow {
    FLOW_NEXT,
    FLOW_JUMP,     /* To `target`. */
    FLOW_BRANCH,   /* To `target`, or on to the next. */
    FLOW_CALL,     /* Of `target`, which is 0 if the call is indirect. */
    FLOW_RETURN,   /* To the address in the register `via`, at once or after a tail call. */
    FLOW_INDIRECT, /* Either a tail call or a jump within the function. */
    FLOW_SWITCH,   /* Somewhere within the function. */
    FLOW_STOP,     /* It traps, or is no instruction. */
};

enum { MAX_EFFECTS = 18 };

/* A branch and its delay slot are one. */
struct instruction {
    uint8_t flow, via;
    bool is_conditional;       /* It may do nothing at all. */
    uint8_t conditional_count; /* So may as many of those that follow. */
    bool opens_frame;          /* Prologues begin with such an instruction. */
    bool saves_return;         /* It stores the link register, as prologues do. */
    uint64_t target;
    uint64_t literal; /* If not 0, it loads the word there, which lies among the code. */
    uint8_t effect_count;
    struct effect effects[MAX_EFFECTS];
};

static inline void add_effect(struct instruction *instruction, enum effect_kind kind,
                              unsigned target, unsigned base, int64_t number)
{
    instruction->effects[instruction->effect_count++] =
        (struct effect){(uint8_t)kind, (uint8_t)target, (uint8_t)base, (int32_t)number};
}

static inline void add_clobber(struct instruction *instruction, unsigned target)
{
    add_effect(instruction, EFFECT_CLOBBER, target, 0, 0);
}

static inline void set_flow(struct instruction *instruction, enum flow flow, uint64_t target)
{
    instruction->flow = (uint8_t)flow;
    instruction->target = target;
}

static inline void set_return(struct instruction *instruction, unsigned via)
{
    instruction->flow = FLOW_RETURN;
    instruction->via = (uint8_t)via;
}

/* Returns `count` bits of an instruction, of which the lowest is bit `first`. */
static inline uint32_t bits_at(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & (uint32_t)low_bits(count);
}

static inline int64_t sign_extend(uint64_t value, unsigned width)
{
    const uint64_t sign = UINT64_C(1) << (width - 1);
    return (int64_t)(((value & low_bits(width)) ^ sign) - sign);
}

#endif
