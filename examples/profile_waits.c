/* Finds out where this program waits, and checks the answer against its own clock. */
#include <err.h>
#include <perftap/profile.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void)
{
    const struct ptap_recorder_options recording = {sizeof recording, PTAP_RECORDER_WALL};
    struct ptap_error error;
    struct ptap_profile *profile;
    struct ptap_recorder *recorder;
    if (ptap_profile_open_recorder(&profile, &recorder, &recording, NULL, &error) < 0 ||
        ptap_recorder_start(recorder, &error) < 0)
        errx(1, "%s", error.message);
    const double start = now();
    usleep(500000);
    const double slept = now() - start;

    double blocked = 0;
    const struct ptap_profiled_stack *stack;
    int result;
    for (size_t i = 0; (result = ptap_profile_stack(profile, i, &stack, &error)) > 0; i++) {
        if (ptap_profile_frame(stack, stack->depth - 1)->kind != PTAP_PROFILE_FRAME_BLOCKED)
            continue;
        blocked += (double)stack->wait_time / 1e9;
        printf("%.3f s in", (double)stack->wait_time / 1e9);
        for (size_t level = 0; level < stack->depth; level++)
            printf(" %s", ptap_profile_frame(stack, level)->label);
        putchar('\n');
    }
    if (result < 0)
        errx(1, "%s", error.message);
    printf("blocked for %.3f s in all, and asleep for %.3f s by the clock\n", blocked, slept);
    ptap_profile_close(profile);
    return blocked < slept / 2;
}
