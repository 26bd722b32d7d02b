/* The commands that `perftap stat --compare` is given, each as one piece of text. */
#include "print/message.h"
#include "print/output.h"
#include "stat/stat.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

/* No shell is started, since its own time would be counted with the command's. */
static void split_command(wordexp_t *words, const char *text)
{
    if (text[0] == '-')
        die_usage("'%s' is no command; put the options first, and quote each command whole", text);
    const int result = wordexp(text, words, WRDE_NOCMD);
    if (result == WRDE_BADCHAR || result == WRDE_CMDSUB)
        die_usage("'%s' needs a shell; compare \"sh -c '...'\" instead", text);
    if (result != 0)
        die_usage("cannot split '%s' into words; check its quotes", text);
    if (words->we_wordc == 0)
        die_usage("a command to compare is empty");
}

static void run_unheard(struct counting *counting)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0) {
        counting->status = failure("cannot open /dev/null: %s", strerror(errno));
        return;
    }
    const struct ptap_redirection redirections[] = {
        {nothing, STDIN_FILENO}, {nothing, STDOUT_FILENO}, {nothing, STDERR_FILENO}};
    counting->command_options.redirections = redirections;
    counting->command_options.redirection_count = COUNT_OF(redirections);
    stat_run_trials(counting);
    counting->command_options.redirections = NULL;
    close(nothing);
}

void stat_compare(struct counting *counting, char **texts)
{
    size_t count = 0;
    while (texts && texts[count])
        count++;
    if (count < 2)
        die_usage("--compare needs two commands or more, each in quotes, as in 'gzip -1 x' 'xz x'");
    wordexp_t *words = allocated(calloc(count, sizeof *words));
    counting->trials = allocated(calloc(count, sizeof *counting->trials));
    counting->trial_count = count;
    for (size_t i = 0; i < count; i++) {
        split_command(&words[i], texts[i]);
        spare_program(counting->settings.output, words[i].we_wordv);
        counting->trials[i] = (struct trial){words[i].we_wordv, texts[i]};
    }
    run_unheard(counting);
    if (counting->trials[count - 1].sheet.elapsed_times.count > 0)
        stat_print_comparison(counting);
    for (size_t i = 0; i < count; i++) {
        const struct trial *trial = &counting->trials[i];
        if (trial->failures > 0)
            say("'%s' failed in %s of its runs, so it may not have done its work; run it by itself "
                "to see why",
                trial->text, GROUPED(trial->failures));
        sheet_close(&counting->trials[i].sheet);
        wordfree(&words[i]);
    }
    free(counting->trials);
    free(words);
}
