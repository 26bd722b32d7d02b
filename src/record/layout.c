#include "record/layout.h"
#include "base/array.h"

_Static_assert(offsetof(struct ptap_record, size) == offsetof(struct perf_event_header, size),
               "a record starts with the kernel's header, so that one move fills it");
_Static_assert(offsetof(struct ptap_record, time) == offsetof(struct ptap_record, pid) + WORD,
               "the time follows the task, as it does in a sample");

static void point_to_views(struct decoded *decoded)
{
    struct ptap_sample *sample = &decoded->body.sample;
    const uint64_t fields = decoded->record.fields;
    decoded->record.as.sample = decoded->record.body.sample = sample;
    sample->read = fields & PERF_SAMPLE_READ ? &decoded->read : NULL;
    sample->branches = fields & PERF_SAMPLE_BRANCH_STACK ? &decoded->branches : NULL;
    sample->regs_user = fields & PERF_SAMPLE_REGS_USER ? &decoded->regs_user : NULL;
    sample->regs_intr = fields & PERF_SAMPLE_REGS_INTR ? &decoded->regs_intr : NULL;
}

void ptap_decoded_clone(struct decoded *clone, const struct ptap_record *record)
{
    *clone = *(const struct decoded *)record;
    if (record->type == PERF_RECORD_SAMPLE)
        point_to_views(clone);
    else if (record->as.any)
        clone->record.as.any = clone->record.body.any = &clone->body;
    if (record->type == PERF_RECORD_READ)
        clone->body.read.values = &clone->read;
}

static void place_fields(struct layout *layout)
{
    const struct perf_event_attr *attr = &layout->attr.attr;
    const struct sample_field *field = ptap_sample_fields;
    for (layout->head_end = HEADER_SIZE; is_one_word(field); field++)
        if (attr->sample_type & field->bit)
            layout->head_end += WORD;
    for (; field < ptap_sample_fields + SAMPLE_FIELD_COUNT; field++)
        if (attr->sample_type & field->bit)
            layout->tail[layout->tail_count++] = field;
    layout->only_callchain = layout->tail_count == 1 && layout->tail[0]->shape == SHAPE_CALLCHAIN;
    for (size_t i = 0; i < TRAILER_FIELD_COUNT; i++)
        if (attr->sample_id_all && (attr->sample_type & ptap_trailer_fields[i].bit))
            layout->trailer_words++;
}

void ptap_layout_init(struct layout *layout, const struct perf_event_attr *attr, uint32_t event)
{
    memset(layout, 0, sizeof *layout);
    struct perf_event_attr *own = &layout->attr.attr;
    if (attr) {
        /* What lies past the capacity is from a far newer kernel, and changes no known field. */
        const size_t size = MIN(attr_size(attr), sizeof layout->attr);
        memcpy(layout->attr.bytes, attr, size);
        own->size = (uint32_t)size;
    }
    place_fields(layout);
    layout->decoded.record.type = PERF_RECORD_SAMPLE;
    layout->decoded.record.fields = own->sample_type;
    layout->decoded.record.attr = attr ? own : NULL;
    layout->decoded.record.event = event;
    layout->decoded.body.sample.period = own->sample_period;
    point_to_views(&layout->decoded);
}

size_t ptap_layout_trailer_offset(uint64_t sample_type, uint64_t bit)
{
    size_t offset = 0;
    for (size_t i = TRAILER_FIELD_COUNT; i-- > 0;) {
        offset += sample_type & ptap_trailer_fields[i].bit ? WORD : 0;
        if (sample_type & ptap_trailer_fields[i].bit & bit)
            return offset;
    }
    return 0;
}
