/* usage: faults N. Takes N page faults, 16 calls deep, along 729 different call paths. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCH = 1000, DEPTH = 15, BRANCHING_DEPTH = 6 };

static unsigned seed = 1;
static volatile char *page;

void left(int depth), middle(int depth), right(int depth);

static inline __attribute__((always_inline)) void descend(int depth)
{
    static void (*const paths[])(int) = {left, middle, right};
    seed = seed * 1103515245 + 12345;
    if (depth == 0)
        *page = 1;
    else
        paths[depth > BRANCHING_DEPTH ? 0 : (seed >> 16) % 3](depth - 1);
}

/* The differing tails keep the compiler from merging the three or making tail calls. */
void left(int depth)
{
    descend(depth);
    __asm__ volatile("nop");
}

void middle(int depth)
{
    descend(depth);
    __asm__ volatile("nop; nop");
}

void right(int depth)
{
    descend(depth);
    __asm__ volatile("nop; nop; nop");
}

int main(int argc, char **argv)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = BATCH * page_size;
    for (long remaining = argc > 1 ? atol(argv[1]) : BATCH; remaining > 0; remaining -= BATCH) {
        char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return 1;
        madvise(pages, size, MADV_NOHUGEPAGE);
        for (int i = 0; i < BATCH && i < remaining; i++) {
            page = pages + (size_t)i * page_size;
            left(DEPTH);
        }
        munmap(pages, size);
    }
    return 0;
}
