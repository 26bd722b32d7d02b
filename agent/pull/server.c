#include "pull/server.h"
#include "print/message.h"
#include "pull/address.h"
#include "run/run.h"
#include "secret.h"
#include "threads.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 32,
    MEMORY_OF_A_REQUEST = 32 << 10, /* For its line and its headers. */
    SECONDS_TO_ASK = 5,
    SECONDS_TO_TAKE = 30,
    MS_TO_TAKE_THE_LAST = 5000,
};

/* libmicrohttpd's own timeout starts again with each byte, so a slow client would never meet it. */
struct client {
    bool is_connected, is_served;
    int fd;
    uint64_t deadline;
};

struct server {
    struct MHD_Daemon *daemon;
    struct routes routes;
    const char *token_file;
    pthread_mutex_t lock;
    struct client clients[MOST_CONNECTIONS];
};

static void follow_connection(void *context, struct MHD_Connection *connection, void **own,
                              enum MHD_ConnectionNotificationCode change)
{
    struct server *server = context;
    struct client *client = *own;
    pthread_mutex_lock(&server->lock);
    if (client)
        client->is_connected = false;
    for (size_t i = 0; change == MHD_CONNECTION_NOTIFY_STARTED && !*own && i < MOST_CONNECTIONS;
         i++) {
        if (server->clients[i].is_connected)
            continue;
        *own = &server->clients[i];
        server->clients[i] = (struct client){
            .is_connected = true,
            .fd =
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
            .deadline = now_ns() + SECONDS_TO_ASK * NS_PER_SECOND,
        };
    }
    pthread_mutex_unlock(&server->lock);
}

static void set_deadline(struct server *server, struct MHD_Connection *connection, uint64_t time)
{
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    pthread_mutex_lock(&server->lock);
    if (client) {
        client->is_served = true;
        client->deadline = time;
    }
    pthread_mutex_unlock(&server->lock);
}

/* In a time that tells nothing of where they differ. */
static bool is_same_secret(const char *given, const char *secret)
{
    const size_t size = strlen(secret), given_size = strlen(given);
    volatile unsigned char difference = size != given_size;
    for (size_t i = 0; i < given_size; i++)
        difference |= (unsigned char)(given[i] ^ secret[i % size]);
    return difference == 0;
}

/*
 * `go tool pprof` sends no header of the user's, but makes a URL's password basic credentials. The
 * file is read each time, so that a new token needs no restart.
 */
static bool has_token(const struct server *server, struct MHD_Connection *connection)
{
    struct secret token;
    if (read_secret(&token, server->token_file))
        return false;
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
        return is_same_secret(header + strlen("Bearer "), token.text);
    char *password = NULL, *user = MHD_basic_auth_get_username_password(connection, &password);
    const bool is_right = password && is_same_secret(password, token.text);
    MHD_free(user);
    MHD_free(password);
    return is_right;
}

static struct answer choose_answer(const struct server *server, struct MHD_Connection *connection,
                                   const char *path, const char *method)
{
    if (server->token_file && !has_token(server, connection))
        return plain_answer(MHD_HTTP_UNAUTHORIZED, "this agent needs its token");
    /* Otherwise a web page could read profiles, by giving its own name the address of loopback. */
    const char *host =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    if (!server->token_file && host && !names_loopback(host))
        return plain_answer(MHD_HTTP_FORBIDDEN,
                            "an agent without a token answers only to localhost and its address");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0)
        return plain_answer(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served");
    return answer_request(
        &server->routes, path,
        MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds"));
}

/* It answers at the first call, which comes before any body, and so no body is ever read. */
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, __attribute__((unused)) const char *version,
                             __attribute__((unused)) const char *body,
                             __attribute__((unused)) size_t *body_size,
                             __attribute__((unused)) void **request)
{
    struct server *server = context;
    set_deadline(server, connection, UINT64_MAX);
    const struct answer answer = choose_answer(server, connection, path, method);
    set_deadline(server, connection, now_ns() + SECONDS_TO_TAKE * NS_PER_SECOND);
    struct MHD_Response *response = allocated(
        MHD_create_response_from_buffer(answer.size, answer.bytes, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (answer.status != MHD_HTTP_OK) /* With this, `go tool pprof` shows the text. */
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (answer.status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_GET);
    const enum MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

static int start_daemon(struct server *server, int fd)
{
    const sigset_t signals = block_signals();
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        serve, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MEMORY_OF_A_REQUEST,
        MHD_OPTION_NOTIFY_CONNECTION, follow_connection, server, MHD_OPTION_END);
    const int code = errno;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return server->daemon ? 0 : failure("cannot start the HTTP server: %s", strerror(code));
}

int open_server(struct server **server, const char *address, const char *token_file,
                struct routes routes)
{
    union address parsed;
    if (!parse_address(address, &parsed))
        die_usage("--listen cannot be '%s': expected a port, or an IP address and a port, such as "
                  "6060, localhost:6060 or [::1]:6060",
                  address);
    if (!token_file && !is_loopback(&parsed))
        die_usage("other machines could reach %s, and profiles show what runs here; add "
                  "--token-file FILE, or listen on localhost",
                  address);
    struct secret token;
    const char *problem = token_file ? read_secret(&token, token_file) : NULL;
    if (problem)
        return failure("cannot use the token in %s: %s", token_file, problem);
    char text[ADDRESS_TEXT_SIZE];
    const int fd = listen_on(parsed, text);
    if (fd < 0)
        return failure("cannot listen on %s: %s", address, strerror(errno));
    *server = allocated(malloc(sizeof **server));
    **server = (struct server){
        .routes = routes, .token_file = token_file, .lock = PTHREAD_MUTEX_INITIALIZER};
    const int status = start_daemon(*server, fd);
    if (status == 0)
        say("listening on http://%s", text);
    return status;
}

/* Returns whether some client is still being served. */
static bool end_overdue(struct server *server)
{
    bool is_busy = false;
    pthread_mutex_lock(&server->lock);
    for (const struct client *client = server->clients; client < server->clients + MOST_CONNECTIONS;
         client++) {
        if (client->is_connected && now_ns() >= client->deadline)
            shutdown(client->fd, SHUT_RDWR);
        is_busy |= client->is_connected && client->is_served;
    }
    pthread_mutex_unlock(&server->lock);
    return is_busy;
}

void tend_server(struct server *server)
{
    if (server)
        end_overdue(server);
}

void close_server(struct server *server)
{
    if (!server)
        return;
    stop_captures(server->routes.captures);
    for (int waited = 0; waited < MS_TO_TAKE_THE_LAST && end_overdue(server); waited += 10)
        usleep(10000);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    free(server);
}
