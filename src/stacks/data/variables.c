#include "stacks/data/data.h"

#include <errno.h>

static bool is_table(const char *name)
{
    return strstr(name, "sym") || strcmp(name, ".strtab") == 0 || strcmp(name, ".dynstr") == 0;
}

static bool add_variables(struct binary *binary, const struct section *table)
{
    Elf_Data *data = elf_getdata(table->handle, NULL);
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF)
            continue;
        const struct symbol symbol = {
            .start = entry.st_value,
            .name = elf_strptr(table->elf, table->header.sh_link, entry.st_name),
            .size = (uint32_t)MIN(entry.st_size, UINT32_MAX),
            .binding = GELF_ST_BIND(entry.st_info),
        };
        if (symbol.name && *symbol.name && symbol.size > 0 &&
            !array_push(&binary->variables.list, symbol))
            return false;
    }
    return true;
}

int ptap_binary_read_variables(struct binary *binary)
{
    Elf *elf = ptap_binary_begin(binary, PART_VARIABLES);
    if (!elf)
        return 0;
    bool added = true;
    if (ptap_binary_part_fits(binary, PART_VARIABLES, is_table))
        for (struct section section = {elf}; added && ptap_section_next(&section);)
            if (section.header.sh_type == (binary->has_symtab ? SHT_SYMTAB : SHT_DYNSYM))
                added = add_variables(binary, &section);
    ptap_binary_end(binary, PART_VARIABLES);
    ptap_symbols_finish(&binary->variables);
    return added ? 0 : -ENOMEM;
}
