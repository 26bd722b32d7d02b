#include "live/open/event.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "live/refusal/refusal.h"
#include "record/read.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns a descriptor or a negative errno. A kernel with a smaller attr is given its own size. */
static int open_descriptor(const struct opening *opening, union attr *accepted)
{
    const int group_fd = opening->leader ? opening->leader->info.fd : -1;
    const unsigned long flags = opening->flags | PERF_FLAG_FD_CLOEXEC;
    *accepted = opening->attr;
    int fd = ptap_kernel_open_event(&accepted->attr, opening->pid, opening->cpu, group_fd, flags);
    if (fd < 0 && errno == E2BIG && accepted->attr.size < opening->attr.attr.size &&
        !ptap_attr_member_past(&opening->attr, accepted->attr.size))
        fd = ptap_kernel_open_event(&accepted->attr, opening->pid, opening->cpu, group_fd, flags);
    return fd < 0 ? as_failure(errno) : fd;
}

static void join_group(struct ptap_event *event, const struct opening *opening)
{
    event->leader = event;
    if (!opening->leader || opening->flags & PERF_FLAG_FD_NO_GROUP)
        return;
    struct ptap_event *last = event->leader = opening->leader;
    while (last->next_member)
        last = last->next_member;
    last->next_member = event;
}

static void leave_group(struct ptap_event *event)
{
    if (event->leader != event) {
        struct ptap_event *before = event->leader;
        while (before->next_member != event)
            before = before->next_member;
        before->next_member = event->next_member;
        return;
    }
    /* As in the kernel, the members of a closed leader go on alone. */
    for (struct ptap_event *member = event->next_member, *next; member; member = next) {
        next = member->next_member;
        member->leader = member;
        member->next_member = NULL;
    }
}

void ptap_event_join_writers(struct ptap_event *event, struct ptap_event *owner)
{
    event->previous_writer->next_writer = event->next_writer;
    event->next_writer->previous_writer = event->previous_writer;
    event->next_writer = event->previous_writer = event;
    if (!owner)
        return;
    event->previous_writer = owner;
    event->next_writer = owner->next_writer;
    event->next_writer->previous_writer = owner->next_writer = event;
}

bool ptap_event_has_hung_up(const struct ptap_event *event)
{
    struct pollfd descriptor = {.fd = event->info.fd};
    return poll(&descriptor, 1, 0) > 0 && descriptor.revents & POLLHUP;
}

static pid_t thread_of(const struct opening *opening)
{
    if (!opening_has_thread(opening))
        return -1;
    return opening->pid ? opening->pid : (pid_t)syscall(SYS_gettid);
}

int ptap_event_open_as(struct ptap_event **event, const struct opening *opening,
                       struct ptap_error *error)
{
    *event = NULL;
    int result = ptap_refusal_check_rules(opening, error);
    if (result < 0)
        return result;
    struct ptap_event *opened = calloc(1, sizeof *opened);
    if (!opened)
        return fail_memory(error);
    const int fd = open_descriptor(opening, &opened->attr);
    if (fd < 0) {
        result = ptap_refusal_explain(opening, -fd, opened->attr.attr.size, error);
        free(opened);
        return as_failure(-result);
    }
    opened->info = (struct ptap_event_info){
        .attr = &opened->attr.attr, .fd = fd, .tid = thread_of(opening), .cpu = opening->cpu};
    opened->enabled = !opened->attr.attr.disabled;
    opened->starts_at_exec = opened->attr.attr.enable_on_exec;
    opened->next_writer = opened->previous_writer = opened;
    join_group(opened, opening);
    if (ioctl(fd, PERF_EVENT_IOC_ID, &opened->info.id) < 0) {
        result = fail_errno(error, "cannot get the id of %s", opening->name);
        ptap_event_close(opened);
        return result;
    }
    *event = opened;
    return 0;
}

int ptap_event_open(struct ptap_event **event, const struct perf_event_attr *attr, pid_t pid,
                    int cpu, struct ptap_event *leader, uint32_t flags, struct ptap_error *error)
{
    *event = NULL;
    if (!attr)
        return fail_invalid(error, "attr is NULL");
    char name[sizeof "event 4294967295:0xffffffffffffffff"];
    struct opening opening = {
        .name = name, .pid = pid, .cpu = cpu, .leader = leader, .flags = flags};
    const int result = attr_copy(&opening.attr, attr, error);
    if (result < 0)
        return result;
    snprintf(name, sizeof name, "event %" PRIu32 ":%#" PRIx64, attr->type, (uint64_t)attr->config);
    return ptap_event_open_as(event, &opening, error);
}

void ptap_event_close(struct ptap_event *event)
{
    if (!event)
        return;
    leave_group(event);
    ptap_event_join_writers(event, NULL);
    close(event->info.fd);
    free(event->words);
    free(event);
}

const struct ptap_event_info *ptap_event_describe(const struct ptap_event *event)
{
    return &event->info;
}

/* __perf_read_group_add() gives ECHILD while a child has only a part of the group. */
ssize_t ptap_event_read_again(int fd, uint64_t *words, size_t size)
{
    enum { ATTEMPTS = 1000, PAUSE_NS = NS_PER_MS / 10 };
    ssize_t got = -1;
    for (int attempt = 0; got < 0 && errno == ECHILD && attempt < ATTEMPTS; attempt++) {
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
        got = read(fd, words, size);
    }
    return got;
}

static bool reserve_words(struct ptap_event *event)
{
    enum { HEAD_WORDS = 3, MEMBER_WORDS = 3 };
    size_t needed = HEAD_WORDS;
    for (const struct ptap_event *member = event->leader; member; member = member->next_member)
        needed += MEMBER_WORDS;
    if (needed > event->word_capacity)
        event->words =
            ptap_array_grow(event->words, &event->word_capacity, needed, sizeof *event->words);
    return needed <= event->word_capacity;
}

int ptap_event_read(struct ptap_event *event, const struct ptap_read **values,
                    struct ptap_error *error)
{
    *values = NULL;
    if (!reserve_words(event))
        return fail_memory(error);
    const size_t capacity = event->word_capacity * sizeof *event->words;
    ssize_t size = read(event->info.fd, event->words, capacity);
    if (size < 0 && (size = ptap_event_read_again(event->info.fd, event->words, capacity)) < 0)
        return fail_errno(error, "cannot read an event");
    if (size == 0)
        return fail(error, ENODATA, PTAP_REASON_BUSY,
                    "a pinned event lost the hardware to others; pin fewer events, and enable it "
                    "again");
    struct cursor cursor = cursor_over(event->words, (size_t)size, false);
    if (!ptap_read_decode(&event->read, &cursor, event->attr.attr.read_format))
        return fail(error, EBADMSG, PTAP_REASON_MALFORMED_RECORD,
                    "an event gave %zd bytes, which are too few for its read_format", size);
    *values = &event->read;
    return 0;
}
