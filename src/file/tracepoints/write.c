/* Tracing data from tracefs, in the form that perf has read since 2.6.32. */
#include "base/error.h"
#include "base/sysfs.h"
#include "file/tracepoints/tracepoints.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct collection {
    char events[PATH_MAX]; /* The folder in tracefs. */
    struct map missing;    /* The ids whose formats have not been put yet. */
    struct buffer *data;
    uint32_t count;
};

static void put_name(struct buffer *data, const char *name)
{
    put_bytes(data, name, strlen(name) + 1);
}

/* Takes a result of ptap_sysfs_read(), which has dropped the last newline. */
static void put_file(struct buffer *data, int result, char *text)
{
    data->failed |= result == -ENOMEM;
    const size_t length = result < 0 ? 0 : strlen(text);
    put_u64(data, length + 1);
    put_bytes(data, text, length);
    put_bytes(data, "\n", 1);
    free(text);
}

/* Each tracepoint is put as a system with one event, which the format allows. */
static void put_if_missing(struct collection *collection, const char *system, const char *name)
{
    long long id;
    int result = ptap_sysfs_read_number(&id, "%s/%s/%s/id", collection->events, system, name);
    char *text = NULL;
    if (result == 0 && map_get(&collection->missing, (uint64_t)id))
        result = ptap_sysfs_read(&text, "%s/%s/%s/format", collection->events, system, name);
    collection->data->failed |= result == -ENOMEM;
    if (!text)
        return;
    ptap_map_remove(&collection->missing, (uint64_t)id);
    put_name(collection->data, system);
    put_u32(collection->data, 1);
    put_file(collection->data, result, text);
    collection->count++;
}

static void search_system(struct collection *collection, const char *system)
{
    DIR *folder = ptap_sysfs_open_folder("%s/%s", collection->events, system);
    if (!folder)
        return;
    for (struct dirent *entry; collection->missing.count > 0 && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            put_if_missing(collection, system, entry->d_name);
    closedir(folder);
}

static void search(struct collection *collection)
{
    DIR *folder = ptap_sysfs_open_folder("%s", collection->events);
    if (!folder)
        return;
    for (struct dirent *entry; collection->missing.count > 0 && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            search_system(collection, entry->d_name);
    closedir(folder);
}

static void put_systems(struct collection *collection, const struct wanted_tracepoint *wanted,
                        size_t count)
{
    struct buffer *data = collection->data;
    const size_t count_at = data->count;
    put_u32(data, 0);
    for (size_t i = 0; i < count; i++)
        data->failed |= !ptap_map_put(&collection->missing, wanted[i].id, 1);
    for (size_t i = 0; i < count; i++) {
        char system[NAME_MAX + 1], name[NAME_MAX + 1];
        if (wanted[i].name && sscanf(wanted[i].name, "%255[^:/]:%255[^:/]", system, name) == 2)
            put_if_missing(collection, system, name);
    }
    if (collection->missing.count > 0)
        search(collection);
    patch_u32(data, count_at, collection->count);
    ptap_map_free(&collection->missing);
}

int ptap_tracing_data_make(struct buffer *data, const struct wanted_tracepoint *wanted,
                           size_t count, struct ptap_error *error)
{
    static const char *const ring_files[] = {"header_page", "header_event"};
    struct collection collection = {.data = data};
    char tracefs[PATH_MAX - sizeof "/events"];
    const int result = ptap_tracefs_path(tracefs, sizeof tracefs, error);
    if (result < 0)
        return result;
    snprintf(collection.events, sizeof collection.events, "%s/events", tracefs);

    put_name(data, TRACING_MAGIC "0.5");
    put_bytes(data, (uint8_t[]){HOST_IS_BIG_ENDIAN, sizeof(long)}, 2);
    put_u32(data, (uint64_t)sysconf(_SC_PAGESIZE));
    for (size_t i = 0; i < COUNT_OF(ring_files); i++) {
        char *text;
        const int read = ptap_sysfs_read(&text, "%s/%s", collection.events, ring_files[i]);
        put_name(data, ring_files[i]);
        put_file(data, read, text);
    }
    put_u32(data, 0); /* No formats apart for ftrace, */
    put_systems(&collection, wanted, count);
    put_u32(data, 0); /* no kernel symbols, */
    put_u32(data, 0); /* and no trace_printk() strings. */
    return data->failed ? fail_memory(error) : 0;
}
