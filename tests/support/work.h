/* Work that causes an exactly known number of events. */
#ifndef SUPPORT_WORK_H
#define SUPPORT_WORK_H

#include <stddef.h>

struct pages {
    char *start;
    size_t count, page_size;
};

/* Maps pages that each take one fault at their first touch. */
struct pages pages_map(size_t count);
/* Touches each page, and takes no other fault. */
void pages_touch(struct pages pages);
void pages_unmap(struct pages pages);
/* All three, which may take a few faults more. */
void cause_page_faults(size_t count);

size_t count_open_descriptors(void);
size_t count_perf_mappings(void);

#endif
