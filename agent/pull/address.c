#include "pull/address.h"
#include "options/options.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No name is looked up, since what a name stands for may change. */
static bool parse_host(const char *text, size_t size, union address *address)
{
    char host[INET6_ADDRSTRLEN];
    const bool is_v6 = size >= 2 && text[0] == '[' && text[size - 1] == ']';
    if (size >= sizeof host)
        return false;
    snprintf(host, sizeof host, "%.*s", (int)(is_v6 ? size - 2 : size), text + is_v6);
    *address = (union address){.v6.sin6_family = is_v6 ? AF_INET6 : AF_INET};
    if (is_v6)
        return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
    const bool is_local = size == 0 || is_word(host, size, "localhost");
    return inet_pton(AF_INET, is_local ? "127.0.0.1" : host, &address->v4.sin_addr) == 1;
}

bool parse_address(const char *text, union address *address)
{
    text += strspn(text, " \t");
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    char *end;
    const long port = strtol(digits, &end, 10);
    if (end == digits || !is_word(end, strlen(end), "") || port < 0 || port > UINT16_MAX ||
        !parse_host(text, colon ? (size_t)(colon - text) : 0, address))
        return false;
    *(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) =
        htons((uint16_t)port);
    return true;
}

bool is_loopback(const union address *address)
{
    return address->any.sa_family == AF_INET
               ? ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool names_loopback(const char *host)
{
    const char *bracket = host[0] == '[' ? strchr(host, ']') : NULL;
    union address address;
    return parse_host(host, bracket ? (size_t)(bracket + 1 - host) : strcspn(host, ":"),
                      &address) &&
           is_loopback(&address);
}

static void print_address(char text[ADDRESS_TEXT_SIZE], const union address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET)
        snprintf(text, ADDRESS_TEXT_SIZE, "%s:%d",
                 inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host),
                 ntohs(address->v4.sin_port));
    else
        snprintf(text, ADDRESS_TEXT_SIZE, "[%s]:%d",
                 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host),
                 ntohs(address->v6.sin6_port));
}

int listen_on(union address address, char text[ADDRESS_TEXT_SIZE])
{
    const int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    socklen_t size = address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &size) < 0) {
        const int code = errno;
        close(fd);
        errno = code;
        return -1;
    }
    print_address(text, &address);
    return fd;
}
