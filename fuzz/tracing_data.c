/* The text of a tracepoint's format, which goes to libtraceevent. */
#include "file/made.h"
#include "file/tracepoints/tracepoints.h"
#include "fuzz.h"

#include <stdlib.h>

static int ignore(__attribute__((unused)) const struct ptap_field *field,
                  __attribute__((unused)) void *context)
{
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = MADE_TRACEPOINT};
    const struct ptap_sample sample = {.raw = data, .raw_size = size};
    const struct ptap_record record = {
        .type = PERF_RECORD_SAMPLE, .attr = &attr, .as.sample = &sample};
    struct cursor cursor = cursor_over(data, size, false);
    struct ptap_tracepoints *tracepoints;
    const struct ptap_field *field;
    if (ptap_tracepoints_open(&tracepoints, NULL, NULL) < 0)
        abort();
    ptap_tracepoints_parse(tracepoints, &cursor, NULL);
    ptap_tracepoints_visit(tracepoints, &record, ignore, NULL);
    ptap_tracepoints_field(tracepoints, &record, "path", &field, NULL);
    ptap_tracepoints_close(tracepoints);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "\tfield:unsigned long args[6];\toffset:16;\tsize:48;\tsigned:0;\n",
        "\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:1;\n"
        "\tfield:__rel_loc u32[] near;\toffset:12;\tsize:4;\tsigned:0;\n",
        "\tfield:const char __attribute__((user)) * name;\toffset:8;\tsize:8;\tsigned:0;\n"
        "\tfield:__u8 address[sizeof(struct in6_addr) + 1];\toffset:16;\tsize:17;\tsigned:0;\n",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        struct made made = {0};
        make_tracing_data(&made, seeds[i]);
        fuzz_add_seed(made.bytes.items, made.bytes.count);
        made_free(&made);
    }
}
