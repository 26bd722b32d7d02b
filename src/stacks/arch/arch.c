#include "stacks/arch/arch.h"
#include "base/array.h"

#include <strings.h>

static const struct arch *const architectures[] = {&ptap_arch_x86_64, &ptap_arch_arm64, NULL};

const struct arch *ptap_arch_by_name(const char *name)
{
    for (const struct arch *const *arch = architectures; *arch; arch++)
        for (size_t i = 0; i < COUNT_OF((*arch)->names); i++)
            if (strcasecmp(name, (*arch)->names[i]) == 0)
                return *arch;
    return NULL;
}

const struct arch *ptap_arch_by_machine(unsigned machine)
{
    const struct arch *const *arch = architectures;
    while (*arch && (*arch)->machine != machine)
        arch++;
    return *arch;
}
