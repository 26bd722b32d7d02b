#include "support/test.h"

#include "profile/views/call_tree.h"

static struct frames frames;
static struct tally tally;

/* Each letter is a frame. */
static void add_stack(const char *letters, uint64_t samples)
{
    uint32_t key[16] = {0};
    size_t depth = 0;
    for (; letters[depth]; depth++) {
        struct frame frame = {0};
        assert_ok(ptap_frames_format(&frames, &frame.view.name, &error, "%c", letters[depth]));
        key[depth + 1] = (uint32_t)ptap_frames_add(&frames, frame, &error);
    }
    const int index = ptap_tally_find(&tally, key, depth, &error);
    require(index >= 0);
    tally.stacks.items[index].view.samples += samples;
}

static int fill(__attribute__((unused)) void **state)
{
    tally = (struct tally){.frames = &frames};
    add_stack("mcx", 4);
    add_stack("m", 1);
    add_stack("max", 2);
    add_stack("mby", 8);
    return ptap_tally_finish(&tally, 0, &error);
}

static int empty(__attribute__((unused)) void **state)
{
    ptap_tally_free(&tally);
    ptap_frames_free(&frames);
    return 0;
}

/* A node is its depth, name, start, weight and self. */
static void assert_tree(bool inverted, size_t limit, bool complete, const char *expected)
{
    struct call_tree tree;
    assert_ok(ptap_call_tree_build(&tree, &tally, inverted, limit, &error));
    char text[512] = "";
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        snprintf(strchr(text, '\0'), 32, "%u%s %d+%d/%d ", node->depth,
                 node->frame == ROOT_FRAME ? "*" : frame_at(&frames, node->frame)->view.name,
                 (int)node->start, (int)node->weight, (int)node->self);
    }
    free(tree.nodes.items);
    assert_string_equal(text, expected);
    assert_int_equal(tree.complete, complete);
}

TEST(nodes_come_in_preorder_and_by_name)
{
    assert_tree(false, 99, true,
                "0* 0+15/0 1m 0+15/1 2a 0+2/0 3x 0+2/2 2b 2+8/0 3y 2+8/8 2c 10+4/0 3x 10+4/4 ");
}

TEST(an_inverted_tree_merges_innermost_frames_and_has_the_heaviest_first)
{
    assert_tree(true, 99, true,
                "0* 0+15/0 1y 0+8/0 2b 0+8/0 3m 0+8/8 1x 8+6/0 2c 8+4/0 3m 8+4/4 "
                "2a 12+2/0 3m 12+2/2 1m 14+1/1 ");
}

TEST(a_limit_keeps_the_heaviest_nodes_in_their_places)
{
    assert_tree(false, 5, false, "0* 0+15/0 1m 0+15/1 2b 2+8/0 3y 2+8/8 2c 10+4/0 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(nodes_come_in_preorder_and_by_name, fill, empty),
        cmocka_unit_test_setup_teardown(
            an_inverted_tree_merges_innermost_frames_and_has_the_heaviest_first, fill, empty),
        cmocka_unit_test_setup_teardown(a_limit_keeps_the_heaviest_nodes_in_their_places, fill,
                                        empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
