/* Sorts with qsort() until it is ended. */
#include <stdlib.h>
#include <string.h>

#define FUNCTION __attribute__((noipa)) /* NOLINT(clang-diagnostic-unknown-attributes) */

enum { COUNT = 2000, LENGTH = 12 };

static char words[COUNT][LENGTH];
static volatile int sink;

FUNCTION static int weigh(const char *word)
{
    return word[0] % 8;
}

FUNCTION static int compare(const void *left, const void *right)
{
    const int difference = weigh(left) - weigh(right);
    return difference ? difference : strcmp(left, right);
}

FUNCTION static void fill(void)
{
    for (int i = 0; i < COUNT; i++)
        for (int j = 0; j < LENGTH - 1; j++)
            words[i][j] = (char)('a' + random() % 26);
}

FUNCTION static void sort_once(void)
{
    qsort(words, COUNT, LENGTH, compare);
    sink++;
}

int main(void)
{
    for (;;) {
        fill();
        sort_once();
    }
}
