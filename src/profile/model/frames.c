#include "profile/model/frames.h"
#include "base/limits.h"

#include <stdarg.h>

int ptap_frames_keep(struct frames *frames, const char **kept, const char *text,
                     struct ptap_error *error)
{
    char escaped[LIMIT_LABEL];
    ptap_text_escape(escaped, sizeof escaped, text, strnlen(text, sizeof escaped), 0);
    const int id = ptap_intern(&frames->strings, escaped, strlen(escaped) + 1, error);
    if (id < 0)
        return id;
    *kept = frames->strings.list.items[id].bytes;
    return 0;
}

int ptap_frames_format(struct frames *frames, const char **kept, struct ptap_error *error,
                       const char *format, ...)
{
    char text[LIMIT_LABEL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return ptap_frames_keep(frames, kept, text, error);
}

int ptap_frames_add(struct frames *frames, struct frame frame, struct ptap_error *error)
{
    static const char none[] = "";
    const char **optional[] = {&frame.view.module, &frame.view.file, &frame.build_id};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (!*optional[i])
            *optional[i] = none;
    if (!frame.view.label)
        frame.view.label = frame.view.name;
    frame.label_size = strlen(frame.view.label);
    return ptap_intern(&frames->frames, &frame, sizeof frame, error);
}

void ptap_frames_free(struct frames *frames)
{
    ptap_intern_free(&frames->strings);
    ptap_intern_free(&frames->frames);
}
