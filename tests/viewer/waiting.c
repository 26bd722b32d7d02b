/* One thread sleeps and then computes, while another waits for it. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { NAP_US = 600000, BUSY_NS = 200000000 };

static volatile unsigned sink;

static __attribute__((noinline)) void nap(void)
{
    usleep(NAP_US);
    sink++;
}

static __attribute__((noinline)) void compute(void)
{
    for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < BUSY_NS;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (unsigned i = 0; i < 100000; i++)
            sink++;
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    nap();
    compute();
    return unused;
}

int main(void)
{
    pthread_t worker;
    return pthread_create(&worker, NULL, work, NULL) || pthread_join(worker, NULL);
}
