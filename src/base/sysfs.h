/* The kernel's text files, under /sys and /proc. Each path is a format for printf(). */
#ifndef BASE_SYSFS_H
#define BASE_SYSFS_H

#include <dirent.h>
#include <stdio.h>

/* Reads a whole file, without its last newline, into a string to free. Returns a negative errno. */
int ptap_sysfs_read(char **text, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* Reads a file that starts with a decimal number. Returns a negative errno. */
int ptap_sysfs_read_number(long long *number, const char *path, ...)
    __attribute__((format(printf, 2, 3)));

/* These return NULL and errno. */
FILE *ptap_sysfs_open_file(const char *path, ...) __attribute__((format(printf, 1, 2)));
DIR *ptap_sysfs_open_folder(const char *path, ...) __attribute__((format(printf, 1, 2)));

#endif
