#include "findings/lock_owners.h"

#include <string.h>

/* A briefer wait may have ended, and its lock changed hands, while the stacks were read. */
#define MIN_DEDUCED_WAIT_NS (200 * NS_PER_MS)
#define GUARD_CALL "cxa_guard_acquire"
#define ONCE_CALL "pthread_once"

enum {
    MAX_CALL_DEPTH = 5,
    MAX_DEDUCTIONS = 64,
};

static const Frame *innermost_frame(const Stack *stack)
{
    return &g_array_index(stack->location->frames, Frame, 0);
}

static const Function *real_function(const Stack *stack)
{
    const GArray *frames = stack->location->frames;
    return g_array_index(frames, Frame, frames->len - 1).function;
}

/* The innermost place, within `depth`, that calls a function with `name` in its name; or NULL. */
static const Stack *find_call(const Stack *stack, const char *name, unsigned depth)
{
    for (bool is_inside = false; stack && depth > 0; stack = stack->caller, depth--) {
        bool is_it = strstr(real_function(stack)->name, name) != NULL;
        const char *callee = stack->location->callee;
        if (!is_it && (is_inside || (callee && strstr(callee, name))))
            return stack;
        is_inside = is_it;
    }
    return NULL;
}

static bool waits_for_ownerless_lock(const WaitNode *node)
{
    const Wait *wait = node->sample->wait;
    return node->role == ROLE_LOCK && wait->holder_count == 0 && !wait->timed &&
           (node->asleep_ns >= MIN_DEDUCED_WAIT_NS ||
            node->process->report->profile->origin == ORIGIN_CORE);
}

/* Where the thread waits in that call; NULL if it does not. */
static const Stack *waiting_call(const Sample *sample, const char *name)
{
    return sample->wait && sample->wait->kind == WAIT_LOCK
               ? find_call(sample->stack, name, MAX_CALL_DEPTH)
               : NULL;
}

typedef enum {
    NOT_INSIDE,
    MAYBE_INSIDE,
    AT_SAME_PLACE,
} Match;

/* A static's initializer runs in the function that takes its guard, and often on the same line. */
static Match match_guard(const Sample *sample, const Stack *wanted)
{
    const Frame *guard = innermost_frame(wanted);
    const Stack *own = waiting_call(sample, GUARD_CALL);
    g_autoptr(GPtrArray) frames = stack_frames(own ? own : sample->stack);
    Match best = NOT_INSIDE;
    for (unsigned i = own != NULL; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        if (frame->function == guard->function)
            best =
                MAX(best, guard->line && frame->line == guard->line ? AT_SAME_PLACE : MAYBE_INSIDE);
    }
    return best;
}

/* A once's routine runs below pthread_once. */
static Match match_once(const Sample *sample, const Stack *wanted)
{
    const Stack *own = waiting_call(sample, ONCE_CALL);
    Match best = NOT_INSIDE;
    for (const Stack *call = find_call(own ? own->caller : sample->stack, ONCE_CALL, G_MAXUINT);
         call; call = find_call(call->caller, ONCE_CALL, G_MAXUINT))
        best = MAX(best, call->location == wanted->location ? AT_SAME_PLACE : MAYBE_INSIDE);
    return best;
}

static WaitNode *deduce_initializer(const WaitNode *waiter)
{
    const Stack *guard = waiting_call(waiter->sample, GUARD_CALL);
    const Stack *once = waiting_call(waiter->sample, ONCE_CALL);
    const GPtrArray *nodes = waiter->process->nodes;
    WaitNode *found[AT_SAME_PLACE + 1] = {0};
    unsigned counts[AT_SAME_PLACE + 1] = {0};
    for (unsigned i = 0; (guard || once) && i < nodes->len; i++) {
        WaitNode *node = nodes->pdata[i];
        if (!node->sample->stack || node->sample->stack_end != STACK_COMPLETE)
            return NULL;
        Match match = guard ? match_guard(node->sample, guard) : match_once(node->sample, once);
        found[match] = node;
        counts[match]++;
    }
    Match best = counts[AT_SAME_PLACE] ? AT_SAME_PLACE : MAYBE_INSIDE;
    /* One wrapper may guard many initializers, so the waiter's own earlier call proves less. */
    bool is_doubtful = found[best] == waiter && counts[MAYBE_INSIDE] + counts[AT_SAME_PLACE] > 1;
    return counts[best] == 1 && !is_doubtful ? found[best] : NULL;
}

void find_initializers(WaitGraph *graph)
{
    g_autoptr(GHashTable) by_sample = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        WaitNode *node = graph->nodes->pdata[i];
        if (!node->is_steady || !waits_for_ownerless_lock(node))
            continue;
        WaitNode *known = g_hash_table_lookup(by_sample, node->sample);
        if (known && known->process == node->process) {
            node->initializer = known->initializer == known ? NULL : known->initializer;
        } else if (g_hash_table_size(by_sample) < MAX_DEDUCTIONS) {
            node->initializer = deduce_initializer(node);
            g_hash_table_insert(by_sample, (void *)node->sample, node);
        }
    }
}

static const Stack *interrupted_stack(const Sample *sample)
{
    for (const Stack *stack = sample->stack; stack; stack = stack->caller)
        if (g_str_equal(real_function(stack)->name, SIGNAL_FRAME_NAME))
            return stack->caller;
    return NULL;
}

static bool is_in_module(const Stack *stack, const Stack *other)
{
    return stack && stack->location->module == other->location->module;
}

const char *interrupted_call(const Sample *sample)
{
    const Stack *first = interrupted_stack(sample);
    if (!first)
        return NULL;
    const Stack *entry = first;
    const char *module = function_module_name(real_function(first));
    while (module && g_str_has_prefix(module, "libc") && is_in_module(entry->caller, first))
        entry = entry->caller;
    const char *callee = entry->caller ? entry->caller->location->callee : NULL;
    return callee ? callee : real_function(entry)->has_symbol ? real_function(entry)->name : NULL;
}

static bool is_in_allocator(const Stack *stack)
{
    const char *callee = stack->caller ? stack->caller->location->callee : NULL;
    g_autofree char *names = g_strconcat(real_function(stack)->name, " ", callee, NULL);
    return g_regex_match_simple(
        "(\\b|_)(malloc|calloc|realloc|c?free|memalign|fork|_Zd[la]Pvm?)(\\b|_)", names, 0, 0);
}

/* Whether the handler's call into the library goes through the same function. */
static bool is_reentered(const Sample *sample, const Stack *interrupted)
{
    for (const Stack *stack = sample->stack;
         is_in_module(stack, interrupted) &&
         !g_str_equal(real_function(stack)->name, SIGNAL_FRAME_NAME);
         stack = stack->caller)
        if (real_function(stack) == real_function(interrupted))
            return true;
    return false;
}

bool handler_wants_own_lock(const WaitNode *node)
{
    const Sample *sample = node->sample;
    const Stack *first = waits_for_ownerless_lock(node) ? interrupted_stack(sample) : NULL;
    /* If it was interrupted while it waited for the lock, another thread has it. */
    if (!first || real_function(first) == real_function(sample->stack))
        return false;
    for (const Stack *stack = first; is_in_module(stack, sample->stack); stack = stack->caller)
        if (sample->wait->kind == WAIT_MALLOC ? is_in_allocator(stack)
                                              : is_reentered(sample, stack))
            return true;
    return false;
}
