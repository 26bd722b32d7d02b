#include "recorder/windows/windows.h"
#include "base/options.h"
#include "file/write/writer.h"
#include "stacks/stacks.h"

#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_LENGTH (10 * NS_PER_SECOND)
#define SHORTEST_LENGTH (10 * NS_PER_MS)

enum { DEFAULT_KEEP_SIZE = 1 << 30, SMALLEST_KEEP_SIZE = 64 << 10, FEWEST_WINDOWS_KEPT = 4 };

/* The sink's calls never fail: a failure is the window's, and the next window tries again. */
static struct sink *file_of(struct sink *sink)
{
    struct windows *windows = (struct windows *)sink;
    return windows->failure.code == 0 ? &windows->file.sink : NULL;
}

static struct ptap_error *failure_of(struct sink *sink)
{
    return &((struct windows *)sink)->failure;
}

static int start_windows(struct sink *sink, const struct header *header, struct ptap_error *error)
{
    (void)sink, (void)header, (void)error;
    return 0;
}

static int take_record(struct sink *sink, const struct ptap_record *record,
                       __attribute__((unused)) struct ptap_error *error)
{
    struct sink *file = file_of(sink);
    if (file)
        file->take(file, record, failure_of(sink));
    return 0;
}

static int take_build_id(struct sink *sink, const struct ptap_recorded_build_id *id,
                         __attribute__((unused)) struct ptap_error *error)
{
    struct sink *file = file_of(sink);
    if (file)
        file->add_build_id(file, id, failure_of(sink));
    return 0;
}

static int flush_window(struct sink *sink, __attribute__((unused)) struct ptap_error *error)
{
    struct windows *windows = (struct windows *)sink;
    struct sink *file = file_of(sink);
    if (file)
        file->flush(file, &windows->failure);
    const uint64_t size = windows->file.sink.size;
    sink->size = windows->earlier_size + size;
    if (size > windows->folder.keep_size / FEWEST_WINDOWS_KEPT && !windows->has_asked_for_cut)
        windows->is_too_big = windows->has_asked_for_cut = true;
    ptap_window_folder_prune(&windows->folder, size);
    return 0;
}

/* After a failure too, since that makes what was written before it appear under its name. */
static int finish_window(struct sink *sink, __attribute__((unused)) struct ptap_error *error)
{
    struct windows *windows = (struct windows *)sink;
    struct sink *file = &windows->file.sink;
    if (windows->file.writer)
        file->finish(file, windows->failure.code ? NULL : &windows->failure);
    sink->size = windows->earlier_size += file->size;
    return 0;
}

static int take_options(struct ptap_window_options *own, const struct ptap_window_options *given,
                        struct ptap_error *error)
{
    int result;
    if ((result = ptap_options_copy(own, sizeof *own, given, "options", error)) < 0 ||
        (result = ptap_options_check_flags(own->reserved, 0, "options.reserved", error)) < 0)
        return result;
    own->length = own->length ? own->length : DEFAULT_LENGTH;
    own->keep_size = own->keep_size ? own->keep_size : DEFAULT_KEEP_SIZE;
    own->keep_age = own->keep_age ? own->keep_age : UINT64_MAX;
    if (own->length < SHORTEST_LENGTH || own->length > LONGEST_WINDOW)
        return fail_invalid(error, "a window lasts from 10 ms to a day");
    if (own->keep_size < SMALLEST_KEEP_SIZE)
        return fail_invalid(error, "windows need at least 64 KiB to be kept in");
    return 0;
}

static bool keep_command_line(struct windows *windows, const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    const char **copy = ptap_arena_allocate(&windows->command_words, (count + 1) * sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = ptap_arena_string(&windows->command_words, words[i])))
            return false;
    windows->command_line = words ? copy : NULL;
    return copy;
}

int ptap_windows_open(struct windows **windows, const char *folder,
                      const struct ptap_recorder_options *recording,
                      const struct ptap_window_options *options, struct ptap_error *error)
{
    struct windows *made = *windows = calloc(1, sizeof *made);
    if (!made || !keep_command_line(made, recording->command_line))
        return fail_memory(error);
    made->sink =
        (struct sink){start_windows, take_record, take_build_id, flush_window, finish_window};
    if (!folder)
        return fail_invalid(error, "the path of the folder is NULL");
    if (recording->writer || recording->call_graph == PTAP_CALL_GRAPH_OFFLINE)
        return fail_invalid(error, "windows take no options of a writer, and no raw stacks");
    const int result = take_options(&made->options, options, error);
    made->folder.keep_size = made->options.keep_size;
    made->folder.keep_age = made->options.keep_age;
    return result < 0 ? result : ptap_window_folder_open(&made->folder, folder, error);
}

static void close_file(struct windows *windows)
{
    ptap_file_sink_close(&windows->file);
    windows->file = (struct file_sink){0};
    free(windows->path);
    windows->path = NULL;
}

void ptap_windows_close(struct windows *windows)
{
    if (!windows)
        return;
    close_file(windows);
    ptap_window_folder_close(&windows->folder);
    ptap_windows_free_introductions(windows);
    ptap_arena_free(&windows->command_words);
    free(windows);
}

/* The storing thread may have been between two files, so the number may be another file's. */
void ptap_windows_disown(struct windows *windows)
{
    if (!windows)
        return;
    close(windows->folder.fd);
    struct stat status;
    if (fstat(windows->file_fd, &status) == 0 && status.st_dev == windows->file_status.st_dev &&
        status.st_ino == windows->file_status.st_ino)
        close(windows->file_fd);
}

static int open_file(struct windows *windows, struct window_cut cut, struct ptap_error *error)
{
    struct window_folder *folder = &windows->folder;
    windows->name = (struct window_name){++folder->last_number, cut.date, cut.longest};
    char name[WINDOW_NAME_SIZE], *path;
    ptap_window_name_print(name, &windows->name);
    if (asprintf(&path, "%s/%s", folder->path, name) < 0)
        return fail_memory(error);
    windows->path = path;
    ptap_window_folder_make_room(folder);
    const struct ptap_writer_options writer = {sizeof writer, PTAP_WRITER_COMPRESS};
    const struct ptap_recorder_options options = {.writer = &writer,
                                                  .command_line = windows->command_line};
    struct sink *file = &windows->file.sink;
    windows->failure.code = 0;
    if (ptap_file_sink_open(&windows->file, path, &options, &windows->failure) < 0)
        return 0;
    windows->file_fd = windows->file.writer->destination.fd;
    fstat(windows->file_fd, &windows->file_status);
    file->start(file, &windows->store->header, &windows->failure);
    return 0;
}

static int tell_bounds(struct windows *windows, uint64_t end, struct ptap_error *error)
{
    const uint64_t body[] = {htole64(windows->before.start_time), htole64(end)};
    const struct own_record_head head = own_record_head(OWN_KIND_WINDOW, sizeof body);
    memcpy(mempcpy(windows->buffer, &head, sizeof head), body, sizeof body);
    return ptap_store_pass_on(windows->store, windows->buffer, error);
}

/* It is dated now, since the records before it have been written. */
static int store_shortfall(void *context, const struct shortfall *shortfall,
                           struct ptap_error *error)
{
    struct windows *windows = context;
    struct store *store = windows->store;
    const struct time_entry entry = {
        .time = store->last_time,
        .span = store->last_time -
                MIN(MAX(shortfall->start, windows->before.start_time), store->last_time),
        .amount = shortfall->amount,
        .pid = shortfall->pid,
        .tid = shortfall->tid,
        .kind = TIME_UNSAMPLED,
        .flags = store->time.takes_waits ? TIME_WALL : 0,
        .cause = (uint16_t)shortfall->cause,
    };
    const int result = ptap_windows_introduce(windows, entry.pid, entry.tid, false, error);
    ptap_time_entry_encode(&entry, windows->buffer);
    return result < 0 ? result : ptap_store_pass_on(store, windows->buffer, error);
}

static int begin_window(struct windows *windows, struct window_cut cut, struct ptap_error *error)
{
    windows->before.start_time = cut.time;
    const int result = open_file(windows, cut, error);
    return result < 0 ? result : tell_bounds(windows, 0, error);
}

int ptap_windows_start(struct windows *windows, struct store *store, struct window_cut cut,
                       struct ptap_error *error)
{
    windows->store = store;
    store->windows = windows;
    store->time.store_shortfall = store_shortfall;
    store->time.context = windows;
    return begin_window(windows, cut, error);
}

/* The recording's totals so far. */
static struct ptap_window totals_of(const struct store *store)
{
    const bool keeps_time = store->time.ledger.is_open;
    return (struct ptap_window){
        .samples = store->samples,
        .cut = store->cut,
        .lost = store->lost_in_rings,
        .cpu_time = keeps_time ? store->time.cpu : PTAP_UNKNOWN,
        .unsampled_time = keeps_time ? ptap_totals_unsampled(&store->time.totals) : PTAP_UNKNOWN,
    };
}

static uint64_t growth(uint64_t before, uint64_t after)
{
    return after == PTAP_UNKNOWN || before == PTAP_UNKNOWN ? after : after - before;
}

static void tell_listener(struct windows *windows, uint64_t end, bool has_file)
{
    const struct notes *notes = &windows->store->stacks->notes;
    const struct ptap_window after = totals_of(windows->store), *before = &windows->before;
    const bool has_news = notes->list.count > windows->notes_told;
    const struct ptap_window window = {
        .path = has_file ? windows->path : NULL,
        .number = windows->name.number,
        .start_time = before->start_time + (uint64_t)windows->clock_offset,
        .end_time = end + (uint64_t)windows->clock_offset,
        .size = has_file ? windows->file.sink.size : 0,
        .samples = after.samples - before->samples,
        .cut = after.cut - before->cut,
        .lost = after.lost - before->lost,
        .cpu_time = growth(before->cpu_time, after.cpu_time),
        .unsampled_time = growth(before->unsampled_time, after.unsampled_time),
        .failure = windows->failure.code ? &windows->failure : NULL,
        .notes = has_news ? (const void *)(notes->list.items + windows->notes_told) : NULL,
        .note_count = notes->list.count - windows->notes_told,
    };
    windows->before = after;
    windows->notes_told = notes->list.count;
    if (windows->options.listener)
        windows->options.listener(&window, windows->options.context);
}

int ptap_windows_end(struct windows *windows, uint64_t time, struct ptap_error *error)
{
    struct store *store = windows->store;
    store->last_time = MAX(store->last_time, time);
    int result;
    if (!windows->path)
        return 0;
    if ((result = tell_bounds(windows, time, error)) < 0 ||
        (result = ptap_store_finish(store, error)) < 0 ||
        (result = ptap_window_folder_add(&windows->folder, &windows->name, error)) < 0)
        return result;
    tell_listener(windows, time, result > 0);
    close_file(windows);
    windows->written++;
    windows->has_asked_for_cut = false;
    ptap_window_folder_prune(&windows->folder, 0);
    return 0;
}

/* What a recording says once, each window says again. */
static int tell_context(struct windows *windows, struct ptap_error *error)
{
    struct store *store = windows->store;
    int result = ptap_store_kernel_maps(store, error);
    if (result >= 0 && store->time.ledger.is_open) {
        const struct time_entry entry = {.time = store->last_time,
                                         .kind = TIME_BEGIN,
                                         .flags = store->time.takes_waits ? TIME_WALL : 0};
        ptap_time_entry_encode(&entry, windows->buffer);
        result = ptap_store_pass_on(store, windows->buffer, error);
    }
    if (result < 0 || !windows->labels[0])
        return result;
    ptap_labels_encode(windows->buffer, store->last_time, 0, windows->labels);
    return ptap_store_pass_on(store, windows->buffer, error);
}

int ptap_windows_cut(struct windows *windows, struct window_cut cut, struct ptap_error *error)
{
    int result;
    if ((result = ptap_windows_end(windows, cut.time, error)) < 0 ||
        (result = begin_window(windows, cut, error)) < 0 ||
        (result = ptap_windows_forget(windows, error)) < 0 ||
        (result = ptap_store_restart_names(windows->store, error)) < 0)
        return result;
    return tell_context(windows, error);
}
