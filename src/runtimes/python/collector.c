#include "runtimes/python/collector.h"

#include "runtimes/python/threads.h"

enum {
    GENERATION_COUNT = 3,
    GENERATION_SIZE = 24,
    STATISTICS_SIZE = 24, /* of one generation, with the count of its collections first */
    /* From 3.15 each generation has a ring of records, and then an index. */
    RECORD_SIZE = 64,
    RECORD_COLLECTIONS = 16,
    YOUNG_RECORDS = 11,
    OLD_RECORDS = 3,
    MAX_SEARCHED_SIZE = 1024,
};

static uint64_t find_collector(const Python *python, uint64_t interpreter)
{
    return (python->layout.minor == 8 ? python->runtime : interpreter) + python->layout.gc;
}

static void count_in_rings(const Python *python, uint64_t ring, uint64_t *counts)
{
    for (unsigned generation = 0; generation < GENERATION_COUNT; generation++) {
        unsigned records = python->layout.is_free_threaded ? 1
                           : generation == 0               ? YOUNG_RECORDS
                                                           : OLD_RECORDS;
        for (; records > 0; records--, ring += RECORD_SIZE)
            counts[generation] =
                MAX(counts[generation], python_word(python, ring + RECORD_COLLECTIONS));
        ring += sizeof(uint64_t);
    }
}

/* The statistics are not in _Py_DebugOffsets, so check that they end where `collecting` begins. */
static bool count(const Python *python, uint64_t collector, uint64_t *young, uint64_t *old)
{
    const PythonLayout *layout = &python->layout;
    uint64_t statistics = collector + layout->gc_statistics, counts[GENERATION_COUNT] = {0};
    size_t size =
        layout->minor >= 15 ? sizeof statistics : (size_t)GENERATION_COUNT * STATISTICS_SIZE;
    if (layout->gc_collecting != layout->gc_statistics + size)
        return false;
    if (layout->minor >= 15)
        count_in_rings(python, python_word(python, statistics), counts);
    for (size_t i = 0; layout->minor < 15 && i < GENERATION_COUNT; i++)
        counts[i] = python_word(python, statistics + i * STATISTICS_SIZE);
    *young = counts[0] + counts[1];
    *old = counts[2];
    return true;
}

bool python_count_collections(void *data, uint64_t *young, uint64_t *old)
{
    const Python *python = data;
    python_begin_reading(python);
    uint64_t interpreter = python_word(python, python->runtime + python->layout.interpreters);
    return python->has_read_frames && interpreter && !python->has_subinterpreters &&
           count(python, find_collector(python, interpreter), young, old);
}

/* A collection zeroes the counts of its generations, and adds one to that of the next older. */
static Collection generation_of(const Python *python, uint64_t collector)
{
    if (python->layout.minor >= 14 || python->layout.is_free_threaded)
        return COLLECTION_SOME;
    for (size_t i = 1; i < GENERATION_COUNT; i++)
        if (read_cache_uint(python->memory,
                            collector + python->layout.gc_young_count + i * GENERATION_SIZE,
                            sizeof(int)))
            return COLLECTION_YOUNG;
    return COLLECTION_OLD;
}

void python_read_collector(Python *python, PythonThread *thread)
{
    const PythonLayout *layout = &python->layout;
    thread->collection = COLLECTION_NONE;
    if (!thread->state)
        return;
    uint64_t collector =
        find_collector(python, python_word(python, thread->state + layout->thread_interpreter));
    uint64_t young, old;
    bool is_first = !python->has_read_collector;
    python->has_read_collector = true;
    if (read_cache_uint(python->memory, collector + layout->gc_collecting, sizeof(int)) != 1 ||
        !count(python, collector, &young, &old))
        return;
    thread->collection = generation_of(python, collector);
    thread->collector = collector;
    thread->collection_number = young + old + 1;
    if (is_first && python->host->process->tasks->len > 1)
        python->interrupted_collection = thread->collection_number;
}

/* The collector's frames keep pointers to its state, and to its lists of the generations. */
static bool points_to_collector(const Python *python, const Task *task, uint64_t collector)
{
    Range stack = {task->stack.address, task->stack.address + MAX_SEARCHED_SIZE};
    return stack_copy_points_into(&task->stack, stack, &task->registers,
                                  (Range){collector, collector + python->layout.gc_collecting});
}

/*
 * Nothing records which thread is collecting, and while a finalizer waits, other threads run. So
 * among several threads it takes the GIL, a sign on the stack, and a collection whose start was
 * seen.
 */
Collection python_collection_of(Python *python, Task *task, const GArray *frames)
{
    const PythonThread *thread = python_thread_of(task);
    if (!thread->collection || task->state != THREAD_RUNNING || frames->len == 0 ||
        task->managed.state != MANAGED_READ)
        return COLLECTION_NONE;
    const RuntimeFrame *innermost = &g_array_index(frames, RuntimeFrame, 0);
    bool is_in_python = innermost->code && innermost->code->runtime == RUNTIME_PYTHON;
    if (is_in_python && !thread->has_run_on)
        python->interrupted_collection = thread->collection_number;
    if (is_in_python || python->interrupted_collection == thread->collection_number)
        return COLLECTION_NONE;
    bool is_it =
        python->layout.is_free_threaded ? innermost->module == python->module : thread->holds_gil;
    is_it &= task->process->tasks->len == 1 || points_to_collector(python, task, thread->collector);
    return is_it ? thread->collection : COLLECTION_NONE;
}
