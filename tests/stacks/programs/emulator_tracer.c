/*
 * usage: emulator_tracer ARCH PROGRAM
 *
 * The tracer for kernels that cannot step a process, and for those that Debian lacks. It runs the
 * subject's tour in qemu-ARCH, and steps it by GDB's remote protocol over a socket in this folder.
 */
#include "snapshot.h"

#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GDB_TRAP = 5, GDB_STEPPING = 28, CHUNK = 1024, CAPACITY = 64 << 10 };

/* `pc` and `sp` are GDB's numbers. */
static const struct target {
    const char *name;
    unsigned word_size, sp, pc, count;
    bool is_mips, is_big_endian;
} targets[] = {
    {"arm", 4, 13, 15, 16},
    {"aarch64", 8, 31, 32, 33},
    {"mips64el", 8, 29, 37, 32, true},
    {"mips64", 8, 29, 37, 32, true, true},
};

static FILE *from_emulator;

static const char *ask(const char *question)
{
    static char *answer;
    static size_t capacity;
    unsigned sum = 0;
    for (const char *letter = question; *letter; letter++)
        sum += (unsigned char)*letter;
    dprintf(fileno(from_emulator), "$%s#%02x", question, sum % 256);
    if (getdelim(&answer, &capacity, '#', from_emulator) < 0 || !strchr(answer, '$'))
        errx(1, "no answer to %s", question);
    getc(from_emulator);
    getc(from_emulator);
    send(fileno(from_emulator), "+", 1, MSG_NOSIGNAL);
    return strchr(answer, '$') + 1;
}

static uint8_t byte_at(const char *hex, size_t index)
{
    return (uint8_t)strtoul((char[]){hex[2 * index], hex[2 * index + 1], 0}, NULL, 16);
}

static uint64_t register_at(const struct target *target, const char *hex, size_t number)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < target->word_size; i++)
        value =
            value << 8 | byte_at(hex, number * target->word_size +
                                          (target->is_big_endian ? i : target->word_size - 1 - i));
    return value;
}

/* MIPS's samples have the pc in place of the zero register. */
static unsigned gdb_number(const struct target *target, unsigned perf_number)
{
    return target->is_mips && perf_number == 0 ? target->pc : perf_number;
}

static void take_snapshot(const struct target *target, FILE *maps_file)
{
    static uint8_t maps[CAPACITY], stack[CAPACITY];
    struct snapshot_header header = {(UINT64_C(1) << target->count) - 1,
                                     .word_size = target->word_size};
    const char *registers = ask("g");
    for (unsigned i = 0; i < target->count; i++)
        header.registers[i] = register_at(target, registers, gdb_number(target, i));
    for (uint64_t address = register_at(target, registers, target->sp);
         header.stack_size + CHUNK <= sizeof stack;) {
        const size_t size = CHUNK - address % CHUNK;
        char question[64];
        snprintf(question, sizeof question, "m%" PRIx64 ",%zx", address, size);
        const char *hex = ask(question);
        if (strlen(hex) < 2 * size)
            break;
        for (size_t i = 0; i < size; i++)
            stack[header.stack_size++] = byte_at(hex, i);
        address += size;
        if (address % 4096 == 0 && header.stack_size > 8192)
            break;
    }
    header.maps_size = fread(maps, 1, sizeof maps, maps_file);
    fwrite(&header, sizeof header, 1, stdout);
    fwrite(maps, 1, header.maps_size, stdout);
    fwrite(stack, 1, header.stack_size, stdout);
}

static void connect_to(pid_t emulator)
{
    const struct sockaddr_un address = {AF_UNIX, "gdb"};
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(fd, (const struct sockaddr *)&address, sizeof address) < 0) {
        if (waitpid(emulator, NULL, WNOHANG) != 0)
            errx(1, "the emulator did not start");
        usleep(1000);
    }
    from_emulator = fdopen(fd, "r");
}

int main(int argc, char **argv)
{
    const struct target *target = targets;
    while (argc == 3 && strcmp(target->name, argv[1]) != 0)
        if (++target == targets + sizeof targets / sizeof *targets)
            errx(2, "no such architecture");
    char emulator[32];
    snprintf(emulator, sizeof emulator, "qemu-%s", target->name);
    unlink("gdb");
    FILE *maps = fopen("maps", "w+");
    const pid_t pid = fork();
    if (pid == 0) {
        execvpe(emulator,
                (char *[]){emulator, (char[]){"-g"}, (char[]){"gdb"}, argv[2], (char[]){"emulated"},
                           NULL},
                (char *[]){NULL});
        err(1, "%s", emulator);
    }
    connect_to(pid);
    bool is_stepping = false;
    for (const char *stop = ask("c"); stop[0] == 'T' || stop[0] == 'S';) {
        const unsigned signal = byte_at(stop + 1, 0);
        is_stepping ^= signal == GDB_STEPPING;
        if (is_stepping)
            take_snapshot(target, maps);
        char question[32];
        snprintf(question, sizeof question, "vCont;%c%02x", is_stepping ? 'S' : 'C',
                 signal == GDB_TRAP || signal == GDB_STEPPING ? 0 : signal);
        stop = ask(question);
    }
    int status;
    return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
