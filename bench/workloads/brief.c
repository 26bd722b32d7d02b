/*
 * Most of its CPU time is in threads called "request", which each end within a millisecond. It
 * prints the seconds that they ran by their own clocks, and then those of the whole process.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static double in_requests;

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void run_until(double used)
{
    while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < used)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static __attribute__((noinline)) void *request(void *unused)
{
    pthread_setname_np(pthread_self(), "request");
    run_until(0.0005);
    in_requests += seconds_of(CLOCK_THREAD_CPUTIME_ID);
    return unused;
}

int main(void)
{
    for (int i = 0; i < 600; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, request, NULL) != 0)
            return 1;
        pthread_join(thread, NULL);
    }
    run_until(seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.06);
    printf("%.4f %.4f\n", in_requests, seconds_of(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
