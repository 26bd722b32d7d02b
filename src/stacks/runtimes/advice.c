/* Tells of the runtimes whose functions are missing from a profile, and what would bring them. */
#include "stacks/stacks.h"

enum { ONE_IN = 50 }; /* A smaller share of the stacks is not worth a note. */

void ptap_runtime_count_stack(struct ptap_stacks *stacks)
{
    const struct trace *trace = &stacks->trace;
    struct process_runtime *runtime = &trace->process->runtime;
    struct runtime_tally *tally = &stacks->processes.runtimes;
    const bool has_precompiled = ptap_runtime_kind(runtime->kind)->precompiled;
    bool is_in_runtime = false;
    for (size_t i = trace->view.kernel_count;
         i < trace->view.count && (has_precompiled || !is_in_runtime); i++) {
        const uint32_t frame = trace->frames[i];
        const struct module *module = frame == NO_SITE ? NULL : stacks->sites.items[frame].module;
        is_in_runtime |= !module || module->runtime || module->is_precompiled ||
                         module->view.kind == PTAP_MODULE_JIT;
        if (module && module->is_precompiled) {
            tally->in_precompiled[runtime->kind]++;
            break;
        }
    }
    runtime->stacks += is_in_runtime;
    if (runtime->kind == RUNTIME_JAVA) {
        tally->in_java++;
        tally->cut_in_java += trace->view.end == PTAP_STACK_CUT_JIT;
    }
}

/* Names that came after the last sample are in the module alone. */
static bool is_described(const struct process *process)
{
    const struct jit *jit = process->jit;
    return process->kept_code.root ||
           (jit && (jit->log.loads.count > 0 || (jit->module && jit->module->kept.named.root)));
}

static void add_process(struct runtime_tally *tally, const struct process *process)
{
    if (!is_described(process))
        tally->undescribed[process->runtime.kind] += process->runtime.stacks;
}

void ptap_runtime_leave(struct runtime_tally *tally, struct process *process)
{
    add_process(tally, process);
    ptap_jvm_asking_free(process->runtime.jvm);
    process->runtime = (struct process_runtime){0};
}

static void tell_of_missing_names(struct ptap_error *note, enum runtime runtime)
{
    const struct runtime_kind *kind = ptap_runtime_kind(runtime);
    const char *quote = kind->is_list ? "'" : "";
    if (kind->variable)
        ptap_error_set(note, 0, PTAP_REASON_UNDESCRIBED_CODE, 0,
                       "%s did not describe its code, so the program's own functions are missing; "
                       "it does if it starts with %s=%s%s%s",
                       kind->name, kind->variable, quote, kind->value, quote);
    else if (runtime == RUNTIME_OLD_PYTHON)
        ptap_error_set(note, 0, PTAP_REASON_NO_SYMBOLS, 0,
                       "%s cannot describe its code, so the stacks have the interpreter's C "
                       "functions and none of the program's own; those take a later Python",
                       kind->name);
    else
        ptap_error_set(note, 0, PTAP_REASON_NO_SYMBOLS, 0,
                       "%s wrote no perf map, so the program's own functions are missing",
                       kind->name);
}

static void tell_of_precompiled_code(struct ptap_error *note, enum runtime runtime)
{
    const struct runtime_kind *kind = ptap_runtime_kind(runtime);
    ptap_error_set(note, 0, PTAP_REASON_NO_SYMBOLS, 0,
                   "%s does not name the code that it compiled beforehand, so those frames are "
                   "offsets; with %s it compiles and names that code too, and starts more slowly",
                   kind->name, kind->without_precompiled);
}

int ptap_runtimes_advise(const struct ptap_stacks *stacks, struct notes *notes,
                         struct ptap_error *error)
{
    struct runtime_tally tally = stacks->processes.runtimes;
    const struct map *processes = &stacks->processes.by_pid;
    for (size_t i = 0; i < processes->capacity; i++)
        if (processes->slots[i].value)
            add_process(&tally, (const void *)(uintptr_t)processes->slots[i].value);
    struct ptap_error note;
    int count = 0;
    for (enum runtime runtime = RUNTIME_NONE + 1; runtime < RUNTIME_COUNT; runtime++) {
        if (tally.undescribed[runtime] * ONE_IN > tally.stacks)
            tell_of_missing_names(&note, runtime);
        else if (tally.in_precompiled[runtime] * ONE_IN > tally.stacks)
            tell_of_precompiled_code(&note, runtime);
        else
            continue;
        if (ptap_notes_add(notes, &note, error) < 0)
            return -ENOMEM;
        count++;
    }
    /* With frame pointers, only a few of a JVM's stubs cut a stack. */
    if (tally.cut_in_java * ONE_IN <= tally.stacks || tally.cut_in_java * 10 <= tally.in_java ||
        tally.undescribed[RUNTIME_JAVA] * ONE_IN > tally.stacks)
        return count;
    ptap_error_set(&note, 0, PTAP_REASON_NO_SYMBOLS, 0,
                   "Java's compiled methods lack their callers; start the JVM with "
                   "-XX:+PreserveFramePointer, which cannot be turned on while it runs");
    return ptap_notes_add(notes, &note, error) < 0 ? -ENOMEM : count;
}
