/* Showing a page that was just written. */
#ifndef CLI_RUN_BROWSER_H
#define CLI_RUN_BROWSER_H

#include <stdbool.h>

/* Says that it was written. If `may_open`, a person at a desktop gets it in their browser. */
void offer_page(const char *path, bool may_open);

#endif
