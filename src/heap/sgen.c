/* The heap walker for SGen, Mono's garbage collector. A type is a vtable's address. */
#include "base/error.h"
#include "heap/walker.h"
#include "runtimes/mono/mono.h"

enum {
    /* allocated_blocks lists the major heap's blocks, in buckets that double in size. */
    LIST_FIRST_BUCKET_SIZE = 32,
    LIST_LENGTH = 264,
    LIST_TAGS = 7,
    MAX_BLOCKS = 1 << 26,

    /* MSBlockInfo, the header of a block of the major heap, and the values of its state. */
    BLOCK_SLOT_SIZE = 0,
    BLOCK_STATE = 4,
    BLOCK_MARKS = 40,
    BLOCK_SIZE = 16384,
    BLOCK_FIRST_SLOT = 0x130,
    BLOCK_SWEPT = 0,
    BLOCK_MARKING = 1,
    BLOCK_NEEDS_SWEEPING = 3,

    /* LOSObject, an entry of the large object space. */
    LARGE_NEXT = 0,
    LARGE_SIZE = 8,
    LARGE_OBJECT = 24,
    MAX_LARGE_OBJECTS = 1 << 24,

    /* SgenFragment, a free part of the nursery. */
    FRAGMENT_NEXT = 0,
    FRAGMENT_UNUSED = 16,
    FRAGMENT_END = 24,
    MAX_FRAGMENTS = 1 << 20,

    OBJECT_MIN_SIZE = 16,
    STRING_LENGTH = 16,
    ARRAY_BOUNDS = 16,
    ARRAY_LENGTH = 24,
    ARRAY_BOUND_SIZE = 8,
    TYPE_STRING = 0x0e,
    SIZE_INFO_CACHE_BITS = 10,
};

typedef struct {
    uint64_t vtable;
    uint32_t size; /* of an instance, or of an array's element */
    uint8_t rank;
    bool is_string;
} SizeInfo;

typedef struct {
    const Mono *mono;
    /* The addresses of SGen's variables. */
    uint64_t blocks, block_size, large_objects, nursery_start, nursery_end, fragments, filler,
        is_stopped;
    SizeInfo size_infos[1 << SIZE_INFO_CACHE_BITS];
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

/* A thread in any native code may be zeroing its next allocation buffer (TLAB) in the nursery. */
static bool is_allocator_code(const void *data, uint64_t pc)
{
    const Mapping *mapping = memory_map_find(((const Sgen *)data)->mono->host->process->map, pc);
    return mapping && mapping->inode && !mono_is_precompiled_image(mapping->path);
}

static SizeInfo read_size_info(const Sgen *sgen, Reader *reader, uint64_t vtable)
{
    const MonoLayout *layout = &sgen->mono->layout;
    uint64_t class = reader_word(reader, vtable);
    uint8_t rank = reader_byte(reader, class + layout->class_rank);
    uint32_t size = reader_int(reader, class + layout->class_instance_size);
    if (size < OBJECT_MIN_SIZE)
        return (SizeInfo){0};
    return (SizeInfo){vtable, rank ? reader_int(reader, class + layout->class_sizes) : size, rank,
                      reader_byte(reader, class + layout->class_type + MONO_TYPE_CODE) ==
                          TYPE_STRING};
}

/* Returns NULL if `vtable` is not a valid vtable. */
static const SizeInfo *size_info_of(Sgen *sgen, Reader *reader, uint64_t vtable)
{
    SizeInfo *info = &sgen->size_infos[cache_slot(vtable, SIZE_INFO_CACHE_BITS)];
    if (info->vtable != vtable)
        *info = read_size_info(sgen, reader, vtable);
    return info->vtable ? info : NULL;
}

/* Returns 0 if there is no valid object at that address. */
static uint64_t object_size(Sgen *sgen, Reader *reader, uint64_t object, uint64_t vtable)
{
    const SizeInfo *info = size_info_of(sgen, reader, vtable);
    if (!info)
        return 0;
    uint64_t size = info->size;
    if (info->is_string)
        size = mono_string_size(reader_int(reader, object + STRING_LENGTH));
    if (info->rank)
        size = MONO_ARRAY_HEADER + size * reader_int(reader, object + ARRAY_LENGTH);
    if (info->rank && reader_word(reader, object + ARRAY_BOUNDS))
        size += -size % sizeof(uint32_t) + (uint64_t)info->rank * ARRAY_BOUND_SIZE;
    return mono_aligned_size(size);
}

/* Objects in the nursery are contiguous, with zeros or filler arrays in the gaps. */
static WalkResult walk_young(Sgen *sgen, Reader *reader, Range range, HeapVisitor visitor,
                             Walk *walk)
{
    uint64_t filler = reader_word(reader, sgen->filler);
    for (uint64_t object = range.start, size; object < range.end; object += size) {
        Bytes view = reader_view(reader, object, sizeof object);
        uint64_t vtable = bytes_u64(view, 0);
        size = vtable ? object_size(sgen, reader, object, vtable) : MONO_OBJECT_ALIGNMENT;
        if (!view.size || !size || size > range.end - object)
            return walk_fail(walk, "the object", object);
        if (vtable && vtable != filler)
            visitor.visit(visitor.data, object, size, vtable);
        else
            walk->slack.free += (int64_t)size;
    }
    return WALK_DONE;
}

/* Fragments not yet given to a thread are not zeroed, so they are skipped. Their list is sorted. */
static WalkResult walk_nursery(Sgen *sgen, Reader *reader, HeapVisitor visitor, Walk *walk)
{
    uint64_t start = reader_word(reader, sgen->nursery_start),
             end = reader_word(reader, sgen->nursery_end);
    uint64_t fragment = reader_word(reader, sgen->fragments);
    for (int count = 0; fragment;
         count++, fragment = reader_word(reader, fragment + FRAGMENT_NEXT)) {
        Range unused = {reader_word(reader, fragment + FRAGMENT_UNUSED),
                        reader_word(reader, fragment + FRAGMENT_END)};
        if (count == MAX_FRAGMENTS || unused.start < start || unused.end < unused.start ||
            unused.end > end)
            return walk_fail(walk, "a fragment of the nursery", fragment);
        if (walk_young(sgen, reader, (Range){start, unused.start}, visitor, walk) != WALK_DONE)
            return WALK_FAILED;
        walk->slack.free += (int64_t)(unused.end - unused.start);
        start = unused.end;
    }
    return walk_young(sgen, reader, (Range){start, end}, visitor, walk);
}

/* A free slot points to the next in its block. In an unswept block, unmarked objects are dead. */
static WalkResult walk_block(Sgen *sgen, Reader *reader, uint64_t block, HeapVisitor visitor,
                             Walk *walk)
{
    Bytes view = reader_view(reader, block, BLOCK_SIZE);
    uint16_t size = bytes_u16(view, BLOCK_SLOT_SIZE);
    if (size < OBJECT_MIN_SIZE || size % MONO_OBJECT_ALIGNMENT)
        return walk_fail(walk, "the block", block);
    uint32_t state = bytes_u32(view, BLOCK_STATE);
    if (state != BLOCK_SWEPT && state != BLOCK_MARKING && state != BLOCK_NEEDS_SWEEPING)
        return WALK_BUSY;
    for (size_t offset = BLOCK_FIRST_SLOT; offset + size <= BLOCK_SIZE; offset += size) {
        uint64_t vtable = bytes_u64(view, offset), bit = offset / MONO_OBJECT_ALIGNMENT;
        bool is_dead = state == BLOCK_NEEDS_SWEEPING &&
                       !(bytes_u8(view, BLOCK_MARKS + bit / 8) >> bit % 8 & 1);
        if (is_dead || !vtable || vtable - block < BLOCK_SIZE)
            walk->slack.fragmented += size;
        else if (size_info_of(sgen, reader, vtable))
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
        count > MAX_BLOCKS ? walk_fail(walk, "the list of blocks", sgen->blocks) : WALK_DONE;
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
        Bytes view = reader_view(reader, entry, LARGE_OBJECT + sizeof entry);
        uint64_t vtable = bytes_u64(view, LARGE_OBJECT);
        if (count == MAX_LARGE_OBJECTS || !vtable || !size_info_of(sgen, reader, vtable))
            return walk_fail(walk, "the large object", entry);
        visitor.visit(visitor.data, entry + LARGE_OBJECT,
                      bytes_u64(view, LARGE_SIZE) & ~UINT64_C(1), vtable);
        entry = bytes_u64(view, LARGE_NEXT);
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
