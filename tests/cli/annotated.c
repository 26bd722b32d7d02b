/* Takes 300 page faults on one line and 100 on another, which is inlined. */
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 1 << 16, PAGES = 400 };

static inline __attribute__((always_inline)) void mark(volatile char *page)
{
    *page = 2; /* the inlined store */
}

__attribute__((noinline)) void touch(volatile char *pages);
void touch(volatile char *pages)
{
    for (size_t i = 0; i < 300; i++)
        pages[i * PAGE] = 1; /* the plain store */
    for (size_t i = 300; i < PAGES; i++)
        mark(&pages[i * PAGE]); /* the inlined call */
}

int main(void)
{
    const size_t size = (size_t)PAGE * PAGES;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return EXIT_FAILURE;
    madvise(pages, size, MADV_NOHUGEPAGE);
    touch(pages); /* the real call */
    return munmap(pages, size);
}
