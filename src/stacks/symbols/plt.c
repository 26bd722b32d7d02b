/*
 * Names for PLT stubs. Linkers differ in the order and size of stubs, so each is named by the
 * relocation of the GOT slot that its own code jumps through.
 */
#include "base/limits.h"
#include "stacks/arch/arch.h"
#include "stacks/binary/binary.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>

struct stub_reader {
    struct binary *binary;
    const struct symbols *functions;
    struct map stub_by_slot; /* To its index, plus 1. */
    uint64_t got;
};

static bool is_stub_section(const char *name)
{
    return strstr(name, "plt") || starts_with(name, ".dyn") || starts_with(name, ".rela.dyn") ||
           starts_with(name, ".rel.dyn") || starts_with(name, ".got");
}

static bool find_stubs(struct stub_reader *reader, const struct arch *arch,
                       const struct section *section)
{
    struct symbols *stubs = &reader->binary->stub_symbols;
    const Elf_Data *data = elf_getdata(section->handle, NULL);
    for (size_t at = 0; data && data->d_buf && at < data->d_size;) {
        const size_t left = data->d_size - at;
        struct cursor code = arch_cursor(arch, (const char *)data->d_buf + at, left);
        const struct symbol stub = {
            .start = section->header.sh_addr + at, .size = (uint32_t)left, .open_ended = true};
        const uint64_t slot = arch->stub_slot(&code, stub.start, reader->got);
        if (slot == 0 || code.failed) {
            at += arch->stub_alignment;
            continue;
        }
        if (!array_push(&stubs->list, stub) ||
            !ptap_map_put(&reader->stub_by_slot, slot, stubs->list.count))
            return false;
        at += (size_t)align_up(left - cursor_left(&code), arch->stub_alignment);
    }
    return true;
}

static const char *target_name(const struct stub_reader *reader, const struct section *section,
                               const GElf_Rela *relocation)
{
    if (GELF_R_SYM(relocation->r_info) == 0) {
        const struct symbol *resolver =
            ptap_symbols_find(reader->functions, (uint64_t)relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    Elf_Scn *table = elf_getscn(section->elf, section->header.sh_link);
    GElf_Shdr header;
    GElf_Sym entry;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &entry))
        return NULL;
    return elf_strptr(section->elf, header.sh_link, entry.st_name);
}

/* 32-bit binaries keep a relocation's addend in the word that it changes. */
static bool read_relocation(const struct section *section, int index, GElf_Rela *relocation)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Rel plain;
    if (section->header.sh_type == SHT_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info};
    for (struct section got = {section->elf};
         !GELF_R_SYM(plain.r_info) && ptap_section_next(&got);) {
        const uint64_t offset = plain.r_offset - got.header.sh_addr;
        const Elf_Data *slots = starts_with(got.name, ".got") && offset < got.header.sh_size
                                    ? elf_rawdata(got.handle, NULL)
                                    : NULL;
        if (slots && slots->d_buf && offset + sizeof(uint32_t) <= slots->d_size)
            relocation->r_addend = le32toh(load_u32((const char *)slots->d_buf + offset));
    }
    return true;
}

static bool name_stubs(struct stub_reader *reader, const struct section *section)
{
    GElf_Rela relocation;
    const int count = entry_count(section->elf, elf_getdata(section->handle, NULL));
    for (int i = 0; i < count && read_relocation(section, i, &relocation); i++) {
        const size_t stub = (size_t)map_get(&reader->stub_by_slot, relocation.r_offset);
        const char *target = stub ? target_name(reader, section, &relocation) : NULL;
        if (!target)
            continue;
        char name[LIMIT_SYMBOL_NAME];
        snprintf(name, sizeof name, "%.*s@plt", (int)strcspn(target, "@"), target);
        if (!(reader->binary->stub_symbols.list.items[stub - 1].name =
                  ptap_arena_string(&reader->binary->store, name)))
            return false;
    }
    return true;
}

static bool read_stubs(struct stub_reader *reader, const struct arch *arch, Elf *elf)
{
    for (struct section section = {elf}; ptap_section_next(&section);)
        if (strcmp(section.name, ".got.plt") == 0 ||
            (!reader->got && strcmp(section.name, ".got") == 0))
            reader->got = section.header.sh_addr;
    for (struct section section = {elf}; ptap_section_next(&section);)
        if (strstr(section.name, "plt") && section.header.sh_flags & SHF_EXECINSTR &&
            !find_stubs(reader, arch, &section))
            return false;
    for (struct section section = {elf}; ptap_section_next(&section);)
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            is_stub_section(section.name) && !name_stubs(reader, &section))
            return false;
    return true;
}

int ptap_binary_read_stubs(struct binary *binary, const struct symbols *functions)
{
    const struct arch *arch = binary->arch;
    Elf *elf = arch && arch->stub_slot ? ptap_binary_begin(binary, PART_STUBS) : NULL;
    if (!elf)
        return 0;
    struct stub_reader reader = {binary, functions};
    const bool enough_memory = !ptap_binary_part_fits(binary, PART_STUBS, is_stub_section) ||
                               read_stubs(&reader, arch, elf);
    ptap_map_free(&reader.stub_by_slot);
    ptap_binary_end(binary, PART_STUBS);
    ptap_symbols_finish(&binary->stub_symbols);
    return enough_memory ? 0 : -ENOMEM;
}
