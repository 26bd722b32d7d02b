/* A walk over a record's fields, by which any format can print any record. */
#include "record/record_types.h"
#include "record/sample_fields.h"

struct field_walk {
    ptap_field_visitor *visit;
    void *context;
    int result;
    const struct body_field *body; /* When set, fields that it names too are left out. */
};

static bool body_names(const struct body_field *field, const char *name)
{
    for (; field && field->kind != BODY_END; field++)
        if (strcmp(field->name, name) == 0)
            return true;
    return false;
}

static void give(struct field_walk *walk, struct ptap_field field)
{
    if (walk->result == 0 && !(field.name && body_names(walk->body, field.name)))
        walk->result = walk->visit(&field, walk->context);
}

static void give_value(struct field_walk *walk, enum ptap_field_kind kind, const char *name,
                       uint64_t value)
{
    give(walk, (struct ptap_field){.name = name, .kind = kind, .value = value});
}

static void give_data(struct field_walk *walk, enum ptap_field_kind kind, const char *name,
                      const void *data, size_t size)
{
    give(walk, (struct ptap_field){.name = name, .kind = kind, .data = data, .size = size});
}

static void give_mark(struct field_walk *walk, enum ptap_field_kind kind, const char *name)
{
    give_value(walk, kind, name, 0);
}

static void give_number(struct field_walk *walk, const char *name, uint64_t value)
{
    give_value(walk, PTAP_FIELD_UNSIGNED, name, value);
}

/* Signed, because -1 stands for the kernel, or for a task that is gone. */
static void give_task_id(struct field_walk *walk, const char *name, uint32_t id)
{
    give_value(walk, PTAP_FIELD_SIGNED, name, (uint64_t)(int64_t)(int32_t)id);
}

static void give_words(struct field_walk *walk, const char *name, const uint64_t *words,
                       uint64_t count)
{
    give_mark(walk, PTAP_FIELD_LIST, name);
    for (uint64_t i = 0; i < count; i++)
        give_value(walk, PTAP_FIELD_HEX, NULL, words[i]);
    give_mark(walk, PTAP_FIELD_LIST_END, NULL);
}

static void give_read(struct field_walk *walk, const char *name, const struct ptap_read *read)
{
    give_mark(walk, PTAP_FIELD_STRUCT, name);
    if (read->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        give_number(walk, "time_enabled", read->time_enabled);
    if (read->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        give_number(walk, "time_running", read->time_running);
    give_mark(walk, PTAP_FIELD_LIST, "values");
    struct ptap_read_value value;
    for (size_t i = 0; ptap_read_get(read, i, &value) == 0; i++) {
        give_mark(walk, PTAP_FIELD_STRUCT, NULL);
        give_number(walk, "value", value.value);
        if (read->format & PERF_FORMAT_ID)
            give_number(walk, "id", value.id);
        if (read->format & PTAP_FORMAT_LOST)
            give_number(walk, "lost", value.lost);
        give_mark(walk, PTAP_FIELD_STRUCT_END, NULL);
    }
    give_mark(walk, PTAP_FIELD_LIST_END, NULL);
    give_mark(walk, PTAP_FIELD_STRUCT_END, NULL);
}

static void give_branches(struct field_walk *walk, const char *name,
                          const struct ptap_branches *branches)
{
    if (branches->hw_idx != PTAP_UNKNOWN)
        give_number(walk, "hw_idx", branches->hw_idx);
    give_mark(walk, PTAP_FIELD_LIST, name);
    struct ptap_branch branch;
    for (size_t i = 0; ptap_branches_get(branches, i, &branch) == 0; i++) {
        give_mark(walk, PTAP_FIELD_STRUCT, NULL);
        give_value(walk, PTAP_FIELD_HEX, "from", branch.from);
        give_value(walk, PTAP_FIELD_HEX, "to", branch.to);
        give_value(walk, PTAP_FIELD_BOOLEAN, "mispred", branch.mispred);
        give_value(walk, PTAP_FIELD_BOOLEAN, "predicted", branch.predicted);
        give_value(walk, PTAP_FIELD_BOOLEAN, "in_tx", branch.in_tx);
        give_value(walk, PTAP_FIELD_BOOLEAN, "abort", branch.abort);
        give_number(walk, "cycles", branch.cycles);
        give_number(walk, "type", branch.type);
        give_number(walk, "spec", branch.spec);
        give_number(walk, "new_type", branch.new_type);
        give_number(walk, "priv", branch.priv);
        if (branches->counters)
            give_value(walk, PTAP_FIELD_HEX, "counters", branch.counters);
        give_mark(walk, PTAP_FIELD_STRUCT_END, NULL);
    }
    give_mark(walk, PTAP_FIELD_LIST_END, NULL);
}

static void give_registers(struct field_walk *walk, const char *name,
                           const struct ptap_registers *registers)
{
    give_mark(walk, PTAP_FIELD_STRUCT, name);
    give_number(walk, "abi", registers->abi);
    give_value(walk, PTAP_FIELD_HEX, "mask", registers->mask);
    give_words(walk, "regs", registers->values, (uint64_t)__builtin_popcountll(registers->mask));
    give_mark(walk, PTAP_FIELD_STRUCT_END, NULL);
}

static void give_weights(struct field_walk *walk, const char *name,
                         const struct ptap_sample *sample)
{
    give_mark(walk, PTAP_FIELD_STRUCT, name);
    give_number(walk, "var1_dw", ptap_sample_part(sample, PTAP_WEIGHT_VAR1_DW));
    give_number(walk, "var2_w", ptap_sample_part(sample, PTAP_WEIGHT_VAR2_W));
    give_number(walk, "var3_w", ptap_sample_part(sample, PTAP_WEIGHT_VAR3_W));
    give_mark(walk, PTAP_FIELD_STRUCT_END, NULL);
}

static void give_sample_field(struct field_walk *walk, const struct ptap_record *record,
                              const struct sample_field *field)
{
    const struct ptap_sample *sample = record->as.sample;
    switch ((enum shape)field->shape) {
    case SHAPE_NUMBER:
        give_number(walk, field->name, load_u64(field_word(record, field)));
        break;
    case SHAPE_HEX:
        give_value(walk, PTAP_FIELD_HEX, field->name, load_u64(field_word(record, field)));
        break;
    case SHAPE_WEIGHTS:
        give_weights(walk, field->name, sample);
        break;
    case SHAPE_TASK:
        give_task_id(walk, "pid", record->pid);
        give_task_id(walk, "tid", record->tid);
        break;
    case SHAPE_CPU:
        give_task_id(walk, field->name, record->cpu);
        break;
    case SHAPE_READ:
        give_read(walk, field->name, sample->read);
        break;
    case SHAPE_CALLCHAIN:
        give_words(walk, field->name, sample->callchain, sample->callchain_count);
        break;
    case SHAPE_RAW:
        give_data(walk, PTAP_FIELD_BYTES, field->name, sample->raw, sample->raw_size);
        break;
    case SHAPE_BRANCHES:
        give_branches(walk, field->name, sample->branches);
        break;
    case SHAPE_REGS_USER:
        give_registers(walk, field->name, sample->regs_user);
        break;
    case SHAPE_REGS_INTR:
        give_registers(walk, field->name, sample->regs_intr);
        break;
    case SHAPE_STACK:
        give_data(walk, PTAP_FIELD_BYTES, field->name, sample->stack, sample->stack_size);
        break;
    case SHAPE_AUX:
        give_data(walk, PTAP_FIELD_BYTES, field->name, sample->aux, sample->aux_size);
        break;
    }
}

static void give_links(struct field_walk *walk, const char *name,
                       const struct perf_ns_link_info *links, uint64_t count)
{
    give_mark(walk, PTAP_FIELD_LIST, name);
    for (uint64_t i = 0; i < count; i++) {
        give_mark(walk, PTAP_FIELD_STRUCT, NULL);
        give_number(walk, "dev", links[i].dev);
        give_number(walk, "ino", links[i].ino);
        give_mark(walk, PTAP_FIELD_STRUCT_END, NULL);
    }
    give_mark(walk, PTAP_FIELD_LIST_END, NULL);
}

static void give_body_field(struct field_walk *walk, const void *body,
                            const struct body_field *field)
{
    const char *name = field->name;
    switch (field->kind) {
    case BODY_NUMBER:
        give_number(walk, name, body_number(body, field));
        break;
    case BODY_HEX:
        give_value(walk, PTAP_FIELD_HEX, name, body_number(body, field));
        break;
    case BODY_TASK_ID:
        give_task_id(walk, name, (uint32_t)body_number(body, field));
        break;
    case BODY_MISC:
        give_value(walk, PTAP_FIELD_BOOLEAN, name, body_number(body, field));
        break;
    case BODY_STRING:
        give_data(walk, PTAP_FIELD_TEXT, name, body_pointer(body, field),
                  strlen(body_pointer(body, field)));
        break;
    case BODY_BYTES:
        give_data(walk, PTAP_FIELD_BYTES, name, body_pointer(body, field),
                  (size_t)body_length(body, field));
        break;
    case BODY_ADDRESSES:
        give_words(walk, name, body_pointer(body, field), body_length(body, field));
        break;
    case BODY_LINKS:
        give_links(walk, name, body_pointer(body, field), body_length(body, field));
        break;
    case BODY_READ:
        give_read(walk, name, body_pointer(body, field));
        break;
    default: /* Padding, and lengths, which their arrays show. */
        break;
    }
}

static void give_fields(struct field_walk *walk, const struct ptap_record *record, uint64_t bits,
                        const struct sample_field *fields, size_t count)
{
    /* The identifier is the id again, in a place that is easier to find. */
    if (bits & PERF_SAMPLE_IDENTIFIER)
        bits = (bits & ~(uint64_t)PERF_SAMPLE_IDENTIFIER) | PERF_SAMPLE_ID;
    for (size_t i = 0; i < count; i++)
        if (bits & fields[i].bit)
            give_sample_field(walk, record, &fields[i]);
}

int ptap_record_visit(const struct ptap_record *record, ptap_field_visitor *visit, void *context)
{
    struct field_walk walk = {visit, context};
    if (record->type == PERF_RECORD_SAMPLE) {
        give_fields(&walk, record, record->fields | PERF_SAMPLE_PERIOD, ptap_sample_fields,
                    SAMPLE_FIELD_COUNT);
        return walk.result;
    }
    const struct body_field *body = ptap_body_fields(record->type, record->misc);
    for (const struct body_field *field = body; field && field->kind != BODY_END; field++)
        give_body_field(&walk, record->as.any, field);
    if (!body && record->size > HEADER_SIZE)
        give_data(&walk, PTAP_FIELD_BYTES, "bytes", (const uint8_t *)record->bytes + HEADER_SIZE,
                  record->size - HEADER_SIZE);
    walk.body = body;
    give_fields(&walk, record, record->fields, ptap_trailer_fields, TRAILER_FIELD_COUNT);
    return walk.result;
}
