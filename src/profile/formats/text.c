#include "profile/formats/text.h"

enum { MOST_SNIPPET_BYTES = 1 << 20, MOST_SNIPPETS = 1 << 20 };

void ptap_snippet_keep(struct snippets *snippets, size_t number, struct buffer *text, size_t start)
{
    if (number >= MOST_SNIPPETS || text->failed)
        return;
    if (snippets->text.count > MOST_SNIPPET_BYTES)
        snippets->text.count = snippets->places.count = 0;
    while (!text->failed && snippets->places.count <= number)
        text->failed = !array_push(&snippets->places, (struct snippet){0});
    const struct snippet place = {(uint32_t)snippets->text.count, (uint32_t)(text->count - start)};
    put_bytes(&snippets->text, text->items + start, place.size);
    if (!(text->failed |= snippets->text.failed))
        snippets->places.items[number] = place;
}

void ptap_snippets_free(struct snippets *snippets)
{
    free(snippets->places.items);
    free(snippets->text.items);
}
