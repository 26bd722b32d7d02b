/*
 * Outer frames that a sample lacks, because they lie past the kernel's copy or on another stack.
 *
 * They cannot change while the thread stays in the calls that they made. So they are taken from an
 * image of the stack from before the sample, which is the thread's previous sample or was read from
 * the process during this run. A second image, read after the sample, must not give other callers.
 */
#include "base/clock.h"
#include "stacks/unwind/walk.h"

#include <stdlib.h>
#include <sys/uio.h>

enum {
    SMALLEST_IMAGE = 16 << 10,
    LARGEST_IMAGE = 2 << 20,
    ALL_IMAGES = 32 << 20,
    COMPARED_SIZE = 4096,
    SIGNAL_REGISTERS_SIZE = 1024, /* They lie within so much of any signal frame. */
    FEWEST_COMPARED_FRAMES = 4,
};

/*
 * Callers that change faster than the stack is read agree by chance in about half of the reads. So
 * a thread earns credit with each read that agrees, and loses more with each that does not. Until
 * it has some, a read is not believed unless a whole sample vouches for it.
 */
enum { PENALTY = 5, LEAST_CREDIT = -20, CREDIT_FOR_READS = 6, MOST_CREDIT = 16 };

/* A sample that seems older than this is by another time namespace's clock, or is too old. */
#define LONGEST_DELAY (10 * NS_PER_SECOND)

/* Watching a stack holds up the samples behind it, so on average it is done no more often. */
#define WATCH_INTERVAL (100 * NS_PER_MS)

/* How well an image fits the outermost frames of a sample. */
enum fit { FIT_NONE, FIT_CALLS, FIT_BYTES };

/* A sample whose walk has stopped at the last of `count` frames. */
struct junction {
    const struct walk *walk;
    size_t count;
    bool is_as_before; /* The thread's previous sample stopped at the same frame. */
};

/* The callers that an image gives. */
struct testimony {
    enum fit fit;
    bool is_unchecked, needs_more;
    uint64_t hash;
};

static bool resize(struct joins *joins, struct stack_image *image, size_t size)
{
    uint8_t *bytes = NULL;
    if (size == 0)
        free(image->bytes);
    else if (joins->memory - image->size + size > ALL_IMAGES ||
             !(bytes = realloc(image->bytes, size)))
        return false;
    joins->memory += size - image->size;
    *image = (struct stack_image){bytes, image->start, size};
    return true;
}

static void settle_credit(struct joined_thread *thread)
{
    const int credit = thread->credit + (thread->is_contradicted ? -PENALTY : thread->is_confirmed);
    thread->credit = MIN(MAX(credit, LEAST_CREDIT), MOST_CREDIT);
    thread->is_confirmed = thread->is_contradicted = thread->was_watched = false;
}

static void end_run(struct joins *joins, struct joined_thread *thread)
{
    settle_credit(thread);
    resize(joins, &thread->before, 0);
    resize(joins, &thread->after, 0);
    *thread = (struct joined_thread){thread->tid, .credit = thread->credit};
}

void ptap_joins_free(struct joins *joins)
{
    for (size_t i = 0; i < JOINED_THREADS; i++)
        end_run(joins, &joins->threads[i]);
}

static struct joined_thread *thread_of(struct ptap_stacks *stacks)
{
    const uint32_t tid = stacks->trace.record->tid;
    struct joined_thread *thread = &stacks->joins.threads[tid % JOINED_THREADS];
    if (thread->tid != tid) {
        end_run(&stacks->joins, thread);
        *thread = (struct joined_thread){tid};
    }
    return thread;
}

/* Puts the first `size` bytes of a sample's copy in an image, whose outer part stays. */
static void overlay(struct joins *joins, struct stack_image *image, const struct window *window,
                    size_t size)
{
    const size_t old_size = image->size;
    const uint64_t end = old_size ? image->start + old_size : window->start + size;
    if (size == 0)
        return;
    if (old_size == 0 || window->start < image->start) {
        const uint64_t new_size = end - window->start;
        if (new_size > LARGEST_IMAGE || !resize(joins, image, (size_t)new_size) || !image->bytes)
            return;
        memmove(image->bytes + image->size - old_size, image->bytes, old_size);
        image->start = window->start;
    }
    if (window->start < end)
        memcpy(image->bytes + (window->start - image->start), window->bytes,
               (size_t)MIN(size, end - window->start));
}

void ptap_joins_remember(const struct walk *walk, enum ptap_stack_end end)
{
    struct joins *joins = &walk->stacks->joins;
    struct joined_thread *thread = thread_of(walk->stacks);
    const struct perf_event_attr *attr = walk->stacks->trace.record->attr;
    const uint64_t depth = stack_pointer(walk) - walk->window.start;
    if (thread->is_in_run || thread->before.size)
        end_run(joins, thread);
    /* The next sample is unlikely to outgrow its copy unless this one has filled half. */
    if (end < PTAP_STACK_CUT && attr && depth >= attr->sample_stack_user / 2 &&
        depth <= walk->window.size && depth > 0)
        overlay(joins, &thread->before, &walk->window, (size_t)walk->window.size);
    thread->began_whole = thread->before.size > 0;
}

/* Compares the outermost frames that lie wholly in the sample. */
static enum fit fit_of(const struct junction *junction, const struct window *image)
{
    const struct walk *walk = junction->walk;
    if (walk->other_stack)
        return !junction->is_as_before ? FIT_NONE : walk->is_exact ? FIT_BYTES : FIT_CALLS;
    const uint64_t top = stack_pointer(walk);
    /* A frame that is too large to copy may have called anything, so only its place can tell. */
    const struct perf_event_attr *attr = walk->stacks->trace.record->attr;
    const bool is_large =
        attr && top - walk->window.start + COMPARED_SIZE < attr->sample_stack_user;
    const enum fit by_place = is_large && junction->is_as_before ? FIT_CALLS : FIT_NONE;
    size_t frames = 0;
    bool is_equal = true;
    for (uint64_t address = top - image->word_size, own, other;
         (top - address <= COMPARED_SIZE || frames < FEWEST_COMPARED_FRAMES) &&
         window_read(&walk->window, address, &own);
         address -= image->word_size) {
        const bool is_code = ranges_find(walk->mappings, own & low_bits(48));
        if (!window_read(image, address, &other) || (is_code && own != other))
            return by_place;
        is_equal &= own == other;
        frames += is_code;
    }
    if (frames < FEWEST_COMPARED_FRAMES)
        return by_place;
    return is_equal ? FIT_BYTES : FIT_CALLS;
}

/* Walks on through an image, and leaves the frames in the trace. It fits only if it leads to a
 * root. */
static struct testimony consult(const struct junction *junction, const struct stack_image *image)
{
    struct walk walk = *junction->walk;
    struct trace *trace = &walk.stacks->trace;
    walk.window = window_of(walk.arch, image->bytes, image->start, image->size);
    const enum fit fit = image->size ? fit_of(junction, &walk.window) : FIT_NONE;
    if (fit == FIT_NONE)
        return (struct testimony){FIT_NONE};
    walk.other_stack = 0;
    trace->view.count = junction->count - 1;
    const enum ptap_stack_end end = ptap_walk_on(&walk);
    if (end != PTAP_STACK_WHOLE || trace->view.count <= junction->count)
        return (struct testimony){FIT_NONE, .needs_more = end == PTAP_STACK_CUT_WINDOW};
    return (struct testimony){
        fit, walk.is_unchecked,
        .hash = ptap_hash_bytes(0, trace->addresses + junction->count,
                                (trace->view.count - junction->count) * sizeof *trace->addresses)};
}

static ssize_t read_process(const struct walk *walk, uint64_t address, void *bytes, size_t size)
{
    return process_vm_readv((pid_t)walk->stacks->trace.record->tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
}

/* A later signal would have put other registers in the kernel's frame. */
static bool has_same_signal_frame(const struct walk *walk)
{
    const struct window *window = &walk->window;
    const size_t offset = (size_t)(walk->signal_frame - window->start);
    uint8_t bytes[SIGNAL_REGISTERS_SIZE];
    const size_t size = (size_t)MIN(sizeof bytes, window->size - offset);
    return read_process(walk, walk->signal_frame, bytes, size) == (ssize_t)size &&
           memcmp(bytes, window->bytes + offset, size) == 0;
}

static bool is_in_handler(const struct walk *walk)
{
    return walk->other_stack && walk->is_exact;
}

/* Reads no more than the walk turns out to need. False if the process may not be read. */
static bool read_image(const struct junction *junction, const struct joined_thread *thread,
                       struct stack_image *image)
{
    const struct walk *walk = junction->walk;
    struct joins *joins = &walk->stacks->joins;
    image->start = walk->other_stack ? walk->other_stack : walk->window.start;
    size_t size = SMALLEST_IMAGE + (walk->other_stack ? 0 : 2 * (size_t)walk->window.size);
    for (size = MAX(size, thread->before.size); size <= LARGEST_IMAGE && resize(joins, image, size);
         size *= 2) {
        const ssize_t got = read_process(walk, image->start, image->bytes, size);
        const bool is_refused = got < 0 && errno != ESRCH && errno != EFAULT;
        resize(joins, image, (size_t)MAX(got, 0));
        if (is_refused)
            return false;
        if (image->size < size || !consult(junction, image).needs_more)
            break;
    }
    return true;
}

static bool read_after(const struct junction *junction, struct joined_thread *thread)
{
    const struct walk *walk = junction->walk;
    const uint64_t now = monotonic_ns();
    if (now - walk->stacks->trace.record->time > LONGEST_DELAY ||
        !read_image(junction, thread, &thread->after))
        return false;
    if (is_in_handler(walk) && !has_same_signal_frame(walk))
        resize(&walk->stacks->joins, &thread->after, 0);
    thread->after_time = now;
    return true;
}

/*
 * Reads the stack several times in a few milliseconds, to catch callers that change so fast that
 * two images agree by chance. False if that has been done too often of late.
 */
static bool watch_callers(const struct junction *junction, struct joined_thread *thread,
                          uint64_t hash)
{
    enum { FIRST_PAUSE = NS_PER_MS / 4, LAST_PAUSE = 4 * NS_PER_MS };
    struct joins *joins = &junction->walk->stacks->joins;
    const uint64_t began = monotonic_ns();
    if (joins->watches_paid_at > began + NS_PER_SECOND)
        return false;
    joins->watches_paid_at = MAX(joins->watches_paid_at, began) + WATCH_INTERVAL;
    struct stack_image image = {0};
    for (long pause = FIRST_PAUSE; pause <= LAST_PAUSE && !thread->is_contradicted; pause *= 2) {
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        const struct testimony now = read_image(junction, thread, &image)
                                         ? consult(junction, &image)
                                         : (struct testimony){0};
        thread->is_contradicted = now.fit && now.hash != hash;
    }
    resize(joins, &image, 0);
    return thread->was_watched = true;
}

/* The samples have come up to the time of `after`, which so becomes the newest image from before.
 */
static void pass_after(const struct junction *junction, struct joined_thread *thread)
{
    struct joins *joins = &junction->walk->stacks->joins;
    if (consult(junction, &thread->after).fit != FIT_NONE) {
        const struct stack_image older = thread->before;
        thread->before = thread->after;
        thread->after = older;
        thread->began_whole &= thread->is_confirmed && !thread->is_contradicted;
    }
    resize(joins, &thread->after, 0);
    settle_credit(thread);
    thread->after_time = 0;
}

/* A signal's interruption is told by all its registers, and any other frame by place and function.
 */
static uint64_t junction_key(const struct walk *walk)
{
    const struct trace *trace = &walk->stacks->trace;
    if (is_in_handler(walk))
        return ptap_hash_bytes(walk->registers.pc, walk->registers.values,
                               sizeof walk->registers.values);
    const uint32_t last = trace->frames[trace->view.count - 1];
    const uint64_t function =
        last == NO_SITE ? 0 : ptap_walk_function_start(walk, &walk->stacks->sites.items[last]);
    return ptap_hash_bytes(function ? function : walk->registers.pc,
                           &(uint64_t){walk->other_stack ? walk->other_stack : stack_pointer(walk)},
                           sizeof(uint64_t));
}

/* Returns a testimony that can be trusted, whose frames are then in the trace, or one that has no
 * fit. */
static struct testimony weigh(const struct junction *junction, struct joined_thread *thread)
{
    const struct testimony none = {FIT_NONE};
    const struct testimony after = consult(junction, &thread->after);
    /* An interrupted stack stands still for as long as the handler runs. */
    const bool stands_still = is_in_handler(junction->walk);
    const bool has_before = !stands_still || thread->before.size;
    const struct testimony before = has_before ? consult(junction, &thread->before) : after;
    if (has_before && before.fit && after.fit) {
        thread->is_confirmed |= before.hash == after.hash;
        thread->is_contradicted |= before.hash != after.hash;
    }
    const int needed = stands_still || thread->began_whole ? -PENALTY : CREDIT_FOR_READS;
    if (thread->is_contradicted || thread->credit < needed)
        return none;
    if (!before.fit || (before.fit != FIT_BYTES && !after.fit))
        return none;
    if (stands_still || thread->credit >= CREDIT_FOR_READS || thread->was_watched)
        return before;
    return watch_callers(junction, thread, before.hash) && !thread->is_contradicted
               ? consult(junction, &thread->before)
               : none;
}

enum ptap_stack_end ptap_join(const struct walk *walk, enum ptap_stack_end cut)
{
    struct ptap_stacks *stacks = walk->stacks;
    struct trace *trace = &stacks->trace;
    struct joined_thread *thread = thread_of(stacks);
    const uint64_t key = junction_key(walk);
    const struct junction junction = {walk, trace->view.count,
                                      thread->is_in_run && thread->junction == key};
    if (walk->other_stack && !junction.is_as_before)
        end_run(&stacks->joins, thread);
    const bool has_witness = thread->is_in_run || thread->before.size;
    thread->is_in_run = true;
    thread->junction = key;
    if (thread->after_time && trace->record->time >= thread->after_time)
        pass_after(&junction, thread);

    struct testimony found = {FIT_NONE};
    if (thread->after_time || (has_witness && read_after(&junction, thread)))
        found = weigh(&junction, thread);
    if (found.fit == FIT_NONE) {
        trace->view.count = junction.count;
        return cut;
    }
    if (!walk->other_stack)
        overlay(&stacks->joins, &thread->before, &walk->window, (size_t)walk->window.size);
    return found.is_unchecked ? PTAP_STACK_UNCHECKED : PTAP_STACK_JOINED;
}
