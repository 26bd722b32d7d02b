/* Sets of names: those in a folder of sysfs, and the one nearest to a misspelling. */
#ifndef EVENTS_NAMES_H
#define EVENTS_NAMES_H

#include "base/array.h"
#include "base/limits.h"

#include <perftap/catalog.h>

/* A zeroed one is empty. */
struct names {
    ARRAY(char *) list;
};

/* Reads a folder's names, sorted. Returns a negative errno, and then leaves `names` empty. */
int ptap_names_read(struct names *names, const char *path, ...)
    __attribute__((format(printf, 2, 3)));
void ptap_names_free(struct names *names);

/* Returns `wanted` as the set spells it, or NULL. */
const char *ptap_names_find(const struct names *names, const char *wanted);

bool ptap_name_is_glob(const char *name);
/* Matches a glob in any letter case. */
bool ptap_name_matches(const char *name, const char *glob);

/* Is shown the events of a kind, one by one. A negative result ends the listing. */
struct visitor {
    int (*visit)(struct visitor *visitor, const struct ptap_catalog_entry *entry);
    struct ptap_error *error;
};

typedef int list_function(struct visitor *visitor);

/* Start one with just `wanted`, and show it each real name. */
struct nearest {
    const char *wanted;
    size_t distance;
    char advice[LIMIT_EVENT_WORD + sizeof "did you mean ''?"];
};

void ptap_nearest_consider(struct nearest *nearest, const char *name);
void ptap_nearest_consider_all(struct nearest *nearest, const struct names *names);
/* Shows it each plain name that `list` gives. */
void ptap_nearest_consider_listed(struct nearest *nearest, list_function *list);

/* Returns "did you mean 'NAME'?", or `otherwise` if no name was near. */
const char *ptap_nearest_advice(const struct nearest *nearest, const char *otherwise);

#endif
