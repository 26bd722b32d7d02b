#include "support/fake.h"
#include "base/array.h"
#include "support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* The linker's --wrap gives these their names. */
int real_open_path(const char *path) __asm__("__real_ptap_kernel_open_path");
int wrapped_open_path(const char *path) __asm__("__wrap_ptap_kernel_open_path");
open_event_function linked_open_event __asm__("__real_ptap_kernel_open_event");
open_event_function wrapped_open_event __asm__("__wrap_ptap_kernel_open_event");

struct fake {
    char *path;
    int failure;
};

static ARRAY(struct fake) fakes;
static char root[PATH_MAX / 2];
static open_event_function *stand_in;

static void remember(const char *path, int failure)
{
    require(array_push(&fakes, (struct fake){strdup(path), failure}));
}

/* Makes the folders above the place of `path` in the fake tree. */
static void prepare(char place[PATH_MAX], const char *path)
{
    if (!root[0]) {
        const char *folder = getenv("TMPDIR");
        snprintf(root, sizeof root, "%s/perftap-fake-XXXXXX", folder ? folder : "/tmp");
        require(mkdtemp(root));
    }
    snprintf(place, PATH_MAX, "%s%s", root, path);
    for (char *slash = place + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        require(mkdir(place, S_IRWXU) == 0 || errno == EEXIST);
        *slash = '/';
    }
    remember(path, 0);
}

void fake_file(const char *path, const char *text)
{
    char place[PATH_MAX];
    prepare(place, path);
    FILE *file = fopen(place, "we");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

void fake_folder(const char *path)
{
    char place[PATH_MAX];
    prepare(place, path);
    require(mkdir(place, S_IRWXU) == 0 || errno == EEXIST);
}

void fake_failure(const char *path, int code)
{
    remember(path, code);
}

int wrapped_open_path(const char *path)
{
    for (size_t i = fakes.count; i-- > 0;) {
        const struct fake *fake = &fakes.items[i];
        const size_t length = strlen(fake->path);
        if (strncmp(path, fake->path, length) != 0 || (path[length] && path[length] != '/'))
            continue;
        if (fake->failure) {
            errno = fake->failure;
            return -1;
        }
        char place[PATH_MAX];
        snprintf(place, sizeof place, "%s%s", root, path);
        return real_open_path(place);
    }
    return real_open_path(path);
}

void fake_open_event(open_event_function *function)
{
    stand_in = function;
}

int real_open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                    unsigned long flags)
{
    return linked_open_event(attr, pid, cpu, group_fd, flags);
}

int wrapped_open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                       unsigned long flags)
{
    return (stand_in ? stand_in : linked_open_event)(attr, pid, cpu, group_fd, flags);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int fake_reset(void **state)
{
    enum { OPEN_FOLDERS = 16 };
    (void)state;
    for (size_t i = 0; i < fakes.count; i++)
        free(fakes.items[i].path);
    fakes.count = 0;
    stand_in = NULL;
    const int result = root[0] ? nftw(root, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) : 0;
    root[0] = '\0';
    return result;
}
