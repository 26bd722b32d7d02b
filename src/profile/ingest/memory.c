#include "profile/ingest/memory.h"
#include "stacks/data/data.h"

enum { SOURCE_SIZE = 96 };

/* A newer PMU gives a level's number, and an older one a bit for each level. */
static const char *name_level(const struct ptap_sample *sample)
{
    static const char *const by_number[] = {
        [0x1] = "L1",
        [0x2] = "L2",
        [0x3] = "L3",
        [0x4] = "L4",
        [0x5] = "L2 miss buffer",
        [0x6] = "memory-side cache",
        [0x8] = "uncached memory",
        [0x9] = "CXL",
        [0xa] = "I/O",
        [0xb] = "cache",
        [0xc] = "L1 fill buffer (LFB)",
        [0xd] = "RAM",
        [0xe] = "persistent memory",
        [0xf] = NULL,
    };
    static const struct {
        uint64_t bits;
        const char *name;
    } by_bit[] = {
        {PERF_MEM_LVL_UNC, "uncached memory"},
        {PERF_MEM_LVL_IO, "I/O"},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, "remote RAM"},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, "remote cache"},
        {PERF_MEM_LVL_LOC_RAM, "RAM"},
        {PERF_MEM_LVL_L3, "L3"},
        {PERF_MEM_LVL_L2, "L2"},
        {PERF_MEM_LVL_LFB, "L1 fill buffer (LFB)"},
        {PERF_MEM_LVL_L1, "L1"},
    };
    const char *name = by_number[ptap_sample_part(sample, PTAP_MEM_LVL_NUM) % COUNT_OF(by_number)];
    for (size_t i = 0; !name && i < COUNT_OF(by_bit); i++)
        if (ptap_sample_part(sample, PTAP_MEM_LVL) & by_bit[i].bits)
            name = by_bit[i].name;
    return name;
}

static void name_source(char name[SOURCE_SIZE], const struct ptap_sample *sample)
{
    const char *level = name_level(sample);
    const uint64_t outcome = ptap_sample_part(sample, PTAP_MEM_LVL);
    const bool is_remote =
        ptap_sample_part(sample, PTAP_MEM_REMOTE) && level && !strstr(level, "remote");
    snprintf(name, SOURCE_SIZE, "[%s%s%s%s]", is_remote ? "remote " : "",
             level ? level : "unknown source",
             !level                        ? ""
             : outcome & PERF_MEM_LVL_HIT  ? " hit"
             : outcome & PERF_MEM_LVL_MISS ? " miss"
                                           : "",
             ptap_sample_part(sample, PTAP_MEM_SNOOP) & PERF_MEM_SNOOP_HITM
                 ? ", modified by another core"
                 : "");
}

int ptap_memory_describe(struct ingest *ingest, struct sample *sample, struct ptap_error *error)
{
    const struct ptap_record *record = sample->record;
    const struct ptap_sample *body = record->as.sample;
    const bool by_source = ingest->data_detail == PTAP_BY_DATA_SOURCE;
    if (!(record->fields & (by_source ? PERF_SAMPLE_DATA_SRC : PERF_SAMPLE_ADDR)))
        return fail(error, ENODATA, PTAP_REASON_NO_WEIGHT, "the samples of %.80s do not say %s",
                    ingest->model->events.items[sample->event].name,
                    by_source ? "where their data came from, as a PMU's memory samples do"
                              : "which data they touched; record with data addresses");
    char source[SOURCE_SIZE];
    const char *name = source;
    if (by_source)
        name_source(source, body);
    else if (ptap_data_name(ingest->stacks, record, &name) < 0)
        return fail_memory(error);
    const uint32_t location = ptap_namer_marker(&ingest->namer, PTAP_PROFILE_FRAME_DATA, name);
    sample->data = location + 1;
    if (record->fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)) {
        ingest->model->traits.weighs_latency = true;
        sample->weights.period = record->fields & PERF_SAMPLE_WEIGHT
                                     ? body->weight
                                     : ptap_sample_part(body, PTAP_WEIGHT_VAR1_DW);
    }
    return location == NO_ROW ? fail_memory(error) : 0;
}
