#include "runtimes/python/recall.h"

#include "runtimes/python/code.h"
#include "runtimes/python/frames.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/threads.h"

#define READ_INTERVAL_NS (100 * NS_PER_US)

enum {
    FIRST_READS = 32,
    MAX_FUNCTIONS = 1 << 16,
    MAX_PLACES = 64,
    MAX_CALLERS = 128,
    INSTRUCTION_SIZE = 2,
    MAX_HANDLER_SIZE = 128, /* of the machine code from an instruction's dispatch to its call */
};

/* The Python functions that led to a frame within one call of the evaluator, innermost first. */
typedef struct {
    GArray *frames; /* ManagedFrame: as far as all the reads agree */
    bool is_whole;
} Callers;

typedef struct {
    uint64_t code, bytecode, size;
    const ManagedCode *function;
    Callers anywhere;
    /* Callers, by the address of the frame, which depends on the sizes of its callers' frames. */
    GHashTable *by_place;
} Recalled;

static void callers_free(void *callers)
{
    g_array_unref(((Callers *)callers)->frames);
    g_free(callers);
}

static void recalled_free(void *data)
{
    Recalled *recalled = data;
    g_clear_pointer(&recalled->anywhere.frames, g_array_unref);
    g_hash_table_unref(recalled->by_place);
    g_free(recalled);
}

static int by_address(gconstpointer a, gconstpointer b, void *unused G_GNUC_UNUSED)
{
    return (a > b) - (a < b);
}

/* Keeps what `callers` has in common with these frames. */
static void merge(Callers *callers, const ManagedFrame *frames, unsigned count)
{
    if (!callers->frames) {
        callers->frames = g_array_new(false, false, sizeof *frames);
        g_array_append_vals(callers->frames, frames, MIN(count, (unsigned)MAX_CALLERS));
        callers->is_whole = true;
    }
    unsigned same = 0;
    for (; same < MIN(count, callers->frames->len); same++) {
        ManagedFrame *kept = &g_array_index(callers->frames, ManagedFrame, same);
        if (kept->code != frames[same].code)
            break;
        kept->line = kept->line == frames[same].line ? kept->line : 0;
    }
    callers->is_whole &= same == count && same == callers->frames->len;
    g_array_set_size(callers->frames, same);
}

static Recalled *recalled_for(const Python *python, FramePlace place, const ManagedCode *function)
{
    void *key = GSIZE_TO_POINTER(place.bytecode);
    Recalled *recalled = g_tree_lookup(python->recalled, key);
    if (recalled && recalled->function == function && recalled->code == place.code)
        return recalled;
    if (g_tree_nnodes(python->recalled) == MAX_FUNCTIONS)
        g_tree_remove_all(python->recalled);
    uint64_t size = python->layout.minor >= 11
                        ? INSTRUCTION_SIZE * python_length(python, place.code)
                        : python_length(python, place.bytecode - python->layout.bytes_data);
    recalled = g_new(Recalled, 1);
    *recalled = (Recalled){place.code, place.bytecode, size, function,
                           .by_place = g_hash_table_new_full(NULL, NULL, NULL, callers_free)};
    g_tree_insert(python->recalled, key, recalled);
    return recalled;
}

static void remember(const Python *python, const PythonThread *thread, unsigned index, unsigned end)
{
    const ManagedFrame *frame = &g_array_index(thread->frames, ManagedFrame, index);
    FramePlace place = g_array_index(thread->places, FramePlace, index);
    Recalled *recalled = recalled_for(python, place, frame->code);
    merge(&recalled->anywhere, frame + 1, end - index - 1);
    Callers *callers = g_hash_table_lookup(recalled->by_place, GSIZE_TO_POINTER(place.frame));
    if (!callers && g_hash_table_size(recalled->by_place) < MAX_PLACES) {
        callers = g_new0(Callers, 1);
        g_hash_table_insert(recalled->by_place, GSIZE_TO_POINTER(place.frame), callers);
    }
    if (callers)
        merge(callers, frame + 1, end - index - 1);
}

/* Before 3.11 each frame has its own call of the evaluator. */
static void read_and_remember(Python *python, Task *task)
{
    const PythonThread *thread = python_thread_of(task);
    if (!python_read_running_thread(python, task))
        return;
    const ManagedFrame *frames = (const ManagedFrame *)thread->frames->data;
    for (unsigned i = thread->frames->len, end = i; i > 0; i--) {
        if (python->layout.minor < 11 || (i < end && frames[i - 1].anchor != frames[i].anchor))
            end = i;
        remember(python, thread, i - 1, end);
    }
}

static const Recalled *function_at(const Python *python, uint64_t address)
{
    GTreeNode *after = g_tree_lower_bound(python->recalled, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(python->recalled);
    const Recalled *recalled = node ? g_tree_node_value(node) : NULL;
    return recalled && address - recalled->bytecode <= recalled->size ? recalled : NULL;
}

/* The value that points just after the current instruction; 0 unless they agree on the function. */
static uint64_t find_instruction(const Python *python, const uint64_t *values, unsigned count)
{
    uint64_t found = 0;
    for (const uint64_t *value = values; value < values + count; value++) {
        if (!function_at(python, *value))
            continue;
        if (found && function_at(python, found) != function_at(python, *value))
            return 0;
        found = MAX(found, *value);
    }
    return found;
}

/*
 * The evaluator may have moved a register to its frame for the call. Its other slots are stale, so
 * this lists only those that the x86-64 code since the last dispatch (jmp *reg) has written.
 */
static unsigned list_spilled(const RuntimeFrame *native, const StackCopy *stack, uint64_t *values)
{
    Bytes code = elf_file_bytes(module_file(native->module),
                                native->module_address - MAX_HANDLER_SIZE, native->module_address);
    unsigned count = 0;
    for (size_t at = 0; at < code.size && count < ARCH_MAX_REGISTERS; at++) {
        if ((bytes_u16(code, at) & 0xf8ff) == 0xe0ff)
            count = 0;
        /* mov [rsp + disp8], r64 */
        if ((bytes_u32(code, at) & 0xffc7fffb) == 0x24448948)
            count += stack_copy_read(stack, native->sp + bytes_u8(code, at + 4), &values[count],
                                     sizeof *values);
    }
    return count;
}

static uint64_t instruction_of(const Python *python, const RuntimeFrame *native,
                               const StackCopy *stack)
{
    uint64_t values[ARCH_MAX_REGISTERS];
    unsigned count = 0;
    for (unsigned i = 0; i < ARCH_MAX_REGISTERS; i++)
        if (native->registers->known >> i & 1)
            values[count++] = native->registers->value[i];
    uint64_t found = find_instruction(python, values, count);
    return found || python->host->process->arch != &arch_x86_64
               ? found
               : find_instruction(python, values, list_spilled(native, stack, values));
}

static const Callers *find_callers(const Recalled *recalled, const Registers *registers)
{
    for (unsigned i = 0; i < ARCH_MAX_REGISTERS; i++) {
        const Callers *callers =
            g_hash_table_lookup(recalled->by_place, GSIZE_TO_POINTER(registers->value[i]));
        if (callers && registers->known >> i & 1)
            return callers;
    }
    return &recalled->anywhere;
}

/* Appends the frames of one call of the evaluator. Returns false unless that is all of them. */
static bool recall_call(Python *python, const RuntimeFrame *native, const StackCopy *stack,
                        GArray *frames)
{
    uint64_t instruction = native->registers ? instruction_of(python, native, stack) : 0;
    const Recalled *recalled = instruction ? function_at(python, instruction) : NULL;
    CodeObject *code = recalled ? python_code_at(python, recalled->code) : NULL;
    if (!code || code->function != recalled->function)
        return false;
    int64_t offset = (int64_t)(instruction - recalled->bytecode) - INSTRUCTION_SIZE;
    ManagedFrame frame = {code->function, python_code_line(python, code, offset), native->sp};
    g_array_append_val(frames, frame);
    const Callers *callers = find_callers(recalled, native->registers);
    for (unsigned i = 0; i < callers->frames->len; i++) {
        frame = g_array_index(callers->frames, ManagedFrame, i);
        frame.anchor = native->sp;
        g_array_append_val(frames, frame);
    }
    return callers->is_whole;
}

static void keep_reading(Python *python, Task *task)
{
    unsigned reads =
        !python->recalled ? FIRST_READS : clock_now() - python->recalled_at > READ_INTERVAL_NS;
    if (!python->recalled) {
        python->recalled = g_tree_new_full(by_address, NULL, NULL, recalled_free);
        if (python->layout.minor >= 11)
            profile_add_note(python->host->profile,
                             "A Python function's callers are inferred from stacks that were read "
                             "at other moments. They are left out where those stacks differ.");
    }
    for (; reads > 0; reads--) {
        read_and_remember(python, task);
        python->recalled_at = clock_now();
    }
}

ManagedStack python_recall_stack(void *data, Task *task, const StackCopy *stack,
                                 const GArray *native, StackEnd end)
{
    Python *python = data;
    PythonThread *thread = python_thread_of(task);
    keep_reading(python, task);
    g_array_set_size(thread->frames, 0);
    bool is_whole = true;
    for (unsigned i = 0; is_whole && i < native->len; i++)
        if (python_is_evaluator(python, &g_array_index(native, RuntimeFrame, i)))
            is_whole =
                recall_call(python, &g_array_index(native, RuntimeFrame, i), stack, thread->frames);
    return (ManagedStack){.end =
                              is_whole || end != STACK_COMPLETE ? end : STACK_LACKS_MANAGED_FRAMES,
                          .frames = thread->frames};
}
