/* A command's options as tables, from which both the parsing and the --help come. */
#ifndef CLI_OPTIONS_OPTIONS_H
#define CLI_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof *(fixed_array))

/* Stores what `text` means in `value` and returns NULL, or returns what was expected instead. */
typedef const char *option_parser(const char *text, void *value);

struct option_row {
    const char *name; /* NULL ends a table. */
    char letter;
    const char *argument; /* Such as "FILE", or NULL if it takes none. */
    option_parser *parse;
    size_t offset; /* Of its value within the group's settings. */
    const char *help;
};

/* A table, which several commands may share, and the struct that it fills. */
struct option_group {
    const char *title;
    const struct option_row *rows;
    void *settings;
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_ONE,            /* One word at most, anywhere among the options. */
    OPERANDS_MANY,           /* Any number of them. */
    OPERANDS_COMMAND,        /* The first word that is no option starts a COMMAND. */
    OPERANDS_ONE_OR_COMMAND, /* One word, or the names of files, or a COMMAND after "--". */
};

struct syntax {
    const char *name;
    enum operands operands;
    const char *usage;       /* What follows "perftap NAME". */
    const char *description; /* Lines of up to 80 columns, each with its newline. */
    const char *examples;    /* Likewise, each indented by two spaces. */
};

struct arguments {
    const char *operand;   /* The first, or NULL. */
    const char **operands; /* All, up to a NULL. They last until the next parse_options(). */
    size_t operand_count;
    char **command; /* Ends in NULL, or is NULL. */
};

/* Exits after --help, and on wrong usage. */
struct arguments parse_options(const struct syntax *syntax, const struct option_group *groups,
                               size_t group_count, int argc, char **argv);

option_parser parse_flag;    /* bool */
option_parser parse_text;    /* const char * */
option_parser parse_nothing; /* For an option that asks for the default. */

/* Whether `size` bytes of `text` are `word`, but for letter case, outer spaces, and - for _. */
bool is_word(const char *text, size_t size, const char *word);

#endif
