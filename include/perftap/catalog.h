/** The events that this machine has, by name. */
#ifndef PERFTAP_CATALOG_H
#define PERFTAP_CATALOG_H

#include <perftap/error.h>

PTAP_BEGIN_DECLS

struct ptap_catalog;

/** One event of a catalog. It lasts until the catalog is closed. */
struct ptap_catalog_entry {
    /** Event text, or for a breakpoint, probe or raw event its form, as "kprobe:FUNCTION". */
    const char *name;
    const char *alias; /**< Another name for it, or "". */
    /** "hardware", "cache", "software", "pmu", "vendor", "tracepoint" or "form". */
    const char *kind;
    const char *description; /**< One line, or "". */
};

/**
 * Lists the events whose name, alias or kind matches `pattern`, or all for NULL. A pattern is a
 * glob or else a part of a name, in any letter case. Hardware and cache events that the kernel does
 * not know are left out.
 */
int ptap_catalog_open(struct ptap_catalog **catalog, const char *pattern, struct ptap_error *error);

/** Closes a catalog. */
void ptap_catalog_close(struct ptap_catalog *catalog);

/** Returns the event at `index`, or NULL past the last. Those of one kind are together. */
const struct ptap_catalog_entry *ptap_catalog_at(const struct ptap_catalog *catalog, size_t index);

/** Returns a note on a kind of event that could not be listed, or NULL past the last. */
const struct ptap_error *ptap_catalog_note(const struct ptap_catalog *catalog, size_t index);

PTAP_END_DECLS

#endif
