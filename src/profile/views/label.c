#include "profile/views/label.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CUT_MARK ".."
enum { CUT_COLUMNS = sizeof CUT_MARK - 1, SHORTEST_CUT_NAME = 6 };

const char *ptap_label_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

const char *ptap_label_module(const char *path)
{
    return strcmp(path, "[kernel.kallsyms]") == 0 ? "[kernel]" : ptap_label_base_name(path);
}

/* True for the '<' of `vector<int>`, but not of `operator<` or of Rust's `<T as Trait>::name`. */
static bool opens_arguments(const char *label, const char *at)
{
    static const char keyword[] = "operator";
    const size_t before = (size_t)(at - label), length = sizeof keyword - 1;
    if (*at != '<' || before == 0 || !(isalnum((unsigned char)at[-1]) || at[-1] == '_'))
        return false;
    return before < length || memcmp(at - length, keyword, length) != 0;
}

/* Returns the '>' that matches the '<' at `at`, or the end of the text. */
static const char *end_of_arguments(const char *at)
{
    for (size_t depth = 0; *at; at++) {
        depth += *at == '<';
        if (*at == '>' && at[-1] != '-' && --depth == 0)
            break;
    }
    return at;
}

/* Gets the middle of a JVM's "void java.util.List.add(int)", or returns NULL. */
static const char *method_in(const char *label, size_t *length)
{
    const char *name = label + strcspn(label, " (:<");
    if (*name++ != ' ')
        return NULL;
    *length = strcspn(name, " (:");
    return name[*length] == '(' && memchr(name, '.', *length) && strchr(name, ')') ? name : NULL;
}

void ptap_label_abridge(char abridged[LIMIT_LABEL], const char *label)
{
    size_t length;
    const char *method = method_in(label, &length);
    if (method) {
        snprintf(abridged, LIMIT_LABEL, "%.*s%s", (int)length, method, strchr(method, ')') + 1);
        return;
    }
    for (const char *at = label; *at;) {
        *abridged++ = *at;
        at = opens_arguments(label, at) ? end_of_arguments(at) : at + 1;
    }
    *abridged = '\0';
}

/* wcwidth() would need the host program's locale. From U+3000 on, most characters are wide. */
static size_t columns_of_byte(char byte)
{
    const unsigned char value = (unsigned char)byte;
    return (value & 0xc0) == 0x80 ? 0 : value >= 0xe3 ? 2 : 1;
}

size_t ptap_label_columns(const char *text)
{
    size_t columns = 0;
    for (; *text; text++)
        columns += columns_of_byte(*text);
    return columns;
}

void ptap_label_cut(char fitted[LIMIT_LABEL], const char *text, size_t columns)
{
    memmove(fitted, text, strlen(text) + 1);
    if (ptap_label_columns(fitted) <= columns)
        return;
    size_t used = CUT_COLUMNS;
    while ((used += columns_of_byte(*fitted)) <= columns)
        fitted++;
    memcpy(fitted, CUT_MARK, sizeof CUT_MARK);
}

/* Returns the "+0x1c", " (lexer.c:88)" or " [lexer.c]" at the end of a label, or else its end. */
static const char *place_in(const char *label)
{
    const char *plus = strrchr(label, '+'), *space = strrchr(label, ' ');
    if (plus && strncmp(plus, "+0x", 3) == 0 && (!space || space < plus))
        return plus;
    return space && (space[1] == '[' || (space[1] == '(' && strchr(space, ':')))
               ? space
               : strchr(label, '\0');
}

/* Dots divide the scopes of Go and Java, but not those of "libc.so.6" or "parse.isra.0". */
static bool has_dotted_scopes(const char *name)
{
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
        if (isdigit((unsigned char)dot[1]) || strcmp(dot, ".so") == 0 || strcmp(dot, ".cold") == 0)
            return false;
    return true;
}

/* Returns what follows the outermost scope, or NULL. The last word of a closure or of Go's assembly
 * says nothing alone. */
static const char *within_scope(const char *name, bool has_dots)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *at = name;
    if (strncmp(at, anonymous, sizeof anonymous - 1) == 0)
        at += sizeof anonymous - 1;
    else
        while (isalnum((unsigned char)*at) || (*at && strchr("_$-(*)<>", *at)))
            at++;
    const bool is_dotted = (*at == '.' || *at == '/') && has_dots;
    if (at == name || (!is_dotted && strncmp(at, "::", 2) != 0) ||
        (*name != '(' && memchr(name, '(', (size_t)(at - name))))
        return NULL;
    at += is_dotted ? 1 : 2;
    const bool is_bare = *at == '{' || strncmp(at, "abi0", 4) == 0 ||
                         (strncmp(at, "func", 4) == 0 && isdigit((unsigned char)at[4]));
    return *at && !is_bare ? at : NULL;
}

static void fit_name(char fitted[LIMIT_LABEL], const char *name, size_t columns)
{
    const bool has_dots = has_dotted_scopes(name);
    const char *rest = name;
    size_t needed = ptap_label_columns(name);
    const bool is_long = needed > columns;
    for (const char *inner; is_long && (inner = within_scope(rest, has_dots));) {
        needed -= (size_t)(inner - rest); /* A scope is ASCII. */
        rest = inner;
        if (CUT_COLUMNS + needed <= columns) {
            snprintf(fitted, LIMIT_LABEL, CUT_MARK "%s", rest);
            return;
        }
    }
    ptap_label_cut(fitted, rest, columns);
}

void ptap_label_fit(char fitted[LIMIT_LABEL], const char *label, size_t columns)
{
    if (ptap_label_columns(label) <= columns) {
        ptap_label_cut(fitted, label, columns);
        return;
    }
    char name[LIMIT_LABEL];
    ptap_label_abridge(name, label);
    const char *place = place_in(label);
    const size_t size = strlen(name), place_size = strlen(place);
    const bool keeps_place = place_size <= size && strcmp(name + size - place_size, place) == 0 &&
                             ptap_label_columns(place) + SHORTEST_CUT_NAME <= columns;
    if (!keeps_place)
        place = "";
    name[size - strlen(place)] = '\0';
    fit_name(fitted, name, columns - ptap_label_columns(place));
    const size_t used = strlen(fitted);
    snprintf(fitted + used, LIMIT_LABEL - used, "%s", place);
}

void ptap_label_fit_module(char fitted[LIMIT_LABEL], const char *module, size_t columns)
{
    const bool is_long = ptap_label_columns(module) > columns;
    const char *start = module, *base = ptap_label_base_name(module);
    while (is_long && start < base &&
           (start == module || *start != '/' || CUT_COLUMNS + ptap_label_columns(start) > columns))
        start++;
    snprintf(fitted, LIMIT_LABEL, "%s%s", start > module && start < base ? CUT_MARK : "", start);
    char *version = strstr(fitted, ".so.");
    if (version && ptap_label_columns(fitted) > columns)
        version[strlen(".so")] = '\0';
    ptap_label_cut(fitted, fitted, columns);
}

struct number_text ptap_label_number(uint64_t number)
{
    struct number_text digits, grouped = {0};
    const int count = snprintf(digits.text, sizeof digits.text, "%" PRIu64, number);
    char *end = grouped.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits.text[i];
    }
    return grouped;
}

struct number_text ptap_label_count(uint64_t count)
{
    enum { MILLION = 1000000 };
    if (count < MILLION)
        return ptap_label_number(count);
    const char *prefix = "MGTPE";
    uint64_t tenths = (count / (MILLION / 100) + 5) / 10;
    for (; tenths >= 10000; prefix++)
        tenths = (tenths + 500) / 1000;
    struct number_text written;
    snprintf(written.text, sizeof written.text, "%u.%u%c", (unsigned)tenths / 10,
             (unsigned)tenths % 10, *prefix);
    return written;
}

/* In whole numbers, since the host program's locale may have another decimal point. */
struct number_text ptap_label_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    enum { LAST_POWER = 9 };
    unsigned power = 0; /* Of ten, which the last digit stands for. */
    uint64_t digits = nanoseconds;
    for (uint64_t scale = 10; digits >= 1000 && power < LAST_POWER; scale *= 10, power++)
        digits = nanoseconds / scale + (nanoseconds % scale >= scale / 2);
    const unsigned unit = (power + 2) / 3, decimals = 3 * unit - power;
    const unsigned divisor = decimals == 2 ? 100 : decimals == 1 ? 10 : 1;
    struct number_text written = ptap_label_number(digits / divisor);
    char *end = strchr(written.text, '\0');
    if (decimals > 0)
        end += snprintf(end, sizeof ".00", ".%0*u", (int)decimals, (unsigned)(digits % divisor));
    if (nanoseconds > 0)
        snprintf(end, sizeof " ns", " %s", units[unit]);
    return written;
}
