#include "options/endings.h"
#include "options/options.h"
#include "print/message.h"

#include <string.h>
#include <strings.h>

static const char *const content_names[] = {
    [CONTENT_TEXT] = "plain text", [CONTENT_FOLDED] = "folded stacks",
    [CONTENT_JSON] = "JSON",       [CONTENT_CSV] = "CSV",
    [CONTENT_SVG] = "SVG",         [CONTENT_HTML] = "HTML",
    [CONTENT_PPROF] = "pprof",     [CONTENT_RECORDING] = "a perf.data recording",
};

#define ONLY(content) (1U << CONTENT_##content)
#define ANY_TEXT (ONLY(TEXT) | ONLY(FOLDED) | ONLY(JSON) | ONLY(CSV))

/* The first that matches counts. */
static const struct {
    const char *ending;
    unsigned contents;
    const char *remedy;
} promises[] = {
    {".svg", ONLY(SVG), "'perftap flamegraph' draws SVG"},
    {".html", ONLY(HTML), "'perftap view' makes a page"},
    {".htm", ONLY(HTML), "'perftap view' makes a page"},
    {".json", ONLY(JSON), "--json or 'perftap export' gives JSON"},
    {".jsonl", ONLY(JSON), "--json gives JSON"},
    {".csv", ONLY(CSV), "'perftap stat --csv' and 'perftap export --format csv' give CSV"},
    {".folded", ONLY(FOLDED), "'perftap export --format folded' gives folded stacks"},
    {".pb.gz", ONLY(PPROF), "'perftap export --format pprof' gives pprof"},
    {".pprof", ONLY(PPROF), "'perftap export --format pprof' gives pprof"},
    {".data", ONLY(RECORDING), "'perftap record' makes a recording"},
    {".txt", ANY_TEXT, "'perftap report' and 'perftap export' give text"},
    {".gz", ONLY(PPROF), "pipe it through gzip to compress it"},
    {".zst", 0, "pipe it through zstd to compress it"},
    {".xz", 0, "pipe it through xz to compress it"},
    {".png", 0, "perftap draws only SVG"},
    {".jpg", 0, "perftap draws only SVG"},
    {".pdf", 0, "perftap draws only SVG"},
};

enum content content_of(const char *format)
{
    static const struct {
        const char *format;
        enum content content;
    } formats[] = {
        {"flamegraph", CONTENT_SVG}, {"page", CONTENT_HTML},    {"folded", CONTENT_FOLDED},
        {"pprof", CONTENT_PPROF},    {"csv", CONTENT_CSV},      {"trace-events", CONTENT_JSON},
        {"functions", CONTENT_JSON}, {"firefox", CONTENT_JSON},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(format, formats[i].format) == 0)
            return formats[i].content;
    return CONTENT_TEXT;
}

bool has_ending(const char *output, const char *ending)
{
    return output && strlen(output) >= strlen(ending) &&
           strcasecmp(output + strlen(output) - strlen(ending), ending) == 0;
}

void check_ending(const char *output, enum content content)
{
    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        if (!has_ending(output, promises[i].ending))
            continue;
        if (!(promises[i].contents >> content & 1))
            say("warning: %s will hold %s, whatever its name says; %s", output,
                content_names[content], promises[i].remedy);
        return;
    }
}
