/* What the user asks of the agent. */
#ifndef AGENT_SETTINGS_H
#define AGENT_SETTINGS_H

#include "options/analysis.h"
#include "run/recording.h"

#include <perftap/window.h>

struct push_settings {
    const char *url, *credentials_file, *authorities_file, *tenant;
};

struct agent_settings {
    struct target_settings target;
    struct recording_settings recording;
    char **command;
    struct ptap_window_options windows;
    const char *folder;
    const char *listen, *token_file;
    struct push_settings push;
    const char *service;
    /* Each is KEY=VALUE, and no two have one key. They include the host and the service. */
    struct text_list labels;
};

/* Exits after --help, and on wrong usage. */
void parse_settings(struct agent_settings *settings, int argc, char **argv);
void free_settings(struct agent_settings *settings);

/* With no recorder, it only checks them. */
int give_labels(struct ptap_recorder *recorder, const struct text_list *labels,
                struct ptap_error *error);

#endif
