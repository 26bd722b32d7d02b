/*
 * Matches the frames of two profiles, which may be of different builds. A function goes by its name
 * and parameters. Its module, and then its source file, count only where the name is not enough.
 */
#include "profile/diff/comparison.h"
#include "stacks/symbols/symbols.h"

#include <ctype.h>

enum level { BY_SIGNATURE, WITH_MODULE, WITH_FILE, LEVELS };

struct paired_function {
    uint64_t keys[LEVELS];
    const char *label; /* NULL if that of its frames will do. */
};

struct pairing {
    struct comparison *comparison;
    struct paired_function *functions[SIDES];
    struct map ambiguous; /* Keys that several functions of one profile have. */
    struct map renamed;   /* From the key of an earlier module or thread to that of the later. */
};

static const struct tally *tally_of(const struct pairing *pairing, enum side side)
{
    return pairing->comparison->sides[side].tally;
}

static uint64_t key_of(uint64_t seed, const char *text)
{
    return ptap_hash_bytes(seed, text, strlen(text)) | 1;
}

/* A library's version is no part of its name. */
static uint64_t key_of_module(const char *path)
{
    const char *name = ptap_label_module(path), *version = strstr(name, ".so.");
    return ptap_hash_bytes('m', name, version ? (size_t)(version - name) : strlen(name)) | 1;
}

static uint64_t later_key(const struct pairing *pairing, enum side side, uint64_t key)
{
    const uint64_t later = side == BEFORE ? map_get(&pairing->renamed, key) : 0;
    return later ? later : key;
}

/* The key of a model's module or thread, or 0 for a module that is no file. */
static uint64_t key_of_row(const struct tally *tally, bool is_module, size_t row)
{
    if (!is_module)
        return key_of('t', frame_at(&tally->frames, tally->frames.of_thread.items[row])->view.name);
    const char *path = tally->model->modules.items[row].path;
    return path[0] == '/' ? key_of_module(path) : 0;
}

/* If each side has just one name that the other lacks, as with "old" and "new", they are a pair. */
static bool pair_lone_names(struct pairing *pairing, bool of_modules)
{
    struct map sides_of = {0};
    bool fits = true;
    uint64_t lone[SIDES] = {0};
    bool are_lone = true;
    for (unsigned pass = 0; pass < 2 * SIDES; pass++) {
        const enum side side = pass % SIDES;
        const struct tally *tally = tally_of(pairing, side);
        const size_t count = of_modules ? tally->model->modules.count : tally->model->threads.count;
        for (size_t row = 0; fits && row < count; row++) {
            const uint64_t key = key_of_row(tally, of_modules, row);
            if (key && pass < SIDES) {
                fits = ptap_map_put(&sides_of, key, map_get(&sides_of, key) | 1U << side);
            } else if (key && map_get(&sides_of, key) == 1U << side) {
                are_lone &= !lone[side] || lone[side] == key;
                lone[side] = key;
            }
        }
    }
    ptap_map_free(&sides_of);
    return fits && (!are_lone || !lone[BEFORE] || !lone[AFTER] ||
                    ptap_map_put(&pairing->renamed, lone[BEFORE], lone[AFTER]));
}

/* Returns how long a symbol is without what compilers add to a copy or part, as in "f.isra.0". */
static size_t length_without_suffix(const char *symbol)
{
    static const char *const words[] = {"cold", "constprop",  "isra",
                                        "llvm", "localalias", "lto_priv",
                                        "part", "__uniq",     "specialized"};
    const char *dot = strchr(symbol, '.');
    for (; dot; dot = strchr(dot + 1, '.')) {
        const size_t length = strcspn(dot + 1, ".");
        const bool is_numbered = dot[1 + length] && isdigit((unsigned char)dot[2 + length]);
        for (size_t i = 0; dot > symbol && i < COUNT_OF(words); i++)
            if (strlen(words[i]) == length && memcmp(dot + 1, words[i], length) == 0 &&
                (is_numbered || i == 0))
                return (size_t)(dot - symbol);
    }
    return strlen(symbol);
}

static bool has_build(const struct model *model, const char *build_id)
{
    for (size_t i = 0; *build_id && i < model->modules.count; i++)
        if (strcmp(model->modules.items[i].build_id, build_id) == 0)
            return true;
    return false;
}

static bool describe_function(struct pairing *pairing, enum side side, uint32_t row)
{
    struct arena *strings = &pairing->comparison->strings;
    const struct model *model = tally_of(pairing, side)->model;
    const struct model_function *function = &model->functions.items[row];
    const struct model_module *module = &model->modules.items[function->module];
    struct paired_function *paired = &pairing->functions[side][row];
    const uint64_t module_key = later_key(pairing, side, key_of_module(module->path));
    uint64_t key = key_of(function->kind, function->name);
    if (*function->symbol) {
        const size_t length = length_without_suffix(function->symbol);
        const char *symbol = ptap_arena_name(strings, function->symbol, length);
        const char *signature = symbol ? ptap_demangle_signature(strings, symbol) : NULL;
        if (!signature ||
            (function->symbol[length] && !(paired->label = ptap_demangle(strings, symbol))))
            return false;
        key = key_of((uint64_t)function->kind << 1 | function->is_inlined, signature);
    } else if (has_build(tally_of(pairing, !side)->model, module->build_id)) {
        key = key_of(function->start, module->build_id);
    } else if (*module->path && module->kind != PTAP_MODULE_UNKNOWN) {
        /* An offset means nothing in another build. */
        key = hash_mix(module_key);
        if (!(paired->label =
                  ptap_keep_format(strings, "[unnamed in %s]", ptap_label_module(module->path))))
            return false;
    }
    paired->keys[BY_SIGNATURE] = key;
    paired->keys[WITH_MODULE] = hash_mix(key + module_key);
    paired->keys[WITH_FILE] =
        key_of(paired->keys[WITH_MODULE], ptap_label_base_name(function->file));
    return true;
}

static bool describe_functions(struct pairing *pairing, enum side side)
{
    const size_t count = tally_of(pairing, side)->model->functions.count;
    struct map next_key = {0};
    bool fits = (pairing->functions[side] = calloc(count + 1, sizeof(struct paired_function)));
    for (uint32_t row = 0; fits && row < count; row++) {
        fits = describe_function(pairing, side, row);
        const uint64_t *keys = pairing->functions[side][row].keys;
        for (enum level level = 0; fits && level + 1 < LEVELS; level++) {
            const uint64_t seen = map_get(&next_key, keys[level]);
            fits = !seen ? ptap_map_put(&next_key, keys[level], keys[level + 1] | 1)
                         : seen == (keys[level + 1] | 1) ||
                               ptap_map_put(&pairing->ambiguous, keys[level], true);
        }
    }
    ptap_map_free(&next_key);
    return fits;
}

static struct frame_pair pair_for(const struct pairing *pairing, enum side side,
                                  const struct frame *frame)
{
    struct frame_pair pair = {.view = frame->view};
    if (frame->view.kind == PTAP_PROFILE_FRAME_THREAD) {
        pair.key = later_key(pairing, side, key_of('t', frame->view.name));
        pair.view.label = frame->view.name;
    } else if (frame->key.function == NO_ROW) {
        pair.key = later_key(pairing, side, key_of_module(frame->view.module));
    } else {
        const struct paired_function *function = &pairing->functions[side][frame->key.function];
        const enum level level =
            map_get(&pairing->ambiguous, function->keys[WITH_MODULE])    ? WITH_FILE
            : map_get(&pairing->ambiguous, function->keys[BY_SIGNATURE]) ? WITH_MODULE
                                                                         : BY_SIGNATURE;
        pair.key = function->keys[level];
        if (frame->view.line > 0 || frame->view.address > 0)
            pair.key = key_of(pair.key + frame->view.line + frame->view.address,
                              ptap_label_base_name(frame->view.file));
        else if (function->label && level != WITH_FILE)
            pair.view.label = function->label;
    }
    return pair;
}

static bool pair_side(struct pairing *pairing, enum side side)
{
    struct comparison *comparison = pairing->comparison;
    const struct frames *frames = &tally_of(pairing, side)->frames;
    uint32_t *pair_of = comparison->pair_of[side] =
        calloc(frames_count(frames) + 1, sizeof *pair_of);
    for (uint32_t id = 0; pair_of && id < frames_count(frames); id++) {
        const struct frame_pair pair = pair_for(pairing, side, frame_at(frames, id));
        if ((pair_of[id] = table_add(&comparison->pairs, &pair, sizeof pair.key)) == NO_ROW)
            return false;
    }
    return pair_of;
}

bool ptap_pair_frames(struct comparison *comparison)
{
    struct pairing pairing = {comparison};
    const bool paired = pair_lone_names(&pairing, true) && pair_lone_names(&pairing, false) &&
                        describe_functions(&pairing, BEFORE) &&
                        describe_functions(&pairing, AFTER) && pair_side(&pairing, AFTER) &&
                        pair_side(&pairing, BEFORE);
    free(pairing.functions[BEFORE]);
    free(pairing.functions[AFTER]);
    ptap_map_free(&pairing.ambiguous);
    ptap_map_free(&pairing.renamed);
    return paired;
}
