/* What each key does to the table. */
#ifndef TOP_KEYS_H
#define TOP_KEYS_H

#include "table.h"

/* Acts on a key from getch(). `page` is how many rows are in view. False if it is to quit. */
bool obey_key(struct live_table *table, int key, size_t page);

#endif
