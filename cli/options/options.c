#include "options/options.h"
#include "options/habits.h"
#include "print/message.h"
#include "print/output.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_OPTIONS = 96,
    FIRST_ROW_CODE = 256, /* What getopt_long() returns for a long option, less its row. */
    OPERAND_CODE = 1,     /* And for an operand, when its letters start with "-". */
    HELP_COLUMN = 28,
    LINE_WIDTH = 80,
};

static const struct option_row help_row = {"help", 'h', .help = "Show this help"};

/* All of a command's groups, in the form that getopt_long() takes. */
struct getopt_table {
    const struct option_row *rows[MOST_OPTIONS];
    void *settings[MOST_OPTIONS];
    struct option long_options[MOST_OPTIONS + 1];
    char letters[2 * (size_t)MOST_OPTIONS + sizeof "+:"];
    size_t count;
};

static void add_row(struct getopt_table *table, const struct option_row *row, void *settings)
{
    const size_t index = table->count++;
    table->rows[index] = row;
    table->settings[index] = settings;
    table->long_options[index] =
        (struct option){row->name, row->argument ? required_argument : no_argument, NULL,
                        FIRST_ROW_CODE + (int)index};
    char *end = strchr(table->letters, '\0');
    if (row->letter) {
        end[0] = row->letter;
        end[1] = row->argument ? ':' : '\0';
    }
}

static void print_row(const struct option_row *row)
{
    int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
    column +=
        printf("--%s%s%s", row->name, row->argument ? " " : "", row->argument ? row->argument : "");
    bool new_line = column + 2 > HELP_COLUMN;
    for (const char *word = row->help; *word; word += strspn(word, " "), new_line = false) {
        const int length = (int)strcspn(word, " ");
        if (new_line || column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_help(const struct syntax *syntax, const struct option_group *groups, size_t count)
{
    printf("Usage: perftap %s %s\n\n%s", syntax->name, syntax->usage, syntax->description);
    for (size_t i = 0; i < count; i++) {
        if (groups[i].title)
            printf("\n%s:\n", groups[i].title);
        for (const struct option_row *row = groups[i].rows; row->name; row++)
            print_row(row);
    }
    print_row(&help_row);
    printf("\nExamples:\n%s", syntax->examples);
}

/* Returns `table->count` if no row has this code. */
static size_t find_row(const struct getopt_table *table, int code)
{
    if (code >= FIRST_ROW_CODE)
        return (size_t)(code - FIRST_ROW_CODE);
    size_t index = 0;
    while (index < table->count && (code == 0 || table->rows[index]->letter != code))
        index++;
    return index;
}

/* As getopt_long(), but it takes --JSON for --json and --ring_size for --ring-size. */
static int next_option(const struct getopt_table *table, int argc, char **argv)
{
    const int code = getopt_long(argc, argv, table->letters, table->long_options, NULL);
    if (code != '?' || optopt != 0)
        return code;
    char *typed = argv[optind - 1] + strlen("--");
    const size_t length = strcspn(typed, "=");
    for (size_t i = 0; i < table->count; i++) {
        const char *name = table->rows[i]->name;
        if (strlen(name) == length && is_word(typed, length, name)) {
            memcpy(typed, name, length);
            optind--;
            return getopt_long(argc, argv, table->letters, table->long_options, NULL);
        }
    }
    return code;
}

static _Noreturn void refuse_unknown(const struct syntax *syntax, const struct getopt_table *table,
                                     const char *option, bool follows_operand)
{
    const char *advice = advice_for(syntax->name, option);
    if (follows_operand && syntax->operands == OPERANDS_ONE_OR_COMMAND && !advice)
        advice = "put -- before a command";
    if (advice)
        die_usage("there is no option %s; %s", option, advice);

    const char *start = option + strlen("--"), *meanings[2];
    size_t count = 0;
    for (size_t i = 0; option[1] == '-' && i < table->count && count < COUNT_OF(meanings); i++)
        if (strncmp(table->rows[i]->name, start, strlen(start)) == 0)
            meanings[count++] = table->rows[i]->name;
    if (count > 1)
        die_usage("%s could be --%s or --%s; write it out", option, meanings[0], meanings[1]);
    die_usage("there is no option %s", option);
}

static _Noreturn void refuse_option(const struct syntax *syntax, const struct getopt_table *table,
                                    int code, const char *word, bool follows_operand)
{
    const size_t index = find_row(table, optopt);
    if (index < table->count && code == ':')
        die_usage("--%s needs a value: %s", table->rows[index]->name, table->rows[index]->argument);
    if (index < table->count)
        die_usage("--%s takes no value", table->rows[index]->name);
    char option[LINE_WIDTH] = {'-', (char)optopt};
    if (!optopt)
        snprintf(option, sizeof option, "%.*s", (int)strcspn(word, "="), word);
    refuse_unknown(syntax, table, option, follows_operand);
}

static void take_operand(const struct syntax *syntax, struct arguments *arguments, const char *word)
{
    const bool takes_more =
        syntax->operands == OPERANDS_MANY ||
        (syntax->operands == OPERANDS_ONE_OR_COMMAND && access(word, F_OK) == 0 &&
         arguments->operand && access(arguments->operand, F_OK) == 0);
    if (syntax->operands == OPERANDS_NONE || (arguments->operand && !takes_more))
        die_usage("'%s' is one argument too many%s", word,
                  syntax->operands == OPERANDS_ONE_OR_COMMAND ? "; put -- before a command" : "");
    arguments->operands[arguments->operand_count++] = word;
    arguments->operand = arguments->operands[0];
}

static void take_option(const struct getopt_table *table, size_t index)
{
    const struct option_row *row = table->rows[index];
    const char *expected = row->parse(optarg, (char *)table->settings[index] + row->offset);
    if (expected)
        die_usage("--%s cannot be '%s': expected %s", row->name, optarg, expected);
}

/* Reads ahead, because the status for wrong usage depends on whether there is a COMMAND. */
static char **find_command(const struct syntax *syntax, const struct getopt_table *table, int argc,
                           char **argv)
{
    if (syntax->operands != OPERANDS_COMMAND && syntax->operands != OPERANDS_ONE_OR_COMMAND)
        return NULL;
    while (next_option(table, argc, argv) != -1)
        ;
    char **command = optind < argc ? argv + optind : NULL;
    optind = 0;
    return command;
}

struct arguments parse_options(const struct syntax *syntax, const struct option_group *groups,
                               size_t group_count, int argc, char **argv)
{
    struct getopt_table table = {
        .letters = {syntax->operands == OPERANDS_COMMAND ? '+' : '-', ':'}};
    add_row(&table, &help_row, NULL);
    for (size_t i = 0; i < group_count; i++)
        for (const struct option_row *row = groups[i].rows; row->name; row++)
            add_row(&table, row, groups[i].settings);

    static const char **operands;
    free(operands);
    operands = allocated(calloc((size_t)argc + 1, sizeof *operands));
    struct arguments arguments = {.operands = operands,
                                  .command = find_command(syntax, &table, argc, argv)};
    set_invocation(syntax->name, arguments.command != NULL);
    for (int code; (code = next_option(&table, argc, argv)) != -1;) {
        const size_t index = find_row(&table, code);
        if (code == OPERAND_CODE) {
            take_operand(syntax, &arguments, optarg);
        } else if (index == table.count) {
            refuse_option(syntax, &table, code, argv[optind - 1], arguments.operand != NULL);
        } else if (table.rows[index] == &help_row) {
            print_help(syntax, groups, group_count);
            exit(close_output(stdout, NULL));
        } else {
            take_option(&table, index);
        }
    }
    for (; !arguments.command && optind < argc; optind++)
        take_operand(syntax, &arguments, argv[optind]);
    return arguments;
}

const char *parse_flag(const char *text, void *value)
{
    (void)text;
    *(bool *)value = true;
    return NULL;
}

const char *parse_nothing(const char *text, void *value)
{
    (void)text, (void)value;
    return NULL;
}

const char *parse_text(const char *text, void *value)
{
    *(const char **)value = text;
    return NULL;
}

static int folded(char character)
{
    return character == '-' ? '_' : tolower((unsigned char)character);
}

bool is_word(const char *text, size_t size, const char *word)
{
    const char *end = text + size;
    while (text < end && isspace((unsigned char)*text))
        text++;
    for (; text < end && *word && folded(*text) == folded(*word); word++)
        text++;
    while (text < end && isspace((unsigned char)*text))
        text++;
    return text == end && !*word;
}
