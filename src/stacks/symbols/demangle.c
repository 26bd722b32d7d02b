#include "base/limits.h"
#include "base/stack_room.h"
#include "stacks/symbols/symbols.h"

#include <setjmp.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty.h declares its own. */
#include <libiberty/demangle.h>

/*
 * libiberty keeps a C++ name's tree on the stack, at 72 bytes a character, and recurses through it.
 * So a long name is demangled on a thread whose stack has room for the longest.
 */
enum { LONGEST_ON_OWN_STACK = 512, LARGE_STACK_SIZE = 1024 * LIMIT_SYMBOL_NAME };

static const char stub_suffix[] = "@plt";

struct demangling {
    int options;
    jmp_buf full;
    size_t length;
    char mangled[LIMIT_SYMBOL_NAME];
    char text[LIMIT_SYMBOL_NAME + sizeof stub_suffix];
};

typedef int demangler(const char *mangled, int options, demangle_callbackref append, void *output);

/* A short name can expand without end. The demanglers have no way to stop, but hold no locks. */
static void append(const char *text, size_t length, void *context)
{
    struct demangling *work = context;
    if (length > LIMIT_SYMBOL_NAME - work->length)
        longjmp(work->full, 1);
    memcpy(work->text + work->length, text, length);
    work->length += length;
}

static bool demangle_with(demangler *demangle, int options, struct demangling *work)
{
    work->length = 0;
    if (setjmp(work->full))
        return false;
    return demangle(work->mangled, options, append, work);
}

/* Rust goes first, since its older names are also valid as C++. */
static void *demangle_any(void *context)
{
    struct demangling *work = context;
    if (!demangle_with(rust_demangle_callback, DMGL_NO_OPTS, work) &&
        !demangle_with(cplus_demangle_v3_callback, work->options | DMGL_NO_RECURSE_LIMIT, work)) {
        work->length = strlen(work->mangled);
        memcpy(work->text, work->mangled, work->length);
    }
    return NULL;
}

static const char *demangle(struct arena *store, const char *symbol, int options)
{
    const size_t length = strcspn(symbol, "@");
    if (length == 0 || length >= LIMIT_SYMBOL_NAME || (symbol[0] != '_' && !symbol[length]))
        return symbol;
    struct demangling *work = malloc(sizeof *work);
    if (!work)
        return NULL;
    work->options = options;
    memcpy(work->mangled, symbol, length);
    work->mangled[length] = '\0';

    const char *name = NULL;
    if (length <= LONGEST_ON_OWN_STACK)
        demangle_any(work);
    if (length <= LONGEST_ON_OWN_STACK || ptap_run_on_stack(LARGE_STACK_SIZE, demangle_any, work)) {
        work->text[work->length] = '\0';
        if (strcmp(symbol + length, stub_suffix) == 0)
            memcpy(work->text + work->length, stub_suffix, sizeof stub_suffix);
        name = ptap_arena_string(store, work->text);
    }
    free(work);
    return name;
}

const char *ptap_demangle(struct arena *store, const char *symbol)
{
    return demangle(store, symbol, DMGL_NO_OPTS);
}

const char *ptap_demangle_signature(struct arena *store, const char *symbol)
{
    return demangle(store, symbol, DMGL_PARAMS | DMGL_RET_DROP);
}
