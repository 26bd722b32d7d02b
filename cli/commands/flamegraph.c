#include "commands/commands.h"
#include "options/analysis.h"
#include "print/message.h"
#include "print/output.h"
#include "run/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ROWS = 32 };

static const struct syntax syntax = {
    "flamegraph",
    OPERANDS_ONE_OR_COMMAND,
    "[OPTIONS] [RECORDING | -- COMMAND]",
    "Draws a flame graph as one SVG file. In a browser, click a frame to zoom, press\n"
    "/ to search, i to invert and Esc to reset.\n"
    "\n"
    "It records a COMMAND or another target first, or else reads a recording. With a\n"
    "RECORDING named, -e, -p and -t choose among its samples.\n",
    "  perftap flamegraph -o out.svg -- ./program\n"
    "  perftap flamegraph -o server.svg -p 1234 --duration 10\n"
    "  perftap flamegraph -o out.svg --inverted perf.data\n",
};

static const char *parse_inverted(const char *text, void *value)
{
    (void)text;
    *(uint32_t *)value = PTAP_STYLE_INVERTED;
    return NULL;
}

#define SETTING(member) offsetof(struct analysis, member)

static const struct option_row rows[] = {
    {"output", 'o', "FILE", parse_text, SETTING(output),
     "Write to this file (default: flamegraph.svg, or standard output if that is redirected and "
     "there is no COMMAND)"},
    {"title", 0, "TEXT", parse_text, SETTING(style.title),
     "The heading (default: the name of the busiest thread)"},
    {"inverted", 0, NULL, parse_inverted, SETTING(style.flags),
     "Open with the innermost frames as the roots"},
    {"width", 0, "PIXELS", parse_small_number, SETTING(style.width),
     "The width as an image; in a browser it fills the window (default: 1200)"},
    {NULL},
};

struct flamegraph_settings {
    struct analysis analysis;
    struct target_settings target;
    struct recording_settings recording;
};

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
static bool has_target(int argc, char **argv)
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
    const struct arguments arguments = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv);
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

static void refuse_other_images(const char *output)
{
    static const char *const endings[] = {".png", ".jpg", ".jpeg", ".gif", ".pdf"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (has_ending(output, endings[i]))
            die_usage("a flame graph is SVG, which %s would not say; end the name in .svg", output);
}

static int draw(const struct analysis *analysis, const char *path, struct ptap_reader *reader)
{
    const int status = run_analysis(analysis, path, reader);
    if (status == 0 && !is_standard_output(analysis->output))
        say("wrote %s; open it in a browser", analysis->output);
    return status;
}

static int draw_from(int fd, const struct analysis *analysis)
{
    const struct ptap_reader_options options = {
        sizeof options, .flags = PTAP_READER_TIME_ORDER | PTAP_READER_USE_FD, .fd = fd};
    struct ptap_reader *reader;
    struct ptap_error error;
    lseek(fd, 0, SEEK_SET);
    if (ptap_reader_open(&reader, "the recording", &options, &error) < 0)
        return report_error(&error);
    const int status = draw(analysis, NULL, reader);
    ptap_reader_close(reader);
    return status;
}

static int record_and_draw(struct flamegraph_settings *settings, char **command)
{
    const char *output = settings->analysis.output;
    if (output && !is_standard_output(output) && !is_writable(output))
        return failure("cannot write %s: %s", output, strerror(errno));
    const char *folder = getenv("TMPDIR");
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/perftap-XXXXXX", folder && *folder ? folder : P_tmpdir);
    const int fd = settings->recording.fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return failure("cannot make %s: %s; set TMPDIR to a folder for the recording", name,
                       strerror(errno));
    unlink(name);

    /* Where standard output is for the graph, what the COMMAND prints goes to standard error. */
    const int kept = is_standard_output(output) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (kept >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool is_written;
    const int status = run_recording(&settings->recording, &settings->target, command, &is_written);
    if (kept >= 0) {
        dup2(kept, STDOUT_FILENO);
        close(kept);
    }
    const int own_status = is_written ? draw_from(fd, &settings->analysis) : 0;
    close(fd);
    return own_status == 0 ? status : command ? STATUS_OWN_FAILURE : own_status;
}

int flamegraph_command(int argc, char **argv)
{
    const bool live = has_target(argc, argv);
    struct flamegraph_settings settings = {
        .analysis = {.live = live, .format = PTAP_PROFILE_FLAMEGRAPH}};
    struct analysis *analysis = &settings.analysis;
    const struct option_group groups[] = {
        live ? (struct option_group){NULL, target_rows, &settings.target}
             : (struct option_group){NULL, sample_rows, analysis},
        {NULL, rate_rows, &settings.recording.rate},
        {NULL, recording_rows, &settings.recording},
        {NULL, recording_file_rows, analysis},
        {NULL, stack_rows, analysis},
        {NULL, rows, analysis},
    };
    const struct arguments arguments = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv);
    if (!analysis->output && (arguments.command || isatty(STDOUT_FILENO)))
        analysis->output = "flamegraph.svg";
    spare_program(analysis->output, arguments.command);
    refuse_other_images(analysis->output);
    const int status =
        live ? record_and_draw(&settings, arguments.command)
             : draw(analysis,
                    choose_recording(arguments.operand, analysis->input, analysis->output), NULL);
    free_target_settings(&settings.target);
    free_analysis(analysis);
    return status;
}
