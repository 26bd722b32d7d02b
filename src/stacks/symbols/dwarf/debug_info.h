/* What has been read of a binary's DWARF. The functions here fail only for memory. */
#ifndef STACKS_SYMBOLS_DWARF_DEBUG_INFO_H
#define STACKS_SYMBOLS_DWARF_DEBUG_INFO_H

#include "stacks/symbols/dwarf/dropped.h"
#include "stacks/symbols/dwarf/split.h"

/* A function, or a copy of one that is inlined in `outer`. */
struct scope {
    Dwarf_Die entry;
    struct scope *outer;
};

struct unit {
    Dwarf_Die entry;
    struct split_unit split; /* If the entry is a skeleton, and the rest of it was found. */
    uint64_t dropped_end;    /* Its dropped code claims addresses below this. */
    bool is_walked;
    struct ranges scopes; /* Addresses to the innermost, once it `is_walked`. */
    struct unit *next;
};

struct debug_info {
    struct image frames; /* .debug_frame is read apart, since unwinding needs nothing else. */
    bool has_tried_frames;
    Dwarf *frames_view;
    Dwarf_CFI *frame_table;

    struct image image;
    bool has_tried_image, has_tried_units;
    bool lacks_shared_file;
    struct binary *shared;  /* That file, or NULL. */
    struct map line_tables; /* From the offset of each that was asked for, to whether it fits. */
    Dwarf *dwarf;
    struct code_bounds code;
    struct ranges unit_by_address;
    struct unit *units;
    struct split_files split_files;
};

/* debug_info.c: gets the table of a binary's .debug_frame and libdw's file for it, or NULL. */
int ptap_debug_frame(struct ptap_stacks *stacks, struct binary *binary, Dwarf_CFI **table,
                     Elf **elf);
/* Gets the unit that has an address, or NULL. Call it and the next under ptap_dwarf_guarded(). */
int ptap_unit_at(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                 struct unit **unit);
/* Returns 1 if libdw may read a unit's table of lines and files, or 0, with a note, if that would
 * take too much memory. */
int ptap_unit_lines_fit(struct ptap_stacks *stacks, struct binary *binary, Dwarf_Die *unit);
/* Lets the sections that could not be read be tried again. This and the next take NULL. */
void ptap_debug_info_retry(struct debug_info *info);
void ptap_debug_info_free(struct debug_info *info);

/* scopes.c: gets the innermost scope, or NULL. `holder` has the unit, and is `binary` or its debug
 * file. */
int ptap_scope_at(struct ptap_stacks *stacks, struct binary *binary, struct binary *holder,
                  struct unit *unit, uint64_t address, const struct scope **scope);

/* shared_file.c: dwz moves what several debug files have in common to a file that they name. */
struct shared_link {
    struct contents section; /* It holds the name. */
    const char *name;        /* NULL if the binary names no such file. */
    struct build_id id;
};

struct shared_link ptap_shared_link_read(struct binary *binary);
/* Returns the id by which others name this binary as their shared file. */
struct build_id ptap_shared_file_id(struct binary *binary);

#endif
