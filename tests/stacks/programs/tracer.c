/*
 * usage: tracer [--step] PROGRAM [ARGUMENT...]
 *        tracer --vdso
 *
 * Takes samples as the kernel would, but at every instruction and so the same each time. --step
 * starts at the first instruction. --vdso writes out the vDSO that programs of its architecture
 * get.
 */
#include "snapshot.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAPS_CAPACITY = 64 << 10, STACK_CAPACITY = 1 << 20 };

/* Returns the stack pointer. */
static uint64_t read_registers(pid_t pid, struct snapshot_header *header)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&user, sizeof user}) < 0)
        err(1, "cannot read registers");
#ifdef __x86_64__
    const uint64_t values[] = {user.rax, user.rbx, user.rcx, user.rdx, user.rsi, user.rdi,
                               user.rbp, user.rsp, user.rip, user.r8,  user.r9,  user.r10,
                               user.r11, user.r12, user.r13, user.r14, user.r15};
    header->register_mask = 0xff01ff;
    memcpy(header->registers, values, sizeof values);
    return user.rsp;
#elif defined __i386__
    const long values[] = {user.eax, user.ebx, user.ecx, user.edx, user.esi,
                           user.edi, user.ebp, user.esp, user.eip};
    header->register_mask = 0x1ff;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        header->registers[i] = (uint32_t)values[i];
    return (uint32_t)user.esp;
#else
    header->register_mask = 0x1ffffffff;
    memcpy(header->registers, &user, sizeof header->registers);
    return user.sp;
#endif
}

static size_t read_file(pid_t pid, const char *name, uint64_t offset, char *bytes, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    const int fd = open(path, O_RDONLY);
    size_t size = 0;
    for (ssize_t more;
         (more = pread(fd, bytes + size, capacity - size, (off_t)(offset + size))) > 0;)
        size += (size_t)more;
    close(fd);
    return size;
}

static void take_snapshot(pid_t pid)
{
    static char maps[MAPS_CAPACITY], last_maps[MAPS_CAPACITY], stack[STACK_CAPACITY];
    struct snapshot_header header = {.word_size = sizeof(void *)};
    header.stack_size = read_file(pid, "mem", read_registers(pid, &header), stack, sizeof stack);
    const size_t size = read_file(pid, "maps", 0, maps, sizeof maps);
    header.maps_size = memcmp(maps, last_maps, size) == 0 ? 0 : size;
    memcpy(last_maps, maps, size);
    fwrite(&header, sizeof header, 1, stdout);
    fwrite(maps, 1, header.maps_size, stdout);
    fwrite(stack, 1, header.stack_size, stdout);
}

static int write_vdso(void)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    return fwrite(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, 1, stdout) !=
           1;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--vdso") == 0)
        return write_vdso();
    bool is_stepping = argc > 1 && strcmp(argv[1], "--step") == 0;
    char **command = argv + 1 + is_stepping;
    const pid_t pid = fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
            err(77, "cannot trace");
        execve(command[0], command, (char *[]){NULL});
        err(1, "%s", command[0]);
    }
    int status = 0;
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        const long signal = WSTOPSIG(status);
        is_stepping ^= signal == SIGNAL_STEPPING;
        if (is_stepping || signal == SIGNAL_SNAPSHOT)
            take_snapshot(pid);
        const bool is_ours =
            signal == SIGTRAP || signal == SIGNAL_SNAPSHOT || signal == SIGNAL_STEPPING;
        ptrace(is_stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, pid, NULL, is_ours ? 0 : signal);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
