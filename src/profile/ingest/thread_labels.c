#include "profile/ingest/thread_labels.h"
#include "file/labels.h"

bool ptap_thread_labels_follow(struct thread_labels *labels, const struct ptap_record *record)
{
    char text[LIMIT_LABELS_SIZE];
    uint32_t pid;
    if (!ptap_labels_decode(record->bytes, record->type, record->size, &pid, text))
        return true;
    const char *set = ptap_arena_string(&labels->sets, text);
    if (!set)
        return false;
    if (pid == 0) {
        labels->common = set;
        ptap_map_free(&labels->joined);
        return true;
    }
    labels->common = labels->common ? labels->common : "";
    ptap_map_remove(&labels->joined, pid);
    return ptap_map_put(&labels->of_process, pid, (uintptr_t)set);
}

/* The common ones are the user's, and so have the last word. */
const char *ptap_thread_labels_of(struct thread_labels *labels, uint32_t pid)
{
    const char *own = map_get_pointer(&labels->of_process, pid);
    const char *joined = own ? map_get_pointer(&labels->joined, pid) : labels->common;
    if (joined || !own)
        return joined;
    char text[LIMIT_LABELS_SIZE];
    memcpy(text, own, strlen(own) + 1);
    ptap_labels_merge(text, labels->common, strlen(labels->common));
    joined = ptap_arena_string(&labels->sets, text);
    return joined && ptap_map_put(&labels->joined, pid, (uintptr_t)joined) ? joined : NULL;
}

size_t ptap_thread_labels_memory(const struct thread_labels *labels)
{
    return labels->sets.size + map_memory(&labels->sets.names) + map_memory(&labels->of_process) +
           map_memory(&labels->joined);
}

void ptap_thread_labels_free(struct thread_labels *labels)
{
    ptap_arena_free(&labels->sets);
    ptap_map_free(&labels->of_process);
    ptap_map_free(&labels->joined);
}
