/* The text that the agent and its windows take: labels, names, dates, secrets and addresses. */
#include "file/labels.h"
#include "file/window_name.h"
#include "fuzz.h"
#include "options/dates.h"
#include "pull/address.h"
#include "secret.h"

#include <stdlib.h>

/* What has been through once is clean, and so comes back from a record as it is. */
static void try_labels(const uint8_t *data, size_t size)
{
    static char labels[LIMIT_LABELS_SIZE], again[LIMIT_LABELS_SIZE];
    static uint64_t record[LARGEST_LABELS_RECORD / sizeof(uint64_t) + 1];
    uint32_t pid;
    ptap_labels_decode(data, OWN_RECORD_TYPE, size, &pid, labels);
    labels[0] = '\0';
    ptap_labels_merge(labels, (const char *)data, size);
    ptap_labels_encode(record, 1, 2, labels);
    if (!ptap_labels_decode(record, OWN_RECORD_TYPE, sizeof record, &pid, again) ||
        strcmp(labels, again) != 0 || !ptap_labels_match(labels, again))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_labels(data, size);
    static struct secret secret;
    if (!parse_secret(&secret, (const char *)data, size) &&
        (!secret.text[0] || strpbrk(secret.text, "\r\n")))
        abort();
    char *text = strndup((const char *)data, size);
    struct window_name name;
    ptap_window_name_parse(text, &name);
    uint64_t start, end;
    if (!parse_dates(text, 1930827600, &start, &end) && end && end < start)
        abort();
    union address address;
    parse_address(text, &address);
    names_loopback(text);
    free(text);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "host=a\nzone=eu west\nhost=\n",       "perftap-00000042-20310309T031240Z-10s.data",
        "2031-03-09T03:12:40+01:00,10min ago", "yesterday 03:12,04:00 UTC",
        "\357\273\277Bearer token\r\n",        "[::1]:6060",
    };
    for (size_t i = 0; i < sizeof seeds / sizeof *seeds; i++)
        fuzz_add_seed(seeds[i], strlen(seeds[i]));
}
