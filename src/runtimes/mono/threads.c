/* What Mono's sleeping threads wait for, and which thread is running the garbage collector. */
#include <string.h>

#include "process/memory.h"
#include "process/syscalls.h"
#include "runtimes/mono/mono.h"

enum {
    CONDITION_SIZE = 48,
    MAX_STACK_WORDS = 128,
    OWNER_MASK = 0xffff,
    /* The offset of the robust list's head in glibc's struct pthread, on x86-64. */
    ANCHOR_OFFSET = 736,
    MAX_GETTER_SIZE = 32,
    MAX_SEARCH_DEPTH = 3,
    CALL_SIZE = 5,
};

/* The kind of wait, by a part of the name of the wrapper through which managed code called Mono. */
static const struct {
    const char *part;
    WaitKind kind;
} wrapper_kinds[] = {
    {"Monitor:try_enter", WAIT_MONITOR},  {"Monitor:Enter", WAIT_MONITOR},
    {"mono_monitor_enter", WAIT_MONITOR}, {":SleepInternal", WAIT_SLEEP},
    {":JoinInternal", WAIT_JOIN},         {"state_poll", WAIT_COLLECTOR},
    {"mono_gc_alloc", WAIT_COLLECTOR},
};

/* Searches the stack for a saved pointer to a MonoThreadsSync whose entry_cond has the futex. */
static uint64_t find_monitor(const Mono *mono, const Task *task)
{
    uint64_t sp = task->registers.value[task->process->arch->sp], futex = task->call.args[0],
             candidate;
    for (unsigned i = 0; i < MAX_STACK_WORDS && stack_copy_read(&task->stack, sp + i * sizeof sp,
                                                                &candidate, sizeof candidate);
         i++)
        if (candidate > UINT16_MAX && candidate % sizeof candidate == 0 &&
            candidate - sp > task->stack.size &&
            futex - mono_word(mono, candidate + mono->layout.monitor_condition) < CONDITION_SIZE)
            return candidate;
    return 0;
}

static void inspect_sleep(const Mono *mono, const Task *task, const ManagedCode *innermost,
                          RuntimeThreadState *runtime_state)
{
    /* To suspend a thread for a collection, Mono calls sigsuspend(2) in a signal handler. */
    if (syscall_is(task->process->arch, &task->call, "rt_sigsuspend")) {
        *runtime_state = (RuntimeThreadState){.has_wait = true, .kind = WAIT_COLLECTOR};
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrapper_kinds) && !runtime_state->has_wait; i++) {
        runtime_state->has_wait = strstr(innermost->name, wrapper_kinds[i].part);
        runtime_state->kind = wrapper_kinds[i].kind;
    }
    if (runtime_state->has_wait && runtime_state->kind == WAIT_MONITOR) {
        runtime_state->lock = find_monitor(mono, task);
        runtime_state->has_wait = runtime_state->lock != 0;
    }
}

static Collection generation_now(const Mono *mono)
{
    int32_t generation =
        mono->generation ? (int32_t)runtime_read(mono->host, mono->generation, sizeof generation)
                         : -1;
    return generation == 0 ? COLLECTION_YOUNG : generation == 1 ? COLLECTION_OLD : COLLECTION_SOME;
}

void mono_inspect(void *data, Task *task, const GArray *frames, RuntimeThreadState *runtime_state)
{
    const Mono *mono = data;
    for (unsigned i = 0; i < frames->len; i++) {
        const RuntimeFrame *frame = &g_array_index(frames, RuntimeFrame, i);
        if (frame->module == mono->program.module &&
            frame->module_address >= mono->collector.start &&
            frame->module_address < mono->collector.end) {
            runtime_state->collection = generation_now(mono);
            return;
        }
        if (frame->code) {
            if (task->state == THREAD_SLEEPING)
                inspect_sleep(mono, task, frame->code, runtime_state);
            return;
        }
    }
}

/*
 * Returns the offset from a pthread_t to Mono's thread-local "small ID"; 0 if unknown. It is
 * decoded from the exported getter, which on x86-64 is: mov rax, fs:[0]; mov eax, [rax + offset].
 */
static int small_id_offset(const Mono *mono)
{
    static const char load[] = "\x64\x48\x8b\x04\x25\0\0\0\0\x8b\x80";
    Bytes code = address_space_constants(mono->host->space,
                                         mono_function(mono, "mono_thread_info_get_small_id"));
    Bytes found =
        bytes_find(bytes_slice(code, 0, MAX_GETTER_SIZE + sizeof(int32_t)), load, sizeof load - 1);
    if (mono->host->process->arch != &arch_x86_64)
        return 0;
    return (int)bytes_int(found, sizeof load - 1, sizeof(int32_t));
}

/* On x86-64 the first word of struct pthread points to itself, which confirms the offset. */
static uint64_t pthread_of(const Mono *mono, const Task *task)
{
    uint64_t anchor = task->process->dump ? 0 : memory_robust_list_head(task->tid);
    uint64_t thread = anchor - ANCHOR_OFFSET;
    return anchor && mono_word(mono, thread) == thread ? thread : 0;
}

static bool has_small_id(const Mono *mono, const Task *task, uint64_t id)
{
    uint64_t thread = task_is_alive(task) ? pthread_of(mono, task) : 0;
    return thread && runtime_read(mono->host, thread + (uint64_t)mono->small_id_offset,
                                  sizeof(int32_t)) == id;
}

static const Task *monitor_owner(Mono *mono, uint64_t lock)
{
    const GPtrArray *tasks = mono->host->process->tasks;
    uint64_t id = runtime_read(mono->host, lock, sizeof(uint32_t)) & OWNER_MASK;
    if (!mono->small_id_offset)
        mono->small_id_offset = small_id_offset(mono);
    if (!mono->small_id_offset) {
        profile_add_note(mono->host->profile,
                         "The owners of Mono's monitors can be read only in the usual x86-64 "
                         "builds, so a deadlock among them would not be found here.");
        return NULL;
    }
    for (unsigned i = 0; id && i < tasks->len; i++) {
        unsigned index = (mono->last_owner + i) % tasks->len;
        if (has_small_id(mono, tasks->pdata[index], id)) {
            mono->last_owner = index;
            return tasks->pdata[index];
        }
    }
    return NULL;
}

/* The owner is read after the pause, so it is trusted only if the waiter has not woken since. */
ManagedLock mono_read_lock(void *data, Task *waiter, uint64_t lock)
{
    const Task *owner = monitor_owner(data, lock);
    return (ManagedLock){.owner = owner && owner != waiter && task_is_in_same_sleep(waiter) ? owner
                                                                                            : NULL};
}

bool mono_count_collections(void *data, uint64_t *young, uint64_t *old)
{
    const Mono *mono = data;
    uint64_t counts = mono->gc_stats ? mono_word(mono, mono->gc_stats) : 0;
    *young = (uint32_t)counts;
    *old = counts >> 32;
    return mono->gc_stats;
}

/* The largest function within `depth` x86 calls or jumps of the one at `start`. */
static Bytes largest_reachable(Module *module, uint64_t start, int depth)
{
    Bytes code = module_function_code(module, start), largest = code;
    if (code.address != start)
        return (Bytes){0};
    for (size_t at = 0; depth > 0 && at + CALL_SIZE <= code.size; at++) {
        int64_t offset = bytes_int(code, at + 1, sizeof(int32_t));
        Bytes callee =
            (bytes_u8(code, at) & 0xfe) == 0xe8
                ? largest_reachable(module, start + at + CALL_SIZE + (uint64_t)offset, depth - 1)
                : (Bytes){0};
        largest = callee.size > largest.size ? callee : largest;
    }
    return largest;
}

/* In a stripped Mono, it is the largest function that the exported mono_gc_collect leads to. */
Range mono_find_collector(const Mono *mono)
{
    Module *module = mono->program.module;
    uint64_t named = mono_function(mono, "sgen_perform_collection_inner"),
             exported = mono_function(mono, "mono_gc_collect");
    Bytes code = named ? module_function_code(module, named - mono->program.bias)
                 : exported && mono->host->process->arch == &arch_x86_64
                     ? largest_reachable(module, exported - mono->program.bias, MAX_SEARCH_DEPTH)
                     : (Bytes){0};
    return (Range){code.address, code.address + code.size};
}
