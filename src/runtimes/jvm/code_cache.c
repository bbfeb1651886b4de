#include "runtimes/jvm/code_cache.h"

#include "base/range_tree.h"

enum {
    MAX_HEAPS = 8,
    MAX_HEADER_SIZE = 512,
    MAX_SEGMENT_SHIFT = 12,
    FREE_SEGMENT = 0xff,
    MAX_HOPS = 8192, /* in the segment map, each of up to 254 segments */
    MAX_BLOB_SIZE = 64 << 20,
};

typedef struct {
    Range range;
    uint64_t segment_map;
    unsigned segment_shift;
} CodeHeap;

struct JvmCodeCache {
    CodeHeap heaps[MAX_HEAPS];
    unsigned heap_count;
    GTree *blobs; /* by address; some may have been freed since */
};

static void blob_free(void *data)
{
    g_clear_pointer(&((Blob *)data)->sites, g_hash_table_unref);
    g_free(data);
}

static CodeHeap read_heap(const Jvm *jvm, uint64_t address)
{
    const typeof(jvm->layout.code_heap) *at = &jvm->layout.code_heap;
    return (CodeHeap){{jvm_word(jvm, address + at->memory + at->low_boundary),
                       jvm_word(jvm, address + at->memory + at->high_boundary)},
                      jvm_word(jvm, address + at->segment_map + at->low),
                      MIN(jvm_u32(jvm, address + at->segment_shift), (unsigned)MAX_SEGMENT_SHIFT)};
}

struct JvmCodeCache *jvm_code_cache_new(const Jvm *jvm)
{
    const JvmLayout *layout = &jvm->layout;
    struct JvmCodeCache *cache = g_new0(struct JvmCodeCache, 1);
    cache->blobs = range_tree_new(blob_free);
    uint64_t heaps = jvm_word(jvm, layout->statics.heaps);
    uint64_t list = layout->version == 8 ? layout->statics.heaps
                                         : jvm_word(jvm, heaps + layout->code_heap.array_data);
    cache->heap_count =
        layout->version == 8
            ? 1
            : MIN(jvm_u32(jvm, heaps + layout->code_heap.array_length), (unsigned)MAX_HEAPS);
    for (unsigned i = 0; i < cache->heap_count; i++)
        cache->heaps[i] = read_heap(jvm, jvm_word(jvm, list + i * sizeof(uint64_t)));
    return cache;
}

void jvm_code_cache_free(struct JvmCodeCache *cache)
{
    g_tree_unref(cache->blobs);
    g_free(cache);
}

static const CodeHeap *heap_of(const struct JvmCodeCache *cache, uint64_t address)
{
    for (const CodeHeap *heap = cache->heaps; heap < cache->heaps + cache->heap_count; heap++)
        if (address >= heap->range.start && address < heap->range.end)
            return heap;
    return NULL;
}

bool jvm_has_code(const Jvm *jvm, uint64_t address)
{
    return heap_of(jvm->code_cache, address);
}

/* As CodeHeap::find_start: a segment's byte says how far back to look for its block's first. */
static uint64_t find_blob_start(const Jvm *jvm, uint64_t pc)
{
    const CodeHeap *heap = heap_of(jvm->code_cache, pc);
    uint64_t segment = heap ? (pc - heap->range.start) >> heap->segment_shift : 0;
    for (unsigned i = 0; heap && i < MAX_HOPS; i++) {
        uint8_t hop = jvm_u8(jvm, heap->segment_map + segment);
        if (hop == 0)
            return heap->range.start + (segment << heap->segment_shift) +
                   jvm->layout.code_heap.block_size;
        if (hop == FREE_SEGMENT || hop > segment)
            break;
        segment -= hop;
    }
    return 0;
}

/* Versions 11 to 21 have pointers where the others have offsets from the blob. */
static uint64_t place_in(const JvmLayout *layout, Bytes header, uint64_t field)
{
    return layout->version > 8 && layout->version < 25 ? bytes_u64(header, field)
                                                       : header.address + bytes_u32(header, field);
}

static void decode_nmethod(const JvmLayout *layout, Bytes header, Blob *blob)
{
    const typeof(layout->nmethod) *at = &layout->nmethod;
    bool is_split = layout->version >= 25; /* its tables are on the C heap */
    uint64_t tables = is_split ? bytes_u64(header, at->immutable_data) : header.address;
    blob->method = bytes_u64(header, at->method);
    blob->compile_id = bytes_u32(header, at->compile_id);
    blob->verified_entry = is_split ? blob->code.start + bytes_u16(header, at->verified_entry)
                                    : bytes_u64(header, at->verified_entry);
    blob->osr_entry = bytes_u64(header, at->osr_entry);
    blob->deopt_handlers[0] = place_in(layout, header, at->deopt);
    blob->deopt_handlers[1] = place_in(layout, header, at->deopt_handle);
    blob->original_pc_offset = bytes_u32(header, at->original_pc);
    blob->pcs =
        (Range){tables + bytes_u32(header, at->pcs), tables + bytes_u32(header, at->pcs_end)};
    blob->scopes =
        is_split ? tables + bytes_u32(header, at->scopes) : place_in(layout, header, at->scopes);
    blob->metadata = is_split ? bytes_u64(header, layout->blob.mutable_data) +
                                    bytes_u32(header, layout->blob.relocation_size)
                              : header.address + bytes_u32(header, at->metadata);
}

/* One small read is quicker than the page that the cache would fetch. */
static bool read_blob(const Jvm *jvm, uint64_t address, Blob *blob)
{
    const JvmLayout *layout = &jvm->layout;
    uint8_t buffer[MAX_HEADER_SIZE];
    uint64_t start = address - layout->code_heap.block_size;
    Bytes block = runtime_read_bytes(jvm->host, start, buffer, sizeof buffer);
    Bytes header = bytes_after(block, layout->code_heap.block_size);
    uint32_t size = bytes_u32(header, layout->blob.size);
    if (!bytes_u8(block, layout->code_heap.block_used) || size > MAX_BLOB_SIZE)
        return false;
    const char *name = jvm_constant_string(jvm, bytes_u64(header, layout->blob.name));
    int64_t complete =
        bytes_int(header, layout->blob.frame_complete, layout->version >= 25 ? 2 : 4);
    *blob = (Blob){
        .address = address,
        .code = {place_in(layout, header, layout->blob.code), address + size},
        .name = name ? name : "stub",
        .frame_size =
            (uint64_t)MAX(bytes_int(header, layout->blob.frame_size, 4), 0) * sizeof(uint64_t),
    };
    blob->frame_complete = complete >= 0 ? blob->code.start + (uint64_t)complete : 0;
    if (g_str_equal(blob->name, "nmethod") || g_str_equal(blob->name, "native nmethod"))
        decode_nmethod(layout, header, blob);
    return true;
}

/* No two compilations have the same ID. */
static bool is_still_there(const Jvm *jvm, Blob *blob)
{
    Blob now;
    if (blob->checked_in != jvm->epoch &&
        !(read_blob(jvm, blob->address, &now) && now.compile_id == blob->compile_id &&
          now.method == blob->method && now.code.end == blob->code.end && now.name == blob->name))
        return false;
    blob->checked_in = jvm->epoch;
    return true;
}

Blob *jvm_blob_at(Jvm *jvm, uint64_t pc)
{
    GTree *blobs = jvm->code_cache->blobs;
    Blob *known = range_tree_find(blobs, pc), blob;
    if (known && is_still_there(jvm, known))
        return known;
    uint64_t address = find_blob_start(jvm, pc);
    if (!address || !read_blob(jvm, address, &blob) || pc < blob.code.start || pc >= blob.code.end)
        return NULL;
    blob.checked_in = jvm->epoch;
    return range_tree_replace(blobs, g_memdup2(&blob, sizeof blob));
}
