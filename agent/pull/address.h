/* The socket that the agent listens on. */
#ifndef AGENT_PULL_ADDRESS_H
#define AGENT_PULL_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

enum { ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN + sizeof "[]:65535" };

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Reads PORT, :PORT, localhost:PORT, IPV4:PORT or [IPV6]:PORT. The first three are on loopback. */
bool parse_address(const char *text, union address *address);
bool is_loopback(const union address *address);
/* Whether the host of a URL, or of a Host header with its port, can only be this machine. */
bool names_loopback(const char *host);

/* Returns a listening socket, and its address with the port that it got, or -1 and errno. */
int listen_on(union address address, char text[ADDRESS_TEXT_SIZE]);

#endif
