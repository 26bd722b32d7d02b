/* A token or a password, from a file that someone has saved. */
#ifndef AGENT_SECRET_H
#define AGENT_SECRET_H

#include <stdbool.h>
#include <stddef.h>

enum { SECRET_SIZE = 8192 };

struct secret {
    bool is_password; /* `text` is USER:PASSWORD, and not a bearer token. */
    char text[SECRET_SIZE];
};

/*
 * The file has one line: USER:PASSWORD, or a token, or "Bearer " and a token. These return NULL, or
 * what is wrong with it, in words that never show the secret.
 */
const char *parse_secret(struct secret *secret, const char *bytes, size_t size);
const char *read_secret(struct secret *secret, const char *path);

#endif
