/* The AUX area, where tracing hardware writes bytes that are not records. */
#include "base/array.h"
#include "live/open/event.h"
#include "live/ring/ring.h"

static int check_mode(const struct aux_area *aux, bool overwrite, struct ptap_error *error)
{
    if (!aux->data)
        return fail_invalid(error, "the ring has no AUX area; set aux_size");
    if (aux->overwrite != overwrite)
        return fail_invalid(error, overwrite ? "only an overwriting AUX area has snapshots"
                                             : "an overwriting AUX area is read by snapshots");
    return 0;
}

static uint64_t load_head(const struct ptap_ring *ring)
{
    /* The driver has flushed the hardware before perf_aux_output_end() stores this. */
    return __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
}

/*
 * perf_aux_output_begin() disables a tracing event whose area is full, and nothing tells which
 * event that was. So all that should be running are enabled, which is cheap where they are.
 */
static int resume_tracing(const struct ptap_ring *ring, struct ptap_error *error)
{
    struct ptap_event *writer = ring->event;
    int result = 0;
    do {
        const bool should_run =
            writer->enabled || (writer->starts_at_exec && ring->aux.position > 0);
        if (should_run && writer->attr.attr.type == ring->event->attr.attr.type)
            result = ptap_event_enable(writer, 0, error);
    } while (result == 0 && (writer = writer->next_writer) != ring->event);
    return result;
}

int ptap_ring_aux_next(struct ptap_ring *ring, const void **data, size_t *size, uint64_t *offset,
                       struct ptap_error *error)
{
    struct aux_area *aux = &ring->aux;
    int result = check_mode(aux, false, error);
    if (result < 0)
        return result;
    const bool frees_room = ring->control->aux_tail != aux->position;
    /* Pairs with the load in perf_aux_output_begin(). */
    __atomic_store_n(&ring->control->aux_tail, aux->position, __ATOMIC_RELEASE);
    const uint32_t unread = (uint32_t)(load_head(ring) - aux->position);
    if (unread > aux->size)
        return fail(error, EIO, PTAP_REASON_CORRUPT_RING,
                    "an AUX area of %zu bytes is corrupt: its head is %u bytes past its tail",
                    aux->size, unread);
    /* Also when all is read: the kernel may have acted on the old tail after the last attempt. */
    if (ring->event && (frees_room || unread == 0) && (result = resume_tracing(ring, error)) < 0)
        return result;
    const size_t start = (size_t)aux->position & (aux->size - 1);
    *data = aux->data + start;
    *size = MIN(unread, aux->size - start);
    *offset = aux->position;
    aux->position += *size;
    return unread > 0;
}

/* Intel PT's head stays within the area, so only bytes past it show that it has gone round. */
static bool has_lapped(const struct aux_area *aux, uint64_t head)
{
    for (uint64_t at = head; at < aux->size; at++)
        if (aux->data[at] != 0)
            return true;
    return head >= aux->size;
}

ssize_t ptap_ring_aux_snapshot(struct ptap_ring *ring, void *buffer, size_t capacity,
                               struct ptap_error *error)
{
    const struct aux_area *aux = &ring->aux;
    const int result = check_mode(aux, true, error);
    if (result < 0)
        return result;
    const uint64_t head = load_head(ring);
    const size_t written = has_lapped(aux, head) ? aux->size : (size_t)head;
    const size_t size = MIN(written, capacity);
    if (size > 0)
        copy_around(buffer, aux->data, aux->size, head - size, size);
    return (ssize_t)size;
}
