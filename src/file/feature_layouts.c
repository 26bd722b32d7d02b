#include "base/array.h"
#include "file/format.h"
#include "file/layouts.h"

/*
 * In a layout, w, d and q are integers of 2, 4 and 8 bytes, and s is a length and that many bytes.
 * [] repeats as often as a 4-byte count says, and {} once for each CPU. * is words to the end.
 */
enum { DEEPEST_NESTING = 2 };

static const char *skip_group(const char *layout)
{
    for (int depth = 1; depth > 0; layout++)
        depth += (*layout == '[' || *layout == '{') - (*layout == ']' || *layout == '}');
    return layout;
}

static void turn_layout(struct cursor *cursor, const char *layout, uint64_t cpus)
{
    struct {
        const char *start;
        uint64_t left;
    } groups[DEEPEST_NESTING] = {{0}};
    size_t depth = 0;
    while (*layout && !cursor->failed) {
        const char code = *layout++;
        if (code == 'w' || code == 'd' || code == 'q') {
            turn_unsigned(cursor, code == 'w' ? 2 : code == 'd' ? 4 : 8);
        } else if (code == 's') {
            cursor_bytes(cursor, turn_unsigned(cursor, sizeof(uint32_t)));
        } else if (code == '*') {
            turn_rest(cursor, sizeof(uint64_t));
        } else if (code == '[' || code == '{') {
            groups[depth].start = layout;
            groups[depth].left = code == '[' ? turn_unsigned(cursor, sizeof(uint32_t)) : cpus;
            if (groups[depth].left > 0)
                depth++;
            else
                layout = skip_group(layout);
        } else if (depth > 0 && --groups[depth - 1].left > 0) {
            layout = groups[depth - 1].start;
        } else if (depth > 0) {
            depth--;
        }
    }
}

static uint8_t reverse_bits(uint8_t byte)
{
    uint8_t reversed = 0;
    for (int bit = 0; bit < 8; bit++)
        reversed = (uint8_t)(reversed << 1 | (byte >> bit & 1));
    return reversed;
}

/* Bit fields run from the other end of each byte. */
static void turn_bit_fields(struct cursor *cursor, size_t size)
{
    uint8_t *bytes = (uint8_t *)cursor_bytes(cursor, size);
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = reverse_bits(bytes[i]);
}

void ptap_turn_attr(void *attr, size_t size)
{
    struct cursor cursor = cursor_over(attr, size, true);
    turn_layout(&cursor, "ddqqqq", 0);
    turn_bit_fields(&cursor, sizeof(uint64_t));
    if (cursor.failed)
        return;
    /* precise_ip is the one field of two bits, and they have just changed places. */
    enum { FLAGS_OFFSET = 40, PRECISE_IP_BIT = 15 };
    const unsigned shift = bit_field_shift(sizeof(uint64_t), PRECISE_IP_BIT, 2);
    const uint64_t flags = load_u64((uint8_t *)attr + FLAGS_OFFSET);
    if ((flags >> shift ^ flags >> (shift + 1)) & 1)
        store_unsigned((uint8_t *)attr + FLAGS_OFFSET, sizeof flags, flags ^ UINT64_C(3) << shift);
    turn_layout(&cursor, "ddqqqqddqdwwd", 0);
    turn_bit_fields(&cursor, sizeof(uint32_t));
    turn_rest(&cursor, sizeof(uint64_t));
}

static void turn_build_ids(struct cursor *cursor)
{
    while (cursor_left(cursor) > 0) {
        turn_layout(cursor, "dw", 0);
        const uint64_t size = turn_unsigned(cursor, sizeof(uint16_t));
        turn_layout(cursor, "d", 0);
        cursor_bytes(cursor, size - RECORD_HEADER_SIZE - sizeof(uint32_t));
    }
}

static void turn_event_descriptions(struct cursor *cursor)
{
    uint64_t count = turn_unsigned(cursor, sizeof(uint32_t));
    const uint64_t attr_size = turn_unsigned(cursor, sizeof(uint32_t));
    for (; count > 0 && !cursor->failed; count--) {
        void *attr = (void *)cursor_bytes(cursor, attr_size);
        if (!cursor->failed)
            ptap_turn_attr(attr, (size_t)attr_size);
        const uint64_t id_count = turn_unsigned(cursor, sizeof(uint32_t));
        turn_layout(cursor, "s{q}", id_count);
    }
}

static const struct {
    const char *name;
    const char *layout;
    void (*turn)(struct cursor *cursor);
} features[] = {
    [PTAP_FEATURE_TRACING_DATA] = {"TRACING_DATA", ""}, /* It states its own byte order. */
    [PTAP_FEATURE_BUILD_ID] = {"BUILD_ID", .turn = turn_build_ids},
    [PTAP_FEATURE_HOSTNAME] = {"HOSTNAME", "s"},
    [PTAP_FEATURE_OSRELEASE] = {"OSRELEASE", "s"},
    [PTAP_FEATURE_VERSION] = {"VERSION", "s"},
    [PTAP_FEATURE_ARCH] = {"ARCH", "s"},
    [PTAP_FEATURE_NRCPUS] = {"NRCPUS", "dd"},
    [PTAP_FEATURE_CPUDESC] = {"CPUDESC", "s"},
    [PTAP_FEATURE_CPUID] = {"CPUID", "s"},
    [PTAP_FEATURE_TOTAL_MEM] = {"TOTAL_MEM", "q"},
    [PTAP_FEATURE_CMDLINE] = {"CMDLINE", "[s]"},
    [PTAP_FEATURE_EVENT_DESC] = {"EVENT_DESC", .turn = turn_event_descriptions},
    [PTAP_FEATURE_CPU_TOPOLOGY] = {"CPU_TOPOLOGY", "[s][s]{dd}[s]{d}"},
    [PTAP_FEATURE_NUMA_TOPOLOGY] = {"NUMA_TOPOLOGY", "[dqqs]"},
    [PTAP_FEATURE_BRANCH_STACK] = {"BRANCH_STACK", ""},
    [PTAP_FEATURE_PMU_MAPPINGS] = {"PMU_MAPPINGS", "[ds]"},
    [PTAP_FEATURE_GROUP_DESC] = {"GROUP_DESC", "[sdd]"},
    [PTAP_FEATURE_AUXTRACE] = {"AUXTRACE", "*"},
    [PTAP_FEATURE_STAT] = {"STAT", ""},
    [PTAP_FEATURE_CACHE] = {"CACHE", "d[ddddsss]"},
    [PTAP_FEATURE_SAMPLE_TIME] = {"SAMPLE_TIME", "qq"},
    [PTAP_FEATURE_MEM_TOPOLOGY] = {"MEM_TOPOLOGY", "*"},
    [PTAP_FEATURE_CLOCKID] = {"CLOCKID", "q"},
    [PTAP_FEATURE_DIR_FORMAT] = {"DIR_FORMAT", "q"},
    [PTAP_FEATURE_BPF_PROG_INFO] = {"BPF_PROG_INFO"},
    [PTAP_FEATURE_BPF_BTF] = {"BPF_BTF", "[ds]"},
    [PTAP_FEATURE_COMPRESSED] = {"COMPRESSED", "ddddd"},
    [PTAP_FEATURE_CPU_PMU_CAPS] = {"CPU_PMU_CAPS", "[ss]"},
    [PTAP_FEATURE_CLOCK_DATA] = {"CLOCK_DATA", "ddqq"},
    [PTAP_FEATURE_HYBRID_TOPOLOGY] = {"HYBRID_TOPOLOGY", "[ss]"},
    [PTAP_FEATURE_PMU_CAPS] = {"PMU_CAPS", "[[ss]s]"},
    [PTAP_FEATURE_CPU_DOMAIN_INFO] = {"CPU_DOMAIN_INFO"},
    [PTAP_FEATURE_E_MACHINE] = {"E_MACHINE", "dd"},
    [PTAP_FEATURE_CLN_SIZE] = {"CLN_SIZE", "d"},
    [FEATURE_LATE_NAMES] = {"PERFTAP_LATE_NAMES", ""}, /* It is little-endian everywhere. */
};

const char *ptap_feature_name(uint32_t feature)
{
    return feature < COUNT_OF(features) ? features[feature].name : NULL;
}

bool ptap_can_turn_feature(uint32_t feature)
{
    return feature < COUNT_OF(features) && (features[feature].layout || features[feature].turn);
}

void ptap_turn_feature(uint64_t feature, void *bytes, size_t size, uint64_t cpus)
{
    struct cursor cursor = cursor_over(bytes, size, true);
    if (feature < COUNT_OF(features) && features[feature].turn)
        features[feature].turn(&cursor);
    else if (feature < COUNT_OF(features) && features[feature].layout)
        turn_layout(&cursor, features[feature].layout, cpus == PTAP_UNKNOWN ? 0 : cpus);
}
