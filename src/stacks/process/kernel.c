#include "base/sysfs.h"
#include "base/thread.h"
#include "stacks/files.h"
#include "stacks/stacks.h"

#include <fcntl.h>
#include <unistd.h>

#define OWN_KALLSYMS "/proc/kallsyms"

struct build_id ptap_kernel_own_build_id(void)
{
    uint8_t bytes[4096];
    FILE *file = ptap_sysfs_open_file("/sys/kernel/notes");
    struct cursor notes = cursor_over(bytes, file ? fread(bytes, 1, sizeof bytes, file) : 0, false);
    if (file)
        fclose(file);
    /* These are bare notes, with no ELF file around them for libelf to open. */
    while (cursor_left(&notes) > 0) {
        const uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        const uint32_t type = cursor_u32(&notes);
        const char *name = cursor_bytes(&notes, align_up(name_size, 4));
        const void *id = cursor_bytes(&notes, align_up(size, 4));
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0)
            return ptap_build_id_from(id, size);
    }
    return (struct build_id){0};
}

static int change_ranges(struct ptap_stacks *stacks, struct ranges *ranges, struct range range)
{
    stacks->kernel.generation = ++stacks->processes.last_generation;
    return ptap_ranges_put(ranges, range) ? 0 : -ENOMEM;
}

int ptap_kernel_map(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_mmap *mmap = record->as.mmap;
    struct kernel *kernel = &stacks->kernel;
    if (!starts_with(mmap->filename, KERNEL_PATH)) {
        struct module *module = ptap_module_named(stacks, mmap->filename, PTAP_MODULE_KERNEL);
        return module ? change_ranges(stacks, &kernel->mappings,
                                      range_of(mmap->addr, mmap->len, 0, module))
                      : -ENOMEM;
    }
    if (kernel->state != KALLSYMS_UNREAD)
        return 0;
    if (record->type == PERF_RECORD_MMAP2 && mmap->build_id_size > 0)
        ptap_module_set_build_id(kernel->module,
                                 ptap_build_id_from(mmap->build_id, mmap->build_id_size));
    /* perf appends the name of a symbol to the path, and gives its address as the offset. */
    kernel->reference_address = mmap->pgoff;
    kernel->reference = ptap_arena_string(&stacks->store, mmap->filename + strlen(KERNEL_PATH));
    return kernel->reference ? 0 : -ENOMEM;
}

int ptap_kernel_add_program(struct ptap_stacks *stacks, const struct ptap_record *record)
{
    const struct ptap_ksymbol *symbol = record->as.ksymbol;
    const char *name = NULL;
    if (!(symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) &&
        !(name = ptap_arena_string(&stacks->store, symbol->name)))
        return -ENOMEM;
    return change_ranges(stacks, &stacks->kernel.programs,
                         range_of(symbol->addr, symbol->len, 0, (void *)name));
}

static bool is_this_kernel(const struct ptap_stacks *stacks)
{
    const struct build_id *recorded = &stacks->kernel.module->build_id;
    const struct build_id own = ptap_kernel_own_build_id();
    return recorded->size > 0 && own.size > 0 ? ptap_build_id_matches(recorded, &own)
                                              : stacks->has_own_release;
}

/* Leaves `file` NULL, with a note, if no file is known to fit. */
static int open_kallsyms(struct ptap_stacks *stacks)
{
    struct kernel *kernel = &stacks->kernel;
    kernel->path = stacks->kallsyms ? stacks->kallsyms : OWN_KALLSYMS;
    if (!stacks->kallsyms && !stacks->is_live) {
        const char *problem = !is_this_kernel(stacks)      ? "is not the one running here"
                              : !kernel->reference_address ? "was at an unknown address"
                                                           : NULL;
        if (problem)
            return add_note(stacks, ENOENT, PTAP_REASON_WRONG_BINARY,
                            "kernel frames have no names: the recorded kernel %s; give a copy of "
                            "its /proc/kallsyms",
                            problem);
    }
    kernel->file =
        stacks->kallsyms ? fopen(kernel->path, "re") : ptap_sysfs_open_file(OWN_KALLSYMS);
    kernel->read_result = kernel->file ? 0 : -errno;
    kernel->kallsyms.reference = kernel->reference;
    kernel->state = KALLSYMS_READING;
    return 0;
}

static void *read_kallsyms(void *context)
{
    struct kernel *kernel = context;
    kernel->read_result = ptap_kallsyms_read(&kernel->kallsyms, kernel->file);
    return NULL;
}

int ptap_kernel_prepare(struct ptap_stacks *stacks)
{
    struct kernel *kernel = &stacks->kernel;
    if (likely(kernel->state != KALLSYMS_UNREAD))
        return 0;
    kernel->state = KALLSYMS_READ;
    const int result = open_kallsyms(stacks);
    if (result < 0 || !kernel->file)
        return result;
    if (start_quiet_thread(&kernel->reader, 0, read_kallsyms, kernel) == 0)
        kernel->reader_process = getpid();
    else
        read_kallsyms(kernel);
    return 0;
}

static void wait_for_reader(struct kernel *kernel)
{
    if (kernel->reader_process == getpid()) {
        pthread_join(kernel->reader, NULL);
    } else if (kernel->reader_process) {
        /* The host has forked. The thread stayed in the parent, and left its work in any state. */
        memset(&kernel->kallsyms, 0, sizeof kernel->kallsyms);
        kernel->file = NULL;
        kernel->read_result = -ECHILD;
    }
    if (kernel->file)
        fclose(kernel->file);
    kernel->file = NULL;
    kernel->reader_process = 0;
    kernel->state = KALLSYMS_READ;
}

static int finish_reading(struct ptap_stacks *stacks)
{
    struct kernel *kernel = &stacks->kernel;
    wait_for_reader(kernel);
    const int code = -kernel->read_result;
    if (code == ENOMEM)
        return -ENOMEM;
    if (code != 0)
        return add_note(stacks, code, PTAP_REASON_NO_SYMBOLS,
                        "kernel frames have no names: cannot read %s: %s", kernel->path,
                        strerror(code));
    if (kernel->kallsyms.names.count == 0 && kernel->kallsyms.hides_addresses)
        return add_note(stacks, EACCES, PTAP_REASON_NO_SYMBOLS,
                        "kernel frames have no names: %s shows no addresses; read it as root, or "
                        "lower kernel.kptr_restrict",
                        kernel->path);
    if (kernel->kallsyms.names.count == 0)
        return add_note(
            stacks, EBADMSG, PTAP_REASON_NO_SYMBOLS,
            "kernel frames have no names: %s lists no functions; it should be a copy of "
            "/proc/kallsyms, with lines such as \"ffffffff81000000 T _text\"",
            kernel->path);
    return 0;
}

int ptap_kernel_find(struct ptap_stacks *stacks, const struct module *module, uint64_t recorded,
                     struct function_place *found)
{
    *found = (struct function_place){0};
    struct kernel *kernel = &stacks->kernel;
    int result = ptap_kernel_prepare(stacks);
    if (result < 0 || (kernel->state == KALLSYMS_READING && (result = finish_reading(stacks)) < 0))
        return result;
    /* Each boot moves the kernel as a whole, and its loadable modules each their own way. */
    const struct kallsyms *kallsyms = &kernel->kallsyms;
    const uint64_t shift = kernel->reference_address && kallsyms->reference_address
                               ? kallsyms->reference_address - kernel->reference_address
                               : 0;
    const uint64_t address = recorded + shift;
    if (shift != 0 && (module != kernel->module || address < kallsyms->reference_address ||
                       address > kallsyms->image_end))
        return 0;
    *found = ptap_kallsyms_find(kallsyms, address);
    found->start -= found->symbol ? shift : 0;
    return 0;
}

void ptap_kernel_free(struct kernel *kernel)
{
    kernel->kallsyms.is_cancelled = true;
    wait_for_reader(kernel);
    ptap_kallsyms_free(&kernel->kallsyms);
    ptap_ranges_free(&kernel->mappings);
    ptap_ranges_free(&kernel->programs);
}
