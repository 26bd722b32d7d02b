#include "stacks/unwind/blocked.h"
#include "stacks/stacks.h"

int ptap_unwind_blocked(struct ptap_stacks *stacks, const struct blocked_thread *thread,
                        const uint64_t **callchain, size_t *count, struct ptap_error *error)
{
    const struct arch *arch = stacks->arch;
    const bool unwinds = arch && thread->stack_size > 0;
    const unsigned sp = unwinds ? arch_perf_number(arch, arch->sp) : 0;
    const unsigned pc = unwinds ? arch->perf_pc : 0;
    const uint64_t values[] = {sp < pc ? thread->sp : thread->pc,
                               sp < pc ? thread->pc : thread->sp};
    const struct ptap_registers registers = {
        .abi = thread->sp > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32,
        .mask = UINT64_C(1) << sp | UINT64_C(1) << pc,
        .values = values,
    };
    const struct ptap_sample sample = {.ip = thread->pc,
                                       .stack = thread->stack,
                                       .stack_size = thread->stack_size,
                                       .regs_user = unwinds ? &registers : NULL};
    const struct ptap_record record = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .pid = thread->pid,
        .tid = thread->tid,
        .time = thread->time,
        .as.sample = &sample,
    };
    return ptap_stacks_callchain(stacks, &record, callchain, count, error);
}
