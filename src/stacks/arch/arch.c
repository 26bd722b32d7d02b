#include "stacks/arch/arch.h"

#include <fnmatch.h>

extern const struct arch ptap_arch_x86_64, ptap_arch_i386, ptap_arch_arm64, ptap_arch_arm,
    ptap_arch_mips64el, ptap_arch_mips64;

static const struct arch *const architectures[] = {
    &ptap_arch_x86_64,
    &ptap_arch_i386,
    &ptap_arch_arm64,
    &ptap_arch_arm,
    &ptap_arch_mips64el,
    &ptap_arch_mips64,
    NULL,
};

const struct arch *ptap_arch_by_name(const char *name)
{
    for (size_t i = 0; architectures[i]; i++)
        for (const char *const *known = architectures[i]->names; *known; known++)
            if (fnmatch(*known, name, FNM_CASEFOLD) == 0)
                return architectures[i];
    return NULL;
}

const struct arch *ptap_arch_by_elf(unsigned machine, unsigned word_size, bool is_big_endian)
{
    for (size_t i = 0; architectures[i]; i++) {
        const struct arch *arch = architectures[i];
        if (arch->machine == machine && arch->word_size == word_size &&
            arch->is_big_endian == is_big_endian)
            return arch;
    }
    return NULL;
}

const struct arch *ptap_arch_relative(const struct arch *arch, unsigned word_size,
                                      bool is_big_endian)
{
    for (size_t i = 0; architectures[i]; i++) {
        const struct arch *other = architectures[i];
        if (other->word_size == word_size && other->is_big_endian == is_big_endian &&
            arch_is_related(other, arch))
            return other;
    }
    return NULL;
}
