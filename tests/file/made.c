#include "made.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <zstd.h>

void made_free(struct made *made)
{
    free(made->bytes.items);
    made->bytes = (struct buffer){0};
}

static bool is_big_endian(const struct made *made)
{
    return made->swapped != HOST_IS_BIG_ENDIAN;
}

void make_integer(struct made *made, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = (uint8_t)(value >> 8 * (is_big_endian(made) ? size - 1 - i : i));
        put_bytes(&made->bytes, &byte, 1);
    }
}

/* A q takes a uint64_t, and the smaller ones an int. */
void make(struct made *made, const char *sizes, ...)
{
    va_list values;
    va_start(values, sizes);
    for (; *sizes; sizes++) {
        if (*sizes == 's') {
            const char *text = va_arg(values, const char *);
            make_integer(made, 4, padded_length(text));
            put_padded(&made->bytes, text, padded_length(text));
        } else if (*sizes == 'q') {
            make_integer(made, 8, va_arg(values, uint64_t));
        } else {
            make_integer(made, *sizes == 'd' ? 4 : *sizes == 'w' ? 2 : 1, va_arg(values, unsigned));
        }
    }
    va_end(values);
}

static void make_word(struct made *made, uint64_t value)
{
    make_integer(made, 8, value);
}

static void append(struct made *made, const struct made *part)
{
    put_bytes(&made->bytes, part->bytes.items, part->bytes.count);
}

void make_header(struct made *made, uint32_t type, size_t size)
{
    make(made, "dww", type, 0, (int)size);
}

void make_sample(struct made *made, uint64_t ip, uint64_t time)
{
    make_header(made, PERF_RECORD_SAMPLE, MADE_SAMPLE_SIZE);
    make(made, "qqddq", (uint64_t)MADE_FIRST_ID, ip, MADE_PID, MADE_PID, time);
}

void make_raw_sample(struct made *made, const struct made *raw)
{
    const size_t padded = (size_t)align_up(4 + raw->bytes.count, 8);
    make_header(made, PERF_RECORD_SAMPLE, MADE_SAMPLE_SIZE + padded);
    make(made, "qqddqd", (uint64_t)MADE_FIRST_ID + 1, UINT64_C(1), MADE_PID, MADE_PID, UINT64_C(1),
         (int)padded - 4);
    append(made, raw);
    put_bytes(&made->bytes, NULL, padded - 4 - raw->bytes.count);
}

void make_comm(struct made *made, const char *name, uint64_t time)
{
    make_header(made, PERF_RECORD_COMM, 56);
    make(made, "dd", MADE_PID, MADE_PID);
    put_padded(&made->bytes, name, 16);
    make(made, "ddqq", MADE_PID, MADE_PID, time, (uint64_t)MADE_FIRST_ID);
}

void make_round(struct made *made)
{
    make_header(made, 68, 8);
}

void make_auxtrace(struct made *made, size_t payload_size)
{
    make_header(made, 71, 48);
    make(made, "qqqdddd", (uint64_t)payload_size, UINT64_C(0), UINT64_C(0), 0, MADE_PID, 3, 0);
    for (size_t i = 0; i < payload_size; i++)
        make_integer(made, 1, i % 251);
}

void make_compressed(struct made *made, uint32_t type, const struct made *records, size_t piece)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_inBuffer source = {records->bytes.items, records->bytes.count, 0};
    ZSTD_outBuffer packed = {.size = ZSTD_compressBound(source.size) + 64};
    packed.dst = malloc(packed.size);
    ZSTD_compressStream2(context, &packed, &source, ZSTD_e_flush);
    for (size_t at = 0; at < packed.pos; at += piece) {
        const size_t size = MIN(piece, packed.pos - at);
        const size_t padded = type == 83 ? (size_t)align_up(size, 8) : size;
        make_header(made, type, (type == 83 ? 16 : 8) + padded);
        if (type == 83)
            make_word(made, size);
        put_bytes(&made->bytes, (char *)packed.dst + at, size);
        put_bytes(&made->bytes, NULL, padded - size);
    }
    free(packed.dst);
    ZSTD_freeCCtx(context);
}

/* After the frame's header, each block of 4 bytes repeats 0x28 so often as to be 10 records. */
void make_bomb(struct made *made, unsigned window_log)
{
    enum { BLOCKS = 16000, BLOCK_HEADER = 10 * 0x2828 << 3 | 2 };
    make_header(made, 81, 8 + 6 + 4 * BLOCKS);
    put_bytes(&made->bytes, "\x28\xb5\x2f\xfd", 5);
    make_integer(made, 1, (window_log - 10) << 3);
    for (size_t i = 0; i < BLOCKS; i++)
        make(made, "bbbb", BLOCK_HEADER & 0xff, BLOCK_HEADER >> 8 & 0xff, BLOCK_HEADER >> 16, 0x28);
}

static void make_name(struct made *made, const char *name)
{
    put_bytes(&made->bytes, name, strlen(name) + 1);
}

void make_tracing_data(struct made *made, const char *fields)
{
    char format[4096];
    const int size = snprintf(format, sizeof format,
                              "name: probe\nID: %d\nformat:\n"
                              "\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
                              "%s\nprint fmt: \"%%d\", REC->common_pid / 0\n",
                              MADE_TRACEPOINT, fields);
    make_name(made, "\027\010\104tracing0.5");
    make(made, "bbd", is_big_endian(made), 8, 4096);
    make_name(made, "header_page");
    make_word(made, 0);
    make_name(made, "header_event");
    make(made, "qdd", UINT64_C(0), 0, 1);
    make_name(made, "test");
    make(made, "dq", 1, (uint64_t)size);
    put_bytes(&made->bytes, format, (size_t)size);
    make(made, "dd", 0, 0);
}

static size_t attr_size(const struct plan *plan)
{
    return plan->attr_size ? plan->attr_size : 128;
}

/* It has sample_id_all, and a precise_ip of 1. */
static void make_attr(struct made *made, const struct plan *plan, size_t event)
{
    const size_t size = attr_size(plan);
    const bool big = is_big_endian(made);
    make(made, "dd", event ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE, (int)size);
    make_word(made, event ? MADE_TRACEPOINT : PERF_COUNT_SW_PAGE_FAULTS);
    make_word(made, MADE_PERIOD);
    make_word(made, MADE_FIELDS | (event ? PERF_SAMPLE_RAW : plan->extra_bits));
    make_word(made, 0);
    make_word(made, UINT64_C(1) << (big ? 63 - 18 : 18) | UINT64_C(1) << (big ? 63 - 16 : 15));
    put_bytes(&made->bytes, NULL, size - 48 - 1);
    make_integer(made, 1, size > 128);
}

void plan_features(struct plan *plan)
{
    struct made *features = plan->features;
    plan->two_events = true;
    for (size_t i = 0; i < PTAP_FEATURE_LIMIT; i++)
        features[i].swapped = plan->data.swapped;
    make_tracing_data(&features[1], "\tfield:int count;\toffset:4;\tsize:4;\tsigned:1;\n");
    make(&features[2], "dwwd", 0, PERF_RECORD_MISC_USER | 1 << 15, 100, -1);
    put_bytes(&features[2].bytes, "12345678\0\0\0\0\0\0\0\0\0\0\0\0\10\0\0", 24);
    put_padded(&features[2].bytes, "/bin/program", 64);
    make(&features[3], "s", "host");
    make(&features[4], "s", "6.1.0");
    make(&features[5], "s", "6.16");
    make(&features[6], "s", "s390x");
    make(&features[7], "dd", 2, 1);
    make(&features[8], "s", "a CPU");
    make(&features[9], "s", "Maker,1,2,3");
    make_word(&features[10], 4);
    make(&features[11], "dss", 2, "perf", "record");
    make(&features[12], "dd", 2, (int)attr_size(plan));
    for (size_t event = 0; event < 2; event++) {
        make_attr(&features[12], plan, event);
        make(&features[12], "dsq", 1, event ? "test:probe" : "faults:u",
             (uint64_t)MADE_FIRST_ID + event);
    }
    make(&features[13], "dsdssdddddsdd", 1, "0-1", 2, "0", "1", 0, 1, 5, 1, 1, "0-1", 7, 7);
    make(&features[14], "ddqqs", 1, 3, UINT64_C(4), UINT64_C(2), "0-1");
    make(&features[16], "ddsds", 2, 1, "software", 8, "cpu_atom");
    make(&features[17], "dsdd", 1, "pair", 0, 2);
    make(&features[21], "qq", UINT64_C(10), UINT64_C(20));
    make(&features[29], "ddqq", 1, CLOCK_MONOTONIC, UINT64_C(5000), UINT64_C(3000));
    put_bytes(&features[200].bytes, "unknown", 8);
}

static void make_pipe(struct made *made, const struct plan *plan)
{
    make_word(made, 16);
    for (size_t event = 0; event <= plan->two_events; event++) {
        make_header(made, 64, 8 + attr_size(plan) + 8);
        make_attr(made, plan, event);
        make_word(made, MADE_FIRST_ID + event);
    }
    for (size_t i = 1; i < PTAP_FEATURE_LIMIT; i++) {
        const size_t size = plan->features[i].bytes.count;
        if (size == 0)
            continue;
        make_header(made, i == 1 ? 66 : 80, i == 1 ? 12 : 16 + size);
        make_integer(made, i == 1 ? 4 : 8, i == 1 ? size : i);
        append(made, &plan->features[i]);
    }
    append(made, &plan->data);
}

static void make_file(struct made *made, const struct plan *plan)
{
    const uint64_t events = 1 + (uint64_t)plan->two_events, entry = attr_size(plan) + 16;
    const uint64_t attrs = 104 + 8 * events, data = attrs + entry * events;
    make(made, "qqqqqqqq", UINT64_C(104), entry, attrs, entry * events, data,
         (uint64_t)(plan->unfinished ? 0 : plan->data.bytes.count), UINT64_C(0), UINT64_C(0));
    const size_t long_size = plan->short_longs ? 4 : 8;
    uint64_t offset = data + plan->data.bytes.count;
    for (size_t first = 0; first < PTAP_FEATURE_LIMIT; first += 8 * long_size) {
        uint64_t bits = 0;
        for (size_t bit = 0; bit < 8 * long_size; bit++)
            bits |= (uint64_t)(plan->features[first + bit].bytes.count > 0) << bit;
        make_integer(made, long_size, bits);
        offset += 16 * (uint64_t)__builtin_popcountll(bits);
    }
    for (size_t event = 0; event < events; event++)
        make_word(made, MADE_FIRST_ID + event);
    for (size_t event = 0; event < events; event++) {
        make_attr(made, plan, event);
        make(made, "qq", 104 + 8 * (uint64_t)event, UINT64_C(8));
    }
    append(made, &plan->data);
    for (size_t i = 0; i < PTAP_FEATURE_LIMIT && !plan->unfinished; i++) {
        if (plan->features[i].bytes.count > 0)
            make(made, "qq", offset, (uint64_t)plan->features[i].bytes.count);
        offset += plan->features[i].bytes.count;
    }
    for (size_t i = 0; i < PTAP_FEATURE_LIMIT && !plan->unfinished; i++)
        append(made, &plan->features[i]);
}

struct made make_recording(struct plan *plan)
{
    struct made made = {.swapped = plan->data.swapped};
    put_bytes(&made.bytes,
              plan->magic            ? plan->magic
              : is_big_endian(&made) ? "2ELIFREP"
                                     : "PERFILE2",
              8);
    (plan->pipe ? make_pipe : make_file)(&made, plan);
    made_free(&plan->data);
    for (size_t i = 0; i < PTAP_FEATURE_LIMIT; i++)
        made_free(&plan->features[i]);
    return made;
}
