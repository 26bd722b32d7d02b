/*
 * usage: elusive WAY SECONDS [LIBRARY]   Spends that much CPU time in code that no path leads to.
 * It makes the file "ready" before it starts to.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 64 << 10, ALL_RIGHTS = PROT_READ | PROT_WRITE | PROT_EXEC };

typedef void work(void);

/* It has its pages to itself, and refers to nothing outside them. */
static __attribute__((noinline, section("apart"), aligned(PAGE))) void movable(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}
__asm__(".pushsection apart, \"ax\"\n.subsection 1\n.balign 65536\n.popsection");

static void *map(void *address, int flags, int fd)
{
    void *memory = mmap(address, PAGE, ALL_RIGHTS, MAP_PRIVATE | flags, fd, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

static work *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    return (work *)dlsym(library, "enter");
}

static work *load_from_memory(const char *path)
{
    const int fd = memfd_create("plugin", 0);
    char name[64];
    if (sendfile(fd, open(path, O_RDONLY), NULL, 1 << 30) <= 0)
        err(1, "%s", path);
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    return load(name);
}

/* As a loader for huge pages does. */
static work *move_text(void)
{
    void *copy = memcpy(map(NULL, MAP_ANONYMOUS, -1), (void *)movable, PAGE);
    memcpy(mmap((void *)movable, PAGE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
           copy, PAGE);
    mprotect((void *)movable, PAGE, PROT_READ | PROT_EXEC);
    return movable;
}

static work *compile(int is_in_file)
{
    if (!is_in_file)
        return (work *)memcpy(map(NULL, MAP_ANONYMOUS, -1), (void *)movable, PAGE);
    const int fd = open("code.cache", O_RDWR | O_CREAT, 0600);
    if (write(fd, (void *)movable, PAGE) != PAGE)
        err(1, "code.cache");
    return (work *)map(NULL, 0, fd);
}

static void write_map(work *code)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, "%lx 100 compiled\n", (unsigned long)code) < 0 || fclose(file))
        err(1, "%s", path);
    puts(path);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const char *way = argc > 2 ? argv[1] : "";
    const int has_map = strstr(way, "jit") != NULL, is_late = strcmp(way, "late-jit") == 0;
    work *code = has_map                      ? compile(strcmp(way, "file-jit") == 0)
                 : strcmp(way, "moved") == 0  ? move_text()
                 : argc < 4                   ? NULL
                 : strcmp(way, "memory") == 0 ? load_from_memory(argv[3])
                                              : load(argv[3]);
    if (!code)
        errx(2, "usage: elusive deleted|memory|moved|jit|late-jit|file-jit SECONDS [LIBRARY]");
    if (argc > 3)
        unlink(argv[3]);
    if (has_map && !is_late)
        write_map(code);
    close(creat("ready", 0644));
    while ((double)clock() < atof(argv[2]) * CLOCKS_PER_SEC && access("stop", F_OK) < 0)
        code();
    if (is_late)
        write_map(code);
    return 0;
}
