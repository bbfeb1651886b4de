/*
 * A Draft is the next contents of a regular file. It has no name until it is installed, so the file
 * stays as it was, and nothing is left behind, however stackshot ends before then.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char *name;    /* in `directory`; NULL if the file must be overwritten in place */
    int directory; /* held open, since another user may move the directories of a path */
    int old_fd;    /* the file that is there now, open for writing; or -1 */
    mode_t mode;   /* of a new file, before the umask; and of an old one too if `is_private` */
    bool is_private;
} Draft;

/*
 * Starts a draft for the regular file that was opened by `path` as `old_fd`, of which it takes
 * ownership. If `is_new`, that open made the file, and it is removed until the draft is installed.
 * Returns a descriptor to write the draft to; or -1, with errno set. Clear `draft` either way.
 */
int draft_open(Draft *draft, const char *path, int old_fd, bool is_new, bool is_private);
void draft_clear(Draft *draft);

/* Makes what was written to `fd` the file, where later writes go too. Returns 0 or an errno. */
int draft_install(Draft *draft, int fd);
