#include "waits/futex_use.h"

#include <linux/futex.h>
#include <string.h>

#include "process/lock_words.h"
#include "symbols/plt.h"

enum {
    MAX_FRAME_DEPTH = 8,
    MAX_MODULES = 2,
};

#define INTERNAL_LOCK "lll_lock_wait_private"

typedef struct {
    const char *globs; /* separated by spaces */
    WaitKind kind;
    bool is_private;
    unsigned offset;
    bool destroys;
} FutexFunction;

/* Symbols are matched without their leading underscores, and are not demangled. */
static const FutexFunction futex_functions[] = {
    {"pthread_cond_*wait* cnd_*wait g_cond_wait* *7Condvar*wait*", .kind = WAIT_CONDITION},
    {"pthread_cond_destroy cnd_destroy", .kind = WAIT_CONDITION, .destroys = true},
    {"pthread_mutex_*lock* mtx_*lock g_mutex_lock* *5Mutex14lock_contended*", .kind = WAIT_MUTEX},
    {"*6RwLock15write_contended*", .kind = WAIT_RWLOCK, .offset = 4},
    {"pthread_rwlock_*lock *6RwLock*_contended*", .kind = WAIT_RWLOCK},
    {"sem_*wait* new_sem_wait*", .kind = WAIT_SEMAPHORE},
    {"pthread_barrier_wait", .kind = WAIT_BARRIER},
    {"pthread_*join* thrd_join", .kind = WAIT_JOIN},
    {"pthread_once* call_once *4Once4call* cxa_guard_acquire pthread_cond_signal "
     "pthread_cond_broadcast",
     .kind = WAIT_LOCK},
    {"*8RawMutex9lock_slow*", .kind = WAIT_MUTEX, .is_private = true},
    {"*9RawRwLock*_slow*", .kind = WAIT_RWLOCK, .is_private = true},
};

/* What an INTERNAL_LOCK protects, by the function that called it. */
static const FutexFunction internal_futex_functions[] = {
    {"malloc* calloc realloc free cfree libc_*alloc libc_free int_free* *memalign aligned_alloc "
     "mallinfo* arena_get* Zd?Pv*",
     .kind = WAIT_MALLOC},
    {"IO_* flockfile *printf* *scanf* fput? fget? fwrite fread fflush fclose fopen* fseek* ftell* "
     "puts putc putchar getc getchar getline getdelim feof ferror",
     .kind = WAIT_STDIO},
};

static const FutexFunction *find_futex_function(const FutexFunction *table, size_t count,
                                                const char *name)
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

/* Callers in another module matter only for these, which say nothing themselves. */
static bool is_bare_call(const char *name)
{
    return g_str_equal(name, "syscall") || g_str_equal(name, "pause_nocancel");
}

/*
 * Returns the names of the innermost functions. A tail call leaves no frame, so where a call
 * crosses modules the name of the PLT entry that it went through is added too. A caller that was
 * found by following the code to a return counts, since musl has no unwind tables.
 */
static GPtrArray *inner_names(const GArray *frames, unsigned first)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    unsigned modules = 1;
    for (unsigned i = first; i < MIN(frames->len, (unsigned)MAX_FRAME_DEPTH); i++) {
        const RawFrame *frame = &g_array_index(frames, RawFrame, i);
        if (!frame->module || !module_file(frame->module) || frame->is_signal_frame ||
            (unwind_method_is_guess(frame->unwound_by) && frame->unwound_by != UNWOUND_BY_EPILOGUE))
            break;
        if (i > first && frame->module != frame[-1].module) {
            add_name(names, plt_callee_name(module_file(frame->module), frame->module_address + 1));
            if (++modules > MAX_MODULES || !names->len || !is_bare_call(names->pdata[0]))
                break;
        }
        const Symbol *symbol = module_symbol_at(frame->module, frame->module_address);
        add_name(names, symbol ? symbol->name : NULL);
    }
    return names;
}

/* A stripped glibc before 2.34 has no name for INTERNAL_LOCK, which sleeps in this way. */
static bool may_be_internal_lock(const Task *task, const RawFrame *innermost)
{
    return futex_operation(task) == FUTEX_WAIT && task->lock.address &&
           module_is_shared_glibc(innermost->module) &&
           !module_symbol_at(innermost->module, innermost->module_address);
}

static const FutexFunction *find_innermost(const GPtrArray *names, bool is_internal,
                                           bool may_be_internal)
{
    const FutexFunction *known = NULL;
    for (unsigned i = 0; !known && i < names->len; i++) {
        if (!is_internal)
            known = find_futex_function(futex_functions, G_N_ELEMENTS(futex_functions),
                                        names->pdata[i]);
        if (!known && (is_internal || may_be_internal))
            known = find_futex_function(internal_futex_functions,
                                        G_N_ELEMENTS(internal_futex_functions), names->pdata[i]);
    }
    return known;
}

static FutexUse use_by_names(const Task *task, const GArray *frames)
{
    /* 32-bit x86 makes its system calls in the vDSO. */
    const RawFrame *frame = (const RawFrame *)frames->data;
    unsigned first = frames->len && frame->module && module_path(frame->module)[0] == '[';
    if (first >= frames->len || !frame[first].module)
        return (FutexUse){.kind = WAIT_FUTEX};
    g_autoptr(GPtrArray) names = inner_names(frames, first);
    const char *innermost = names->len ? names->pdata[0] : "";
    bool is_internal = g_str_equal(innermost, INTERNAL_LOCK);
    const Libc *libc = g_str_equal(innermost, "syscall") ? NULL : libc_in(frame[first].module);
    const FutexFunction *known =
        find_innermost(names, is_internal, may_be_internal_lock(task, frame + first));
    if (!known)
        return (FutexUse){.kind = is_internal ? WAIT_LOCK : WAIT_FUTEX, .libc = libc};
    return (FutexUse){known->kind, libc, known->is_private, known->offset, known->destroys};
}

FutexUse futex_use_of(Waits *waits, const Waiter *waiter)
{
    Task *task = waiter->task;
    FutexUse *known = g_hash_table_lookup(waits->futex_uses, waiter->stack);
    if (!known) {
        known = g_new(FutexUse, 1);
        *known = use_by_names(task, waiter->frames);
        g_hash_table_insert(waits->futex_uses, (void *)waiter->stack, known);
    }
    FutexUse use = *known;
    if (futex_inherits_priority(&task->call))
        use.kind = WAIT_MUTEX;
    else if (use.libc && !use.destroys)
        use.kind = use.libc->classify(task, use.kind);
    /* A mutex that is changing hands is unrecognisable at times, but its stack stays the same. */
    if (known->kind == WAIT_FUTEX && use.kind == WAIT_MUTEX && use.libc == &glibc &&
        waiter->frames->len > 1)
        known->kind = WAIT_MUTEX;
    use.is_private |= use.libc && !use.libc->object_address(task, use.kind);
    return use;
}

bool futex_use_is_in_glibc_mutex(const Waiter *waiter)
{
    FutexUse use = use_by_names(waiter->task, waiter->frames);
    return use.libc == &glibc && use.kind == WAIT_MUTEX;
}
