#include "keys.h"

#include <ctype.h>
#include <curses.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

enum { ESCAPE = 27, DELETE = 127, ERASE_LINE = 'U' - '@' };

static void edit_filter(struct live_table *table, int key)
{
    size_t length = strlen(table->filter);
    if (key == '\n' || key == '\r' || key == KEY_ENTER || key == ESCAPE)
        table->is_typing = false;
    if (key == ESCAPE || key == ERASE_LINE) {
        length = 0;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        /* All the bytes of one character go. */
        while (length > 0 && (table->filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key <= UCHAR_MAX && length < LONGEST_FILTER) {
        table->filter[length++] = (char)key;
    }
    table->filter[length] = '\0';
    table->first_row = 0;
}

static void scroll_table(struct live_table *table, int key, size_t page)
{
    if (key == KEY_DOWN || key == KEY_NPAGE)
        table->first_row += key == KEY_DOWN ? 1 : page;
    else if (key == KEY_UP || key == KEY_PPAGE)
        table->first_row -= MIN(table->first_row, key == KEY_UP ? 1 : page);
    else if (key == KEY_HOME)
        table->first_row = 0;
}

bool obey_key(struct live_table *table, int key, size_t page)
{
    if (table->is_typing) {
        edit_filter(table, key);
        return true;
    }
    switch (key <= UCHAR_MAX ? tolower(key) : key) {
    case 'q':
        return false;
    case 'p':
    case ' ':
        table->is_paused = !table->is_paused;
        break;
    case 's':
        table->by_total = !table->by_total;
        break;
    case 'c':
        table->shows_callers = !table->shows_callers;
        break;
    case 'e':
        table->shows_callees = !table->shows_callees;
        break;
    case 't':
        table->shows_threads = !table->shows_threads;
        break;
    case '/':
        table->is_typing = true;
        table->shows_threads = false;
        break;
    case ESCAPE:
        edit_filter(table, key);
        break;
    default:
        scroll_table(table, key, page);
    }
    return true;
}
