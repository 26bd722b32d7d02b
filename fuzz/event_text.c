/*
 * Event text, on a machine whose sysfs and mount table are part of the input. The input is up to
 * one piece for the text and one for each file, with a NUL between them.
 */
#include "base/array.h"
#include "events/list.h"
#include "fuzz.h"
#include "support/fake.h"

#include <perftap/catalog.h>
#include <stdlib.h>

#define DEVICES "/sys/bus/event_source/devices"

static const struct file {
    const char *path, *usual;
} files[] = {
    {DEVICES "/cpu_core/format/event", "config:0-7,32-35"},
    {DEVICES "/cpu_core/events/loads", "event=0xcd,ldlat=?"},
    {DEVICES "/cpu_core/events/loads.scale", "0.5"},
    {DEVICES "/cpu_core/events/loads.unit", "MiB"},
    {DEVICES "/cpu_core/cpus", "0-3"},
    {DEVICES "/cpu_core/type", "4"},
    {DEVICES "/cpu_core/format/ldlat", "config1:0-63"},
    {DEVICES "/cpu_atom/cpus", "4,6"},
    {DEVICES "/cpu_atom/type", "10"},
    {DEVICES "/uncore_imc_0/type", "20"},
    {DEVICES "/uncore_imc_0/cpumask", "0"},
    {DEVICES "/uncore_imc_1/type", "21"},
    {DEVICES "/uprobe/type", "8"},
    {DEVICES "/kprobe/type", "6"},
    {DEVICES "/kprobe/format/retprobe", "config:0"},
    {"/proc/self/mounts", "none /tracing tracefs rw 0 0"},
    {"/tracing/events/sched/sched_switch/id", "316"},
    {"/tracing/events/sched/sched_wakeup/id", "318"},
};

static const char *const texts[] = {
    "{cycles,faults:k,r1a8}:uppD,L1-dcache-load-misses",
    "cpu_core/loads,ldlat=30,name='a b',period=64k/u,cs/branch_type=any+u/",
    "{imc/config=1/,cs},sched:*/filter=\"a==1\"/",
    "mem:0x1000/8:w:u,mem:64:x",
    "uprobe:/:main@0x10,kretprobe:do_exit+4",
    "ix86arch::INSTRUCTION_RETIRED:c=1:u",
};

static void remove_files(void)
{
    fake_reset(NULL);
}

/* Writing a file is slow, so only those that differ from the last input's are written. */
static void set_file(size_t index, const char *text)
{
    static char *contents[COUNT_OF(files)];
    if (contents[index] && strcmp(contents[index], text) == 0)
        return;
    free(contents[index]);
    contents[index] = strdup(text);
    fake_file(files[index].path, text);
    fake_folder(DEVICES);
    fake_folder("/tracing");
}

static void check_list(const struct ptap_events *events)
{
    size_t counters = 0;
    const struct ptap_event_spec *spec, *previous = NULL;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++, previous = spec) {
        const bool is_grouped_well =
            spec->leader == i || (previous && previous->leader == spec->leader);
        if (!is_grouped_well || !spec->name[0] || !(spec->scale > 0))
            abort();
        counters = MAX(counters, spec->counter + 1);
    }
    if (counters == 0 || counters > ptap_events_count(events))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool is_set_up;
    if (!is_set_up) {
        /* The same on any x86 machine, and with few names to compare each misspelling with. */
        setenv("LIBPFM_FORCE_PMU", "ix86arch", true);
        fake_folder("/sys/kernel/tracing");
        is_set_up = atexit(remove_files) == 0;
    }
    char *text = calloc(size + 1, 1);
    if (!text)
        return 0;
    memcpy(text, data, size);
    const char *piece = text;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        piece += piece < text + size ? strlen(piece) + 1 : 0;
        set_file(i, piece < text + size && *piece ? piece : files[i].usual);
    }

    struct ptap_events *events, *copy;
    struct ptap_error error;
    if (ptap_events_open(&events, text, &error) < 0) {
        if (error.offset > strlen(text) || !error.message[0])
            abort();
    } else if (ptap_events_take(&copy, NULL, events, &error) == 0) {
        check_list(copy);
        ptap_events_close(copy);
    }
    ptap_events_close(events);
    struct ptap_catalog *catalog;
    ptap_catalog_open(&catalog, "pmu", NULL);
    ptap_catalog_close(catalog);
    free(text);
    return 0;
}

void fuzz_make_seeds(void)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char seed[1024];
        char *end = stpcpy(seed, texts[i]);
        fuzz_add_seed(seed, (size_t)(end - seed));
        for (size_t file = 0; file < COUNT_OF(files); file++)
            end = stpcpy(end + 1, files[file].usual);
        fuzz_add_seed(seed, (size_t)(end - seed));
    }
}
