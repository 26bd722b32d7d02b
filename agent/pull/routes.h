/* What the server answers to a request that is allowed. Nothing in one can name a file or a target.
 */
#ifndef AGENT_PULL_ROUTES_H
#define AGENT_PULL_ROUTES_H

#include "health.h"
#include "pull/captures.h"

enum { MOST_SECONDS = 300 };

struct routes {
    const struct agent_health *health;
    struct captures *captures;
    bool takes_waits;
};

struct answer {
    unsigned status;
    const char *type;
    char *bytes; /* For free(). */
    size_t size;
};

/* An answer in plain text, of one line. */
struct answer plain_answer(unsigned status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `seconds` is the query's parameter of that name, or NULL. It may take that long. */
struct answer answer_request(const struct routes *routes, const char *path, const char *seconds);

#endif
