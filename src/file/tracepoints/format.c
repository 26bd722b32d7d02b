#include "file/tracepoints/format.h"
#include "base/limits.h"

#define WORD "[[:alnum:]_]+"
#define NUMBER "[0-9]{1,9}"

enum { LONGEST_LINE = 512, LINES_OF_START = 3 };

bool ptap_format_filter_open(struct format_filter *filter)
{
    static const char start[] = "^name: " WORD "\nID: " NUMBER "\nformat:\n$";
    static const char field[] = "^\tfield: *" WORD "([ *]+" WORD ")+ *(\\[[0-9 ]*]( *" WORD ")?)?;"
                                "\toffset:" NUMBER ";\tsize:" NUMBER ";(\tsigned:[01];)?\n$";
    if (regcomp(&filter->start, start, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    if (regcomp(&filter->field, field, REG_EXTENDED | REG_NOSUB) == 0)
        return true;
    regfree(&filter->start);
    return false;
}

void ptap_format_filter_close(struct format_filter *filter)
{
    regfree(&filter->start);
    regfree(&filter->field);
}

/* Moves `text` past some lines, and gives them, or "?" unless they are short and in ASCII. */
static void take_lines(const char **text, const char *end, int count, char lines[LONGEST_LINE])
{
    size_t size = 0;
    bool usable = true;
    for (; *text < end && count > 0; ++*text) {
        const unsigned char byte = (unsigned char)**text;
        usable &= size + 1 < LONGEST_LINE && byte > 0 && byte <= '~';
        count -= byte == '\n';
        if (usable)
            lines[size++] = (char)byte;
    }
    lines[size] = '\0';
    if (!usable)
        memcpy(lines, "?", sizeof "?");
}

/* Blanks the C in a declaration that the layout does not depend on. */
static void simplify(char *line)
{
    for (char *start = line, *end;
         (start = strstr(start, "__attribute__((")) && (end = strstr(start, "))"));)
        memset(start, ' ', (size_t)(end - start) + strspn(end, ")"));
    char *open = strchr(line, '['), *close = open ? strrchr(open, ']') : NULL;
    if (close && open + 1 + strspn(open + 1, "0123456789") != close)
        memset(open + 1, ' ', (size_t)(close - open - 1));
}

static void put_text(struct buffer *buffer, const char *text)
{
    put_bytes(buffer, text, strlen(text));
}

bool ptap_format_filter_put(const struct format_filter *filter, const char *text, size_t size,
                            struct buffer *safe)
{
    const char *end = text + MIN(size, LIMIT_FORMAT_SIZE);
    char line[LONGEST_LINE];
    take_lines(&text, end, LINES_OF_START, line);
    if (regexec(&filter->start, line, 0, NULL, 0) != 0)
        return true;
    put_text(safe, line);
    /* The common fields and the tracepoint's own, each up to an empty line. */
    for (int list = 0; list < 2; list++) {
        while (take_lines(&text, end, 1, line), *line && *line != '\n') {
            simplify(line);
            if (regexec(&filter->field, line, 0, NULL, 0) == 0)
                put_text(safe, line);
        }
        put_text(safe, "\n");
    }
    put_text(safe, "print fmt: \"\"\n");
    put_bytes(safe, NULL, 1);
    return text < end || size <= LIMIT_FORMAT_SIZE;
}
