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
    stacks->sites.items[stacks->sites.count] = site;
    return &stacks->sites.items[stacks->sites.count++];
}

static inline struct site *site_at(struct ptap_stacks *stacks, struct module *module,
                                   uint64_t offset)
{
    if (unlikely(!module->is_ready) &&
        ptap_module_make_ready(stacks, module, stacks->trace.process->pid) < 0)
        return fail_trace(&stacks->trace, -ENOMEM);
    const uint64_t known = map_get(&module->sites, offset);
    return likely(known) ? &stacks->sites.items[known - 1] : add_site(stacks, module, offset);
}

/* Other code may be at the address later, so the site is named now, by `function` or NULL. */
static struct site *passing_site(struct ptap_stacks *stacks, struct module *module,
                                 uint64_t address, const struct range *function)
{
    const char *name = function ? function->value : NULL;
    const uint64_t symbol_offset = function ? range_offset(function, address) : 0;
    struct site *site = site_at(stacks, module, address);
    if (site && site->frame &&
        (site->frame->symbol != name || site->frame->symbol_offset != symbol_offset))
        site = add_site(stacks, module, address);
    if (!site || site->frame)
        return site;
    struct ptap_frame *frame = ptap_arena_allocate(&stacks->store, sizeof *frame);
    if (!frame)
        return fail_trace(&stacks->trace, -ENOMEM);
    *frame = (struct ptap_frame){.module = &module->view,
                                 .function = name,
                                 .symbol = name,
                                 .offset = address,
                                 .symbol_offset = symbol_offset,
                                 .function_id = name ? function_id_of_name(name, 0) : 0};
    /* A runtime's own names may hold an @, which is no version. */
    if (name && name[0] == '_' && ptap_frame_demangle(stacks, frame) < 0)
        return fail_trace(&stacks->trace, -ENOMEM);
    site->frame = frame;
    return site;
}

static struct site *unknown_site(struct ptap_stacks *stacks, uint64_t address)
{
    return stacks->trace.wants_frames ? site_at(stacks, stacks->unknown, address) : NULL;
}

static struct site *jit_site(struct ptap_stacks *stacks, uint64_t address)
{
    struct trace *trace = &stacks->trace;
    if (!trace->wants_frames)
        return NULL;
    if (ptap_jit_advance(stacks, trace->process, trace->record) < 0)
        return fail_trace(trace, -ENOMEM);
    struct jit *jit = trace->process->jit;
    return passing_site(stacks, jit->module, address, ranges_find(&jit->code, address));
}

static struct site *user_site(struct ptap_stacks *stacks, uint64_t address)
{
    const struct range *mapping = ranges_find(&stacks->trace.process->mappings, address);
    if (unlikely(!mapping))
        return unknown_site(stacks, address);
    if (unlikely(mapping->value == stacks->anonymous))
        return jit_site(stacks, address);
    return site_at(stacks, mapping->value, range_offset(mapping, address));
}

static struct site *kernel_site(struct ptap_stacks *stacks, uint64_t address)
{
    struct kernel *kernel = &stacks->kernel;
    const struct range *program = ranges_find(&kernel->programs, address);
    if (program) {
        struct module *module = ptap_module_named(stacks, "[bpf]", PTAP_MODULE_KERNEL);
        return module ? passing_site(stacks, module, address, program)
                      : fail_trace(&stacks->trace, -ENOMEM);
    }
    if (stacks->trace.wants_frames && ptap_kernel_prepare(stacks) < 0)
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

void ptap_sites_forget(struct ptap_stacks *stacks)
{
    for (size_t i = 0; i < stacks->modules.listed.count; i++)
        ptap_map_free(&stacks->modules.listed.items[i]->sites);
    stacks->sites.count = stacks->sites.map_memory = 0;
    stacks->sites.are_known_outside = false;
    stacks->sites.epoch++;
    memset(stacks->shortcuts, 0, sizeof stacks->shortcuts);
}
