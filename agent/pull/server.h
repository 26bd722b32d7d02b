/* The HTTP server: who may ask, how many, and for how long. */
#ifndef AGENT_PULL_SERVER_H
#define AGENT_PULL_SERVER_H

#include "pull/routes.h"

struct server;

/* Exits for wrong usage. Otherwise returns 0, or says why not and returns the status. */
int open_server(struct server **server, const char *address, const char *token_file,
                struct routes routes);
/* These take NULL. The first ends the connections that are overdue, and is due each second. */
void tend_server(struct server *server);
void close_server(struct server *server);

#endif
