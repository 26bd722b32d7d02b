/* What a reader lends out. */
#include "file/read/reader.h"

const struct ptap_error *ptap_reader_note(const struct ptap_reader *reader, size_t index)
{
    return ptap_notes_at(&reader->findings.notes, index);
}

const struct ptap_metadata *ptap_reader_metadata(const struct ptap_reader *reader)
{
    return &reader->metadata;
}

const struct ptap_recorded_event *ptap_reader_event(const struct ptap_reader *reader, size_t index)
{
    return header_event(&reader->header, index);
}

const struct ptap_recorded_build_id *ptap_reader_build_id(const struct ptap_reader *reader,
                                                          size_t index)
{
    return index < reader->build_ids.count ? reader->build_ids.items[index] : NULL;
}

const struct ptap_recorded_cpu *ptap_reader_cpu(const struct ptap_reader *reader, size_t index)
{
    return index < reader->machine.cpu_count ? &reader->machine.cpus[index] : NULL;
}

const struct ptap_recorded_node *ptap_reader_node(const struct ptap_reader *reader, size_t index)
{
    return index < reader->machine.node_count ? &reader->machine.nodes[index] : NULL;
}

const struct ptap_recorded_pmu *ptap_reader_pmu(const struct ptap_reader *reader, size_t index)
{
    return index < reader->machine.pmu_count ? &reader->machine.pmus[index] : NULL;
}

struct ptap_tracepoints *ptap_reader_tracepoints(struct ptap_reader *reader)
{
    return reader->tracepoints;
}
