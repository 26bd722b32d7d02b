#include "print/message.h"

#include <perftap/text.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = 2048 };

static const char *command_name;
static bool launches_command, failure_was_told;

void set_invocation(const char *name, bool launches)
{
    command_name = name;
    launches_command = launches;
}

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments)
{
    char text[LONGEST_MESSAGE], escaped[LONGEST_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);
    ptap_text_escape(escaped, sizeof escaped, text, strlen(text), 0);
    fprintf(stderr, "perftap: %s\n", escaped);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void say_target_note(const struct ptap_error *note)
{
    const bool has_remedy = note->reason == PTAP_REASON_DESCENDANTS && note->code == 0;
    say("%s%s", note->message, has_remedy ? " (see --descendants)" : "");
}

int failure_status(void)
{
    return launches_command ? STATUS_OWN_FAILURE : STATUS_FAILURE;
}

int failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    failure_was_told = true;
    return failure_status();
}

bool has_failed(void)
{
    return failure_was_told;
}

int report_error(const struct ptap_error *error)
{
    return failure("%s", error->message);
}

void die_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'perftap %s%s--help'.\n", command_name ? command_name : "",
            command_name ? " " : "");
    exit(launches_command ? STATUS_OWN_FAILURE : STATUS_USAGE);
}

void *allocated(void *memory)
{
    if (!memory)
        exit(failure("out of memory"));
    return memory;
}
