#include "print/record.h"
#include "print/output.h"

#include <string.h>

/* Text is for reading, so it shows only the start of a stack or a payload. JSON has them whole. */
enum { BYTES_SHOWN = 32 };

static void print_json_field(struct json *json, const struct ptap_field *field)
{
    switch ((enum ptap_field_kind)field->kind) {
    case PTAP_FIELD_UNSIGNED:
        json_unsigned(json, field->name, field->value);
        break;
    case PTAP_FIELD_SIGNED:
        json_signed(json, field->name, (int64_t)field->value);
        break;
    case PTAP_FIELD_HEX:
        json_hex(json, field->name, field->value);
        break;
    case PTAP_FIELD_BOOLEAN:
        json_bool(json, field->name, field->value);
        break;
    case PTAP_FIELD_TEXT:
        json_text(json, field->name, field->data, field->size);
        break;
    case PTAP_FIELD_BYTES:
        json_bytes(json, field->name, field->data, field->size);
        break;
    case PTAP_FIELD_LIST:
        json_begin_list(json, field->name);
        break;
    case PTAP_FIELD_LIST_END:
        json_end_list(json);
        break;
    case PTAP_FIELD_STRUCT:
        json_begin_object(json, field->name);
        break;
    case PTAP_FIELD_STRUCT_END:
        json_end_object(json);
        break;
    }
}

static void print_bytes(FILE *stream, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size && i < BYTES_SHOWN; i++)
        fprintf(stream, "%02x", bytes[i]);
    if (size == 0 || size > BYTES_SHOWN)
        fprintf(stream, "%s(%zu bytes)", size ? "..." : "", size);
}

static void print_text_value(FILE *stream, const struct ptap_field *field)
{
    char room[NUMBER_ROOM];
    switch ((enum ptap_field_kind)field->kind) {
    case PTAP_FIELD_UNSIGNED:
    case PTAP_FIELD_BOOLEAN:
        fputs_unlocked(format_decimal(room, field->value), stream);
        break;
    case PTAP_FIELD_SIGNED:
        fputs_unlocked(format_signed(room, (int64_t)field->value), stream);
        break;
    case PTAP_FIELD_HEX:
        fputs_unlocked(format_hex(room, field->value), stream);
        break;
    case PTAP_FIELD_TEXT:
        putc_unlocked('"', stream);
        print_text(stream, field->data, field->size);
        putc_unlocked('"', stream);
        break;
    case PTAP_FIELD_BYTES:
        print_bytes(stream, field->data, field->size);
        break;
    case PTAP_FIELD_LIST:
    case PTAP_FIELD_LIST_END:
    case PTAP_FIELD_STRUCT:
    case PTAP_FIELD_STRUCT_END:
        putc_unlocked("[]{}"[field->kind - PTAP_FIELD_LIST], stream);
        break;
    }
}

int print_field(const struct ptap_field *field, void *context)
{
    struct record_printer *printer = context;
    if (printer->json) {
        print_json_field(printer->json, field);
        return 0;
    }
    const bool ends = field->kind == PTAP_FIELD_LIST_END || field->kind == PTAP_FIELD_STRUCT_END;
    if (!ends && !printer->just_opened)
        putc_unlocked(' ', printer->stream);
    if (field->name) {
        print_text(printer->stream, field->name, strlen(field->name));
        putc_unlocked('=', printer->stream);
    }
    print_text_value(printer->stream, field);
    printer->just_opened = field->kind == PTAP_FIELD_LIST || field->kind == PTAP_FIELD_STRUCT;
    return 0;
}

void begin_record(struct record_printer *printer, const struct ptap_record *record,
                  const char *event)
{
    const char *name = ptap_record_type_name(record->type);
    if (printer->json) {
        json_begin_object(printer->json, NULL);
        json_string(printer->json, "type", name ? name : "UNKNOWN");
        json_unsigned(printer->json, "type_id", record->type);
        json_unsigned(printer->json, "misc", record->misc);
        if (event)
            json_string(printer->json, "event", event);
    } else {
        if (name)
            fputs_unlocked(name, printer->stream);
        else
            fprintf(printer->stream, "UNKNOWN type_id=%u", record->type);
        if (event) {
            putc_unlocked(' ', printer->stream);
            print_text(printer->stream, event, strlen(event));
        }
    }
    ptap_record_visit(record, print_field, printer);
}

void end_record(struct record_printer *printer)
{
    if (printer->json)
        json_end_object(printer->json);
    else
        putc_unlocked('\n', printer->stream);
}
