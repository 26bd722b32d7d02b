/* Two processes pass a byte to and fro: the worst case for whatever follows context switches. */
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    int there[2], back[2];
    char byte = 0;
    if (pipe(there) < 0 || pipe(back) < 0)
        return 1;
    const pid_t child = fork();
    for (int i = 0; i < 200000; i++)
        if (child > 0 ? write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1
                      : read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
            return 1;
    return child > 0 && wait(NULL) < 0;
}
