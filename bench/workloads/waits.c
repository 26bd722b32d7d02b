/*
 * Spends known times running, in the kernel and waiting. For each function it prints the name, and
 * by its own clocks the seconds that passed and those that it ran.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t is_held;
static volatile long sink; /* A store after the last call keeps the caller on the stack. */

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static APART void compute(void)
{
    for (const double end = seconds_of(CLOCK_MONOTONIC) + 0.4; seconds_of(CLOCK_MONOTONIC) < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

static APART void one_long_sleep(void)
{
    usleep(600000);
    sink++;
}

static APART void many_short_sleeps(void)
{
    for (int i = 0; i < 2000; i++)
        usleep(100);
    sink++;
}

static APART void *hold_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&is_held);
    usleep(500000);
    pthread_mutex_unlock(&lock);
    return unused;
}

static APART void wait_for_lock(void)
{
    pthread_t holder;
    pthread_barrier_init(&is_held, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, NULL);
    pthread_barrier_wait(&is_held);
    pthread_mutex_lock(&lock);
    pthread_join(holder, NULL);
    sink++;
}

static APART void work_in_kernel(void)
{
    static char buffer[1 << 20];
    const int file = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    for (const double end = seconds_of(CLOCK_MONOTONIC) + 0.3; seconds_of(CLOCK_MONOTONIC) < end;)
        sink += read(file, buffer, sizeof buffer); /* NOLINT(clang-analyzer-unix.*) */
}

static void measure(const char *name, void (*function)(void))
{
    const double start = seconds_of(CLOCK_MONOTONIC), used = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    function();
    printf("%s %.4f %.4f\n", name, seconds_of(CLOCK_MONOTONIC) - start,
           seconds_of(CLOCK_THREAD_CPUTIME_ID) - used);
}

#define MEASURE(function) measure(#function, function)

int main(void)
{
    MEASURE(compute);
    MEASURE(one_long_sleep);
    MEASURE(many_short_sleeps);
    MEASURE(wait_for_lock);
    MEASURE(work_in_kernel);
    return 0;
}
