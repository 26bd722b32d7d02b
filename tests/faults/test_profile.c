#include "faults/faults.h"
#include "faults/recording.h"
#include "support/test.h"
#include "support/work.h"

#include <perftap/profile.h>
#include <perftap/recorder.h>

static int make_recording(void **state)
{
    require(enter_temporary_folder(state) == 0);
    assert_ok(write_recording("recording", 0, &error));
    return 0;
}

static int record(struct ptap_command *command, struct ptap_error *problem)
{
    const struct ptap_target target = {
        .size = sizeof target, .scope = PTAP_SCOPE_TREE, .command = command};
    const struct ptap_sampler_options sampler = {.size = sizeof sampler,
                                                 .sample_period = 1,
                                                 .sample_stack_user = 4096,
                                                 .ring_size = 256 << 10,
                                                 .target = &target};
    const struct ptap_recorder_options options = {
        .size = sizeof options, .events = "page-faults:u", .sampler = &sampler};
    struct ptap_recorder *recorder;
    int result, status;
    TRY(ptap_recorder_open(&recorder, "written", &options, problem));
    TRY(ptap_command_start(command, problem));
    TRY(ptap_recorder_start(recorder, problem));
    TRY(ptap_command_wait(command, &status, -1, problem));
    TRY(ptap_recorder_finish(recorder, problem));
    faults_end();
    const struct ptap_recording_totals *totals = ptap_recorder_totals(recorder);
    verify(totals->samples > 0);
    verify(count_samples("written", NULL, problem) == (int)totals->samples);
done:
    ptap_recorder_close(recorder);
    return result;
}

static int record_a_command(struct ptap_error *problem)
{
#ifdef __SANITIZE_ADDRESS__
    skip_because("AddressSanitizer aborts if an allocation fails while it starts a thread");
#endif
    struct ptap_command *command;
    int result;
    TRY(ptap_command_open(&command, (char *const *)(const char *[]){"true", NULL}, problem));
    TRY(record(command, problem));
done:
    ptap_command_close(command);
    return result;
}

/* What a profile came to. */
struct outcome {
    size_t size, notes_size;
    char bytes[1 << 20];
};

static void take_outcome(struct outcome *outcome, const struct ptap_profile *profile, FILE *file)
{
    rewind(file);
    outcome->size = fread(outcome->bytes, 1, sizeof outcome->bytes, file);
    outcome->notes_size = 0;
    for (size_t i = 0; ptap_profile_note(profile, i); i++)
        outcome->notes_size += strlen(ptap_profile_note(profile, i)->message);
}

/* The output is that of the first run, which had no fault, or else a further note says why not. */
static int write_as(enum ptap_profile_format format, const struct ptap_profile_options *options,
                    struct ptap_error *problem)
{
    static struct outcome first, this;
    struct ptap_profile *profile = NULL;
    FILE *file = fopen("output", "w+e");
    int result;
    TRY(explained(file ? 0 : -errno, problem));
    TRY(ptap_profile_open(&profile, "recording", options, problem));
    TRY(ptap_profile_write(profile, format, file, NULL, problem));
    const bool is_first = !faults_end();
    take_outcome(is_first ? &first : &this, profile, file);
    verify(first.size > 0);
    const bool same = this.size == first.size && memcmp(this.bytes, first.bytes, first.size) == 0;
    const bool noted = this.notes_size != first.notes_size;
    verify(is_first || same || noted);
done:
    ptap_profile_close(profile);
    if (file)
        fclose(file);
    return result;
}

static int unwind_and_name_frames(struct ptap_error *problem)
{
    return write_as(PTAP_PROFILE_FOLDED, NULL, problem);
}

static int find_lines_and_inlined_functions(struct ptap_error *problem)
{
    const struct ptap_profile_options options = {
        .size = sizeof options, .flags = PTAP_PROFILE_INLINES, .detail = PTAP_BY_LINE};
    return write_as(PTAP_PROFILE_FOLDED, &options, problem);
}

/* Reading binaries is the same for each format, and is most of the work. */
static const struct ptap_profile_options without_binaries = {
    .size = sizeof without_binaries,
    .stacks = &(const struct ptap_stacks_options){.size = sizeof(struct ptap_stacks_options),
                                                  .sysroot = "."},
};

#define WRITE(name, format) \
    static int name(struct ptap_error *problem) \
    { \
        return write_as(format, &without_binaries, problem); \
    }
WRITE(draw_a_flame_graph, PTAP_PROFILE_FLAMEGRAPH)
WRITE(write_a_page, PTAP_PROFILE_PAGE)
WRITE(export_for_firefox, PTAP_PROFILE_FIREFOX)
WRITE(write_a_report, PTAP_PROFILE_REPORT)
WRITE(export_folded_stacks, PTAP_PROFILE_FOLDED)
WRITE(export_pprof, PTAP_PROFILE_PPROF)
WRITE(export_trace_events, PTAP_PROFILE_TRACE_EVENTS)
WRITE(export_csv, PTAP_PROFILE_CSV)
WRITE(export_a_script, PTAP_PROFILE_SCRIPT)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SURVIVES(record_a_command),
        SURVIVES(unwind_and_name_frames),
        SURVIVES(find_lines_and_inlined_functions),
        SURVIVES(draw_a_flame_graph),
        SURVIVES(write_a_page),
        SURVIVES(export_for_firefox),
        SURVIVES(write_a_report),
        SURVIVES(export_folded_stacks),
        SURVIVES(export_pprof),
        SURVIVES(export_trace_events),
        SURVIVES(export_csv),
        SURVIVES(export_a_script),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("find_lines*"); /* It takes a minute, so `make stress` runs it. */
    return cmocka_run_group_tests(tests, make_recording, leave_temporary_folder);
}
