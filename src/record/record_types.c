#include "record/record_types.h"
#include "base/array.h"
#include "base/attr.h"

#define SIZE(body, member) sizeof(((struct ptap_##body *)0)->member)
#define AT(body, member) offsetof(struct ptap_##body, member)
#define PLACE(body, member) AT(body, member), SIZE(body, member)

/* clang-format off */
#define INTEGER(kind, body, member) {#member, kind, SIZE(body, member), PLACE(body, member)}
#define NUMBER(body, member) INTEGER(BODY_NUMBER, body, member)
#define HEX(body, member) INTEGER(BODY_HEX, body, member)
#define TASK_ID(body, member) INTEGER(BODY_TASK_ID, body, member)
#define LENGTH(body, member) INTEGER(BODY_LENGTH, body, member)
#define MISC(body, member, bit) {#member, BODY_MISC, 0, PLACE(body, member), .misc_bit = (bit)}
#define STRING(body, member) {#member, BODY_STRING, 0, AT(body, member)}
#define ITEMS(kind, body, member, length) {#member, kind, 0, AT(body, member), 0, PLACE(body, length)}
#define FIELDS(...) (const struct body_field[]){__VA_ARGS__, {0}}

#define TASK(body) TASK_ID(body, pid), TASK_ID(body, tid)
#define MAPPING TASK(mmap), HEX(mmap, addr), NUMBER(mmap, len), NUMBER(mmap, pgoff)
#define ACCESS NUMBER(mmap, prot), NUMBER(mmap, flags), STRING(mmap, filename)
#define DIRECTION MISC(switch, out, PERF_RECORD_MISC_SWITCH_OUT), \
                  MISC(switch, preempt, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)

enum { BUILD_ID_ROOM = 20, BPF_TAG_SIZE = 8 };

static const struct body_field task[] = {
    TASK_ID(task, pid), TASK_ID(task, ppid), TASK_ID(task, tid), TASK_ID(task, ptid),
    NUMBER(task, time), {0}};

static const struct body_field throttle[] = {
    NUMBER(throttle, time), NUMBER(throttle, id), NUMBER(throttle, stream_id), {0}};

static const struct body_field mmap2_with_build_id[] = {
    MAPPING,
    {"build_id_size", BODY_LENGTH, 1, PLACE(mmap, build_id_size)},
    {"padding", BODY_PADDING, 3},
    {"build_id", BODY_BYTES, BUILD_ID_ROOM, AT(mmap, build_id), 0, PLACE(mmap, build_id_size)},
    ACCESS, {0}};

static const struct {
    const char *name;
    const struct body_field *fields;
} kernel_types[] = {
    [PERF_RECORD_MMAP] = {"MMAP", FIELDS(MAPPING, STRING(mmap, filename))},
    [PERF_RECORD_LOST] = {"LOST", FIELDS(NUMBER(lost, id), NUMBER(lost, lost))},
    [PERF_RECORD_COMM] = {"COMM", FIELDS(
        TASK(comm), STRING(comm, comm), MISC(comm, exec, PERF_RECORD_MISC_COMM_EXEC))},
    [PERF_RECORD_EXIT] = {"EXIT", task},
    [PERF_RECORD_THROTTLE] = {"THROTTLE", throttle},
    [PERF_RECORD_UNTHROTTLE] = {"UNTHROTTLE", throttle},
    [PERF_RECORD_FORK] = {"FORK", task},
    [PERF_RECORD_READ] = {"READ", FIELDS(
        TASK(task_read), {"read", BODY_READ, 0, AT(task_read, values)})},
    [PERF_RECORD_SAMPLE] = {"SAMPLE", NULL},
    [PERF_RECORD_MMAP2] = {"MMAP2", FIELDS(
        MAPPING, NUMBER(mmap, maj), NUMBER(mmap, min), NUMBER(mmap, ino),
        NUMBER(mmap, ino_generation), ACCESS)},
    [PERF_RECORD_AUX] = {"AUX", FIELDS(
        NUMBER(aux, aux_offset), NUMBER(aux, aux_size), NUMBER(aux, flags))},
    [PERF_RECORD_ITRACE_START] = {"ITRACE_START", FIELDS(TASK(task))},
    [PERF_RECORD_LOST_SAMPLES] = {"LOST_SAMPLES", FIELDS(NUMBER(lost, lost))},
    [PERF_RECORD_SWITCH] = {"SWITCH", FIELDS(DIRECTION)},
    [PERF_RECORD_SWITCH_CPU_WIDE] = {"SWITCH_CPU_WIDE", FIELDS(
        DIRECTION, TASK_ID(switch, next_prev_pid), TASK_ID(switch, next_prev_tid))},
    [PERF_RECORD_NAMESPACES] = {"NAMESPACES", FIELDS(
        TASK(namespaces), LENGTH(namespaces, count), ITEMS(BODY_LINKS, namespaces, links, count))},
    [PERF_RECORD_KSYMBOL] = {"KSYMBOL", FIELDS(
        HEX(ksymbol, addr), NUMBER(ksymbol, len), NUMBER(ksymbol, ksym_type),
        NUMBER(ksymbol, flags), STRING(ksymbol, name))},
    [PERF_RECORD_BPF_EVENT] = {"BPF_EVENT", FIELDS(
        /* Plain "type" is the record's own in JSON. */
        {"bpf_type", BODY_NUMBER, SIZE(bpf_event, type), PLACE(bpf_event, type)},
        NUMBER(bpf_event, flags), NUMBER(bpf_event, id),
        {"tag", BODY_BYTES, BPF_TAG_SIZE, AT(bpf_event, tag)})},
    [PERF_RECORD_CGROUP] = {"CGROUP", FIELDS(NUMBER(cgroup, id), STRING(cgroup, path))},
    [PERF_RECORD_TEXT_POKE] = {"TEXT_POKE", FIELDS(
        HEX(text_poke, addr), LENGTH(text_poke, old_len), LENGTH(text_poke, new_len),
        ITEMS(BODY_BYTES, text_poke, old_bytes, old_len),
        ITEMS(BODY_BYTES, text_poke, new_bytes, new_len))},
    [PTAP_RECORD_AUX_OUTPUT_HW_ID] = {"AUX_OUTPUT_HW_ID", FIELDS(NUMBER(aux_hw_id, hw_id))},
    [PTAP_RECORD_CALLCHAIN_DEFERRED] = {"CALLCHAIN_DEFERRED", FIELDS(
        HEX(deferred, cookie), LENGTH(deferred, count),
        ITEMS(BODY_ADDRESSES, deferred, ips, count))},
};

/* From FIRST_FILE_TYPE on. */
static const char *const file_types[] = {
    "HEADER_ATTR", "HEADER_EVENT_TYPE", "HEADER_TRACING_DATA", "HEADER_BUILD_ID", "FINISHED_ROUND",
    "ID_INDEX", "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
    "STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "HEADER_FEATURE",
    "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU",
    "SCHEDSTAT_DOMAIN",
};
/* clang-format on */

const struct body_field *ptap_body_fields(uint32_t type, uint16_t misc)
{
    if (type == PERF_RECORD_MMAP2 && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
        return mmap2_with_build_id;
    return type < COUNT_OF(kernel_types) ? kernel_types[type].fields : NULL;
}

/*
 * Where perf_event_mmap_output() has set the flag for one event, older kernels leave it set for the
 * events after it, whose records hold a device and an inode. Yet perf and perftap also store true
 * build ids under an attr that lacks `build_id`, so there the bytes decide. In place of the id's
 * size a device has the low byte of its major number, which for no disk is from 16 to 20, and in
 * place of the id's first bytes it has a minor number of 20 bits.
 */
uint16_t ptap_mmap2_misc(const struct perf_event_attr *attr, uint16_t misc, const uint8_t *bytes,
                         size_t size)
{
    enum { ID_SIZE_AT = 40, ID_AT = ID_SIZE_AT + 4, SHORTEST_USUAL_ID = 16 };
    if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || size < ID_AT + BUILD_ID_ROOM ||
        ptap_attr_get(attr, PTAP_ATTR_BUILD_ID))
        return misc;
    const uint8_t id_size = bytes[ID_SIZE_AT], *id = bytes + ID_AT;
    const bool is_minor = id[3] == 0 && id[2] < 0x10;
    const bool is_id = id_size > 0 && id_size <= BUILD_ID_ROOM && bytes[ID_SIZE_AT + 1] == 0 &&
                       (id_size >= SHORTEST_USUAL_ID || !is_minor);
    return is_id ? misc : (uint16_t)(misc & ~PERF_RECORD_MISC_MMAP_BUILD_ID);
}

const char *ptap_record_type_name(uint32_t type)
{
    if (type < COUNT_OF(kernel_types))
        return kernel_types[type].name;
    const uint32_t index = type - FIRST_FILE_TYPE;
    return index < COUNT_OF(file_types) ? file_types[index] : NULL;
}
