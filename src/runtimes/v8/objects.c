#include "runtimes/v8/objects.h"

enum {
    MAP_TYPE = 12,
    ARRAY_LENGTH = 8,
    WEAK_BIT = 2,
    MAX_ARRAY_SIZE = 16 << 20,
    MAX_TEXT_LENGTH = 1024,
    MAX_STRING_DEPTH = 16,
    /* The bits of a string's type, and the offsets in each kind. */
    FIRST_OTHER_TYPE = 128,
    ONE_BYTE = 8,
    UNCACHED = 16,
    KIND_MASK = 7,
    SEQUENTIAL = 0,
    CONS = 1,
    EXTERNAL = 2,
    SLICED = 3,
    STRING_LENGTH = 12,
    STRING_FIRST = 16,  /* the characters, the first part, the parent or the real string */
    STRING_SECOND = 24, /* the second part, the offset in the parent, or the external characters */
};

uint32_t v8_type_of(const V8 *v8, uint64_t value)
{
    uint64_t map = v8_field(v8, value, 0), meta = v8_field(v8, map, 0);
    /* The map of a map is its own map. */
    return meta && v8_field(v8, meta, 0) == meta ? (uint16_t)v8_field(v8, map, MAP_TYPE)
                                                 : UINT32_MAX;
}

bool v8_is_string(const V8 *v8, uint64_t value)
{
    return v8_type_of(v8, value) < FIRST_OTHER_TYPE;
}

bool v8_has_moved(const V8 *v8, uint64_t value)
{
    return v8_is_object(value) && v8_type_of(v8, value) == UINT32_MAX;
}

uint64_t v8_element(const V8 *v8, uint64_t array, int64_t index)
{
    if (index < 0 || index >= v8_smi(v8_field(v8, array, ARRAY_LENGTH)))
        return 0;
    uint64_t value = v8_field(v8, array, V8_ARRAY_DATA + (uint64_t)index * sizeof value);
    return v8_is_object(value) ? value & ~(uint64_t)WEAK_BIT : value;
}

GBytes *v8_byte_array(const V8 *v8, uint64_t array, uint32_t offset)
{
    uint64_t length = v8_field(v8, array, ARRAY_LENGTH);
    size_t size = (uint32_t)length == 0 ? (uint32_t)v8_smi(length) : 0;
    g_autofree void *data = size <= MAX_ARRAY_SIZE ? g_malloc(size) : NULL;
    return data && read_cache_get(v8->memory, array - 1 + offset, data, size)
               ? g_bytes_new_take(g_steal_pointer(&data), size)
               : g_bytes_new(NULL, 0);
}

static uint32_t length_of(const V8 *v8, uint64_t string)
{
    return (uint32_t)read_cache_uint(v8->memory, string - 1 + STRING_LENGTH, sizeof(uint32_t));
}

V8Text v8_locate_text(const V8 *v8, uint64_t string)
{
    uint32_t length = length_of(v8, string), start = 0;
    for (unsigned depth = 0; depth < MAX_STRING_DEPTH && v8_is_string(v8, string); depth++) {
        uint32_t type = v8_type_of(v8, string), kind = type & KIND_MASK,
                 width = type & ONE_BYTE ? 1 : 2;
        uint64_t second = v8_field(v8, string, STRING_SECOND);
        if (kind == SEQUENTIAL || (kind == EXTERNAL && !(type & UNCACHED)))
            return (V8Text){(kind == EXTERNAL ? second : string - 1 + STRING_FIRST) +
                                (uint64_t)start * width,
                            length, width};
        if (kind == EXTERNAL || (kind == CONS && length_of(v8, second) > 0))
            break;
        start += kind == SLICED ? (uint32_t)v8_smi(second) : 0;
        string = v8_field(v8, string, STRING_FIRST);
    }
    return (V8Text){0};
}

/* `budget` is how many more pieces it may have. */
static bool append_string(const V8 *v8, GString *text, uint64_t string, unsigned *budget)
{
    V8Text place = v8_locate_text(v8, string);
    if (*budget == 0 || !v8_is_string(v8, string))
        return false;
    --*budget;
    if (!place.width)
        return (v8_type_of(v8, string) & KIND_MASK) == CONS &&
               append_string(v8, text, v8_field(v8, string, STRING_FIRST), budget) &&
               append_string(v8, text, v8_field(v8, string, STRING_SECOND), budget);
    char raw[2 * MAX_TEXT_LENGTH];
    size_t size = (size_t)MIN(place.length, (unsigned)MAX_TEXT_LENGTH) * place.width;
    g_autofree char *piece = read_cache_get(v8->memory, place.address, raw, size)
                                 ? runtime_decode_text(bytes_of(raw, size), place.width)
                                 : NULL;
    g_string_append(text, piece ? piece : "");
    return piece != NULL;
}

char *v8_string(const V8 *v8, uint64_t string)
{
    GString *text = g_string_new(NULL);
    return g_string_free(text, !append_string(v8, text, string, &(unsigned){4 * MAX_STRING_DEPTH}));
}
