#include "push/pyroscope.h"
#include "print/message.h"
#include "pull/address.h"
#include "run/run.h"
#include "secret.h"
#include "threads.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <perftap/text.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECONDS_TO_CONNECT = 10, SECONDS_TO_SEND = 30, LONGEST_TENANT = 150 };

struct pyroscope {
    const char *credentials_file;
    const _Atomic uint64_t *deadline;
    CURL *curl;
    struct curl_slist *headers;
    char *url; /* With all but the dates. */
    char error[CURL_ERROR_SIZE];
    char reply[200]; /* Its start. */
};

/* The text of `name` has no escapes. A label that cannot stand in it is still on each sample. */
static char *make_name(const struct agent_settings *settings)
{
    char *name;
    size_t size;
    FILE *stream = allocated(open_memstream(&name, &size));
    for (const char *at = settings->service; *at; at++)
        fputc(isalnum((unsigned char)*at) || strchr("-./", *at) ? *at : '_', stream);
    const char *separator = "";
    fputc('{', stream);
    for (size_t i = 0; i < settings->labels.count; i++) {
        const char *label = settings->labels.items[i], *value = strchr(label, '=') + 1;
        if (value == settings->service || !*value || strpbrk(value, ",{}") ||
            ptap_text_escape((char[1]){0}, 1, value, strlen(value), 0) != strlen(value))
            continue;
        fprintf(stream, "%s%s", separator, label);
        separator = ",";
    }
    fputc('}', stream);
    fclose(stream);
    return allocated(name);
}

/* Returns NULL if the URL lacks that part, and otherwise text for curl_free(). */
static char *part_of(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    return text;
}

static void check_url(CURLU *url, const struct push_settings *settings)
{
    char *scheme = part_of(url, CURLUPART_SCHEME), *host = part_of(url, CURLUPART_HOST);
    char *user = part_of(url, CURLUPART_USER);
    if (!scheme || !host || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
        die_usage("--push takes a URL that starts with https:// or http://");
    if (user)
        die_usage("anyone on this machine can read a command line, so put the USER:PASSWORD of "
                  "--push in a file, and name that with --push-auth-file");
    if (settings->credentials_file && strcmp(scheme, "http") == 0 && !names_loopback(host))
        say("warning: the credentials go to %s unencrypted; use https://", host);
    curl_free(scheme);
    curl_free(host);
}

static void add_ingest_path(CURLU *url)
{
    char *path = allocated(part_of(url, CURLUPART_PATH)), *whole;
    for (size_t size = strlen(path); size > 0 && path[size - 1] == '/';)
        path[--size] = '\0';
    const bool has_it = strcmp(basename(path), "ingest") == 0;
    whole = allocated(asprintf(&whole, "%s%s", path, has_it ? "" : "/ingest") < 0 ? NULL : whole);
    curl_url_set(url, CURLUPART_PATH, whole, 0);
    free(whole);
    curl_free(path);
}

static void add_parameter(CURLU *url, const char *key, const char *value)
{
    char *pair;
    pair = allocated(asprintf(&pair, "%s=%s", key, value) < 0 ? NULL : pair);
    if (curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE) != CURLUE_OK)
        allocated(NULL);
    free(pair);
}

/* A pprof profile brings its own units and rate, so the parameters for those are left out. */
static char *make_url(const struct agent_settings *settings)
{
    CURLU *url = allocated(curl_url());
    const char *typed = settings->push.url + strspn(settings->push.url, " \t");
    char *trimmed = allocated(strndup(typed, strcspn(typed, " \t\r\n")));
    const char *rest = typed + strlen(trimmed);
    if (!is_word(rest, strlen(rest), "") ||
        curl_url_set(url, CURLUPART_URL, trimmed, 0) != CURLUE_OK)
        die_usage("--push takes a URL such as https://pyroscope.example.com:4040");
    check_url(url, &settings->push);
    add_ingest_path(url);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
    char *name = make_name(settings);
    add_parameter(url, "name", name);
    add_parameter(url, "format", "pprof");
    add_parameter(url, "spyName", "perftap");
    char *text = allocated(part_of(url, CURLUPART_URL));
    free(name);
    free(trimmed);
    curl_url_cleanup(url);
    return text;
}

static struct curl_slist *make_headers(const char *tenant)
{
    struct curl_slist *headers =
        allocated(curl_slist_append(NULL, "Content-Type: application/octet-stream"));
    headers = allocated(curl_slist_append(headers, "Expect:"));
    if (!tenant)
        return headers;
    bool is_valid = *tenant && strlen(tenant) <= LONGEST_TENANT;
    for (const char *at = tenant; *at; at++)
        is_valid &= isalnum((unsigned char)*at) || strchr("!-_.*'()", *at);
    if (!is_valid)
        die_usage("--tenant cannot be '%s': expected up to %d letters, digits and !-_.*'()", tenant,
                  LONGEST_TENANT);
    char header[sizeof "X-Scope-OrgID: " + LONGEST_TENANT];
    snprintf(header, sizeof header, "X-Scope-OrgID: %s", tenant);
    return allocated(curl_slist_append(headers, header));
}

static size_t take_reply(const char *bytes, size_t one, size_t size, void *context)
{
    struct pyroscope *pyroscope = context;
    const size_t used = strlen(pyroscope->reply), room = sizeof pyroscope->reply - 1 - used;
    strncat(pyroscope->reply, bytes, size < room ? size : room);
    return one * size;
}

static int check_deadline(void *context, __attribute__((unused)) curl_off_t to_take,
                          __attribute__((unused)) curl_off_t taken,
                          __attribute__((unused)) curl_off_t to_give,
                          __attribute__((unused)) curl_off_t given)
{
    const struct pyroscope *pyroscope = context;
    return now_ns() > *pyroscope->deadline;
}

/* libcurl verifies the certificate and the host's name unless told not to, and follows no redirect.
 */
static void set_up(struct pyroscope *pyroscope, const char *authorities_file)
{
    CURL *curl = pyroscope->curl;
    char agent[64];
    snprintf(agent, sizeof agent, "perftap/%s", ptap_version());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, pyroscope->headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)SECONDS_TO_CONNECT);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)SECONDS_TO_SEND);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, pyroscope->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, pyroscope);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_deadline);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, pyroscope);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (authorities_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

int open_pyroscope(struct pyroscope **pyroscope, const struct agent_settings *settings,
                   const _Atomic uint64_t *deadline)
{
    const struct push_settings *push = &settings->push;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return failure("cannot start libcurl");
    struct pyroscope *made = *pyroscope = allocated(malloc(sizeof *made));
    *made = (struct pyroscope){push->credentials_file, deadline, allocated(curl_easy_init())};
    made->headers = make_headers(push->tenant);
    made->url = make_url(settings);
    set_up(made, push->authorities_file);

    struct secret secret;
    const char *problem =
        push->credentials_file ? read_secret(&secret, push->credentials_file) : NULL;
    if (problem)
        return failure("cannot use the credentials in %s: %s", push->credentials_file, problem);
    if (push->authorities_file && access(push->authorities_file, R_OK) < 0)
        return failure("cannot read %s: %s", push->authorities_file, strerror(errno));
    return 0;
}

void close_pyroscope(struct pyroscope *pyroscope)
{
    if (!pyroscope)
        return;
    curl_easy_cleanup(pyroscope->curl);
    curl_slist_free_all(pyroscope->headers);
    curl_free(pyroscope->url);
    free(pyroscope);
    curl_global_cleanup();
}

/* The file is read each time, so that new credentials need no restart. Returns what is wrong. */
static const char *set_credentials(struct pyroscope *pyroscope)
{
    struct secret secret = {0};
    const char *problem = read_secret(&secret, pyroscope->credentials_file);
    if (problem)
        return problem;
    CURL *curl = pyroscope->curl;
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, secret.is_password ? CURLAUTH_BASIC : CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_USERPWD, secret.is_password ? secret.text : NULL);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, secret.is_password ? NULL : secret.text);
    return NULL;
}

/* Pyroscope gives these three for what is wrong with a profile. All else may pass, or be put right.
 */
static struct delivery read_reply(struct pyroscope *pyroscope)
{
    long status = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(pyroscope->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(pyroscope->curl, CURLINFO_RETRY_AFTER, &seconds);
    struct delivery delivery = {
        .outcome = status / 100 == 2                                 ? DELIVERED
                   : status == 400 || status == 413 || status == 422 ? DELIVERY_REJECTED
                                                                     : DELIVERY_FAILED,
        .retry_after = seconds > 0 ? (uint64_t)seconds : 0,
    };
    const int size = (int)strcspn(pyroscope->reply, "\r\n");
    snprintf(delivery.cause, sizeof delivery.cause, "the server answers %ld%s%.*s%s", status,
             size > 0 ? ": " : "", size, pyroscope->reply,
             status == 401 || status == 403 ? " (see --push-auth-file and --tenant)" : "");
    return delivery;
}

struct delivery send_profile(struct pyroscope *pyroscope, const struct pprof_body *body)
{
    struct delivery failed = {DELIVERY_FAILED};
    const char *problem = pyroscope->credentials_file ? set_credentials(pyroscope) : NULL;
    if (problem) {
        snprintf(failed.cause, sizeof failed.cause, "cannot use the credentials in %s: %s",
                 pyroscope->credentials_file, problem);
        return failed;
    }
    const uint64_t from = body->start_date / NS_PER_SECOND, until = body->end_date / NS_PER_SECOND;
    char *url;
    if (asprintf(&url, "%s&from=%" PRIu64 "&until=%" PRIu64, pyroscope->url, from,
                 until > from ? until : from + 1) < 0)
        url = allocated(NULL);
    curl_easy_setopt(pyroscope->curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(pyroscope->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
    curl_easy_setopt(pyroscope->curl, CURLOPT_POSTFIELDS, body->bytes);
    pyroscope->reply[0] = '\0';
    const CURLcode code = curl_easy_perform(pyroscope->curl);
    if (code == CURLE_OK)
        return read_reply(pyroscope);
    snprintf(failed.cause, sizeof failed.cause, "%s%s",
             pyroscope->error[0] ? pyroscope->error : curl_easy_strerror(code),
             code == CURLE_PEER_FAILED_VERIFICATION ? " (see --push-ca-file)" : "");
    return failed;
}
