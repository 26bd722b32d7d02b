/* The identities of the files that were mapped. They are small, and last as long as the handle. */
#ifndef STACKS_PROCESS_MODULES_H
#define STACKS_PROCESS_MODULES_H

#include "stacks/binary/binary.h"

#include <perftap/stacks.h>

#define VDSO_PATH "[vdso]"

/* What the records say was mapped. Several may turn out to be one binary. */
struct module {
    struct ptap_module view;
    struct build_id build_id;
    struct identity {
        uint64_t path; /* The pointer to its one copy. */
        uint64_t kind;
        uint64_t device, inode, inode_generation;
        uint8_t build_id[24];
    } identity;
    bool is_listed, is_ready;
    uint32_t pid;        /* A recent process that has it mapped. */
    uint64_t binary_key; /* In the cache, or 0 if its binary cannot be had. */
    struct map sites;    /* An offset to its frame number, plus 1. */
};

struct modules {
    struct map by_identity;        /* By its hash. */
    struct map build_ids;          /* From a header, by the pointer to a path's one copy. */
    ARRAY(struct module *) listed; /* Those that a stack has touched. */
};

/* The first two return NULL when out of memory. */
struct module *ptap_module_of_mapping(struct ptap_stacks *stacks, const struct ptap_record *record);
struct module *ptap_module_named(struct ptap_stacks *stacks, const char *path,
                                 enum ptap_module_kind kind);
void ptap_module_set_build_id(struct module *module, struct build_id id);
/* Lists a module that process `pid` has run, and looks for its binary. */
int ptap_module_make_ready(struct ptap_stacks *stacks, struct module *module, uint32_t pid);
/*
 * Returns the binary of a module that is ready, or NULL. It lasts until cache_leave(), with which
 * each public call ends.
 */
struct binary *ptap_module_binary(struct ptap_stacks *stacks, struct module *module);
void ptap_modules_free(struct ptap_stacks *stacks);

#endif
