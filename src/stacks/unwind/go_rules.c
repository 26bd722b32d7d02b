/* Go's own table of frame sizes, which unlike its DWARF says where its stacks end and switch. */
#include "stacks/symbols/go/program.h"
#include "stacks/unwind/rules.h"

static enum rule_kind kind_of(const struct go_frame *frame)
{
    /* mcall() parks its goroutine, and starts the scheduler's stack anew. */
    if (frame->is_outermost || strcmp(frame->function, "runtime.mcall") == 0)
        return RULE_OUTERMOST;
    /* cgocallback() leaves a frame of its own on both stacks. */
    return frame->writes_sp && strcmp(frame->function, "runtime.cgocallback") != 0 ? RULE_SWITCH
                                                                                   : RULE_OFFSETS;
}

enum rule_kind ptap_go_rule(struct binary *binary, uint64_t address, struct rule *rule)
{
    const struct arch *arch = binary->arch;
    struct go_frame frame;
    if (!ptap_go_frame(binary, address, &frame) || frame.sp_delta > INT32_MAX / 2)
        return RULE_UNKNOWN;
    const int32_t size = (int32_t)frame.sp_delta, word = arch->word_size;
    struct rule found = rule_of_leaf(arch, arch->has_link_register ? size : size + word);
    /* The link register is saved at the bottom of a frame, and on arm64 the frame pointer below it.
     */
    const int32_t return_slot = arch->has_link_register ? -size : -word;
    const bool keeps_records = arch->has_frame_records && word == sizeof(uint64_t);
    found.has_record = keeps_records && size > 0;
    /* The write barrier's entries are the only other functions to make calls without a frame. */
    found.skips_caller =
        keeps_records && size == 0 && starts_with(frame.function, "runtime.gcWriteBarrier");
    if ((size > 0 && !rule_add_slot(&found, PRESERVED_RETURN_ADDRESS, return_slot)) ||
        (found.has_record && !rule_add_slot(&found, PRESERVED_FP, return_slot - word)))
        return RULE_UNKNOWN;
    *rule = found;
    const enum rule_kind kind = kind_of(&frame);
    /* morestack() is called before its caller has a frame, so nothing leads to that function. */
    if (kind == RULE_SWITCH)
        rule->has_record = rule->skips_caller =
            keeps_records && strcmp(frame.function, "runtime.morestack") != 0;
    return kind;
}

/* The linker puts "f.func1" and its siblings straight after "f". */
uint64_t ptap_go_closure_parent(struct binary *binary, uint64_t address)
{
    enum { MOST_SIBLINGS = 16 };
    const struct go_table *table = ptap_go_table(binary);
    struct go_function closure, earlier;
    if (!table || !ptap_go_function_at(table, address, &closure))
        return 0;
    earlier = closure;
    for (int i = 0; i < MOST_SIBLINGS && ptap_go_function_at(table, earlier.start - 1, &earlier);
         i++)
        if (starts_with(closure.name, earlier.name) &&
            starts_with(closure.name + strlen(earlier.name), ".func"))
            return earlier.start;
    return 0;
}
