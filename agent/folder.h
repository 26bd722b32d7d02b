/* Where the windows lie. Without --dir it is a private folder, which goes when the agent ends. */
#ifndef AGENT_FOLDER_H
#define AGENT_FOLDER_H

struct temporary_folder {
    char *path; /* NULL if there is none. */
    int lock;
};

/*
 * Makes `*folder`. If that is NULL, it makes a temporary one, and removes those that killed agents
 * have left. Returns an exit status.
 */
int make_folder(const char **folder, struct temporary_folder *temporary);
void remove_temporary_folder(struct temporary_folder *temporary);

#endif
