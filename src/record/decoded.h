/* The storage behind a `struct ptap_record`. */
#ifndef RECORD_DECODED_H
#define RECORD_DECODED_H

#include <perftap/record.h>

enum {
    WORD = sizeof(uint64_t),
    HEADER_SIZE = sizeof(struct perf_event_header),
    LARGEST_RECORD = UINT16_MAX / WORD * WORD,
    FIRST_FILE_TYPE = 64, /* Types from here on are perf's own, and have no trailer. */
};

struct decoded {
    struct ptap_record record;
    union {
        struct ptap_sample sample;
        struct ptap_mmap mmap;
        struct ptap_lost lost;
        struct ptap_comm comm;
        struct ptap_task task;
        struct ptap_throttle throttle;
        struct ptap_task_read read;
        struct ptap_aux aux;
        struct ptap_switch context_switch;
        struct ptap_namespaces namespaces;
        struct ptap_ksymbol ksymbol;
        struct ptap_bpf_event bpf_event;
        struct ptap_cgroup cgroup;
        struct ptap_text_poke text_poke;
        struct ptap_aux_hw_id aux_hw_id;
        struct ptap_deferred deferred;
    } body;
    struct ptap_read read;
    struct ptap_branches branches;
    struct ptap_registers regs_user, regs_intr;
};

/* Copies the views of a record that is in a `struct decoded`. They share its bytes. */
void ptap_decoded_clone(struct decoded *clone, const struct ptap_record *record);

#endif
