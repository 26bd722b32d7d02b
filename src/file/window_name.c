#include "file/window_name.h"
#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "perftap-"
#define DATE_FORMAT "-%Y%m%dT%H%M%SZ-"

void ptap_window_name_print(char text[WINDOW_NAME_SIZE], const struct window_name *name)
{
    char date[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)(name->date / NS_PER_SECOND)}, &parts))
        strftime(date, sizeof date, DATE_FORMAT, &parts);
    snprintf(text, WINDOW_NAME_SIZE, PREFIX "%08" PRIu64 "%s%" PRIu64 "s.data", name->number, date,
             (name->length + NS_PER_SECOND - 1) / NS_PER_SECOND);
}

bool ptap_window_name_parse(const char *text, struct window_name *name)
{
    if (strncmp(text, PREFIX, strlen(PREFIX)) != 0)
        return false;
    char *at, printed[WINDOW_NAME_SIZE];
    struct tm parts = {0};
    name->number = strtoull(text + strlen(PREFIX), &at, 10);
    if (name->number == 0 || name->number > INT64_MAX || !(at = strptime(at, DATE_FORMAT, &parts)))
        return false;
    name->date = (uint64_t)timegm(&parts) * NS_PER_SECOND;
    name->length = strtoull(at, NULL, 10) * NS_PER_SECOND;
    ptap_window_name_print(printed, name);
    return strcmp(printed, text) == 0;
}

/* Its date was rounded down, and its end may have come a little late. */
uint64_t ptap_window_name_end(const struct window_name *name)
{
    return name->date + name->length + 2 * NS_PER_SECOND;
}
