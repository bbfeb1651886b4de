/* The walker of Mono's collector, SGen. A type is a vtable's address. */
#include "heap/walker.h"
#include "runtimes/mono.h"
#include "target/error.h"

enum {
    /* The list of the major heap's blocks, in buckets that double. */
    LIST_FIRST_BUCKET_SIZE = 32,
    LIST_LENGTH = 264,
    LIST_TAGS = 7,
    MOST_BLOCKS = 1 << 26,

    BLOCK_SLOT_SIZE = 0,
    BLOCK_STATE = 4,
    BLOCK_MARKS = 40,
    BLOCK_SIZE = 16384,
    BLOCK_FIRST_SLOT = 0x130,
    BLOCK_SWEPT = 0,
    BLOCK_MARKING = 1,
    BLOCK_NEEDS_SWEEPING = 3,

    LARGE_NEXT = 0,
    LARGE_SIZE = 8,
    LARGE_OBJECT = 24,
    MOST_LARGE_OBJECTS = 1 << 24,

    FRAGMENT_NEXT = 0,
    FRAGMENT_UNUSED = 16,
    FRAGMENT_END = 24,
    MOST_FRAGMENTS = 1 << 20,

    OBJECT_SMALLEST = 16,
    STRING_LENGTH = 16,
    ARRAY_BOUNDS = 16,
    ARRAY_LENGTH = 24,
    ARRAY_BOUND_SIZE = 8,
    TYPE_STRING = 0x0e,
    SHAPE_CACHE_BITS = 10,
};

typedef struct {
    uint64_t vtable;
    uint32_t size; /* of an instance, or of an array's element */
    uint8_t rank;
    bool is_string;
} Shape;

typedef struct {
    const Mono *mono;
    /* The addresses of its variables. */
    uint64_t blocks, block_size, large_objects, nursery_start, nursery_end, fragments, filler,
        is_stopped;
    Shape shapes[1 << SHAPE_CACHE_BITS];
} Sgen;

static bool find_variables(Sgen *sgen)
{
    const Mono *mono = sgen->mono;
    return mono && mono->generation && (sgen->blocks = mono_variable(mono, "allocated_blocks")) &&
           (sgen->block_size = mono_variable(mono, "ms_block_size")) &&
           (sgen->large_objects = mono_variable(mono, "sgen_los_object_list")) &&
           (sgen->nursery_start = mono_variable(mono, "sgen_nursery_start")) &&
           (sgen->nursery_end = mono_variable(mono, "sgen_nursery_end")) &&
           (sgen->fragments = mono_variable(mono, "mutator_allocator")) &&
           (sgen->filler = mono_variable(mono, "array_fill_vtable")) &&
           (sgen->is_stopped = mono_variable(mono, "world_is_stopped"));
}

/* Returns what keeps the heap from being walked, or NULL. */
static const MonoObstacle *prepare(Sgen *sgen, const RuntimeHost *host)
{
    static const MonoObstacle no_variables = {
        "the variables of its collector cannot be found",
        "Install the debug package of the same version (mono-runtime-dbg), or give --debug-dir. "
        "No restart is needed."};
    static const MonoObstacle other_blocks = {
        "its collector's blocks are not of 16 KiB, as happens where pages are larger than that",
        "`stackshot alloc` can still tell who allocates."};
    const MonoObstacle *obstacle = mono_obstacle(host);
    if (obstacle)
        return obstacle;
    if (!find_variables(sgen))
        return &no_variables;
    return runtime_read(host, sgen->block_size, sizeof(int32_t)) == BLOCK_SIZE ? NULL
                                                                               : &other_blocks;
}

static void *open_walker(Runtimes *runtimes, GError **error)
{
    const RuntimeHost *host = runtimes_host(runtimes);
    if (!mono_is_present(host))
        return NULL;
    g_autofree Sgen *sgen = g_new0(Sgen, 1);
    sgen->mono = runtimes_find(runtimes, &mono_runtime);
    const MonoObstacle *obstacle = prepare(sgen, host);
    if (!obstacle)
        return g_steal_pointer(&sgen);
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "process %d is Mono, and %s\n%s",
                host->process->pid, obstacle->cause, obstacle->remedy);
    return NULL;
}

/* A thread in native code may be clearing its next piece of the nursery. */
static bool is_allocator_code(const void *data, uint64_t pc)
{
    const Mapping *mapping = memory_map_find(((const Sgen *)data)->mono->host->process->map, pc);
    return mapping && mapping->inode && !mono_is_precompiled_image(mapping->path);
}

static Shape read_shape(const Sgen *sgen, Reader *reader, uint64_t vtable)
{
    const MonoLayout *layout = &sgen->mono->layout;
    uint64_t class = reader_word(reader, vtable);
    uint8_t rank = reader_byte(reader, class + layout->class_rank);
    uint32_t size = reader_int(reader, class + layout->class_instance_size);
    if (size < OBJECT_SMALLEST)
        return (Shape){0};
    return (Shape){vtable, rank ? reader_int(reader, class + layout->class_sizes) : size, rank,
                   reader_byte(reader, class + layout->class_type + MONO_TYPE_CODE) == TYPE_STRING};
}

/* NULL if it is no vtable. */
static const Shape *shape_of(Sgen *sgen, Reader *reader, uint64_t vtable)
{
    Shape *shape = &sgen->shapes[cache_slot(vtable, SHAPE_CACHE_BITS)];
    if (shape->vtable != vtable)
        *shape = read_shape(sgen, reader, vtable);
    return shape->vtable ? shape : NULL;
}

/* Returns 0 if it is no object. */
static uint64_t object_size(Sgen *sgen, Reader *reader, uint64_t object, uint64_t vtable)
{
    const Shape *shape = shape_of(sgen, reader, vtable);
    if (!shape)
        return 0;
    uint64_t size = shape->size;
    if (shape->is_string)
        size = mono_string_size(reader_int(reader, object + STRING_LENGTH));
    if (shape->rank)
        size = MONO_ARRAY_HEADER + size * reader_int(reader, object + ARRAY_LENGTH);
    if (shape->rank && reader_word(reader, object + ARRAY_BOUNDS))
        size += -size % sizeof(uint32_t) + (uint64_t)shape->rank * ARRAY_BOUND_SIZE;
    return mono_aligned_size(size);
}

/* Objects lie end to end, with zeros or fillers where there are none. */
static WalkResult walk_young(Sgen *sgen, Reader *reader, Range range, HeapVisitor visitor,
                             Walk *walk)
{
    uint64_t filler = reader_word(reader, sgen->filler);
    for (uint64_t object = range.start, size; object < range.end; object += size) {
        const uint8_t *view = reader_view(reader, object, sizeof object);
        uint64_t vtable = view ? word_in(view, 0) : 0;
        size = vtable ? object_size(sgen, reader, object, vtable) : MONO_OBJECT_ALIGNMENT;
        if (!view || !size || size > range.end - object)
            return walk_fail(walk, "the object", object);
        if (vtable && vtable != filler)
            visitor.visit(visitor.data, object, size, vtable);
        else
            walk->slack.free += (int64_t)size;
    }
    return WALK_DONE;
}

/* The parts that no thread has been given yet are not cleared. They are listed by address. */
static WalkResult walk_nursery(Sgen *sgen, Reader *reader, HeapVisitor visitor, Walk *walk)
{
    uint64_t start = reader_word(reader, sgen->nursery_start),
             end = reader_word(reader, sgen->nursery_end);
    uint64_t fragment = reader_word(reader, sgen->fragments);
    for (int count = 0; fragment;
         count++, fragment = reader_word(reader, fragment + FRAGMENT_NEXT)) {
        Range unused = {reader_word(reader, fragment + FRAGMENT_UNUSED),
                        reader_word(reader, fragment + FRAGMENT_END)};
        if (count == MOST_FRAGMENTS || unused.start < start || unused.end < unused.start ||
            unused.end > end)
            return walk_fail(walk, "a fragment of the nursery", fragment);
        if (walk_young(sgen, reader, (Range){start, unused.start}, visitor, walk) != WALK_DONE)
            return WALK_FAILED;
        walk->slack.free += (int64_t)(unused.end - unused.start);
        start = unused.end;
    }
    return walk_young(sgen, reader, (Range){start, end}, visitor, walk);
}

/* A free slot points to the next in its block. Until a block is swept, its marks tell. */
static WalkResult walk_block(Sgen *sgen, Reader *reader, uint64_t block, HeapVisitor visitor,
                             Walk *walk)
{
    const uint8_t *view = reader_view(reader, block, BLOCK_SIZE);
    uint16_t size = view ? (uint16_t)word_in(view, BLOCK_SLOT_SIZE) : 0;
    if (size < OBJECT_SMALLEST || size % MONO_OBJECT_ALIGNMENT)
        return walk_fail(walk, "the block", block);
    uint32_t state = (uint32_t)word_in(view, BLOCK_STATE);
    if (state != BLOCK_SWEPT && state != BLOCK_MARKING && state != BLOCK_NEEDS_SWEEPING)
        return WALK_BUSY;
    for (size_t offset = BLOCK_FIRST_SLOT; offset + size <= BLOCK_SIZE; offset += size) {
        uint64_t vtable = word_in(view, offset), bit = offset / MONO_OBJECT_ALIGNMENT;
        bool is_dead =
            state == BLOCK_NEEDS_SWEEPING && !(view[BLOCK_MARKS + bit / 8] >> bit % 8 & 1);
        if (is_dead || !vtable || vtable - block < BLOCK_SIZE)
            walk->slack.fragmented += size;
        else if (shape_of(sgen, reader, vtable))
            visitor.visit(visitor.data, block + offset, size, vtable);
        else
            return walk_fail(walk, "the object", block + offset);
    }
    return WALK_DONE;
}

static WalkResult walk_blocks(Sgen *sgen, Reader *reader, HeapVisitor visitor, Walk *walk)
{
    uint32_t count = reader_int(reader, sgen->blocks + LIST_LENGTH);
    WalkResult result =
        count > MOST_BLOCKS ? walk_fail(walk, "the list of blocks", sgen->blocks) : WALK_DONE;
    for (uint64_t i = 0; result == WALK_DONE && i < count; i++) {
        uint64_t place = i + LIST_FIRST_BUCKET_SIZE;
        uint64_t bucket = g_bit_storage(place) - g_bit_storage(LIST_FIRST_BUCKET_SIZE);
        uint64_t entries = reader_word(reader, sgen->blocks + bucket * sizeof place);
        uint64_t block =
            reader_word(reader, entries + (place - ((uint64_t)LIST_FIRST_BUCKET_SIZE << bucket)) *
                                              sizeof place);
        if (block)
            result = walk_block(sgen, reader, block & ~(uint64_t)LIST_TAGS, visitor, walk);
    }
    return result;
}

static WalkResult walk_large_objects(Sgen *sgen, Reader *reader, HeapVisitor visitor, Walk *walk)
{
    uint64_t entry = reader_word(reader, sgen->large_objects);
    for (int count = 0; entry; count++) {
        const uint8_t *view = reader_view(reader, entry, LARGE_OBJECT + sizeof entry);
        uint64_t vtable = view ? word_in(view, LARGE_OBJECT) : 0;
        if (count == MOST_LARGE_OBJECTS || !vtable || !shape_of(sgen, reader, vtable))
            return walk_fail(walk, "the large object", entry);
        visitor.visit(visitor.data, entry + LARGE_OBJECT, word_in(view, LARGE_SIZE) & ~UINT64_C(1),
                      vtable);
        entry = word_in(view, LARGE_NEXT);
    }
    return WALK_DONE;
}

static WalkResult walk_heap(void *data, Reader *reader, HeapVisitor visitor, Walk *walk)
{
    Sgen *sgen = data;
    if (reader_int(reader, sgen->is_stopped) ||
        (int32_t)reader_int(reader, sgen->mono->generation) != -1)
        return WALK_BUSY;
    g_ptr_array_add(walk->notes, "Garbage that has not been collected yet is counted too.");
    WalkResult result = walk_nursery(sgen, reader, visitor, walk);
    if (result == WALK_DONE)
        result = walk_large_objects(sgen, reader, visitor, walk);
    if (result == WALK_DONE)
        result = walk_blocks(sgen, reader, visitor, walk);
    walk->slack.free += walk->slack.fragmented;
    return result;
}

static char *type_name(const void *data, uint64_t vtable)
{
    const Mono *mono = ((const Sgen *)data)->mono;
    return mono_class_name(mono, mono_word(mono, vtable));
}

const WalkerClass sgen_walker = {open_walker, g_free, is_allocator_code, walk_heap, type_name};
