/* Trying local files in turn. */
#ifndef STACKS_BINARY_SEARCH_H
#define STACKS_BINARY_SEARCH_H

#include "stacks/files.h"
#include "stacks/stacks.h"

struct misfit {
    const char *path; /* NULL if there is none. */
    struct build_id build_id;
    uint64_t inode;
};

/* A series of candidates, which ends at the first that fits. */
struct search {
    struct ptap_stacks *stacks;
    bool (*fits)(const struct search *search, struct binary *candidate);
    const struct module *module;
    struct binary *stripped; /* If not NULL, what is found lasts as long as this does. */
    const struct build_id *id;
    size_t root_length; /* Of the next candidates. */
    bool is_mapped;     /* The next ones are reached through a process, and may be deleted. */
    bool needs_path;    /* A copy of a process's memory will not do. */

    struct binary *found;
    struct misfit misfit; /* The first that did not fit. */
    int code;             /* The errno of the last that could not be opened. */
    int trouble;          /* The errno of one that may be there, but could not be read. */
};

/* These do nothing once a candidate has fitted. The second tries FOLDER/.build-id/xx/rest. */
void ptap_search_path(struct search *search, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void ptap_search_build_id(struct search *search, const char *folder, const char *suffix);
/* Tries what a debuginfod server has for the build id. `name` is for the user. */
void ptap_search_server(struct search *search, enum fetched_kind kind, const char *name);
/* Takes over a candidate that has no path. `result` is that of opening it. */
void ptap_search_consider(struct search *search, int result, struct binary *candidate);

/* False if the names that the recording keeps of a module are all that is wanted of it. */
static inline bool module_needs_files(const struct ptap_stacks *stacks, const struct module *module)
{
    return !module->kept.is_known || module->kept.unnamed.root || stacks->needs_unwind_tables ||
           stacks->wants_lines || stacks->wants_inlines;
}

/* mapped.c: tries the ways to the module's file that lead through its process. */
void ptap_search_mapped(struct search *search);

#endif
