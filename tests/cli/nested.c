/* usage: nested KIB MILLISECONDS. Spins for that much CPU time, under that much of a stack. */
#include <stdlib.h>
#include <time.h>

void spin(long milliseconds), descend(long kib, long milliseconds);

__attribute__((noinline)) void spin(long milliseconds)
{
    for (struct timespec used = {0}; used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds;) {
        for (volatile int i = 0; i < 500000; i++)
            continue;
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    }
}

__attribute__((noinline)) void descend(long kib, long milliseconds) /* NOLINT(misc-no-recursion) */
{
    volatile char frame[4096];
    frame[0] = 0;
    if (kib > 4)
        descend(kib - 4, milliseconds);
    else
        spin(milliseconds);
    frame[1] = frame[0];
}

int main(int argc, char **argv)
{
    if (argc == 3)
        descend(atol(argv[1]), atol(argv[2]));
    return argc != 3;
}
