/* Profiles this program without end, into a folder of windows, and labels what it is doing. */
#include <err.h>
#include <inttypes.h>
#include <perftap/profile.h>
#include <time.h>

static void work(void)
{
    for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* A server could send the file off from here. */
static void hear(const struct ptap_window *window, __attribute__((unused)) void *context)
{
    if (window->failure)
        warnx("%s", window->failure->message);
    else
        printf("%s has %" PRIu64 " samples\n", window->path, window->samples);
}

int main(void)
{
    const struct ptap_window_options windows = {
        .size = sizeof windows, .length = 100000000, .keep_size = 1 << 20, .listener = hear};
    struct ptap_error error;
    struct ptap_recorder *recorder;
    if (ptap_recorder_open_windows(&recorder, "history", NULL, &windows, &error) < 0 ||
        ptap_recorder_label(recorder, "phase", "load", &error) < 0 ||
        ptap_recorder_start(recorder, &error) < 0)
        errx(1, "%s", error.message);
    work();
    if (ptap_recorder_label(recorder, "phase", "serve", &error) < 0)
        errx(1, "%s", error.message);
    work();
    if (ptap_recorder_finish(recorder, &error) < 0)
        errx(1, "%s", error.message);
    ptap_recorder_close(recorder);

    const struct ptap_profile_options options = {
        .size = sizeof options, .labels = (const char *const[]){"phase=serve", NULL}};
    struct ptap_profile *profile;
    if (ptap_profile_open(&profile, "history", &options, &error) < 0 ||
        ptap_profile_write(profile, PTAP_PROFILE_REPORT, stdout, NULL, &error) < 0)
        errx(1, "%s", error.message);
    ptap_profile_close(profile);
    return 0;
}
