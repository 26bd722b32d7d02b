#include "commands/commands.h"
#include "options/habits.h"
#include "print/message.h"
#include "print/output.h"
#include "run/program.h"

#include <string.h>
#include <strings.h>

static const struct command {
    const char *name, *summary;
    command_function *run; /* NULL for a program of its own, */
    const char *libraries; /* which needs these. */
} commands[] = {
    {"stat", "Count events", stat_command},
    {"trace", "Print samples and other records as they happen", trace_command},
#if PERFTAP_PROFILE
    {"record", "Record a profile to perf.data", record_command},
    {"top", "Show a live table of the hottest functions", NULL, "ncurses"},
    {"report", "Show the hottest functions and their callers", report_command},
    {"annotate", "Show where in a function's source and code its time goes", annotate_command},
    {"flamegraph", "Draw a flame graph of a recording or a target", flamegraph_command},
    {"view", "Explore a recording or a target in one HTML page", view_command},
    {"diff", "Show which functions changed between two recordings", diff_command},
    {"export", "Convert a recording for other tools", export_command},
    {"dump", "Print every record of a recording", dump_command},
    {"info", "Show a recording's metadata and totals", info_command},
    {"agent", "Profile without end: keep a history, serve it or push it", NULL,
     "libcurl and libmicrohttpd"},
#endif
    {"list", "List the events that exist here", list_command},
    {"doctor", "Show what this machine allows, and why not the rest", doctor_command},
    {NULL},
};

static void print_help(FILE *stream)
{
    fputs("Usage: perftap COMMAND [OPTIONS]\n\n"
          "Counts, traces and profiles programs with Linux's perf events.\n\nCommands:\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        fprintf(stream, "  %-12s%s\n", command->name, command->summary);
    fputs("\nExamples:\n"
          "  perftap stat -- ls\n"
          "  perftap flamegraph -o out.svg -- ./program\n\n"
          "See 'perftap COMMAND --help' for a command's options, or 'perftap --version'.\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcasecmp(command->name, name) == 0)
            return command;
    const char *advice = advice_for("", name);
    if (advice)
        die_usage("there is no command '%s'; %s", name, advice);
    char names[256] = "";
    for (const struct command *command = commands; command->name; command++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                 command == commands ? "" : ", ", command->name);
    die_usage("there is no command '%s'; there are %s", name, names);
}

static bool is_any(const char *word, const char *bare, const char *option, const char *letter)
{
    return !strcasecmp(word, bare) || !strcasecmp(word, option) || !strcmp(word, letter);
}

static int run_command(const struct command *command, int argc, char **argv)
{
    return command->run ? command->run(argc, argv)
                        : run_program(command->name, command->libraries, argv);
}

int main(int argc, char **argv)
{
    start_program();
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (is_any(argv[1], "version", "--version", "-V")) {
        printf("perftap %s\n", ptap_version());
        return close_output(stdout, NULL);
    }
    if (!is_any(argv[1], "help", "--help", "-h"))
        return run_command(find_command(argv[1]), argc - 1, argv + 1);
    if (argc > 2)
        return run_command(find_command(argv[2]), 2, (char *[]){argv[2], (char[]){"--help"}, NULL});
    print_help(stdout);
    return close_output(stdout, NULL);
}
