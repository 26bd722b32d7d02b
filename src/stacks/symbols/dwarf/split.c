/* Finds the file that has the rest of a skeleton. The unit's id must be the skeleton's. */
#include "stacks/files.h"
#include "stacks/stacks.h"
#include "stacks/symbols/dwarf/debug_info.h"

#include <stdarg.h>
#include <stdlib.h>

struct split_search {
    struct ptap_stacks *stacks;
    struct binary *holder;
    uint64_t id;
    struct split_unit *unit;
    bool wants_package, has_met_other_build;
    int failure;
};

static void free_file(struct split_file *file)
{
    ptap_image_free(&file->image);
    free(file->index_bytes.bytes);
    free(file);
}

void ptap_split_files_free(struct split_files *files)
{
    for (struct split_file *next; files->all; files->all = next) {
        next = files->all->next;
        free_file(files->all);
    }
}

static bool read_sections(struct split_file *file, struct binary *binary, bool is_package)
{
    struct section section;
    if (is_package &&
        !(ptap_section_find(binary, ".debug_cu_index", &section) &&
          ptap_section_load(binary, &section, &(uint64_t){LIMIT_PACKAGE_INDEX},
                            &file->index_bytes) &&
          ptap_package_index_open(&file->index,
                                  cursor_over(file->index_bytes.bytes, file->index_bytes.size,
                                              binary_is_swapped(binary)))))
        return false;
    return ptap_image_load(&file->image, binary, SECTIONS_OF_SPLIT_UNITS, ".dwo",
                           is_package ? MIN(file->index.unit_count, LIMIT_PACKAGE_UNITS) : 1);
}

/* Returns NULL if there is no such file, or it cannot be read. */
static struct split_file *read_file(struct split_search *search, const char *path)
{
    struct stat status;
    struct binary *binary;
    int result = ptap_file_open(path, 0, &status);
    if (result < 0 || (result = ptap_binary_open(&binary, path, result, &status, true)) < 0) {
        search->failure = result == -ENOMEM ? result : 0;
        return NULL;
    }
    binary->section_memory = ptap_binary_memory(search->holder); /* They share one limit. */
    struct split_file *file = calloc(1, sizeof *file);
    if (file && read_sections(file, binary, search->wants_package)) {
        ptap_binary_close(binary);
        return file;
    }
    const bool is_too_large = binary->read_error == EFBIG;
    if (is_too_large) { /* One note stands for all its files. */
        search->holder->read_error = EFBIG;
        search->holder->debug_info->split_files.has_told_of_missing = true;
    }
    search->failure =
        file ? ptap_binary_report(search->stacks, is_too_large ? search->holder : binary) : -ENOMEM;
    ptap_binary_close(binary);
    if (file)
        free_file(file);
    return NULL;
}

static void look_in(struct split_search *search, struct split_file *file)
{
    struct split_unit *unit = search->unit;
    struct image_layout layout = file->image.whole;
    Dwarf *dwarf = NULL;
    if (!file->index_bytes.bytes || ptap_package_index_narrow(&file->index, search->id, &layout))
        search->failure = ptap_image_open_dwarf(&file->image, &layout, &dwarf);
    uint64_t id;
    for (Dwarf_CU *at = NULL;
         !unit->is_found && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit->entry, NULL) == 0;)
        unit->is_found = dwarf_cu_info(at, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
                         id == search->id && dwarf_haschildren(&unit->entry) > 0;
    unit->addresses.lists = image_cursor(&file->image, layout.spans[DEBUG_RNGLISTS]);
    search->has_met_other_build |= !unit->is_found;
}

__attribute__((format(printf, 2, 3))) static void try_path(struct split_search *search,
                                                           const char *format, ...)
{
    struct split_files *files = &search->holder->debug_info->split_files;
    if (search->unit->is_found || search->failure || (search->wants_package && files->package))
        return;
    char *path;
    va_list arguments;
    va_start(arguments, format);
    search->failure = vasprintf(&path, format, arguments) < 0 ? -ENOMEM : 0;
    va_end(arguments);
    if (search->failure)
        return;
    struct split_file *file = read_file(search, path);
    free(path);
    if (!file)
        return;
    /* It is listed first, so that it is freed even if libdw runs out of memory. */
    file->next = files->all;
    files->all = file;
    look_in(search, file);
    if (!search->unit->is_found && !search->wants_package) {
        files->all = file->next;
        free_file(file);
        return;
    }
    search->holder->section_memory += file->image.size + file->index_bytes.size;
    files->package = search->wants_package ? file : files->package;
}

static void try_package(struct split_search *search, const struct binary *binary)
{
    struct split_files *files = &search->holder->debug_info->split_files;
    if (files->package)
        look_in(search, files->package);
    if (files->has_sought_package)
        return;
    files->has_sought_package = search->wants_package = true;
    try_path(search, "%s.dwp", binary->path);
    if (search->holder != binary)
        try_path(search, "%s.dwp", search->holder->path);
    for (size_t i = 0; i < search->stacks->debug_dirs.count; i++)
        try_path(search, "%s/%s.dwp", search->stacks->debug_dirs.items[i], basename(binary->path));
    search->wants_package = false;
}

/* `name` may be relative to `folder`, where the compiler ran. */
static void try_own_file(struct split_search *search, const struct binary *binary,
                         const char *folder, const char *name)
{
    const char *path = binary->path;
    const int root_length = (int)binary->root_length, own_length = (int)(basename(path) - path);
    if (root_length > 0)
        try_path(search, "%.*s/%s/%s", root_length, path, folder, name);
    if (folder[0] == '/' || name[0] == '/')
        try_path(search, "%s/%s", folder, name);
    try_path(search, "%.*s%s", own_length, path, name);
    try_path(search, "%.*s%s", own_length, path, basename(name));
    for (size_t i = 0; i < search->stacks->debug_dirs.count; i++) {
        try_path(search, "%s/%s", search->stacks->debug_dirs.items[i], name);
        try_path(search, "%s/%s", search->stacks->debug_dirs.items[i], basename(name));
    }
}

static void take_addresses(const struct image *image, Dwarf_Die *skeleton,
                           struct split_addresses *addresses)
{
    const unsigned table = addresses->is_standard ? DW_AT_addr_base : DW_AT_GNU_addr_base;
    Dwarf_Addr base;
    addresses->base = dwarf_lowpc(skeleton, &base) == 0 ? base : 0;
    addresses->table = cursor_from(image_section(image, DEBUG_ADDR), entry_number(skeleton, table));
    if (!addresses->is_standard)
        addresses->lists = cursor_from(image_section(image, DEBUG_RANGES),
                                       entry_number(skeleton, DW_AT_GNU_ranges_base));
}

int ptap_split_unit_find(struct ptap_stacks *stacks, const struct binary *binary,
                         struct binary *holder, Dwarf_Die *skeleton, struct split_unit *unit)
{
    struct split_search search = {stacks, holder, .unit = unit};
    struct split_addresses *addresses = &unit->addresses;
    Dwarf_Half version;
    if (dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &search.id,
                      &addresses->address_size, &addresses->offset_size) != 0)
        return 0;
    addresses->is_standard = version >= 5;
    const char *name = entry_string(skeleton, version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    const char *folder = entry_string(skeleton, DW_AT_comp_dir);
    if (!name)
        return 0;
    try_package(&search, binary);
    try_own_file(&search, binary, folder && name[0] != '/' ? folder : "", name);
    take_addresses(&holder->debug_info->image, skeleton, addresses);

    /* clang can leave the inlined functions in the skeleton too. One note stands for all units. */
    struct split_files *files = &holder->debug_info->split_files;
    if (unit->is_found || search.failure || dwarf_haschildren(skeleton) > 0 ||
        files->has_told_of_missing)
        return search.failure;
    files->has_told_of_missing = true;
    return add_note(stacks, search.has_met_other_build ? ESTALE : ENOENT, PTAP_REASON_NO_SYMBOLS,
                    "%s lacks inlined functions without %s%s; put its .dwo files or its .dwp file "
                    "beside it, or in a debug folder",
                    binary->path, name,
                    search.has_met_other_build ? ", and the one found is from another build" : "");
}
