/* A tracepoint's fields by name, as one more field of its sample. */
#ifndef CLI_PRINT_TRACEPOINT_H
#define CLI_PRINT_TRACEPOINT_H

#include "print/record.h"

#include <perftap/tracepoints.h>

/* Between begin_record() and end_record(). It prints nothing for any other record. */
void print_tracepoint(struct record_printer *printer, const struct ptap_tracepoints *tracepoints,
                      const struct ptap_record *record);

#endif
