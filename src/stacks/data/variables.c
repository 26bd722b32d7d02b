#include "stacks/data/data.h"

#include <errno.h>

static bool add_variables(struct binary *binary, const struct section *table)
{
    Elf_Data *data = elf_getdata(table->handle, NULL);
    GElf_Sym entry;
    for (int i = 0, count = entry_count(table->elf, data);
         i < count && gelf_getsym(data, i, &entry); i++) {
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
    if (!ptap_binary_begin(binary, PART_VARIABLES))
        return 0;
    struct section table;
    const bool added =
        !ptap_binary_symbol_table(binary, PART_VARIABLES, &table) || add_variables(binary, &table);
    ptap_binary_end(binary, PART_VARIABLES);
    ptap_symbols_finish(&binary->variables);
    return added ? 0 : -ENOMEM;
}
