/* Names and numbers as people read them. All text here is printable UTF-8. */
#ifndef PROFILE_VIEWS_LABEL_H
#define PROFILE_VIEWS_LABEL_H

#include "base/limits.h"

#include <stddef.h>
#include <stdint.h>

/* Returns what follows the last slash. */
const char *ptap_label_base_name(const char *path);

/* Returns the short name of a module, such as "libc.so.6" or "[kernel]". */
const char *ptap_label_module(const char *path);

/* Copies a label with each list of template arguments as "<>", or a Java method without its types.
 */
void ptap_label_abridge(char abridged[LIMIT_LABEL], const char *label);

/* Returns about how many columns of a terminal `text` takes. */
size_t ptap_label_columns(const char *text);

/* Copies text, cut with ".." if that is what it takes to fit `columns`. */
void ptap_label_cut(char fitted[LIMIT_LABEL], const char *text, size_t columns);
/*
 * The same for a label. It is abridged first, then loses its outer scopes, and then the end of its
 * name. An offset, line or file after the name stays, since it tells the label from its like.
 * fit() in viewer/model/names.js does the same for the scripts.
 */
void ptap_label_fit(char fitted[LIMIT_LABEL], const char *label, size_t columns);
/* The same for a module's path or name, which loses its outer folders and then its version. */
void ptap_label_fit_module(char fitted[LIMIT_LABEL], const char *module, size_t columns);

struct number_text {
    char text[sizeof "18,446,744,073,709,551,615"];
};

/* Writes a number with commas between its thousands. */
struct number_text ptap_label_number(uint64_t number);

/* The same in at most 7 columns, such as "999,999" or "12.3M". */
struct number_text ptap_label_count(uint64_t count);

/* Writes nanoseconds with three digits and a unit, such as "12.3 ms". */
struct number_text ptap_label_time(uint64_t nanoseconds);

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

#endif
