/* Made-up records for a handle, files for it to find, and its stacks as text. */
#ifndef STACKS_SCENE_H
#define STACKS_SCENE_H

#include "support/test.h"

#include <perftap/stacks.h>

#define USER ((uint64_t)PERF_CONTEXT_USER)
#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define WORDS(...) \
    (const uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__} / sizeof(uint64_t)
#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, scene_begin, scene_end)

enum { PID = 4100100, BASE = 0x10000000, MAPPING_SIZE = 0x1000000 };

extern struct scene {
    struct ptap_stacks *stacks;
    struct perf_event_attr attr; /* Of each sample. */
    uint64_t time;
    char folder[64];                /* Empty at first, and the working directory. */
    const struct ptap_stack *stack; /* The last one. */
} scene;

int scene_begin(void **state);
int scene_end(void **state);
/* Takes the place of the handle that a test starts with. */
void reopen(struct ptap_stacks_options options);

/* The text lasts for the next few calls. */
const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
/* Returns a copy that lasts for the test. */
const char *keep(const char *text);
/* Runs a command that must succeed, and returns the first line of its output. */
const char *shell(const char *command);
void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* Returns the path of a program in CMakeLists.txt, or skips the test. */
const char *program(const char *name);
/* Of a function's symbol, as nm has it. In the PIE programs of GNU ld it is also the offset. */
uint64_t address_of(const char *path, const char *symbol);
struct binary *open_binary(const char *path);

void feed(uint32_t type, uint16_t misc, const void *body);
void feed_mapping(uint32_t pid, uint64_t address, uint64_t size, uint64_t offset, const char *path);
void feed_name(uint32_t pid, uint32_t tid, const char *name, bool is_exec);
void feed_fork(uint32_t parent, uint32_t pid, uint32_t tid);
void feed_exit(uint32_t pid, uint32_t tid);

struct ptap_record sample_record(uint32_t pid, const struct ptap_sample *sample);
const struct ptap_frame *frame_at(size_t index);
/* Unwinds, and returns "outermost;...;innermost", with MODULE+0xOFFSET for a frame with no name. */
const char *fold_record(const struct ptap_record *record);
const char *fold_chain(uint32_t pid, const uint64_t *words, size_t count);
const char *name_at(uint32_t pid, uint64_t address);
struct ptap_thread thread_of(uint32_t pid, uint32_t tid);

void assert_only_note(enum ptap_reason reason, const char *part);
#define assert_no_notes() \
    do { \
        if (ptap_stacks_note(scene.stacks, 0)) \
            fail_test("%s", ptap_stacks_note(scene.stacks, 0)->message); \
    } while (0)

#endif
