#include "runtimes/python/objects.h"

#include <inttypes.h>

enum {
    WORD = sizeof(uint64_t),
    MAX_TYPE_NAME_LENGTH = 80,
    MAX_SHOWN_LENGTH = 200,
    MAX_STATIC_TYPES = 4096,
    MAX_ATTRIBUTES = 256,
    DIGIT_BITS = 30,
    /* Of tp_flags. */
    TYPE_INLINE_VALUES = 1 << 2,
    TYPE_MANAGED_DICT = 1 << 4,
    TYPE_ON_HEAP = 1 << 9,
    TYPE_READY = 1 << 12,
    /* Of a string's state, once it is shifted to its kind. */
    STRING_KIND = 7,
    STRING_COMPACT = 8,
    STRING_ASCII = 16,
    /* Python decodes a byte of a file name that is not UTF-8 to this plus the byte. */
    ESCAPED_BYTES = 0xdc00,
    REPLACEMENT_CHARACTER = 0xfffd,
    /* From 3.13, an instance's values follow a header whose fourth byte says that they are used. */
    VALUES_HEADER_SIZE = 8,
    VALUES_ARE_VALID = 3,
};

static const char *read_type_name(const Python *python, uint64_t type)
{
    uint64_t address = python_word(python, type + python->layout.type_name);
    char name[MAX_TYPE_NAME_LENGTH + 1] = "";
    for (size_t i = 0; i < MAX_TYPE_NAME_LENGTH && (i == 0 || name[i - 1]); i++)
        name[i] = (char)read_cache_uint(python->memory, address + i, 1);
    return profile_string(python->host->profile, name);
}

const char *python_type_name(const Python *python, uint64_t object)
{
    uint64_t type = object % WORD ? 0 : python_word(python, object + python->layout.object_type);
    const char *name = g_hash_table_lookup(python->static_types, GSIZE_TO_POINTER(type));
    if (name || !type || type % WORD)
        return name ? name : "";
    uint64_t flags = python_word(python, type + python->layout.type_flags);
    if (!(flags & TYPE_READY) || flags > UINT32_MAX)
        return "";
    name = read_type_name(python, type);
    if (!(flags & TYPE_ON_HEAP) && g_hash_table_size(python->static_types) < MAX_STATIC_TYPES)
        g_hash_table_insert(python->static_types, GSIZE_TO_POINTER(type), (void *)name);
    return name;
}

bool python_has_type(const Python *python, uint64_t object, const char *name)
{
    return g_str_equal(python_type_name(python, object), name);
}

uint64_t python_length(const Python *python, uint64_t object)
{
    return python_word(python, object + python_header_size(&python->layout));
}

static void append_character(GString *text, gunichar character)
{
    if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff)
        g_string_append_c(text, (char)(character - ESCAPED_BYTES));
    else
        g_string_append_unichar(
            text, character && g_unichar_validate(character) ? character : REPLACEMENT_CHARACTER);
}

char *python_string(const Python *python, uint64_t object, size_t limit)
{
    const PythonLayout *layout = &python->layout;
    if (!python_has_type(python, object, "str"))
        return NULL;
    uint64_t state = read_cache_uint(python->memory, object + layout->string_state, 4) >>
                     layout->string_kind_shift;
    size_t width = state & STRING_KIND, length = MIN(python_length(python, object), limit);
    if (!(state & STRING_COMPACT) || (width != 1 && width != 2 && width != 4))
        return NULL;
    uint64_t data =
        object + (state & STRING_ASCII ? layout->string_ascii_data : layout->string_wide_data);
    g_autofree uint8_t *units = g_malloc(length * width + 1);
    if (!read_cache_get(python->memory, data, units, length * width))
        return NULL;
    if (state & STRING_ASCII && !memchr(units, 0, length))
        return g_strndup((const char *)units, length);
    GString *text = g_string_sized_new(length);
    for (size_t i = 0; i < length; i++)
        append_character(text,
                         (gunichar)bytes_uint(bytes_of(units, length * width), i * width, width));
    return g_string_free(text, false);
}

bool python_integer(const Python *python, uint64_t object, uint64_t *magnitude, bool *is_negative)
{
    if (!python_has_type(python, object, "int") && !python_has_type(python, object, "bool"))
        return false;
    /* To 3.11 the count of digits has the sign. Later its low bits are 2 for a negative number. */
    uint64_t size = python_length(python, object);
    bool has_tag = python->layout.minor >= 12;
    *is_negative = has_tag ? (size & 3) == 2 : (int64_t)size < 0;
    uint64_t count = has_tag ? size >> 3 : *is_negative ? -size : size;
    uint64_t digits = object + python_header_size(&python->layout) + WORD;
    if (count > 64 / DIGIT_BITS + 1)
        return false;
    for (*magnitude = 0; count > 0; count--) {
        if (*magnitude >> (64 - DIGIT_BITS))
            return false;
        *magnitude = *magnitude << DIGIT_BITS |
                     read_cache_uint(python->memory, digits + 4 * (count - 1), sizeof(uint32_t));
    }
    return true;
}

/* The entries of a dictionary's keys. Each ends with its key and its value. */
typedef struct {
    uint64_t first, size, count;
} Entries;

/* They follow a header and a hash table of indexes. */
static Entries find_entries(const Python *python, uint64_t keys)
{
    if (python->layout.minor <= 10) {
        uint64_t slots = python_word(python, keys + 8);
        return (Entries){keys + 40 + slots * (slots <= UINT8_MAX ? 1 : 2), 3 * (uint64_t)WORD,
                         slots <= UINT16_MAX ? python_word(python, keys + 32) : 0};
    }
    uint64_t index_bits = read_cache_uint(python->memory, keys + 9, 1) % 64;
    bool has_hashes = read_cache_uint(python->memory, keys + 10, 1) == 0;
    return (Entries){keys + 32 + (UINT64_C(1) << index_bits), (has_hashes ? 3 : 2) * (uint64_t)WORD,
                     python_word(python, keys + 24)};
}

/* Instances of one class share `keys`, and then each has an array of `values`; else that is 0. */
static uint64_t look_up(const Python *python, uint64_t keys, uint64_t values, const char *name)
{
    Entries entries = find_entries(python, keys);
    for (uint64_t i = 0; i < MIN(entries.count, (uint64_t)MAX_ATTRIBUTES); i++) {
        uint64_t end = entries.first + (i + 1) * entries.size;
        g_autofree char *key =
            python_string(python, python_word(python, end - 2 * (uint64_t)WORD), strlen(name) + 1);
        if (g_strcmp0(key, name) == 0)
            return python_word(python, values ? values + i * WORD : end - WORD);
    }
    return 0;
}

static uint64_t look_up_in_dict(const Python *python, uint64_t dict, const char *name)
{
    if (!python_has_type(python, dict, "dict"))
        return 0;
    uint64_t keys = dict + python->layout.dict_keys, values = python_word(python, keys + WORD);
    if (values && python->layout.minor >= 13)
        values += VALUES_HEADER_SIZE;
    return look_up(python, python_word(python, keys), values, name);
}

/* From 3.11 an instance has only its values, and no dictionary until one is asked for. */
static uint64_t find_bare_values(const Python *python, uint64_t object, uint64_t type_flags)
{
    if (python->layout.minor == 11)
        return python_word(python, object - 32);
    if (python->layout.minor == 12) {
        uint64_t tagged = python_word(python, object - 24);
        return tagged & 1 ? tagged + 1 : 0;
    }
    uint64_t header = object + python_header_size(&python->layout);
    return type_flags & TYPE_INLINE_VALUES &&
                   read_cache_uint(python->memory, header + VALUES_ARE_VALID, 1)
               ? header + VALUES_HEADER_SIZE
               : 0;
}

uint64_t python_attribute(const Python *python, uint64_t object, const char *name)
{
    const PythonLayout *layout = &python->layout;
    if (!*python_type_name(python, object))
        return 0;
    uint64_t type = python_word(python, object + layout->object_type),
             flags = python_word(python, type + layout->type_flags);
    if (layout->minor <= 10 || !(flags & TYPE_MANAGED_DICT)) {
        uint64_t offset = python_word(python, type + layout->type_dict_offset);
        return offset ? look_up_in_dict(python, python_word(python, object + offset), name) : 0;
    }
    uint64_t values = find_bare_values(python, object, flags);
    if (values)
        return look_up(python, python_word(python, type + layout->type_cached_keys), values, name);
    return look_up_in_dict(python,
                           python_word(python, object - (layout->is_free_threaded ? 8 : 24)), name);
}

static char *quoted(const char *prefix, const char *text, bool is_cut)
{
    char kept[0x82] = "\"";
    bool is_text = !*prefix && g_utf8_validate(text, -1, NULL);
    for (unsigned i = 0; is_text && i < 0x80; i++)
        kept[i + 1] = (char)(0x80 + i);
    g_autofree char *escaped = g_strescape(text, kept);
    g_autoptr(GString) safe = g_string_new(escaped);
    g_string_replace(safe, "'", "\\'", 0);
    return g_strdup_printf("%s'%s'%s", prefix, safe->str, is_cut ? "..." : "");
}

static char *bytes_text(const Python *python, uint64_t object)
{
    char text[MAX_SHOWN_LENGTH + 1] = "";
    uint64_t length = python_length(python, object);
    if (!read_cache_get(python->memory, object + python->layout.bytes_data, text,
                        MIN(length, (uint64_t)MAX_SHOWN_LENGTH)))
        return NULL;
    return quoted("b", text, strlen(text) < length);
}

static char *float_text(const Python *python, uint64_t object)
{
    double number;
    if (!read_cache_get(python->memory, object + python_header_size(&python->layout), &number,
                        sizeof number))
        return NULL;
    g_autofree char *text = g_strdup_printf("%.15g", number);
    if (g_ascii_strtod(text, NULL) != number)
        return g_strdup_printf("%.17g", number);
    return g_strconcat(text, strpbrk(text, ".en") ? "" : ".0", NULL);
}

/* NULL unless it is one of the simple types. */
static char *simple_text(const Python *python, uint64_t object, const char *type)
{
    uint64_t magnitude;
    bool is_negative;
    if (g_str_equal(type, "NoneType"))
        return g_strdup("None");
    if (g_str_equal(type, "float"))
        return float_text(python, object);
    if (g_str_equal(type, "bytes"))
        return bytes_text(python, object);
    if (python_integer(python, object, &magnitude, &is_negative))
        return g_str_equal(type, "bool")
                   ? g_strdup(magnitude ? "True" : "False")
                   : g_strdup_printf("%s%" PRIu64, is_negative ? "-" : "", magnitude);
    g_autofree char *text = python_string(python, object, MAX_SHOWN_LENGTH);
    return text ? quoted("", text, python_length(python, object) > MAX_SHOWN_LENGTH) : NULL;
}

char *python_value_text(const Python *python, uint64_t object)
{
    const char *type = python_type_name(python, object);
    char *text = simple_text(python, object, type);
    return text || !*type ? text : g_strdup_printf("<%s>", type);
}
