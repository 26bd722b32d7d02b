#include "live/open/witness.h"
#include "live/open/event.h"

#include <stdlib.h>

enum { RING_SIZE = 256 * 1024, SIDE_BITS = 2 };

/* A SWITCH record with the trailer of PERF_SAMPLE_TID and PERF_SAMPLE_ID. */
struct sighting {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t id;
};

static int open_ring(struct witnesses *witnesses, int cpu, struct ptap_error *error)
{
    if (!array_reserve(&witnesses->rings, witnesses->rings.count + 1))
        return fail_memory(error);
    struct opening opening = ptap_event_dummy("new threads");
    opening.cpu = cpu;
    const struct ptap_ring_options options = {.size = sizeof options, .ring_size = RING_SIZE};
    struct ptap_event *owner;
    struct ptap_ring *ring = NULL;
    int result = ptap_event_open_as(&owner, &opening, error);
    if (result == 0 && (result = ptap_ring_open(&ring, owner, &options, error)) == 0)
        witnesses->rings.items[witnesses->rings.count++] = ring;
    else
        ptap_event_close(owner);
    return result;
}

int ptap_witnesses_open(struct witnesses *witnesses, struct ptap_error *error)
{
    cpu_array cpus = {0};
    int result = ptap_cpus_online(&cpus, error);
    for (size_t i = 0; result == 0 && i < cpus.count; i++)
        result = open_ring(witnesses, cpus.items[i], error);
    free(cpus.items);
    return result;
}

void ptap_witnesses_close(struct witnesses *witnesses)
{
    for (size_t i = 0; i < witnesses->events.count; i++)
        ptap_event_close(witnesses->events.items[i]);
    for (size_t i = 0; i < witnesses->rings.count; i++) {
        struct ptap_event *owner = ptap_ring_event(witnesses->rings.items[i]);
        ptap_ring_close(witnesses->rings.items[i]);
        ptap_event_close(owner);
    }
    free(witnesses->events.items);
    free(witnesses->rings.items);
    ptap_map_free(&witnesses->sides);
    ptap_map_free(&witnesses->sightings);
}

int ptap_witnesses_place(struct witnesses *witnesses, pid_t tid, enum witness_side side,
                         struct ptap_error *error)
{
    struct opening opening = ptap_event_dummy("new threads");
    struct perf_event_attr *attr = &opening.attr.attr;
    attr->inherit = attr->context_switch = attr->sample_id_all = 1;
    attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ID;
    opening.pid = tid;
    if (!array_reserve(&witnesses->events, witnesses->events.count + witnesses->rings.count))
        return fail_memory(error);
    for (size_t i = 0; i < witnesses->rings.count; i++) {
        const struct ptap_event *owner = ptap_ring_event(witnesses->rings.items[i]);
        struct ptap_event *event;
        opening.cpu = owner->info.cpu;
        int result = ptap_event_open_as(&event, &opening, error);
        if (result < 0)
            return result;
        witnesses->events.items[witnesses->events.count++] = event;
        if (!ptap_map_put(&witnesses->sides, event->info.id, (uint64_t)tid << SIDE_BITS | side))
            return fail_memory(error);
        if ((result = ptap_event_set_output(event, owner, error)) < 0)
            return result;
    }
    return 0;
}

void ptap_witnesses_dismiss(struct witnesses *witnesses, pid_t tid)
{
    size_t kept = 0;
    for (size_t i = 0; i < witnesses->events.count; i++) {
        struct ptap_event *event = witnesses->events.items[i];
        if (event->info.tid == tid) {
            ptap_map_remove(&witnesses->sides, event->info.id);
            ptap_event_close(event);
        } else {
            witnesses->events.items[kept++] = event;
        }
    }
    witnesses->events.count = kept;
}

/* The kernel's ids rise, so the witness after the events has the higher one. */
static bool remember(struct witnesses *witnesses, const struct sighting *sighting)
{
    return sighting->id <= map_get(&witnesses->sightings, sighting->tid) ||
           ptap_map_put(&witnesses->sightings, sighting->tid, sighting->id);
}

/* A LOST record only comes with the next one, so a ring that gives half its size counts as full. */
static int drain(struct witnesses *witnesses, struct ptap_ring *ring, struct ptap_error *error)
{
    const struct perf_event_header *header;
    size_t size = 0;
    int result;
    while ((result = ptap_ring_next(ring, &header, error)) > 0) {
        if (header->type != PERF_RECORD_SWITCH || header->size != sizeof(struct sighting) ||
            (size += header->size) > RING_SIZE / 2)
            return fail(error, ENOBUFS, PTAP_REASON_ATTACH_RACE, "the threads switch too often");
        if (!remember(witnesses, (const struct sighting *)header))
            return fail_memory(error);
    }
    return result;
}

int ptap_witnesses_listen(struct witnesses *witnesses, struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < witnesses->rings.count; i++)
        result = drain(witnesses, witnesses->rings.items[i], error);
    return result;
}

enum inheritance ptap_witnesses_verdict(const struct witnesses *witnesses, pid_t tid,
                                        pid_t *ancestor)
{
    const uint64_t witness =
        map_get(&witnesses->sides, map_get(&witnesses->sightings, (uint64_t)tid));
    *ancestor = (pid_t)(witness >> SIDE_BITS);
    if (witness == 0)
        return INHERITED_NONE;
    return witness & WITNESS_AFTER ? INHERITED_ALL : INHERITED_SOME;
}
