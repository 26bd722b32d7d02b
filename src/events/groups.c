/* The kernel schedules a group on one PMU, so a group that names several becomes several. */
#include "events/entry.h"

static bool share_pmu(const struct event_entry *left, const struct event_entry *right)
{
    return left->placement != PLACEMENT_ANY && right->placement != PLACEMENT_ANY &&
           strcmp(left->spec.pmu, right->spec.pmu) == 0;
}

static bool spans_pmus(const struct ptap_events *events, size_t first)
{
    const struct event_entry *placed = NULL;
    for (size_t i = first; i < events->entries.count; i++) {
        const struct event_entry *entry = events->entries.items[i];
        if (entry->placement == PLACEMENT_ANY)
            continue;
        if (placed && !share_pmu(placed, entry))
            return true;
        placed = entry;
    }
    return false;
}

static bool is_first_of_its_pmu(const struct ptap_events *events, size_t first, size_t index)
{
    for (size_t i = index; i-- > first;)
        if (share_pmu(events->entries.items[i], events->entries.items[index]))
            return false;
    return events->entries.items[index]->placement != PLACEMENT_ANY;
}

/*
 * Appends the group of `home`'s PMU. A group of one core type runs only on those cores, so a member
 * without a PMU of its own joins the group of each type, and its pieces add up to the whole.
 */
static int append_group(struct ptap_events *events, size_t first, size_t end,
                        const struct event_entry *home, bool takes_unplaced,
                        struct ptap_error *error)
{
    const size_t leader = events->entries.count;
    for (size_t i = first; i < end; i++) {
        struct event_entry member = *events->entries.items[i];
        if (member.placement == PLACEMENT_ANY ? !takes_unplaced : !share_pmu(&member, home))
            continue;
        member.spec.cpus = home->spec.cpus;
        member.spec.cpu_count = home->spec.cpu_count;
        const int result = ptap_events_append(events, &member, error);
        if (result < 0)
            return result;
        struct ptap_event_spec *added = &events->entries.items[events->entries.count - 1]->spec;
        added->counter = member.spec.counter;
        added->leader = leader - (end - first); /* Where it is once the originals are gone. */
    }
    return 0;
}

static int split(struct ptap_events *events, size_t first, struct ptap_error *error)
{
    const size_t end = events->entries.count, counter_count = events->counter_count;
    const struct event_entry *first_home = NULL;
    for (size_t i = first; i < end; i++) {
        if (!is_first_of_its_pmu(events, first, i))
            continue;
        const struct event_entry *home = events->entries.items[i];
        const bool takes_unplaced = !first_home || (first_home->placement == PLACEMENT_CORE &&
                                                    home->placement == PLACEMENT_CORE);
        first_home = first_home ? first_home : home;
        const int result = append_group(events, first, end, home, takes_unplaced, error);
        if (result < 0)
            return result;
    }
    ptap_events_remove(events, first, end - first);
    events->counter_count = counter_count;
    return 0;
}

int ptap_events_group(struct ptap_events *events, size_t first, struct ptap_error *error)
{
    if (spans_pmus(events, first))
        return split(events, first, error);
    for (size_t i = first; i < events->entries.count; i++)
        events->entries.items[i]->spec.leader = first;
    return 0;
}
