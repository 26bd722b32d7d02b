#include "stacks/stacks.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum { MOST_VERSIONS_AHEAD = 1024 };

/* The names that the kernel gives to memory with no file to read behind it. */
static const char *const anonymous_prefixes[] = {
    "//anon", "[anon", "[heap]", "[stack", "/anon_hugepage", "/dev/zero", "/SYSV",
};

static bool is_anonymous(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(anonymous_prefixes); i++)
        if (starts_with(path, anonymous_prefixes[i]))
            return true;
    return !path[0];
}

void ptap_module_set_build_id(struct module *module, struct build_id id)
{
    module->build_id = id;
    module->view.build_id = module->build_id.bytes;
    module->view.build_id_size = MIN(id.size, RECORDED_BUILD_ID_SIZE);
}

struct module *ptap_module_find(struct ptap_stacks *stacks, const char *path,
                                struct identity identity, struct build_id id)
{
    if (!(path = ptap_arena_string(&stacks->store, path)))
        return NULL;
    const struct build_id *in_header = map_get_pointer(&stacks->modules.build_ids, (uintptr_t)path);
    if (id.size == 0 && in_header)
        id = *in_header;
    identity.path = (uintptr_t)path;
    memcpy(identity.build_id, id.bytes, RECORDED_BUILD_ID_SIZE);

    uint64_t key = ptap_hash_bytes(0, &identity, sizeof identity);
    struct module *module;
    for (; (module = map_get_pointer(&stacks->modules.by_identity, key)); key++)
        if (memcmp(&module->identity, &identity, sizeof identity) == 0)
            return module;
    module = ptap_arena_allocate(&stacks->store, sizeof *module);
    if (!module || !ptap_map_put(&stacks->modules.by_identity, key, (uintptr_t)module))
        return NULL;
    module->view = (struct ptap_module){.path = path, .kind = (uint32_t)identity.kind};
    module->identity = identity;
    module->may_be_jit = identity.kind == PTAP_MODULE_JIT || starts_with(path, "/memfd:");
    module->runtime = (uint8_t)ptap_runtime_of_file(path);
    ptap_module_set_build_id(module, id);
    return module;
}

struct module *ptap_module_named(struct ptap_stacks *stacks, const char *path,
                                 enum ptap_module_kind kind)
{
    return ptap_module_find(stacks, path, (struct identity){.kind = kind}, (struct build_id){0});
}

struct module *ptap_module_of_jit(struct ptap_stacks *stacks, uint32_t pid)
{
    char path[sizeof "/tmp/perf-4294967295.map"];
    snprintf(path, sizeof path, "/tmp/perf-%u.map", pid);
    return ptap_module_named(stacks, path, PTAP_MODULE_JIT);
}

/* A recording tells of versions in order, and a little before their mappings. */
static struct module *version_at(struct module *first, uint64_t time)
{
    struct module *version = first->newest;
    for (size_t steps = 0; version && version->since > time && steps < MOST_VERSIONS_AHEAD; steps++)
        version = version->older;
    return version ? version : first;
}

struct module *ptap_module_version(struct ptap_stacks *stacks, struct module *first, uint64_t since)
{
    struct module *newest = first->newest ? first->newest : first;
    if (since <= newest->since)
        return version_at(first, since);
    struct module *version = ptap_arena_allocate(&stacks->store, sizeof *version);
    if (!version)
        return NULL;
    *version = (struct module){.view = {.path = first->view.path, .kind = first->view.kind},
                               .identity = first->identity,
                               .older = newest,
                               .since = since,
                               .runtime = first->runtime,
                               .may_be_jit = first->may_be_jit};
    ptap_module_set_build_id(version,
                             ptap_build_id_from(first->identity.build_id, RECORDED_BUILD_ID_SIZE));
    return first->newest = version;
}

static struct module *version_to_map(struct ptap_stacks *stacks, struct module *first,
                                     const struct ptap_record *record)
{
    struct module *module = version_at(first, record->time);
    const uint32_t pid = record->as.mmap->pid;
    if (stacks->is_live && !module->kept.is_known && ptap_module_was_rewritten(module, pid) &&
        (!(module = ptap_module_version(stacks, first, record->time)) ||
         ptap_keeper_announce(stacks, module) < 0))
        return NULL;
    /* A file in a container is reached through a living process, and here is another to try. */
    if (stacks->is_live && !module->binary_key && !module->is_not_elf)
        module->is_ready = false;
    module->pid = pid;
    return module;
}

struct module *ptap_module_of_mapping(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_mmap *mmap = record->as.mmap;
    if (is_anonymous(mmap->filename))
        return stacks->anonymous;
    /* A 32-bit process has another vDSO under the same name. perf calls it this. */
    if (strcmp(mmap->filename, VDSO_PATH) == 0 && stacks->arch &&
        stacks->arch->word_size == sizeof(uint64_t) && mmap->addr <= UINT32_MAX)
        return ptap_module_named(stacks, VDSO32_PATH, PTAP_MODULE_USER);

    struct identity identity = {.kind = PTAP_MODULE_USER};
    struct build_id id = {0};
    if (record->type == PERF_RECORD_MMAP2 && mmap->build_id_size > 0) {
        id = ptap_build_id_from(mmap->build_id, mmap->build_id_size);
    } else if (record->type == PERF_RECORD_MMAP2) {
        identity.device = makedev(mmap->maj, mmap->min);
        identity.inode = mmap->ino;
        identity.inode_generation = mmap->ino_generation;
    }
    struct module *first = ptap_module_find(stacks, mmap->filename, identity, id);
    return first ? version_to_map(stacks, first, record) : NULL;
}

struct ptap_mmap ptap_mapping_of_range(const struct range *range, uint32_t pid, uint32_t tid)
{
    const struct module *module = range->value;
    const struct identity *identity = &module->identity;
    struct ptap_mmap mapping = {.pid = pid,
                                .tid = tid,
                                .addr = range->start,
                                .len = range->end - range->start,
                                .pgoff = range->offset,
                                .filename = module->view.path,
                                .prot = PROT_READ | PROT_EXEC,
                                .flags = MAP_PRIVATE,
                                .maj = major(identity->device),
                                .min = minor(identity->device),
                                .ino = identity->inode,
                                .ino_generation = identity->inode_generation};
    /* One that was only learned from the binary would make it another module to a reader. */
    static const uint8_t no_id[sizeof identity->build_id];
    if (memcmp(identity->build_id, no_id, sizeof no_id) != 0 && !identity->inode) {
        mapping.build_id_size = (uint8_t)module->view.build_id_size;
        mapping.build_id = module->build_id.bytes;
    }
    return mapping;
}

int ptap_stacks_add_build_id(struct ptap_stacks *stacks, const char *path, const uint8_t *build_id,
                             size_t size, struct ptap_error *error)
{
    if (!path || (!build_id && size > 0) || size > MAX_BUILD_ID_SIZE)
        return fail_invalid(error, "a build id takes a path and at most %d bytes",
                            MAX_BUILD_ID_SIZE);
    if (stacks->modules.build_ids.count >= LIMIT_MODULES)
        return fail_limit(error, "there are more than %d build ids", LIMIT_MODULES);
    struct build_id *id = ptap_arena_allocate(&stacks->store, sizeof *id);
    if (!id || !(path = ptap_arena_string(&stacks->store, path)) ||
        !ptap_map_put(&stacks->modules.build_ids, (uintptr_t)path, (uintptr_t)id))
        return fail_memory(error);
    *id = ptap_build_id_from(build_id, size);
    if (path == stacks->kernel.module->view.path)
        ptap_module_set_build_id(stacks->kernel.module, *id);
    return 0;
}

const struct ptap_module *ptap_stacks_module(const struct ptap_stacks *stacks, size_t index)
{
    return index < stacks->modules.listed.count ? &stacks->modules.listed.items[index]->view : NULL;
}

void ptap_modules_free(struct ptap_stacks *stacks)
{
    const struct map *firsts = &stacks->modules.by_identity;
    for (size_t i = 0; i < firsts->capacity; i++) {
        struct module *module = (void *)(uintptr_t)firsts->slots[i].value;
        for (module = module && module->newest ? module->newest : module; module;
             module = module->older) {
            ptap_map_free(&module->sites);
            ptap_kept_module_free(&module->kept);
        }
    }
    free(stacks->modules.listed.items);
    ptap_map_free(&stacks->modules.by_identity);
    ptap_map_free(&stacks->modules.build_ids);
}
