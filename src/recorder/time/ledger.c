#include "recorder/time/ledger.h"
#include "base/arena.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"

#include <stdlib.h>

enum {
    /* Chance moves samples between threads and moments, so a small balance is held back. */
    HELD_SHARE = 8,
    FEWEST_PERIODS_TOLD = 2,
    MOST_PERIODS_HELD = 64,
    BRIEF_PERIODS = 32, /* In a longer life, the part of a period at its end is not worth a name. */
};

#define LONGEST_SAMPLE (100 * NS_PER_SECOND)
#define LONGEST_THROTTLE (10 * NS_PER_MS) /* The kernel ends it at the next tick. */

struct thread_account {
    struct shortfall owner; /* With the time that the balance has built up in. */
    int64_t balance;        /* CPU time less sampled time, up to the latest entry. */
    uint64_t sampled;       /* Since that entry. */
    uint64_t recent_cpu;    /* Since the balance was last given up. */
    uint64_t cpu, in_kernel;
    uint64_t throttled, throttled_at;
};

bool ptap_event_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* On a hybrid CPU the upper half of `config` names the PMU. */
uint64_t ptap_time_of_sample(const struct perf_event_attr *attr)
{
    const bool counts_cycles =
        attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
    if (!attr->freq)
        return ptap_event_is_clock(attr) ? MIN(attr->sample_period, LONGEST_SAMPLE) : 0;
    return attr->sample_freq && (counts_cycles || ptap_event_is_clock(attr))
               ? NS_PER_SECOND / attr->sample_freq
               : 0;
}

void ptap_ledger_add_event(struct ledger *ledger, const struct perf_event_attr *attr)
{
    if (ledger->period > 0 || (ledger->period = ptap_time_of_sample(attr)) == 0)
        return;
    ledger->type = attr->type;
    ledger->config = (uint32_t)attr->config;
    ledger->is_clock = ptap_event_is_clock(attr);
    ledger->leaves_out_kernel = attr->exclude_kernel;
    ledger->leaves_out_user = attr->exclude_user;
}

void ptap_ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->accounts.capacity; i++)
        free((void *)(uintptr_t)ledger->accounts.slots[i].value);
    ptap_map_free(&ledger->accounts);
    ptap_map_free(&ledger->surplus_of_name);
}

void ptap_ledger_change_stacks(struct ledger *ledger, struct ptap_stacks *stacks)
{
    ledger->stacks = stacks;
    ptap_map_free(&ledger->surplus_of_name);
    for (size_t i = 0; i < ledger->accounts.capacity; i++) {
        struct thread_account *account = (void *)(uintptr_t)ledger->accounts.slots[i].value;
        if (account)
            account->owner.names = (struct ptap_thread){0};
    }
}

size_t ptap_ledger_memory(const struct ledger *ledger)
{
    return map_memory(&ledger->accounts) + map_memory(&ledger->surplus_of_name) +
           ledger->accounts.count * sizeof(struct thread_account);
}

/* Returns NULL when out of memory. */
static struct thread_account *account_of(struct ledger *ledger, uint32_t tid)
{
    if (ledger->latest && ledger->latest->owner.tid == tid)
        return ledger->latest;
    struct thread_account *account = map_get_pointer(&ledger->accounts, tid);
    if (account)
        return ledger->latest = account;
    if (!(account = calloc(1, sizeof *account)) ||
        !ptap_map_put(&ledger->accounts, tid, (uintptr_t)account)) {
        free(account);
        return NULL;
    }
    account->owner.tid = tid;
    return ledger->latest = account;
}

/*
 * A clock's timer runs on while its samples are left out. A counter stops, and the kernel shortens
 * its period to keep up the frequency, so each sample stands for less.
 */
int ptap_ledger_add_sample(struct ledger *ledger, uint32_t tid, uint64_t *time,
                           struct ptap_error *error)
{
    struct thread_account *account = account_of(ledger, tid);
    if (!account)
        return fail_memory(error);
    *time = MIN(*time, LONGEST_SAMPLE);
    if (!ledger->is_clock && ledger->cpu > 0) {
        const double in_kernel = account->cpu > 0
                                     ? (double)account->in_kernel / (double)account->cpu
                                     : (double)ledger->in_kernel / (double)ledger->cpu;
        const double share = ledger->leaves_out_user ? in_kernel : 1 - in_kernel;
        *time = (uint64_t)((double)*time * MAX(share, 0));
    }
    account->sampled += *time;
    return 0;
}

static uint64_t draw(uint64_t *fund, uint64_t most)
{
    const uint64_t drawn = MIN(*fund, most);
    *fund -= drawn;
    return drawn;
}

static int give_up_balance(struct ledger *ledger, struct thread_account *account,
                           struct ptap_error *error)
{
    if (account->balance <= 0)
        return 0;
    uint64_t rest = (uint64_t)account->balance, parts[UNSAMPLED_CAUSE_COUNT] = {0};
    rest -= parts[UNSAMPLED_THROTTLED] = draw(&account->throttled, rest);
    rest -= parts[UNSAMPLED_LOST] = draw(&ledger->lost, rest);
    if (account->cpu < BRIEF_PERIODS * ledger->period)
        parts[UNSAMPLED_BRIEF] =
            draw(&rest, account->cpu == account->recent_cpu ? ledger->period : 0);
    parts[ledger->period == 0         ? UNSAMPLED_NO_CLOCK
          : ledger->leaves_out_kernel ? UNSAMPLED_KERNEL
          : ledger->leaves_out_user   ? UNSAMPLED_USER
                                      : UNSAMPLED_BETWEEN] = rest;
    struct shortfall shortfall = account->owner;
    account->balance = 0;
    account->recent_cpu = 0;
    int result = 0;
    for (unsigned cause = 0; result >= 0 && cause < UNSAMPLED_CAUSE_COUNT; cause++) {
        shortfall.cause = cause;
        if ((shortfall.amount = parts[cause]) > 0)
            result = ledger->take(ledger->context, &shortfall, error);
    }
    return result;
}

/* A brief thread gets a whole sample or none, so only all of one name together can be right. */
static int close_account(struct ledger *ledger, struct thread_account *account,
                         struct ptap_error *error)
{
    const uint64_t name = (uintptr_t)account->owner.names.name;
    account->balance -= (int64_t)map_get(&ledger->surplus_of_name, name);
    int result = 0;
    if (account->balance >= 0)
        ptap_map_remove(&ledger->surplus_of_name, name);
    else if (!ptap_map_put(&ledger->surplus_of_name, name, (uint64_t)-account->balance))
        result = fail_memory(error);
    if (result >= 0)
        result = give_up_balance(ledger, account, error);
    ledger->unclocked += account->sampled;
    ptap_map_remove(&ledger->accounts, account->owner.tid);
    ledger->latest = NULL;
    free(account);
    return result;
}

static int find_owner(const struct ledger *ledger, const struct time_entry *entry,
                      struct shortfall *owner, struct ptap_error *error)
{
    const struct ptap_record record = time_entry_as_record(entry);
    const struct ptap_thread *names;
    const int result = ptap_stacks_thread(ledger->stacks, &record, &names, error);
    if (result >= 0)
        *owner = (struct shortfall){entry->pid, entry->tid, *names, entry->time - entry->span,
                                    entry->time};
    return result;
}

static int enter_cpu(struct ledger *ledger, const struct time_entry *entry, uint64_t amount,
                     struct ptap_error *error)
{
    struct thread_account *account = account_of(ledger, entry->tid);
    if (!account)
        return fail_memory(error);
    const uint64_t start = account->owner.start;
    const int result = find_owner(ledger, entry, &account->owner, error);
    if (result < 0)
        return result;
    if (account->recent_cpu > 0)
        account->owner.start = MIN(start, entry->time);
    account->balance = (int64_t)((uint64_t)account->balance + amount - account->sampled);
    account->sampled = 0;
    account->recent_cpu += amount;
    account->cpu += amount;
    ledger->cpu += amount;
    account->in_kernel += MIN(entry->in_kernel, amount);
    ledger->in_kernel += MIN(entry->in_kernel, amount);
    if (entry->flags & TIME_SETTLED)
        account->balance = 0;
    if (entry->flags & TIME_LAST)
        return close_account(ledger, account, error);
    const uint64_t held =
        MIN(MAX(account->recent_cpu / HELD_SHARE, FEWEST_PERIODS_TOLD * ledger->period),
            MOST_PERIODS_HELD * ledger->period);
    return account->balance > (int64_t)held ? give_up_balance(ledger, account, error) : 0;
}

static int enter_unclaimed(struct ledger *ledger, const struct time_entry *entry, uint64_t amount,
                           struct ptap_error *error)
{
    struct shortfall shortfall;
    const int result = find_owner(ledger, entry, &shortfall, error);
    shortfall.amount = amount - draw(&ledger->unclocked, amount);
    shortfall.cause = ledger->period ? UNSAMPLED_ENDING : UNSAMPLED_NO_CLOCK;
    return result < 0 || shortfall.amount == 0 ? result
                                               : ledger->take(ledger->context, &shortfall, error);
}

static int enter_unsampled(struct ledger *ledger, const struct time_entry *entry,
                           struct ptap_error *error)
{
    struct shortfall shortfall;
    const int result = find_owner(ledger, entry, &shortfall, error);
    shortfall.amount = entry->amount;
    shortfall.cause = entry->cause < UNSAMPLED_CAUSE_COUNT ? entry->cause : UNSAMPLED_BETWEEN;
    return result < 0 ? result : ledger->take(ledger->context, &shortfall, error);
}

/* In a stretch that was cut from a recording, the samples before the first entry speak alone. */
int ptap_ledger_enter(struct ledger *ledger, const struct time_entry *entry,
                      struct ptap_error *error)
{
    if (!ledger->is_open)
        ledger->opened_at = entry->time;
    ledger->is_open = true;
    if (entry->kind == TIME_UNSAMPLED)
        return enter_unsampled(ledger, entry, error);
    uint64_t amount = entry->amount;
    if (entry->time - entry->span < ledger->opened_at)
        amount = entry->time > ledger->opened_at
                     ? (uint64_t)((double)amount * (double)(entry->time - ledger->opened_at) /
                                  (double)entry->span)
                     : 0;
    if (entry->kind == TIME_CPU)
        return enter_cpu(ledger, entry, amount, error);
    return entry->kind == TIME_UNCLAIMED ? enter_unclaimed(ledger, entry, amount, error) : 0;
}

int ptap_ledger_follow(struct ledger *ledger, const struct ptap_record *record,
                       struct ptap_error *error)
{
    if (!ledger->is_open)
        return 0;
    if (record->type == PERF_RECORD_LOST)
        ledger->lost += MIN(record->as.lost->lost, UINT32_MAX) * ledger->period;
    const bool is_exit = record->type == PERF_RECORD_EXIT;
    if (!is_exit && record->type != PERF_RECORD_THROTTLE && record->type != PERF_RECORD_UNTHROTTLE)
        return 0;
    struct thread_account *account =
        map_get_pointer(&ledger->accounts, is_exit ? record->as.task->tid : record->tid);
    if (!account || is_exit)
        return account ? close_account(ledger, account, error) : 0;
    if (record->type == PERF_RECORD_UNTHROTTLE && account->throttled_at)
        account->throttled += MIN(record->time - account->throttled_at, LONGEST_THROTTLE);
    account->throttled_at = record->type == PERF_RECORD_THROTTLE ? record->time : 0;
    return 0;
}

static int compare_tids(const void *left, const void *right)
{
    const struct map_slot *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* In order, since a map's own differs from run to run and threads draw on the same lost time. */
int ptap_ledger_settle(struct ledger *ledger, struct ptap_error *error)
{
    const size_t count = ledger->accounts.capacity;
    if (count == 0)
        return 0;
    struct map_slot *slots = malloc(count * sizeof *slots);
    if (!slots)
        return fail_memory(error);
    qsort(memcpy(slots, ledger->accounts.slots, count * sizeof *slots), count, sizeof *slots,
          compare_tids);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < count; i++)
        if (slots[i].value)
            result = give_up_balance(ledger, (void *)(uintptr_t)slots[i].value, error);
    free(slots);
    return result;
}
