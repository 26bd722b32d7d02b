/* The addresses that stacks have gone through, each with what is known of it. */
#ifndef STACKS_PROCESS_SITES_H
#define STACKS_PROCESS_SITES_H

#include "stacks/process/modules.h"
#include "stacks/unwind/rules.h"

/* One address of one module. Its index is the frame number. */
struct site {
    struct rule rule;
    bool is_named; /* Only a recorder that keeps names finds this out. */
    uint64_t offset;
    struct module *module;
    struct ptap_frame *frame; /* NULL until it is named. */
};

#define NO_SITE UINT32_MAX

struct sites {
    struct site *items;
    size_t count, capacity;
    struct arena frames;
    size_t map_memory;      /* Of every module's `sites`. */
    bool are_known_outside; /* The handle has given out frame numbers, which must stay. */
    uint64_t epoch;         /* It changes when the numbers lose their meaning. */
};

enum context { CONTEXT_USER, CONTEXT_KERNEL, CONTEXT_GUEST };

static inline enum context context_of_record(const struct ptap_record *record)
{
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
        return CONTEXT_USER;
    return mode == PERF_RECORD_MISC_KERNEL ? CONTEXT_KERNEL : CONTEXT_GUEST;
}

/* Adds a frame to the trace, and returns its site until the next one, or NULL if it has none. */
struct site *ptap_trace_add(struct ptap_stacks *stacks, enum context context, uint64_t address,
                            bool is_exact);
/* Looks up the rule if need be. It stays RULE_UNKNOWN while there is no binary. */
const struct rule *ptap_site_rule(struct ptap_stacks *stacks, struct site *site);
/* Fills in the `arrival` of a rule that `ends_row`. It reads code, which only callers need. */
void ptap_site_check_planted(struct ptap_stacks *stacks, struct site *site);

/* Returns the rule of a site whose next byte was found as a return address. */
static inline const struct rule *site_rule_of_caller(struct ptap_stacks *stacks, struct site *site)
{
    if (unlikely(ptap_site_rule(stacks, site)->ends_row))
        ptap_site_check_planted(stacks, site);
    return &site->rule;
}

/* Lets the process's perf map name the frames of the trace that their modules do not. */
void ptap_trace_name_by_map(struct ptap_stacks *stacks);
/* Ends the life of every frame number. */
void ptap_sites_forget(struct ptap_stacks *stacks);

#endif
