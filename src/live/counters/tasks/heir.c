/* The events that an heir gets for itself, beside the copies that it has inherited. */
#include "live/counters/tasks/shares.h"
#include "live/open/event.h"

/* It must not take the hardware away from the copy, on which the total rests. */
static struct opening twin_opening(const struct ptap_event *original, const char *name, pid_t tid)
{
    struct opening opening = {name, original->attr, tid, ANY_CPU};
    struct perf_event_attr *attr = &opening.attr.attr;
    attr->inherit = attr->inherit_stat = attr->enable_on_exec = attr->pinned = attr->exclusive = 0;
    ptap_attr_set(attr, PTAP_ATTR_INHERIT_THREAD, 0, NULL);
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return opening;
}

static struct ptap_event *open_twin(const struct thread_shares *shares,
                                    const struct ptap_event *original, pid_t tid,
                                    struct ptap_event *leader)
{
    const struct ptap_event_spec *spec = ptap_events_at(shares->events, original->info.index);
    struct opening opening = twin_opening(original, spec->name, tid);
    opening.leader = leader;
    struct ptap_event *twin;
    if (ptap_event_open_as(&twin, &opening, NULL) == 0 &&
        (!spec->filter || ptap_event_set_filter(twin, spec->filter, NULL) == 0) &&
        (leader || array_push(&shares->set->leaders, twin)))
        return twin;
    ptap_event_close(twin);
    return NULL;
}

const struct ptap_event *ptap_heir_original(const struct thread_share *heir,
                                            const struct thread_shares *shares, size_t part)
{
    const struct part_place *place = &shares->places[part];
    const struct ptap_event *event =
        shares->set->events.items[heir->founder * shares->each + place->first];
    return place->width > 0 && event->info.attr->inherit ? event : NULL;
}

void ptap_heir_open_events(struct thread_share *heir, const struct thread_shares *shares)
{
    struct event_set *set = shares->set;
    const size_t first_leader = set->leaders.count;
    heir->has_own_events = true;
    for (size_t i = 0; !set->leaves_out_cpus && i < shares->part_count; i++) {
        const struct ptap_event *original = ptap_heir_original(heir, shares, i);
        if (!original)
            continue;
        struct share_part *part = &heir->parts[i];
        struct ptap_event *leader = heir->parts[original->leader->info.index].own;
        if (leader || original->leader == original)
            part->own = open_twin(shares, original, heir->tid, leader);
        part->is_whole = part->own && !shares->has_run;
    }
    const struct ptap_event *first = set->leaders.items[0];
    for (size_t i = first_leader; i < set->leaders.count; i++)
        if (first->enabled || first->starts_at_exec)
            ptap_event_enable(set->leaders.items[i], 0, NULL);
}

void ptap_heir_read_events(struct thread_share *heir, const struct thread_shares *shares)
{
    for (struct share_part *part = heir->parts; part < heir->parts + shares->part_count; part++) {
        if (!part->own || part->is_final)
            continue;
        const struct ptap_read *read;
        struct ptap_read_value value;
        part->is_known =
            ptap_event_read(part->own, &read, NULL) == 0 && ptap_read_get(read, 0, &value) == 0;
        if (part->is_known)
            part->total =
                (struct count_reading){value.value, read->time_enabled, read->time_running};
    }
}

void ptap_heir_close_events(struct thread_share *heir, const struct thread_shares *shares)
{
    if (!heir->has_own_events)
        return;
    struct event_set *set = shares->set;
    size_t kept = 0;
    for (size_t i = 0; i < set->leaders.count; i++) {
        bool is_own = false;
        for (size_t j = 0; !is_own && j < shares->part_count; j++)
            is_own = set->leaders.items[i] == heir->parts[j].own;
        if (!is_own)
            set->leaders.items[kept++] = set->leaders.items[i];
    }
    set->leaders.count = kept;
    for (size_t i = shares->part_count; i-- > 0;) {
        ptap_event_close(heir->parts[i].own);
        heir->parts[i].own = NULL;
    }
    heir->has_own_events = false;
}
