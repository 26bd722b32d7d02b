#include "stacks/stacks.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

/* The names that the kernel gives to memory with no file to read behind it. */
static const char *const anonymous_prefixes[] = {
    "//anon", "[anon", "[heap]", "[stack", "/anon_hugepage", "/dev/zero", "/SYSV", "/memfd:",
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

static struct module *find_or_add(struct ptap_stacks *stacks, const char *path,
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
    ptap_module_set_build_id(module, id);
    return module;
}

struct module *ptap_module_named(struct ptap_stacks *stacks, const char *path,
                                 enum ptap_module_kind kind)
{
    return find_or_add(stacks, path, (struct identity){.kind = kind}, (struct build_id){0});
}

struct module *ptap_module_of_mapping(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_mmap *mmap = record->as.mmap;
    if (is_anonymous(mmap->filename))
        return stacks->anonymous;
    /* A 32-bit process has another vDSO under the same name. perf calls it this. */
    if (strcmp(mmap->filename, VDSO_PATH) == 0 && stacks->arch && mmap->addr <= UINT32_MAX)
        return ptap_module_named(stacks, "[vdso32]", PTAP_MODULE_USER);

    struct identity identity = {.kind = PTAP_MODULE_USER};
    struct build_id id = {0};
    if (record->type == PERF_RECORD_MMAP2 && mmap->build_id_size > 0) {
        id = ptap_build_id_from(mmap->build_id, mmap->build_id_size);
    } else if (record->type == PERF_RECORD_MMAP2) {
        identity.device = makedev(mmap->maj, mmap->min);
        identity.inode = mmap->ino;
        identity.inode_generation = mmap->ino_generation;
    }
    struct module *module = find_or_add(stacks, mmap->filename, identity, id);
    /* A file in a container is reached through a living process, and here is another to try. */
    if (module && !module->binary_key && stacks->is_live)
        module->is_ready = false;
    if (module)
        module->pid = mmap->pid;
    return module;
}

int ptap_module_make_ready(struct ptap_stacks *stacks, struct module *module, uint32_t pid)
{
    if (!module->is_listed) {
        module->view.index = (uint32_t)stacks->modules.listed.count;
        if (!array_push(&stacks->modules.listed, module))
            return -ENOMEM;
        module->is_listed = true;
    }
    if (module == stacks->kernel.module && stacks->is_live)
        ptap_module_set_build_id(module, ptap_kernel_own_build_id());
    if (module->view.kind == PTAP_MODULE_USER) {
        struct binary *binary;
        module->pid = pid;
        const int result = ptap_locate_binary(stacks, module, &binary);
        if (result < 0)
            return result;
        module->binary_key = binary ? binary->cached.key : 0;
        if (binary && module->build_id.size == 0)
            ptap_module_set_build_id(module, binary->build_id);
    }
    module->is_ready = true;
    return 0;
}

static struct binary *open_again(struct ptap_stacks *stacks, struct module *module)
{
    struct binary *binary;
    stacks->ran_out_of_memory |= ptap_locate_binary(stacks, module, &binary) < 0;
    /* Without a build id, only the key tells that the file is still the same. */
    if (binary && module->build_id.size == 0 && binary->cached.key != module->binary_key) {
        binary->read_error = ESTALE;
        stacks->ran_out_of_memory |= ptap_binary_report(stacks, binary) < 0;
        binary = NULL;
    }
    module->binary_key = binary ? binary->cached.key : 0;
    if (binary)
        binary->cached.was_closed_before = true;
    return binary;
}

struct binary *ptap_module_binary(struct ptap_stacks *stacks, struct module *module)
{
    if (!module->binary_key)
        return NULL;
    struct binary *binary = ptap_cache_find(&stacks->binaries, module->binary_key);
    return binary ? binary : open_again(stacks, module);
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
    for (size_t i = 0; i < stacks->modules.listed.count; i++)
        ptap_map_free(&stacks->modules.listed.items[i]->sites);
    free(stacks->modules.listed.items);
    ptap_map_free(&stacks->modules.by_identity);
    ptap_map_free(&stacks->modules.build_ids);
}
