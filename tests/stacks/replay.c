#include "replay.h"

#include <inttypes.h>
#include <sys/wait.h>

enum { CANNOT_TRACE = 77 };

struct replay *replay_file(const char *path)
{
    static struct replay replay;
    if (replay.file)
        fclose(replay.file);
    replay = (struct replay){.file = fopen(path, "r")};
    require(replay.file);
    return &replay;
}

struct replay *replay_program(const char *arguments)
{
    const int status = system(format("%s %s >snapshots", program("tracer"), arguments));
    if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_TRACE)
        skip_because("ptrace is not allowed here");
    assert_int_equal(status, 0);
    return replay_file("snapshots");
}

static void feed_maps(char *maps, const char *vdso)
{
    for (char *line; (line = strsep(&maps, "\n"));) {
        uint64_t start, end, offset;
        char permissions[5];
        int path = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &start, &end,
                   permissions, &offset, &path) == 4 &&
            permissions[2] == 'x')
            feed_mapping(PID, start, end - start, offset,
                         vdso && strcmp(line + path, "[vdso]") == 0 ? vdso : line + path);
    }
}

bool replay_next(struct replay *replay)
{
    static char maps[1 << 17], stack[1 << 20];
    struct snapshot_header *header = &replay->header;
    if (fread(header, sizeof *header, 1, replay->file) != 1)
        return false;
    require(header->maps_size < sizeof maps && header->stack_size <= sizeof stack);
    require(fread(maps, 1, header->maps_size, replay->file) == header->maps_size);
    require(fread(stack, 1, header->stack_size, replay->file) == header->stack_size);
    maps[header->maps_size] = '\0';
    feed_maps(maps, replay->vdso);
    replay->registers = (struct ptap_registers){header->word_size == 4 ? PERF_SAMPLE_REGS_ABI_32
                                                                       : PERF_SAMPLE_REGS_ABI_64,
                                                header->register_mask, header->registers};
    replay->sample = (struct ptap_sample){
        .regs_user = &replay->registers, .stack = stack, .stack_size = header->stack_size};
    replay->record = sample_record(PID, &replay->sample);
    return true;
}
