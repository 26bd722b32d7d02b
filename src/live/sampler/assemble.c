/* Putting a sampler together, and taking it apart. */
#include "base/clock.h"
#include "base/sample_format.h"
#include "events/list.h"
#include "live/sampler/sampler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    /* Far more than a writer needs, since a hypervisor may stop its CPU halfway through a record.
     */
    RIPENING_MS = 10,
    FOLLOWING_MS = 20, /* How soon a new thread is seen, where each thread has its own ring. */
    SPARE_DESCRIPTORS = 64,
};

static bool has_one_ring(const struct ptap_target *target, const struct ptap_events *events)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++)
        if (spec->attr->inherit)
            return false;
    return target->scope == PTAP_SCOPE_THREAD && target->pid_count <= 1 && target->cpu_count <= 1;
}

struct event_set_request ptap_sampler_request(const struct ptap_sampler *sampler,
                                              const struct ptap_target *target)
{
    return (struct event_set_request){
        .events = sampler->events,
        .target = target,
        .allow = sampler->options.allow,
        .sampling = true,
        .start_later = sampler_has_flag(sampler, PTAP_SAMPLER_START_LATER),
        .side_band = sampler->options.side_band != 0,
        .per_thread = sampler_has_flag(sampler, PTAP_SAMPLER_PER_THREAD),
        .shared_side_band = sampler_has_flag(sampler, PTAP_SAMPLER_SHARED_SIDE_BAND),
    };
}

/* Fills in what the two flags that save descriptors imply, and refuses what they rule out. */
static int settle_flags(struct ptap_sampler_options *options, const struct ptap_target *target,
                        struct ptap_error *error)
{
    const bool has_threads = target->scope < PTAP_SCOPE_CPUS;
    if (options->flags & PTAP_SAMPLER_PER_THREAD) {
        if (!has_threads || target->cpu_count)
            return fail_invalid(
                error, "a ring for each thread takes a target of threads or processes, on any CPU");
        if (target->scope != PTAP_SCOPE_THREAD && options->flags & PTAP_SAMPLER_OVERWRITE)
            return fail_invalid(
                error,
                "a flight recorder with a ring for each thread would never learn of new threads");
        if (target->scope != PTAP_SCOPE_THREAD) {
            options->side_band |= PTAP_SIDE_BAND_TASKS;
            options->wakeup_ms = options->wakeup_ms ? options->wakeup_ms : FOLLOWING_MS;
        }
    }
    if (!options->side_band || !has_threads)
        options->flags &= ~(uint32_t)PTAP_SAMPLER_SHARED_SIDE_BAND;
    return 0;
}

/* The side band must come exactly once from each thread and CPU, new threads included. */
static bool first_event_can_carry_side_band(const struct ptap_sampler *sampler)
{
    const struct event_set *set = &sampler->set;
    const bool must_inherit =
        sampler->scope != PTAP_SCOPE_THREAD && !sampler_has_flag(sampler, PTAP_SAMPLER_PER_THREAD);
    size_t carriers = 0;
    for (size_t i = 0; i < set->events.count; i++) {
        const struct ptap_event_info *info = ptap_event_describe(set->events.items[i]);
        carriers += ptap_events_at(sampler->events, info->index)->counter == 0 &&
                    (info->attr->inherit || !must_inherit);
    }
    return carriers == set->threads.count * MAX(set->cpus.count, 1);
}

/* A sampler that took the very last descriptors would leave its caller unable to open a file. */
static int check_spare_descriptors(const struct ptap_sampler *sampler, struct ptap_error *error)
{
    const struct event_set *set = &sampler->set;
    struct rlimit limit;
    if (sampler->side_band == SIZE_MAX || set->idle_side_band ||
        set->threads.count * set->cpus.count < SPARE_DESCRIPTORS ||
        getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
        (rlim_t)ptap_event_describe(set->events.items[set->events.count - 1])->fd +
                SPARE_DESCRIPTORS <
            limit.rlim_cur ||
        !first_event_can_carry_side_band(sampler))
        return 0;
    return fail(error, EMFILE, PTAP_REASON_TOO_MANY_FILES,
                "the events need nearly all the %" PRIu64
                " descriptors that may be open; raise `ulimit -n`",
                (uint64_t)limit.rlim_cur);
}

static int open_sampler_events(struct ptap_sampler *sampler, const char *text,
                               const struct ptap_sampler_options *given, struct ptap_error *error)
{
    struct ptap_sampler_options *options = &sampler->options;
    struct ptap_target target;
    int result;
    if ((result = ptap_options_copy(&target, sizeof target, given->target, "target", error)) < 0 ||
        (result = ptap_events_take(&sampler->events, text, given->events, error)) < 0 ||
        (result = settle_flags(options, &target, error)) < 0)
        return result;
    sampler->scope = sampler->family.scope = target.scope;
    const bool merged = !has_one_ring(&target, sampler->events) &&
                        !sampler_has_flag(sampler, PTAP_SAMPLER_UNORDERED);
    if ((result = ptap_sampler_configure(sampler->events, options, merged, error)) < 0)
        return result;
    sampler->side_band = options->side_band ? ptap_events_count(sampler->events) - 1 : SIZE_MAX;

    const struct event_set_request request = ptap_sampler_request(sampler, given->target);
    if ((result = ptap_event_set_open(&sampler->set, &request, error)) < 0)
        return result;
    if (request.shared_side_band && !first_event_can_carry_side_band(sampler))
        return fail(error, EOPNOTSUPP, PTAP_REASON_UNSUPPORTED,
                    "%s cannot carry the side band, since it does not run on every thread and CPU; "
                    "put another event first",
                    ptap_events_at(sampler->events, 0)->name);
    sampler->lasting_events = request.per_thread ? 0 : sampler->set.events.count;
    sampler->is_sampling = sampler->set.waits_for_exec;
    for (size_t i = 0; result == 0 && i < sampler->set.members.count; i++)
        result = ptap_family_add(&sampler->family, sampler->set.members.items[i], error);
    return result < 0 ? result : check_spare_descriptors(sampler, error);
}

static const struct perf_event_attr *listed_member(const void *events, size_t leader, size_t index)
{
    const struct ptap_event_spec *spec = ptap_events_at(events, index);
    return spec && spec->leader == leader ? spec->attr : NULL;
}

static int open_decoder(struct ptap_sampler *sampler, struct ptap_error *error)
{
    int result = ptap_decoder_open(&sampler->decoder, NULL, error);
    for (size_t i = 0; i < ptap_events_count(sampler->events) && result >= 0; i++) {
        const struct ptap_event_spec *spec = ptap_events_at(sampler->events, i);
        union attr attr;
        memcpy(attr.bytes, spec->attr, sizeof attr);
        if (attr.attr.branch_sample_type)
            attr.attr.branch_sample_type |=
                group_branch_type(listed_member, sampler->events, spec->leader);
        result = ptap_decoder_add(sampler->decoder, &attr.attr, error);
    }
    return result;
}

/* A record waits for the next look at the rings, and then to ripen. Both fit in `wakeup_ms`. */
static int open_stream(struct ptap_sampler *sampler, struct ptap_error *error)
{
    const uint64_t fields = ptap_events_at(sampler->events, 0)->attr->sample_type;
    const uint64_t longest_wait = sampler->options.wakeup_ms * NS_PER_MS;
    const struct stream_request request = {
        .decoder = sampler->decoder,
        .is_ordered =
            fields & PERF_SAMPLE_TIME && !sampler_has_flag(sampler, PTAP_SAMPLER_UNORDERED),
        .ripening_time = MIN(RIPENING_MS * NS_PER_MS, longest_wait ? longest_wait / 2 : UINT64_MAX),
    };
    if (longest_wait)
        sampler->look_interval = longest_wait - (request.is_ordered ? request.ripening_time : 0);
    sampler->retired = calloc(2 * ptap_events_count(sampler->events), sizeof *sampler->retired);
    return sampler->retired ? ptap_stream_open(&sampler->stream, &request, error)
                            : fail_memory(error);
}

static int start_listening(struct ptap_sampler *sampler, struct ptap_error *error)
{
    for (size_t i = 0; i < sampler->set.events.count; i++) {
        const struct ptap_event_info *info = ptap_event_describe(sampler->set.events.items[i]);
        if (info->index == sampler->side_band)
            sampler->side_band_id = info->id;
    }
    if (!sampler->set.waits_for_exec) {
        const int result = ptap_sampler_start_side_band(sampler, 0, &sampler->set.threads, error);
        if (result < 0)
            return result;
        if (sampler_has_flag(sampler, PTAP_SAMPLER_PER_THREAD))
            ptap_sampler_follow_threads(sampler, 0);
    }
    return ptap_sampler_set_timer(sampler, error);
}

int ptap_sampler_assemble(struct ptap_sampler **made, const char *text,
                          const struct ptap_sampler_options *options, struct ptap_error *error)
{
    struct ptap_sampler *sampler = *made = calloc(1, sizeof *sampler);
    if (!sampler)
        return fail_memory(error);
    sampler->options = *options;
    sampler->options.target = NULL;
    sampler->options.events = NULL;
    int result;
    if ((result = ptap_waiter_open(&sampler->waiter, error)) < 0 ||
        (result = open_sampler_events(sampler, text, options, error)) < 0 ||
        (result = open_decoder(sampler, error)) < 0 || (result = open_stream(sampler, error)) < 0 ||
        (result = ptap_sampler_connect(sampler, 0, error)) < 0)
        return result;
    return start_listening(sampler, error);
}

void ptap_sampler_close(struct ptap_sampler *sampler)
{
    /* A change can only be under way in a forked child, whose copy is then not fit to walk. */
    if (!sampler || sampler->changes > 0)
        return;
    ptap_waiter_close(&sampler->waiter);
    for (size_t i = 0; i < sampler->stream.rings.count; i++)
        ptap_ring_close(sampler->stream.rings.items[i]);
    ptap_stream_close(&sampler->stream);
    ptap_map_free(&sampler->rings);
    ptap_family_free(&sampler->family);
    ptap_event_set_close(&sampler->set);
    ptap_decoder_close(sampler->decoder);
    ptap_events_close(sampler->events);
    free(sampler->retired);
    free(sampler);
}
