#include "pull/routes.h"
#include "options/units.h"
#include "pprof.h"
#include "print/message.h"
#include "threads.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SECONDS = 30 }; /* As in Go's net/http/pprof. */

struct answer plain_answer(unsigned status, const char *format, ...)
{
    struct answer answer = {status, "text/plain; charset=utf-8"};
    FILE *stream = allocated(open_memstream(&answer.bytes, &answer.size));
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    fputc('\n', stream);
    fclose(stream);
    return answer;
}

static struct answer answer_health(const struct agent_health *health)
{
    struct answer answer = {MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8"};
    FILE *stream = allocated(open_memstream(&answer.bytes, &answer.size));
    print_health(stream, health);
    fclose(stream);
    return answer;
}

static struct answer answer_capture(const struct capture *capture, bool is_wall)
{
    if (capture->failure)
        return plain_answer(MHD_HTTP_INTERNAL_SERVER_ERROR, "%s", capture->failure);
    if (capture->paths.count == 0)
        return plain_answer(MHD_HTTP_SERVICE_UNAVAILABLE, "the target did not run in that time");
    struct pprof_body body;
    struct ptap_error error;
    if (make_pprof(&body, capture->paths.items, is_wall, PTAP_THREADS_BY_NAME, &error) < 0)
        return plain_answer(MHD_HTTP_INTERNAL_SERVER_ERROR, "%s", error.message);
    return (struct answer){MHD_HTTP_OK, "application/octet-stream", body.bytes, body.size};
}

static struct answer answer_profile(const struct routes *routes, const char *seconds, bool is_wall)
{
    if (is_wall && !routes->takes_waits)
        return plain_answer(MHD_HTTP_NOT_FOUND, "this agent was started without --wall");
    uint64_t duration = DEFAULT_SECONDS * NS_PER_SECOND;
    if (seconds && (parse_seconds(seconds, &duration) || duration < NS_PER_SECOND ||
                    duration > MOST_SECONDS * NS_PER_SECOND))
        return plain_answer(MHD_HTTP_BAD_REQUEST, "seconds must be from 1 to %d", MOST_SECONDS);
    struct capture capture;
    if (!capture_windows(routes->captures, duration, &capture))
        return plain_answer(MHD_HTTP_TOO_MANY_REQUESTS,
                            "%d profiles are being taken already; try again later", MOST_CAPTURES);
    const struct answer answer = answer_capture(&capture, is_wall);
    free_capture(&capture);
    return answer;
}

struct answer answer_request(const struct routes *routes, const char *path, const char *seconds)
{
    if (strcmp(path, "/metrics") == 0)
        return answer_health(routes->health);
    if (strcmp(path, "/debug/pprof/profile") == 0)
        return answer_profile(routes, seconds, false);
    /* The second is where Grafana Alloy looks for Go's wall-clock profiles. */
    if (strcmp(path, "/debug/pprof/wall") == 0 || strcmp(path, "/debug/fgprof") == 0)
        return answer_profile(routes, seconds, true);
    return plain_answer(strcmp(path, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                        "perftap agent serves /debug/pprof/profile?seconds=N, "
                        "/debug/pprof/wall?seconds=N and /metrics");
}
