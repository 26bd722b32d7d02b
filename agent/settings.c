#include "settings.h"
#include "options/units.h"
#include "print/message.h"
#include "run/run.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    DEFAULT_FREQUENCY = 19, /* A prime, so that it keeps step with no timer of the target's. */
    RING_SIZE = 1 << 20,    /* Most of a second at that rate. */
    KEPT_WITHOUT_A_FOLDER = 64 << 20,
    MOST_ROWS = 32,
};

#define AGE_WITHOUT_A_FOLDER (UINT64_C(3600000) * NS_PER_MS)

static const struct syntax syntax = {
    .name = "agent",
    .operands = OPERANDS_COMMAND,
    .usage = "[OPTIONS] [-- COMMAND]",
    .description = "Profiles a target without end, at 19 samples a second on each CPU. It keeps a\n"
                   "history in a folder, serves profiles to those who ask, pushes them to\n"
                   "Pyroscope, or any mix of these. With -P it waits for the processes, and picks\n"
                   "them up when they restart.\n",
    .examples = "  perftap agent --dir history --keep 1G,7d -P nginx\n"
                "  perftap report history --time 03:12\n"
                "  perftap agent --wall --listen localhost:6060 -- ./server\n"
                "  perftap agent --dir history --push https://pyroscope.example.com -a\n",
};

static const char *parse_every(const char *text, void *value)
{
    const char *expected = parse_seconds(text, value);
    return expected || *(uint64_t *)value > 0 ? expected : "a time above 0, such as 10s or 1min";
}

static const char *parse_limit(char *text, struct ptap_window_options *windows)
{
    const char *unit = text + strspn(text, "0123456789. \t");
    uint64_t size, age;
    const bool is_size = !parse_size(text, &size), is_age = !parse_seconds(text, &age) && age > 0;
    if (is_size && is_age && *unit != 'M')
        return "a unit that is either of size or of time, as in 500MB or 30min";
    if (is_size)
        windows->keep_size = size;
    else if (is_age)
        windows->keep_age = age;
    return is_size || is_age ? NULL : "a size, an age or both, such as 1G, 7d or 1G,7d";
}

static const char *parse_keep(const char *text, void *value)
{
    char *copy = allocated(strdup(text)), *second = strchr(copy, ',');
    if (second)
        *second++ = '\0';
    const char *expected = parse_limit(copy, value);
    if (!expected && second)
        expected = parse_limit(second, value);
    free(copy);
    return expected;
}

/* Returns the place of the label whose key and '=' are the start of `label`. */
static size_t find_label(const struct text_list *labels, const char *label)
{
    size_t index = 0;
    while (index < labels->count &&
           strncmp(labels->items[index], label, strcspn(label, "=") + 1) != 0)
        index++;
    return index;
}

static int trimmed_size(const char *text, size_t size)
{
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    return (int)size;
}

static void set_label(struct text_list *labels, const char *key, size_t key_size, const char *value)
{
    char *label;
    if (asprintf(&label, "%.*s=%.*s", trimmed_size(key, key_size), key,
                 trimmed_size(value, strlen(value)), value) < 0)
        label = allocated(NULL);
    const size_t index = find_label(labels, label);
    labels->items = allocated(reallocarray(labels->items, labels->count + 1, sizeof label));
    if (index < labels->count)
        free((void *)labels->items[index]);
    labels->count += index == labels->count;
    labels->items[index] = label;
}

static const char *parse_label(const char *text, void *value)
{
    const char *key = text + strspn(text, " \t"), *sign = strchr(key, '=');
    if (!sign)
        return "KEY=VALUE, such as region=eu-west";
    set_label(value, key, (size_t)(sign - key), sign + 1 + strspn(sign + 1, " \t"));
    return NULL;
}

#define SETTING(member) offsetof(struct agent_settings, member)

static const struct option_row history_rows[] = {
    {"dir", 0, "FOLDER", parse_text, SETTING(folder),
     "Keep the windows here. The commands that read take this folder"},
    {"every", 0, "TIME", parse_every, SETTING(windows.length), "A window's length (default 10s)"},
    {"keep", 0, "LIMITS", parse_keep, SETTING(windows),
     "Remove the oldest windows past a size (default 1G), an age such as 7d, or both: 1G,7d"},
    {NULL},
};

static const struct option_row pull_rows[] = {
    {"listen", 0, "ADDRESS:PORT", parse_text, SETTING(listen),
     "Serve /debug/pprof/profile, /debug/pprof/wall and /metrics. A port alone is on loopback"},
    {"token-file", 0, "FILE", parse_text, SETTING(token_file),
     "Ask each client for the bearer token in FILE. Any address but loopback needs this"},
    {NULL},
};

static const struct option_row push_rows[] = {
    {"push", 0, "URL", parse_text, SETTING(push.url), "Send each window to this Pyroscope server"},
    {"push-auth-file", 0, "FILE", parse_text, SETTING(push.credentials_file),
     "FILE has USER:PASSWORD, or a bearer token"},
    {"push-ca-file", 0, "FILE", parse_text, SETTING(push.authorities_file),
     "Trust the certificates in FILE, in place of the system's"},
    {"tenant", 0, "ID", parse_text, SETTING(push.tenant), "Send this as X-Scope-OrgID"},
    {NULL},
};

static const struct option_row label_rows[] = {
    {"service", 0, "NAME", parse_text, SETTING(service),
     "The label service_name (default: the target's name)"},
    {"label", 0, "KEY=VALUE", parse_label, SETTING(labels),
     "One more label for every sample; may be repeated"},
    {NULL},
};

/* Copies the rows that make sense in a recording without end. */
static const struct option_row *lasting_rows(struct option_row copy[MOST_ROWS],
                                             const struct option_row *rows)
{
    static const char *const left_out[] = {"clockid", "delay",  "max-samples",
                                           "offline", "paused", "switch-events"};
    size_t count = 0;
    for (; rows->name; rows++) {
        bool is_kept = true;
        for (size_t i = 0; i < COUNT_OF(left_out); i++)
            is_kept &= strcmp(rows->name, left_out[i]) != 0;
        if (!is_kept)
            continue;
        copy[count] = *rows;
        if (rows->letter == 'F')
            copy[count].help = "Samples a second on each CPU (default 19)";
        count++;
    }
    copy[count] = (struct option_row){NULL};
    return copy;
}

static const char *name_of_target(const struct agent_settings *settings, char room[32])
{
    const struct target_settings *target = &settings->target;
    const struct number_list *ids = target->pids.count ? &target->pids : &target->tids;
    if (target->name)
        return target->name;
    if (target->cgroup && *basename(target->cgroup))
        return basename(target->cgroup);
    if (!names_target(target) && settings->command)
        return basename(settings->command[0]);
    snprintf(room, 32, "/proc/%d/comm", ids->count ? ids->items[0] : 0);
    FILE *file = fopen(room, "re");
    const char *name = file ? fgets(room, 32, file) : NULL;
    if (file)
        fclose(file);
    return name ? name : "system";
}

static void add_usual_labels(struct agent_settings *settings)
{
    struct text_list *labels = &settings->labels;
    struct utsname names;
    char room[32];
    if (find_label(labels, "host=") == labels->count && uname(&names) == 0)
        set_label(labels, "host", strlen("host"), names.nodename);
    if (settings->service || find_label(labels, "service_name=") == labels->count)
        set_label(labels, "service_name", strlen("service_name"),
                  settings->service ? settings->service : name_of_target(settings, room));
    settings->service = strchr(labels->items[find_label(labels, "service_name=")], '=') + 1;
    if (!*settings->service)
        die_usage("the service needs a name; give it with --service");
}

static void check_outputs(const struct agent_settings *settings)
{
    const struct push_settings *push = &settings->push;
    if (!settings->folder && !settings->listen && !push->url)
        die_usage("the profiles have nowhere to go; add --dir FOLDER, --listen PORT or --push URL");
    if (settings->token_file && !settings->listen)
        die_usage("--token-file goes with --listen; a server's credentials go in --push-auth-file");
    if ((push->credentials_file || push->authorities_file || push->tenant) && !push->url)
        die_usage("--push-auth-file, --push-ca-file and --tenant go with --push");
}

static void choose_defaults(struct agent_settings *settings)
{
    struct ptap_sampler_options *rate = &settings->recording.rate;
    if (!rate->sample_period && !rate->sample_freq) {
        rate->sample_freq = DEFAULT_FREQUENCY;
        rate->allow |= rate->ring_size ? 0U : PTAP_ALLOW_SMALLER_RING;
        rate->ring_size = rate->ring_size ? rate->ring_size : RING_SIZE;
        /* The recorder's own tick comes sooner, and the kernel still wakes it at half a ring. */
        rate->wakeup_events = UINT16_MAX;
    }
    /* A clock takes none of the hardware's few counters from others, and is alike on every host. */
    if (!settings->target.events.list)
        parse_events("cpu-clock", &settings->target.events);
    if (!settings->folder && !settings->windows.keep_size && !settings->windows.keep_age) {
        settings->windows.keep_size = KEPT_WITHOUT_A_FOLDER;
        settings->windows.keep_age = AGE_WITHOUT_A_FOLDER;
    }
}

int give_labels(struct ptap_recorder *recorder, const struct text_list *labels,
                struct ptap_error *error)
{
    int result = 0;
    for (size_t i = 0; result >= 0 && i < labels->count; i++) {
        const char *sign = strchr(labels->items[i], '=');
        char *key = allocated(strndup(labels->items[i], (size_t)(sign - labels->items[i])));
        result = ptap_recorder_label(recorder, key, sign + 1, error);
        free(key);
    }
    return result;
}

void parse_settings(struct agent_settings *settings, int argc, char **argv)
{
    *settings = (struct agent_settings){.windows.size = sizeof settings->windows,
                                        .recording.command_line = (const char *const *)argv};
    struct option_row rates[MOST_ROWS], recordings[MOST_ROWS];
    const struct option_group groups[] = {
        {"Events and target", target_rows, &settings->target},
        {"Sampling", lasting_rows(rates, rate_rows), &settings->recording.rate},
        {NULL, lasting_rows(recordings, recording_rows), &settings->recording},
        {"History", history_rows, settings},
        {"Pull", pull_rows, settings},
        {"Push", push_rows, settings},
        {"Labels", label_rows, settings},
    };
    settings->command = parse_options(&syntax, groups, COUNT_OF(groups), argc, argv).command;
    check_target(&settings->target, settings->command != NULL);
    check_outputs(settings);
    check_recording(&settings->recording);
    choose_defaults(settings);
    add_usual_labels(settings);
    struct ptap_error error;
    if (give_labels(NULL, &settings->labels, &error) < 0)
        die_usage("%s", error.message);
}

void free_settings(struct agent_settings *settings)
{
    free_target_settings(&settings->target);
    for (size_t i = 0; i < settings->labels.count; i++)
        free((void *)settings->labels.items[i]);
    free(settings->labels.items);
}
