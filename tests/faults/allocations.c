/* Stands in for the allocator, for the whole process, so that libc's own allocations fail too. */
#include "faults/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __asm__("__interceptor_" #name)
#else
#define REAL(name) __asm__("__libc_" #name)
#endif

/* These run before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
/* So that the return address is that of the allocator's caller. */
#define INLINED static inline __attribute__((always_inline))

void *real_malloc(size_t size) REAL(malloc);
void *real_calloc(size_t count, size_t size) REAL(calloc);
void *real_realloc(void *block, size_t size) REAL(realloc);
void *real_memalign(size_t alignment, size_t size) REAL(memalign);
void real_free(void *block) REAL(free);

enum { MOST_BLOCKS = 1 << 16 };

static volatile bool watching;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block {
    const void *address, *caller;
} blocks[MOST_BLOCKS];
static size_t block_count;

/* These crash or exit when one of their own allocations fails, which no caller can help. */
static struct library {
    const char *name;
    uintptr_t start, end;
} spared[] = {{"/libdw.so"}, {"/libyajl.so"}, {NULL}};

/* So does libdw if this fails, and nothing else calls it. */
static void *tree_search;
static const ElfW(Sym) * tree_search_symbol;

static int find_spared(struct dl_phdr_info *loaded, size_t size, void *context)
{
    (void)size, (void)context;
    for (struct library *library = spared; library->name; library++) {
        for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
            const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
            if (segment->p_flags & PF_X && strstr(loaded->dlpi_name, library->name)) {
                library->start = loaded->dlpi_addr + segment->p_vaddr;
                library->end = library->start + segment->p_memsz;
            }
        }
    }
    return 0;
}

static bool is_spared(uintptr_t caller)
{
    if (caller - (uintptr_t)tree_search < tree_search_symbol->st_size)
        return true;
    const struct library *library = spared;
    while (library->name && (caller < library->start || caller >= library->end))
        library++;
    return library->name;
}

EARLY INLINED bool refused(const char *name)
{
    if (!watching || is_spared((uintptr_t)__builtin_return_address(0)) || !fault_is_due(name))
        return false;
    errno = ENOMEM;
    return true;
}

EARLY INLINED void *remember(void *block)
{
    if (!watching || !block)
        return block;
    pthread_mutex_lock(&lock);
    if (block_count == MOST_BLOCKS)
        abort();
    blocks[block_count++] = (struct block){block, __builtin_return_address(0)};
    pthread_mutex_unlock(&lock);
    return block;
}

EARLY static void forget(const void *block)
{
    if (!watching || !block)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = block_count; i-- > 0;) {
        if (blocks[i].address == block) {
            blocks[i] = blocks[--block_count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
EARLY void *malloc(size_t size)
{
    return refused("malloc") ? NULL : remember(real_malloc(size));
}

EARLY void *calloc(size_t count, size_t size)
{
    return refused("calloc") ? NULL : remember(real_calloc(count, size));
}

EARLY void *aligned_alloc(size_t alignment, size_t size)
{
    return refused("aligned_alloc") ? NULL : remember(real_memalign(alignment, size));
}

EARLY void *realloc(void *block, size_t size)
{
    if (refused("realloc"))
        return NULL;
    forget(block);
    return remember(real_realloc(block, size));
}

EARLY void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total;
    return realloc(block, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

EARLY void free(void *block)
{
    forget(block);
    real_free(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void allocations_watch(void)
{
    dl_iterate_phdr(find_spared, NULL);
    tree_search = dlsym(RTLD_DEFAULT, "tsearch");
    dladdr1(tree_search, &(Dl_info){0}, (void **)&tree_search_symbol, RTLD_DL_SYMENT);
    watching = true;
}

size_t allocations_leaked(void)
{
    watching = false;
    size_t leaked = 0;
    for (size_t i = 0; i < block_count; i++) {
        /* The dynamic linker keeps an ended thread's storage for the next one. */
        Dl_info caller;
        leaked +=
            !dladdr(blocks[i].caller, &caller) || (uintptr_t)caller.dli_fbase != getauxval(AT_BASE);
    }
    return leaked;
}
