/* Runs a piece of work again and again, failing each of its allocations and system calls in turn.
 */
#ifndef FAULTS_FAULTS_H
#define FAULTS_FAULTS_H

#include <perftap/error.h>
#include <stdbool.h>

/*
 * The work. It closes what it opened, and returns a failure as it got it from the library. Where
 * the library got by without what failed, the work checks its result with verify().
 */
typedef int scenario(struct ptap_error *error);

/*
 * A test that, under each fault, the work succeeds or gives an error with a message, and
 * leaves no memory, descriptor, mapping or child behind. Each trial has a process to itself.
 */
#define SURVIVES(work) \
    { \
#work, survives_each_fault, NULL, NULL, &(scenario *) \
        { \
            work \
        } \
    }
void survives_each_fault(void **state);

/*
 * Takes no fault from here on, so that the work can look at its result in peace. Returns false in
 * the first run, which is in the test's own process and has no faults.
 */
bool faults_end(void);

/* Ends a trial whose result is wrong although no error came back. */
#define verify(condition) ((condition) ? (void)0 : trial_failed("a wrong result: " #condition))
_Noreturn void trial_failed(const char *how);

/* Keeps a call's value in `result`, and goes to `done` if it is a failure. */
#define TRY(call) \
    do { \
        if ((result = (int)(call)) < 0) \
            goto done; \
    } while (0)

/* Fills in the error for a call that takes none. */
int explained(int result, struct ptap_error *problem);

/* Between the parts of the harness */

/* Counts a chance for a fault, and says whether it is the one to take. */
bool fault_is_due(const char *name);

/* From now on allocations are chances, and are watched for leaks. */
void allocations_watch(void);
/* Ends that, and returns how many of them have not been freed. */
size_t allocations_leaked(void);

/* From now on this thread's system calls are chances. Returns false if the kernel cannot do it. */
bool system_calls_watch(void);

#endif
