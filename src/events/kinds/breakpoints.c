/* Hardware breakpoints and watchpoints: mem:ADDRESS[/LENGTH][:rwx]. */
#include "events/kinds/breakpoints.h"
#include "events/parser.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <sys/utsname.h>

enum { USUAL_LENGTH = 4, LONGEST_LENGTH = 8 };

#if defined(__x86_64__) || defined(__i386__)
static const bool is_x86 = true;
#else
static const bool is_x86 = false;
#endif

struct breakpoint {
    uint64_t address, length;
    uint32_t access;
    const char *address_at, *length_at, *access_at; /* The last two are NULL if not written. */
};

/* x86 wants the size of the kernel's long, whatever the program's is, and others an instruction's.
 */
static uint64_t execute_length(void)
{
    struct utsname system;
    const bool is_wide = sizeof(long) == 8 || (uname(&system) == 0 && strstr(system.machine, "64"));
    return is_x86 && is_wide ? LONGEST_LENGTH : USUAL_LENGTH;
}

static uint32_t parse_access(struct text_span letters)
{
    uint32_t access = 0;
    for (size_t i = 0; i < letters.length; i++) {
        const int letter = tolower((unsigned char)letters.start[i]);
        if (!strchr("rwx", letter))
            return 0;
        access |= letter == 'r'   ? HW_BREAKPOINT_R
                  : letter == 'w' ? HW_BREAKPOINT_W
                                  : HW_BREAKPOINT_X;
    }
    return access;
}

/* A slash may also start terms, and a colon modifiers, so each is read ahead. */
static int read_breakpoint(struct scanner *scanner, struct breakpoint *breakpoint)
{
    ptap_scanner_peek(scanner);
    *breakpoint = (struct breakpoint){.access = HW_BREAKPOINT_RW, .address_at = scanner->at};
    int result = ptap_scanner_number(scanner, &breakpoint->address);
    struct scanner ahead = *scanner;
    if (result >= 0 && ptap_scanner_accept(&ahead, '/') &&
        isdigit((unsigned char)ptap_scanner_peek(&ahead))) {
        breakpoint->length_at = ahead.at;
        result = ptap_scanner_number(&ahead, &breakpoint->length);
        *scanner = ahead;
    }
    ahead = *scanner;
    if (result >= 0 && ptap_scanner_accept(&ahead, ':')) {
        const struct text_span letters = ptap_scanner_span(&ahead);
        if (parse_access(letters)) {
            breakpoint->access = parse_access(letters);
            breakpoint->access_at = letters.start;
            *scanner = ahead;
        }
    }
    return result;
}

#define fail_rule(error, rule, ...) fail(error, EINVAL, PTAP_REASON_BREAKPOINT_##rule, __VA_ARGS__)

static int check_watch(const struct perf_event_attr *attr, struct ptap_error *error)
{
    const uint64_t address = attr->bp_addr, length = attr->bp_len;
    if (length == 0 || length > LONGEST_LENGTH || (length & (length - 1)) != 0)
        return fail_rule(error, LENGTH,
                         "the length of a watchpoint must be 1, 2, 4 or 8 bytes, not %" PRIu64,
                         length);
    if (address % length != 0)
        return fail_rule(error, ALIGNMENT,
                         "a watchpoint must be aligned to its length; watch %#" PRIx64
                         ", or fewer than %" PRIu64 " bytes",
                         address - address % length, length);
    if (is_x86 && attr->bp_type == HW_BREAKPOINT_R)
        return fail_rule(error, ACCESS, "x86 cannot watch reads alone; use rw");
    return 0;
}

int ptap_breakpoint_check(const struct perf_event_attr *attr, struct ptap_error *error)
{
    if (attr->bp_type && !(attr->bp_type & ~(uint32_t)HW_BREAKPOINT_RW))
        return check_watch(attr, error);
    if (attr->bp_type != HW_BREAKPOINT_X)
        return fail_rule(error, ACCESS,
                         "a breakpoint watches either execution or data; use x, w or rw");
    if (is_x86 && attr->bp_len != execute_length())
        return fail_rule(error, LENGTH,
                         "the length of an execute breakpoint is %" PRIu64 " here; leave it out",
                         execute_length());
    return 0;
}

static uint64_t default_length(const struct breakpoint *breakpoint)
{
    if (breakpoint->access & HW_BREAKPOINT_X)
        return execute_length();
    uint64_t length = USUAL_LENGTH;
    while (breakpoint->address % length != 0)
        length /= 2;
    return length;
}

/* The defaults break no rule, so the part at fault is one that was written. */
static int check_in_text(const struct scanner *scanner, const struct breakpoint *breakpoint,
                         const struct perf_event_attr *attr)
{
    struct ptap_error rule;
    if (ptap_breakpoint_check(attr, &rule) == 0)
        return 0;
    const char *where = rule.reason == PTAP_REASON_BREAKPOINT_LENGTH   ? breakpoint->length_at
                        : rule.reason == PTAP_REASON_BREAKPOINT_ACCESS ? breakpoint->access_at
                                                                       : breakpoint->address_at;
    return fail_in_text(scanner, where, EINVAL, rule.reason, "%s", rule.message);
}

static void format_name(char *name, size_t capacity, const struct breakpoint *breakpoint)
{
    char length[sizeof "/18446744073709551615"] = "";
    if (breakpoint->length_at)
        snprintf(length, sizeof length, "/%" PRIu64, breakpoint->length);
    const uint32_t access = breakpoint->access_at ? breakpoint->access : 0;
    snprintf(name, capacity, "mem:%#" PRIx64 "%s%s%s%s%s", breakpoint->address, length,
             access ? ":" : "", access & HW_BREAKPOINT_R ? "r" : "",
             access & HW_BREAKPOINT_W ? "w" : "", access & HW_BREAKPOINT_X ? "x" : "");
}

int ptap_resolve_breakpoint(struct parser *parser, const struct word *head)
{
    struct scanner *scanner = &parser->scanner;
    if (!ptap_span_is(span_of(head->text), "mem") || !ptap_scanner_accept(scanner, ':'))
        return 0;
    struct breakpoint breakpoint;
    int result = read_breakpoint(scanner, &breakpoint);
    if (result < 0)
        return result;
    if (!breakpoint.length_at)
        breakpoint.length = default_length(&breakpoint);

    char name[LIMIT_EVENT_WORD];
    format_name(name, sizeof name, &breakpoint);
    const struct event_entry model = {
        .spec.name = name,
        .attr.attr = {.type = PERF_TYPE_BREAKPOINT,
                      .bp_type = breakpoint.access,
                      .bp_addr = breakpoint.address,
                      .bp_len = breakpoint.length},
        .has_code = true,
    };
    if ((result = check_in_text(scanner, &breakpoint, &model.attr.attr)) < 0)
        return result;
    return (result = ptap_events_append(parser->events, &model, scanner->error)) < 0 ? result : 1;
}
