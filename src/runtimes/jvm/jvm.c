/* Finds HotSpot in a process, and tells whether it can be read. */
#include "runtimes/jvm/jvm.h"

#include "runtimes/jvm/code_cache.h"
#include "runtimes/jvm/counters.h"
#include "runtimes/jvm/interpreter.h"
#include "runtimes/jvm/locks.h"
#include "runtimes/jvm/methods.h"
#include "runtimes/jvm/threads.h"
#include "runtimes/jvm/waits.h"

#define MAX_EPOCH_NS (5 * NS_PER_MS)
#define RETRY_NS (5 * NS_PER_MS)

enum {
    MAX_FLAGS = 8192,
    MAX_STRING_LENGTH = 256,
    DEFAULT_CODE_ALIGNMENT = 32,
    /* UNSIGNED5: a byte below this ends a number, and each byte is worth 64 times the last. */
    STREAM_LAST_BYTE_LIMIT = 192,
    STREAM_SHIFT = 6,
    STREAM_MAX_BYTES = 5,
};

uint32_t jvm_stream_next(const Jvm *jvm, uint64_t *address)
{
    uint32_t sum = 0, excluded = jvm->layout.version >= 21; /* it no longer uses the byte 0 */
    for (unsigned i = 0; i < STREAM_MAX_BYTES; i++) {
        uint32_t byte = jvm_u8(jvm, (*address)++);
        sum += (byte - excluded) << (STREAM_SHIFT * i);
        if (byte < STREAM_LAST_BYTE_LIMIT)
            break;
    }
    return sum;
}

const char *jvm_constant_string(const Jvm *jvm, uint64_t address)
{
    address -= jvm->library.bias;
    return bytes_string(
        elf_file_bytes(module_file(jvm->library.module), address, address + MAX_STRING_LENGTH), 0);
}

bool jvm_heap_is_still(const Jvm *jvm)
{
    const JvmLayout *layout = &jvm->layout;
    uint64_t heap = jvm_word(jvm, layout->statics.collected_heap);
    /* These collectors move objects while the program runs. The others count before they move. */
    return !jvm->flags.zgc && !jvm->flags.shenandoah && !jvm->is_collecting &&
           runtime_read(jvm->host, heap + layout->heap.collections, sizeof(uint32_t)) ==
               jvm->collections;
}

static void begin_epoch(Jvm *jvm)
{
    int64_t now = clock_now();
    if (now - jvm->epoch_began < MAX_EPOCH_NS)
        return;
    const JvmLayout *layout = &jvm->layout;
    jvm->epoch++;
    jvm->epoch_began = now;
    read_cache_begin(jvm->memory, process_live_tid(jvm->host->process), NULL);
    uint64_t heap = jvm_word(jvm, layout->statics.collected_heap);
    jvm->collections = jvm_u32(jvm, heap + layout->heap.collections);
    jvm->is_collecting = jvm_u8(jvm, heap + layout->heap.is_collecting);
}

/* Each of them fits in its first byte. */
static void read_flags(Jvm *jvm)
{
    const JvmLayout *layout = &jvm->layout;
    JvmFlags *flags = &jvm->flags;
    const struct {
        const char *name;
        uint8_t *value;
    } wanted[] = {
        {"UseCompressedOops", &flags->compressed_oops},
        {"UseCompressedClassPointers", &flags->compressed_classes},
        {"UseCompactObjectHeaders", &flags->compact_headers},
        {"DebugNonSafepoints", &flags->lines_everywhere},
        {"UseZGC", &flags->zgc},
        {"UseShenandoahGC", &flags->shenandoah},
        {"CodeEntryAlignment", &flags->code_alignment},
    };
    uint64_t flag = jvm_word(jvm, layout->flag.table);
    for (uint64_t left = MIN(jvm_word(jvm, layout->flag.count), (uint64_t)MAX_FLAGS); left > 0;
         left--, flag += layout->flag.size) {
        const char *name = jvm_constant_string(jvm, jvm_word(jvm, flag + layout->flag.name));
        for (size_t i = 0; name && i < G_N_ELEMENTS(wanted); i++)
            if (g_str_equal(name, wanted[i].name))
                *wanted[i].value = jvm_u8(jvm, jvm_word(jvm, flag + layout->flag.address));
    }
    flags->code_alignment = flags->code_alignment ? flags->code_alignment : DEFAULT_CODE_ALIGNMENT;
}

/* Java 8's VM calls itself 25, and lacks the security version that came with 9. */
static unsigned find_version(const Jvm *jvm, const VmStructs *structs)
{
    enum {
        VM_OF_JAVA_8 = 25
    };
    uint64_t address, unused;
    if (!vm_structs_find(structs, "Abstract_VM_Version::_vm_major_version", &address))
        return 0;
    unsigned major = jvm_u32(jvm, address);
    if (!major || vm_structs_find(structs, "Abstract_VM_Version::_vm_security_version", &unused))
        return major;
    return major == VM_OF_JAVA_8 ? 8 : 7;
}

static void give_up(Jvm *jvm)
{
    jvm->state = JVM_UNKNOWN;
    profile_add_note(jvm->host->profile,
                     "%s is not HotSpot " JVM_VERSIONS " for x86-64, so Java's methods have names "
                     "only from a perf map. For that, start Java with -XX:+PreserveFramePointer, "
                     "and run `jcmd %d Compiler.perfmap` before sampling.",
                     module_path(jvm->library.module), jvm->host->process->pid);
}

/* Returns false if the layout is not known, or not yet. */
static bool find_layout(Jvm *jvm)
{
    g_autoptr(VmStructs) structs =
        jvm->host->process->arch == &arch_x86_64 ? vm_structs_read(jvm->host, jvm->library) : NULL;
    jvm->layout.version = structs ? find_version(jvm, structs) : 0;
    if (structs && (!jvm->layout.version || jvm_layout_find(structs, &jvm->layout)))
        return jvm->layout.version;
    give_up(jvm);
    return false;
}

/* The second Java thread is started by Java code, so by then the interpreter is complete. */
static void try_to_start(Jvm *jvm)
{
    read_cache_begin(jvm->memory, process_live_tid(jvm->host->process), NULL);
    if ((!jvm->layout.version && !find_layout(jvm)) ||
        jvm_u32(jvm, jvm->layout.statics.thread_count) < 2)
        return;
    read_flags(jvm);
    jvm->call_stub_return = jvm_word(jvm, jvm->layout.statics.call_stub_return);
    jvm->methods = jvm_methods_new();
    jvm->code_cache = jvm_code_cache_new(jvm);
    jvm->interpreter = jvm_interpreter_new(jvm);
    jvm->threads = jvm_threads_new();
    jvm->locks = jvm_locks_new();
    jvm->field_offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    jvm->vm_functions = g_hash_table_new(NULL, NULL);
    jvm->state = JVM_READABLE;
    if (jvm->flags.zgc || jvm->flags.shenandoah)
        profile_add_note(jvm->host->profile,
                         "%s moves objects while they are read, so threads lack their whole names, "
                         "and some locks their classes and owners. A deadlock may be missed, which "
                         "`jcmd %d Thread.print` would show.",
                         jvm->flags.zgc ? "ZGC" : "Shenandoah", jvm->host->process->pid);
}

static bool prepare(Jvm *jvm)
{
    if (jvm->state == JVM_STARTING &&
        (jvm->layout.version || clock_now() - jvm->tried_at > RETRY_NS)) {
        try_to_start(jvm);
        jvm->tried_at = clock_now();
    }
    if (jvm->state == JVM_READABLE)
        begin_epoch(jvm);
    return jvm->state == JVM_READABLE;
}

Jvm *jvm_of(const Runtimes *runtimes)
{
    Jvm *jvm = runtimes_attached(runtimes, &jvm_runtime);
    return jvm && prepare(jvm) ? jvm : NULL;
}

static void *attach(RuntimeHost *host)
{
    Placement library = runtime_find_module(host, "libjvm.so*");
    if (!library.module)
        return NULL;
    Jvm *jvm = g_new(Jvm, 1);
    *jvm = (Jvm){.host = host,
                 .library = library,
                 .directory = runtime_working_directory(host),
                 .started_at = runtime_start_time(host),
                 .memory = read_cache_new(host->process, host->space)};
    /* So that the first snapshot has each thread's state of the right moment. */
    if (prepare(jvm))
        jvm_update_threads(jvm);
    return jvm;
}

static void free_jvm(void *data)
{
    Jvm *jvm = data;
    if (jvm->state == JVM_READABLE) {
        jvm_methods_free(jvm->methods);
        jvm_code_cache_free(jvm->code_cache);
        jvm_interpreter_free(jvm->interpreter);
        jvm_threads_free(jvm->threads);
        jvm_locks_free(jvm->locks);
        g_hash_table_unref(jvm->field_offsets);
        g_hash_table_unref(jvm->vm_functions);
    }
    read_cache_free(jvm->memory);
    g_free(jvm->counters);
    g_free(jvm->directory);
    g_free(jvm);
}

/* Java's frames are on the native stack, so a perf sample has them, and needs no stop. */
static ManagedState read_frames(void *data, Task *task, ManagedRead how)
{
    Jvm *jvm = data;
    jvm->epoch_began = 0;
    if (jvm->state == JVM_READABLE)
        jvm_capture_thread(jvm, task, how);
    return MANAGED_NONE;
}

static void inspect(void *jvm, Task *task, const GArray *frames, RuntimeThreadState *state)
{
    if (prepare(jvm))
        jvm_inspect(jvm, task, frames, state);
}

static ManagedLock read_lock(void *jvm, Task *waiter, uint64_t lock G_GNUC_UNUSED)
{
    return prepare(jvm) ? jvm_read_lock(jvm, waiter) : (ManagedLock){0};
}

static bool count_collections(void *jvm, uint64_t *young, uint64_t *old)
{
    return prepare(jvm) && jvm_read_counters(jvm, young, old);
}

const RuntimeClass jvm_runtime = {
    .attach = attach,
    .free = free_jvm,
    .read_frames = read_frames,
    .inspect = inspect,
    .read_lock = read_lock,
    .count_collections = count_collections,
    .attaches_at_load = true,
};
