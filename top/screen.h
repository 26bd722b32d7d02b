/* The terminal, through ncurses. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "table.h"

/* Learns what the terminal can do, and leaves it as it is. Returns 0, or says why not. */
int screen_open(void);
/* Takes over the terminal if need be, and draws the table. */
void screen_paint(struct live_table *table);
/* Acts on the keys that have come, and paints if there were any. False if the user has quit. */
bool screen_take_keys(struct live_table *table);
int screen_height(void);
/* Gives the terminal back. */
void screen_close(void);

#endif
