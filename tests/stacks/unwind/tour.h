/* The subject's tour, one instruction at a time. */
#ifndef STACKS_UNWIND_TOUR_H
#define STACKS_UNWIND_TOUR_H

#include "stacks/replay.h"

/* What a tour may lack. */
enum { TOUR_WITHOUT_STUBS = 1, TOUR_WITHOUT_VDSO = 2, TOUR_WITHOUT_TABLES = 4 };

/* Each stack must be whole, and differ from the one before by at most a call or a return. */
void assert_every_step_is_whole(struct replay *replay, unsigned lacks);
/* The last stack, which is the record's, must be the same once it has been stored. */
void assert_callchain_keeps_the_stack(const struct ptap_record *record);

#endif
