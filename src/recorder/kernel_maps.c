/* The kernel reports no mappings of its own, so a recording gets them as perf would write them. */
#include "base/error.h"
#include "base/sysfs.h"
#include "recorder/store.h"

#include <inttypes.h>

/* Longer lines have longer names than any that matters here. */
enum { LINE_SIZE = 1024, NAME_SIZE = 64 };

static int write_map(struct store *store, struct ptap_mmap map, struct ptap_error *error)
{
    map.pid = UINT32_MAX;
    const struct ptap_record record = {
        .type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL, .pid = map.pid, .as.mmap = &map};
    return ptap_store_synthesize(store, 0, record, error);
}

static int pass_over(const char *path, struct ptap_error *error)
{
    const bool is_hidden = errno == ENOENT || errno == EACCES || errno == EPERM;
    return is_hidden ? 0 : fail_errno(error, "cannot read %s", path);
}

/* The symbol comes early in the file, whose whole would take the kernel 50 ms to print. */
static int find_text(uint64_t *start, char symbol[NAME_SIZE], struct ptap_error *error)
{
    *start = 0;
    FILE *symbols = ptap_sysfs_open_file("/proc/kallsyms");
    if (!symbols)
        return pass_over("/proc/kallsyms", error);
    char line[LINE_SIZE];
    bool found = false;
    while (!found && fgets(line, sizeof line, symbols))
        found = sscanf(line, "%" SCNx64 " %*c %63s", start, symbol) == 2 &&
                (strcmp(symbol, "_text") == 0 || strcmp(symbol, "_stext") == 0);
    fclose(symbols);
    *start = found ? *start : 0;
    return 0;
}

/* A line is "NAME SIZE USERS DEPENDANTS STATE ADDRESS". The address is 0 where it is hidden. */
static bool read_module(FILE *modules, struct ptap_mmap *map, char name[NAME_SIZE])
{
    char line[LINE_SIZE], bare[NAME_SIZE - 2];
    while (modules && fgets(line, sizeof line, modules)) {
        *map = (struct ptap_mmap){.filename = name};
        if (sscanf(line, "%61s %" SCNu64 " %*s %*s %*s %" SCNx64, bare, &map->len, &map->addr) !=
                3 ||
            map->addr == 0)
            continue;
        snprintf(name, NAME_SIZE, "[%s]", bare);
        return true;
    }
    return false;
}

/* The kernel's map goes up to the first module above it. Its offset is where its symbol is. */
static int write_maps(struct store *store, uint64_t start, const char *symbol, FILE *modules,
                      struct ptap_error *error)
{
    struct ptap_mmap module;
    char name[sizeof "[kernel.kallsyms]" + NAME_SIZE];
    uint64_t end = UINT64_MAX;
    while (read_module(modules, &module, name))
        end = module.addr > start ? MIN(end, module.addr) : end;
    snprintf(name, sizeof name, "[kernel.kallsyms]%s", symbol);
    const struct ptap_mmap kernel = {
        .addr = start, .len = end - start, .pgoff = start, .filename = name};
    int result = write_map(store, kernel, error);
    if (modules)
        rewind(modules);
    while (result >= 0 && read_module(modules, &module, name))
        result = write_map(store, module, error);
    return result;
}

int ptap_store_kernel_maps(struct store *store, struct ptap_error *error)
{
    uint64_t start = 0;
    char symbol[NAME_SIZE];
    int result = store->samples_kernel ? find_text(&start, symbol, error) : 0;
    if (result < 0 || start == 0)
        return result;
    FILE *modules = ptap_sysfs_open_file("/proc/modules");
    if (!modules && (result = pass_over("/proc/modules", error)) < 0)
        return result;
    result = write_maps(store, start, symbol, modules, error);
    if (modules)
        fclose(modules);
    return result;
}
