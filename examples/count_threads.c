/* Runs a command, and prints the CPU time of each thread and process that it comes to have. */
#include <err.h>
#include <errno.h>
#include <perftap/perftap.h>
#include <poll.h>

static void print_threads(struct ptap_counters *counters)
{
    struct ptap_count count;
    pid_t tid;
    for (size_t i = 0; ptap_counters_by_thread(counters, i, &tid, &count, 1) == 1; i++) {
        printf("%-16s %8d", ptap_counters_thread_name(counters, i), (int)tid);
        if (count.value != PTAP_UNKNOWN)
            printf(" %10.3f ms", (double)count.value / 1e6);
        printf(" %s\n", ptap_count_state_name(count.state));
    }
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_counters_note(counters, i)); i++)
        warnx("%s", note->message);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: count_threads COMMAND...");
    struct ptap_error error;
    struct ptap_command *command;
    if (ptap_command_open(&command, argv + 1, &error) < 0)
        errx(1, "%s", error.message);
    const struct ptap_target target = {
        .size = sizeof target, .scope = PTAP_SCOPE_TREE, .command = command};
    const struct ptap_counters_options options = {
        .size = sizeof options, .flags = PTAP_COUNTERS_BY_THREAD, .target = &target};
    struct ptap_counters *counters;
    if (ptap_counters_open(&counters, "task-clock:u", &options, &error) < 0 ||
        ptap_command_start(command, &error) < 0)
        errx(1, "%s", error.message);

    /* Where there is no such descriptor, it is negative, and poll() passes it over. */
    struct pollfd news[] = {{ptap_counters_fd(counters), POLLIN},
                            {ptap_command_fd(command, NULL), POLLIN}};
    int status, result;
    while ((result = ptap_command_wait(command, &status, 0, &error)) == -EAGAIN) {
        poll(news, 2, 100);
        if (ptap_counters_drain(counters, &error) < 0)
            errx(1, "%s", error.message);
    }
    struct ptap_count total;
    if (result < 0 || ptap_counters_read(counters, &total, 1, &error) < 0)
        errx(1, "%s", error.message);
    print_threads(counters);
    ptap_counters_close(counters);
    ptap_command_close(command);
    return status != 0;
}
