#include "profile/views/focus.h"
#include "profile/views/label.h"

#include <regex.h>

static bool is_code(const struct frame *frame)
{
    return frame->view.kind != PTAP_PROFILE_FRAME_THREAD;
}

/* A label also matches as it is shown where room is short, such as "std::map<>::find". */
static bool has_text(const struct frame *frame, const char *text)
{
    char abridged[LIMIT_LABEL];
    if (strcasestr(frame->view.label, text))
        return true;
    ptap_label_abridge(abridged, frame->view.label);
    return strcasestr(abridged, text) != NULL;
}

int ptap_focus_match(bool *matches, const struct frames *frames, const char *pattern,
                     struct ptap_error *error)
{
    bool found = false;
    for (uint32_t id = 0; id < frames_count(frames); id++)
        found |= matches[id] =
            is_code(frame_at(frames, id)) && has_text(frame_at(frames, id), pattern);
    if (found)
        return 0;

    regex_t expression;
    const int code = regcomp(&expression, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (code != 0) {
        char cause[80];
        regerror(code, &expression, cause, sizeof cause);
        return fail_invalid(error,
                            "no function has \"%.100s\" in its name, and that is no regular "
                            "expression: %s",
                            pattern, cause);
    }
    for (uint32_t id = 0; id < frames_count(frames); id++)
        matches[id] = is_code(frame_at(frames, id)) &&
                      regexec(&expression, frame_at(frames, id)->view.label, 0, NULL, 0) == 0;
    regfree(&expression);
    return 0;
}

int ptap_focus_match_function(bool *matches, const struct frames *frames,
                              const struct ptap_profile_style *style, struct ptap_error *error)
{
    const char *pattern = style->function;
    for (uint32_t id = 0; id < frames_count(frames); id++) {
        const struct frame *frame = frame_at(frames, id);
        const uint32_t function = frame->key.function;
        matches[id] =
            is_code(frame) &&
            (strcmp(frame->view.name, pattern) == 0 || strcmp(frame->view.label, pattern) == 0 ||
             (function != NO_ROW &&
              (strcmp(frames->labels.items[function], pattern) == 0 ||
               strcmp(frames->model->functions.items[function].symbol, pattern) == 0)));
    }
    if (*pattern && !(style->flags & PTAP_STYLE_EVERY_MATCH) &&
        memchr(matches, true, frames_count(frames)))
        return 0;
    const int result = ptap_focus_match(matches, frames, pattern, error);
    if (result < 0 || memchr(matches, true, frames_count(frames)))
        return result;
    return fail(error, ENOENT, PTAP_REASON_NO_SAMPLES,
                "no function with samples has \"%.100s\" in its name; one that was inlined counts "
                "as a part of its caller",
                pattern);
}
