#include "commands/commands.h"
#include "options/endings.h"
#include "options/sampling.h"
#include "options/units.h"
#include "print/message.h"
#include "print/output.h"
#include "print/stack_names.h"
#include "print/tracepoint.h"
#include "run/exec_watch.h"
#include "run/run.h"

#include <errno.h>
#include <signal.h>

enum {
    /* Records below the wake-up mark are looked for this often, so that output keeps up. */
    LOOK_EVERY_MS = 100,
    /* So that a flood of records cannot keep us from seeing that the run is over. */
    RECORDS_AT_ONCE = 4096,
    DEFAULT_RING_SIZE = 4 << 20,
};

struct tracing {
    struct target_settings target;
    struct ptap_sampler_options options;
    const char *output;
    uint64_t duration;
    bool json, callchain, overwrite;

    struct target_run run;
    struct ptap_sampler *sampler;
    struct exec_watch watch;
    struct ptap_tracepoints *tracepoints; /* NULL in a build without libperftap-profile. */
    struct stack_names *names;            /* Likewise, and without callchains. */
    struct record_printer printer;
    int status;
};

static const struct syntax syntax = {
    "trace",
    OPERANDS_COMMAND,
    "[OPTIONS] [-- COMMAND]",
    "Prints each sample and other record as it happens, decoded and in time order,\n"
    "and at the end how many were delivered and lost. The default event is cycles,\n"
    "or else cpu-clock.\n",
    "  perftap trace -e page-faults -c 1 --fields ip,addr -- ls\n"
    "  perftap trace -e syscalls:sys_enter_openat --json -o opens.json -- make\n"
    "  perftap trace -e mem:0x404028/8:w -p 1234 --duration 10\n"
    "  perftap trace -F 99 -g --side-band tasks,mmap --overwrite -- ./server\n",
};

#define IN(member) offsetof(struct tracing, member)

static const struct option_row callchain_rows[] = {
    {"callchain", 'g', NULL, parse_flag, IN(callchain),
     "Add the callchain, by frame pointers, with its functions' names"},
    {NULL},
};

static const struct option_row rows[] = {
    {"overwrite", 0, NULL, parse_flag, IN(overwrite),
     "Keep only the newest records, and print them at the end and at each SIGUSR2"},
    {"duration", 0, "SECONDS", parse_seconds, IN(duration), "Stop after so long"},
    {"json", 0, NULL, parse_flag, IN(json), "Print a JSON object a record, and a SUMMARY last"},
    {"output", 'o', "FILE", parse_text, IN(output), "Write to FILE, not to standard output"},
    {NULL},
};

static volatile sig_atomic_t snapshot_wanted;

static void want_snapshot(int signal_number)
{
    (void)signal_number;
    snapshot_wanted = true;
}

/* Without --fields, an event also gets those that say what it saw. */
static void add_own_fields(struct ptap_events *events)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++) {
        const struct perf_event_attr *attr = spec->attr;
        const bool software = attr->type == PERF_TYPE_SOFTWARE;
        uint64_t fields = attr->sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
        if (attr->type == PERF_TYPE_TRACEPOINT ||
            (software && attr->config == PERF_COUNT_SW_BPF_OUTPUT))
            fields |= PERF_SAMPLE_RAW;
        if (attr->type == PERF_TYPE_BREAKPOINT ||
            (software && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                          attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                          attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ)))
            fields |= PERF_SAMPLE_ADDR;
        ptap_events_set(events, i, PTAP_ATTR_SAMPLE_TYPE, fields, NULL);
    }
}

/* As with the term `overwrite`. Such a ring gives nothing but in snapshots. */
static bool writes_backward(const struct ptap_events *events)
{
    const struct ptap_event_spec *spec;
    for (size_t i = 0; (spec = ptap_events_at(events, i)); i++)
        if (spec->attr->write_backward)
            return true;
    return false;
}

static int open_sampler(struct tracing *trace)
{
    struct ptap_error error;
    struct ptap_events **events = &trace->target.events.list;
    struct ptap_sampler_options *options = &trace->options;
    options->allow = PTAP_ALLOW_USER_ONLY | PTAP_ALLOW_CPU_CLOCK | PTAP_ALLOW_LOWER_RATE |
                     PTAP_ALLOW_UNSUPPORTED;
    if (!*events && ptap_events_open(events, "cycles", &error) < 0)
        return report_error(&error);
    if (!options->sample_type)
        add_own_fields(*events);
    trace->overwrite |= writes_backward(*events);
    const bool sized_by_us = options->ring_size == 0 && !trace->overwrite;
    if (sized_by_us) {
        options->ring_size = DEFAULT_RING_SIZE;
        options->allow |= PTAP_ALLOW_SMALLER_RING;
    }
    /* Names depend on the process and the moment. */
    if (trace->callchain)
        options->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    options->flags |= trace->overwrite ? PTAP_SAMPLER_OVERWRITE : 0;
    options->events = *events;
    options->target = &trace->run.target;

    if (ptap_sampler_open(&trace->sampler, NULL, options, &error) < 0)
        return report_error(&error);
    const struct ptap_error *note;
    for (size_t i = 0; (note = ptap_sampler_note(trace->sampler, i)); i++)
        say_target_note(note);
#if PERFTAP_PROFILE
    if (ptap_tracepoints_open(&trace->tracepoints, ptap_sampler_events(trace->sampler), &error) < 0)
        say("tracepoints are shown without their fields: %s", error.message);
    trace->names = trace->callchain ? open_stack_names(options) : NULL;
#endif
    exec_watch_open(&trace->watch, &trace->run.target,
                    trace->overwrite ? -1 : ptap_sampler_fd(trace->sampler));
    if (!trace->run.target.command && ptap_sampler_start(trace->sampler) < 0)
        return failure("cannot start the events");
    return 0;
}

static bool can_go_on(const struct tracing *trace)
{
    return trace->status == 0 && !ferror(trace->printer.stream);
}

static void print_record(struct tracing *trace, const struct ptap_record *record)
{
    const struct ptap_event_spec *spec =
        ptap_events_at(ptap_sampler_events(trace->sampler), record->event);
    const char *event = spec && record->type == PERF_RECORD_SAMPLE ? spec->name : NULL;
#if PERFTAP_PROFILE
    begin_named_record(&trace->printer, trace->names, record, event);
    if (trace->tracepoints)
        print_tracepoint(&trace->printer, trace->tracepoints, record);
#else
    begin_record(&trace->printer, record, event);
#endif
    end_record(&trace->printer);
}

/* Returns whether more records may be ready. */
static bool print_some(struct tracing *trace)
{
    for (size_t i = 0; i < RECORDS_AT_ONCE; i++) {
        const struct ptap_record *record;
        struct ptap_error error;
        const int result = ptap_sampler_next(trace->sampler, &record, 0, &error);
        if (result == 0 || result == -EAGAIN)
            return false;
        if (result == -EBADMSG) {
            say("%s", error.message);
        } else if (result < 0) {
            trace->status = report_error(&error);
            return false;
        } else {
            print_record(trace, record);
        }
    }
    return can_go_on(trace);
}

static void print_all(struct tracing *trace)
{
    struct ptap_error error;
    if (trace->overwrite && ptap_sampler_snapshot(trace->sampler, &error) < 0)
        trace->status = report_error(&error);
#if PERFTAP_PROFILE
    if (trace->overwrite)
        rewind_mappings(trace->names);
#endif
    while (can_go_on(trace) && print_some(trace))
        ;
}

static void follow(struct tracing *trace)
{
    const uint64_t start = now_ns();
    run_limit(trace->duration);
    for (bool going = true; going && can_go_on(trace);) {
#if PERFTAP_PROFILE
        follow_mappings(trace->names);
#endif
        exec_watch_drain(&trace->watch);
        if (snapshot_wanted) {
            snapshot_wanted = false;
            print_all(trace);
        }
        const bool busy = !trace->overwrite && print_some(trace);
        if (!busy)
            fflush(trace->printer.stream);
        const uint64_t elapsed = now_ns() - start;
        if (trace->duration && elapsed >= trace->duration)
            break;
        const uint64_t left_ms = (trace->duration - elapsed) / NS_PER_MS + 1;
        going = busy ? run_goes_on(&trace->run)
                     : run_wait(&trace->run, trace->watch.fd,
                                left_ms < LOOK_EVERY_MS ? (int)left_ms : LOOK_EVERY_MS);
    }
    ptap_sampler_stop(trace->sampler);
    print_all(trace);
}

static void put_totals(struct json *json, const struct ptap_sampling_totals *totals)
{
    json_unsigned(json, "samples", totals->samples);
    json_figure(json, "lost", totals->lost);
    json_figure(json, "skipped_ticks", totals->skipped_ticks);
    json_figure(json, "count", totals->count);
    json_unsigned(json, "lost_samples", totals->lost_samples);
    json_unsigned(json, "throttles", totals->throttles);
    json_figure(json, "throttled_time", totals->throttled_time);
}

static void put_summary(struct tracing *trace, const struct ptap_sampling_totals *totals)
{
    struct json *json = trace->printer.json;
    json_begin_object(json, NULL);
    json_string(json, "type", "SUMMARY");
    put_totals(json, totals);
    json_figure(json, "lost_side_band", totals->lost_side_band);
    json_unsigned(json, "out_of_order", totals->out_of_order);
    json_begin_list(json, "events");
    const struct ptap_events *events = ptap_sampler_events(trace->sampler);
    for (size_t i = 0; i < ptap_events_count(trace->target.events.list); i++) {
        if (ptap_sampler_totals(trace->sampler, i, &totals, NULL) < 0)
            continue;
        json_begin_object(json, NULL);
        json_string(json, "name", ptap_events_at(events, i)->name);
        put_totals(json, totals);
        json_end_object(json);
    }
    json_end_list(json);
    json_end_object(json);
}

static void say_summary(const struct tracing *trace, const struct ptap_sampling_totals *totals)
{
    char samples[NUMBER_ROOM + sizeof " samples"];
    snprintf(samples, sizeof samples, "%s sample%s", GROUPED(totals->samples),
             totals->samples == 1 ? "" : "s");
    if (trace->overwrite)
        say("%s, the newest that the rings held", samples);
    else if (totals->lost == PTAP_UNKNOWN)
        say("%s; how many were lost is unknown, and LOST records tell of %s", samples,
            GROUPED(totals->lost_in_rings));
    else if (totals->lost > 0 && totals->skipped_ticks == totals->lost)
        say("%s; the kernel's timer could not keep this rate and skipped %s ticks; take fewer "
            "samples",
            samples, GROUPED(totals->lost));
    else if (totals->lost > 0)
        say("%s, %s lost (%.1f%%); try a larger --ring-size, or fewer samples", samples,
            GROUPED(totals->lost),
            100.0 * (double)totals->lost / (double)(totals->samples + totals->lost));
    else if (!trace->json)
        say("%s, none lost", samples);
    if (totals->lost_side_band > 0 && totals->lost_side_band != PTAP_UNKNOWN)
        say("%s side-band records were lost, so threads or mappings may be missing",
            GROUPED(totals->lost_side_band));
    else if (trace->options.side_band && !trace->overwrite &&
             totals->lost_side_band == PTAP_UNKNOWN && totals->lost_in_rings > 0)
        say("side-band records may be among the lost, so threads or mappings may be missing");
    if (totals->lost_samples > 0)
        say("the hardware dropped %s samples", GROUPED(totals->lost_samples));
    if (totals->throttles > 0)
        say("the kernel throttled sampling %s time%s, for %s ms in all; try a lower rate",
            GROUPED(totals->throttles), totals->throttles == 1 ? "" : "s",
            GROUPED(totals->throttled_time / NS_PER_MS));
}

static int summarize(struct tracing *trace)
{
    const struct ptap_sampling_totals *totals;
    struct ptap_error error;
    if (ptap_sampler_totals(trace->sampler, PTAP_ALL_EVENTS, &totals, &error) < 0)
        return report_error(&error);
    fflush(trace->printer.stream);
    say_summary(trace, totals);
    exec_watch_tell(&trace->watch);
    if (trace->json)
        put_summary(trace, totals);
    return 0;
}

static int trace_to_output(struct tracing *trace)
{
    FILE *stream = trace->printer.stream = open_output(trace->output, stdout);
    if (!stream)
        return failure_status();
    trace->printer.json = trace->json ? json_open(stream) : NULL;
    if (trace->overwrite)
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = want_snapshot, .sa_flags = SA_RESTART},
                  NULL);
    if ((trace->status = run_start(&trace->run)) == 0)
        follow(trace);
    if (can_go_on(trace))
        trace->status = summarize(trace);
    json_close(trace->printer.json);
    const int status = close_output(stream, trace->output);
    return trace->status ? trace->status : status;
}

int trace_command(int argc, char **argv)
{
    struct tracing trace = {.options = {.size = sizeof trace.options}};
    const struct option_group groups[] = {
        {"Events and target", target_rows, &trace.target},
        {"Sampling", rate_rows, &trace.options},
        {"Records", content_rows, &trace.options},
        {NULL, callchain_rows, &trace},
        {"Options", rows, &trace},
    };
    const struct arguments arguments = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv);
    check_sampling(&trace.options);
    spare_program(trace.output, arguments.command);
    check_ending(trace.output, trace.json ? CONTENT_JSON : CONTENT_TEXT);

    int status = run_prepare(&trace.run, &trace.target, arguments.command);
    if (status == 0 && (status = open_sampler(&trace)) == 0)
        status = trace_to_output(&trace);
#if PERFTAP_PROFILE
    close_stack_names(trace.names);
    ptap_tracepoints_close(trace.tracepoints);
#endif
    exec_watch_close(&trace.watch);
    ptap_sampler_close(trace.sampler);
    status = run_finish(&trace.run, status);
    free_target_settings(&trace.target);
    return status;
}
