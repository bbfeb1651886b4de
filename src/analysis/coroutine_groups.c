#include "analysis/coroutine_groups.h"

#include <inttypes.h>

#include "analysis/text.h"

#define MIN_AGE_NS (10 * NS_PER_MS)

enum {
    MAX_SEPARATE_OBJECTS = 3,
    MAX_OBJECT_WIDTH = 60,
};

static int compare_words(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] > b[i] ? 1 : -1;
    return 0;
}

/* The first PLACE_WORDS of a key say where a goroutine is. */
enum {
    PLACE_WORDS = 5,
    KEY_WORDS = 8,
};

static void make_key(const CoroutineChange *change, uint64_t key[KEY_WORDS])
{
    const Sample *sample = change->sample;
    uint64_t words[] = {(uintptr_t)sample->stack,
                        (uintptr_t)change->creator,
                        sample->wait ? (uintptr_t)sample->wait->function : sample->is_queued,
                        (uint64_t)change->tid,
                        change->is_internal,
                        change->object,
                        (uint64_t)change->time_ns,
                        change->id};
    memcpy(key, words, sizeof words);
}

static int compare_changes(const CoroutineChange *a, const CoroutineChange *b, size_t words)
{
    uint64_t a_key[KEY_WORDS], b_key[KEY_WORDS];
    make_key(a, a_key);
    make_key(b, b_key);
    return compare_words(a_key, b_key, words);
}

static int by_key(const void *left, const void *right)
{
    return compare_changes(*(void *const *)left, *(void *const *)right, KEY_WORDS);
}

static CoroutineGroup group_of(const Coroutines *coroutines, const CoroutineChange *const *changes,
                               unsigned count)
{
    CoroutineGroup group = {.first = changes[0], .count = count, .shortest_ns = INT64_MAX};
    for (unsigned i = 0; i < count; i++) {
        group.first = changes[i]->time_ns < group.first->time_ns ? changes[i] : group.first;
        group.object_count +=
            changes[i]->object && (i == 0 || changes[i]->object != changes[i - 1]->object);
        group.shortest_ns = MIN(group.shortest_ns, coroutines->whole_ns - changes[i]->time_ns);
    }
    group.longest_ns = coroutines->whole_ns - group.first->time_ns;
    return group;
}

/* How many of the changes from the first on have the same start of their key. */
static unsigned count_alike(const CoroutineChange *const *changes, unsigned count, size_t words)
{
    unsigned alike = 1;
    while (alike < count && compare_changes(changes[0], changes[alike], words) == 0)
        alike++;
    return alike;
}

static void add_place(GArray *groups, const Coroutines *coroutines,
                      const CoroutineChange *const *changes, unsigned count)
{
    CoroutineGroup whole = group_of(coroutines, changes, count);
    if (whole.object_count > MAX_SEPARATE_OBJECTS) {
        g_array_append_val(groups, whole);
        return;
    }
    for (unsigned i = 0, alike; i < count; i += alike) {
        alike = count_alike(changes + i, count - i, PLACE_WORDS + 1);
        CoroutineGroup group = group_of(coroutines, changes + i, alike);
        g_array_append_val(groups, group);
    }
}

static int level_of(const CoroutineGroup *group)
{
    const Sample *sample = group->first->sample;
    if (group->first->is_internal)
        return 0;
    if (sample_is_on_cpu(sample) || !sample->stack)
        return 1;
    if (sample->wait && wait_kind_is_lock(sample->wait->kind))
        return 6;
    return coroutine_is_held_up(sample) ? 4 + group->is_users : 2 + group->is_users;
}

static int by_level(const void *left, const void *right)
{
    const CoroutineGroup *a = left, *b = right;
    uint64_t a_key[] = {(uint64_t)level_of(a), a->count, b->first->id},
             b_key[] = {(uint64_t)level_of(b), b->count, a->first->id};
    return compare_words(b_key, a_key, G_N_ELEMENTS(a_key));
}

GArray *coroutines_group(const Coroutines *coroutines, Attribution *attribution, bool with_internal)
{
    g_autoptr(GPtrArray) last = g_ptr_array_new();
    for (unsigned i = 0; i < coroutines->spans->len; i++) {
        const CoroutineSpan *span = coroutine_span(coroutines, i);
        if (span->until_ns == STILL_THERE && (with_internal || !span->change->is_internal))
            g_ptr_array_add(last, (void *)span->change);
    }
    g_ptr_array_sort(last, by_key);
    GArray *groups = g_array_new(false, false, sizeof(CoroutineGroup));
    const CoroutineChange *const *changes = (const CoroutineChange *const *)last->pdata;
    for (unsigned i = 0, alike; i < last->len; i += alike) {
        alike = count_alike(changes + i, last->len - i, PLACE_WORDS);
        add_place(groups, coroutines, changes + i, alike);
    }
    for (unsigned i = 0; i < groups->len; i++) {
        CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        const Frame *frame = blamed_site(attribution, group->first->sample).frame;
        group->is_users = frame && frame_is_users(attribution, frame);
    }
    g_array_sort(groups, by_level);
    return groups;
}

char *describe_coroutine_group(const CoroutineGroup *group)
{
    g_autofree char *count = count_text(group->count);
    return group->count == 1 ? g_strdup_printf("goroutine %" PRIu64, group->first->id)
                             : g_strdup_printf("%s goroutines", count);
}

/* As "mutex 0xc000012345", "12 mutexes" or "a mutex". */
static void append_objects(GString *text, const CoroutineGroup *group, const char *noun)
{
    const WaitObject *object = group->first->sample->wait->object;
    g_autofree char *count = count_text(group->object_count);
    g_autofree char *name = object ? fit_text(object->name, MAX_OBJECT_WIDTH)
                                   : g_strdup_printf("0x%" PRIx64, group->first->object);
    if (group->object_count == 0)
        g_string_append_printf(text, "a %s", noun);
    else if (group->object_count == 1)
        g_string_append_printf(text, "%s %s", noun, name);
    else
        g_string_append_printf(text, "%s %s%s", count, noun,
                               g_str_has_suffix(noun, "x") ? "es" : "s");
}

char *describe_coroutine_activity(const CoroutineGroup *group)
{
    const Wait *wait = group->first->sample->wait;
    if (!wait && group->first->tid)
        return g_strdup_printf("on thread %d", group->first->tid);
    if (!wait)
        return g_strdup(group->first->sample->is_queued ? "runnable" : "on a thread");
    if (g_strcmp0(wait->function, "sleep") == 0)
        return g_strdup("asleep");
    GString *text = g_string_new("waiting for ");
    if (wait_kind_is_lock(wait->kind) || wait->kind == WAIT_JOIN) {
        append_objects(text, group,
                       wait->kind == WAIT_JOIN     ? "WaitGroup"
                       : wait->kind == WAIT_RWLOCK ? "RWMutex"
                                                   : "mutex");
        return g_string_free(text, false);
    }
    g_autofree char *reason =
        fit_text(wait->function ? wait->function : "a wait", MAX_OBJECT_WIDTH);
    g_string_printf(text, "in %s", reason);
    if (group->object_count > 0)
        append_objects(g_string_append(text, " on "), group,
                       wait->kind == WAIT_SLEEP    ? "timer"
                       : wait->kind == WAIT_SIGNAL ? "signal channel"
                                                   : "channel");
    return g_string_free(text, false);
}

char *describe_coroutine_age(const CoroutineGroup *group)
{
    if (group->longest_ns < MIN_AGE_NS || !group->first->sample->wait)
        return NULL;
    g_autofree char *age = age_text(group->longest_ns);
    return g_strdup_printf("seen for %s%s", group->shortest_ns < group->longest_ns ? "up to " : "",
                           age);
}

const Frame *coroutine_creator(const CoroutineChange *change)
{
    return change->creator ? &g_array_index(change->creator->frames, Frame, 0) : NULL;
}
