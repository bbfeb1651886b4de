/* The names of Mono's classes and methods, from its own structures. */
#include <string.h>

#include "runtimes/mono/mono.h"

enum {
    METHOD_CLASS = 8,
    METHOD_SIGNATURE = 16,
    METHOD_NAME = 24,
    METHOD_FLAGS = 32,
    METHOD_WRAPPER_SHIFT = 2,
    METHOD_WRAPPER_MASK = 31,
    DYNAMIC_METHOD = 15, /* a kind of wrapper */
    METHOD_IS_INFLATED = 1 << 12,
    METHOD_TYPE_ARGUMENTS = 72,
    ARRAY_RANK = 8,
    MAX_RANK = 32,
    SIGNATURE_COUNT = 8,
    SIGNATURE_PARAMETERS = 16,
    TYPE_FLAGS = 11,
    TYPE_BY_REFERENCE = 2,
    GENERIC_ARGUMENTS = 8,
    MAX_PARAMETERS = 16,
    MAX_TYPE_DEPTH = 6,
    MAX_NAME_LENGTH = 600,
};

/* ECMA-335's element types. */
enum {
    TYPE_POINTER = 0x0f,
    TYPE_VALUE = 0x11,
    TYPE_CLASS,
    TYPE_CLASS_PARAMETER,
    TYPE_ARRAY,
    TYPE_GENERIC,
    TYPE_VECTOR = 0x1d,
    TYPE_METHOD_PARAMETER,
};

static const char *const simple_types[] = {
    [0x01] = "void",
    "bool",
    "char",
    "sbyte",
    "byte",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "float",
    "double",
    "string",
    [TYPE_CLASS_PARAMETER] = "T",
    [0x18] = "IntPtr",
    "UIntPtr",
    [0x1c] = "object",
    [TYPE_METHOD_PARAMETER] = "T",
};

typedef struct {
    const Mono *mono;
    GString *text;
} Writer;

static bool append_class(Writer *writer, uint64_t class, bool with_namespace, int depth);

static bool append_identifier(Writer *writer, uint64_t address)
{
    g_autofree char *text = runtime_read_string(writer->mono->host, address);
    if (!text || !g_utf8_validate(text, -1, NULL))
        return false;
    g_string_append_len(writer->text, text, (gssize)strcspn(text, "`"));
    return true;
}

static void append_type(Writer *writer, uint64_t type, int depth);

static void append_types(Writer *writer, uint64_t list, uint64_t count, int depth)
{
    for (uint64_t i = 0;
         i < MIN(count, (uint64_t)MAX_PARAMETERS) && writer->text->len < MAX_NAME_LENGTH; i++) {
        g_string_append(writer->text, i ? "," : "");
        append_type(writer, mono_word(writer->mono, list + i * sizeof list), depth);
    }
}

/* `list` is a MonoGenericInst, which has its count at offset 4 and its types from offset 8. */
static void append_type_arguments(Writer *writer, uint64_t list, int depth)
{
    g_string_append_c(writer->text, '<');
    append_types(writer, list + 8, runtime_read(writer->mono->host, list + 4, sizeof(uint16_t)),
                 depth + 1);
    g_string_append_c(writer->text, '>');
}

/* A MonoGenericClass points to the class's definition, and then to a MonoGenericInst. */
static void append_class_arguments(Writer *writer, uint64_t generic, int depth)
{
    append_type_arguments(writer, mono_word(writer->mono, generic + GENERIC_ARGUMENTS), depth);
}

static void append_rank(Writer *writer, uint64_t rank)
{
    g_autofree char *commas = g_strnfill(CLAMP(rank, 1, MAX_RANK) - 1, ',');
    g_string_append_printf(writer->text, "[%s]", commas);
}

static void append_type(Writer *writer, uint64_t type, int depth)
{
    const Mono *mono = writer->mono;
    uint64_t data = mono_word(mono, type),
             code = depth < MAX_TYPE_DEPTH ? runtime_read(mono->host, type + MONO_TYPE_CODE, 1) : 0;
    if (code < G_N_ELEMENTS(simple_types) && simple_types[code])
        g_string_append(writer->text, simple_types[code]);
    else if (code == TYPE_VALUE || code == TYPE_CLASS)
        append_class(writer, data, false, depth + 1);
    else if (code == TYPE_GENERIC && append_class(writer, mono_word(mono, data), false, depth + 1))
        append_class_arguments(writer, data, depth);
    else if (code == TYPE_VECTOR || code == TYPE_ARRAY)
        append_type(writer,
                    (code == TYPE_ARRAY ? mono_word(mono, data) : data) + mono->layout.class_type,
                    depth + 1);
    else if (code == TYPE_POINTER)
        append_type(writer, data, depth + 1);
    else
        g_string_append_c(writer->text, '?');
    if (code == TYPE_VECTOR || code == TYPE_ARRAY)
        append_rank(writer,
                    code == TYPE_ARRAY ? runtime_read(mono->host, data + ARRAY_RANK, 1) : 1);
    g_string_append(writer->text, code == TYPE_POINTER ? "*" : "");
    if (runtime_read(mono->host, type + TYPE_FLAGS, 1) & TYPE_BY_REFERENCE)
        g_string_append_c(writer->text, '&');
}

static bool append_class(Writer *writer, uint64_t class, bool with_namespace, int depth)
{
    const Mono *mono = writer->mono;
    const MonoLayout *layout = &mono->layout;
    if (depth > MAX_TYPE_DEPTH)
        return false;
    if (runtime_read(mono->host, class + layout->class_rank, 1)) {
        bool is_known = append_class(writer, mono_word(mono, class), with_namespace, depth + 1);
        append_rank(writer, runtime_read(mono->host, class + layout->class_rank, 1));
        return is_known;
    }
    bool is_generic =
        runtime_read(mono->host, class + layout->class_type + MONO_TYPE_CODE, 1) == TYPE_GENERIC;
    uint64_t generic = is_generic ? mono_word(mono, class + layout->class_generic) : 0;
    uint64_t outer =
        mono_word(mono, (generic ? mono_word(mono, generic) : class) + layout->class_nested_in);
    size_t length = writer->text->len;
    if (with_namespace &&
        !(outer ? append_class(writer, outer, true, depth + 1)
                : append_identifier(writer, mono_word(mono, class + layout->class_namespace))))
        return false;
    g_string_append(writer->text, writer->text->len > length ? "." : "");
    length = writer->text->len;
    if (!append_identifier(writer, mono_word(mono, class + layout->class_name)) ||
        writer->text->len == length)
        return false;
    if (generic)
        append_class_arguments(writer, generic, depth);
    return true;
}

char *mono_class_name(const Mono *mono, uint64_t class)
{
    Writer writer = {mono, g_string_new(NULL)};
    return g_string_free(writer.text, !append_class(&writer, class, true, 0));
}

char *mono_assembly_of(const Mono *mono, uint64_t class)
{
    uint64_t image = mono_word(mono, class + mono->layout.class_image);
    return runtime_read_string(mono->host, mono_word(mono, image + mono->layout.image_name));
}

static const char *wrapper_name(uint64_t wrapper)
{
    static const char *const wrappers[] = {
        [1] = "delegate-invoke", [4] = "runtime-invoke",
        "native-to-managed",     "managed-to-native",
        "managed-to-managed",    [14] = "synchronized",
        "dynamic-method",        "castclass",
        [18] = "stelemref",      "unbox",
        [21] = "write-barrier",  [25] = "alloc",
    };
    return wrapper < G_N_ELEMENTS(wrappers) && wrappers[wrapper] ? wrappers[wrapper] : "other";
}

char *mono_method_name(const Mono *mono, uint64_t method, char **assembly)
{
    uint64_t class = mono_word(mono, method + METHOD_CLASS),
             signature = mono_word(mono, method + METHOD_SIGNATURE);
    uint64_t flags = runtime_read(mono->host, method + METHOD_FLAGS, sizeof(uint16_t));
    uint64_t wrapper = flags >> METHOD_WRAPPER_SHIFT & METHOD_WRAPPER_MASK;
    g_autoptr(GString) text = g_string_new(NULL);
    Writer writer = {mono, text};
    if (wrapper)
        g_string_printf(text, "(wrapper %s) ", wrapper_name(wrapper));
    if (!append_class(&writer, class, true, 0))
        return NULL;
    g_string_append_c(text, ':');
    if (!append_identifier(&writer, mono_word(mono, method + METHOD_NAME)))
        return NULL;
    uint64_t arguments =
        flags & METHOD_IS_INFLATED ? mono_word(mono, method + METHOD_TYPE_ARGUMENTS) : 0;
    if (arguments)
        append_type_arguments(&writer, arguments, 0);
    g_string_append_c(text, '(');
    append_types(&writer, signature + SIGNATURE_PARAMETERS,
                 runtime_read(mono->host, signature + SIGNATURE_COUNT, sizeof(uint16_t)), 0);
    g_string_append_c(text, ')');
    g_string_replace(text, "System.Object:__icall_wrapper_", "", 1);
    *assembly = wrapper ? g_strdup(wrapper == DYNAMIC_METHOD ? JIT_CODE : JIT_GLUE)
                        : mono_assembly_of(mono, class);
    return *assembly ? g_strdup(text->str) : NULL;
}
