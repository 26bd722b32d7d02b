/* Holds what is worked out from instructions against the compiler's own tables, at every one. */
#include "stacks/scene.h"

#include "stacks/stacks.h"
#include "stacks/unwind/code/code.h"

#include <inttypes.h>

struct verdicts {
    size_t right, wrong, undecided;
};

/* Frames may be told from different registers, and a saved register may also be still in place. */
static bool agree(const struct rule *table, const struct rule *deduced, unsigned sp,
                  bool is_at_call)
{
    if (is_at_call && table->cfa_register != sp && deduced->cfa_register == sp)
        return false;
    if (table->cfa_register == deduced->cfa_register && table->cfa_offset != deduced->cfa_offset)
        return false;
    for (unsigned i = 0; i < MAX_PRESERVED; i++)
        if (rule_saves(table, i) && rule_saves(deduced, i) && table->slots[i] != deduced->slots[i])
            return false;
    return !is_at_call || rule_saves(deduced, PRESERVED_RETURN_ADDRESS);
}

static void compare_at(struct code *code, uint64_t address, const struct call *call,
                       struct verdicts *verdicts)
{
    Dwarf_Frame *row;
    struct rule table = {0}, deduced = {0};
    require(ptap_row_find(scene.stacks, code->binary, address, &row) == 0);
    const bool has_table = row && ptap_row_boil_down(row, code->arch, &table) == RULE_OFFSETS;
    free(row);
    if (!has_table)
        return;
    if (ptap_code_deduce(code, address, call, &deduced) != RULE_DEDUCED)
        verdicts->undecided++;
    else if (agree(&table, &deduced, code->arch->sp, call))
        verdicts->right++;
    else
        verdicts->wrong++;
}

static void deductions_agree_with_the_tables(const char *name, const char *triplet, bool is_thumb)
{
    static struct code code;
    const char *path = keep(program(format("%s-code", name)));
    struct binary *binary = open_binary(path);
    /* objdump tells instructions from data. */
    FILE *listing = popen(
        format("%s-objdump -d -j .text %s | awk '/^ +[0-9a-f]+:/ && !/\\t\\.(word|short|byte)/ "
               "{ print $1 }'",
               triplet, path),
        "r");
    struct verdicts stopped = {0}, calling = {0};
    uint64_t address, next = 0;
    for (char line[32]; fgets(line, sizeof line, listing);) {
        const uint64_t offset = strtoull(line, NULL, 16);
        if (offset < next) /* A delay slot. */
            continue;
        struct instruction instruction;
        struct call call;
        require(ptap_code_open(&code, binary, offset, &address) && address == offset);
        next = address + ptap_code_decode(&code, address | is_thumb, &instruction);
        compare_at(&code, address, NULL, &stopped);
        if (instruction.flow == FLOW_CALL && ptap_code_call_before(&code, next, &call))
            compare_at(&code, next - 1, &call, &calling);
    }
    require(pclose(listing) == 0);
    ptap_binary_close(binary);
    print_message("%s: %zu right, %zu wrong, %zu undecided; at calls %zu, %zu, %zu\n", name,
                  stopped.right, stopped.wrong, stopped.undecided, calling.right, calling.wrong,
                  calling.undecided);
    require(calling.right > 50 && calling.wrong == 0 && 50 * calling.undecided <= calling.right);
    /* Padding is never run, and some tables lag an instruction behind an epilogue. */
    require(stopped.right > 1000 && 50 * (stopped.wrong + stopped.undecided) <= stopped.right);
}

TEST(arm64_frames_are_deduced)
{
    deductions_agree_with_the_tables("aarch64", "aarch64-linux-gnu", false);
    deductions_agree_with_the_tables("aarch64-frameless", "aarch64-linux-gnu", false);
}

TEST(thumb_frames_are_deduced)
{
    deductions_agree_with_the_tables("thumb", "arm-linux-gnueabihf", true);
}

TEST(arm_frames_are_deduced)
{
    deductions_agree_with_the_tables("a32", "arm-linux-gnueabihf", false);
}

TEST(mips64_frames_are_deduced)
{
    deductions_agree_with_the_tables("mips64el", "mips64el-linux-gnuabi64", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(arm64_frames_are_deduced),
        SCENE_TEST(thumb_frames_are_deduced),
        SCENE_TEST(arm_frames_are_deduced),
        SCENE_TEST(mips64_frames_are_deduced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
