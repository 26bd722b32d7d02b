#include "run/browser.h"
#include "print/message.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

/* Under sudo, the browser would run as root, with the settings of nobody who is there. */
static bool is_at_desktop(void)
{
    return (is_set("WAYLAND_DISPLAY") || is_set("DISPLAY")) && isatty(STDERR_FILENO) &&
           !is_set("SUDO_USER") && !is_set("SSH_CONNECTION");
}

/* The opener may last as long as the browser, so it gets neither our terminal nor our session. */
static bool start_opener(char *path)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    char opener[] = "xdg-open";
    char *const arguments[] = {opener, path, NULL};
    const int failure = posix_spawnp(NULL, opener, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0;
}

void offer_page(const char *path, bool may_open)
{
    struct stat status;
    char *whole = may_open && is_at_desktop() ? realpath(path, NULL) : NULL;
    const bool is_opened =
        whole && stat(whole, &status) == 0 && S_ISREG(status.st_mode) && start_opener(whole);
    say("wrote %s; %s", path, is_opened ? "opening it in the browser" : "open it in a browser");
    free(whole);
}
