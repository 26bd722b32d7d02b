/* What the programs here and in the docs measure: a thousand page faults. */
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void work(void)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = 1000 * page_size;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page_size)
        ((volatile char *)pages)[offset] = 1;
    munmap(pages, size);
}
