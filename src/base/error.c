#include "base/error.h"

#include <perftap/text.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void fill_error(struct ptap_error *error, int code, enum ptap_reason reason,
                       const char *text)
{
    error->code = -code;
    error->reason = reason;
    ptap_text_escape(error->message, sizeof error->message, text, strlen(text), 0);
}

void ptap_error_set(struct ptap_error *error, int code, enum ptap_reason reason, uint64_t offset,
                    const char *format, ...)
{
    if (!error)
        return;
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fill_error(error, code, reason, text);
    error->offset = offset;
}

int ptap_error_set_errno(struct ptap_error *error, const char *format, ...)
{
    const int code = errno;
    if (!error)
        return code;
    enum { ROOM_FOR_CAUSE = 64 };
    char what[sizeof error->message - ROOM_FOR_CAUSE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    ptap_error_set(error, code, code == ENOMEM ? PTAP_REASON_NO_MEMORY : PTAP_REASON_SYSTEM, 0,
                   "%s: %s", what, strerror(code));
    return code;
}
