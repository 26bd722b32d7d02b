#include "profile/formats/viewer/column.h"

enum { DIGIT_BITS = 5, DIGIT_BASE = 1 << DIGIT_BITS, MOST_DIGITS = 64 / DIGIT_BITS + 1 };

static void append(struct column *column, bool is_repeat, uint64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!array_reserve(&column->text, column->text.count + 1 + MOST_DIGITS)) {
        column->is_out_of_memory = true;
        return;
    }
    char *at = column->text.items + column->text.count;
    if (is_repeat)
        *at++ = '*';
    for (; number >= DIGIT_BASE; number >>= DIGIT_BITS)
        *at++ = digits[DIGIT_BASE + number % DIGIT_BASE];
    *at++ = digits[number];
    column->text.count = (size_t)(at - column->text.items);
}

static void end_repeats(struct column *column)
{
    if (column->repeats == 1 && column->last < DIGIT_BASE)
        append(column, false, column->last);
    else if (column->repeats > 0)
        append(column, true, column->repeats);
    column->repeats = 0;
}

void ptap_column_add(struct column *column, uint64_t number)
{
    if (number == column->last && column->text.count > 0) {
        column->repeats++;
        return;
    }
    end_repeats(column);
    append(column, false, column->last = number);
}

void ptap_column_put(struct column *column, yajl_gen json, const char *name)
{
    end_repeats(column);
    json_text(json, name);
    yajl_gen_string(json, (const unsigned char *)(column->text.items ? column->text.items : ""),
                    column->text.count);
    column->text.count = 0;
    column->sum = 0;
}
