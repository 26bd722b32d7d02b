/* Finds a binary's separate debug information. */
#include "stacks/binary/search.h"
#include "stacks/symbols/dwarf/debug_info.h"

#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static bool has_checksum(struct binary *binary, uint32_t expected)
{
    uint8_t block[16384];
    const uint64_t size = (uint64_t)binary->status.st_size;
    if (size > LIMIT_SECTION_BYTES)
        return false;
    uLong checksum = 0;
    for (uint64_t offset = 0; offset < size; offset += sizeof block) {
        const size_t length = (size_t)MIN(sizeof block, size - offset);
        if (!ptap_binary_read(binary, offset, block, length))
            return false;
        checksum = crc32(checksum, block, (uInt)length);
    }
    return checksum == expected;
}

static bool is_debug_file(const struct search *search, struct binary *candidate)
{
    if (search->id->size == 0)
        return has_checksum(candidate, search->stripped->debug_link_crc);
    return ptap_build_id_matches(search->id, &candidate->build_id) &&
           (candidate->has_symtab || candidate->has_debug_info || candidate->has_debug_frame);
}

/* `own_folder` is the binary's, as its process saw it. */
static void try_debug_dir(struct search *search, const char *folder, const char *own_folder)
{
    const struct binary *binary = search->stripped;
    ptap_search_build_id(search, folder, ".debug");
    if (binary->debug_link) {
        ptap_search_path(search, "%s/%s/%s", folder, own_folder, binary->debug_link);
        ptap_search_path(search, "%s/%s", folder, binary->debug_link);
    }
    if (search->id->size > 0) {
        ptap_search_path(search, "%s/%s.debug", folder, basename(binary->path));
        ptap_search_path(search, "%s/%s", folder, basename(binary->path));
    }
}

static const char *folder_of(struct path *folder, const char *path)
{
    return ptap_path_format(folder, "%.*s", (int)(basename(path) - path), path);
}

static void try_debug_dirs(struct search *search, const char *own_folder)
{
    const struct ptap_stacks *stacks = search->stacks;
    const struct binary *binary = search->stripped;
    struct path rooted;
    for (size_t i = 0; i < stacks->debug_dirs.count; i++)
        try_debug_dir(search, stacks->debug_dirs.items[i], own_folder);
    if ((search->root_length = binary->root_length) > 0)
        try_debug_dir(search,
                      ptap_path_format(&rooted, "%.*s" SYSTEM_DEBUG_DIR, (int)binary->root_length,
                                       binary->path),
                      own_folder);
    search->root_length = 0;
    try_debug_dir(search, SYSTEM_DEBUG_DIR, own_folder);
}

int ptap_locate_debug_file(struct ptap_stacks *stacks, struct binary *binary)
{
    const bool may_fetch = !binary->debug && !binary->debug_fetched && can_fetch(&stacks->fetcher);
    if (binary->debug_sought && !may_fetch)
        return 0;
    binary->debug_sought = true;
    binary->debug_fetched |= may_fetch;
    struct search search = {stacks, is_debug_file, .stripped = binary, .id = &binary->build_id};
    struct path folder;
    folder_of(&folder, binary->path);
    if (binary->debug_link) {
        ptap_search_path(&search, "%s%s", folder.text, binary->debug_link);
        ptap_search_path(&search, "%s.debug/%s", folder.text, binary->debug_link);
    }
    const char *stale = search.misfit.path;
    try_debug_dirs(&search, folder.text + MIN(binary->root_length, strlen(folder.text)));
    if (may_fetch)
        ptap_search_server(&search, FETCH_DEBUG_FILE, binary->path);
    binary->debug = search.found;
    if (search.trouble == ENOMEM)
        return -ENOMEM;
    if (!search.found && search.trouble)
        return add_note(stacks, search.trouble, PTAP_REASON_NO_SYMBOLS,
                        "cannot look for the debug file of %s: %s", binary->path,
                        ptap_file_problem(search.trouble));
    if (search.found || !stale)
        return 0;
    return add_note(stacks, ESTALE, PTAP_REASON_WRONG_BINARY,
                    "%s is ignored: it is from another build of %s", stale, binary->path);
}

static bool has_names_of_build(const struct search *search, struct binary *candidate)
{
    return ptap_build_id_matches(search->id, &candidate->build_id) &&
           (candidate->has_symtab || candidate->has_debug_info);
}

static void try_lone_debug_dir(struct search *search, const char *folder, const char *path)
{
    ptap_search_build_id(search, folder, ".debug");
    ptap_search_path(search, "%s/%s.debug", folder, path);
    ptap_search_path(search, "%s/%s.debug", folder, basename(path));
    ptap_search_path(search, "%s/%s", folder, basename(path));
}

int ptap_locate_lone_debug_file(struct ptap_stacks *stacks, struct module *module,
                                struct binary **debug)
{
    struct search search = {stacks, has_names_of_build, module, .id = &module->build_id};
    const char *path = module->view.path;
    struct path rooted;
    if (search.id->size > 0) {
        for (size_t i = 0; i < stacks->debug_dirs.count; i++)
            try_lone_debug_dir(&search, stacks->debug_dirs.items[i], path);
        ptap_search_path(&search, "%s%s.debug", stacks->sysroot, path);
        try_lone_debug_dir(&search,
                           ptap_path_format(&rooted, "%s" SYSTEM_DEBUG_DIR, stacks->sysroot), path);
        try_lone_debug_dir(&search, SYSTEM_DEBUG_DIR, path);
        if (module_needs_files(stacks, module))
            ptap_search_server(&search, FETCH_DEBUG_FILE, path);
    }
    *debug = search.found;
    module->debug_key = search.found ? search.found->cached.key : 0;
    return search.trouble == ENOMEM ? -ENOMEM : 0;
}

static bool is_shared_file(const struct search *search, struct binary *candidate)
{
    const struct build_id id = ptap_shared_file_id(candidate);
    return ptap_build_id_matches(search->id, &id);
}

int ptap_locate_shared_debug_file(struct ptap_stacks *stacks, struct binary *binary,
                                  const char *name, const struct build_id *id,
                                  struct binary **shared)
{
    struct search search = {stacks, is_shared_file, .stripped = binary, .id = id};
    struct path folder;
    if (name[0] == '/')
        ptap_search_path(&search, "%.*s%s", (int)binary->root_length, binary->path, name);
    else
        ptap_search_path(&search, "%s%s", folder_of(&folder, binary->path), name);
    for (size_t i = 0; i < stacks->debug_dirs.count; i++)
        ptap_search_path(&search, "%s/%s", stacks->debug_dirs.items[i], basename(name));
    try_debug_dirs(&search, "");
    if (stacks->wants_inlines)
        ptap_search_server(&search, FETCH_DEBUG_FILE, name);
    *shared = search.found;
    return search.trouble == ENOMEM ? -ENOMEM : 0;
}
