#include "run/subject.h"
#include "print/message.h"
#include "print/output.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ROWS = 32 };

/* A copy of a table whose rows only note that they were used. */
struct dry_table {
    struct option_row rows[MOST_ROWS];
    bool used[MOST_ROWS];
};

static struct option_group dry_group(const char *title, const struct option_row *table,
                                     struct dry_table *dry)
{
    *dry = (struct dry_table){0};
    for (size_t i = 0; table[i].name; i++) {
        dry->rows[i] = table[i];
        dry->rows[i].parse = parse_flag;
        dry->rows[i].offset = i * sizeof *dry->used;
    }
    return (struct option_group){title, dry->rows, dry->used};
}

/* Returns the first row that was used, but for those whose letter is in `except`. */
static const struct option_row *first_used(const struct dry_table *tables, size_t count,
                                           const char *except)
{
    for (const struct dry_table *dry = tables; dry < tables + count; dry++)
        for (size_t i = 0; dry->rows[i].name; i++)
            if (dry->used[i] && !(dry->rows[i].letter && strchr(except, dry->rows[i].letter)))
                return &dry->rows[i];
    return NULL;
}

/* What -e, -p and -t mean depends on the other arguments, so these are read once beforehand. */
static bool has_target(const struct syntax *syntax, const struct option_row *rows, int argc,
                       char **argv)
{
    struct dry_table dry[3];
    struct analysis analysis = {0};
    const struct option_group groups[] = {
        dry_group("From a target", target_rows, &dry[0]),
        dry_group(NULL, rate_rows, &dry[1]),
        dry_group(NULL, recording_rows, &dry[2]),
        {"From a recording", recording_file_rows, &analysis},
        {"Stacks", stack_rows, &analysis},
        {"Output", rows, &analysis},
    };
    const struct arguments arguments = parse_options(syntax, groups, COUNT_OF(groups), argc, argv);
    optind = 0;
    free_analysis(&analysis);

    const char *file = arguments.operand ? arguments.operand : analysis.input;
    if (!file)
        return arguments.command || first_used(dry, COUNT_OF(dry), "e");
    if (arguments.command)
        die_usage("there is both a recording, %s, and a COMMAND; keep one", file);
    const struct option_row *stray = first_used(dry, COUNT_OF(dry), "ept");
    if (stray)
        die_usage("--%s is for a target, but %s is taken for a recording; put -- before a command",
                  stray->name, file);
    return false;
}

void parse_subject(struct profile_subject *subject, const struct syntax *syntax,
                   const struct option_row *rows, int argc, char **argv)
{
    struct analysis *analysis = &subject->analysis;
    subject->is_target = has_target(syntax, rows, argc, argv);
    const struct option_group groups[] = {
        subject->is_target ? (struct option_group){NULL, target_rows, &subject->target}
                           : (struct option_group){NULL, sample_rows, analysis},
        {NULL, rate_rows, &subject->recording.rate},
        {NULL, recording_rows, &subject->recording},
        {NULL, recording_file_rows, analysis},
        {NULL, stack_rows, analysis},
        {NULL, rows, analysis},
    };
    subject->arguments = parse_options(syntax, groups, COUNT_OF(groups), argc, argv);
}

/* A long run must not end in an output that cannot be written, nor a failed one empty it. */
static bool is_writable(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        errno = EISDIR;
        return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
    }
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd < 0)
        return errno == EEXIST; /* A link to a file that is yet to be. */
    close(fd);
    return unlink(path) == 0;
}

static int record_and_write(struct profile_subject *subject, bool *is_written)
{
    const char *output = subject->analysis.output;
    char **command = subject->arguments.command;
    if (!is_standard_output(output) && !is_writable(output))
        return failure("cannot write %s: %s", output, strerror(errno));
    struct profile_request request;
    describe_profile(&request, &subject->analysis);
    struct live_profile live = {.options = &request.options};
    struct recording_settings recording = subject->recording;
    recording.live = &live;

    /* Where standard output is for the profile, what the COMMAND prints goes to standard error. */
    const int kept = is_standard_output(output) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (kept >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool is_recorded;
    const int status = run_recording(&recording, &subject->target, command, &is_recorded);
    if (kept >= 0) {
        dup2(kept, STDOUT_FILENO);
        close(kept);
    }
    const int own_status =
        is_recorded ? write_profile(live.profile, &subject->analysis, live.recorder) : 0;
    ptap_profile_close(live.profile);
    *is_written = is_recorded && own_status == 0;
    return own_status == 0 ? status : command ? STATUS_OWN_FAILURE : own_status;
}

int run_subject(struct profile_subject *subject, bool *is_written)
{
    const struct analysis *analysis = &subject->analysis;
    *is_written = false;
    spare_program(analysis->output, subject->arguments.command);
    if (subject->is_target)
        return record_and_write(subject, is_written);
    const int status =
        run_analysis(analysis, take_recordings(&subject->analysis, &subject->arguments));
    *is_written = status == 0;
    return status;
}

void free_subject(struct profile_subject *subject)
{
    free_target_settings(&subject->target);
    free_analysis(&subject->analysis);
}
