/* Launches a command, and prints what it and its children run, from a poll() loop. */
#include <err.h>
#include <errno.h>
#include <perftap/perftap.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static void print_exec(const struct ptap_comm *comm)
{
    char name[64]; /* A process can give itself any bytes as a name. */
    ptap_text_escape(name, sizeof name, comm->comm, strlen(comm->comm), 0);
    printf("%u runs %s\n", comm->pid, name);
}

int main(int argc, char **argv)
{
    struct ptap_command *command;
    struct ptap_error error;
    if (argc < 2)
        errx(2, "usage: follow_process COMMAND...");
    if (ptap_command_open(&command, argv + 1, &error) < 0)
        errx(1, "%s", error.message);

    const struct ptap_target target = {
        .size = sizeof target, .scope = PTAP_SCOPE_TREE, .command = command};
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .side_band = PTAP_SIDE_BAND_TASKS,
        .wakeup_watermark = 1, /* Wake for any record. */
        .target = &target,
    };
    struct ptap_sampler *sampler;
    if (ptap_sampler_open(&sampler, "cpu-clock:u", &options, &error) < 0 ||
        ptap_command_start(command, &error) < 0)
        errx(1, "%s", error.message);

    /* A real loop would have descriptors of its own beside this one. */
    struct pollfd readable = {.fd = ptap_sampler_fd(sampler), .events = POLLIN};
    const struct ptap_record *record;
    for (int result; (result = ptap_sampler_next(sampler, &record, 0, &error)) != 0;) {
        if (result == -EAGAIN)
            poll(&readable, 1, -1);
        else if (result < 0)
            errx(1, "%s", error.message);
        else if (record->type == PERF_RECORD_COMM && record->as.comm->exec)
            print_exec(record->as.comm);
    }

    int status;
    if (ptap_command_wait(command, &status, -1, &error) < 0)
        errx(1, "%s", error.message);
    ptap_sampler_close(sampler);
    ptap_command_close(command);
    return status != 0;
}
