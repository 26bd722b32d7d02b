/* Reads each input as an ELF file whose sections are packed, or lead to other symbols. */
#include "fuzz.h"
#include "stacks/symbols/dwarf/debug_info.h"
#include "stacks/symbols/frames.h"
#include "stacks/symbols/go/program.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

static void read_binary(struct binary *binary)
{
    enum { ROOM = 1 << 20 };
    for (struct section section = {binary->parts[PART_HEADERS]}; ptap_section_next(&section);) {
        struct contents contents;
        if (ptap_section_load(binary, &section, &(uint64_t){ROOM}, &contents) &&
            (contents.size > ROOM || contents.bytes[contents.size] != 0))
            abort();
        free(contents.bytes);
    }
    const struct shared_link link = ptap_shared_link_read(binary);
    if (link.name && strlen(link.name) >= link.section.size)
        abort();
    free(link.section.bytes);
    ptap_shared_file_id(binary);
    if (binary->read_error == EFBIG)
        return;
    ptap_binary_read_packed_symbols(binary);
    ptap_go_table_with_inlines(binary);
    struct image image = {0};
    Elf *view;
    if (ptap_image_load(&image, binary, SECTIONS_OF_UNITS, "", 1) &&
        (ptap_image_open_elf(&image, &image.whole, &view) < 0 || elf_kind(view) != ELF_K_ELF))
        abort();
    ptap_image_free(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("input", MFD_CLOEXEC);
    struct stat status;
    if (fd < 0 || write(fd, data, size) != (ssize_t)size || fstat(fd, &status) < 0)
        abort();
    struct binary *binary;
    if (ptap_binary_open(&binary, "input", fd, &status, false) == 0)
        read_binary(binary);
    ptap_binary_close(binary);
    return 0;
}

/* Makes a file of one section. */
static void add_seed(const char *name, uint64_t flags, const void *bytes, size_t size)
{
    struct seed {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        char names[32];
        uint8_t bytes[512];
    } file = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_DYN,
         EM_X86_64,
         EV_CURRENT,
         .e_shoff = offsetof(struct seed, sections),
         .e_ehsize = sizeof file.header,
         .e_shentsize = sizeof *file.sections,
         .e_shnum = 3,
         .e_shstrndx = 1},
        {{0},
         {0, SHT_STRTAB, .sh_offset = offsetof(struct seed, names), .sh_size = sizeof file.names},
         {1, SHT_PROGBITS, flags, 0x1000, offsetof(struct seed, bytes), size}},
    };
    memcpy(file.names + 1, name, strlen(name) + 1);
    memcpy(file.bytes, bytes, size);
    fuzz_add_seed(&file, offsetof(struct seed, bytes) + size);
}

void fuzz_make_seeds(void)
{
    static const char text[] = "a string", link[] = "shared\0abcd", sup[] = "\5\0\0shared\0\4abcd";
    struct {
        Elf64_Chdr header;
        uint8_t bytes[64];
    } packed = {{.ch_type = 2, .ch_size = sizeof text}};
    const size_t size = ZSTD_compress(packed.bytes, sizeof packed.bytes, text, sizeof text, 1);
    add_seed(".debug_str", SHF_COMPRESSED, &packed, sizeof packed.header + size);
    add_seed(".zdebug_str", 0, "ZLIB\0\0\0\0\0\0\0\1\x78\x9c\x63\0\0\0\1\0\1", 21);
    add_seed(".gnu_debugaltlink", 0, link, sizeof link);
    add_seed(".debug_sup", 0, sup, sizeof sup);
    add_seed(".gnu_debugdata", 0,
             "\xfd"
             "7zXZ\0\0\0\xff\x12\xd9\x41",
             12);
    /* Go's moduledata, and after it the header of its table. */
    static const uint64_t go[52] = {0x1158,
                                    0x11a0, [13] = 0x11a8, [43] = 0x08010000fffffff1, [47] = 72};
    add_seed(".noptrdata", SHF_ALLOC, go, sizeof go);
}
