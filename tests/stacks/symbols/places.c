#include "stacks/symbols/places.h"

#include <stdio.h>

struct extent extent_of(const char *path, const char *symbol)
{
    char *rest;
    const char *line = shell(format("nm -S '%s' | grep ' [tTW] %s$'", path, symbol));
    const uint64_t start = strtoull(line, &rest, 16);
    return (struct extent){start, strtoull(rest, NULL, 16)};
}

void load_program(const char *name, uint32_t flags)
{
    reopen((struct ptap_stacks_options){.flags = flags});
    char *rest;
    const char *segment =
        shell(format("readelf -lW '%s' 2>/dev/null | awk '/LOAD.* E / { print $2, $3 }'", name));
    const uint64_t offset = strtoull(segment, &rest, 16);
    feed_mapping(PID, BASE + strtoull(rest, NULL, 16), MAPPING_SIZE, offset,
                 format("%s/%s", scene.folder, name));
}

const struct ptap_frame *frame_of(uint64_t address)
{
    name_at(PID, BASE + address);
    return frame_at(0);
}

const char *describe(uint64_t address)
{
    static char text[4096];
    FILE *stream = fmemopen(text, sizeof text, "w");
    require(stream);
    for (const struct ptap_frame *frame = frame_of(address); frame; frame = frame->inlined_in) {
        fputs(frame->function ? frame->function : "?", stream);
        if (frame->file)
            fprintf(stream, " %s:%u", basename(frame->file), frame->line);
        if (frame->inlined_in)
            fputs(" < ", stream);
    }
    fclose(stream);
    return text;
}

char *describe_all(struct extent extent)
{
    char *all, last[4096] = "";
    size_t size;
    FILE *stream = open_memstream(&all, &size);
    require(stream && extent.size > 0);
    for (uint64_t i = 0; i < extent.size; i++) {
        const char *text = describe(extent.start + i);
        if (strcmp(text, last) != 0)
            fprintf(stream, "%s\n", text);
        snprintf(last, sizeof last, "%s", text);
    }
    fclose(stream);
    return all;
}

void assert_described_alike(const char *name, const char *reference, const char *symbol,
                            const char *expected_part)
{
    const struct extent extent = extent_of(reference, symbol);
    load_program(reference, PTAP_STACKS_LINES | PTAP_STACKS_INLINES);
    char *expected = describe_all(extent);
    if (!strstr(expected, expected_part))
        fail_test("no %s in:\n%s", expected_part, expected);
    load_program(name, PTAP_STACKS_LINES | PTAP_STACKS_INLINES);
    char *found = describe_all(extent);
    assert_no_notes();
    assert_string_equal(found, expected);
    free(expected);
    free(found);
}
