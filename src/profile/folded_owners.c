#include "profile/folded_owners.h"

#include <string.h>

#include "profile/folded_frames.h"

enum {
    MAX_NAME_LENGTH = 15, /* the kernel's, for a thread */
    MAX_ANCESTORS = 64,
};

typedef enum {
    PYTHON_PROCESS,
    PYTHON_THREAD,
    JAVA_THREAD,
    NAME_WITH_IDS,
} Label;

/* Names and command lines may have semicolons, so each pattern finds its own end. */
static const char *const patterns[] = {
    [PYTHON_PROCESS] = "^process (?<pid>\\d+):\"(?:[^\" ]*/)?(?<name>[^\" ]*+).*?\"(?:;|$)",
    [PYTHON_THREAD] = ("^thread \\((?:(?<tid>\\d+)|0x[[:xdigit:]]+)\\)(?:: (?<name>.*?))?"
                       "(?:;(?=[^;]* \\([^;]*\\)(?:;|$))|$)"),
    [JAVA_THREAD] = "^\\[(?:(?<name>.{0,256}?) )?tid=(?<tid>\\d+)\\](?:;|$)",
    [NAME_WITH_IDS] = "^(?<name>.+)-(?:(?<pid>\\d+)|\\?)(?:/(?<tid>\\d+))?$",
};

/* The functions with which stacks begin. Nothing calls them but one another. */
static const char *const outermost_functions[] = {
    "_start",
    "_start_c",
    "_dl_start_user",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "libc_start_main_stage2",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "__GI___clone",
    "__GI___clone3",
    "thread_start",
    "start_thread",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "runtime.main",
    "ret_from_fork",
    "ret_from_fork_asm",
    "entry_SYSCALL_64_after_hwframe",
    NULL,
};

/* Returns NULL if `text` does not match. */
static GMatchInfo *match(Label label, const char *text)
{
    static GRegex *regexes[G_N_ELEMENTS(patterns)];
    if (g_once_init_enter(&regexes[label]))
        g_once_init_leave(&regexes[label], g_regex_new(patterns[label], G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) found = NULL;
    return g_regex_match(regexes[label], text, 0, &found) ? g_steal_pointer(&found) : NULL;
}

static pid_t id_in(const GMatchInfo *found, const char *group)
{
    g_autofree char *digits = g_match_info_fetch_named(found, group);
    uint64_t id = digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
    return id <= G_MAXINT ? (pid_t)id : 0;
}

static const char *name_in(Profile *profile, const GMatchInfo *found)
{
    g_autofree char *name = g_match_info_fetch_named(found, "name");
    return name && name[0] ? profile_string(profile, name) : NULL;
}

/* Moves `stack` past the label, if it starts with one. */
static bool read_label(Profile *profile, Label label, char **stack, FoldedOwner *owner)
{
    g_autoptr(GMatchInfo) found = match(label, *stack);
    int end;
    if (!found || !g_match_info_fetch_pos(found, 0, NULL, &end))
        return false;
    if (label == PYTHON_PROCESS) {
        owner->pid = id_in(found, "pid");
        owner->program = name_in(profile, found);
    } else {
        owner->tid = id_in(found, "tid");
        owner->name = name_in(profile, found);
    }
    *stack += end;
    return true;
}

char *folded_owner_read_labels(Profile *profile, char *stack, FoldedOwner *owner)
{
    /* A child comes after its ancestors. */
    for (int i = 0; i < MAX_ANCESTORS && g_str_has_prefix(stack, "process "); i++)
        if (!read_label(profile, PYTHON_PROCESS, &stack, owner))
            break;
    if (g_str_has_prefix(stack, "thread ("))
        read_label(profile, PYTHON_THREAD, &stack, owner);
    else if (stack[0] == '[')
        read_label(profile, JAVA_THREAD, &stack, owner);
    return stack;
}

static bool has_offset(const char *frame)
{
    return frame[folded_frame_without_offset(frame)];
}

static bool is_outermost(const char *frame)
{
    g_autofree char *name = g_strndup(frame, strcspn(frame, "@+"));
    if (g_str_has_suffix(name, FOLDED_KERNEL_MARK))
        name[strlen(name) - strlen(FOLDED_KERNEL_MARK)] = '\0';
    return g_strv_contains(outermost_functions, name) ||
           g_str_has_prefix(name, "secondary_startup_64");
}

static bool could_be_name(const char *frame, size_t length)
{
    return length <= MAX_NAME_LENGTH && !strpbrk(frame, "[<") && !strstr(frame, "::") &&
           !strstr(frame, " (") && !strstr(frame, "0x") && !has_offset(frame) &&
           !is_outermost(frame);
}

void folded_roots_add(FoldedRoots *roots, const char *first, const char *second)
{
    if (roots->has_function)
        return;
    g_autoptr(GMatchInfo) with_ids = match(NAME_WITH_IDS, first);
    g_autofree char *name = with_ids ? g_match_info_fetch_named(with_ids, "name") : NULL;
    roots->has_function = !could_be_name(first, strlen(name ? name : first));
    /* A program may be called main, but then only the start-up code after it proves that. */
    roots->has_main |= g_str_equal(first, "main");
    if (!second || roots->has_name)
        return;
    roots->has_name = is_outermost(second);
    roots->has_likely_name |= with_ids || has_offset(second) || g_str_equal(second, "main") ||
                              g_str_has_prefix(second, "[unknown") || strstr(second, ".so");
}

/* "worker-1" may be a whole name, so only the form with both IDs is taken apart. */
FoldedOwner folded_owner_named(Profile *profile, const char *name)
{
    g_autoptr(GMatchInfo) found = strchr(name, '/') ? match(NAME_WITH_IDS, name) : NULL;
    if (found && id_in(found, "tid"))
        return (FoldedOwner){id_in(found, "pid"), id_in(found, "tid"), name_in(profile, found),
                             name_in(profile, found)};
    return (FoldedOwner){.program = profile_string(profile, name),
                         .name = profile_string(profile, name)};
}
