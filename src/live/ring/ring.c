#include "live/ring/ring.h"
#include "base/array.h"
#include "base/limits.h"
#include "base/options.h"
#include "live/refusal/refusal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int ptap_ring_round_size(uint64_t *size, const char *name, struct ptap_error *error)
{
    if (*size > LIMIT_RING_SIZE)
        return fail_limit(error, "%s is %" PRIu64 " bytes, and the limit is %d MiB", name, *size,
                          LIMIT_RING_SIZE / KIB / KIB);
    uint64_t rounded = page_size();
    while (rounded < *size)
        rounded *= 2;
    *size = *size ? rounded : 0;
    return 0;
}

int ptap_ring_refuse_memory(uint64_t needed, struct ptap_error *error)
{
    const long long per_cpu = ptap_kernel_setting("mlock_kb", 0);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    const uint64_t shared = (uint64_t)(per_cpu * sysconf(_SC_NPROCESSORS_ONLN));
    const uint64_t own = limit.rlim_cur / KIB;
    return fail(error, EPERM, PTAP_REASON_LOCKED_MEMORY,
                "cannot lock %" PRIu64 " KiB for rings: %" PRIu64 " KiB is allowed (%" PRIu64
                " by kernel.perf_event_mlock_kb, shared by all this user's rings, and %" PRIu64
                " by ulimit -l); use a smaller ring size, or raise ulimit -l",
                needed / KIB, shared + own, shared, own);
}

int ptap_ring_attach(struct ptap_ring *ring, struct ptap_error *error)
{
    const uint64_t offset = ring->control->data_offset, size = ring->control->data_size;
    if (size < WORD || (size & (size - 1)) || offset % WORD || offset > ring->mapped_size ||
        size > ring->mapped_size - offset)
        return fail(error, EIO, PTAP_REASON_CORRUPT_RING,
                    "a mapping of %zu bytes claims a ring of %" PRIu64 " bytes at offset %" PRIu64,
                    ring->mapped_size, size, offset);
    ring->size = (size_t)size;
    /* Of a forward ring's copy, as a rule only the end is ever touched. */
    ring->copy = malloc(ring->size + (ring->backward ? 0 : MIN(ring->size, LARGEST_RECORD)));
    if (!ring->copy)
        return fail_memory(error);
    ring->shared_data = (const uint8_t *)ring->control + offset;
    ring->data = ring->backward ? ring->copy : ring->shared_data;
    ring->position = ring->head = ring->done = ring->tail_at_load =
        ring->control->data_tail / WORD * WORD;
    return 0;
}

void ptap_ring_detach(struct ptap_ring *ring)
{
    free(ring->copy);
    free(ring->pins.items);
}

/* The kernel overwrites what is mapped read-only, since no tail can be stored for it. */
static void *map(const struct ptap_event *event, size_t size, size_t offset, bool overwrite)
{
    void *memory = mmap(NULL, size, overwrite ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
                        ptap_event_describe(event)->fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

static int refuse_mapping(const struct ptap_ring *ring, struct ptap_error *error)
{
    const struct ptap_event_info *info = ptap_event_describe(ring->event);
    if (errno == EPERM)
        return ptap_ring_refuse_memory((uint64_t)ring->mapped_size + ring->aux.size, error);
    if (errno == EINVAL && info->attr->inherit && info->cpu < 0)
        return fail_invalid(error, "an inherited event has no ring unless it is opened on one CPU");
    if (errno == EOPNOTSUPP && ring->control)
        return fail(error, EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
                    "the event has no AUX area: that takes a tracing PMU, such as intel_pt");
    return fail_errno(error, "cannot map %s", ring->control ? "an AUX area" : "a ring");
}

static int map_areas(struct ptap_ring *ring, struct ptap_error *error)
{
    ring->control = map(ring->event, ring->mapped_size, 0, ring->overwrite);
    if (!ring->control)
        return refuse_mapping(ring, error);
    if (ring->aux.size > 0) {
        ring->control->aux_offset = ring->mapped_size;
        ring->control->aux_size = ring->aux.size;
        ring->aux.data = map(ring->event, ring->aux.size, ring->mapped_size, ring->aux.overwrite);
        if (!ring->aux.data)
            return refuse_mapping(ring, error);
    }
    return ptap_ring_attach(ring, error);
}

static int take_options(struct ptap_ring_options *own, const struct ptap_ring_options *options,
                        bool backward, struct ptap_error *error)
{
    int result;
    if ((result = ptap_options_copy(own, sizeof *own, options, "options", error)) < 0 ||
        (result =
             ptap_options_check_flags(own->flags, PTAP_RING_OVERWRITE | PTAP_RING_AUX_OVERWRITE,
                                      "options.flags", error)) < 0)
        return result;
    if ((own->flags & PTAP_RING_OVERWRITE) && !backward)
        return fail_invalid(error, "an overwriting ring needs write_backward, or else the start of "
                                   "its oldest record cannot be found");
    if ((own->flags & PTAP_RING_OVERWRITE) && own->aux_size)
        return fail_invalid(error, "an overwriting ring cannot have an AUX area; let the AUX area "
                                   "overwrite instead");
    own->ring_size = own->ring_size ? own->ring_size : DEFAULT_RING_SIZE;
    if ((result = ptap_ring_round_size(&own->ring_size, "ring_size", error)) < 0)
        return result;
    return ptap_ring_round_size(&own->aux_size, "aux_size", error);
}

int ptap_ring_open(struct ptap_ring **ring, struct ptap_event *event,
                   const struct ptap_ring_options *options, struct ptap_error *error)
{
    *ring = NULL;
    const bool backward = ptap_event_describe(event)->attr->write_backward;
    struct ptap_ring_options own;
    int result = take_options(&own, options, backward, error);
    if (result < 0)
        return result;
    struct ptap_ring *made = malloc(sizeof *made);
    if (!made)
        return fail_memory(error);
    *made = (struct ptap_ring){
        .backward = backward,
        .overwrite = own.flags & PTAP_RING_OVERWRITE,
        .mapped_size = page_size() + (size_t)own.ring_size,
        .mapped_by = getpid(),
        .event = event,
        .aux = {.size = (size_t)own.aux_size, .overwrite = own.flags & PTAP_RING_AUX_OVERWRITE},
    };
    if ((result = map_areas(made, error)) < 0) {
        ptap_ring_close(made);
        return result;
    }
    *ring = made;
    return 0;
}

void ptap_ring_close(struct ptap_ring *ring)
{
    if (!ring)
        return;
    /* A forked child lacks these mappings, and may have put others at their addresses. */
    if (ring->mapped_by == getpid()) {
        if (ring->aux.data)
            munmap((void *)ring->aux.data, ring->aux.size);
        if (ring->control)
            munmap(ring->control, ring->mapped_size);
    }
    ptap_ring_detach(ring);
    free(ring);
}

struct ptap_event *ptap_ring_event(const struct ptap_ring *ring)
{
    return ring->event;
}

int ptap_ring_next(struct ptap_ring *ring, const struct perf_event_header **record,
                   struct ptap_error *error)
{
    int result;
    if (ring_unread(ring) == 0) {
        ring_release(ring);
        if ((result = ring_load_head(ring, error)) < 0 || ring_unread(ring) == 0)
            return result;
    }
    const uint8_t *bytes;
    if ((result = ring_take(ring, &bytes, error)) < 0)
        return result;
    *record = (const void *)bytes;
    return 1;
}

int ptap_ring_pause(struct ptap_ring *ring, int paused, struct ptap_error *error)
{
    if (ioctl(ptap_event_describe(ring->event)->fd, PERF_EVENT_IOC_PAUSE_OUTPUT,
              paused ? 1UL : 0UL) < 0)
        return errno == ENOTTY
                   ? fail(error, ENOTTY, PTAP_REASON_OLD_KERNEL, "pausing a ring needs Linux 4.7")
                   : fail_errno(error, "cannot %s a ring", paused ? "pause" : "resume");
    ring->paused = paused;
    ring->fullest = paused ? UINT64_MAX : ring->fullest; /* A paused ring has no room. */
    return 0;
}
