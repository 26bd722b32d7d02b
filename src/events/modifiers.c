/* The letters after an event or a group. */
#include "events/parser.h"

#include <ctype.h>

enum { MOST_PRECISE = 3 };

static const char known_letters[] = "ukhIGHpPSDWe";

char ptap_modifier_spelling(char letter)
{
    /* Only h and H, and p and P, differ by their case. */
    const int spellings[] = {letter, tolower((unsigned char)letter),
                             toupper((unsigned char)letter)};
    for (size_t i = 0; letter && i < COUNT_OF(spellings); i++)
        if (strchr(known_letters, spellings[i]))
            return (char)spellings[i];
    return '\0';
}

bool ptap_modifiers_are_valid(struct text_span letters)
{
    for (size_t i = 0; i < letters.length; i++)
        if (!ptap_modifier_spelling(letters.start[i]))
            return false;
    return letters.length > 0;
}

/* The first of u, k and h excludes the other levels, and each further one brings its own back. */
static void include_level(struct event_entry *entry, char letter)
{
    struct perf_event_attr *attr = &entry->attr.attr;
    if (!(entry->spec.flags & PTAP_SPEC_LEVELS_CHOSEN))
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
    entry->spec.flags |= PTAP_SPEC_LEVELS_CHOSEN;
    attr->exclude_user &= letter != 'u';
    attr->exclude_kernel &= letter != 'k';
    attr->exclude_hv &= letter != 'h';
}

/* Likewise for G and H. */
static void include_side(struct event_entry *entry, char letter)
{
    struct perf_event_attr *attr = &entry->attr.attr;
    if (!entry->has_side)
        attr->exclude_guest = attr->exclude_host = 1;
    entry->has_side = true;
    attr->exclude_guest &= letter != 'G';
    attr->exclude_host &= letter != 'H';
}

/* False if it asks for more precision than there is. */
static bool apply(struct event_entry *entry, char letter, bool is_leader)
{
    struct perf_event_attr *attr = &entry->attr.attr;
    switch (letter) {
    case 'u':
    case 'k':
    case 'h':
        include_level(entry, letter);
        break;
    case 'G':
    case 'H':
        include_side(entry, letter);
        break;
    case 'I':
        attr->exclude_idle = 1;
        break;
    case 'p':
        return attr->precise_ip++ < MOST_PRECISE;
    case 'P':
        entry->spec.flags |= PTAP_SPEC_BEST_PRECISION;
        break;
    case 'S':
        entry->spec.flags |= PTAP_SPEC_LEADER_SAMPLES;
        break;
    case 'W':
        entry->spec.flags |= PTAP_SPEC_WEAK_GROUP;
        break;
    case 'D': /* The kernel takes this and the next from a leader alone. */
        attr->pinned |= is_leader;
        break;
    default:
        attr->exclusive |= is_leader;
    }
    return true;
}

int ptap_modifiers_apply(struct parser *parser, struct text_span letters, size_t first)
{
    const struct ptap_events *events = parser->events;
    char seen[sizeof known_letters] = "";
    for (const char *at = letters.start; letters.length-- > 0; at++) {
        const char letter = ptap_modifier_spelling(*at);
        if (*at == 'b' || *at == 'R')
            return fail_syntax(&parser->scanner, at, "perf's modifier '%c' (%s) is not supported",
                               *at, *at == 'b' ? "counting through BPF" : "retirement latency");
        if (!letter)
            return fail_syntax(
                &parser->scanner, at,
                "unknown modifier '%c'; there are u, k, h, I, G, H, p, P, S, D, W and e", *at);
        if (strchr(seen, letter))
            return fail_syntax(&parser->scanner, at, "the modifier '%c' is given twice", letter);
        if (letter != 'p')
            seen[strlen(seen)] = letter;
        for (size_t i = first; i < events->entries.count; i++)
            if (!apply(events->entries.items[i], letter,
                       events->entries.items[i]->spec.leader == i))
                return fail_syntax(&parser->scanner, at,
                                   "ppp is the most precise; P takes the best that there is");
    }
    return 0;
}
