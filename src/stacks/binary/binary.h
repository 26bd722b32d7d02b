/*
 * An ELF file. Its headers are read when it is opened, and each other part when it is first needed.
 * It is read and never mapped, so a file that shrinks gives an error and not SIGBUS.
 */
#ifndef STACKS_BINARY_BINARY_H
#define STACKS_BINARY_BINARY_H

#include "stacks/arch/arch.h"
#include "stacks/ranges.h"
#include "stacks/symbols/symbols.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/queue.h>
#include <sys/stat.h>

enum {
    RECORDED_BUILD_ID_SIZE = 20, /* A record has no room for more. */
    MAX_BUILD_ID_SIZE = 64,
};

struct build_id {
    uint8_t bytes[MAX_BUILD_ID_SIZE]; /* Zero past `size`. */
    uint8_t size;
};

struct build_id_text {
    char text[2 * MAX_BUILD_ID_SIZE + 1];
};

/* The parts that are read apart. Each has a libelf handle, which owns the bytes that it read. */
enum part { PART_HEADERS, PART_EH_FRAME, PART_SYMBOLS, PART_STUBS, PART_VARIABLES, PART_COUNT };

/* A section that is kept in memory as the file has it. */
struct raw_section {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* What the cache knows of a binary. */
struct cache_entry {
    uint64_t key; /* Never 0. */
    uint64_t last_visit;
    TAILQ_ENTRY(binary) link;
    ARRAY(struct binary *) held;
    size_t holder_count;
    size_t memory; /* As it was last counted. */
    bool has_descriptor, was_closed_before;
};

struct binary {
    struct cache_entry cached;
    struct arena store;    /* For whatever lasts as long as the binary. */
    size_t section_memory; /* Of the sections that have been read, and libdw's tables of lines. */
    size_t range_count;    /* Of its units and scopes. */
    char *path;
    size_t root_length; /* How much of `path` stands for the "/" of the process that mapped it. */
    struct stat status;
    Elf *parts[PART_COUNT];
    int fd;         /* -1 between reads, unless `keeps_fd`. */
    int read_error; /* The errno of the last part that could not be read. */
    bool keeps_fd;  /* So that it can still be read once it is deleted. */
    bool has_path;  /* Otherwise it is a copy in memory, and `path` is only its name. */
    bool tried[PART_COUNT];
    bool debug_sought, debug_fetched, go_sought;

    bool has_symtab, has_debug_frame, has_debug_info;
    struct build_id build_id;
    uint16_t machine;
    uint32_t inode_generation; /* 0 if unknown. */
    uint32_t debug_link_crc;
    const char *debug_link;
    const struct arch *arch; /* NULL if it cannot be unwound. */
    uint64_t entry;
    uint64_t loaded_at; /* In the process whose memory it was copied from, or else 0. */
    uint64_t strtab_offset, strtab_size;
    struct ranges code;  /* File offsets, to addresses as their `offset`. */
    struct ranges stubs; /* The addresses of PLT sections. */

    struct binary *debug; /* Its separate debug file, once `debug_sought`. */
    Dwarf_CFI *eh_frame;
    struct raw_section eh_frame_index, exidx, extab;
    struct symbols symbols, stub_symbols, variables;
    struct go_program *go;         /* Once `go_sought`, if it has Go code. */
    struct debug_info *debug_info; /* Once some of its DWARF was asked for. */
};

/* Takes over `fd`, even when it fails. Gives -ENOEXEC for a file that is not ELF. */
int ptap_binary_open(struct binary **binary, const char *path, int fd, const struct stat *status,
                     bool has_path);
void ptap_binary_close(struct binary *binary);
/* Closes the file. Each later read opens it by its path. */
void ptap_binary_let_go(struct binary *binary);
/* Reads from the file of an equal binary from now on, and closes that binary. */
void ptap_binary_take_file(struct binary *binary, struct binary *equal);
/* About how many bytes its tables take. */
size_t ptap_binary_memory(const struct binary *binary);
/* How many more they may take for one purpose. */
uint64_t ptap_binary_room(const struct binary *binary);
/* Whether so many more are within the limit of the whole. If not, it sets `read_error`. */
bool ptap_binary_has_room(struct binary *binary, uint64_t size);
bool ptap_binary_is_file(const struct binary *binary, const struct stat *status);

/*
 * Starts to read a part. Returns NULL if it was started before, or else with `read_error` set.
 * What has not been read by ptap_binary_end() cannot be read later. In between, make no call of
 * libelf that fails on a sound file: a malloc() that succeeds may set errno too, and the two
 * together read as a lack of memory.
 */
Elf *ptap_binary_begin(struct binary *binary, enum part part);
void ptap_binary_end(struct binary *binary, enum part part);
/* False unless all of them could be read. */
bool ptap_binary_read(struct binary *binary, uint64_t offset, void *bytes, size_t size);

/* A walk over the sections of a file, which starts as {elf}. */
struct section {
    Elf *elf;
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
};

bool ptap_section_next(struct section *section);
/* Whether the sections of a part, which `wanted` picks by name, are within the limit. If so,
 * they count as its memory. */
bool ptap_binary_part_fits(struct binary *binary, enum part part, bool (*wanted)(const char *name));

/* Returns how many entries a table has. It takes NULL. */
static inline int entry_count(Elf *elf, const Elf_Data *table)
{
    const size_t size = table ? gelf_fsize(elf, table->d_type, 1, EV_CURRENT) : 0;
    return size ? (int)MIN(table->d_size / size, INT_MAX) : 0;
}

/* Sorting them takes as much again. */
static inline bool binary_has_room_for_symbols(struct binary *binary, uint64_t count)
{
    return ptap_binary_has_room(binary, 2 * count * sizeof(struct symbol));
}

/* False if the offset is not in code. */
static inline bool binary_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct range *segment = ranges_find(&binary->code, offset);
    *address = segment ? range_offset(segment, offset) : 0;
    return segment;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* elf_symbols.c: every function with all its aliases, unordered. The first call adds them. */
int ptap_binary_read_symbols(struct binary *binary);
/* Finds the fullest table of symbols for a part that has begun. False if none fits the limit. */
bool ptap_binary_symbol_table(struct binary *binary, enum part part, struct section *table);
/* dynamic.c: adds the functions of a binary that has no sections. */
int ptap_binary_read_dynamic_symbols(struct binary *binary, Elf *elf);
/* plt.c: `functions` names the stubs that lead to the binary's own indirect functions. */
int ptap_binary_read_stubs(struct binary *binary, const struct symbols *functions);

/* build_id.c */
struct build_id ptap_build_id_from(const void *bytes, size_t size);
struct build_id_text ptap_build_id_text(const struct build_id *id);
/* Only what a record has room for counts, and old ones pad a short id with zeros. */
bool ptap_build_id_matches(const struct build_id *left, const struct build_id *right);

#endif
