#include "stacks/binary/fetch.h"
#include "base/clock.h"
#include "base/library.h"
#include "stacks/stacks.h"

#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_TIME_LIMIT (60 * NS_PER_SECOND)

void ptap_fetcher_set_up(struct fetcher *fetcher, const struct ptap_stacks_options *options)
{
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    *fetcher = (struct fetcher){
        .is_on = options->flags & PTAP_STACKS_FETCH && servers && servers[strspn(servers, " ")],
        .time_left = options->fetch_time_limit ? options->fetch_time_limit : DEFAULT_TIME_LIMIT,
        .progress = options->fetch_progress,
        .context = options->fetch_context,
    };
}

/* One failure stands for the rest, which would each take as long. */
static int give_up(struct ptap_stacks *stacks, int code, const char *name, const char *cause)
{
    stacks->fetcher.is_on = false;
    return add_note(stacks, code, PTAP_REASON_NOT_FETCHED,
                    "nothing more is fetched from DEBUGINFOD_URLS, from %s on: %s", name, cause);
}

#ifdef PERFTAP_DEBUGINFOD
#include <elfutils/debuginfod.h>

#define SILENCE_LIMIT (15 * NS_PER_SECOND)

#define FUNCTIONS(EACH) \
    EACH(begin) \
    EACH(end) \
    EACH(find_debuginfo) \
    EACH(find_executable) \
    EACH(find_source) \
    EACH(get_url) \
    EACH(get_user_data) \
    EACH(set_progressfn) \
    EACH(set_user_data)

static struct libdebuginfod {
#define POINTER(name) __typeof__(debuginfod_##name) *(name);
    FUNCTIONS(POINTER)
} library;
static bool is_loaded;

static void load(void)
{
#define ROW(name) {"debuginfod_" #name, offsetof(struct libdebuginfod, name)},
    static const struct library_function functions[] = {FUNCTIONS(ROW)};
    is_loaded = ptap_library_load(&library, DEBUGINFOD_SONAME, functions, COUNT_OF(functions));
}

struct fetch_transfer {
    const struct fetcher *fetcher;
    const char *name;
    uint64_t start, last_news, done;
    const char *stopped_by;
    bool was_shown;
};

/* It is called about each second. Until a server has answered, `done` only counts the calls. */
static int watch(debuginfod_client *client, long done, long size)
{
    struct fetch_transfer *transfer = library.get_user_data(client);
    const struct fetcher *fetcher = transfer->fetcher;
    const uint64_t now = monotonic_ns();
    if (library.get_url(client) && done > 0 && (uint64_t)done != transfer->done) {
        transfer->done = (uint64_t)done;
        transfer->last_news = now;
    }
    if (now - transfer->start >= fetcher->time_left)
        transfer->stopped_by = "the time limit has passed";
    else if (now - transfer->last_news >= SILENCE_LIMIT)
        transfer->stopped_by = "no server has sent anything for 15 seconds";
    else if ((transfer->was_shown = fetcher->progress != NULL) &&
             fetcher->progress(transfer->name, transfer->done,
                               size > 0 ? (uint64_t)size : PTAP_UNKNOWN, fetcher->context))
        transfer->stopped_by = "it was cancelled";
    return transfer->stopped_by != NULL;
}

static int transfer_file(struct fetcher *fetcher, struct fetch_transfer *transfer,
                         enum fetched_kind kind, const struct build_id *id, char **path)
{
    library.set_user_data(fetcher->client, transfer);
    library.set_progressfn(fetcher->client, watch);
    const int fd =
        kind == FETCH_SOURCE
            ? library.find_source(fetcher->client, id->bytes, id->size, transfer->name, path)
            : (kind == FETCH_BINARY ? library.find_executable : library.find_debuginfo)(
                  fetcher->client, id->bytes, id->size, path);
    fetcher->time_left -= MIN(monotonic_ns() - transfer->start, fetcher->time_left - 1);
    if (transfer->was_shown)
        fetcher->progress(NULL, 0, 0, fetcher->context);
    if (fd >= 0)
        close(fd);
    return MIN(fd, 0);
}

int ptap_fetch(struct ptap_stacks *stacks, enum fetched_kind kind, const struct build_id *id,
               const char *name, char **path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct fetcher *fetcher = &stacks->fetcher;
    *path = NULL;
    if (!can_fetch(fetcher) || id->size == 0)
        return 0;
    pthread_once(&once, load);
    if (!is_loaded)
        return give_up(stacks, ELIBACC, name, DEBUGINFOD_SONAME " cannot be loaded; install it");
    if (!fetcher->client && !(fetcher->client = library.begin()))
        return -ENOMEM;
    const uint64_t now = monotonic_ns();
    struct fetch_transfer transfer = {fetcher, name, now, now};
    const int result = transfer_file(fetcher, &transfer, kind, id, path);
    if (result < 0 && transfer.stopped_by)
        return give_up(stacks, ETIMEDOUT, name, transfer.stopped_by);
    /* The second is for a file past DEBUGINFOD_MAXSIZE. */
    return result == 0 || result == -ENOENT || result == -EFBIG
               ? 0
               : give_up(stacks, -result, name, ptap_file_problem(-result));
}

void ptap_fetcher_close(struct fetcher *fetcher)
{
    if (fetcher->client)
        library.end(fetcher->client);
}
#else
int ptap_fetch(struct ptap_stacks *stacks, enum fetched_kind kind, const struct build_id *id,
               const char *name, char **path)
{
    (void)kind;
    *path = NULL;
    return can_fetch(&stacks->fetcher) && id->size > 0
               ? give_up(stacks, ENOTSUP, name, "this perftap was built without libdebuginfod")
               : 0;
}

void ptap_fetcher_close(struct fetcher *fetcher)
{
    (void)fetcher;
}
#endif
