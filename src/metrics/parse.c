/*
 * The grammar of metric text:
 *
 *   list    = item {("," | line end) item} [","]
 *   item    = set [":" modifiers] | [name "="] sum ["[" unit "]"]
 *   sum     = product {("+" | "-") product}
 *   product = factor {("*" | "/") factor}
 *   factor  = number | "-" factor | "(" sum ")" | ("min" | "max") "(" sum "," sum ")"
 *           | "elapsed" | metric [":" modifiers] | event | "'" event "'"
 */
#include "events/parser.h"
#include "metrics/builtin.h"
#include "metrics/metrics.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct metric_parser {
    struct ptap_metrics *metrics;
    struct scanner *scanner;
    size_t first_step; /* Of the metric at hand. */
    size_t depth;
    /* Within a built-in metric: where the caller named it, and what each event is given. */
    const char *named_at, *pmu;
    struct text_span modifiers;
};

/* A word that may name built-in metrics. */
struct builtin_use {
    struct text_span word, modifiers;
    struct builtin_choice choice;
};

static int parse_sum(struct metric_parser *parser);

static int add_step(struct metric_parser *parser, struct metric_step step)
{
    struct ptap_metrics *metrics = parser->metrics;
    if (metrics->steps.count - parser->first_step == LIMIT_METRIC_STEPS)
        return fail_limit(parser->scanner->error, "a metric has at most %d terms and operators",
                          LIMIT_METRIC_STEPS);
    return array_push(&metrics->steps, step) ? 0 : fail_memory(parser->scanner->error);
}

static const char *keep_text(struct ptap_metrics *metrics, struct text_span text)
{
    char *copy = ptap_arena_allocate(&metrics->texts, text.length + 1);
    if (copy)
        snprintf(copy, text.length + 1, "%.*s", SPAN_ARGUMENTS(text));
    return copy;
}

/* A '-' is part of a word unless a space or another kind of token is next to it. */
static struct text_span read_word(struct scanner *scanner)
{
    const char first = ptap_scanner_peek(scanner), *start = scanner->at;
    if (isalpha((unsigned char)first) || first == '_')
        while (isalnum((unsigned char)*scanner->at) || *scanner->at == '_' ||
               (*scanner->at && strchr("-.:", *scanner->at) &&
                (isalnum((unsigned char)scanner->at[1]) || scanner->at[1] == ':')))
            scanner->at++;
    return (struct text_span){start, (size_t)(scanner->at - start)};
}

static int add_input(struct metric_parser *parser, struct text_span event, const char *where)
{
    struct ptap_metrics *metrics = parser->metrics;
    const bool has_pmu = parser->pmu && parser->pmu[0];
    char text[LIMIT_EVENT_VALUE + 1];
    if (event.length + parser->modifiers.length > LIMIT_EVENT_VALUE - 2 * LIMIT_EVENT_WORD)
        return fail_limit(parser->scanner->error, "an event of a metric is too long");
    snprintf(text, sizeof text, "%s%s%.*s%s%s%.*s", has_pmu ? parser->pmu : "", has_pmu ? "/" : "",
             SPAN_ARGUMENTS(event), has_pmu ? "/" : "", parser->modifiers.length ? ":" : "",
             SPAN_ARGUMENTS(parser->modifiers));
    const struct metric_input input = {keep_text(metrics, span_of(text)),
                                       parser->named_at ? parser->named_at : where};
    if (!input.text || !array_push(&metrics->inputs, input))
        return fail_memory(parser->scanner->error);
    return add_step(parser, (struct metric_step){METRIC_INPUT, metrics->inputs.count - 1});
}

static int parse_number(struct metric_parser *parser)
{
    struct scanner *scanner = parser->scanner;
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_memory(scanner->error);
    char *end;
    const double number = strtod_l(scanner->at, &end, plain);
    freelocale(plain);
    if (end == scanner->at || !isfinite(number) || isalpha((unsigned char)*end))
        return fail_syntax(scanner, scanner->at, "expected a number, such as 100, 0.5 or 1e9");
    if (end[0] == ',' && isdigit((unsigned char)end[1]))
        return fail_syntax(scanner, end,
                           "this comma could be part of a number; write 1000 or 0.5, or put a "
                           "space after the comma");
    scanner->at = end;
    return add_step(parser, (struct metric_step){METRIC_NUMBER, .number = number});
}

static int choose_builtin(struct builtin_use *use, const struct scanner *scanner,
                          struct text_span word)
{
    const char *colon = memchr(word.start, ':', word.length), *end = word.start + word.length;
    const struct text_span name = {word.start, (size_t)((colon ? colon : end) - word.start)};
    use->word = word;
    use->modifiers =
        (struct text_span){colon ? colon + 1 : end, colon ? (size_t)(end - colon - 1) : 0};
    return ptap_scanner_locate(scanner, word.start,
                               ptap_builtin_choose(&use->choice, name, scanner->error));
}

/* NOLINTBEGIN(misc-no-recursion): the depth stops at LIMIT_METRIC_DEPTH. */
static int parse_builtin(struct metric_parser *parser, const struct builtin_use *use,
                         const struct builtin_metric *builtin)
{
    struct scanner scanner = {builtin->expression, builtin->expression, parser->scanner->error};
    struct metric_parser inner = {parser->metrics, &scanner,        parser->first_step, 0,
                                  use->word.start, use->choice.pmu, use->modifiers};
    return parse_sum(&inner);
}

static int expect(struct scanner *scanner, char character)
{
    return ptap_scanner_accept(scanner, character)
               ? 0
               : fail_syntax(scanner, scanner->at, "expected an operator or '%c'", character);
}

static int parse_call(struct metric_parser *parser, struct text_span name)
{
    const bool is_min = ptap_span_is(name, "min");
    if (!is_min && !ptap_span_is(name, "max"))
        return fail_syntax(parser->scanner, name.start, "the functions are min() and max()");
    int result;
    if ((result = parse_sum(parser)) < 0 || (result = expect(parser->scanner, ',')) < 0 ||
        (result = parse_sum(parser)) < 0 || (result = expect(parser->scanner, ')')) < 0)
        return result;
    return add_step(parser, (struct metric_step){is_min ? METRIC_MIN : METRIC_MAX});
}

/* Returns the index of the metric called `name`, or the number of metrics. */
static size_t find_metric(const struct ptap_metrics *metrics, struct text_span name)
{
    size_t index = 0;
    while (index < metrics->list.count && !ptap_span_is(name, metrics->list.items[index].view.name))
        index++;
    return index;
}

static int parse_word(struct metric_parser *parser)
{
    struct scanner *scanner = parser->scanner;
    const struct text_span word = read_word(scanner);
    if (word.length == 0)
        return fail_syntax(scanner, scanner->at, "expected a metric, an event or a number");
    if (ptap_scanner_accept(scanner, '('))
        return parse_call(parser, word);
    if (ptap_span_is(word, "elapsed"))
        return add_step(parser, (struct metric_step){METRIC_ELAPSED});
    if (parser->named_at)
        return add_input(parser, word, NULL);
    const size_t earlier = find_metric(parser->metrics, word);
    if (earlier < parser->metrics->list.count)
        return add_step(parser, (struct metric_step){METRIC_EARLIER, earlier});
    struct builtin_use use;
    const int result = choose_builtin(&use, scanner, word);
    if (result < 0)
        return result;
    if (use.choice.is_set)
        return fail_syntax(scanner, word.start, "%.*s is a set of metrics; name one, such as %s",
                           SPAN_ARGUMENTS(word), use.choice.metrics[0]->name);
    return use.choice.count > 0 ? parse_builtin(parser, &use, use.choice.metrics[0])
                                : add_input(parser, word, word.start);
}

static int parse_factor(struct metric_parser *parser)
{
    struct scanner *scanner = parser->scanner;
    const char next = ptap_scanner_peek(scanner);
    if (parser->depth == LIMIT_METRIC_DEPTH)
        return fail_in_text(scanner, scanner->at, E2BIG, PTAP_REASON_LIMIT,
                            "an expression nests at most %d deep", LIMIT_METRIC_DEPTH);
    int result;
    parser->depth++;
    if (isdigit((unsigned char)next) || next == '.') {
        result = parse_number(parser);
    } else if (next == '\'' || next == '"') {
        struct text_span event;
        if ((result = ptap_scanner_value(scanner, "", &event)) == 0)
            result = add_input(parser, event, event.start);
    } else if (ptap_scanner_accept(scanner, '(')) {
        if ((result = parse_sum(parser)) == 0)
            result = expect(scanner, ')');
    } else if (ptap_scanner_accept(scanner, '-')) {
        if ((result = add_step(parser, (struct metric_step){METRIC_NUMBER})) == 0 &&
            (result = parse_factor(parser)) == 0)
            result = add_step(parser, (struct metric_step){METRIC_SUBTRACT});
    } else {
        result = parse_word(parser);
    }
    parser->depth--;
    return result;
}

/* Operands that are joined by either of two operators, whose operations follow from `first`. */
static int parse_chain(struct metric_parser *parser, const char operators[2],
                       enum metric_operation first, int parse_operand(struct metric_parser *))
{
    int result = parse_operand(parser);
    while (result == 0) {
        const bool is_second = ptap_scanner_accept(parser->scanner, operators[1]);
        if (!is_second && !ptap_scanner_accept(parser->scanner, operators[0]))
            break;
        if ((result = parse_operand(parser)) == 0)
            result = add_step(parser, (struct metric_step){first + is_second});
    }
    return result;
}

static int parse_product(struct metric_parser *parser)
{
    return parse_chain(parser, "*/", METRIC_MULTIPLY, parse_factor);
}

static int parse_sum(struct metric_parser *parser)
{
    return parse_chain(parser, "+-", METRIC_ADD, parse_product);
}

/* NOLINTEND(misc-no-recursion) */

/* Makes the steps since the last metric a new one. */
static int add_metric(struct metric_parser *parser, struct text_span name, struct text_span unit,
                      struct text_span expression)
{
    struct ptap_metrics *metrics = parser->metrics;
    if (metrics->list.count == LIMIT_METRICS)
        return fail_limit(parser->scanner->error, "there can be at most %d metrics", LIMIT_METRICS);
    const struct metric metric = {
        {keep_text(metrics, name), keep_text(metrics, unit), keep_text(metrics, expression)},
        parser->first_step,
        metrics->steps.count};
    parser->first_step = metrics->steps.count;
    return metric.view.name && metric.view.unit && metric.view.expression &&
                   array_push(&metrics->list, metric)
               ? 0
               : fail_memory(parser->scanner->error);
}

static int add_builtins(struct metric_parser *parser, const struct builtin_use *use)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < use->choice.count; i++) {
        const struct builtin_metric *builtin = use->choice.metrics[i];
        char name[LIMIT_EVENT_WORD + 1];
        snprintf(name, sizeof name, "%s%s%.*s", builtin->name, use->modifiers.length ? ":" : "",
                 SPAN_ARGUMENTS(use->modifiers));
        if ((result = parse_builtin(parser, use, builtin)) == 0)
            result = add_metric(parser, span_of(name), span_of(builtin->unit),
                                span_of(builtin->expression));
    }
    return result;
}

static bool measures_anything(const struct metric_parser *parser)
{
    for (size_t i = parser->first_step; i < parser->metrics->steps.count; i++) {
        const enum metric_operation operation = parser->metrics->steps.items[i].operation;
        if (operation != METRIC_NUMBER && operation < METRIC_ADD)
            return true;
    }
    return false;
}

/* An expression goes on past a line end only if an operator comes next to that. */
static bool is_at_item_end(struct scanner *scanner)
{
    const char next = ptap_scanner_peek(scanner);
    for (const char *at = scanner->at; at > scanner->text && isspace((unsigned char)at[-1]); at--)
        if (strchr("\r\n", at[-1]) && !strchr("+-*/", next))
            return true;
    return next == ',' || !next;
}

/* `name` is empty for an expression that has none. */
static int parse_definition(struct metric_parser *parser, struct text_span name)
{
    struct scanner *scanner = parser->scanner;
    if (name.length > 0 && find_metric(parser->metrics, name) < parser->metrics->list.count)
        return fail_syntax(scanner, name.start, "%.*s is defined twice", SPAN_ARGUMENTS(name));
    ptap_scanner_peek(scanner);
    struct text_span expression = {scanner->at}, unit = span_of("");
    int result = parse_sum(parser);
    if (result < 0)
        return result;
    expression.length = (size_t)(scanner->at - expression.start);
    while (isspace((unsigned char)expression.start[expression.length - 1]))
        expression.length--;
    if (ptap_scanner_accept(scanner, '[')) {
        if ((result = ptap_scanner_value(scanner, "]", &unit)) < 0)
            return result;
        if (!ptap_scanner_accept(scanner, ']'))
            return fail_syntax(scanner, scanner->at, "expected a ']' to end the unit");
    }
    if (!is_at_item_end(scanner))
        return fail_syntax(scanner, scanner->at, "expected an operator or a comma%s",
                           strchr("=?", *scanner->at)
                               ? "; an event with terms or a glob goes in quotes, as in "
                                 "'cpu/event=0x3c/'"
                               : "");
    if (!measures_anything(parser))
        return fail_syntax(scanner, expression.start, "this metric has no event");
    return add_metric(parser, name.length > 0 ? name : expression, unit, expression);
}

static int parse_metric_item(struct metric_parser *parser)
{
    struct scanner *scanner = parser->scanner;
    const struct text_span word = read_word(scanner);
    if (word.length > 0 && ptap_scanner_accept(scanner, '='))
        return parse_definition(parser, word);
    struct builtin_use use = {0};
    const int result = is_at_item_end(scanner) ? choose_builtin(&use, scanner, word) : 0;
    if (result < 0 || use.choice.count > 0)
        return result < 0 ? result : add_builtins(parser, &use);
    scanner->at = word.start;
    return parse_definition(parser, span_of(""));
}

int ptap_metrics_parse(struct ptap_metrics *metrics, struct scanner *scanner,
                       struct ptap_events *events)
{
    struct metric_parser parser = {metrics, scanner, .modifiers = span_of("")};
    if (strncmp(scanner->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        scanner->at += strlen(BYTE_ORDER_MARK);
    do {
        const size_t first_input = metrics->inputs.count;
        int result;
        if ((result = parse_metric_item(&parser)) < 0 ||
            (result = ptap_metrics_place_inputs(metrics, first_input, scanner, events)) < 0)
            return result;
        ptap_scanner_accept(scanner, ',');
    } while (ptap_scanner_peek(scanner));
    return 0;
}
