#include "recorder/machine_model.h"
#include "base/clock.h"
#include "recorder/model_rings.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>

enum { SAMPLES_A_ROUND = 4 * MODEL_CPUS, FIRST_TID = 1 << 23 };

static struct ptap_error failure;
static _Alignas(uint64_t) uint8_t room[LARGEST_RECORD_SIZE];

static int check(int result)
{
    if (result < 0)
        errx(1, "%s", failure.message);
    return result;
}

/* It keeps what the stack fills of each sample, and gives each CPU's samples a thread of their own.
 */
static void keep(struct capture *capture, const struct ptap_record *record)
{
    struct ptap_record dealt = *record;
    if (record->type != PERF_RECORD_SAMPLE) {
        if (record->type != PERF_RECORD_EXIT)
            put_bytes(&capture->records, record->bytes, record->size);
        return;
    }
    dealt.tid = FIRST_TID + capture->samples++ % MODEL_CPUS;
    check(ptap_record_encode(&dealt, record->attr, room, sizeof room, &failure));
    put_bytes(&capture->records, room, record_header(room, false).size);
}

void capture_open(struct capture *capture, const char *const argv[], size_t samples)
{
    *capture = (struct capture){0};
    struct ptap_stacks *stacks;
    const struct ptap_command_options own_group = {sizeof own_group, PTAP_COMMAND_OWN_GROUP};
    check(ptap_stacks_open(&stacks, NULL, &failure));
    check(ptap_command_open_with(&capture->command, (char *const *)argv, &own_group, &failure));
    const struct ptap_target target = {sizeof target, PTAP_SCOPE_TREE, .command = capture->command};
    const struct ptap_sampler_options options = {
        .size = sizeof options,
        .allow = PTAP_ALLOW_SMALLER_RING | PTAP_ALLOW_LOWER_RATE,
        .sample_freq = 4000,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
        .sample_regs_user = ptap_stacks_register_mask(stacks),
        .sample_stack_user = DEFAULT_STACK_WINDOW,
        .side_band = PTAP_SIDE_BAND_TASKS | PTAP_SIDE_BAND_MMAP,
        .ring_size = 8 << 20,
        .target = &target,
    };
    ptap_stacks_close(stacks);
    check(ptap_sampler_open(&capture->sampler, "cpu-clock:u", &options, &failure));
    check(ptap_command_start(capture->command, &failure));
    const struct ptap_record *record;
    while (capture->samples < samples &&
           check(ptap_sampler_next(capture->sampler, &record, -1, &failure)) > 0)
        keep(capture, record);
    kill(-ptap_command_pid(capture->command), SIGKILL);
    if (capture->records.failed)
        abort();
}

void capture_close(struct capture *capture)
{
    ptap_sampler_close(capture->sampler);
    ptap_command_close(capture->command);
    free(capture->records.items);
}

struct model {
    struct backlog backlog;
    struct store store;
    uint64_t time; /* Later passes repeat the samples' own times, so this orders them. */
    struct model_costs *costs;
};

static void *room_in(struct backlog *backlog)
{
    if (ptap_backlog_make_room(backlog) > 0 && !ptap_backlog_room(backlog))
        ptap_backlog_hand_over(backlog, 0);
    if (ptap_backlog_make_room(backlog) <= 0)
        abort();
    return ptap_backlog_room(backlog);
}

/* As the draining thread does: each ring in turn, and each sample decoded and encoded again. */
static void drain(struct model *model)
{
    const uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t cpu = 0; cpu < MODEL_CPUS; cpu++) {
        const struct perf_event_header *bytes;
        const struct ptap_record *record;
        for (uint64_t time = model->time + cpu; ptap_ring_next(model_ring(cpu), &bytes, NULL) > 0;
             time += MODEL_CPUS) {
            check(ptap_decoder_decode(model->store.decoder, bytes, bytes->size, &record, &failure));
            check(ptap_record_encode(record, record->attr, room_in(&model->backlog),
                                     LARGEST_RECORD_SIZE, &failure));
            ptap_backlog_add(&model->backlog, time);
        }
    }
    model->time += SAMPLES_A_ROUND;
    model->costs->draining += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void store(struct model *model)
{
    const uint64_t all = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
                   own = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ptap_backlog_hand_over(&model->backlog, model->time);
    check(ptap_backlog_wait(&model->backlog));
    check(ptap_store_take_due(&model->store, &model->backlog, &failure));
    const uint64_t storing = clock_ns(CLOCK_THREAD_CPUTIME_ID) - own;
    model->costs->storing += storing;
    model->costs->unwinding += MAX(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - all, storing) - storing;
}

static void play_pass(struct model *model, const struct buffer *records, bool has_side_band)
{
    size_t dealt = 0;
    for (size_t at = 0; at < records->count; at += record_header(records->items + at, false).size) {
        const struct perf_event_header header = record_header(records->items + at, false);
        const bool is_sample = header.type == PERF_RECORD_SAMPLE;
        if (!is_sample && !has_side_band)
            continue;
        if (is_sample)
            model_ring_write(dealt++ % MODEL_CPUS, records->items + at, header.size);
        if (is_sample && dealt < SAMPLES_A_ROUND)
            continue;
        drain(model);
        dealt = 0;
        if (!is_sample) {
            memcpy(room_in(&model->backlog), records->items + at, header.size);
            ptap_backlog_add(&model->backlog, model->time++);
        }
        store(model);
    }
    drain(model);
    store(model);
}

void model_play(const struct capture *capture, size_t unwinders, unsigned passes, struct sink *sink,
                struct model_costs *first, struct model_costs *later)
{
    const struct ptap_recorder_options options = {sizeof options};
    struct model *model = calloc(1, sizeof *model);
    if (!model)
        abort();
    model_rings_open();
    ptap_backlog_init(&model->backlog);
    check(ptap_store_open_stacks(&model->store, &options, &failure));
    check(ptap_store_start(&model->store, capture->sampler, sink, &failure));
    check(ptap_store_add_unwinders(&model->store, capture->sampler, &options, unwinders, &failure));
    *first = *later = (struct model_costs){0};
    for (unsigned pass = 0; pass < passes; pass++) {
        model->costs = pass == 0 ? first : later;
        play_pass(model, &capture->records, pass == 0);
    }
    check(ptap_store_finish(&model->store, &failure));
    ptap_store_close(&model->store);
    ptap_backlog_free(&model->backlog);
    model_rings_close();
    free(model);
}
