#include "profile/views/focus.h"
#include "profile/views/label.h"

#include <regex.h>

static bool is_code(const struct frame *frame)
{
    return frame->view.kind != PTAP_PROFILE_FRAME_THREAD;
}

/* Copies a pattern without the spaces around it, which come with pasting. */
static void trim(char trimmed[LIMIT_LABEL], const char *pattern)
{
    static const char spaces[] = " \t\r\n";
    snprintf(trimmed, LIMIT_LABEL, "%s", pattern + strspn(pattern, spaces));
    for (size_t size = strlen(trimmed); size > 0 && strchr(spaces, trimmed[size - 1]);)
        trimmed[--size] = '\0';
}

/* Whether a label has the pieces of `text` in their order. ".." divides them, as in a cut label. */
static bool has_pieces(const char *label, const char *text)
{
    char piece[LIMIT_LABEL];
    for (const char *cut; label && (cut = strstr(text, "..")); text = cut + strspn(cut, ".")) {
        *(char *)mempcpy(piece, text, (size_t)(cut - text)) = '\0';
        if ((label = strcasestr(label, piece)))
            label += strlen(piece);
    }
    return label && strcasestr(label, text);
}

/* A label also matches as it is shown where room is short, such as "..map<>::find". */
static bool has_text(const struct frame *frame, const char *text)
{
    char abridged[LIMIT_LABEL];
    if (has_pieces(frame->view.label, text))
        return true;
    ptap_label_abridge(abridged, frame->view.label);
    return has_pieces(abridged, text);
}

/* The name of a library may lack its version, or also its ".so". */
static bool is_in_module(const struct frame *frame, const char *text)
{
    const char *name = ptap_label_module(frame->view.module);
    const size_t size = strlen(text);
    return size > 0 && strncasecmp(name, text, size) == 0 &&
           (!name[size] || (name[size] == '.' && strstr(name, ".so")));
}

/* Code without a name has its module's in its label, but is only a part of that module. */
static bool is_only_of_module(const struct frame *frame, const char *text)
{
    const char *name = ptap_label_module(frame->view.module), *label = frame->view.label;
    return *name && strncmp(label, name, strlen(name)) == 0 && label[strlen(name)] == '+' &&
           strcasestr(name, text);
}

int ptap_focus_match(bool *matches, const struct frames *frames, const char *pattern,
                     struct ptap_error *error)
{
    char text[LIMIT_LABEL];
    trim(text, pattern);
    bool found = false;
    for (uint32_t id = 0; id < frames_count(frames); id++) {
        const struct frame *frame = frame_at(frames, id);
        found |= matches[id] =
            is_code(frame) && (is_in_module(frame, text) ||
                               (has_text(frame, text) && !is_only_of_module(frame, text)));
    }
    if (found)
        return 0;
    for (uint32_t id = 0; id < frames_count(frames); id++)
        found |= matches[id] =
            is_code(frame_at(frames, id)) &&
            strcasestr(ptap_label_module(frame_at(frames, id)->view.module), text);
    /* As an expression, "[cut short]" would match nearly every name. */
    if (found || (text[0] == '[' && !strpbrk(text, "^$|*+?")))
        return 0;

    regex_t expression;
    const int code = regcomp(&expression, text, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (code != 0) {
        char cause[80];
        regerror(code, &expression, cause, sizeof cause);
        return fail_invalid(error,
                            "no function has \"%.100s\" in its name, and that is no regular "
                            "expression: %s",
                            text, cause);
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
    char pattern[LIMIT_LABEL];
    trim(pattern, style->function);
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
