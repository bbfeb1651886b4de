/*
 * A Selection is the user's choice of processes: by ID, name, systemd unit, cgroup or port, in any
 * mix. It can be listed again and again, as processes come and go.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    SELECT_ID, /* of a process, or of any thread of it */
    SELECT_NAME,
    SELECT_UNIT,
    SELECT_CGROUP,
    SELECT_PORT,
} SelectorKind;

typedef struct Selection Selection;

Selection *selection_new(void);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* An ID or a port is in `number`. The other kinds are in `text`, which is copied. */
void selection_add(Selection *selection, SelectorKind kind, unsigned number, const char *text);

/* The ID, if one ID is all that was selected; otherwise 0. */
pid_t selection_only_id(const Selection *selection);
/* Whether processes that start later can be in it. */
bool selection_may_grow(const Selection *selection);
/* Whether a child of a selected process is always selected too, as in a cgroup. */
bool selection_has_children(const Selection *selection);

/*
 * Makes the first list of the processes (pid_t): in the order of the selectors, and for each the
 * oldest first. IDs are listed as they were given, even those of no process. Returns NULL, with an
 * error, if any other selector matches nothing. The caller frees the list.
 */
GArray *selection_resolve(Selection *selection, GError **error);

/* After selection_resolve, returns a new list of the processes that match now. It may be empty. */
GArray *selection_list(const Selection *selection);
