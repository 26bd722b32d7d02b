/* What the user sees while debug files come from a server. */
#ifndef CLI_PRINT_FETCHING_H
#define CLI_PRINT_FETCHING_H

#include <perftap/stacks.h>

/* Keeps a line up to date on a terminal. Elsewhere it says once that a file is slow to come. */
ptap_fetch_progress show_fetching;

#endif
