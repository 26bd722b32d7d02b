#include "profile/ingest/live.h"
#include "base/clock.h"
#include "base/options.h"
#include "recorder/recorder.h"
#include "stacks/stacks.h"

#include <unistd.h>

static struct sink *lock_ingest(struct sink *sink)
{
    struct live_source *live = (struct live_source *)sink;
    pthread_mutex_lock(&live->lock);
    return &live->ingest->sink;
}

static int unlock_ingest(struct sink *sink, int result)
{
    pthread_mutex_unlock(&((struct live_source *)sink)->lock);
    return result;
}

static uint64_t time_by(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

static int start_live(struct sink *sink, const struct header *header, struct ptap_error *error)
{
    struct ingest *ingest = ((struct live_source *)sink)->ingest;
    const struct perf_event_attr *attr = header_event(header, 0)->attr;
    if (attr->use_clockid)
        ingest->model->traits.time_to_1970 = time_by(CLOCK_REALTIME) - time_by(attr->clockid);
    return ingest->sink.start(&ingest->sink, header, error);
}

static int take_live(struct sink *sink, const struct ptap_record *record, struct ptap_error *error)
{
    struct sink *ingest = lock_ingest(sink);
    return unlock_ingest(sink, ingest->take(ingest, record, error));
}

static int add_live_build_id(struct sink *sink, const struct ptap_recorded_build_id *id,
                             struct ptap_error *error)
{
    struct sink *ingest = lock_ingest(sink);
    return unlock_ingest(sink, ingest->add_build_id(ingest, id, error));
}

static int flush_live(struct sink *sink, struct ptap_error *error)
{
    struct sink *ingest = lock_ingest(sink);
    return unlock_ingest(sink, ingest->flush(ingest, error));
}

static int finish_live(struct sink *sink, struct ptap_error *error)
{
    struct sink *ingest = lock_ingest(sink);
    ((struct live_source *)sink)->ingest->stacks->fetcher.is_held = false;
    return unlock_ingest(sink, ingest->finish(ingest, error));
}

static int open_ingest(struct live_source *live, struct ingest *ingest, struct model *model,
                       const struct ptap_profile_options *options, struct ptap_error *error)
{
    live->sink = (struct sink){start_live, take_live, add_live_build_id, flush_live, finish_live};
    live->ingest = ingest;
    pthread_mutex_init(&live->lock, NULL);
    if (options->reader)
        return fail_invalid(error, "options.reader is for a recording, and must be NULL here");
    if (options->flags & PTAP_PROFILE_DATES)
        return fail_invalid(error, "a range of dates is for recordings");
    struct ptap_stacks_options stacks;
    int result =
        ptap_options_copy(&stacks, sizeof stacks, options->stacks, "options.stacks", error);
    stacks.flags |= PTAP_STACKS_LIVE;
    if (result >= 0 && (result = ptap_ingest_open(ingest, model, options, &stacks, error)) >= 0)
        ingest->stacks->fetcher.is_held = true;
    return result;
}

int ptap_live_open_recorder(struct live_source *live, struct ingest *ingest, struct model *model,
                            const struct ptap_recorder_options *recording,
                            const struct ptap_profile_options *options, struct ptap_error *error)
{
    const int result = open_ingest(live, ingest, model, options, error);
    return result < 0 ? result
                      : ptap_recorder_open_to(&live->recorder, NULL, &live->sink, recording, error);
}

int ptap_live_open_sampler(struct live_source *live, struct ingest *ingest, struct model *model,
                           struct ptap_sampler *sampler, const struct ptap_profile_options *options,
                           struct ptap_error *error)
{
    int result;
    if ((result = open_ingest(live, ingest, model, options, error)) < 0 ||
        (result = ptap_header_describe_sampler(&live->header, sampler, error)) < 0)
        return result;
    return start_live(&live->sink, &live->header, error);
}

int ptap_live_finish(struct live_source *live, struct ptap_error *error)
{
    return live->recorder ? ptap_recorder_conclude(live->recorder, error)
                          : finish_live(&live->sink, error);
}

bool ptap_live_is_inherited(const struct live_source *live)
{
    return live->recorder && live->recorder->owner != getpid();
}

void ptap_live_close(struct live_source *live)
{
    ptap_recorder_close(live->recorder);
    ptap_header_free(&live->header);
    if (live->ingest)
        pthread_mutex_destroy(&live->lock);
}
