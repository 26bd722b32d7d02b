/* The recorded kernel: where its code was, and whether any kallsyms can name it. */
#ifndef STACKS_PROCESS_KERNEL_H
#define STACKS_PROCESS_KERNEL_H

#include "stacks/ranges.h"
#include "stacks/symbols/kallsyms.h"

#include <perftap/stacks.h>
#include <pthread.h>

#define KERNEL_PATH "[kernel.kallsyms]"

struct kernel {
    struct module *module;
    struct ranges mappings; /* To loadable modules. */
    struct ranges programs; /* To the names from KSYMBOL records. */
    uint64_t generation;    /* Of the last change to either. */
    const char *reference;  /* A symbol whose recorded address shows where the kernel was loaded. */
    uint64_t reference_address;

    enum { KALLSYMS_UNREAD, KALLSYMS_READING, KALLSYMS_READ } state;
    const char *path;
    FILE *file;
    pthread_t reader;
    pid_t reader_process; /* 0 if there is no such thread. */
    int read_result;
    struct kallsyms kallsyms;
};

struct ptap_stacks;

/* These follow a record, and fail only when out of memory. */
int ptap_kernel_map(struct ptap_stacks *stacks, const struct ptap_record *record);
int ptap_kernel_add_program(struct ptap_stacks *stacks, const struct ptap_record *record);

/* Starts to read the symbols in the background, since the kernel takes long to list them. */
int ptap_kernel_prepare(struct ptap_stacks *stacks);
/* Gets the function at an address, if it can be known. */
int ptap_kernel_find(struct ptap_stacks *stacks, const struct module *module, uint64_t recorded,
                     struct function_place *found);
/* That of the running kernel. */
struct build_id ptap_kernel_own_build_id(void);
void ptap_kernel_free(struct kernel *kernel);

#endif
