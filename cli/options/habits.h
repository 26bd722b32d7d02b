/* What people type because perf takes it, and what does that job here. */
#ifndef CLI_OPTIONS_HABITS_H
#define CLI_OPTIONS_HABITS_H

/* `word` is an option of `command`, or a command if that is "". Returns NULL for no advice. */
const char *advice_for(const char *command, const char *word);

#endif
