/*
 * usage: phases deep|large|handler|fiber MILLISECONDS COUNT
 *
 * A program that knows its own stack. It takes turns at first() and second(), each for so much CPU
 * time, and works in in_first() or in_second(). The frames between are the same bytes in both, and
 * hide the outer ones from a sample: a recursion, one large frame, or a switch of stacks.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noipa)) /* NOLINT(clang-diagnostic-unknown-attributes) */

enum { STACK_SIZE = 128 << 10, FRAME_SIZE = 256, DEPTH = 400 };

static volatile long sink;
static volatile clock_t deadline;
static void (*volatile work)(void), (*hide)(void);
static char other_stack[STACK_SIZE];

static inline __attribute__((always_inline)) void spin(void)
{
    while (clock() < deadline)
        for (int i = 0; i < 50000; i++)
            sink++;
}

FUNCTION static void in_first(void)
{
    spin();
}

FUNCTION static void in_second(void)
{
    spin();
}

FUNCTION static void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
    volatile char frame[FRAME_SIZE];
    frame[0] = 1;
    if (depth > 0)
        recurse(depth - 1);
    else
        work();
    sink += frame[0];
}

FUNCTION static void deep(void)
{
    recurse(DEPTH);
    sink++;
}

FUNCTION static void large(void)
{
    volatile char frame[STACK_SIZE];
    frame[0] = 1;
    work();
    sink += frame[0];
}

FUNCTION static void on_signal(int signal)
{
    work();
    sink += signal;
}

FUNCTION static void handler(void)
{
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sink++;
}

FUNCTION static void fiber(void)
{
    static ucontext_t back, context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    context.uc_link = &back;
    makecontext(&context, work, 0);
    swapcontext(&back, &context);
}

FUNCTION static void first(void)
{
    work = in_first;
    hide();
    sink++;
}

FUNCTION static void second(void)
{
    work = in_second;
    hide();
    sink++;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    hide = strcmp(argv[1], "deep") == 0      ? deep
           : strcmp(argv[1], "large") == 0   ? large
           : strcmp(argv[1], "handler") == 0 ? handler
                                             : fiber;
    for (long turn = 0; turn < strtol(argv[3], NULL, 10); turn++) {
        deadline = clock() + strtol(argv[2], NULL, 10) * (CLOCKS_PER_SEC / 1000);
        (turn % 2 ? second : first)();
    }
    return 0;
}
