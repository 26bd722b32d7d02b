#include "events/names.h"
#include "base/sysfs.h"
#include "events/scanner.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static int read_folder(struct names *names, DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *item = readdir(folder);
        if (!item)
            return -errno;
        if (item->d_name[0] == '.')
            continue;
        char *name = strdup(item->d_name);
        if (!name || !array_push(&names->list, name)) {
            free(name);
            return -ENOMEM;
        }
    }
}

int ptap_names_read(struct names *names, const char *path, ...)
{
    char whole_path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(whole_path, sizeof whole_path, path, arguments);
    va_end(arguments);

    *names = (struct names){0};
    DIR *folder = ptap_sysfs_open_folder("%s", whole_path);
    if (!folder)
        return as_failure(errno);
    const int result = read_folder(names, folder);
    closedir(folder);
    if (result < 0)
        ptap_names_free(names);
    else if (names->list.count > 0)
        qsort(names->list.items, names->list.count, sizeof(char *), compare_names);
    return result;
}

void ptap_names_free(struct names *names)
{
    for (size_t i = 0; i < names->list.count; i++)
        free(names->list.items[i]);
    free(names->list.items);
    *names = (struct names){0};
}

const char *ptap_names_find(const struct names *names, const char *wanted)
{
    const char *found = NULL;
    for (size_t i = 0; i < names->list.count; i++) {
        const char *name = names->list.items[i];
        if (strcmp(name, wanted) == 0)
            return name;
        if (!found && ptap_span_is(span_of(wanted), name))
            found = name;
    }
    return found;
}

bool ptap_name_is_glob(const char *name)
{
    return strpbrk(name, "*?[") != NULL;
}

bool ptap_name_matches(const char *name, const char *glob)
{
    return fnmatch(glob, name, FNM_CASEFOLD) == 0;
}

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/*
 * The insertions, deletions, replacements and swaps of neighbours that make one name the other.
 * It gives up, and returns `limit`, once there cannot be fewer.
 */
static size_t edit_distance(struct text_span left, struct text_span right, size_t limit)
{
    if (left.length >= right.length + limit || right.length >= left.length + limit)
        return limit;
    size_t rows[3][LIMIT_EVENT_WORD + 1];
    for (size_t j = 0; j <= right.length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= left.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        size_t least = row[0] = i;
        for (size_t j = 1; j <= right.length; j++) {
            const size_t replaced =
                above[j - 1] + !same_letter(left.start[i - 1], right.start[j - 1]);
            const size_t resized = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, resized);
            if (i > 1 && j > 1 && same_letter(left.start[i - 1], right.start[j - 2]) &&
                same_letter(left.start[i - 2], right.start[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            least = MIN(least, row[j]);
        }
        if (least >= limit)
            return limit;
    }
    return rows[left.length % 3][right.length];
}

void ptap_nearest_consider(struct nearest *nearest, const char *name)
{
    const struct text_span wanted = span_of(nearest->wanted), real = span_of(name);
    if (real.length == 0 || real.length > LIMIT_EVENT_WORD)
        return;
    /* With more than half of it changed, a name is another one and no misspelling. */
    const size_t to_beat = nearest->advice[0] ? nearest->distance : wanted.length / 2 + 1;
    const size_t distance = edit_distance(wanted, real, to_beat);
    if (distance >= to_beat)
        return;
    nearest->distance = distance;
    snprintf(nearest->advice, sizeof nearest->advice, "did you mean '%.*s'?", LIMIT_EVENT_WORD,
             name);
}

void ptap_nearest_consider_all(struct nearest *nearest, const struct names *names)
{
    for (size_t i = 0; i < names->list.count; i++)
        ptap_nearest_consider(nearest, names->list.items[i]);
}

struct suggester {
    struct visitor visitor;
    struct nearest *nearest;
};

static int consider_entry(struct visitor *visitor, const struct ptap_catalog_entry *entry)
{
    struct nearest *nearest = ((struct suggester *)visitor)->nearest;
    if (!strchr(entry->name, '/'))
        ptap_nearest_consider(nearest, entry->name);
    ptap_nearest_consider(nearest, entry->alias);
    return 0;
}

void ptap_nearest_consider_listed(struct nearest *nearest, list_function *list)
{
    struct suggester suggester = {{consider_entry}, nearest};
    list(&suggester.visitor);
}

const char *ptap_nearest_advice(const struct nearest *nearest, const char *otherwise)
{
    return nearest->advice[0] ? nearest->advice : otherwise;
}
