#include "stacks/binary/binary.h"

#include <errno.h>

static bool is_symbol_section(const char *name)
{
    return strstr(name, "sym") || strcmp(name, ".strtab") == 0 || strcmp(name, ".dynstr") == 0;
}

/* Assembly often leaves its functions without a type. Arm's $x and $d only tell code from data. */
static bool is_label(const GElf_Sym *entry, const char *name)
{
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE && name[0] != '$' && !starts_with(name, ".L");
}

/* Returns the size up to the end of its section, or 0 if that is not code. */
static uint64_t room_in_section(Elf *elf, const GElf_Sym *entry)
{
    GElf_Shdr header;
    if (entry->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &header) ||
        !(header.sh_flags & SHF_EXECINSTR) || entry->st_value - header.sh_addr >= header.sh_size)
        return 0;
    return header.sh_addr + header.sh_size - entry->st_value;
}

/* A linker makes hidden functions local, and may list them after any file. */
static bool is_static(const GElf_Sym *entry)
{
    return GELF_ST_BIND(entry->st_info) == STB_LOCAL &&
           GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT;
}

static bool add_symbol(struct binary *binary, const struct section *table, const GElf_Sym *entry,
                       const char *file)
{
    const unsigned type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
        return true;
    const char *name = elf_strptr(table->elf, table->header.sh_link, entry->st_name);
    if (!name || !name[0] || (type == STT_NOTYPE && !is_label(entry, name)))
        return true;
    uint64_t size = entry->st_size;
    if (size == 0 || type == STT_NOTYPE) {
        const uint64_t room = room_in_section(table->elf, entry);
        size = size ? MIN(size, room) : room;
    }
    const uint64_t thumb_bit = binary->machine == EM_ARM;
    const struct symbol symbol = {.start = entry->st_value & ~thumb_bit,
                                  .name = name,
                                  .file = file && file[0] && is_static(entry) ? file : NULL,
                                  .size = (uint32_t)MIN(size, UINT32_MAX),
                                  .open_ended = entry->st_size == 0,
                                  .binding = GELF_ST_BIND(entry->st_info),
                                  .is_thumb = entry->st_value & thumb_bit};
    return size == 0 || array_push(&binary->symbols.list, symbol);
}

static int read_table(struct binary *binary, const struct section *table)
{
    Elf_Data *data = elf_getdata(table->handle, NULL);
    if (!data || !elf_strptr(table->elf, table->header.sh_link, 0)) {
        binary->read_error = errno ? errno : ENOEXEC;
        return 0;
    }
    GElf_Sym entry;
    const char *file = NULL;
    for (int i = 0, count = entry_count(table->elf, data);
         i < count && gelf_getsym(data, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            file = elf_strptr(table->elf, table->header.sh_link, entry.st_name);
        else if (!add_symbol(binary, table, &entry, file))
            return -ENOMEM;
    }
    return 0;
}

bool ptap_binary_symbol_table(struct binary *binary, enum part part, struct section *table)
{
    if (!ptap_binary_part_fits(binary, part, is_symbol_section))
        return false;
    for (*table = (struct section){binary->parts[part]}; ptap_section_next(table);)
        if (table->header.sh_type == (binary->has_symtab ? SHT_SYMTAB : SHT_DYNSYM))
            return binary_has_room_for_symbols(
                binary, table->header.sh_size / gelf_fsize(table->elf, ELF_T_SYM, 1, EV_CURRENT));
    return false;
}

int ptap_binary_read_symbols(struct binary *binary)
{
    Elf *elf = ptap_binary_begin(binary, PART_SYMBOLS);
    if (!elf)
        return 0;
    int result = 0;
    struct section table;
    if (!elf_nextscn(elf, NULL))
        result = ptap_binary_read_dynamic_symbols(binary, elf);
    else if (ptap_binary_symbol_table(binary, PART_SYMBOLS, &table))
        result = read_table(binary, &table);
    ptap_binary_end(binary, PART_SYMBOLS);
    if (result < 0)
        binary->symbols.list.count = 0;
    return result;
}
