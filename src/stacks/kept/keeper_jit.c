/*
 * Runtimes write of their code late: V8 buffers its jitdump, and a JVM writes its map as it ends.
 * So the sampled addresses are remembered, and code that turns up later is kept if it covers one.
 */
#include "stacks/kept/entries.h"
#include "stacks/stacks.h"

#include <stdlib.h>

static struct sampled_jit *open_sampled(struct keeper *keeper, struct process *process,
                                        uint64_t time)
{
    struct sampled_jit *jit = malloc(sizeof *jit);
    if (!jit)
        return NULL;
    const struct ranges none = {.total = &keeper->jit_range_count};
    *jit = (struct sampled_jit){
        time, time, none, none, none, process->jit->applied, keeper->jits, &keeper->jits, process};
    if (jit->next)
        jit->next->link = &jit->next;
    return keeper->jits = process->sampled_jit = jit;
}

void ptap_sampled_jit_close(struct sampled_jit *jit)
{
    if (!jit)
        return;
    if ((*jit->link = jit->next))
        jit->next->link = jit->link;
    jit->process->sampled_jit = NULL;
    ptap_ranges_free(&jit->named);
    ptap_ranges_free(&jit->unnamed);
    ptap_ranges_free(&jit->told);
    free(jit);
}

static int tell(struct ptap_stacks *stacks, struct sampled_jit *jit, struct jit_load code,
                bool is_late, uint64_t flags)
{
    struct buffer *body = &stacks->keeper.body;
    const size_t length = strnlen(code.name, LIMIT_SYMBOL_NAME);
    const int result = ptap_keeper_make_room(stacks, length);
    if (result <= 0)
        return result;
    put_number(body, jit->process->pid);
    put_number(body, flags);
    put_number(body, code.time);
    put_number(body, code.start);
    put_number(body, code.size);
    put_bytes(body, code.name, length);
    put_name(body, NULL);
    ptap_keeper_end_entry(&stacks->keeper, ENTRY_JIT_CODE, is_late);
    return ptap_ranges_put(&jit->told, range_of(code.start, code.size, 0, (void *)code.name))
               ? 0
               : -ENOMEM;
}

/* Returns the time of the last sample at one of the addresses in a range, or 0. */
static uint64_t sampled_at(const struct ranges *addresses, struct range range)
{
    const struct range *address = ptap_ranges_search(addresses, range.start, range.end - 1);
    return address ? address->offset : 0;
}

/* A perf map has no times, so it names late only what has no name. */
static int tell_of_late_code(struct ptap_stacks *stacks, struct sampled_jit *jit)
{
    const struct jit *known = jit->process->jit;
    int result = 0;
    for (; result >= 0 && jit->loads_seen < known->applied; jit->loads_seen++) {
        struct jit_load load = known->log.loads.items[jit->loads_seen];
        const struct range range = range_of(load.start, load.size, 0, NULL);
        if (!load.name || range.start == range.end || load.time > jit->last_time)
            continue;
        const uint64_t unnamed_at = sampled_at(&jit->unnamed, range);
        if (!unnamed_at && !(load.time && sampled_at(&jit->named, range)))
            continue;
        const uint64_t flags = unnamed_at && unnamed_at >= load.time ? JIT_CODE_IS_LATE : 0;
        load.time = MAX(load.time, jit->first_time);
        result = tell(stacks, jit, load, true, flags);
    }
    jit->loads_seen = known->applied;
    return result;
}

/* Returns the time at which a jitdump says that a function came, or else `otherwise`. */
static uint64_t load_time(const struct jit *jit, uint64_t otherwise)
{
    return jit->log.has_times && jit->applied > 0
               ? MIN(jit->log.loads.items[jit->applied - 1].time, otherwise)
               : otherwise;
}

int ptap_keeper_take_jit_frame(struct ptap_stacks *stacks, uint64_t address)
{
    struct keeper *keeper = &stacks->keeper;
    struct process *process = stacks->trace.process;
    const uint64_t time = stacks->trace.record->time;
    int result = ptap_jit_advance(stacks, process, stacks->trace.record);
    if (result < 0)
        return result;
    struct sampled_jit *jit =
        process->sampled_jit ? process->sampled_jit : open_sampled(keeper, process, time);
    if (!jit)
        return -ENOMEM;
    if ((result = tell_of_late_code(stacks, jit)) < 0)
        return result;
    jit->last_time = time;

    const struct range *code = ranges_find(&process->jit->code, address);
    struct ranges *addresses = code ? &jit->named : &jit->unnamed;
    if (!ranges_find(addresses, address) && keeper->jit_range_count < LIMIT_KEPT_NAMES &&
        !ptap_ranges_put(addresses, range_of(address, 1, MAX(time, 1), jit)))
        return -ENOMEM;
    const struct range *told = ranges_find(&jit->told, address);
    if (!code || (told && told->value == code->value && told->start == code->start))
        return 0;
    /* Dated by the last load that is known, it gives way to any that is yet to be written. */
    const struct jit_load load = {.time = MAX(load_time(process->jit, time), jit->first_time),
                                  .start = code->start,
                                  .size = code->end - code->start,
                                  .name = code->value};
    return tell(stacks, jit, load, false, 0);
}

static int catch_up(struct ptap_stacks *stacks, struct sampled_jit *jit)
{
    /* Only the code that was there by the last sample is of use. */
    const struct perf_event_attr attr = {.use_clockid = 1, .clockid = CLOCK_MONOTONIC};
    const struct ptap_record last = {
        .fields = PERF_SAMPLE_TIME, .time = jit->last_time, .attr = &attr};
    jit->process->jit->was_read = false;
    const int result = ptap_jit_advance(stacks, jit->process, &last);
    return result < 0 ? result : tell_of_late_code(stacks, jit);
}

int ptap_keeper_catch_up(struct ptap_stacks *stacks, struct process *process)
{
    if (process)
        return process->sampled_jit ? catch_up(stacks, process->sampled_jit) : 0;
    int result = 0;
    for (struct sampled_jit *jit = stacks->keeper.jits; result >= 0 && jit; jit = jit->next)
        result = catch_up(stacks, jit);
    return result;
}
