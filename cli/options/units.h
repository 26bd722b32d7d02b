/* Numbers as people type them. Each of these parsers fills a uint64_t. */
#ifndef CLI_OPTIONS_UNITS_H
#define CLI_OPTIONS_UNITS_H

#include "options/options.h"

option_parser parse_number;       /* 0, 4000, 4,000, 0x10, 4k or 1.5M, where k is 1000. */
option_parser parse_count;        /* The same, but not 0. */
option_parser parse_frequency;    /* The same, with or without Hz. */
option_parser parse_size;         /* Bytes: 65536, 64k, 64 KB or 64KiB, where k is 1024. Not 0. */
option_parser parse_seconds;      /* To nanoseconds: 1.5, 200ms or 2min. */
option_parser parse_milliseconds; /* The same, where a bare number is milliseconds. */

enum { ONE_PERCENT = 10000, HUNDRED_PERCENT = 100 * ONE_PERCENT };
option_parser parse_percent; /* To millionths: 10%, 2.5% or 10. */

#endif
