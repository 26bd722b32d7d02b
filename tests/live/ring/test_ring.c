#include "support/simulated_ring.h"
#undef fail
#include "support/test.h"
#include "support/wire.h"
#include "support/work.h"

#include <fcntl.h>
#include <unistd.h>

#include <sys/ioctl.h>

enum { PAGE = 4096, UNKNOWN_TYPE = 50 };

static struct simulated_ring simulated;
static struct wire wire;

static void make_record(uint64_t number, size_t size)
{
    wire_begin(&wire, UNKNOWN_TYPE, (uint16_t)number);
    while (wire.size < size)
        wire_u64(&wire, number * 100000 + wire.size);
}

static bool write_record(uint64_t number, size_t size)
{
    make_record(number, size);
    return simulated_write(&simulated, wire.bytes, size);
}

static const void *expect_record(uint64_t number, size_t size)
{
    const struct perf_event_header *record = NULL;
    assert_int_equal(ptap_ring_next(&simulated.ring, &record, &error), 1);
    make_record(number, size);
    assert_memory_equal(record, wire.bytes, size);
    assert_int_equal((uintptr_t)record % 8, 0);
    return record;
}

static void expect_end(void)
{
    const struct perf_event_header *record;
    assert_int_equal(ptap_ring_next(&simulated.ring, &record, &error), 0);
}

TEST(a_record_is_intact_wherever_it_wraps_and_is_copied_only_then)
{
    enum { SIZE = 320 };
    for (size_t before_end = 8; before_end <= SIZE + 8; before_end += 8) {
        simulated_open(&simulated, PAGE, PAGE, PAGE - before_end, false);
        require(write_record(1, SIZE));
        const bool in_place = expect_record(1, SIZE) == simulated.data + PAGE - before_end;
        assert_int_equal(in_place, before_end >= SIZE);
        expect_end();
        simulated_close(&simulated);
    }
}

TEST(the_largest_record_wraps_whatever_the_page_size)
{
    for (size_t page = PAGE; page <= 65536; page *= 4) {
        simulated_open(&simulated, page, 65536, 40000, false);
        require(write_record(1, 65528));
        expect_record(1, 65528);
        simulated_close(&simulated);
    }
}

TEST(the_tail_follows_each_record_s_size_and_a_pause_in_reading_loses_nothing)
{
    simulated_open(&simulated, PAGE, PAGE, 0, false);
    expect_end();
    for (size_t i = 0; i < 40; i++)
        require(write_record(i, 8 + 8 * (i % 3)));
    expect_record(0, 8);
    require(write_record(40, 16));
    for (size_t i = 1; i <= 40; i++)
        expect_record(i, 8 + 8 * (i % 3));
    expect_end();
    assert_int_equal(simulated.ring.control->data_tail, simulated.head);
    simulated_close(&simulated);
}

TEST(positions_may_cross_2_to_the_31_32_and_64)
{
    const uint64_t edges[] = {1ULL << 31, 1ULL << 32, 1ULL << 32, 0};
    for (size_t i = 0; i < 4; i++) {
        simulated_open(&simulated, PAGE, PAGE, edges[i] - 1000, false);
        simulated.position_mask = i == 2 ? UINT32_MAX : UINT64_MAX;
        for (uint64_t number = 0; number < 200; number += 2) {
            require(write_record(number, 72) && write_record(number + 1, 48));
            expect_record(number, 72);
            expect_record(number + 1, 48);
        }
        simulated_close(&simulated);
    }
}

TEST(an_impossible_size_or_head_is_an_error_each_time)
{
    const struct perf_event_header *record;
    const uint16_t sizes[] = {0, 4, 10, 24, 16};
    for (size_t i = 0; i < 5; i++) {
        simulated_open(&simulated, PAGE, PAGE, 0, false);
        require(write_record(1, 16));
        memcpy(simulated.data + 6, &sizes[i], 2);
        simulated.ring.control->data_head += sizes[i] == 16 ? PAGE : 0;
        for (int again = 0; again < 2; again++)
            assert_fails(ptap_ring_next(&simulated.ring, &record, &error), EIO,
                         PTAP_REASON_CORRUPT_RING, "corrupt");
        assert_int_equal(simulated.ring.control->data_tail, 0);
        simulated_close(&simulated);
    }
}

TEST(a_control_page_that_points_outside_the_mapping_is_refused)
{
    const uint64_t sizes[] = {0, 3000, 2ULL * PAGE, 1ULL << 63};
    for (size_t i = 0; i < 4; i++) {
        struct perf_event_mmap_page control = {.data_offset = PAGE, .data_size = sizes[i]};
        struct ptap_ring ring = {.control = &control, .mapped_size = (size_t)2 * PAGE};
        assert_fails(ptap_ring_attach(&ring, &error), EIO, PTAP_REASON_CORRUPT_RING,
                     "claims a ring");
    }
}

TEST(a_lapped_backward_ring_gives_its_newest_whole_records_oldest_first)
{
    enum { SIZE = 72, FIT = PAGE / SIZE };
    simulated_open(&simulated, PAGE, PAGE, 0, true);
    simulated.ring.overwrite = true;
    simulated.position_mask = UINT32_MAX;
    for (uint64_t written = 0; written < 10ULL * FIT;) {
        for (int i = 0; i < 20; i++)
            write_record(written++, SIZE);
        ptap_ring_copy_backward(&simulated.ring);
        for (uint64_t number = written > FIT ? written - FIT : 0; number < written; number++)
            expect_record(number, SIZE);
        expect_end();
    }
    assert_int_equal(simulated.ring.control->data_tail, 0);
    simulated_close(&simulated);
}

TEST(a_backward_ring_that_does_not_overwrite_gives_each_record_once)
{
    simulated_open(&simulated, PAGE, PAGE, 0, true);
    for (uint64_t written = 0, read = 0; written < 500;) {
        while (write_record(written, 72))
            written++;
        ptap_ring_copy_backward(&simulated.ring);
        while (read < written)
            expect_record(read++, 72);
        expect_end();
    }
    simulated_close(&simulated);
}

TEST(a_snapshot_pads_records_that_end_in_half_a_word)
{
    simulated_open(&simulated, PAGE, PAGE, 0, true);
    for (uint64_t number = 0; number < 200; number += 2) {
        make_record(number, 64);
        wire_integer(&wire, 0, RING_GRAIN);
        require(simulated_write(&simulated, wire.bytes, wire.size) && write_record(number + 1, 48));
        ptap_ring_copy_backward(&simulated.ring);
        const struct perf_event_header *record = NULL;
        assert_int_equal(ptap_ring_next(&simulated.ring, &record, &error), 1);
        make_record(number, 64);
        wire_u64(&wire, 0);
        assert_memory_equal(record, wire.bytes, wire.size);
        expect_record(number + 1, 48);
        expect_end();
    }
    simulated_close(&simulated);
}

static void expect_aux(const char *text, uint64_t expected_offset)
{
    const void *data = NULL;
    size_t size = 0;
    uint64_t offset = 0;
    assert_int_equal(ptap_ring_aux_next(&simulated.ring, &data, &size, &offset, &error),
                     *text != 0);
    assert_int_equal(size, strlen(text));
    assert_memory_equal(data, text, size);
    assert_int_equal(offset, expected_offset);
    assert_int_equal(simulated.ring.control->aux_tail, expected_offset);
}

TEST(aux_data_that_wraps_comes_in_two_pieces)
{
    simulated_open(&simulated, PAGE, PAGE, 0, false);
    simulated.ring.aux = (struct aux_area){(const uint8_t *)"abcdefgh", 8};
    simulated.ring.control->aux_head = 5;
    expect_aux("abcde", 0);
    simulated.ring.control->aux_head = 11;
    expect_aux("fgh", 5);
    expect_aux("abc", 8);
    expect_aux("", 11);

    const void *data;
    size_t size;
    uint64_t offset;
    simulated.ring.control->aux_head = 20;
    assert_fails(ptap_ring_aux_next(&simulated.ring, &data, &size, &offset, &error), EIO,
                 PTAP_REASON_CORRUPT_RING, "AUX");
    simulated_close(&simulated);
}

TEST(an_aux_snapshot_has_the_newest_bytes_oldest_first)
{
    static const struct {
        const char *area;
        uint64_t head;
        size_t capacity;
        const char *snapshot;
    } cases[] = {{"abc\0\0\0\0\0", 3, 16, "abc"},
                 {"abcdefgh", 19, 16, "defghabc"},
                 {"abcdefgh", 3, 16, "defghabc"},
                 {"abcdefgh", 19, 4, "habc"}};
    simulated_open(&simulated, PAGE, PAGE, 0, false);
    for (size_t i = 0; i < 4; i++) {
        char buffer[16] = "";
        simulated.ring.aux =
            (struct aux_area){(const uint8_t *)cases[i].area, 8, .overwrite = true};
        simulated.ring.control->aux_head = cases[i].head;
        assert_int_equal(ptap_ring_aux_snapshot(&simulated.ring, buffer, cases[i].capacity, &error),
                         strlen(cases[i].snapshot));
        assert_string_equal(buffer, cases[i].snapshot);
    }
    simulated_close(&simulated);
}

static struct ptap_event *open_faults(bool backward)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_ADDR,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .write_backward = backward};
    struct ptap_event *event;
    assert_ok(ptap_event_open(&event, &attr, 0, -1, NULL, 0, &error));
    return event;
}

static size_t count_samples_in(struct ptap_ring *ring, struct pages pages)
{
    size_t count = 0;
    for (const struct perf_event_header *record; ptap_ring_next(ring, &record, &error) > 0;)
        count += record->type == PERF_RECORD_SAMPLE &&
                 load_u64(record + 1) - (uintptr_t)pages.start < pages.count * pages.page_size;
    return count;
}

TEST(the_kernel_s_ring_gives_the_records_of_each_event_that_writes_to_it)
{
    for (int backward = 0; backward < 2; backward++) {
        struct ptap_event *owner = open_faults(backward), *other = open_faults(backward);
        struct ptap_ring *ring;
        const struct ptap_ring_options options = {sizeof options,
                                                  backward ? PTAP_RING_OVERWRITE : 0};
        assert_ok(ptap_ring_open(&ring, owner, &options, &error));
        assert_ptr_equal(ptap_ring_event(ring), owner);
        assert_ok(ptap_event_set_output(other, owner, &error));
        const struct pages pages = pages_map(100);
        assert_ok(ptap_event_enable(owner, 0, &error) | ptap_event_enable(other, 0, &error));
        pages_touch(pages);
        assert_int_equal(ptap_ring_snapshot(ring, &error), backward ? 0 : -EINVAL);
        assert_int_equal(count_samples_in(ring, pages), 200);
        pages_unmap(pages);
        ptap_ring_close(ring);
        ptap_event_close(other);
        ptap_event_close(owner);
    }
}

TEST(a_size_is_rounded_up_to_a_power_of_two_of_pages_or_refused)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    struct ptap_event *event = open_faults(false);
    struct ptap_ring *ring;
    struct ptap_ring_options options = {sizeof options, .ring_size = 3 * page};
    assert_ok(ptap_ring_open(&ring, event, &options, &error));
    assert_int_equal(ring->size, 4 * page);
    ptap_ring_close(ring);
    options.ring_size = UINT64_MAX;
    assert_fails(ptap_ring_open(&ring, event, &options, &error), E2BIG, PTAP_REASON_LIMIT,
                 "ring_size");
    options = (struct ptap_ring_options){sizeof options, PTAP_RING_OVERWRITE};
    assert_fails(ptap_ring_open(&ring, event, &options, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "write_backward");
    options = (struct ptap_ring_options){sizeof options, .aux_size = 1};
    assert_fails(ptap_ring_open(&ring, event, &options, &error), EOPNOTSUPP,
                 PTAP_REASON_UNSUPPORTED, "no AUX area");
    assert_int_equal(count_perf_mappings(), 0);
    ptap_event_close(event);
}

TEST(opening_and_closing_leaves_no_mapping_or_descriptor)
{
    const size_t descriptors = count_open_descriptors();
    /* One that stays open spares the kernel from patching its code each time. */
    struct ptap_event *first = open_faults(false);
    assert_int_equal(fcntl(ptap_event_describe(first)->fd, F_GETFD), FD_CLOEXEC);
    for (int i = getenv("PERFTAP_IN_GUEST") ? 100 : 10000; i > 0; i--) {
        struct ptap_event *event = open_faults(false);
        struct ptap_ring *ring;
        assert_ok(ptap_ring_open(
            &ring, event,
            &(struct ptap_ring_options){sizeof(struct ptap_ring_options), .ring_size = 1}, &error));
        ptap_ring_close(ring);
        ptap_event_close(event);
    }
    ptap_event_close(first);
    assert_int_equal(count_perf_mappings(), 0);
    assert_int_equal(count_open_descriptors(), descriptors);
}

static void fault_under(struct ptap_event *event, size_t count)
{
    const struct pages pages = pages_map(count);
    assert_ok(ptap_event_enable(event, 0, &error));
    pages_touch(pages);
    assert_ok(ptap_event_disable(event, 0, &error));
    pages_unmap(pages);
}

TEST(a_held_record_keeps_its_room_until_each_owner_has_released_it)
{
    simulated_open(&simulated, PAGE, PAGE, PAGE - 16, false);
    struct ptap_ring *ring = &simulated.ring;
    struct {
        struct perf_event_header header;
        uint64_t words[3];
    } written = {{1, 0, sizeof written}};
    const struct perf_event_header *held[3], *record;
    for (size_t i = 0; i < 3; i++) {
        written.words[2] = i;
        require(simulated_write(&simulated, &written, sizeof written));
        assert_int_equal(ptap_ring_next(ring, &held[i], &error), 1);
        assert_ok(ptap_ring_hold(ring, held[i], &error));
    }
    assert_int_equal(ptap_ring_next(ring, &record, &error), 0);
    assert_ok(ptap_ring_hold(ring, held[0], &error)); /* It wraps, and so is a copy. */
    assert_fails(ptap_ring_hold(ring, &written.header, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "cannot hold");
    static const struct {
        size_t released, records_freed;
    } steps[] = {{1, 0}, {0, 0}, {0, 2}, {2, 3}};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(load_u64(held[steps[i].released] + 3), steps[i].released);
        ptap_ring_release(ring, held[steps[i].released]);
        assert_int_equal(ring->control->data_tail,
                         PAGE - 16 + steps[i].records_freed * sizeof written);
    }
    simulated_close(&simulated);
}

TEST(a_ring_tells_its_state_and_its_control_page)
{
    struct ptap_event *event = open_faults(false);
    struct ptap_ring *ring;
    assert_ok(ptap_ring_open(&ring, event, NULL, &error));
    assert_int_equal(ptap_ring_state(ring, &error), 0);
    fault_under(event, 3);
    assert_int_equal(ptap_ring_state(ring, &error), PTAP_STATE_PENDING);
    const struct ptap_read *before;
    assert_ok(ptap_event_read(event, &before, &error));
    assert_ok(ptap_event_enable(event, 0, &error));
    const struct ptap_control_page *page = ptap_ring_control_page(ring);
    require((uint64_t)page->offset >= before->words[0] && page->offset >= 3 &&
            page->time_enabled > 0);
    assert_int_equal(page->index, 0);
    ptap_ring_close(ring);
    ptap_event_close(event);

    simulated_open(&simulated, PAGE, PAGE, 0, false);
    simulated.ring.control->cap_user_rdpmc = simulated.ring.control->cap_user_time_zero = 1;
    simulated.ring.control->pmc_width = 48;
    simulated.ring.control->time_mult = 7;
    page = ptap_ring_control_page(&simulated.ring);
    assert_int_equal(page->capabilities, PTAP_PAGE_USER_RDPMC | PTAP_PAGE_USER_TIME_ZERO);
    require(page->pmc_width == 48 && page->clock.time_mult == 7);
    simulated_close(&simulated);
}

TEST(a_ring_tells_when_its_target_has_gone)
{
    struct ptap_command *command;
    assert_ok(ptap_command_open(&command, (char *const *)(const char *[]){"true", NULL}, &error));
    struct ptap_event *own = open_faults(false), *event;
    assert_ok(ptap_event_open(&event, ptap_event_describe(own)->attr, ptap_command_pid(command), -1,
                              NULL, 0, &error));
    struct ptap_ring *ring;
    assert_ok(ptap_ring_open(&ring, event, NULL, &error));
    assert_int_equal(ptap_ring_state(ring, &error), 0);
    ptap_command_close(command);
    assert_int_equal(ptap_ring_state(ring, &error), PTAP_STATE_GONE);
    ptap_ring_close(ring);
    ptap_event_close(event);
    ptap_event_close(own);
}

static uint64_t count_of(struct ptap_event *event)
{
    const struct ptap_read *values;
    assert_ok(ptap_event_read(event, &values, &error));
    return values->words[0];
}

/* The ioctl stands in for the kernel, which disables the writers of a full area unasked. */
TEST(reading_a_full_aux_area_enables_its_writers_again_unless_the_caller_disabled_them)
{
    struct ptap_event *events[] = {open_faults(false), open_faults(false), open_faults(false)};
    struct ptap_ring *ring;
    assert_ok(ptap_ring_open(&ring, events[0], NULL, &error));
    for (size_t i = 0; i < 3; i++) {
        if (i > 0)
            assert_ok(ptap_event_set_output(events[i], events[0], &error));
        if (i < 2)
            assert_ok(ptap_event_enable(events[i], 0, &error));
        require(ioctl(ptap_event_describe(events[i])->fd, PERF_EVENT_IOC_DISABLE, 0) == 0);
        assert_ok(ptap_event_reset(events[i], 0, &error));
    }
    simulated_open(&simulated, PAGE, PAGE, 0, false);
    simulated.ring.event = events[0];
    simulated.ring.aux = (struct aux_area){(const uint8_t *)"abcdefgh", 8};
    simulated.ring.control->aux_head = 8;
    expect_aux("abcdefgh", 0);
    cause_page_faults(5);
    assert_int_equal(count_of(events[0]), 0);
    expect_aux("", 8);
    cause_page_faults(5);
    require(count_of(events[0]) >= 5 && count_of(events[1]) >= 5 && count_of(events[2]) == 0);
    simulated_close(&simulated);
    ptap_ring_close(ring);
    for (size_t i = 0; i < 3; i++)
        ptap_event_close(events[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_is_intact_wherever_it_wraps_and_is_copied_only_then),
        cmocka_unit_test(the_largest_record_wraps_whatever_the_page_size),
        cmocka_unit_test(the_tail_follows_each_record_s_size_and_a_pause_in_reading_loses_nothing),
        cmocka_unit_test(positions_may_cross_2_to_the_31_32_and_64),
        cmocka_unit_test(an_impossible_size_or_head_is_an_error_each_time),
        cmocka_unit_test(a_control_page_that_points_outside_the_mapping_is_refused),
        cmocka_unit_test(a_lapped_backward_ring_gives_its_newest_whole_records_oldest_first),
        cmocka_unit_test(a_backward_ring_that_does_not_overwrite_gives_each_record_once),
        cmocka_unit_test(a_snapshot_pads_records_that_end_in_half_a_word),
        cmocka_unit_test(aux_data_that_wraps_comes_in_two_pieces),
        cmocka_unit_test(an_aux_snapshot_has_the_newest_bytes_oldest_first),
        cmocka_unit_test(the_kernel_s_ring_gives_the_records_of_each_event_that_writes_to_it),
        cmocka_unit_test(a_size_is_rounded_up_to_a_power_of_two_of_pages_or_refused),
        cmocka_unit_test(opening_and_closing_leaves_no_mapping_or_descriptor),
        cmocka_unit_test(a_held_record_keeps_its_room_until_each_owner_has_released_it),
        cmocka_unit_test(a_ring_tells_its_state_and_its_control_page),
        cmocka_unit_test(a_ring_tells_when_its_target_has_gone),
        cmocka_unit_test(
            reading_a_full_aux_area_enables_its_writers_again_unless_the_caller_disabled_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
