/* Gives a listing's lines their text, from the source files. */
#include "profile/code/listing.h"
#include "stacks/files.h"
#include "stacks/stacks.h"

#include <stdlib.h>
#include <unistd.h>

enum { CONTEXT_LINES = 2, LONGEST_GAP = 8, TAB_WIDTH = 4, LONGEST_LINE = 400 };

struct source_reader {
    struct listing *listing;
    const struct listing_request *request;
    struct timespec built;
    ARRAY(struct listed_line) lines; /* Those that the listing ends up with. */
    uint32_t *new_rows;              /* By a line's first row. */
};

/* A debug folder may hold any tail of the path, of which the longest is the likeliest. */
static int open_source(const struct ptap_stacks *stacks, const char *file, struct stat *status)
{
    struct path path;
    const char *root = stacks && file[0] == '/' ? stacks->sysroot : "";
    int fd = ptap_file_open(ptap_path_format(&path, "%s%s", root, file), 0, status);
    const int failure = fd;
    for (const char *tail = file; fd < 0 && stacks && tail; tail = strchr(tail + 1, '/'))
        for (size_t i = 0; fd < 0 && i < stacks->debug_dirs.count; i++)
            fd = ptap_file_open(ptap_path_format(&path, "%s/%s", stacks->debug_dirs.items[i], tail),
                                0, status);
    if (fd < 0 && *root)
        fd = ptap_file_open(file, 0, status);
    return fd < 0 ? failure : fd;
}

/* A server finds the file by the binary's build id, so it is the one that was compiled. */
static int fetch_source(const struct listing_request *request, const char *file,
                        struct stat *status)
{
    const struct model *model = request->model;
    const struct build_id id = ptap_listing_build_id(
        &model->modules.items[model->functions.items[request->function].module]);
    char *path = NULL;
    if (request->stacks && file[0] == '/' &&
        ptap_fetch(request->stacks, FETCH_SOURCE, &id, file, &path) < 0)
        return -ENOMEM;
    const int fd = path ? ptap_file_open(path, 0, status) : -ENOENT;
    status->st_mtim = (struct timespec){0};
    free(path);
    return fd;
}

/* Reads the next line, with spaces for its tabs. A line ends in LF, CR LF or CR, as for a compiler.
 */
static bool read_line(FILE *file, char text[LONGEST_LINE + 1])
{
    size_t size = 0;
    int byte = getc_unlocked(file);
    if (byte == EOF)
        return false;
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(file))
        for (size_t count = byte == '\t' ? TAB_WIDTH - size % TAB_WIDTH : 1;
             count > 0 && size < LONGEST_LINE; count--)
            text[size++] = (char)(byte == '\t' || byte == '\0' ? ' ' : byte);
    if (byte == '\r' && (byte = getc_unlocked(file)) != '\n')
        ungetc(byte, file);
    text[size] = '\0';
    return true;
}

static bool set_problem(struct listing *listing, const char *file, const char *problem)
{
    return listing->source_problem ||
           (listing->source_problem = ptap_keep_format(&listing->strings, "%s %s", file, problem));
}

/* Gives NULL for a file that is not to be read. False when out of memory. */
static bool open_text(struct source_reader *reader, const char *name, FILE **file)
{
    *file = NULL;
    if (!reader->request->wants_source)
        return true;
    struct stat status;
    int fd = open_source(reader->request->stacks, name, &status);
    if (fd == -ENOENT && (fd = fetch_source(reader->request, name, &status)) == -ENOMEM)
        return false;
    if (fd < 0)
        return set_problem(reader->listing, name,
                           fd == -ENOENT ? "is not here; give its folder as a debug folder"
                                         : "cannot be read");
    if (status.st_size > LIMIT_SOURCE_FILE || !(*file = fdopen(fd, "r"))) {
        close(fd);
        return status.st_size > LIMIT_SOURCE_FILE &&
               set_problem(reader->listing, name, "is too large for a source file");
    }
    return reader->built.tv_sec == 0 || status.st_mtim.tv_sec <= reader->built.tv_sec ||
           set_problem(reader->listing, name,
                       "is newer than the binary, so its text may not be what was compiled");
}

/* Adds the lines of one file, which `rows` has in order, with those around and between them. */
static bool add_file(struct source_reader *reader, const uint32_t *rows, size_t count)
{
    struct listing *listing = reader->listing;
    const char *name = listing->lines.items[rows[0]].file;
    FILE *file;
    bool added = open_text(reader, name, &file);
    char text[LONGEST_LINE + 1];
    uint64_t number = 1, last = 0;
    size_t next = 0;
    for (;
         added && file && (next < count || number <= last + CONTEXT_LINES) && read_line(file, text);
         number++) {
        const uint64_t coming = next < count ? listing->lines.items[rows[next]].number : UINT64_MAX;
        if (number == coming) {
            reader->new_rows[rows[next++]] = (uint32_t)reader->lines.count;
            last = number;
        }
        const bool is_near =
            number + CONTEXT_LINES >= coming ||
            (last > 0 && (number <= last + CONTEXT_LINES || coming - last <= LONGEST_GAP + 1));
        if (!is_near)
            continue;
        static const char byte_order_mark[] = "\xef\xbb\xbf";
        const size_t skipped =
            number == 1 && starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
        const struct listed_line line = {name, (uint32_t)number,
                                         ptap_keep_text(&listing->strings, text + skipped)};
        added = line.text && array_push(&reader->lines, line);
    }
    if (added && file && next < count)
        added = set_problem(listing, name, "is shorter than the file that was compiled");
    for (; added && next < count; next++) {
        reader->new_rows[rows[next]] = (uint32_t)reader->lines.count;
        added = array_push(&reader->lines, listing->lines.items[rows[next]]);
    }
    if (file)
        fclose(file);
    return added;
}

/* The function's own file is that of its first outermost line. */
static const char *own_file(const struct listing *listing)
{
    const struct listed_instruction *first = listing->instructions.items;
    while (first->line_count == 0)
        first++;
    return listing->lines.items[listing->line_rows.items[first->first_line + first->line_count - 1]]
        .file;
}

struct line_order {
    const struct listed_line *lines;
    const char *own_file;
};

static int compare_lines(const void *left_row, const void *right_row, void *context)
{
    const struct line_order *order = context;
    const struct listed_line *left = &order->lines[load_u32(left_row)];
    const struct listed_line *right = &order->lines[load_u32(right_row)];
    if (left->file == right->file)
        return left->number < right->number ? -1 : 1;
    return left->file == order->own_file    ? -1
           : right->file == order->own_file ? 1
                                            : strcmp(left->file, right->file);
}

bool ptap_listing_add_source(struct listing *listing, const struct listing_request *request,
                             struct timespec built)
{
    const size_t count = listing->lines.count;
    if (count == 0)
        return true;
    uint32_t *rows = calloc(2 * count, sizeof *rows);
    if (!rows)
        return false;
    struct source_reader reader = {listing, request, built, .new_rows = rows + count};
    for (uint32_t i = 0; i < count; i++)
        rows[i] = i;
    const struct listed_line *lines = listing->lines.items;
    qsort_r(rows, count, sizeof *rows, compare_lines,
            &(struct line_order){lines, own_file(listing)});
    bool added = true;
    for (size_t first = 0, end = 0; added && first < count; first = end) {
        while (end < count && lines[rows[end]].file == lines[rows[first]].file)
            end++;
        added = add_file(&reader, rows + first, end - first);
    }
    for (size_t i = 0; added && i < listing->line_rows.count; i++)
        listing->line_rows.items[i] = reader.new_rows[listing->line_rows.items[i]];
    table_free(&listing->lines);
    listing->lines =
        (__typeof__(listing->lines)){reader.lines.items, reader.lines.count, reader.lines.capacity};
    free(rows);
    return added;
}
