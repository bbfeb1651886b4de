#include "runtimes/go/goroutines.h"

#include "base/clock.h"
#include "runtimes/go/batch.h"
#include "runtimes/go/waits.h"

#define WORD sizeof(uint64_t)

enum {
    /* A smaller batch costs more system calls, and a larger one gives goroutines time to move. */
    BATCH_SIZE = 64,
    MAX_STACK_SIZE = 256 * 1024,
    MAX_ATTEMPTS = 2,
};

/* What changes when a goroutine runs. The collector moves a stack, but keeps its depth. */
typedef struct {
    uint64_t id, pc, m;
    uint32_t depth;
    uint8_t state, run_count;
} Fingerprint;

/* One element of allgs. The runtime reuses a g, and never takes one out. */
typedef struct {
    uint64_t address;
    int64_t read_at;
    Fingerprint last;
} Slot;

typedef struct {
    Slot *slot;
    G g;
    Goroutine goroutine;
    Bytes caller_frame;
    bool has_object, is_done;
} Item;

struct GoroutineReader {
    Go *go;
    GArray *slots;
    unsigned next;      /* the slot whose turn it is */
    unsigned first_new; /* the slots from here on have never been read */
    Item items[BATCH_SIZE];
    unsigned item_count;
    Batch structs, stacks;
    GoWaitCache waits;
};

GoroutineReader *goroutine_reader_new(Go *go)
{
    GoroutineReader *reader = g_new0(GoroutineReader, 1);
    reader->go = go;
    reader->slots = g_array_new(false, true, sizeof(Slot));
    reader->structs = batch_new();
    reader->stacks = batch_new();
    reader->waits.channel_kinds = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < BATCH_SIZE; i++)
        reader->items[i].goroutine.places = g_ptr_array_new();
    return reader;
}

void goroutine_reader_free(GoroutineReader *reader)
{
    for (unsigned i = 0; i < BATCH_SIZE; i++)
        g_ptr_array_unref(reader->items[i].goroutine.places);
    g_hash_table_unref(reader->waits.channel_kinds);
    batch_free(&reader->structs);
    batch_free(&reader->stacks);
    g_array_unref(reader->slots);
    g_free(reader);
}

unsigned go_max_running(const Go *go)
{
    return (uint16_t)go_read_word(go, go->layout.all_ps + WORD);
}

/* A program that execs itself has the same addresses, so only its new allgs shows that. */
static bool is_another_list(const GoroutineReader *reader)
{
    const Go *go = reader->go;
    uint64_t slice[2], known = reader->slots->len, last;
    if (known == 0 || !go_read(go, go->layout.all_gs, slice, sizeof slice))
        return false;
    return slice[1] < known || (go_read(go, slice[0] + (known - 1) * WORD, &last, sizeof last) &&
                                last != g_array_index(reader->slots, Slot, known - 1).address);
}

static void forget_slots(GoroutineReader *reader, GoroutineListener listener)
{
    for (unsigned i = 0; i < reader->slots->len; i++)
        if (g_array_index(reader->slots, Slot, i).last.id)
            listener.on_change(listener.data,
                               &(Goroutine){.id = g_array_index(reader->slots, Slot, i).last.id});
    g_array_set_size(reader->slots, 0);
    reader->next = reader->first_new = 0;
}

/* An append may move the array, and stores the new length before the new element. */
static void add_new_slots(GoroutineReader *reader)
{
    const Go *go = reader->go;
    uint64_t slice[2], known = reader->slots->len;
    if (!go_read(go, go->layout.all_gs, slice, sizeof slice) || slice[1] <= known)
        return;
    if (slice[1] > MAX_GOROUTINES)
        profile_add_note(
            go->host->profile,
            "Process %d has had more than %d goroutines at once, and only that many are read.",
            go->host->process->pid, MAX_GOROUTINES);
    size_t count = MIN(slice[1], (uint64_t)MAX_GOROUTINES) - known;
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    if (count == 0 || !go_read(go, slice[0] + known * WORD, addresses, count * WORD) ||
        go_read_word(go, go->layout.all_gs) != slice[0])
        return;
    for (size_t i = 0; i < count && addresses[i]; i++)
        g_array_append_vals(reader->slots, &(Slot){.address = addresses[i]}, 1);
}

/* One that is about to park still has its m, and its stack is not saved yet. */
static GoroutineState state_of(const G *g)
{
    if (!g->id || g->status == STATUS_IDLE || g->status == STATUS_DEAD ||
        g->status >= STATUS_DEAD_EXTRA)
        return GOROUTINE_ENDED;
    if (g->m || g->status == STATUS_RUNNING || g->status == STATUS_SYSCALL)
        return GOROUTINE_ON_THREAD;
    return g->status == STATUS_RUNNABLE || g->status == STATUS_PREEMPTED ? GOROUTINE_RUNNABLE
                                                                         : GOROUTINE_WAITING;
}

static Fingerprint fingerprint_of(const G *g)
{
    GoroutineState state = state_of(g);
    if (state == GOROUTINE_ENDED)
        return (Fingerprint){0};
    if (state == GOROUTINE_ON_THREAD)
        return (Fingerprint){.id = g->id, .m = g->m, .state = (uint8_t)state};
    return (Fingerprint){g->id,          g->pc,       0, (uint32_t)(g->stack.end - g->sp),
                         (uint8_t)state, g->run_count};
}

static bool are_equal(Fingerprint a, Fingerprint b)
{
    return a.id == b.id && a.pc == b.pc && a.m == b.m && a.depth == b.depth && a.state == b.state &&
           a.run_count == b.run_count;
}

static void read_gs(GoroutineReader *reader)
{
    batch_begin(&reader->structs);
    for (unsigned i = 0; i < reader->item_count; i++)
        batch_add(&reader->structs, reader->items[i].is_done ? 0 : reader->items[i].slot->address,
                  reader->go->layout.g.size);
    batch_read(&reader->structs, reader->go->host->process);
}

static bool is_parked(const Item *item)
{
    return !item->is_done && (item->goroutine.state == GOROUTINE_WAITING ||
                              item->goroutine.state == GOROUTINE_RUNNABLE);
}

/* An unreadable g is left as it was, since the process may be exiting. */
static void take_g(GoroutineReader *reader, Item *item, Bytes bytes)
{
    item->g = go_g_decode(&reader->go->layout, bytes);
    item->is_done = bytes.size == 0 || are_equal(fingerprint_of(&item->g), item->slot->last);
    if (item->is_done)
        return;
    GPtrArray *places = item->goroutine.places;
    g_ptr_array_set_size(places, 0);
    item->goroutine = (Goroutine){.id = item->g.id, .state = state_of(&item->g), .places = places};
}

static void unwind(Go *go, Item *item, Bytes bytes)
{
    const Arch *arch = go->host->process->arch;
    Goroutine *goroutine = &item->goroutine;
    StackCopy stack = {
        .address = bytes.address, .size = bytes.size, .bytes = (uint8_t *)bytes.data};
    Registers registers = go_g_registers(arch, &item->g);
    item->caller_frame = (Bytes){0};
    for (bool made_call = true; goroutine->end == STACK_COMPLETE;) {
        const GoPlace *place = go_place_at(go, registers.pc, made_call);
        if (!place || goroutine->places->len == MAX_STACK_DEPTH) {
            goroutine->end = place ? STACK_TOO_DEEP : STACK_CORRUPT;
            return;
        }
        if (goroutine->places->len <= GO_MAX_SEMAPHORE_DEPTH &&
            g_str_equal(place->code->name, GO_SEMAPHORE_FUNCTION))
            item->caller_frame = bytes_slice(bytes, registers.value[arch->sp] - bytes.address,
                                             (uint32_t)place->frame_size);
        g_ptr_array_add(goroutine->places, (void *)place);
        if (place->role == GO_ROOT)
            return;
        goroutine->end = go_find_caller(arch, place, &stack, &registers, &registers);
        made_call = go_caller_made_call(place);
    }
}

static Parked parked_of(Item *item)
{
    return (Parked){&item->goroutine, item->slot->address, &item->g, item->caller_frame};
}

static void read_stacks(GoroutineReader *reader)
{
    Go *go = reader->go;
    Item *items = reader->items;
    batch_begin(&reader->stacks);
    for (unsigned i = 0; i < reader->item_count; i++) {
        const G *g = &items[i].g;
        batch_add(&reader->stacks, is_parked(&items[i]) && go_g_stack_has(g, g->sp) ? g->sp : 0,
                  MIN(g->stack.end - g->sp, (uint64_t)MAX_STACK_SIZE));
    }
    batch_read(&reader->stacks, go->host->process);
    batch_begin(&reader->structs);
    for (unsigned i = 0; i < reader->item_count; i++) {
        uint64_t sudog = 0;
        if (is_parked(&items[i]))
            unwind(go, &items[i], batch_get(&reader->stacks, i));
        items[i].has_object = is_parked(&items[i]) &&
                              items[i].goroutine.state == GOROUTINE_WAITING &&
                              go_wait_identify(go, &reader->waits, parked_of(&items[i]), &sudog);
        batch_add(&reader->structs, items[i].has_object ? sudog : 0, go->layout.sudog.size);
    }
    batch_read(&reader->structs, go->host->process);
    for (unsigned i = 0; i < reader->item_count; i++)
        if (items[i].has_object)
            go_wait_find_object(go, &reader->waits, parked_of(&items[i]),
                                batch_get(&reader->structs, i));
}

static bool is_in_runtime(const GoPlace *place)
{
    return place && (g_str_has_prefix(place->code->name, "runtime.") ||
                     g_str_has_prefix(place->code->name, "unique.runtime_"));
}

/* The runtime's goroutine for finalizers runs the program's code, and may get stuck in it. */
static bool is_internal(Go *go, const Item *item)
{
    const GPtrArray *places = item->goroutine.places;
    bool is_internal = item->g.id != 1 && is_in_runtime(go_place_at(go, item->g.start, false));
    for (unsigned i = 0; is_internal && i < places->len; i++)
        is_internal = is_in_runtime(places->pdata[i]);
    return is_internal;
}

static void report(GoroutineReader *reader, Item *item, GoroutineListener listener)
{
    Go *go = reader->go;
    Goroutine *goroutine = &item->goroutine;
    Fingerprint now = fingerprint_of(&item->g);
    if (item->slot->last.id && item->slot->last.id != now.id)
        listener.on_change(listener.data, &(Goroutine){.id = item->slot->last.id});
    item->slot->last = now;
    item->is_done = true;
    if (goroutine->state == GOROUTINE_ENDED)
        return;
    const Task *task =
        item->g.m ? process_find_task(go->host->process,
                                      (pid_t)go_read_word(go, item->g.m + go->layout.m.tid))
                  : NULL;
    goroutine->tid = task ? task->tid : 0;
    goroutine->creator = item->g.id == 1 ? NULL : go_place_at(go, item->g.created_at, true);
    goroutine->is_internal = is_internal(go, item);
    listener.on_change(listener.data, goroutine);
}

/* Its g was true when it was read, but nothing that was read later need belong to it. */
static void report_moved(GoroutineReader *reader, Item *item, GoroutineListener listener)
{
    uint64_t sudog;
    g_ptr_array_set_size(item->goroutine.places, 0);
    item->goroutine.end = STACK_MOVED;
    item->goroutine.object = 0;
    go_wait_identify(reader->go, &reader->waits, parked_of(item), &sudog);
    report(reader, item, listener);
    item->slot->last.pc = 0; /* so that the next read tries again */
}

/* Returns whether any of the items has moved, and is left with its new g. */
static bool confirm(GoroutineReader *reader, bool is_last_attempt, GoroutineListener listener)
{
    bool has_moved = false;
    read_gs(reader);
    for (unsigned i = 0; i < reader->item_count; i++) {
        Item *item = &reader->items[i];
        Bytes bytes = batch_get(&reader->structs, i);
        G again = go_g_decode(&reader->go->layout, bytes);
        if (item->is_done)
            continue;
        if (!is_parked(item) || (are_equal(fingerprint_of(&again), fingerprint_of(&item->g)) &&
                                 again.sp == item->g.sp && again.status != STATUS_COPYSTACK)) {
            report(reader, item, listener);
        } else if (is_last_attempt) {
            report_moved(reader, item, listener);
        } else {
            take_g(reader, item, bytes);
            has_moved = true;
        }
    }
    return has_moved;
}

static void read_batch(GoroutineReader *reader, Range slots, int64_t now,
                       GoroutineListener listener)
{
    reader->item_count = (unsigned)(slots.end - slots.start);
    for (unsigned i = 0; i < reader->item_count; i++) {
        reader->items[i].slot = &g_array_index(reader->slots, Slot, slots.start + i);
        reader->items[i].slot->read_at = now;
        reader->items[i].is_done = false;
    }
    read_gs(reader);
    bool has_work = false;
    for (unsigned i = 0; i < reader->item_count; i++) {
        take_g(reader, &reader->items[i], batch_get(&reader->structs, i));
        has_work |= !reader->items[i].is_done;
    }
    for (unsigned attempt = 1; has_work; attempt++) {
        read_stacks(reader);
        has_work = confirm(reader, attempt == MAX_ATTEMPTS, listener);
    }
}

int64_t goroutine_reader_read(GoroutineReader *reader, int64_t now, int64_t deadline,
                              GoroutineListener listener)
{
    if (is_another_list(reader))
        forget_slots(reader, listener);
    unsigned old = reader->first_new, left = old;
    add_new_slots(reader);
    while (reader->first_new < reader->slots->len && clock_now() < deadline) {
        unsigned end = MIN(reader->first_new + BATCH_SIZE, reader->slots->len);
        read_batch(reader, (Range){reader->first_new, end}, now, listener);
        reader->first_new = end;
    }
    while (left > 0 && clock_now() < deadline) {
        unsigned count = MIN(MIN(left, (unsigned)BATCH_SIZE), old - reader->next);
        read_batch(reader, (Range){reader->next, reader->next + count}, now, listener);
        reader->next = (reader->next + count) % old;
        left -= count;
    }
    if (reader->first_new < reader->slots->len || reader->slots->len == 0)
        return INT64_MIN;
    return g_array_index(reader->slots, Slot, reader->next).read_at;
}
