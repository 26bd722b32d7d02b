/* usage: loader LIBRARY...   Spins in each library in turn, and last in a child that it forks. */
#include <dlfcn.h>
#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noinline)) void run(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    void (*enter)(void);
    if (!library || !(*(void **)&enter = dlsym(library, "enter")))
        errx(1, "%s", dlerror());
    enter();
    dlclose(library);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc - 1; i++)
        run(argv[i]);
    if (fork() == 0)
        run(argv[argc - 1]);
    wait(NULL);
    return 0;
}
