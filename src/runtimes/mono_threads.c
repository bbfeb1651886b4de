/* What Mono's threads are really doing when they sleep, and which of them is collecting. */
#include <string.h>

#include "runtimes/mono.h"
#include "target/memory.h"

enum {
    CONDITION_SIZE = 48,
    MOST_STACK_WORDS = 128,
    OWNER_MASK = 0xffff,
    /* From a pthread_t to the thread's anchor, on x86-64. */
    ANCHOR_OFFSET = 736,
    LONGEST_GETTER = 32,
    DEEPEST_SEARCH = 3,
    CALL_SIZE = 5,
};

/* By the wrapper through which managed code went into the runtime. */
static const struct {
    const char *part;
    WaitKind kind;
} wrapper_kinds[] = {
    {"Monitor:try_enter", WAIT_MONITOR},  {"Monitor:Enter", WAIT_MONITOR},
    {"mono_monitor_enter", WAIT_MONITOR}, {":SleepInternal", WAIT_SLEEP},
    {":JoinInternal", WAIT_JOIN},         {"state_poll", WAIT_COLLECTOR},
    {"mono_gc_alloc", WAIT_COLLECTOR},
};

/* The monitor is among the saved registers, and it points to the condition. */
static uint64_t find_monitor(const Mono *mono, const Task *task)
{
    uint64_t sp = task->registers.value[task->process->arch->sp], futex = task->call.args[0],
             candidate;
    for (unsigned i = 0; i < MOST_STACK_WORDS && stack_copy_read(&task->stack, sp + i * sizeof sp,
                                                                 &candidate, sizeof candidate);
         i++)
        if (candidate > UINT16_MAX && candidate % sizeof candidate == 0 &&
            candidate - sp > task->stack.size &&
            futex - mono_word(mono, candidate + mono->layout.monitor_condition) < CONDITION_SIZE)
            return candidate;
    return 0;
}

static void inspect_sleep(const Mono *mono, const Task *task, const ManagedCode *innermost,
                          Insight *insight)
{
    /* Mono suspends a thread for a collection in a signal's handler, whatever it was doing. */
    if (g_strcmp0(task->process->arch->syscall_name(task->call.number), "rt_sigsuspend") == 0) {
        *insight = (Insight){.has_wait = true, .kind = WAIT_COLLECTOR};
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrapper_kinds) && !insight->has_wait; i++) {
        insight->has_wait = strstr(innermost->name, wrapper_kinds[i].part);
        insight->kind = wrapper_kinds[i].kind;
    }
    if (insight->has_wait && insight->kind == WAIT_MONITOR) {
        insight->lock = find_monitor(mono, task);
        insight->has_wait = insight->lock != 0;
    }
}

static Collection generation_now(const Mono *mono)
{
    int32_t generation =
        mono->generation ? (int32_t)runtime_read(mono->host, mono->generation, sizeof generation)
                         : -1;
    return generation == 0 ? COLLECTION_YOUNG : generation == 1 ? COLLECTION_OLD : COLLECTION_SOME;
}

void mono_inspect(void *data, Task *task, const GArray *frames, Insight *insight)
{
    const Mono *mono = data;
    for (unsigned i = 0; i < frames->len; i++) {
        const RuntimeFrame *frame = &g_array_index(frames, RuntimeFrame, i);
        if (frame->module == mono->program.module &&
            frame->module_address >= mono->collector.start &&
            frame->module_address < mono->collector.end) {
            insight->collection = generation_now(mono);
            return;
        }
        if (frame->code) {
            if (task->state == THREAD_SLEEPING)
                inspect_sleep(mono, task, frame->code, insight);
            return;
        }
    }
}

/*
 * From a pthread_t to Mono's ID for the thread; 0 if unknown. On x86-64 the exported getter is:
 * mov rax, fs:[0]; mov eax, [rax + offset].
 */
static int small_id_offset(const Mono *mono)
{
    static const char load[] = "\x64\x48\x8b\x04\x25\0\0\0\0\x8b\x80";
    Code code = address_space_constants(mono->host->space,
                                        mono_function(mono, "mono_thread_info_get_small_id"));
    const uint8_t *found = code.size > LONGEST_GETTER + sizeof(int32_t)
                               ? memmem(code.bytes, LONGEST_GETTER, load, sizeof load - 1)
                               : NULL;
    int32_t offset = 0;
    if (found && mono->host->process->arch == &arch_x86_64)
        memcpy(&offset, found + sizeof load - 1, sizeof offset);
    return offset;
}

/* A pthread_t points to itself. */
static uint64_t pthread_of(const Mono *mono, const Task *task)
{
    uint64_t anchor = task->process->core ? 0 : memory_thread_anchor(task->tid);
    uint64_t thread = anchor - ANCHOR_OFFSET;
    return anchor && mono_word(mono, thread) == thread ? thread : 0;
}

static bool has_small_id(const Mono *mono, const Task *task, uint64_t id)
{
    uint64_t thread = task_is_alive(task) ? pthread_of(mono, task) : 0;
    return thread && runtime_read(mono->host, thread + (uint64_t)mono->small_id_offset,
                                  sizeof(int32_t)) == id;
}

const Task *mono_lock_owner(void *data, uint64_t lock)
{
    Mono *mono = data;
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

bool mono_count_collections(void *data, uint64_t *young, uint64_t *old)
{
    const Mono *mono = data;
    uint64_t counts = mono->statistics ? mono_word(mono, mono->statistics) : 0;
    *young = (uint32_t)counts;
    *old = counts >> 32;
    return mono->statistics;
}

/* The largest function within `depth` x86 calls or jumps of the one at `start`. */
static Code largest_under(Module *module, uint64_t start, int depth)
{
    Code code = module_function_code(module, start), largest = code;
    if (code.address != start)
        return (Code){0};
    for (size_t at = 0; depth > 0 && at + CALL_SIZE <= code.size; at++) {
        int32_t offset;
        memcpy(&offset, code.bytes + at + 1, sizeof offset);
        Code callee =
            (code.bytes[at] & 0xfe) == 0xe8
                ? largest_under(module, start + at + CALL_SIZE + (uint64_t)offset, depth - 1)
                : (Code){0};
        largest = callee.size > largest.size ? callee : largest;
    }
    return largest;
}

/* Stripped, it is what the exported mono_gc_collect comes down to through two small functions. */
Range mono_find_collector(const Mono *mono)
{
    Module *module = mono->program.module;
    uint64_t named = mono_function(mono, "sgen_perform_collection_inner"),
             exported = mono_function(mono, "mono_gc_collect");
    Code code = named ? module_function_code(module, named - mono->program.bias)
                : exported && mono->host->process->arch == &arch_x86_64
                    ? largest_under(module, exported - mono->program.bias, DEEPEST_SEARCH)
                    : (Code){0};
    return (Range){code.address, code.address + code.size};
}
