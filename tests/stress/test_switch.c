/* A race that a single start loses about once in 30 times. */
#include "live/counting.h"

#include <stdatomic.h>
#include <unistd.h>

enum { CHAINS = 16, WRITES = 50, ROUNDS = 300 };

static volatile long watched;
static atomic_bool may_write;
static sem_t written;

/* Each thread starts the next, until it is time to write. */
static void *pass_on(void *unused)
{
    pthread_t next;
    if (may_write) {
        for (long i = 0; i < WRITES; i++)
            watched = i;
        sem_post(&written);
    } else if (usleep(200) != 0 || pthread_create(&next, NULL, pass_on, NULL) != 0 ||
               pthread_detach(next) != 0) {
        abort();
    }
    return unused;
}

TEST(a_start_reaches_the_threads_that_are_being_made)
{
    const char *event = watchpoint_on(&watched);
    sem_init(&written, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct ptap_counters *counters = counters_on(event, TARGET(.scope = PTAP_SCOPE_PROCESS));
        may_write = false;
        for (int chain = 0; chain < CHAINS; chain++)
            pass_on(NULL);
        usleep(5000);
        assert_ok(ptap_counters_start(counters));
        may_write = true;
        for (int chain = 0; chain < CHAINS; chain++)
            sem_wait(&written);
        assert_int_equal(first_count(counters).value, CHAINS * WRITES);
        ptap_counters_close(counters);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_reaches_the_threads_that_are_being_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
