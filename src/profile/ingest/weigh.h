/* Takes a sample that has its event and thread to its entry in the model, or to the visitor. */
#ifndef PROFILE_INGEST_WEIGH_H
#define PROFILE_INGEST_WEIGH_H

#include "profile/ingest/ingest.h"
#include "profile/ingest/recent.h"

/* Where a sample belongs among the recent ones, and the entry that is there. Each may be NO_ROW. */
struct recent_place {
    uint32_t slot, known;
};

/* Adds a sample, unwinding it if it has no stack yet. If its stack is deferred, it is held back. */
int ptap_ingest_weigh(struct ingest *ingest, struct sample sample, struct recent_place place,
                      struct ptap_error *error);
/* Adds a span, which `sample` has the weights and the thread of. */
int ptap_ingest_weigh_span(struct ingest *ingest, struct sample *sample,
                           const struct time_span *span, struct ptap_error *error);
/* Unwinds a record, within the limit on memory. */
int ptap_ingest_unwind(struct ingest *ingest, const struct ptap_record *record,
                       const struct ptap_stack **stack, struct ptap_error *error);

/* Adds to the totals, and returns the weights, lowered if need be so that no sum overflows. */
static inline __attribute__((always_inline)) struct weights
add_to_totals(struct model *model, const struct sample *sample, uint32_t end)
{
    const uint64_t longest = INT64_MAX / 4;
    struct model_event *event = sample->record ? &model->events.items[sample->event] : NULL;
    struct weights *total = event ? &event->total : &model->facts.unsampled;
    const struct weights weights = {
        .samples = sample->weights.samples,
        .period = MIN(sample->weights.period, INT64_MAX - total->period),
        .cpu = MIN(sample->weights.cpu, longest - total->cpu),
        .wait = MIN(sample->weights.wait, longest - total->wait),
    };
    if (event) {
        event->first_time =
            total->samples == 0 ? sample->time : MIN(event->first_time, sample->time);
        event->last_time = MAX(event->last_time, sample->time);
        if (end >= PTAP_STACK_CUT) {
            event->cut++;
            model->facts.cut_causes[(end - PTAP_STACK_CUT) % CUT_CAUSES]++;
        }
    } else if (weights.wait > 0) {
        struct model_facts *facts = &model->facts;
        facts->first_wait =
            facts->last_wait == 0 ? sample->time : MIN(facts->first_wait, sample->time);
        facts->last_wait = MAX(facts->last_wait, sample->time + sample->duration);
    }
    weights_add(total, &weights);
    return weights;
}

static inline __attribute__((always_inline)) struct weights
weigh_in_entry(struct model *model, const struct sample *sample, uint32_t row)
{
    struct model_entry *entry = &model->entries.items[row];
    const struct weights weights = add_to_totals(model, sample, entry->end);
    weights_add(&entry->weights, &weights);
    return weights;
}

static inline struct recent_key recent_key_of(const struct sample *sample)
{
    const struct ptap_sample *body = sample->record->as.sample;
    return (struct recent_key){sample->names.generation, body->ip,
                               (uint64_t)sample->thread << 32 | sample->event_index,
                               (uint64_t)sample->record->misc << 32 | body->callchain_count};
}

/*
 * Does what ptap_ingest_weigh() does. A sample that repeats a recent one stays in registers. `slot`
 * is its recent_slot(), or NO_ROW if that is not known yet.
 */
static inline __attribute__((always_inline)) int weigh_sample(struct ingest *ingest,
                                                              const struct sample *sample,
                                                              uint32_t slot,
                                                              struct ptap_error *error)
{
    const struct ptap_sample *body = sample->record->as.sample;
    struct recent_place place = {NO_ROW, NO_ROW};
    if (likely(!sample->stack && recent_can_hold(sample->record) && !ingest->visit &&
               !ingest->data_detail)) {
        const struct recent_key key = recent_key_of(sample);
        place.slot = likely(slot != NO_ROW) ? slot : recent_slot(sample->record);
        place.known = (uint32_t)recent_find(ingest->recent, place.slot, &key, body);
    }
    if (unlikely(place.known == NO_ROW || ingest->model->traits.has_timeline))
        return ptap_ingest_weigh(ingest, *sample, place, error);
    weigh_in_entry(ingest->model, sample, place.known);
    return 0;
}

#endif
