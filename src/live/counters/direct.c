/* Setting counters up to be read with no system call. */
#include "base/sysfs.h"
#include "events/list.h"
#include "live/counters/counters.h"
#include "live/counters/hardware.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_on_core(const struct ptap_event_spec *spec)
{
    const uint32_t type = spec->attr->type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           (spec->pmu && strncmp(spec->pmu, "armv", strlen("armv")) == 0);
}

void ptap_direct_request(struct ptap_events *events, const struct ptap_target *target)
{
    struct ptap_target copy;
    if (ptap_options_copy(&copy, sizeof copy, target, "target", NULL) < 0 ||
        copy.scope != PTAP_SCOPE_THREAD)
        return;
    for (size_t i = 0; i < ptap_events_count(events); i++)
        if (is_on_core(ptap_events_at(events, i)))
            ptap_events_attr(events, i)->config1 |= HARDWARE_ACCESS_CONFIG1;
}

static int refuse(struct ptap_error *note, const char *cause, const char *detail)
{
    return fail(note, EOPNOTSUPP, PTAP_REASON_NO_DIRECT_READ, "reading by system calls, since %s%s",
                cause, detail);
}

static bool is_allowed(control_page *page)
{
    long long user_access = 1; /* arm64 says that it can, whether or not this lets it. */
    ptap_sysfs_read_number(&user_access, "/proc/sys/kernel/perf_user_access");
    return HARDWARE_IS_READABLE && page->cap_user_rdpmc && user_access;
}

static int map_page(struct ptap_counters *counters, size_t index, struct ptap_error *note)
{
    const struct ptap_event *event = counters->set.events.items[index];
    const struct ptap_event_spec *spec = ptap_events_at(counters->events, event->info.index);
    if (event->info.tid != syscall(SYS_gettid) || event->attr.attr.inherit)
        return refuse(note, "only a target of the calling thread alone can do without", "");
    if (counters->set.events.count > counters->count)
        return refuse(note, "the parts of a count on different CPUs never run at once; ",
                      "on a hybrid CPU name one type of core, as in cpu_core/cycles/");
    control_page **page = &counters->sources[index].page;
    const int result = ptap_control_page_map(page, event, note);
    if (result < 0)
        return result;
    if (!is_on_core(spec) && !(*page)->cap_user_rdpmc)
        return refuse(note, spec->name, " is not a counter of the CPU");
    if (!is_allowed(*page))
        return refuse(note, "user space may not read the counters; ", HARDWARE_ACCESS_REMEDY);
    if (!(*page)->cap_user_time)
        return refuse(note, "the kernel offers no clock to tell how long they ran", "");
    return 0;
}

static int record_reader(struct ptap_counters *counters, struct ptap_error *note)
{
    const size_t size = (size_t)getpagesize();
    uintptr_t *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return fail_memory(note);
    if (madvise(page, size, MADV_WIPEONFORK) < 0) {
        munmap(page, size);
        return refuse(note, "a forked child cannot be told from its parent before Linux 4.14", "");
    }
    *page = thread_identity();
    counters->direct_reader = page;
    return 0;
}

static void unmap_pages(struct ptap_counters *counters)
{
    for (size_t i = 0; i < counters->set.events.count; i++) {
        ptap_control_page_unmap(counters->sources[i].page);
        counters->sources[i].page = NULL;
    }
}

int ptap_direct_open(struct ptap_counters *counters, struct ptap_error *error)
{
    struct ptap_error note;
    int result = 0;
    for (size_t i = 0; result == 0 && i < counters->set.events.count; i++)
        result = map_page(counters, i, &note);
    if (result == 0 && record_reader(counters, &note) == 0)
        return 0;
    unmap_pages(counters);
    return ptap_notes_add(&counters->set.notes, &note, error);
}

void ptap_direct_close(struct ptap_counters *counters)
{
    if (!counters->direct_reader)
        return;
    /* In a forked child those addresses are free, and may hold something else by now. */
    if (*counters->direct_reader != 0)
        unmap_pages(counters);
    munmap(counters->direct_reader, (size_t)getpagesize());
}

void ptap_direct_check_pinned(struct ptap_counters *counters)
{
    for (size_t i = 0; counters->direct_reader && i < counters->groups.count; i++) {
        const struct group *group = &counters->groups.items[i];
        if (read(group->fd, counters->words, group->size) == 0) {
            ptap_direct_close(counters);
            counters->direct_reader = NULL;
        }
    }
}
