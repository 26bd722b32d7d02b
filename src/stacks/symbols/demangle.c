#include "base/limits.h"
#include "stacks/symbols/symbols.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty.h declares its own. */
#include <libiberty/demangle.h>

static const char stub_suffix[] = "@plt";

struct output {
    jmp_buf full;
    size_t length;
    char text[LIMIT_SYMBOL_NAME + sizeof stub_suffix];
};

typedef int demangler(const char *mangled, int options, demangle_callbackref append, void *output);

/* A short name can expand without end. The demanglers have no way to stop, but hold no locks. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    if (length > LIMIT_SYMBOL_NAME - output->length)
        longjmp(output->full, 1);
    memcpy(output->text + output->length, text, length);
    output->length += length;
}

static bool demangle_with(demangler *demangle, const char *mangled, struct output *output)
{
    output->length = 0;
    if (setjmp(output->full))
        return false;
    return demangle(mangled, DMGL_NO_OPTS, append, output);
}

const char *ptap_demangle(struct arena *store, const char *symbol)
{
    const size_t length = strcspn(symbol, "@");
    if (length == 0 || length >= LIMIT_SYMBOL_NAME || (symbol[0] != '_' && !symbol[length]))
        return symbol;
    char mangled[LIMIT_SYMBOL_NAME];
    memcpy(mangled, symbol, length);
    mangled[length] = '\0';

    /* Rust goes first, since its older names are also valid as C++. */
    struct output output;
    if (!demangle_with(rust_demangle_callback, mangled, &output) &&
        !demangle_with(cplus_demangle_v3_callback, mangled, &output)) {
        memcpy(output.text, mangled, length);
        output.length = length;
    }
    output.text[output.length] = '\0';
    if (strcmp(symbol + length, stub_suffix) == 0)
        memcpy(output.text + output.length, stub_suffix, sizeof stub_suffix);
    return ptap_arena_string(store, output.text);
}
