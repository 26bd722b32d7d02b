/* Where a command's result goes, and how other people's text gets into it. */
#ifndef CLI_PRINT_OUTPUT_H
#define CLI_PRINT_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Exits for wrong usage if `path` is a binary, or a file that the COMMAND uses. Takes NULLs. */
void spare_program(const char *path, char *const *command);

/*
 * Opens `path`, where "-" is standard output and NULL is `fallback`. Says why if it returns NULL.
 * What was at the path stays until the first write, and for good if perftap fails before that.
 * The stream has no fileno().
 */
FILE *open_output(const char *path, FILE *fallback);

/*
 * Returns 0, or says what failed and returns the status. A reader that left early is no failure,
 * so a long loop need only stop once ferror() is set.
 */
int close_output(FILE *stream, const char *path);

/* For a result that is not written through a stream: open(2), and then watch_output(). */
int open_for_writing(const char *path, int flags);
/* Makes `fd` the output that output_is_held_up() asks about. open_output() does it too. */
void watch_output(int fd);
/* Whether a write would wait for a reader now. A signal handler may call these. */
bool is_held_up(int fd);
bool output_is_held_up(void);

/* Text that may hold any bytes, as one printable line. Returns the bytes written. */
size_t print_text(FILE *stream, const char *text, size_t size);

/* The same as a string to free, with the flags of ptap_text_escape(). */
char *escape_text(const char *text, size_t size, uint32_t flags);

enum { NUMBER_ROOM = sizeof "18,446,744,073,709,551,615" };

/* Each of these writes at the end of `room`, and returns where the string starts. */
const char *format_decimal(char room[NUMBER_ROOM], uint64_t value);
const char *format_signed(char room[NUMBER_ROOM], int64_t value);
const char *format_hex(char room[NUMBER_ROOM], uint64_t value);
/* With commas between thousands, or "unknown" for PTAP_UNKNOWN. */
const char *format_grouped(char room[NUMBER_ROOM], uint64_t value);

/* For a value in a list of arguments. It lasts to the end of the block. */
#define GROUPED(value) format_grouped((char[NUMBER_ROOM]){0}, value)

#endif
