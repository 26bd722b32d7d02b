#include "profile/profile_test.h"

#include "profile/profile.h"
#include "profile/views/call_tree.h"

static struct tally tally;

/* The thread is the first frame. */
static int fill(void **state)
{
    begin_file(state);
    synthetic_thread(SYNTHETIC_PID, 7, "m");
    add_sample("c;x", .times = 4, .tid = 7);
    add_sample("a;x", .times = 2, .tid = 7);
    add_sample("b;y", .times = 8, .tid = 7);
    add_sample("b", .tid = 7);
    struct view view;
    return open_with(0) < 0 || ptap_profile_complete(the.profile, &error) < 0 ||
           ptap_profile_view(the.profile, false, &view, &error) < 0 ||
           ptap_tally_make(&tally, &the.profile->model, &view, &error) < 0;
}

static int empty(void **state)
{
    ptap_tally_free(&tally);
    return clean_up(state);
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
                 node->frame == ROOT_FRAME ? "*" : frame_at(&tally.frames, node->frame)->view.name,
                 (int)node->start, (int)node->weight, (int)node->self);
    }
    free(tree.nodes.items);
    assert_string_equal(text, expected);
    assert_int_equal(tree.complete, complete);
}

TEST(nodes_come_in_preorder_and_by_name)
{
    assert_tree(false, 99, true,
                "0* 0+15/0 1m 0+15/0 2a 0+2/0 3x 0+2/2 2b 2+9/1 3y 2+8/8 2c 11+4/0 3x 11+4/4 ");
}

TEST(an_inverted_tree_merges_innermost_frames_and_has_the_heaviest_first)
{
    assert_tree(true, 99, true,
                "0* 0+15/0 1y 0+8/0 2b 0+8/0 3m 0+8/8 1x 8+6/0 2c 8+4/0 3m 8+4/4 "
                "2a 12+2/0 3m 12+2/2 1b 14+1/0 2m 14+1/1 ");
}

TEST(a_limit_keeps_the_heaviest_nodes_in_their_places)
{
    assert_tree(false, 5, false, "0* 0+15/0 1m 0+15/0 2b 2+9/1 3y 2+8/8 2c 11+4/0 ");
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
