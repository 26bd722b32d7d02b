/* The instructions and source lines of one function. They come from its files, and have no weights.
 */
#ifndef PROFILE_CODE_LISTING_H
#define PROFILE_CODE_LISTING_H

#include "profile/model/model.h"

struct listed_line {
    const char *file;
    uint32_t number;
    const char *text; /* NULL if the file cannot be read. It has spaces for tabs. */
};

/* Where there is no code to read, each sampled place is one of these, of size 1 and with no text.
 */
struct listed_instruction {
    uint64_t offset; /* As in a `struct model_location`. */
    uint64_t address;
    uint32_t size;
    /* In `line_rows`: its own line, and then those of the calls through which it was inlined. */
    uint32_t first_line, line_count;
    const char *text;
};

struct listing {
    struct arena strings;
    ARRAY(struct listed_instruction) instructions; /* By offset. */
    /* By file and number, with the function's own file first, and with some lines around each. */
    TABLE(struct listed_line) lines;
    ARRAY(uint32_t) line_rows;
    /* Why a part is missing or doubtful, as words that could follow a colon; or NULL. */
    const char *code_problem, *source_problem;
};

struct listing_request {
    const struct model *model;
    struct ptap_stacks *stacks; /* Those that named the model, or NULL if they are not at hand. */
    uint32_t function;          /* A row of the model that is not inlined. */
    bool wants_source;          /* Otherwise no source file is read, and no line has text. */
};

/* The listing needs freeing even if this fails. */
int ptap_listing_make(struct listing *listing, const struct listing_request *request,
                      struct ptap_error *error);
void ptap_listing_free(struct listing *listing);

/* Returns the instruction that has an offset, or NO_ROW. */
uint32_t ptap_listing_find(const struct listing *listing, uint64_t offset);

/* Returns the row of the instruction's own line, or NO_ROW. */
static inline uint32_t listing_line_of(const struct listing *listing,
                                       const struct listed_instruction *instruction)
{
    return instruction->line_count > 0 ? listing->line_rows.items[instruction->first_line] : NO_ROW;
}

/* The function whose code a location is in, whatever was inlined there. */
static inline uint32_t location_function(const struct model *model, uint32_t location)
{
    return model->lines.items[model->locations.items[location].first_line].function;
}

/* Returns the build id that a module has as text. */
struct build_id ptap_listing_build_id(const struct model_module *module);

/* source_text.c: orders the lines, and adds their text and neighbours. False when out of memory. */
bool ptap_listing_add_source(struct listing *listing, const struct listing_request *request,
                             struct timespec built);

#endif
