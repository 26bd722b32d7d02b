/* Lines and inlined functions for Go code that has no DWARF. */
#include "stacks/stacks.h"
#include "stacks/symbols/go/program.h"

static bool set_line(struct ptap_stacks *stacks, const struct go_table *table,
                     const struct go_function *function, uint64_t address, struct ptap_frame *frame)
{
    const char *file = stacks->wants_lines ? ptap_go_file_at(table, function, address) : NULL;
    uint32_t line;
    if (!file || !ptap_go_value_at(table, function, GO_LINE, address, &line))
        return true;
    frame->line = line;
    return (frame->file = ptap_arena_string(&stacks->store, file));
}

int ptap_go_describe(struct ptap_stacks *stacks, struct binary *binary, uint64_t address,
                     struct ptap_frame *frame)
{
    const struct go_table *table =
        stacks->wants_inlines ? ptap_go_table_with_inlines(binary) : ptap_go_table(binary);
    struct go_function function;
    if (!table || !ptap_go_function_at(table, address, &function))
        return ptap_binary_report(stacks, binary);
    /* A name has its package's path in it, and so no other function has it. */
    if (stacks->wants_inlines)
        frame->function_id = function_id_of_name(function.name, 0);
    const struct ptap_frame whole = *frame;
    for (size_t depth = 0;; depth++) {
        struct go_inlined_call call;
        if (!set_line(stacks, table, &function, address, frame))
            return -ENOMEM;
        if (!stacks->wants_inlines || depth == LIMIT_SCOPE_DEPTH ||
            !ptap_go_inlined_call_at(table, &function, address, &call))
            return ptap_binary_report(stacks, binary);
        struct ptap_frame *outer = ptap_frame_inline(stacks, frame, &whole, call.name);
        if (!outer)
            return -ENOMEM;
        frame = outer;
        address = call.call_address;
    }
}
