/*
 * perftap's programs. A command that needs libraries of its own, such as agent, is the program
 * perftap-NAME in the folder of perftap itself, so that the other commands do not load them.
 */
#ifndef CLI_RUN_PROGRAM_H
#define CLI_RUN_PROGRAM_H

/* What each program's main() does first. */
void start_program(void);

/*
 * Becomes the program of the command `name`, with the arguments after `argv[0]`. If it cannot, it
 * says why and returns the status. `libraries` names what building that program takes.
 */
int run_program(const char *name, const char *libraries, char **argv);

#endif
