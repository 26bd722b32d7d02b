/* Dates, which are nanoseconds since 1970. */
#ifndef BASE_DATE_H
#define BASE_DATE_H

#include "base/clock.h"

struct date_text {
    char text[48];
};

/* In local time, as in "2031-03-09 03:12:40". */
static inline struct date_text date_text(uint64_t date)
{
    struct date_text made = {""};
    struct tm parts;
    tzset();
    if (localtime_r(&(time_t){(time_t)(date / NS_PER_SECOND)}, &parts))
        strftime(made.text, sizeof made.text, "%Y-%m-%d %H:%M:%S", &parts);
    return made;
}

#endif
