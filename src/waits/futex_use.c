#include "waits/futex_use.h"

#include <linux/futex.h>
#include <string.h>

#include "symbols/plt.h"
#include "target/lock_words.h"

enum {
    DEEPEST_FRAME = 8,
    MOST_MODULES = 2,
};

#define INTERNAL_LOCK "lll_lock_wait_private"

typedef struct {
    const char *globs; /* with spaces between */
    WaitKind kind;
    bool is_private;
    unsigned offset;
} Naming;

/* Symbols are matched as they are, mangled or not, but for their leading underscores. */
static const Naming namings[] = {
    {"pthread_cond_*wait* cnd_*wait g_cond_wait* *7Condvar*wait*", .kind = WAIT_CONDITION},
    {"pthread_mutex_*lock* mtx_*lock g_mutex_lock* *5Mutex14lock_contended*", .kind = WAIT_MUTEX},
    {"*6RwLock15write_contended*", .kind = WAIT_RWLOCK, .offset = 4},
    {"pthread_rwlock_*lock *6RwLock*_contended*", .kind = WAIT_RWLOCK},
    {"sem_*wait* new_sem_wait*", .kind = WAIT_SEMAPHORE},
    {"pthread_barrier_wait", .kind = WAIT_BARRIER},
    {"pthread_*join* thrd_join", .kind = WAIT_JOIN},
    {"pthread_once* cxa_guard_acquire pthread_cond_signal pthread_cond_broadcast",
     .kind = WAIT_LOCK},
    {"*8RawMutex9lock_slow*", .kind = WAIT_MUTEX, .is_private = true},
    {"*9RawRwLock*_slow*", .kind = WAIT_RWLOCK, .is_private = true},
};

/* For the callers of INTERNAL_LOCK. */
static const Naming internal_namings[] = {
    {"malloc* calloc realloc free cfree libc_*alloc libc_free int_free* *memalign aligned_alloc "
     "mallinfo* arena_get* Zd?Pv*",
     .kind = WAIT_MALLOC},
    {"IO_* flockfile *printf* *scanf* fput? fget? fwrite fread fflush fclose fopen* fseek* ftell* "
     "puts putc putchar getc getchar getline getdelim feof ferror",
     .kind = WAIT_STDIO},
};

static const Naming *find_naming(const Naming *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) globs = g_strsplit(table[i].globs, " ", -1);
        for (char **glob = globs; *glob; glob++)
            if (g_pattern_match_simple(*glob, name))
                return &table[i];
    }
    return NULL;
}

static void add_name(GPtrArray *names, const char *symbol)
{
    if (!symbol)
        return;
    symbol += g_str_has_prefix(symbol, "__GI_") ? strlen("__GI_") : 0;
    symbol += strspn(symbol, "_");
    g_ptr_array_add(names, g_strndup(symbol, strcspn(symbol, "@")));
}

/* A tail call leaves no frame, but a call from another module says what it asked for. */
static GPtrArray *inner_names(const GArray *frames, unsigned first)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    unsigned modules = 1;
    for (unsigned i = first; i < MIN(frames->len, (unsigned)DEEPEST_FRAME); i++) {
        const RawFrame *frame = &g_array_index(frames, RawFrame, i);
        if (!frame->module || !module_file(frame->module) || frame->is_signal_frame ||
            unwind_method_is_guess(frame->unwound_by))
            break;
        if (i > first && frame->module != frame[-1].module) {
            add_name(names, plt_callee_name(module_file(frame->module), frame->module_address + 1));
            /* Only syscall(2) leaves the meaning to its caller. */
            if (++modules > MOST_MODULES || !names->len || !g_str_equal(names->pdata[0], "syscall"))
                break;
        }
        const Symbol *symbol = module_symbol_at(frame->module, frame->module_address);
        add_name(names, symbol ? symbol->name : NULL);
    }
    return names;
}

static FutexUse use_by_names(Waits *waits, const GArray *frames)
{
    /* 32-bit x86 makes its system calls in the vDSO. */
    const Module *innermost_module = frames->len ? g_array_index(frames, RawFrame, 0).module : NULL;
    unsigned first = innermost_module && module_path(innermost_module)[0] == '[';
    g_autoptr(GPtrArray) names = inner_names(frames, first);
    const char *innermost = names->len ? names->pdata[0] : "";
    bool is_internal = g_str_equal(innermost, INTERNAL_LOCK);
    FutexUse use = {.kind = is_internal ? WAIT_LOCK : WAIT_FUTEX};
    if (first < frames->len && !g_str_equal(innermost, "syscall"))
        use.glibc = glibc_in(waits, g_array_index(frames, RawFrame, first).module);
    for (unsigned i = 0; i < names->len; i++) {
        const Naming *naming =
            is_internal
                ? find_naming(internal_namings, G_N_ELEMENTS(internal_namings), names->pdata[i])
                : find_naming(namings, G_N_ELEMENTS(namings), names->pdata[i]);
        if (naming)
            return (FutexUse){naming->kind, use.glibc, naming->is_private, naming->offset};
    }
    return use;
}

/* pthread_cond_wait ends by taking its mutex again, in a function that has no public name. */
static bool retakes_mutex(const Task *task, FutexUse use)
{
    return use.glibc && use.kind == WAIT_CONDITION && task->lock.address &&
           task->lock.address % task->process->arch->word_size == 0 &&
           ((int)task->call.args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
}

/* After a tail call to pthread_join no name is left, but the futex is a thread's ID in its
 * pthread_t. */
static bool is_nameless_join(const Task *task, FutexUse use)
{
    const Syscall *call = &task->call;
    return use.kind == WAIT_FUTEX && use.glibc && use.glibc->tid_offset &&
           !(call->args[1] & FUTEX_PRIVATE_FLAG) && glibc_may_be_tid(use.glibc, call->args[0]) &&
           process_find_task(task->process, (pid_t)call->args[2]);
}

FutexUse futex_use_of(Waits *waits, const Waiter *waiter)
{
    FutexUse *known = g_hash_table_lookup(waits->futex_uses, waiter->stack);
    if (!known) {
        known = g_new(FutexUse, 1);
        *known = use_by_names(waits, waiter->frames);
        g_hash_table_insert(waits->futex_uses, (void *)waiter->stack, known);
    }
    FutexUse use = *known;
    if (futex_inherits_priority(&waiter->task->call) || retakes_mutex(waiter->task, use))
        use.kind = WAIT_MUTEX;
    else if (is_nameless_join(waiter->task, use))
        use.kind = WAIT_JOIN;
    return use;
}
