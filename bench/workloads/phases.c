/* usage: phases ROUNDS PERCENT. Five functions take turns, and mix() does so many percent more. */
#include <stdint.h>
#include <stdlib.h>

enum { STEPS = 100000 };

static volatile uint64_t state = 1;

#define PHASE(name, factor) \
    static __attribute__((noinline)) void name(long steps) \
    { \
        uint64_t value = state; \
        while (steps-- > 0) \
            value = (value ^ value >> 7) * (factor); \
        state = value; \
    }

PHASE(scan, 0x9e3779b1)
PHASE(parse, 0x85ebca6b)
PHASE(mix, 0xc2b2ae35)
PHASE(check, 0x27d4eb2f)
PHASE(emit, 0x165667b1)

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        scan(11L * STEPS);
        parse(6L * STEPS);
        mix(9L * STEPS * (100 + strtol(argv[2], NULL, 10)) / 100);
        check(3L * STEPS);
        emit(STEPS);
    }
    return 0;
}
