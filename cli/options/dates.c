#include "options/dates.h"
#include "options/units.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NS_PER_SECOND INT64_C(1000000000)
#define EXPECTED "times such as 03:12, 03:00,04:30, '2031-03-09 03:12:40' or '10min ago,'"

enum { MINUTE = 60, DAY = 24 * 60 * MINUTE, LAST_YEAR = 2261 - 1900, LONGEST_DATE = 64 };

struct typed_date {
    struct tm parts;
    bool has_day, has_zone;
    long zone; /* Seconds east of UTC. */
    int grain; /* The seconds that its last digit stands for. */
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Moves `at` past the format if it comes next. */
static bool take(const char **at, const char *format, struct tm *parts)
{
    struct tm tried = *parts;
    const char *end = strptime(*at, format, &tried);
    if (end) {
        *parts = tried;
        *at = skip_blanks(end);
    }
    return end;
}

static bool take_word(const char **at, const char *word)
{
    const bool is_next = strncasecmp(*at, word, strlen(word)) == 0;
    *at = is_next ? skip_blanks(*at + strlen(word)) : *at;
    return is_next;
}

static bool is_real_day(struct tm parts)
{
    const int day = parts.tm_mday;
    timegm(&parts);
    return parts.tm_mday == day && parts.tm_year > 70 && parts.tm_year <= LAST_YEAR;
}

static bool read_date(const char *at, time_t now, struct typed_date *date)
{
    struct tm *parts = &date->parts, zone = {0};
    *date = (struct typed_date){.has_day = true, .grain = DAY};
    localtime_r(&now, parts);
    parts->tm_hour = parts->tm_min = parts->tm_sec = 0;
    if (take(&at, "%Y-%m-%d", parts)) {
        if (!is_real_day(*parts))
            return false;
        take_word(&at, "T");
    } else if (take_word(&at, "yesterday")) {
        parts->tm_mday--;
    } else {
        date->has_day = take_word(&at, "today");
    }
    if (take(&at, "%H:%M", parts))
        date->grain = take(&at, ":%S", parts) ? 1 : MINUTE;
    date->has_zone = take_word(&at, "UTC") || take_word(&at, "Z") || take(&at, "%z", &zone);
    date->zone = zone.tm_gmtoff;
    return !*at && (date->has_day || date->grain != DAY);
}

static int64_t seconds_of(const struct typed_date *date, int days_later)
{
    struct tm parts = date->parts;
    parts.tm_mday += days_later;
    parts.tm_isdst = -1;
    return date->has_zone ? (int64_t)timegm(&parts) - date->zone : (int64_t)mktime(&parts);
}

/* `after` is the start of the range if this is its end, or else 0. `end` gets that of its grain. */
static bool find_date(const char *text, time_t now, int64_t after, int64_t *start, int64_t *end)
{
    const int64_t today = after ? after / NS_PER_SECOND : now;
    struct typed_date date;
    if (!read_date(text, now, &date) || (!date.has_day && !read_date(text, (time_t)today, &date)))
        return false;
    /* In another zone the day may be one more or less than here. */
    int days = date.has_day ? 0 : 2;
    while (!date.has_day && seconds_of(&date, days) > today)
        days--;
    days += !date.has_day && after;
    const int64_t seconds = seconds_of(&date, days);
    *start = seconds * NS_PER_SECOND;
    *end = (date.grain == DAY ? seconds_of(&date, days + 1) : seconds + date.grain) * NS_PER_SECOND;
    return true;
}

static bool parse_bound(const char *text, size_t size, time_t now, int64_t after, int64_t *start,
                        int64_t *end)
{
    char copy[LONGEST_DATE];
    if (size >= sizeof copy)
        return false;
    snprintf(copy, sizeof copy, "%.*s", (int)size, text);
    *start = *end = 0;
    if (is_word(copy, size, "") || is_word(copy, size, "now"))
        return true;
    char *ago = strcasestr(copy, "ago");
    if (!ago)
        return find_date(skip_blanks(copy), now, after, start, end);
    const bool is_last = is_word(ago, strlen(ago), "ago");
    *ago = '\0';
    uint64_t span;
    if (!is_last || parse_seconds(copy, &span) || span >= (uint64_t)(now * NS_PER_SECOND))
        return false;
    *start = now * NS_PER_SECOND - (int64_t)span;
    return true;
}

bool looks_like_dates(const char *text)
{
    const char *at = skip_blanks(text + (*text == ','));
    return strchr(text, ':') || strcasestr(text, "ago") || strcasestr(text, "day") ||
           (strspn(at, "0123456789") == strlen("1970") && at[strlen("1970")] == '-');
}

const char *parse_dates(const char *text, time_t now, uint64_t *start, uint64_t *end)
{
    tzset();
    const size_t size = strcspn(text, ",");
    const char *rest = text[size] ? text + size + 1 : NULL;
    int64_t first, last, unused;
    if (!parse_bound(text, size, now, 0, &first, &last) ||
        (rest && !parse_bound(rest, strlen(rest), now, first, &last, &unused)))
        return EXPECTED;
    if (last != 0 && last <= first)
        return "a start before the end";
    /* The end itself belongs to the range that follows. */
    *start = (uint64_t)first;
    *end = last ? (uint64_t)last - 1 : 0;
    return NULL;
}
