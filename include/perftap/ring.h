/**
 * The memory that an event shares with the kernel: its ring of records, and its AUX area. A sampler
 * does all this for a whole target, and lends out its rings for their AUX areas.
 */
#ifndef PERFTAP_RING_H
#define PERFTAP_RING_H

#include <perftap/clock.h>
#include <perftap/event.h>

PTAP_BEGIN_DECLS

struct ptap_ring;

/** Flags for `struct ptap_ring_options`. */
enum ptap_ring_flag {
    /** New records replace the oldest. The event needs `write_backward`. */
    PTAP_RING_OVERWRITE = 1 << 0,
    /** New AUX data replaces the oldest. */
    PTAP_RING_AUX_OVERWRITE = 1 << 1,
};

struct ptap_ring_options {
    uint32_t size;
    uint32_t flags; /**< `enum ptap_ring_flag` */
    /** Bytes, rounded up to a power of two of pages. The default is 256 KiB. */
    uint64_t ring_size;
    uint64_t aux_size; /**< Likewise. The default is no AUX area. */
};

/** Maps the ring of `event`, which must outlive it. */
int ptap_ring_open(struct ptap_ring **ring, struct ptap_event *event,
                   const struct ptap_ring_options *options, struct ptap_error *error);

/** Unmaps a ring from ptap_ring_open(). */
void ptap_ring_close(struct ptap_ring *ring);

/** Returns the event that the ring was mapped from. */
struct ptap_event *ptap_ring_event(const struct ptap_ring *ring);

/**
 * Gives the oldest unread record, undecoded, until the next call. Returns 1, or 0 if there is none.
 * A backward ring gives the records of its last snapshot. Not for a ring that a sampler lent.
 */
int ptap_ring_next(struct ptap_ring *ring, const struct perf_event_header **record,
                   struct ptap_error *error);

/**
 * Keeps a record in place past the next call: the one that ptap_ring_next() last gave, or one that
 * is held already and so gains an owner. The kernel cannot write past the oldest held record.
 */
int ptap_ring_hold(struct ptap_ring *ring, const struct perf_event_header *record,
                   struct ptap_error *error);

/** Undoes one ptap_ring_hold(), in any order. Takes NULL. */
void ptap_ring_release(struct ptap_ring *ring, const struct perf_event_header *record);

/** The bits that ptap_ring_state() and ptap_sampler_state() return. */
enum ptap_state {
    PTAP_STATE_PENDING = 1 << 0, /**< Some record is unread. */
    PTAP_STATE_GONE = 1 << 1,    /**< The target has gone, so no more will be written. */
};

/**
 * Returns `enum ptap_state` bits, without taking a record or waiting. Like any poll of the event's
 * descriptor it uses up a wake-up, so read what is pending before waiting on that descriptor.
 */
int ptap_ring_state(struct ptap_ring *ring, struct ptap_error *error);

/** What the kernel lets user space do with an event. */
enum ptap_page_capability {
    PTAP_PAGE_USER_RDPMC = 1 << 0,      /**< Read the hardware counter, where `index` is not 0. */
    PTAP_PAGE_USER_TIME = 1 << 1,       /**< Bring the times up to date, by `time_offset`. */
    PTAP_PAGE_USER_TIME_ZERO = 1 << 2,  /**< Convert the hardware's clock, by `clock`. */
    PTAP_PAGE_USER_TIME_SHORT = 1 << 3, /**< That clock has fewer than 64 bits. */
};

/** An event's control page, as of the last time that the kernel scheduled the event. */
struct ptap_control_page {
    uint64_t capabilities; /**< `enum ptap_page_capability` */
    uint64_t time_enabled; /**< Nanoseconds. */
    uint64_t time_running;
    int64_t offset;     /**< The count, less what the hardware counter has. */
    uint32_t index;     /**< The hardware counter's number plus 1, or 0 if none may be read. */
    uint32_t pmc_width; /**< The bits of that counter. */
    uint64_t time_offset;
    struct ptap_clock clock;
};

/** Returns a consistent copy of the control page of a ring's event, until the next such call. */
const struct ptap_control_page *ptap_ring_control_page(struct ptap_ring *ring);

/** Stops output if `paused` is not 0, or resumes it. Records in between count as lost. */
int ptap_ring_pause(struct ptap_ring *ring, int paused, struct ptap_error *error);

/**
 * Copies the newest unbroken run of records from a backward ring, for ptap_ring_next(). An
 * overwriting ring keeps them, so the next snapshot repeats those that have not been replaced.
 * Gives `-EBUSY` if records are held.
 */
int ptap_ring_snapshot(struct ptap_ring *ring, struct ptap_error *error);

/**
 * Gives the oldest unread AUX bytes in place, until the next call. Returns 1, or 0 if there are
 * none. Data that wraps comes in two pieces. `offset` matches the `aux_offset` of AUX records.
 * The kernel disables an event whose area is full, and this enables it again once there is room.
 */
int ptap_ring_aux_next(struct ptap_ring *ring, const void **data, size_t *size, uint64_t *offset,
                       struct ptap_error *error);

/**
 * Copies the newest bytes of an overwriting AUX area, oldest first, and returns how many. Disable
 * the event around it, so that the hardware has flushed and does not write meanwhile.
 */
ssize_t ptap_ring_aux_snapshot(struct ptap_ring *ring, void *buffer, size_t capacity,
                               struct ptap_error *error);

PTAP_END_DECLS

#endif
