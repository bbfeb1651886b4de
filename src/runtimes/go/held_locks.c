#include "runtimes/go/held_locks.h"

enum {
    MAX_INLINING_DEPTH = 64,
    MAX_SEARCHED_CODE = 256 * 1024,
};

typedef enum {
    LOCKS = 1,
    UNLOCKS = 2,
} Action;

typedef struct {
    unsigned line;
    Action action;
} LockLine;

static const struct {
    const char *name;
    Action action;
} methods[] = {
    {"sync.(*Mutex).Lock", LOCKS},       {"sync.(*RWMutex).Lock", LOCKS},
    {"sync.(*RWMutex).RLock", LOCKS},    {"sync.(*Mutex).Unlock", UNLOCKS},
    {"sync.(*RWMutex).Unlock", UNLOCKS}, {"sync.(*RWMutex).RUnlock", UNLOCKS},
};

/* From Go 1.24, the code of sync.Mutex is that of internal/sync.Mutex. */
static Action action_of_inlined(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(methods); i++)
        if (g_str_has_suffix(name, methods[i].name))
            return methods[i].action;
    return 0;
}

static Action action_of_call(Go *go, uint64_t callee)
{
    if (!go->lock_calls) {
        go->lock_calls = g_hash_table_new(NULL, NULL);
        for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
            g_hash_table_insert(
                go->lock_calls,
                GSIZE_TO_POINTER(go_table_look_up(go->table, methods[i].name).start),
                GUINT_TO_POINTER(methods[i].action));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(go->lock_calls, GSIZE_TO_POINTER(callee)));
}

/* The line of the function itself, also for code that was inlined into it. */
static unsigned own_line(const ManagedCode *code, uint64_t address)
{
    CodeLine line = managed_code_line(code, address);
    for (unsigned depth = 0; line.inlined && depth < MAX_INLINING_DEPTH; depth++)
        line = managed_code_line(code, line.call_address);
    return line.line;
}

static void add_action(GHashTable *actions, unsigned line, Action action)
{
    void *key = GUINT_TO_POINTER(line);
    g_hash_table_insert(
        actions, key,
        GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(actions, key)) | action));
}

static void add_calls(Go *go, const ManagedCode *code, GHashTable *actions)
{
    Bytes bytes = bytes_slice(go_code(go, code->range), 0, MAX_SEARCHED_CODE);
    const Arch *arch = go->host->process->arch;
    for (size_t at = 0; at + MAX_CALL_SIZE <= bytes.size;
         at += arch->link_register ? sizeof(uint32_t) : 1) {
        uint64_t callee = 0;
        Action action =
            arch->ends_with_call(bytes_slice(bytes, at, MAX_CALL_SIZE), &callee) && callee
                ? action_of_call(go, callee)
                : 0;
        if (action)
            add_action(actions, own_line(code, bytes.address + at + MAX_CALL_SIZE - 1), action);
    }
}

/* A line that both locks and unlocks has an inlined helper, and leaves the lock as it was. */
static void list_line(void *line, void *action, void *lines)
{
    if (GPOINTER_TO_UINT(action) != (LOCKS | UNLOCKS))
        g_array_append_vals(lines, &(LockLine){GPOINTER_TO_UINT(line), GPOINTER_TO_UINT(action)},
                            1);
}

static const GArray *lock_lines_of(Go *go, const ManagedCode *code)
{
    GArray *lines = g_hash_table_lookup(go->lock_lines, code);
    if (lines)
        return lines;
    g_autoptr(GHashTable) actions = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < code->lines->len; i++) {
        const CodeLine *line = &g_array_index(code->lines, CodeLine, i);
        if (action_of_inlined(line->inlined))
            add_action(actions, own_line(code, line->address), action_of_inlined(line->inlined));
    }
    add_calls(go, code, actions);
    lines = g_array_new(false, false, sizeof(LockLine));
    g_hash_table_foreach(actions, list_line, lines);
    g_hash_table_insert(go->lock_lines, (void *)code, lines);
    return lines;
}

/* An Unlock on an earlier line may be before an early return, and then another one comes next. */
bool go_may_hold_lock(Go *go, const ManagedCode *code, uint64_t address)
{
    if (g_str_has_prefix(code->name, "runtime.") || strstr(code->name, "Mutex)."))
        return false;
    const GArray *lines = lock_lines_of(go, code);
    unsigned here = own_line(code, address), locks = 0, unlocks = 0;
    LockLine next = {G_MAXUINT, 0};
    for (unsigned i = 0; i < lines->len; i++) {
        LockLine line = g_array_index(lines, LockLine, i);
        if (line.line < here)
            ++*(line.action == LOCKS ? &locks : &unlocks);
        else if (line.line < next.line)
            next = line;
    }
    return locks > unlocks || (locks > 0 && next.action == UNLOCKS);
}
