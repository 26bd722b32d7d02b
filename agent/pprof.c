#include "pprof.h"

#include <errno.h>
#include <pthread.h>

static int weigh(struct pprof_body *body, const char *const *paths,
                 const struct ptap_profile_options *options, struct ptap_error *error)
{
    struct ptap_profile *profile;
    const struct ptap_profiled_totals *totals;
    int result = ptap_profile_open_all(&profile, paths, options, error);
    if (result >= 0 && (result = ptap_profile_totals(profile, &totals, error)) >= 0) {
        const uint64_t cpu = totals->cpu_time == PTAP_UNKNOWN ? 0 : totals->cpu_time;
        const uint64_t wait = options->weight == PTAP_WEIGHT_WALL ? totals->wait_time : 0;
        *body = (struct pprof_body){.start_date = totals->start_date,
                                    .end_date = totals->end_date,
                                    .is_empty = totals->samples == 0 && cpu == 0 && wait == 0};
        result = ptap_profile_write_buffer(profile, PTAP_PROFILE_PPROF, &body->bytes, &body->size,
                                           NULL, error);
    }
    ptap_profile_close(profile);
    return result;
}

/* One profile at a time is in memory, however many clients ask. */
int make_pprof(struct pprof_body *body, const char *const *paths, bool is_wall,
               enum ptap_profile_threads threads, struct ptap_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct ptap_profile_options options = {.size = sizeof options,
                                           .threads = threads,
                                           .weight = is_wall ? PTAP_WEIGHT_WALL : PTAP_WEIGHT_CPU};
    *body = (struct pprof_body){0};
    pthread_mutex_lock(&lock);
    int result = weigh(body, paths, &options, error);
    if (result == -ENODATA && !is_wall) {
        options.weight = PTAP_WEIGHT_PERIOD;
        result = weigh(body, paths, &options, error);
    }
    pthread_mutex_unlock(&lock);
    return result;
}
