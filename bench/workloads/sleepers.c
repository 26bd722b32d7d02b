/*
 * usage: sleepers THREADS SECONDS
 *
 * Starts threads called "sleeper" that wait in epoll_wait() for good, prints "ready", and keeps
 * busy. It fails if a wait is interrupted, as it is when a thread is stopped or signalled.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static int nothing;
static pthread_barrier_t all_started;

static __attribute__((noinline)) void *sleep_for_good(__attribute__((unused)) void *unused)
{
    struct epoll_event event;
    pthread_setname_np(pthread_self(), "sleeper");
    pthread_barrier_wait(&all_started);
    epoll_wait(nothing, &event, 1, -1);
    _exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static __attribute__((noinline)) void keep_busy(double seconds)
{
    for (const double end = now() + seconds; now() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(int argc, char **argv)
{
    if (argc != 3 || (nothing = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return 2;
    const unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, sleep_for_good, NULL) != 0)
            return 1;
    }
    pthread_barrier_wait(&all_started);
    puts("ready");
    fflush(stdout);
    keep_busy(strtod(argv[2], NULL));
    return 0;
}
