/*
 * A window's file is named as in perftap-00000042-20310309T031240Z-10s.data: its number, the second
 * in which it starts, and the longest that it lasts. So a folder can be searched by date, and the
 * number keeps its order even where the clock has stepped back.
 */
#ifndef FILE_WINDOW_NAME_H
#define FILE_WINDOW_NAME_H

#include <stdbool.h>
#include <stdint.h>

enum { WINDOW_NAME_SIZE = 96 };

/* Times are nanoseconds. The name has whole seconds of them. */
struct window_name {
    uint64_t number, date, length;
};

void ptap_window_name_print(char text[WINDOW_NAME_SIZE], const struct window_name *name);
/* False unless `text` is just what the call above gives. */
bool ptap_window_name_parse(const char *text, struct window_name *name);
/* The date by which the window has ended. */
uint64_t ptap_window_name_end(const struct window_name *name);

#endif
