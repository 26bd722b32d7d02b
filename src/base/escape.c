#include <perftap/text.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Returns the length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const uint8_t *text, size_t size, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = text[0];
    *character = lead;
    if (lead < 0x80)
        return 1;
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || length > size)
        return 0;
    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = value >= 0xd800 && value <= 0xdfff;
    *character = value;
    return value < smallest[length] || value > 0x10ffff || surrogate ? 0 : length;
}

static bool is_safe(uint32_t character, uint32_t flags)
{
    if (character < 0x20)
        return character != 0 && (flags & PTAP_ESCAPE_KEEP_CONTROLS);
    const bool control = character >= 0x7f && character <= 0x9f;
    const bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                          (character >= 0x2066 && character <= 0x2069);
    const bool barred_from_xml = character == 0xfffe || character == 0xffff;
    return !control && !reorders && !barred_from_xml;
}

size_t ptap_text_escape(char *buffer, size_t capacity, const char *text, size_t size,
                        uint32_t flags)
{
    /* Most text is printable ASCII throughout. */
    size_t at = 0;
    for (; at < size && at + 1 < capacity && text[at] >= ' ' && text[at] <= '~'; at++)
        buffer[at] = text[at];
    size_t needed = at, written = at;
    while (at < size) {
        char escape[sizeof "\\xff"];
        uint32_t character;
        const char *piece = text + at;
        size_t length = decode((const uint8_t *)piece, size - at, &character);
        if (length > 0 && is_safe(character, flags)) {
            at += length;
        } else {
            length = (size_t)snprintf(escape, sizeof escape, "\\x%02x", (uint8_t)text[at++]);
            piece = escape;
        }
        needed += length;
        if (needed < capacity) {
            memcpy(buffer + written, piece, length);
            written = needed;
        }
    }
    if (capacity > 0)
        buffer[written] = '\0';
    return needed;
}
