#include "print/fetching.h"
#include "print/message.h"
#include "print/output.h"
#include "run/run.h"

#include <perftap/text.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_DELAY_MS = 300, INTERVAL_MS = 100, LONGEST_NAME = 40 };

static void show_line(const char *name, uint64_t done, uint64_t size)
{
    char safe[LONGEST_NAME + 1];
    ptap_text_escape(safe, sizeof safe, basename(name), strlen(basename(name)), 0);
    fprintf(stderr, "\r\033[Kperftap: fetching for %s: %s KiB", safe, GROUPED(done >> 10));
    if (size != PTAP_UNKNOWN)
        fprintf(stderr, " of %s", GROUPED(size >> 10));
}

int show_fetching(const char *name, uint64_t done, uint64_t size, void *context)
{
    static uint64_t next_time;
    static bool is_shown;
    (void)context;
    const bool is_terminal = isatty(STDERR_FILENO);
    const uint64_t now = now_ns();
    if (!name) {
        if (is_shown && is_terminal)
            fputs("\r\033[K", stderr);
        is_shown = false;
        next_time = 0;
    } else if (next_time == 0) {
        next_time = now + (uint64_t)FIRST_DELAY_MS * NS_PER_MS;
    } else if (now >= next_time) {
        if (is_terminal)
            show_line(name, done, size);
        else if (!is_shown)
            say("fetching for %s from DEBUGINFOD_URLS", name);
        is_shown = true;
        next_time = now + (uint64_t)INTERVAL_MS * NS_PER_MS;
    }
    return 0;
}
