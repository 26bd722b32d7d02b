/* The exported names of a binary that has no table of sections, as the dynamic loader finds them.
 */
#include "stacks/binary/binary.h"

#include <errno.h>

static bool find_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

static Elf_Data *read_loaded(struct binary *binary, Elf *elf, uint64_t address, uint64_t size,
                             Elf_Type type)
{
    GElf_Phdr segment;
    for (int i = 0; size <= ptap_binary_room(binary) && gelf_getphdr(elf, i, &segment); i++) {
        const uint64_t within = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || within >= segment.p_filesz)
            continue;
        size = MIN(size, segment.p_filesz - within);
        binary->section_memory += (size_t)size;
        return elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + within), (size_t)size, type);
    }
    return NULL;
}

struct dynamic_tables {
    uint64_t symbols, symbols_end, names, names_size;
};

/* In a process's memory, glibc has moved some of the addresses to where the binary was loaded. */
static uint64_t linked_address(const struct binary *binary, const GElf_Phdr *first,
                               uint64_t address)
{
    return binary->loaded_at && address >= binary->loaded_at
               ? address - binary->loaded_at + (first->p_vaddr - first->p_offset)
               : address;
}

static bool is_table(int64_t tag)
{
    return tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM ||
           tag == DT_VERDEF || tag == DT_VERNEED || tag == DT_RELA || tag == DT_REL ||
           tag == DT_JMPREL;
}

/* Nothing gives the size of the symbol table, but one of the other tables follows it. */
static struct dynamic_tables find_tables(const struct binary *binary, Elf_Data *dynamic,
                                         const GElf_Phdr *first)
{
    struct dynamic_tables tables = {0};
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = linked_address(binary, first, entry.d_un.d_ptr);
        else if (entry.d_tag == DT_STRTAB)
            tables.names = linked_address(binary, first, entry.d_un.d_ptr);
        else if (entry.d_tag == DT_STRSZ)
            tables.names_size = entry.d_un.d_val;
    }
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const uint64_t address = linked_address(binary, first, entry.d_un.d_ptr);
        if (is_table(entry.d_tag) && address > tables.symbols &&
            (!tables.symbols_end || address < tables.symbols_end))
            tables.symbols_end = address;
    }
    return tables;
}

static bool add_function(struct binary *binary, const GElf_Sym *entry, const Elf_Data *names)
{
    const unsigned type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
        entry->st_size == 0 || entry->st_name == 0 || entry->st_name >= names->d_size)
        return true;
    const uint64_t thumb_bit = binary->machine == EM_ARM;
    const struct symbol symbol = {.start = entry->st_value & ~thumb_bit,
                                  .name = (const char *)names->d_buf + entry->st_name,
                                  .size = (uint32_t)MIN(entry->st_size, UINT32_MAX),
                                  .binding = GELF_ST_BIND(entry->st_info)};
    return array_push(&binary->symbols.list, symbol);
}

int ptap_binary_read_dynamic_symbols(struct binary *binary, Elf *elf)
{
    GElf_Phdr first, segment;
    if (!find_segment(elf, PT_LOAD, &first) || !find_segment(elf, PT_DYNAMIC, &segment))
        return 0;
    Elf_Data *dynamic = read_loaded(binary, elf, segment.p_vaddr, segment.p_filesz, ELF_T_DYN);
    const struct dynamic_tables tables = find_tables(binary, dynamic, &first);
    if (!tables.symbols_end)
        return 0;
    Elf_Data *symbols =
        read_loaded(binary, elf, tables.symbols, tables.symbols_end - tables.symbols, ELF_T_SYM);
    const Elf_Data *names = read_loaded(binary, elf, tables.names, tables.names_size, ELF_T_BYTE);
    if (!names || names->d_size == 0 || ((const char *)names->d_buf)[names->d_size - 1] != '\0' ||
        !binary_has_room_for_symbols(binary, (uint64_t)entry_count(elf, symbols)))
        return 0;
    GElf_Sym entry;
    for (int i = 0, count = entry_count(elf, symbols); i < count && gelf_getsym(symbols, i, &entry);
         i++)
        if (!add_function(binary, &entry, names))
            return -ENOMEM;
    return 0;
}
