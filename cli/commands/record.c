#include "commands/commands.h"
#include "options/endings.h"
#include "print/message.h"
#include "print/output.h"
#include "run/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct syntax syntax = {
    .name = "record",
    .operands = OPERANDS_COMMAND,
    .usage = "[OPTIONS] [-- COMMAND]",
    .description =
        "Samples a target and writes a perf.data, with whole stacks and without the need\n"
        "for frame pointers. The event is cycles, or else cpu-clock. It ends with the\n"
        "target, at a limit, or with Ctrl-C.\n",
    .examples = "  perftap record -- ./program\n"
                "  perftap record -z -o server.data -p 1234 --duration 30\n"
                "  perftap record -e page-faults -c 100 --call-graph fp -- make\n",
};

static const struct option_row file_rows[] = {
    {"output", 'o', "FILE", parse_text, offsetof(struct recording_settings, path),
     "Where to write (default perf.data); - is standard output. An earlier file becomes FILE.old"},
    {"compress", 'z', NULL, parse_flag, offsetof(struct recording_settings, compress),
     "Compress with zstd"},
    {"no-names", 0, NULL, parse_flag, offsetof(struct recording_settings, no_names),
     "Leave out the sampled functions' names, so that reading it needs the binaries"},
    {NULL},
};

/* Takes standard output for the recording alone: what the COMMAND prints goes to standard error. */
static int claim_standard_output(void)
{
    if (isatty(STDOUT_FILENO))
        die_usage("a recording is not text; send standard output to a pipe or a file");
    const int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        exit(failure("cannot write to standard output: it is not open"));
    watch_output(fd);
    return fd;
}

/* The wait for its reader comes before the run, where a signal still ends perftap at once. */
static int open_named_pipe(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISFIFO(status.st_mode))
        return 0;
    const int fd = open_for_writing(path, 0);
    if (fd < 0)
        exit(failure("cannot open %s: %s", path, strerror(errno)));
    return fd;
}

int record_command(int argc, char **argv)
{
    struct target_settings target = {0};
    /* What comes before the command's name in main()'s arguments is the program's. */
    struct recording_settings settings = {.path = "perf.data",
                                          .command_line = (const char *const *)argv - 1};
    const struct option_group groups[] = {
        {"Events and target", target_rows, &target},
        {"Sampling", rate_rows, &settings.rate},
        {NULL, recording_rows, &settings},
        {"Output", file_rows, &settings},
    };
    char **command = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv).command;
    spare_program(settings.path, command);
    check_ending(settings.path, CONTENT_RECORDING);
    settings.fd =
        strcmp(settings.path, "-") == 0 ? claim_standard_output() : open_named_pipe(settings.path);
    bool is_written;
    const int status = run_recording(&settings, &target, command, &is_written);
    free_target_settings(&target);
    return status;
}
