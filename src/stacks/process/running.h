/* A process that is still running, through /proc. Whatever cannot be read counts as absent. */
#ifndef STACKS_PROCESS_RUNNING_H
#define STACKS_PROCESS_RUNNING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A walk over its mappings, from the lowest. */
struct running_maps {
    FILE *file;
    char *line;
    size_t capacity;

    uint64_t start, end, offset, device, inode;
    bool is_code;
    const char *path; /* "" for none. It lasts until the next mapping. */
};

struct running_maps ptap_running_maps(uint32_t pid);
bool ptap_running_next(struct running_maps *maps);
void ptap_running_close(struct running_maps *maps);

/* Returns a descriptor whose offsets are the process's addresses, or a negative errno. */
int ptap_running_memory(uint32_t pid);

#endif
