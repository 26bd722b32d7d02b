/* usage: peak PROGRAM [ARGUMENT...]    Prints the most memory that it took, in KiB. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const pid_t pid = argc > 1 ? fork() : -1;
    if (pid == 0)
        return execv(argv[1], argv + 1);
    struct rusage usage;
    int status;
    if (pid < 0 || wait4(pid, &status, 0, &usage) != pid)
        return 1;
    printf("%ld\n", usage.ru_maxrss);
    return status != 0;
}
