#include "runtimes/python/running.h"

#include "runtimes/python/links.h"
#include "runtimes/python/threads.h"

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

enum {
    AGREEING_GLIMPSES = 3,
    MAX_NEW_GLIMPSES = 24,

    MAX_SEARCHED_STACK_SIZE = 4096,
};

/* `age` is 0 for the latest. */
static Glimpse *glimpse_at(PythonThread *thread, unsigned age)
{
    return &thread->glimpses[(thread->glimpse_count - 1 - age) % KEPT_GLIMPSES];
}

void python_glimpse(Python *python, Task *task)
{
    PythonThread *thread = python_thread_of(task);
    thread->glimpse_count++;
    Glimpse *glimpse = glimpse_at(thread, 0);
    if (!glimpse->links)
        glimpse->links = g_array_new(false, false, sizeof(Link));

    glimpse->time = clock_now();
    glimpse->is_valid = python_read_links(python, task, thread->glimpse_plan, glimpse->links);
    read_cache_make_plan(python->memory, thread->glimpse_plan);
}

/* Only the innermost frame may have moved on. */
static bool are_same_calls(const GArray *left, const GArray *right)
{
    const Link *a = (const Link *)left->data, *b = (const Link *)right->data;
    return left->len == right->len &&
           (left->len == 0 || (a->address == b->address && a->code == b->code &&
                               memcmp(a + 1, b + 1, (left->len - 1) * sizeof *a) == 0));
}

/* The evaluator has the instruction's address in a register, or a callee has saved that. */
static bool sample_has_instruction(const Task *task, uint64_t instruction)
{
    Range stack = {task->stack.address, task->stack.address + MAX_SEARCHED_STACK_SIZE};
    return stack_copy_points_into(&task->stack, stack, &task->registers,
                                  (Range){instruction, instruction + MAX_INSTRUCTION_SIZE + 1});
}

static bool agrees_with_earlier(PythonThread *thread, unsigned age)
{
    if (age + 1 >= KEPT_GLIMPSES)
        return false;
    const Glimpse *glimpse = glimpse_at(thread, age), *earlier = glimpse_at(thread, age + 1);
    return glimpse->is_valid && earlier->is_valid && are_same_calls(glimpse->links, earlier->links);
}

const Glimpse *python_steady_glimpse(Python *python, Task *task)
{
    PythonThread *thread = python_thread_of(task);
    for (unsigned i = 0, agreeing = 0; i < MAX_NEW_GLIMPSES; i++) {
        python_glimpse(python, task);
        agreeing = i > 0 && agrees_with_earlier(thread, 0) ? agreeing + 1 : 1;
        if (agreeing == AGREEING_GLIMPSES)
            return glimpse_at(thread, 0);
    }
    return NULL;
}

static uint64_t instruction_of(const Python *python, const GArray *links)
{
    return python_link_position(python, (const Link *)links->data).address;
}

static bool is_at_sampled_instruction(const Python *python, const Task *task, const GArray *links)
{
    return links->len > 0 && sample_has_instruction(task, instruction_of(python, links));
}

/* A lone glimpse may have read some callers before the thread came to rest, or after it went on. */
static const Glimpse *find_sampled_glimpse(const Python *python, Task *task)
{
    PythonThread *thread = python_thread_of(task);
    for (unsigned age = KEPT_GLIMPSES; age-- > 0;) {
        const Glimpse *glimpse = glimpse_at(thread, age);
        bool is_confirmed =
            agrees_with_earlier(thread, age) || (age > 0 && agrees_with_earlier(thread, age - 1));
        if (is_confirmed && is_at_sampled_instruction(python, task, glimpse->links))
            return glimpse;
    }
    return NULL;
}

/* Covers what are_same_calls compares. Never 0, which is an empty slot. */
static uint64_t hash_calls(const GArray *links)
{
    uint64_t hash = 1;
    for (unsigned i = 0; i < links->len; i++) {
        const Link *link = &g_array_index(links, Link, i);
        uint64_t words[] = {link->address, link->code, i > 0 ? link->instruction : 0};
        for (size_t w = 0; w < G_N_ELEMENTS(words); w++)
            hash = (hash ^ hash >> 32 ^ words[w]) * HASH_MULTIPLIER;
    }
    return hash >> 16 | 1ULL << 63;
}

static void remember_calls(Python *python, const GArray *links)
{
    uint64_t hash = hash_calls(links);
    python->confirmed_paths[hash % KEPT_CALL_PATHS] = hash;
}

/* The valid glimpse that began closest to `time`; NULL if there is none. */
static const Glimpse *nearest_glimpse(const PythonThread *thread, int64_t time)
{
    const Glimpse *nearest = NULL;
    for (const Glimpse *glimpse = thread->glimpses; glimpse < thread->glimpses + KEPT_GLIMPSES;
         glimpse++)
        if (glimpse->is_valid &&
            (!nearest || ABS(glimpse->time - time) < ABS(nearest->time - time)))
            nearest = glimpse;
    return nearest;
}

/*
 * On some CPUs a sample keeps the thread still for only one glimpse. That one is not torn if its
 * calls are those of a glimpse that was confirmed at an earlier sample.
 */
static const Glimpse *find_lone_glimpse(const Python *python, Task *task)
{
    const Glimpse *glimpse = nearest_glimpse(python_thread_of(task), task->valid.from);
    if (!glimpse || !is_at_sampled_instruction(python, task, glimpse->links))
        return NULL;
    uint64_t hash = hash_calls(glimpse->links);
    return python->confirmed_paths[hash % KEPT_CALL_PATHS] == hash ? glimpse : NULL;
}

static const Glimpse *find_steady_glimpse(PythonThread *thread)
{
    for (unsigned age = 0, agreeing = 1; age < KEPT_GLIMPSES; age++) {
        agreeing = agrees_with_earlier(thread, age) ? agreeing + 1 : 1;
        if (agreeing == AGREEING_GLIMPSES)
            return glimpse_at(thread, age);
    }
    return NULL;
}

/*
 * The interpreter's own code is folded away, so there any line that ran a moment apart serves. But
 * a system call or a library must not be shown under a line that did not call it.
 */
const Glimpse *python_sampled_glimpse(Python *python, Task *task)
{
    bool is_in_interpreter =
        address_space_place(python->host->space, task->registers.pc).module == python->module;
    const Glimpse *found = find_sampled_glimpse(python, task);
    if (found)
        remember_calls(python, found->links);
    else
        found = find_lone_glimpse(python, task);
    python_thread_of(task)->sampled_instruction = found ? instruction_of(python, found->links) : 0;
    if (!found && is_in_interpreter)
        found = find_steady_glimpse(python_thread_of(task));
    if (found)
        return found;
    found = python_steady_glimpse(python, task);
    if (!found || found->links->len == 0 || is_in_interpreter)
        return found;
    python_thread_of(task)->sampled_instruction = instruction_of(python, found->links);
    return is_at_sampled_instruction(python, task, found->links) ? found : NULL;
}

void python_prepare_for_sample(Python *python, Task *task)
{
    PythonThread *thread = python_thread_of(task);
    for (size_t i = 0; i < KEPT_GLIMPSES; i++)
        thread->glimpses[i].is_valid = false;
    for (unsigned i = 1; i < AGREEING_GLIMPSES; i++)
        python_glimpse(python, task);
}
