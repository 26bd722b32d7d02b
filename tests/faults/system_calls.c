/* Fails real system calls, whoever makes them: seccomp asks a second thread about each one. */
#include "faults/faults.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Calls that release something, or that cannot fail with good arguments, are not here. */
#define CALL(name, failure) \
    { \
#name, SYS_##name, failure \
    }
static const struct call {
    const char *name;
    int number, failure;
} calls[] = {
    CALL(clone, EAGAIN),
    CALL(epoll_create1, EMFILE),
    CALL(epoll_ctl, ENOMEM),
    CALL(epoll_pwait, EINTR),
    CALL(eventfd2, EMFILE),
    CALL(fchmod, EIO),
    CALL(fcntl, EMFILE),
    CALL(fsync, EIO),
    CALL(getdents64, EIO),
    CALL(ioctl, EIO),
    CALL(linkat, ENOSPC),
    CALL(lseek, EIO),
    CALL(memfd_create, EMFILE),
    CALL(openat, EMFILE),
    CALL(perf_event_open, EMFILE),
    CALL(pidfd_open, EMFILE),
    CALL(pipe2, EMFILE),
    CALL(ppoll, ENOMEM),
    CALL(pread64, EIO),
    CALL(pwrite64, ENOSPC),
    CALL(read, EIO),
    CALL(readlinkat, EIO),
    CALL(recvfrom, ENOMEM),
    CALL(renameat2, ENOSPC),
    CALL(sendto, ENOMEM),
    CALL(socketpair, EMFILE),
    CALL(statx, ENOMEM),
    CALL(timerfd_create, EMFILE),
    CALL(write, ENOSPC),
    CALL(writev, ENOSPC),
#ifdef __LP64__
    CALL(fstat, ENOMEM),
    CALL(ftruncate, EIO),
    CALL(mmap, ENOMEM),
    CALL(newfstatat, ENOMEM),
#endif
#ifdef __x86_64__
    CALL(epoll_wait, EINTR),
    CALL(poll, ENOMEM),
    CALL(readlink, EIO),
    CALL(rename, ENOSPC),
#endif
};
enum { CALL_COUNT = sizeof calls / sizeof *calls };

static int listener;
static sem_t listening;

static int failure_for(const struct seccomp_notif *request)
{
    enum { MMAP_FLAGS = 3 };
    const struct call *call = calls;
    while (call->number != request->data.nr)
        call++;
    /* A child inherits the filter, but is the workload. */
    if (syscall(SYS_tgkill, getpid(), request->pid, 0) < 0)
        return 0;
#ifdef __LP64__
    /* This is the allocator's, or a sanitizer's. */
    if (call->number == SYS_mmap && request->data.args[MMAP_FLAGS] & MAP_ANONYMOUS)
        return 0;
#endif
    return fault_is_due(call->name) ? call->failure : 0;
}

static void *answer_requests(void *started)
{
    sem_post(started);
    sem_wait(&listening);
    while (listener >= 0) {
        struct seccomp_notif request = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
            continue;
        struct seccomp_notif_resp response = {.id = request.id, .error = -failure_for(&request)};
        if (!response.error)
            response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
    return NULL;
}

bool system_calls_watch(void)
{
    struct sock_filter filter[CALL_COUNT + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [CALL_COUNT + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    for (size_t i = 0; i < CALL_COUNT; i++)
        filter[i + 1] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)calls[i].number, (uint8_t)(CALL_COUNT - i), 0);
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    /* It starts before the filter, and so is not under it. */
    pthread_t thread;
    static sem_t started;
    sem_init(&started, 0, 0);
    sem_init(&listening, 0, 0);
    if (pthread_create(&thread, NULL, answer_requests, &started) != 0)
        return false;
    sem_wait(&started);

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &program);
    sem_post(&listening);
    return listener >= 0;
}
