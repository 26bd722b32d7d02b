/* libperftap reads no binary, so the command looks up the functions that uprobes name. */
#ifndef CLI_OPTIONS_PROBE_TEXT_H
#define CLI_OPTIONS_PROBE_TEXT_H

/*
 * Returns event text to free, in which each uprobe:FILE:FUNCTION has gained "@OFFSET". Exits if
 * there is no such function. Without libperftap-profile it is a plain copy.
 */
char *locate_probed_functions(const char *text);

#endif
