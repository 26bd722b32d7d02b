/* The identities of the files that were mapped. They are small, and last as long as the handle. */
#ifndef STACKS_PROCESS_MODULES_H
#define STACKS_PROCESS_MODULES_H

#include "base/clock.h"
#include "stacks/binary/binary.h"
#include "stacks/kept/kept.h"

#include <perftap/stacks.h>

#define VDSO_PATH "[vdso]"
#define VDSO32_PATH "[vdso32]"

/* What tells a file from its other versions when it has no build id. All is 0 if unknown. */
struct file_mark {
    uint64_t size, modified; /* In nanoseconds since 1970. */
};

static inline struct file_mark file_mark_of(const struct stat *status)
{
    return (struct file_mark){(uint64_t)status->st_size, nanoseconds_of(status->st_mtim)};
}

static inline bool file_has_mark(const struct stat *status, struct file_mark mark)
{
    return file_mark_of(status).size == mark.size && file_mark_of(status).modified == mark.modified;
}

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
    /* A file that is rewritten in place keeps its identity, and gets a version for each content. */
    struct module *newest; /* Only in the first version. NULL if there is no other. */
    struct module *older;
    uint64_t since; /* The time of its first mapping, or 0 in the first version. */

    bool is_listed, is_ready;
    bool may_be_jit;     /* Its name is that of memory, and not of a file on a disk. */
    uint8_t runtime;     /* An `enum runtime`, if it is the program or library of one. */
    bool is_precompiled; /* It is a runtime's own kind of file, with frame pointers. */
    bool is_not_elf;     /* Its file was found, and is no binary. */
    bool was_changed;    /* Its file was found, but had changed since `used_at`. */
    uint32_t pid;        /* A recent process that has it mapped. */
    uint64_t used_at;    /* When it was first sampled, in nanoseconds since 1970. 0 if unknown. */
    uint64_t checked_at; /* When its file was last seen to be in reach. */
    struct file_mark file;
    uint64_t ctime;      /* Of that file, or 0. It tells of a rewrite that keeps the mark. */
    uint64_t binary_key; /* In the cache, or 0 if its binary cannot be had. */
    uint64_t debug_key;  /* Then, that of a debug file that gives names in its place, or 0. */
    struct map sites;    /* An offset to its frame number, plus 1. */
    struct kept_module kept;
};

struct modules {
    struct map by_identity;        /* By its hash. */
    struct map build_ids;          /* From a header, by the pointer to a path's one copy. */
    ARRAY(struct module *) listed; /* Those that a stack has touched. */
};

/* These return NULL when out of memory. */
struct module *ptap_module_of_mapping(struct ptap_stacks *stacks, const struct ptap_record *record);
struct module *ptap_module_named(struct ptap_stacks *stacks, const char *path,
                                 enum ptap_module_kind kind);
/* Gets the first version. `identity` lacks its path and build id. */
struct module *ptap_module_find(struct ptap_stacks *stacks, const char *path,
                                struct identity identity, struct build_id id);
struct module *ptap_module_version(struct ptap_stacks *stacks, struct module *first,
                                   uint64_t since);
struct module *ptap_module_of_jit(struct ptap_stacks *stacks, uint32_t pid);

/* The reverse of the first: a mapping that gives the module which a range has. */
struct ptap_mmap ptap_mapping_of_range(const struct range *range, uint32_t pid, uint32_t tid);

void ptap_module_set_build_id(struct module *module, struct build_id id);
void ptap_modules_free(struct ptap_stacks *stacks);

/* module_files.c */

/* Returns the time of a record, which may be NULL, in nanoseconds since 1970. 0 if unknown. */
uint64_t ptap_date_of(const struct ptap_stacks *stacks, const struct ptap_record *record);
/* Lists a module that process `pid` has run, and looks for its binary. `sample` may be NULL. */
int ptap_module_make_ready(struct ptap_stacks *stacks, struct module *module, uint32_t pid,
                           const struct ptap_record *sample);
/*
 * Returns the binary of a module that is ready, or NULL. It lasts until cache_leave(), with which
 * each public call ends.
 */
struct binary *ptap_module_binary(struct ptap_stacks *stacks, struct module *module);
/* Likewise, or else its debug file, and gets the address of an offset. NULL if that is no code. */
struct binary *ptap_module_place(struct ptap_stacks *stacks, struct module *module, uint64_t offset,
                                 uint64_t *address);
/* Once a frame of a module is named: whether a file on a disk was read for it, and whether any
 * table of its symbols was. The vDSO has neither, since nothing could improve its names. */
bool ptap_module_has_file(const struct ptap_module *view);
bool ptap_module_has_symbols(const struct ptap_stacks *stacks, const struct ptap_module *view);
/* Whether the file of a module that a running process has just mapped is no longer the one read. */
bool ptap_module_was_rewritten(const struct module *module, uint32_t pid);

#endif
