/*
 * A libuv loop that runs shell commands one after another, as a build tool would, and samples the
 * page faults of them all with one sampler. Their output goes to standard error.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <perftap/perftap.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

enum { RECORDS_A_TURN = 32 };

static const char *folder;
static char **jobs;
static struct ptap_command *command;
static struct ptap_sampler *sampler;
static uv_poll_t records, ending;
static uint64_t faults;
static struct ptap_error error;

static int check(int result)
{
    if (result < 0)
        errx(1, "%s", error.message);
    return result;
}

/* The descriptor stays readable while records remain, so a short turn starves nothing. */
static void on_records(uv_poll_t *handle, int status, int events)
{
    (void)handle, (void)status, (void)events;
    const struct ptap_record *batch[RECORDS_A_TURN];
    const int count = ptap_sampler_next_batch(sampler, batch, RECORDS_A_TURN, 0, &error);
    if (count != -EAGAIN)
        check(count);
    for (int i = 0; i < count; i++)
        faults += batch[i]->type == PERF_RECORD_SAMPLE;
    if (count == 0 && !*jobs) /* The last job has gone, and all is read. */
        uv_close((uv_handle_t *)&records, NULL);
}

static void start_job(void);

static void on_closed(uv_handle_t *handle)
{
    (void)handle;
    ptap_command_close(command);
    if (*jobs)
        start_job();
}

static void on_ending(uv_poll_t *handle, int status, int events)
{
    (void)events;
    check(ptap_command_wait(command, &status, 0, &error));
    if (status != 0)
        errx(1, "%s failed", jobs[-1]);
    uv_close((uv_handle_t *)handle, on_closed);
}

static void open_sampler(pid_t first)
{
    const struct ptap_target target = {
        .size = sizeof target, .scope = PTAP_SCOPE_TREE, .pids = &first, .pid_count = 1};
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .sample_period = 1,
        .wakeup_ms = 50, /* Even a lone record is seen this soon. */
        .target = &target,
    };
    check(ptap_sampler_open(&sampler, "page-faults:u", &options, &error));
    ptap_sampler_start(sampler);
    uv_poll_init(uv_default_loop(), &records, ptap_sampler_fd(sampler));
    uv_poll_start(&records, UV_READABLE, on_records);
}

static void start_job(void)
{
    const struct ptap_command_options options = {
        .size = sizeof options,
        .flags = PTAP_COMMAND_OWN_GROUP | PTAP_COMMAND_DEFAULT_SIGPIPE,
        .environment = (char *[]){(char[]){"PATH=/usr/bin:/bin"}, NULL},
        .folder = folder,
        .redirections = &(struct ptap_redirection){.from = STDERR_FILENO, .to = STDOUT_FILENO},
        .redirection_count = 1,
    };
    char *const argv[] = {(char[]){"sh"}, (char[]){"-c"}, *jobs++, NULL};
    check(ptap_command_open_with(&command, argv, &options, &error));
    if (sampler)
        check(ptap_sampler_add_process(sampler, ptap_command_pid(command), &error));
    else
        open_sampler(ptap_command_pid(command));
    check(ptap_command_start(command, &error));
    uv_poll_init(uv_default_loop(), &ending, check(ptap_command_fd(command, &error)));
    uv_poll_start(&ending, UV_READABLE, on_ending);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: event_loop FOLDER SHELL_COMMAND...");
    signal(SIGPIPE, SIG_IGN); /* As most programs with a loop do. */
    folder = argv[1];
    jobs = argv + 2;
    start_job();
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);

    const struct ptap_sampling_totals *totals;
    check(ptap_sampler_totals(sampler, 0, &totals, &error));
    printf("%" PRIu64 " of %" PRIu64 " page faults were sampled\n", faults, totals->count);
    const int adds_up = totals->lost == PTAP_UNKNOWN || faults + totals->lost == totals->count;
    ptap_sampler_close(sampler);
    return uv_loop_close(uv_default_loop()) != 0 || faults == 0 || !adds_up;
}
