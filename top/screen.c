#include "screen.h"
#include "keys.h"
#include "print/message.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { ESCAPE_DELAY_MS = 50, FEWEST_TABLE_LINES = 6 };

static SCREEN *screen;

int screen_open(void)
{
    /* ncurses takes over the signals that have their usual meaning, but these are the run's. */
    const struct sigaction ignoring = {.sa_handler = SIG_IGN};
    struct sigaction interrupt, terminate;
    sigaction(SIGINT, &ignoring, &interrupt);
    sigaction(SIGTERM, &ignoring, &terminate);
    setlocale(LC_CTYPE, "");
    screen = newterm(NULL, stdout, stdin);
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGTERM, &terminate, NULL);
    if (!screen)
        return failure("cannot draw on a terminal of the type '%s'; set TERM, or pipe top to cat",
                       getenv("TERM") ? getenv("TERM") : "");
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    endwin();
    return 0;
}

int screen_height(void)
{
    return LINES;
}

void screen_close(void)
{
    if (!screen)
        return;
    if (!isendwin())
        endwin();
    delscreen(screen);
    screen = NULL;
}

/* The line must not be one that has been drawn, since long text runs over into the next. */
static void put_line(int row, const char *text, size_t size, attr_t style)
{
    move(row, 0);
    clrtoeol();
    attrset((int)style);
    addnstr(text, (int)size);
    if (style & A_REVERSE)
        mvchgat(row, 0, -1, style, 0, NULL);
    attrset(A_NORMAL);
}

static void put_key(const char *key, const char *action, bool is_on)
{
    attrset(A_BOLD);
    addstr(key);
    addch(' ');
    attrset(is_on ? A_REVERSE : A_NORMAL);
    addstr(action);
    attrset(A_NORMAL);
    addstr("  ");
}

static void put_keys(const struct live_table *table)
{
    move(LINES - 1, 0);
    clrtoeol();
    if (table->is_typing) {
        printw("Filter (Enter keeps it, Esc clears it): %s", table->filter);
        return;
    }
    put_key("q", "quit", false);
    put_key("p", table->is_paused ? "paused" : "pause", table->is_paused);
    put_key("s", table->by_total ? "by total" : "by self", false);
    put_key("c", "callers", table->shows_callers);
    put_key("e", "callees", table->shows_callees);
    put_key("t", "threads", table->shows_threads);
    put_key("/", *table->filter ? table->filter : "filter", *table->filter);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static const char *next_line(const char *line)
{
    return strchr(line, '\n') + 1;
}

static attr_t style_of(const char *line, size_t size)
{
    return memmem(line, size, "  <- ", 5) || memmem(line, size, "  -> ", 5) ? A_DIM : A_NORMAL;
}

/* The summary and the table's heading stay, and its rows scroll. */
static void put_report(struct live_table *table, const char *text, int height)
{
    const char *gap = strstr(text, "\n\n");
    const char *heading = gap ? gap + 2 : NULL, *line = text;
    for (int row = 0; row < height && *line; row++) {
        const size_t size = strcspn(line, "\n");
        const bool is_heading = line == heading;
        put_line(row, line, size, is_heading ? A_REVERSE : style_of(line, size));
        line = next_line(line);
        if (!is_heading)
            continue;
        const size_t rows = count_lines(line), room = (size_t)(height - row - 1);
        table->first_row = MIN(table->first_row, rows - MIN(rows, room));
        for (size_t i = 0; i < table->first_row; i++)
            line = next_line(line);
    }
}

/* Breaks a note between words. Returns how many lines it took, which end above the keys. */
static int put_note(const char *note)
{
    const size_t width = (size_t)COLS;
    size_t first = strlen(note);
    if (first > width) {
        const char *space = memrchr(note, ' ', width + 1);
        first = space ? (size_t)(space - note) : width;
    }
    const char *rest = note + first + (note[first] == ' ');
    const int lines = *rest ? 2 : 1;
    if (LINES <= lines + FEWEST_TABLE_LINES)
        return 0;
    put_line(LINES - 1 - lines, note, first, A_BOLD);
    if (*rest)
        put_line(LINES - 2, rest, MIN(strlen(rest), width), A_BOLD);
    return lines;
}

void screen_paint(struct live_table *table)
{
    if (isendwin())
        refresh();
    erase();
    const char *note = table_note(table);
    const int height = LINES - 1 - (note ? put_note(note) : 0);
    char *text = table_text(table, (uint32_t)table->first_row + (uint32_t)LINES, (uint32_t)COLS);
    put_report(table, text, height);
    free(text);
    put_keys(table);
    curs_set(table->is_typing);
    refresh();
}

bool screen_take_keys(struct live_table *table)
{
    bool goes_on = true, has_keys = false;
    for (int key; goes_on && (key = getch()) != ERR; has_keys = true)
        goes_on = obey_key(table, key, (size_t)MAX(LINES / 2, 1));
    if (goes_on && has_keys)
        screen_paint(table);
    return goes_on;
}
