#include "base/error.h"
#include "stacks/runtimes/runtimes.h"

#include <perftap/stacks.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns the index of a variable's first entry, or else that of the last NULL. */
static size_t find_variable(char *const *environment, const char *name)
{
    const size_t length = strlen(name);
    size_t i = 0;
    while (environment[i] &&
           (strncmp(environment[i], name, length) != 0 || environment[i][length] != '='))
        i++;
    return i;
}

/* What the user has set stays. Of two options the later wins, so ours go first. */
static char *set_variable(char **environment, const struct runtime_kind *kind, char *text)
{
    char **entry = &environment[find_variable(environment, kind->variable)];
    const char *old = *entry ? *entry + strlen(kind->variable) + 1 : "";
    if (old[0] && (!kind->is_list || strstr(old, kind->value)))
        return text;
    *entry = text;
    return text + 1 +
           sprintf(text, "%s=%s%s%s", kind->variable, kind->value, old[0] ? " " : "", old);
}

int ptap_runtimes_environment(char ***environment, char *const *base, struct ptap_error *error)
{
    char *const none[] = {NULL};
    base = base ? base : environ ? environ : none;
    size_t count = 0, text_size = 0;
    while (base[count])
        text_size += 2 * (strlen(base[count++]) + 1); /* Its copy, and perhaps a longer one. */
    for (enum runtime runtime = RUNTIME_NONE; runtime < RUNTIME_COUNT; runtime++) {
        const struct runtime_kind *kind = ptap_runtime_kind(runtime);
        text_size += kind->variable ? strlen(kind->variable) + strlen(kind->value) + 2 : 0;
    }
    const size_t slots = count + RUNTIME_COUNT + 1;
    char **made = *environment = calloc(1, slots * sizeof *made + text_size);
    if (!made)
        return fail_memory(error);
    char *text = (char *)(made + slots);
    for (size_t i = 0; i < count; i++)
        text = stpcpy(made[i] = text, base[i]) + 1;
    for (enum runtime runtime = RUNTIME_NONE; runtime < RUNTIME_COUNT; runtime++)
        if (ptap_runtime_kind(runtime)->variable)
            text = set_variable(made, ptap_runtime_kind(runtime), text);
    return 0;
}
