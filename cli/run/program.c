#include "run/program.h"
#include "print/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Unlike SIG_IGN, a handler is not passed on to the programs that we launch. */
static void let_the_write_fail(int signal_number)
{
    (void)signal_number;
}

void start_program(void)
{
    const struct sigaction action = {.sa_handler = let_the_write_fail};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

int run_program(const char *name, const char *libraries, char **argv)
{
    char *own = realpath("/proc/self/exe", NULL), *path;
    if (!own)
        return failure("cannot find perftap-%s, since /proc/self/exe cannot be read: %s", name,
                       strerror(errno));
    *strrchr(own, '/') = '\0';
    argv[0] = path = allocated(asprintf(&path, "%s/perftap-%s", own, name) < 0 ? NULL : path);
    execv(path, argv);
    const int status =
        errno == ENOENT
            ? failure("this perftap has no %s command: %s is missing. That program needs %s, and "
                      "the static build leaves it out",
                      name, path, libraries)
            : failure("cannot run %s: %s", path, strerror(errno));
    free(path);
    free(own);
    return status;
}
