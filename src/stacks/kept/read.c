#include "base/own_records.h"
#include "stacks/kept/entries.h"
#include "stacks/stacks.h"

#include <stdlib.h>

/* Each reads the body of one kind of entry, which fails if it is malformed. False for memory. */
typedef bool entry_reader(struct ptap_stacks *stacks, struct cursor *body);

static bool put_range(struct ptap_stacks *stacks, struct ranges *ranges, struct range range)
{
    ranges->total = &stacks->kept.range_count;
    stacks->kept.entry_count++;
    return ptap_ranges_put(ranges, range);
}

static struct build_id read_build_id(struct cursor *body)
{
    const struct cursor id = cursor_sized(body);
    return ptap_build_id_from(id.at, cursor_left(&id));
}

static bool read_module_file(struct ptap_stacks *stacks, struct cursor *body, struct module *module)
{
    const struct build_id id = read_build_id(body);
    struct file_mark file;
    file.size = cursor_number(body);
    file.modified = cursor_number(body);
    if (body->failed || module->kept.is_known)
        return true;
    if (module->view.kind == PTAP_MODULE_USER) {
        module->file = file;
        module->binary_key = 0;
        module->is_ready = false;
    }
    ptap_module_set_build_id(module, id);
    module->kept.is_known = true;
    while (cursor_left(body) > 0) {
        const uint64_t offset = cursor_number(body), size = cursor_number(body);
        const uint64_t address = cursor_number(body);
        if (!body->failed &&
            !put_range(stacks, &module->kept.code, range_of(offset, size, address, module)))
            return false;
    }
    return true;
}

static bool read_module(struct ptap_stacks *stacks, struct cursor *body)
{
    const uint64_t number = cursor_number(body);
    struct identity identity = {.kind = cursor_number(body)};
    const char *path = cursor_string(body);
    identity.device = cursor_number(body);
    identity.inode = cursor_number(body);
    identity.inode_generation = cursor_number(body);
    const struct build_id mapped_id = read_build_id(body);
    const uint64_t since = cursor_number(body);
    if (body->failed || (identity.kind != PTAP_MODULE_USER && identity.kind != PTAP_MODULE_KERNEL))
        return true;
    stacks->kept.entry_count++;
    struct module *module = strcmp(path, KERNEL_PATH) == 0 && identity.kind == PTAP_MODULE_KERNEL
                                ? stacks->kernel.module
                                : ptap_module_find(stacks, path, identity, mapped_id);
    if (!module || !(module = ptap_module_version(stacks, module, since)) ||
        !ptap_map_put(&stacks->kept.modules, number, (uintptr_t)module))
        return false;
    return cursor_left(body) == 0 || read_module_file(stacks, body, module);
}

static bool add_function(struct ptap_stacks *stacks, struct module *module, uint64_t start,
                         uint64_t size, struct kept_function given)
{
    if (!given.symbol[0])
        return put_range(stacks, &module->kept.unnamed, range_of(start, size, 0, module));
    struct kept_function *function = ptap_arena_allocate(&stacks->store, sizeof *function);
    return function && (function->symbol = ptap_arena_string(&stacks->store, given.symbol)) &&
           (!given.file[0] || (function->file = ptap_arena_string(&stacks->store, given.file))) &&
           put_range(stacks, &module->kept.named, range_of(start, size, 0, function));
}

static bool read_functions(struct ptap_stacks *stacks, struct cursor *body)
{
    struct module *module = map_get_pointer(&stacks->kept.modules, cursor_number(body));
    struct cursor places = cursor_sized(body);
    for (uint64_t end = 0; cursor_left(&places) > 0;) {
        const uint64_t start = end + cursor_number(&places), size = cursor_number(&places);
        struct kept_function function;
        function.symbol = cursor_string(body);
        function.file = function.symbol && function.symbol[0] ? cursor_string(body) : "";
        if (!module || places.failed || !function.symbol || !function.file) {
            cursor_fail(body);
            break;
        }
        if (!add_function(stacks, module, start, size, function))
            return false;
        end = start + size;
    }
    return true;
}

static bool read_jit_code(struct ptap_stacks *stacks, struct cursor *body)
{
    struct kept_names *kept = &stacks->kept;
    struct kept_jit_code given = {.pid = (uint32_t)cursor_number(body)};
    const uint64_t flags = cursor_number(body);
    given.time = cursor_number(body);
    given.start = cursor_number(body);
    given.size = cursor_number(body);
    given.symbol = cursor_string(body);
    if (body->failed || given.size == 0 || !given.symbol[0])
        return true;
    struct kept_jit_code *code = ptap_arena_allocate(&stacks->store, sizeof *code);
    if (!code || !(given.symbol = ptap_arena_string(&stacks->store, given.symbol)) ||
        !array_reserve(&kept->coming, kept->coming.count + 1) || !array_push(&kept->jit_code, code))
        return false;
    *code = given;
    kept->entry_count++;
    heap_push(kept->coming.items, kept->coming.count++,
              (struct heap_item){code->time, kept->jit_code.count - 1});
    if (!(flags & JIT_CODE_IS_LATE))
        return true;
    struct module *module = ptap_module_of_jit(stacks, code->pid);
    return module && add_function(stacks, module, code->start, code->size,
                                  (struct kept_function){code->symbol, ""});
}

static entry_reader *const entry_readers[] = {
    [ENTRY_MODULE] = read_module,
    [ENTRY_FUNCTIONS] = read_functions,
    [ENTRY_JIT_CODE] = read_jit_code,
};

int ptap_kept_read(struct ptap_stacks *stacks, struct cursor entries)
{
    struct kept_names *kept = &stacks->kept;
    for (uint64_t tag; cursor_left(&entries) > 0;) {
        if ((tag = cursor_number(&entries)) == ENTRY_PADDING && !entries.failed)
            continue;
        struct cursor body = cursor_sized(&entries);
        /* A recording within the limits has each entry at most twice, as late names are. */
        if (kept->entry_count > 2 * (size_t)LIMIT_KEPT_NAMES ||
            (kept->size += cursor_left(&body)) > 2 * (size_t)LIMIT_KEPT_BYTES)
            return add_note(stacks, E2BIG, PTAP_REASON_LIMIT,
                            "the recording keeps more names than the limit, so the later ones are "
                            "sought in binaries");
        entry_reader *const read = tag < COUNT_OF(entry_readers) ? entry_readers[tag] : NULL;
        if (!entries.failed && read && !read(stacks, &body))
            return -ENOMEM;
        if (entries.failed || body.failed)
            return add_note(stacks, EBADMSG, PTAP_REASON_DAMAGED_FILE,
                            "some of the names that the recording keeps are damaged, so they are "
                            "sought in binaries");
    }
    return 0;
}

int ptap_kept_follow(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    struct cursor entries;
    const bool has_names =
        record->bytes &&
        (own_record_body(record->bytes, record->type, record->size, OWN_KIND_NAMES, &entries) ||
         own_record_body(record->bytes, record->type, record->size, OWN_KIND_LATE_NAMES, &entries));
    return has_names ? ptap_kept_read(stacks, entries) : 0;
}

/* Code may be told of after the code that took its place. */
static bool is_replaced(const struct ranges *ranges, struct range range, uint64_t time)
{
    const struct range *other = ptap_ranges_search(ranges, range.start, range.end - 1);
    return other && ((const struct kept_jit_code *)other->value)->time > time;
}

int ptap_kept_advance(struct ptap_stacks *stacks, uint64_t time)
{
    struct kept_names *kept = &stacks->kept;
    while (kept_is_behind(kept, time)) {
        struct kept_jit_code *code = kept->jit_code.items[kept->coming.items[0].value];
        heap_pop(kept->coming.items, kept->coming.count--);
        struct process *process = map_get_pointer(&stacks->processes.by_pid, code->pid);
        const struct range range = range_of(code->start, code->size, 0, code);
        if (!process || range.start == range.end ||
            is_replaced(&process->kept_code, range, code->time))
            continue;
        process->kept_code.total = &kept->range_count;
        if (!ptap_ranges_put(&process->kept_code, range))
            return -ENOMEM;
        process_changed(&stacks->processes, process);
    }
    if (kept->coming.count == 0)
        kept->jit_code.count = 0;
    return 0;
}

void ptap_kept_module_free(struct kept_module *module)
{
    ptap_ranges_free(&module->named);
    ptap_ranges_free(&module->unnamed);
    ptap_ranges_free(&module->code);
}

void ptap_kept_free(struct kept_names *kept)
{
    ptap_map_free(&kept->modules);
    free(kept->coming.items);
    free(kept->jit_code.items);
}
