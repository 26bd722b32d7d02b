/* The features that describe this machine. What /sys or /proc does not tell is left out. */
#include "base/clock.h"
#include "base/limits.h"
#include "base/sysfs.h"
#include "file/write/writer.h"

#include <stdlib.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define NODE_FOLDER "/sys/devices/system/node"
#define PMU_FOLDER "/sys/bus/event_source/devices"

struct machine_facts {
    const struct ptap_writer *writer;
    const char *const *command_line;
    struct utsname names;
    int cpu_count;       /* One more than the highest number that a CPU can have. */
    char cpu_info[4096]; /* The start of /proc/cpuinfo, which has the first CPU. */
};

static void put_hostname(const struct machine_facts *machine, struct buffer *buffer)
{
    put_string(buffer, machine->names.nodename);
}

static void put_release(const struct machine_facts *machine, struct buffer *buffer)
{
    put_string(buffer, machine->names.release);
}

static void put_arch(const struct machine_facts *machine, struct buffer *buffer)
{
    put_string(buffer, machine->names.machine);
}

static void put_version(__attribute__((unused)) const struct machine_facts *machine,
                        struct buffer *buffer)
{
    char version[64];
    snprintf(version, sizeof version, "perftap %s", ptap_version());
    put_string(buffer, version);
}

static void put_cpu_counts(const struct machine_facts *machine, struct buffer *buffer)
{
    put_u32(buffer, (uint64_t)machine->cpu_count);
    put_u32(buffer, (uint64_t)MIN(sysconf(_SC_NPROCESSORS_ONLN), machine->cpu_count));
}

enum { VALUE_SIZE = 128 };

/* `key` has its tab, so that "model" is not "model name". */
static bool cpu_info(const struct machine_facts *machine, const char *key, char value[VALUE_SIZE])
{
    const char *line = strstr(machine->cpu_info, key);
    return line && sscanf(line, "%*[^:]: %127[^\n]", value) == 1;
}

static void put_cpu_description(const struct machine_facts *machine, struct buffer *buffer)
{
    char name[VALUE_SIZE];
    if (cpu_info(machine, "model name\t", name) || cpu_info(machine, "\ncpu\t", name))
        put_string(buffer, name);
}

static void put_cpuid(const struct machine_facts *machine, struct buffer *buffer)
{
    char vendor[VALUE_SIZE], family[VALUE_SIZE], model[VALUE_SIZE], stepping[VALUE_SIZE];
    char id[4 * VALUE_SIZE], *arm_id = NULL;
    if (cpu_info(machine, "vendor_id\t", vendor) && cpu_info(machine, "cpu family\t", family) &&
        cpu_info(machine, "model\t", model) && cpu_info(machine, "stepping\t", stepping)) {
        snprintf(id, sizeof id, "%s,%s,%s,%s", vendor, family, model, stepping);
        put_string(buffer, id);
    } else if (ptap_sysfs_read(&arm_id, CPU_FOLDER "/cpu0/regs/identification/midr_el1") == 0) {
        put_string(buffer, arm_id);
    }
    free(arm_id);
}

static void put_memory(__attribute__((unused)) const struct machine_facts *machine,
                       struct buffer *buffer)
{
    struct sysinfo system;
    if (sysinfo(&system) == 0)
        put_u64(buffer, (uint64_t)system.totalram * system.mem_unit / BYTES_PER_KIB);
}

/* A pipe's record has room for no more, and the start says what was run. */
static void put_command_line(const struct machine_facts *machine, struct buffer *buffer)
{
    if (!machine->command_line)
        return;
    const size_t room = machine->writer->pipe ? PIECE_SIZE : LIMIT_FEATURE_SIZE / 2;
    const char *const *argument = machine->command_line;
    put_u32(buffer, 0);
    for (; *argument && buffer->count + padded_length(*argument) < room; argument++)
        put_string(buffer, *argument);
    patch_u32(buffer, 0, (uint64_t)(argument - machine->command_line));
}

/* Puts each set of siblings once, for the lowest CPU in it. */
static void put_siblings(const struct machine_facts *machine, struct buffer *buffer,
                         const char *file)
{
    const size_t start = buffer->count;
    size_t count = 0;
    put_u32(buffer, 0);
    for (int cpu = 0; cpu < machine->cpu_count; cpu++) {
        char *list;
        if (ptap_sysfs_read(&list, CPU_FOLDER "/cpu%d/topology/%s", cpu, file) == 0 &&
            strtol(list, NULL, 10) == cpu) {
            put_string(buffer, list);
            count++;
        }
        free(list);
    }
    patch_u32(buffer, start, count);
}

static long long topology_number(int cpu, const char *file)
{
    long long number;
    return ptap_sysfs_read_number(&number, CPU_FOLDER "/cpu%d/topology/%s", cpu, file) < 0 ? -1
                                                                                           : number;
}

static void put_topology(const struct machine_facts *machine, struct buffer *buffer)
{
    put_siblings(machine, buffer, "core_siblings_list");
    put_siblings(machine, buffer, "thread_siblings_list");
    for (int cpu = 0; cpu < machine->cpu_count; cpu++) {
        put_u32(buffer, (uint64_t)topology_number(cpu, "core_id"));
        put_u32(buffer, (uint64_t)topology_number(cpu, "physical_package_id"));
    }
    if (topology_number(0, "die_id") < 0)
        return;
    put_siblings(machine, buffer, "die_cpus_list");
    for (int cpu = 0; cpu < machine->cpu_count; cpu++)
        put_u32(buffer, (uint64_t)topology_number(cpu, "die_id"));
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static bool put_node(struct buffer *buffer, const char *name)
{
    char *memory = NULL, *cpus = NULL;
    const bool found = strncmp(name, "node", strlen("node")) == 0 &&
                       ptap_sysfs_read(&memory, NODE_FOLDER "/%s/meminfo", name) == 0 &&
                       ptap_sysfs_read(&cpus, NODE_FOLDER "/%s/cpulist", name) == 0;
    if (found) {
        put_u32(buffer, number_after(name, "node"));
        put_u64(buffer, number_after(memory, "MemTotal:"));
        put_u64(buffer, number_after(memory, "MemFree:"));
        put_string(buffer, cpus);
    }
    free(memory);
    free(cpus);
    return found;
}

static bool put_pmu(struct buffer *buffer, const char *name)
{
    long long type;
    if (ptap_sysfs_read_number(&type, PMU_FOLDER "/%s/type", name) < 0)
        return false;
    put_u32(buffer, (uint64_t)type);
    put_string(buffer, name);
    return true;
}

static void put_entries(struct buffer *buffer, const char *path,
                        bool (*put)(struct buffer *buffer, const char *name))
{
    DIR *folder = ptap_sysfs_open_folder("%s", path);
    if (!folder)
        return;
    size_t count = 0;
    put_u32(buffer, 0);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += put(buffer, entry->d_name);
    patch_u32(buffer, 0, count);
    closedir(folder);
}

static void put_nodes(__attribute__((unused)) const struct machine_facts *machine,
                      struct buffer *buffer)
{
    put_entries(buffer, NODE_FOLDER, put_node);
}

static void put_pmus(__attribute__((unused)) const struct machine_facts *machine,
                     struct buffer *buffer)
{
    put_entries(buffer, PMU_FOLDER, put_pmu);
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The kernel's own perf clock cannot be read from here, so it has no such feature. */
static void put_clock(const struct machine_facts *machine, struct buffer *buffer)
{
    const struct ptap_recorded_event *event = header_event(&machine->writer->header, 0);
    struct timespec wall, now;
    if (!event || !event->attr->use_clockid || clock_gettime(CLOCK_REALTIME, &wall) < 0 ||
        clock_gettime(event->attr->clockid, &now) < 0)
        return;
    put_u32(buffer, CLOCK_DATA_VERSION);
    put_u32(buffer, (uint64_t)event->attr->clockid);
    put_u64(buffer, nanoseconds(wall));
    put_u64(buffer, nanoseconds(now));
}

static const struct {
    uint32_t feature;
    void (*put)(const struct machine_facts *machine, struct buffer *buffer);
} descriptions[] = {
    {PTAP_FEATURE_HOSTNAME, put_hostname},    {PTAP_FEATURE_OSRELEASE, put_release},
    {PTAP_FEATURE_VERSION, put_version},      {PTAP_FEATURE_ARCH, put_arch},
    {PTAP_FEATURE_NRCPUS, put_cpu_counts},    {PTAP_FEATURE_CPUDESC, put_cpu_description},
    {PTAP_FEATURE_CPUID, put_cpuid},          {PTAP_FEATURE_TOTAL_MEM, put_memory},
    {PTAP_FEATURE_CMDLINE, put_command_line}, {PTAP_FEATURE_CPU_TOPOLOGY, put_topology},
    {PTAP_FEATURE_NUMA_TOPOLOGY, put_nodes},  {PTAP_FEATURE_PMU_MAPPINGS, put_pmus},
    {PTAP_FEATURE_CLOCK_DATA, put_clock},
};

static int count_cpus(void)
{
    char *list;
    long count = sysconf(_SC_NPROCESSORS_CONF);
    if (ptap_sysfs_read(&list, CPU_FOLDER "/present") == 0) {
        const char *last = list + strlen(list);
        while (last > list && last[-1] != ',' && last[-1] != '-')
            last--;
        count = strtol(last, NULL, 10) + 1;
    }
    free(list);
    return (int)MIN(MAX(count, 1), LIMIT_CPUS);
}

int ptap_writer_describe_machine(struct ptap_writer *writer, const char *const *command_line,
                                 struct ptap_error *error)
{
    struct machine_facts machine = {writer, command_line, .cpu_count = count_cpus()};
    if (uname(&machine.names) < 0)
        return fail_errno(error, "cannot get the name of this machine");
    FILE *file = ptap_sysfs_open_file("/proc/cpuinfo");
    if (file) {
        machine.cpu_info[fread(machine.cpu_info, 1, sizeof machine.cpu_info - 1, file)] = '\0';
        fclose(file);
    }
    int result = 0;
    for (size_t i = 0; result == 0 && i < COUNT_OF(descriptions); i++) {
        struct buffer buffer = {0};
        descriptions[i].put(&machine, &buffer);
        if (buffer.items || buffer.failed)
            result = ptap_writer_take_feature(writer, descriptions[i].feature, &buffer, error);
    }
    return result;
}
