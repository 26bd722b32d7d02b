#include "metrics/regions/report.h"

#include <locale.h>
#include <stdlib.h>

static regions_writer *const regions_writers[] = {
    [PTAP_REGIONS_TABLE] = ptap_regions_write_table,
    [PTAP_REGIONS_JSON] = ptap_regions_write_json,
};

int ptap_regions_write(struct ptap_regions *regions, FILE *stream, enum ptap_regions_format format,
                       struct ptap_error *error)
{
    if (!stream || (size_t)format >= COUNT_OF(regions_writers))
        return fail_invalid(error, "regions are written to a stream, as a table or as JSON");
    const int result = ptap_regions_collect(regions, error);
    if (result < 0)
        return result;
    const struct ptap_event_spec **specs =
        calloc(regions->count, sizeof(const struct ptap_event_spec *));
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    bool is_written = specs && plain;
    if (is_written) {
        for (size_t i = ptap_events_count(regions->events); i-- > 0;)
            specs[ptap_events_at(regions->events, i)->counter] = ptap_events_at(regions->events, i);
        const locale_t callers = uselocale(plain);
        is_written = regions_writers[format](regions, specs, stream);
        uselocale(callers);
    }
    if (plain)
        freelocale(plain);
    free(specs);
    if (!is_written)
        return fail_memory(error);
    return fflush(stream) == 0 && !ferror(stream) ? 0
                                                  : fail_errno(error, "cannot write the regions");
}
