/* Opening paths that come from a stranger's recording. */
#ifndef STACKS_FILES_H
#define STACKS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

struct path {
    char text[PATH_MAX];
};

/* Returns the text. A path that is too long becomes "", which names no file. */
const char *ptap_path_format(struct path *path, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * Opens a regular file that has some bytes, and returns a descriptor or a negative errno. It never
 * opens a FIFO or a device, and gives -ENOEXEC for them.
 */
int ptap_file_open(const char *path, int flags, struct stat *status);

/* Returns words for the errno of opening or reading a file. */
const char *ptap_file_problem(int code);

/* Reads a line without its newline, and drops what does not fit. False if no whole line is left. */
bool ptap_file_read_line(FILE *file, char *line, size_t capacity);

#endif
