#include "stacks/process/running.h"
#include "base/error.h"
#include "base/sysfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

struct running_maps ptap_running_maps(uint32_t pid)
{
    return (struct running_maps){.file = ptap_sysfs_open_file("/proc/%u/maps", pid)};
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
bool ptap_running_next(struct running_maps *maps)
{
    char access[sizeof "rwxp"] = "";
    unsigned major_number, minor_number;
    int path = 0;
    if (!maps->file || getline(&maps->line, &maps->capacity, maps->file) <= 0 ||
        sscanf(maps->line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
               &maps->start, &maps->end, access, &maps->offset, &major_number, &minor_number,
               &maps->inode, &path) != 7)
        return false;
    maps->line[strcspn(maps->line, "\n")] = '\0';
    maps->path = maps->line + path;
    maps->device = makedev(major_number, minor_number);
    maps->is_code = access[2] == 'x';
    return true;
}

void ptap_running_close(struct running_maps *maps)
{
    if (maps->file)
        fclose(maps->file);
    free(maps->line);
    *maps = (struct running_maps){0};
}

int ptap_running_memory(uint32_t pid)
{
    char path[sizeof "/proc/4294967295/mem"];
    snprintf(path, sizeof path, "/proc/%u/mem", pid);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? as_failure(errno) : fd;
}
