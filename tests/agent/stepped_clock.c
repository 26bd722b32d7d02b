/* For LD_PRELOAD: the wall clock is off by as many seconds as the link "step" points to. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT(readability-inconsistent-*) */
{
    const int result = (int)syscall(SYS_clock_gettime, clock, time);
    char seconds[32] = "";
    if (clock == CLOCK_REALTIME && readlink("step", seconds, sizeof seconds - 1) > 0)
        time->tv_sec += strtol(seconds, NULL, 10);
    return result;
}
