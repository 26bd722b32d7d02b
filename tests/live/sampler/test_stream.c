/* The ring, the merge, holds and the decoder together, against a simulated writer. */
#include "live/sampler/stream.h"
#include "support/simulated_ring.h"
#undef fail
#include "support/test.h"
#include "support/wire.h"

#include <pthread.h>

enum { PAGE = 4096, MOST_RINGS = 7, MOST_HELD = 20, FIELDS = PERF_SAMPLE_IP | PERF_SAMPLE_TIME };

enum { RIPENING_TIME = 10000000 };

static struct simulated_ring simulated[MOST_RINGS];
static struct ptap_ring *rings[MOST_RINGS];
static struct ring_stream stream;
static struct ptap_decoder *decoder;
/* What the records are like. Each choice takes another loop through the decoder. */
static struct {
    bool callchains, weights, two_events, half_words;
} with;

enum { FIRST_ID = 5, IDS = 200 }; /* More than the decoder's cache holds. */

static void open_stream(size_t ring_count, bool ordered, uint64_t start)
{
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_period = 1,
        .sample_id_all = 1,
        .sample_type = FIELDS | (with.callchains ? PERF_SAMPLE_CALLCHAIN : 0U) |
                       (with.weights ? PERF_SAMPLE_WEIGHT : 0U) |
                       (with.two_events ? PERF_SAMPLE_IDENTIFIER : 0U)};
    assert_ok(ptap_decoder_open(&decoder, NULL, &error));
    for (int event = 0; event <= with.two_events; event++)
        assert_ok(ptap_decoder_add(decoder, &attr, &error));
    for (uint64_t id = 0; with.two_events && id < IDS; id++)
        assert_ok(ptap_decoder_add_id(decoder, id % 2, FIRST_ID + id, &error));
    stream = (struct ring_stream){0};
    assert_ok(ptap_stream_open(&stream, &(struct stream_request){decoder, ordered, RIPENING_TIME},
                               &error));
    for (size_t i = 0; i < ring_count; i++) {
        simulated_open(&simulated[i], PAGE, PAGE, start, false);
        rings[i] = &simulated[i].ring;
        assert_ok(ptap_stream_add_ring(&stream, rings[i], &error));
    }
}

static int close_stream(void **state)
{
    (void)state;
    for (size_t i = 0; i < stream.rings.count; i++)
        simulated_close(&simulated[i]);
    ptap_stream_close(&stream);
    ptap_decoder_close(decoder);
    stream = (struct ring_stream){0};
    decoder = NULL;
    with.callchains = with.weights = with.two_events = with.half_words = false;
    return 0;
}

#define STREAM_TEST(name) cmocka_unit_test_teardown(name, close_stream)

/* As ptap_sampler_next() does. One batch in three is made as for ptap_sampler_next_batch(). */
static int next(const struct ptap_record **record)
{
    static unsigned fills;
    if (stream_take(&stream, record))
        return 1;
    stream.is_read_singly = ++fills % 3 != 0;
    const int result = ptap_stream_fill(&stream, &error);
    *record = result > 0 ? stream.batch.records[stream.given++] : NULL;
    return result;
}

/* A record's time decides all else in it, so that any record can be checked alone. */
static void make_record(struct wire *wire, uint64_t time)
{
    if (time % 11 == 0) {
        wire_begin(wire, PERF_RECORD_AUX, 0);
        WIRE_WORDS(wire, time * 3, 0, 0, time);
        if (with.two_events)
            wire_u64(wire, FIRST_ID + time % IDS);
        return;
    }
    wire_begin(wire, PERF_RECORD_SAMPLE, (uint16_t)(time % 3));
    if (with.two_events)
        wire_u64(wire, FIRST_ID + time % IDS);
    WIRE_WORDS(wire, time * 3, time);
    for (uint64_t i = 0; with.callchains && i <= time % 40; i++)
        wire_u64(wire, i == 0 ? time % 40 : time + i);
    if (with.weights)
        wire_u64(wire, time * 5);
    if (with.half_words && time % 13 == 0)
        wire_integer(wire, 0, RING_GRAIN);
}

static bool write_record(size_t ring, uint64_t time)
{
    static struct wire wire;
    make_record(&wire, time);
    return simulated_write(&simulated[ring], wire.bytes, wire.size);
}

static void check_record(const struct ptap_record *record, uint64_t time)
{
    static struct wire wire;
    make_record(&wire, time);
    assert_int_equal(record->time, time);
    assert_int_equal(record->size, wire.size);
    assert_int_equal((uintptr_t)record->bytes % WORD, 0);
    require(memcmp(record->bytes, wire.bytes, wire.size) == 0);
    if (record->type != PERF_RECORD_SAMPLE) {
        assert_int_equal(record->as.aux->aux_offset, time * 3);
        return;
    }
    assert_int_equal(record->event, with.two_events ? time % 2 : 0);
    assert_int_equal(record->as.sample->weight, with.weights ? time * 5 : 0);
    assert_int_equal(record->misc, time % 3);
    assert_int_equal(record->as.sample->ip, time * 3);
    assert_int_equal(record->as.sample->callchain_count, with.callchains ? time % 40 : 0);
    for (size_t i = 0; i < record->as.sample->callchain_count; i++)
        assert_int_equal(record->as.sample->callchain[i], time + i + 1);
}

enum { STEPS = 1500 };

struct model {
    uint64_t seed, now, last_time, samples;
    bool ordered, unread[STEPS * 8 + 1];
    const struct ptap_record *current, *held[MOST_HELD];
    uint64_t current_time, held_times[MOST_HELD];
};

static uint64_t samples_given(void)
{
    return ptap_stream_samples(&stream, 0) + ptap_stream_samples(&stream, 1);
}

static bool read_one(struct model *model)
{
    const int result = next(&model->current);
    assert_ok(result);
    if (result == 0)
        return (model->current = NULL);
    const uint64_t time = model->current_time = model->current->time;
    require(time <= model->now && model->unread[time]);
    require(!model->ordered || time > model->last_time);
    model->unread[time] = false;
    model->last_time = time;
    model->samples += model->current->type == PERF_RECORD_SAMPLE;
    assert_int_equal(samples_given(), model->samples);
    check_record(model->current, time);
    /* The caller of a batch reads its first record after the last has been decoded. */
    check_record(stream.batch.records[0], stream.batch.records[0]->time);
    return true;
}

static void take_step(struct model *model)
{
    const uint32_t action = random_below(&model->seed, 20),
                   slot = random_below(&model->seed, MOST_HELD);
    if (action < 7) {
        for (uint32_t i = random_below(&model->seed, 8); i > 0; i--, model->now++)
            model->unread[model->now + 1] =
                write_record(random_below(&model->seed, stream.rings.count), model->now + 1);
    } else if (action < 13) {
        for (uint32_t i = random_below(&model->seed, 10); i > 0 && read_one(model);)
            i--;
    } else if (action < 14) {
        ptap_merge_flush(&stream.merge);
    } else if (model->held[slot]) {
        check_record(model->held[slot], model->held_times[slot]);
        ptap_holds_release(&stream.holds, model->held[slot]);
        model->held[slot] = NULL;
    } else if (model->current && action < 16) {
        assert_ok(ptap_stream_hold(&stream, model->current, &model->held[slot], &error));
        model->held_times[slot] = model->current_time;
    }
    if (model->current)
        check_record(model->current, model->current_time);
}

TEST(whatever_the_order_of_steps_each_record_comes_once_and_stays_intact)
{
    static struct model model;
    for (uint64_t seed = 0; seed < 224; seed++) {
        const size_t ring_count = 1 + (size_t)(seed % MOST_RINGS);
        const bool merged = seed & 1;
        with.callchains = seed & 2;
        with.weights = seed & 4;
        with.two_events = seed & 8;
        with.half_words = seed & 16;
        open_stream(ring_count, merged, seed < 16 ? 0 : -(uint64_t)PAGE * seed);
        model = (struct model){.seed = seed, .ordered = merged || ring_count == 1};
        for (int step = 0; step < STEPS; step++)
            take_step(&model);

        ptap_merge_flush(&stream.merge);
        while (read_one(&model))
            ;
        assert_null(memchr(model.unread, true, sizeof model.unread));
        assert_true(model.samples > STEPS / 10);
        assert_int_equal(samples_given(), model.samples);
        for (size_t slot = 0; slot < MOST_HELD; slot++)
            if (model.held[slot])
                ptap_holds_release(&stream.holds, model.held[slot]);
        for (size_t i = 0; i < ring_count; i++)
            assert_int_equal(rings[i]->control->data_tail, simulated[i].head / WORD * WORD);
        close_stream(NULL);
    }
}

enum { RACED_RECORDS = 20000 };

static void *write_all(void *unused)
{
    for (uint64_t time = 1; time <= RACED_RECORDS; time++)
        while (!write_record((size_t)(time / 7 % stream.rings.count), time))
            sched_yield();
    return unused;
}

TEST(a_writer_on_another_thread_never_tears_a_record)
{
    for (int variant = 0; variant < 3; variant++) {
        with.callchains = variant == 1;
        open_stream(variant == 2 ? 2 : 1, true, 0);
        pthread_t writer;
        require(pthread_create(&writer, NULL, write_all, NULL) == 0);
        for (uint64_t time = 1; time <= RACED_RECORDS; time++) {
            const struct ptap_record *record;
            int result;
            while ((result = next(&record)) == 0)
                sched_yield();
            assert_ok(result);
            check_record(record, time);
        }
        pthread_join(writer, NULL);
        close_stream(NULL);
    }
}

static void expect_time(uint64_t time)
{
    const struct ptap_record *record;
    require(next(&record) == 1 && record);
    assert_int_equal(record->time, time);
}

TEST(a_record_waits_for_an_earlier_one_that_is_published_late)
{
    const struct ptap_record *record;
    open_stream(2, true, 0);
    require(write_record(0, 20));
    assert_int_equal(next(&record), 0);
    assert_true(stream.merge.deadline > 0);
    require(write_record(1, 10));
    stream.merge.deadline = 1; /* Long past. */
    expect_time(10);
    expect_time(20);
    assert_int_equal(stream.merge.out_of_order, 0);

    require(write_record(1, 15));
    ptap_merge_flush(&stream.merge);
    expect_time(15);
    assert_int_equal(stream.merge.out_of_order, 1);
}

static void write_words(uint32_t type, const uint64_t *words, size_t count)
{
    static struct wire wire;
    wire_begin(&wire, type, 0);
    wire_words(&wire, words, count);
    require(simulated_write(&simulated[0], wire.bytes, wire.size));
}

TEST(each_kind_of_loss_and_the_throttled_time_are_tallied_apart)
{
    open_stream(1, true, 0);
    write_words(PERF_RECORD_LOST, (uint64_t[]){999999, 7, 1}, 3);
    write_words(PERF_RECORD_LOST_SAMPLES, (uint64_t[]){5, 2}, 2);
    write_words(PERF_RECORD_THROTTLE, (uint64_t[]){100, 1, 11, 100}, 4);
    write_words(PERF_RECORD_THROTTLE, (uint64_t[]){110, 1, 12, 110}, 4);
    write_words(PERF_RECORD_UNTHROTTLE, (uint64_t[]){130, 1, 11, 130}, 4);
    write_words(PERF_RECORD_UNTHROTTLE, (uint64_t[]){900, 1, 13, 900}, 4);
    for (const struct ptap_record *record; next(&record) > 0;)
        ;
    assert_int_equal(stream.tally.lost_in_rings, 7);
    assert_int_equal(stream.tally.events[0].lost_samples, 5);
    assert_int_equal(stream.tally.events[0].throttles, 2);
    assert_int_equal(stream.tally.events[0].throttled_time, 30);
}

TEST(reading_goes_on_after_a_malformed_record)
{
    const struct ptap_record *record;
    open_stream(1, true, 0);
    require(write_record(0, 1));
    write_words(PERF_RECORD_SAMPLE, (uint64_t[]){1}, 1);
    require(write_record(0, 2));
    expect_time(1);
    assert_fails(next(&record), EBADMSG, PTAP_REASON_MALFORMED_RECORD, "need 24");
    assert_fails(ptap_stream_hold(&stream, record, &record, &error), EINVAL,
                 PTAP_REASON_INVALID_ARGUMENT, "no record to hold");
    expect_time(2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(whatever_the_order_of_steps_each_record_comes_once_and_stays_intact),
        STREAM_TEST(a_writer_on_another_thread_never_tears_a_record),
        STREAM_TEST(a_record_waits_for_an_earlier_one_that_is_published_late),
        STREAM_TEST(each_kind_of_loss_and_the_throttled_time_are_tallied_apart),
        STREAM_TEST(reading_goes_on_after_a_malformed_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
