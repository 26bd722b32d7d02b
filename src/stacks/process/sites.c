/* An address in a process, to the site that all stacks through that code share. */
#include "stacks/stacks.h"

static struct site *fail_trace(struct trace *trace, int result)
{
    trace->failure = result;
    return NULL;
}

static struct site *add_site(struct ptap_stacks *stacks, struct module *module, uint64_t offset)
{
    const struct site site = {.offset = offset, .module = module};
    const size_t memory = map_memory(&module->sites);
    if (stacks->sites.count == LIMIT_FRAMES)
        return fail_trace(&stacks->trace, -E2BIG);
    if (!array_reserve(&stacks->sites, stacks->sites.count + 1) ||
        !ptap_map_put(&module->sites, offset, stacks->sites.count + 1))
        return fail_trace(&stacks->trace, -ENOMEM);
    stacks->sites.map_memory += map_memory(&module->sites) - memory;
    module->pid = stacks->trace.process->pid;
    stacks->sites.items[stacks->sites.count] = site;
    return &stacks->sites.items[stacks->sites.count++];
}

static inline bool make_ready(struct ptap_stacks *stacks, struct module *module)
{
    const struct trace *trace = &stacks->trace;
    if (likely(module->is_ready))
        return true;
    module->is_precompiled =
        ptap_runtime_precompiled(trace->process->runtime.kind, module->view.path);
    return ptap_module_make_ready(stacks, module, trace->process->pid, trace->record) == 0;
}

static inline struct site *site_at(struct ptap_stacks *stacks, struct module *module,
                                   uint64_t offset)
{
    if (!make_ready(stacks, module))
        return fail_trace(&stacks->trace, -ENOMEM);
    const uint64_t known = map_get(&module->sites, offset);
    return likely(known) ? &stacks->sites.items[known - 1] : add_site(stacks, module, offset);
}

/* Other code may be at the address later, so the site is named now. `function` may be NULL. */
static struct site *passing_site(struct ptap_stacks *stacks, struct module *module,
                                 uint64_t address, const struct range *function, const char *name)
{
    const uint64_t symbol_offset = function ? range_offset(function, address) : 0;
    struct site *site = site_at(stacks, module, address);
    if (site && site->frame &&
        (site->frame->symbol != name || site->frame->symbol_offset != symbol_offset))
        site = add_site(stacks, module, address);
    if (!site || site->frame)
        return site;
    site->frame = ptap_frame_of_passing_code(stacks, site, name, symbol_offset);
    const bool wants_line = stacks->wants_lines && name && module->view.kind == PTAP_MODULE_JIT;
    return site->frame && (!wants_line || ptap_jit_add_line(stacks, site->frame) == 0)
               ? site
               : fail_trace(&stacks->trace, -ENOMEM);
}

static struct site *unknown_site(struct ptap_stacks *stacks, uint64_t address)
{
    return stacks->trace.wants_frames ? site_at(stacks, stacks->unknown, address) : NULL;
}

static struct site *kept_jit_site(struct ptap_stacks *stacks, uint64_t address,
                                  const struct range *kept)
{
    struct process *process = stacks->trace.process;
    if (!process->jit_module && !(process->jit_module = ptap_module_of_jit(stacks, process->pid)))
        return fail_trace(&stacks->trace, -ENOMEM);
    return passing_site(stacks, process->jit_module, address, kept,
                        ((const struct kept_jit_code *)kept->value)->symbol);
}

static bool read_jit(struct ptap_stacks *stacks)
{
    struct trace *trace = &stacks->trace;
    if (ptap_jit_advance(stacks, trace->process, trace->record) == 0)
        return true;
    trace->failure = -ENOMEM;
    return false;
}

static struct site *jit_site(struct ptap_stacks *stacks, uint64_t address)
{
    struct trace *trace = &stacks->trace;
    const struct range *code = ranges_find(&trace->process->kept_code, address);
    if (code && trace->wants_frames)
        return kept_jit_site(stacks, address, code);
    if ((!trace->wants_frames && !stacks->keeper.is_on) || !read_jit(stacks) ||
        !trace->wants_frames)
        return NULL;
    struct jit *jit = trace->process->jit;
    code = ranges_find(&jit->code, address);
    return passing_site(stacks, jit->module, address, code, code ? code->value : NULL);
}

/* A runtime may map its code from a file of its own format, or from one that is only in memory. */
static bool is_jit_code(struct ptap_stacks *stacks, struct module *module, uint64_t address)
{
    if (module == stacks->anonymous)
        return true;
    if (!make_ready(stacks, module) || module->binary_key || module->kept.is_known)
        return false;
    return module->may_be_jit || (module->is_not_elf && read_jit(stacks) &&
                                  ptap_jit_name_at(stacks->trace.process, address));
}

static struct site *user_site(struct ptap_stacks *stacks, uint64_t address)
{
    const struct range *mapping = ranges_find(&stacks->trace.process->mappings, address);
    if (unlikely(!mapping))
        return unknown_site(stacks, address);
    struct module *module = mapping->value;
    if (unlikely(!module->binary_key) && is_jit_code(stacks, module, address))
        return jit_site(stacks, address);
    return site_at(stacks, module, range_offset(mapping, address));
}

void ptap_trace_name_by_map(struct ptap_stacks *stacks)
{
    struct trace *trace = &stacks->trace;
    struct process *process = trace->process;
    if (!process->jit && process->mappings.root && (trace->wants_frames || stacks->keeper.is_on) &&
        ptap_jit_has_map(stacks, process, trace->record->time))
        read_jit(stacks);
    if (likely(!process->jit && !process->kept_code.root) || !trace->wants_frames)
        return;
    for (size_t i = trace->view.kernel_count; i < trace->view.count && !trace->failure; i++) {
        struct site *site = &stacks->sites.items[trace->frames[i]];
        if (site->module->view.kind != PTAP_MODULE_USER || (site->frame && site->frame->symbol) ||
            !ptap_jit_name_at(process, trace_place(trace, i)))
            continue;
        if (!site->frame && ptap_site_name(stacks, site) < 0)
            trace->failure = -ENOMEM;
        else if (!site->frame->symbol && (site = jit_site(stacks, trace_place(trace, i))))
            trace->frames[i] = (uint32_t)(site - stacks->sites.items);
    }
}

static struct site *kernel_site(struct ptap_stacks *stacks, uint64_t address)
{
    struct kernel *kernel = &stacks->kernel;
    const struct range *program = ranges_find(&kernel->programs, address);
    if (program) {
        struct module *module = ptap_module_named(stacks, "[bpf]", PTAP_MODULE_KERNEL);
        return module ? passing_site(stacks, module, address, program, program->value)
                      : fail_trace(&stacks->trace, -ENOMEM);
    }
    if (stacks->trace.wants_frames && !kernel->module->kept.is_known &&
        ptap_kernel_prepare(stacks) < 0)
        return fail_trace(&stacks->trace, -ENOMEM);
    const struct range *mapping = ranges_find(&kernel->mappings, address);
    return site_at(stacks, mapping ? mapping->value : kernel->module, address);
}

struct site *ptap_trace_add(struct ptap_stacks *stacks, enum context context, uint64_t address,
                            bool is_exact)
{
    struct trace *trace = &stacks->trace;
    if (unlikely(trace->view.count == LIMIT_STACK_DEPTH))
        return NULL;
    /* A call that never returns may be the last instruction of its function. */
    const uint64_t place = address - (!is_exact && address > 0);
    struct site *site = context == CONTEXT_USER     ? user_site(stacks, place)
                        : context == CONTEXT_KERNEL ? kernel_site(stacks, place)
                                                    : unknown_site(stacks, place);
    const size_t index = trace->view.count++;
    trace->frames[index] = site ? (uint32_t)(site - stacks->sites.items) : NO_SITE;
    trace->addresses[index] = address;
    trace->is_exact[index] = is_exact;
    trace->view.kernel_count += context != CONTEXT_USER && trace->view.kernel_count == index;
    return site;
}

const struct rule *ptap_site_rule(struct ptap_stacks *stacks, struct site *site)
{
    struct binary *binary =
        unlikely(site->rule.kind == RULE_UNKNOWN) ? ptap_module_binary(stacks, site->module) : NULL;
    if (binary && ptap_rule_find(stacks, binary, site->offset, &site->rule) < 0)
        fail_trace(&stacks->trace, -ENOMEM);
    return &site->rule;
}

void ptap_site_check_planted(struct ptap_stacks *stacks, struct site *site)
{
    struct binary *binary = ptap_module_binary(stacks, site->module);
    site->rule.ends_row = !binary;
    if (!binary || site->rule.arrival != ARRIVAL_UNKNOWN)
        return;
    site->rule.arrival = (uint8_t)ptap_arrival_find_planted(binary, site->offset);
    if (ptap_binary_report(stacks, binary) < 0)
        fail_trace(&stacks->trace, -ENOMEM);
}

void ptap_sites_forget(struct ptap_stacks *stacks)
{
    for (size_t i = 0; i < stacks->modules.listed.count; i++)
        ptap_map_free(&stacks->modules.listed.items[i]->sites);
    stacks->sites.count = stacks->sites.map_memory = 0;
    stacks->sites.are_known_outside = false;
    stacks->sites.epoch++;
    ptap_arena_free(&stacks->sites.frames);
    memset(stacks->shortcuts, 0, sizeof stacks->shortcuts);
}
