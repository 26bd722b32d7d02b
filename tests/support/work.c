#include "support/work.h"
#include "support/test.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct pages pages_map(size_t count)
{
    struct pages pages = {.count = count, .page_size = (size_t)sysconf(_SC_PAGESIZE)};
    pages.start = mmap(NULL, count * pages.page_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages.start != MAP_FAILED);
    madvise(pages.start, count * pages.page_size, MADV_NOHUGEPAGE);
    pages_touch((struct pages){0}); /* Brings in its code. */
    return pages;
}

/* A sanitizer's shadow memory would take faults of its own. */
__attribute__((noinline, no_sanitize("address", "thread"))) void pages_touch(struct pages pages)
{
    for (size_t i = 0; i < pages.count; i++)
        ((volatile char *)pages.start)[i * pages.page_size] = 1;
}

void pages_unmap(struct pages pages)
{
    munmap(pages.start, pages.count * pages.page_size);
}

void cause_page_faults(size_t count)
{
    enum { BATCH = 1000 };
    for (size_t done = 0; done < count; done += BATCH) {
        const struct pages pages = pages_map(count - done < BATCH ? count - done : BATCH);
        pages_touch(pages);
        pages_unmap(pages);
    }
}

size_t count_open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    require(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

size_t count_perf_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    require(maps);
    size_t count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        count += strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    return count;
}
