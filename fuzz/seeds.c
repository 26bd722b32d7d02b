/* With PERFTAP_WRITE_SEEDS=FOLDER, a fuzz target writes its seeds there instead of fuzzing. */
#include "fuzz.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);

static const char *folder;
static unsigned seed_count;

void fuzz_add_seed(const void *data, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%u", folder, seed_count++);
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        err(1, "cannot write %s", path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    folder = getenv("PERFTAP_WRITE_SEEDS");
    if (!folder)
        return 0;
    fuzz_make_seeds();
    if (seed_count == 0)
        errx(1, "this fuzz target made no seeds");
    exit(0);
}
