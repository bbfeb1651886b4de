#include "runtimes/jvm/objects.h"

#include "runtimes/jvm/methods.h"

enum {
    MARK_SIZE = 8,
    COMPACT_CLASS_SHIFT = 42,
    MAX_SHIFT = 16,
    MAX_SUPERCLASSES = 64,
    MAX_FIELDS = 4096,
    MAX_DESCENDANTS = 1024,
    MAX_CACHED_OFFSETS = 4096,
    MAX_STRING_SIZE = 512,
    ACC_STATIC = 8,
    ARRAY_DATA = 4, /* in the VM's own Array<u1> and Array<u2> */
    /* Up to Java 17, a field is six 16-bit slots. */
    FIELD_SIZE = 12,
    FIELD_NAME = 2,
    FIELD_OFFSET = 8,
    FIELD_TAG_BITS = 2,
    /* Later, each of these flags adds a number to it: initialized, generic and contended. */
    OPTIONAL_PARTS = 1 << 0 | 1 << 2 | 1 << 4,
};

typedef struct {
    uint32_t name, offset, access;
} Field;

static uint64_t expand(const Jvm *jvm, uint64_t narrow, uint64_t base, uint64_t shift)
{
    return narrow ? jvm_word(jvm, base) + (narrow << MIN(jvm_u32(jvm, shift), (unsigned)MAX_SHIFT))
                  : 0;
}

uint64_t jvm_decode_reference(const Jvm *jvm, uint64_t value)
{
    const JvmLayout *layout = &jvm->layout;
    return jvm->flags.compressed_oops
               ? expand(jvm, (uint32_t)value, layout->statics.oop_base, layout->statics.oop_shift)
               : value;
}

static uint64_t klass_of(const Jvm *jvm, uint64_t object)
{
    if (!jvm->flags.compressed_classes)
        return jvm_word(jvm, object + MARK_SIZE);
    uint64_t narrow = jvm->flags.compact_headers ? jvm_word(jvm, object) >> COMPACT_CLASS_SHIFT
                                                 : jvm_u32(jvm, object + MARK_SIZE);
    return expand(jvm, narrow, jvm->layout.statics.class_base, jvm->layout.statics.class_shift);
}

static Field next_field(const Jvm *jvm, uint64_t *at)
{
    if (jvm->layout.version < 21) {
        *at += FIELD_SIZE;
        uint64_t start = *at - FIELD_SIZE;
        return (Field){jvm_u16(jvm, start + FIELD_NAME),
                       jvm_u32(jvm, start + FIELD_OFFSET) >> FIELD_TAG_BITS, jvm_u16(jvm, start)};
    }
    Field field = {.name = jvm_stream_next(jvm, at)};
    jvm_stream_next(jvm, at); /* its type */
    field.offset = jvm_stream_next(jvm, at);
    field.access = jvm_stream_next(jvm, at);
    for (int left = __builtin_popcount(jvm_stream_next(jvm, at) & OPTIONAL_PARTS); left > 0; left--)
        jvm_stream_next(jvm, at);
    return field;
}

static uint32_t find_own_field(const Jvm *jvm, uint64_t klass, const char *name, unsigned *budget)
{
    const JvmLayout *layout = &jvm->layout;
    uint64_t at = jvm_word(jvm, klass + layout->klass.fields) + ARRAY_DATA,
             pool = jvm_word(jvm, klass + layout->klass.pool);
    uint16_t count = layout->version < 21 ? jvm_u16(jvm, klass + layout->klass.field_count)
                                          : (uint16_t)jvm_stream_next(jvm, &at);
    if (layout->version >= 21)
        jvm_stream_next(jvm, &at); /* how many the VM has added, which come last */
    for (; count > 0 && *budget > 0; count--, --*budget) {
        Field field = next_field(jvm, &at);
        g_autofree char *own =
            field.access & ACC_STATIC ? NULL : jvm_pool_symbol(jvm, pool, field.name);
        if (g_strcmp0(own, name) == 0)
            return field.offset;
    }
    return 0;
}

/* The fields that matter are the JDK's, and a subclass may hide one with its own. */
static uint32_t find_field(const Jvm *jvm, uint64_t klass, const char *name)
{
    uint32_t offset = 0;
    unsigned budget = MAX_FIELDS;
    for (unsigned i = 0; klass && i < MAX_SUPERCLASSES; i++) {
        uint32_t own = find_own_field(jvm, klass, name, &budget);
        offset = own ? own : offset;
        klass = jvm_word(jvm, klass + jvm->layout.klass.super);
    }
    return offset;
}

uint64_t jvm_field_address(const Jvm *jvm, uint64_t object, const char *name)
{
    uint64_t klass = object ? klass_of(jvm, object) : 0;
    if (!klass)
        return 0;
    char key[64];
    g_snprintf(key, sizeof key, "%" G_GINT64_MODIFIER "x %" G_GINT64_MODIFIER "x %s", klass,
               jvm_word(jvm, klass + jvm->layout.klass.name), name);
    void *offset;
    if (!g_hash_table_lookup_extended(jvm->field_offsets, key, NULL, &offset)) {
        offset = GUINT_TO_POINTER(find_field(jvm, klass, name));
        if (g_hash_table_size(jvm->field_offsets) == MAX_CACHED_OFFSETS)
            g_hash_table_remove_all(jvm->field_offsets);
        g_hash_table_insert(jvm->field_offsets, g_strdup(key), offset);
    }
    return offset ? object + GPOINTER_TO_UINT(offset) : 0;
}

uint64_t jvm_reference_field(const Jvm *jvm, uint64_t object, const char *name)
{
    uint64_t field = jvm_field_address(jvm, object, name);
    return jvm_decode_reference(jvm, jvm->flags.compressed_oops ? jvm_u32(jvm, field)
                                                                : jvm_word(jvm, field));
}

char *jvm_class_of(const Jvm *jvm, uint64_t object)
{
    g_autofree char *name = object ? jvm_class_name(jvm, klass_of(jvm, object)) : NULL;
    if (g_strcmp0(name, "java.lang.Class") != 0)
        return g_steal_pointer(&name);
    uint64_t klass = jvm_word(jvm, object + jvm_u32(jvm, jvm->layout.statics.mirror_class_offset));
    g_autofree char *mirrored = jvm_class_name(jvm, klass);
    return mirrored ? g_strconcat(mirrored, ".class", NULL) : g_steal_pointer(&name);
}

static bool is_called(const Jvm *jvm, uint64_t klass, const char *name)
{
    g_autofree char *own = jvm_class_name(jvm, klass);
    return g_strcmp0(own, name) == 0;
}

static uint64_t find_descendant(const Jvm *jvm, uint64_t klass, const char *name, unsigned *budget)
{
    const typeof(jvm->layout.klass) *at = &jvm->layout.klass;
    uint64_t found = is_called(jvm, klass, name) ? klass : 0;
    for (uint64_t child = jvm_word(jvm, klass + at->subclass); child && !found && *budget > 0;
         child = jvm_word(jvm, child + at->sibling)) {
        --*budget;
        found = find_descendant(jvm, child, name, budget);
    }
    return found;
}

uint64_t jvm_find_relative(const Jvm *jvm, uint64_t object, const char *ancestor, const char *name)
{
    uint64_t klass = klass_of(jvm, object);
    for (unsigned i = 0; klass && i < MAX_SUPERCLASSES && !is_called(jvm, klass, ancestor); i++)
        klass = jvm_word(jvm, klass + jvm->layout.klass.super);
    return klass ? find_descendant(jvm, klass, name, &(unsigned){MAX_DESCENDANTS}) : 0;
}

/* Java 8 has an array of UTF-16. Later ones have bytes, which are Latin-1 if the coder is 0. */
char *jvm_string(const Jvm *jvm, uint64_t string)
{
    uint64_t array = jvm_reference_field(jvm, string, "value"),
             coder = jvm_field_address(jvm, string, "coder");
    uint64_t length_at = MARK_SIZE + (jvm->flags.compact_headers      ? 0
                                      : jvm->flags.compressed_classes ? sizeof(uint32_t)
                                                                      : sizeof(uint64_t));
    uint64_t data_at = length_at + sizeof(uint32_t);
    data_at += jvm->layout.version < 25 ? data_at % sizeof(uint64_t) : 0;
    char text[MAX_STRING_SIZE];
    size_t size = MIN((size_t)jvm_u32(jvm, array + length_at) * (coder ? 1 : 2), sizeof text);
    if (!array || !read_cache_get(jvm->memory, array + data_at, text, size))
        return NULL;
    return runtime_decode_text(bytes_of(text, size), coder && !jvm_u8(jvm, coder) ? 1 : 2);
}
