/* usage: thread_burst N. Starts N threads at once, each of which faults on its fresh stack. */
#include <pthread.h>
#include <stdlib.h>

enum { STACK_SIZE = 256 << 10 };

static pthread_barrier_t all_started;

static void *run(void *unused)
{
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int argc, char **argv)
{
    const unsigned count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0 ||
        pthread_attr_setstacksize(&attributes, STACK_SIZE) != 0 ||
        pthread_barrier_init(&all_started, NULL, count + 1) != 0)
        return 1;
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, &attributes, run, NULL) != 0)
            return 1;
    pthread_barrier_wait(&all_started);
    return 0;
}
