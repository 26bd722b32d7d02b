/*
 * The program that the tests unwind, built in many ways. With no argument it has itself stepped
 * through each kind of frame. "recurse KIB" and "inlined" each take one snapshot.
 */
#include "snapshot.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, used))

static volatile int sink;
static pid_t self;

FUNCTION static int leaf(int value)
{
    return 3 * value + sink;
}

FUNCTION static void handler(int signal)
{
    sink = leaf(signal);
}

FUNCTION static int compare(const void *left, const void *right)
{
    return leaf(*(const int *)left) - leaf(*(const int *)right);
}

FUNCTION static void fill(char *bytes, size_t size)
{
    bytes[size - 1] = bytes[0] = 0;
}

/* Its unwind table needs expressions on x86-64. */
FUNCTION static void realigned(size_t size)
{
    _Alignas(64) char aligned[64];
    char *variable = __builtin_alloca(size);
    fill(aligned, sizeof aligned);
    fill(variable, size);
    sink = (int)strlen(variable);
}

FUNCTION static void middle(void)
{
    int numbers[] = {2, 1};
    struct timespec now;
    realigned(100);
    qsort(numbers, 2, sizeof *numbers, compare);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    kill(self, SIGUSR1);
    sink++;
}

FUNCTION _Noreturn static void finish(void)
{
    kill(self, SIGNAL_STEPPING);
    _exit(0);
}

/* Its last instruction is a call, whose return address is in the next function. */
FUNCTION _Noreturn static void outer(void)
{
    kill(self, SIGNAL_STEPPING);
    middle();
    finish();
}

FUNCTION static void recurse(int kibibytes) /* NOLINT(misc-no-recursion) */
{
    char frame[2048];
    fill(frame, sizeof frame);
    if (kibibytes > 2)
        recurse(kibibytes - 2);
    else
        kill(self, SIGNAL_SNAPSHOT);
    sink++;
}

static inline __attribute__((always_inline)) void inner_inline(void)
{
    kill(self, SIGNAL_SNAPSHOT); /* line of kill */
    sink++;
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
    inner_inline(); /* line of inner_inline */
    sink++;
}

FUNCTION static void inliner(void)
{
    outer_inline(); /* line of outer_inline */
    sink++;
}

/* An emulator's own mappings are not the program's. */
static void prepare_emulation(void)
{
    static char text[1 << 16];
    const ssize_t size = read(open("/proc/self/maps", O_RDONLY), text, sizeof text);
    if (size <= 0 || write(open("maps", O_WRONLY), text, (size_t)size) != size)
        abort();
    signal(SIGNAL_STEPPING, handler); /* Nor does it show its tracer a signal that is ignored. */
}

int main(int argc, char **argv)
{
    self = getpid();
    signal(SIGUSR1, handler);
    const bool is_emulated = argc > 1 && strcmp(argv[1], "emulated") == 0;
    if (is_emulated)
        prepare_emulation();
    if (argc == 1 || is_emulated)
        outer();
    if (strcmp(argv[1], "recurse") == 0)
        recurse((int)strtol(argv[2], NULL, 10));
    else
        inliner();
    return 0;
}
