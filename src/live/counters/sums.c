/*
 * A thread's pieces, one for each CPU or type of core, take turns: each is enabled all the time but
 * runs only where the thread is. So they are added first, and scaled once. Threads, and the pieces
 * of a target of CPUs, run side by side: each is scaled for itself, and the estimates are added.
 */
#include "live/counters/sums.h"
#include "base/array.h"
#include "live/counters/count.h"

/* `value * whole / part`, where `part` is not 0. */
static uint64_t scale(uint64_t value, uint64_t whole, uint64_t part)
{
    if (whole <= part)
        return value;
    const double more = (double)value * (double)(whole - part) / (double)part + 0.5;
    return add_counted(value, more < (double)LARGEST_COUNT ? (uint64_t)more : LARGEST_COUNT);
}

static void add_reading(struct sum *sum, struct count_reading reading)
{
    struct ptap_count *count = &sum->count;
    const uint64_t enabled = MAX(reading.enabled, reading.running);
    sum->is_open = true;
    count->value = add_counted(count->value, reading.value);
    count->time_enabled = add_counted(count->time_enabled, enabled);
    count->time_running = add_counted(count->time_running, reading.running);
    count->scaled =
        add_counted(count->scaled, reading.running ? scale(reading.value, enabled, reading.running)
                                                   : reading.value);
    if (reading.running > 0)
        sum->enabled_when_it_ran = add_counted(sum->enabled_when_it_ran, enabled);
}

static void add_turn(struct turns *thread, const struct piece *piece, int cpu)
{
    const struct count_reading *reading = &piece->reading;
    add_cpu_reading(&thread->all, *reading, !thread->is_used);
    thread->has_seams |= !piece->is_seamless;
    thread->is_used = true;
    if (cpu != ANY_CPU && piece->cpu != cpu)
        return;
    thread->here.value = add_counted(thread->here.value, reading->value);
    thread->here.running = add_counted(thread->here.running, reading->running);
    thread->is_here = true;
}

/* One CPU's share of a thread was enabled for the same share of the thread's time. */
static void end_thread(struct sum *sum)
{
    struct turns *thread = &sum->thread;
    /* Its pieces are read one after another, which makes their times differ a little. */
    if (!thread->has_seams)
        thread->all.enabled = thread->all.running;
    thread->here.enabled =
        thread->here.running == thread->all.running
            ? thread->all.enabled
            : scale(thread->here.running, thread->all.enabled, thread->all.running);
    if (thread->is_here)
        add_reading(sum, thread->here);
    *thread = (struct turns){0};
}

static struct ptap_count conclude(const struct sum *sum)
{
    struct ptap_count count = sum->count;
    const bool is_whole = count.time_running == count.time_enabled && !sum->lacks_piece;
    if (sum->is_open && is_whole) {
        count.state = count_flags(count) ? PTAP_COUNT_ESTIMATED : PTAP_COUNT_EXACT;
        return count;
    }
    if (sum->is_open && !sum->lacks_piece && !sum->may_be_shared)
        count_flags(count) |= PTAP_COUNT_OTHER_CPUS;
    if (count.time_running > 0) {
        count.state = PTAP_COUNT_ESTIMATED;
        count.scaled = scale(count.scaled, count.time_enabled, sum->enabled_when_it_ran);
        return count;
    }
    count.state = sum->is_open || sum->lacks_piece ? PTAP_COUNT_NEVER_RAN : PTAP_COUNT_UNSUPPORTED;
    count.value = count.scaled = PTAP_UNKNOWN;
    return count;
}

struct ptap_count ptap_count_of(struct count_reading reading)
{
    struct sum sum = {.may_be_shared = true};
    add_reading(&sum, reading);
    return conclude(&sum);
}

uint32_t ptap_count_flags(struct ptap_count count)
{
    return count_flags(count);
}

const char *ptap_count_state_name(uint32_t state)
{
    static const char *const names[] = {
        [PTAP_COUNT_EXACT] = "exact",
        [PTAP_COUNT_ESTIMATED] = "estimated",
        [PTAP_COUNT_NEVER_RAN] = "never_ran",
        [PTAP_COUNT_UNSUPPORTED] = "unsupported",
    };
    return state < COUNT_OF(names) ? names[state] : NULL;
}

void ptap_sum_pieces(const struct piece *pieces, size_t piece_count, int cpu, struct sum *room,
                     struct ptap_count *counts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        room[i] = (struct sum){0};
    for (size_t at = 0; at < piece_count; at++) {
        const struct piece *piece = &pieces[at];
        const bool is_here = cpu == ANY_CPU || piece->cpu == cpu;
        if (piece->counter < count) {
            struct sum *sum = &room[piece->counter];
            sum->may_be_shared |= !piece->is_unshared;
            count_flags(sum->count) |= piece->flags;
            if (piece->is_absent)
                sum->lacks_piece |= is_here;
            else if (piece->tid >= 0)
                add_turn(&sum->thread, piece, cpu);
            else if (is_here)
                add_reading(sum, piece->reading);
        }
        if (piece->tid >= 0 && (at + 1 == piece_count || piece[1].tid != piece->tid))
            for (size_t i = 0; i < count; i++)
                end_thread(&room[i]);
    }
    for (size_t i = 0; i < count; i++)
        counts[i] = conclude(&room[i]);
}
