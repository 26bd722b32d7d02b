/* perftap agent: see docs/agent.md. */
#include "folder.h"
#include "print/message.h"
#include "print/output.h"
#include "run/program.h"
#include "run/signals.h"
#include "watch.h"

#include <malloc.h>

/* What may be wrong usage comes before anything is made or launched. */
static int open_outputs(struct agent *agent, struct temporary_folder *temporary)
{
    struct agent_settings *settings = &agent->settings;
    int status = settings->push.url ? open_pusher(&agent->pusher, settings, &agent->health) : 0;
    const struct routes routes = {&agent->health, &agent->captures, settings->recording.wall};
    if (status == 0 && settings->listen)
        status = open_server(&agent->server, settings->listen, settings->token_file, routes);
    return status == 0 ? make_folder(&settings->folder, temporary) : status;
}

static void say_farewell(const struct agent *agent, size_t unsent, bool keeps_windows)
{
    const struct agent_health *health = &agent->health;
    if (health->windows > 0)
        say("%s sample%s in %s window%s, %s lost%s%s", GROUPED(health->samples),
            health->samples == 1 ? "" : "s", GROUPED(health->windows),
            health->windows == 1 ? "" : "s", GROUPED(health->lost_samples),
            keeps_windows ? "; the history is in " : "",
            keeps_windows ? agent->settings.folder : "");
    if (unsent > 0)
        say("windows that are not pushed: %s; %s", GROUPED(unsent),
            keeps_windows ? "the next agent with this --dir sends them"
                          : "with --dir, the next agent would send them");
}

int main(int argc, char **argv)
{
    static struct agent agent = {
        .captures = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .cut = cut_window,
                     .context = &agent},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    start_program();
    mallopt(M_ARENA_MAX, 2); /* Each of the server's threads would keep a heap of its own. */
    struct agent_settings *settings = &agent.settings;
    parse_settings(settings, argc, argv);

    /* The COMMAND is forked first, so that it has none of the agent's threads or sockets. */
    struct target_run run;
    struct target_settings target = settings->target;
    target.is_sought_later = true;
    struct temporary_folder temporary = {0};
    int status = prepare_recorded_run(&run, &settings->recording, &target, settings->command);
    if (status == 0 && (status = open_outputs(&agent, &temporary)) == 0 &&
        (!agent.pusher || (status = start_pusher(agent.pusher, settings->folder)) == 0))
        status = watch_target(&agent, &run);

    close_server(agent.server);
    say_farewell(&agent, close_pusher(agent.pusher), !temporary.path);
    remove_temporary_folder(&temporary);
    status = run_finish(&run, status);
    free_settings(settings);
    return status;
}
