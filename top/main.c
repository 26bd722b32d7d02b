/* perftap top. It is a program of its own, so that only it loads ncurses. */
#include "options/units.h"
#include "print/message.h"
#include "run/program.h"
#include "run/run.h"
#include "run/subject.h"
#include "screen.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { DEFAULT_INTERVAL_MS = 1000, SHORTEST_INTERVAL_MS = 100, FUNCTIONS_IN_TEXT = 20 };

static const struct syntax syntax = {
    "top",
    OPERANDS_COMMAND,
    "[OPTIONS] [-- COMMAND]",
    "Shows the functions that take the most, anew each second. The keys:\n"
    "\n"
    "  s      Sort by self or total      /      Filter by name; Esc clears it\n"
    "  c, e   Show callers, callees      p      Pause\n"
    "  t      Show threads               q      Quit, and end the COMMAND\n"
    "\n"
    "The arrows scroll. A COMMAND gets /dev/null in place of the terminal. If the\n"
    "output is no terminal, each table is printed below the last.\n",
    "  perftap top -p 1234\n"
    "  perftap top --wall -P postgres\n"
    "  perftap top -- make -j8\n",
};

struct top {
    struct profile_subject subject;
    uint64_t interval, next_time;
    bool has_screen, has_failed;
    struct ptap_error failure;
    struct live_table table;
};

static const struct option_row rows[] = {
    {"every", 0, "SECONDS", parse_seconds, offsetof(struct top, interval),
     "How long each table's samples are gathered (default: 1)"},
    {NULL},
};

static bool print_table(const struct live_table *table, int functions)
{
    char *text = table_text(table, (uint32_t)functions, 0);
    printf("%s\n", text);
    free(text);
    return fflush(stdout) == 0;
}

static bool look(struct ptap_profile *profile, void *context)
{
    struct top *top = context;
    const bool is_first = top->next_time == 0, is_due = !is_first && now_ns() >= top->next_time;
    if (is_first || is_due)
        top->next_time = now_ns() + top->interval;
    if (is_due && (top->has_failed = table_advance(&top->table, profile, &top->failure) < 0))
        return false;
    if (!top->has_screen)
        return !is_due || print_table(&top->table, FUNCTIONS_IN_TEXT);
    if (is_first || is_due)
        screen_paint(&top->table);
    return screen_take_keys(&top->table);
}

/* The last table stays in view, since the screen goes with the program. */
static void stop_looking(void *context)
{
    enum { OTHER_LINES = 14, FEWEST_FUNCTIONS = 3 }; /* Its heading, the summary and a prompt. */
    struct top *top = context;
    const int room = MAX(screen_height() - OTHER_LINES, FEWEST_FUNCTIONS);
    screen_close();
    top->table.first_row = 0;
    if (top->has_screen && top->table.snapshot)
        print_table(&top->table, MIN(room, FUNCTIONS_IN_TEXT));
}

static int follow_target(struct top *top, int nothing)
{
    struct ptap_redirection redirections[3];
    struct profile_subject *subject = &top->subject;
    subject->recording.redirections = redirections;
    for (int fd = STDIN_FILENO; top->has_screen && fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            redirections[subject->recording.redirection_count++] =
                (struct ptap_redirection){nothing, fd};

    struct profile_request request;
    describe_profile(&request, &subject->analysis);
    const struct onlooker onlooker = {top->has_screen ? STDIN_FILENO : -1, look, stop_looking, top};
    struct live_profile live = {&request.options, .onlooker = &onlooker};
    subject->recording.live = &live;
    bool is_recorded;
    int status = run_recording(&subject->recording, &subject->target, subject->arguments.command,
                               &is_recorded);
    screen_close();
    if (top->has_failed)
        status = report_error(&top->failure);
    else if (is_recorded && !top->table.snapshot &&
             write_profile(live.profile, &subject->analysis, live.recorder) != 0)
        status = failure_status();
    ptap_profile_close(top->table.snapshot);
    ptap_profile_close(live.profile);
    subject->recording = (struct recording_settings){0};
    return status;
}

int main(int argc, char **argv)
{
    start_program();
    struct top top = {
        .subject.analysis = {.format = PTAP_PROFILE_REPORT, .style.functions = FUNCTIONS_IN_TEXT},
        .interval = (uint64_t)DEFAULT_INTERVAL_MS * NS_PER_MS,
        .has_screen = isatty(STDOUT_FILENO) && isatty(STDIN_FILENO),
    };
    struct profile_subject *subject = &top.subject;
    const struct option_group groups[] = {
        {"Target", target_rows, &subject->target},
        {"Sampling", rate_rows, &subject->recording.rate},
        {NULL, recording_rows, &subject->recording},
        {"Stacks", stack_rows, &subject->analysis},
        {"Table", rows, &top},
    };
    subject->arguments = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv);
    if (top.interval < (uint64_t)SHORTEST_INTERVAL_MS * NS_PER_MS)
        die_usage("--every must be at least 0.1 s, since samples arrive about that often");

    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int status = nothing < 0      ? failure("cannot open /dev/null: %s", strerror(errno))
                 : top.has_screen ? screen_open()
                                  : 0;
    if (status == 0)
        status = follow_target(&top, nothing);
    free_subject(subject);
    return status;
}
