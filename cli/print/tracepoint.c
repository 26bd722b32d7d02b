#include "print/tracepoint.h"

static int stop_at_first(const struct ptap_field *field, void *context)
{
    (void)field;
    (void)context;
    return 1;
}

/* They are nested, because a tracepoint may have a `pid` or a `type` of its own. */
void print_tracepoint(struct record_printer *printer, const struct ptap_tracepoints *tracepoints,
                      const struct ptap_record *record)
{
    if (ptap_tracepoints_visit(tracepoints, record, stop_at_first, NULL) == 0)
        return;
    print_field(&(struct ptap_field){.name = "fields", .kind = PTAP_FIELD_STRUCT}, printer);
    ptap_tracepoints_visit(tracepoints, record, print_field, printer);
    print_field(&(struct ptap_field){.kind = PTAP_FIELD_STRUCT_END}, printer);
}
