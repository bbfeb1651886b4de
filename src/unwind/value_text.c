#include "unwind/value_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_STRING_LENGTH = 200,
};

/* Prefers the stack copy and the file, which match the snapshot. Live memory may have changed. */
static size_t read_string(const StringSource *source, uint64_t address, char *text, size_t size)
{
    const Task *task = source->task;
    size_t length = 0;
    while (length < size && stack_copy_read(&task->stack, address + length, text + length, 1))
        length++;
    if (length > 0)
        return length;
    Bytes constant = bytes_slice(address_space_constants(source->space, address), 0, size);
    if (constant.size > 0 && bytes_read(constant, 0, text, constant.size))
        return constant.size;
    return source->may_read_live
               ? process_read_memory(task->process, task->tid, address, text, size)
               : 0;
}

static char *escaped(const char *text)
{
    char high_bytes[0x81] = "";
    bool is_text = g_utf8_validate(text, -1, NULL);
    for (unsigned i = 0; is_text && i < 0x80; i++)
        high_bytes[i] = (char)(0x80 + i);
    return g_strescape(text, high_bytes);
}

static char *string_text(const StringSource *source, uint64_t address)
{
    char text[MAX_STRING_LENGTH + 1];
    size_t size = read_string(source, address, text, MAX_STRING_LENGTH);
    if (size == 0)
        return g_strdup_printf("0x%" PRIx64, address);
    text[size] = '\0';
    g_autofree char *safe = escaped(text);
    return g_strdup_printf("\"%s\"%s", safe, strlen(text) == size ? "..." : "");
}

/* Uses the fewest digits, from 6 up, that parse back to the same number. */
static char *float_text(uint64_t bits, unsigned size)
{
    float narrow;
    double number;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&number, &bits, sizeof number);
    if (size != sizeof narrow && size != sizeof number)
        return g_strdup("...");
    number = size == sizeof narrow ? narrow : number;
    for (int digits = 6;; digits++) {
        g_autofree char *text = g_strdup_printf("%.*g", digits, number);
        double back = g_ascii_strtod(text, NULL);
        if (digits == 17 || (size == sizeof narrow ? (float)back == narrow : back == number))
            return g_steal_pointer(&text);
    }
}

char *value_text(const ValueType *type, uint64_t bits, const StringSource *strings)
{
    unsigned unused_bits = 64 - 8 * type->size;
    int64_t with_sign = (int64_t)(bits << unused_bits) >> unused_bits;
    bits = bits << unused_bits >> unused_bits;
    const char *name = type->kind == VALUE_ENUMERATION ? enumerator_name(type, bits) : NULL;
    switch (type->kind) {
    case VALUE_STRING:
        return bits ? string_text(strings, bits) : g_strdup("0x0");
    case VALUE_POINTER:
        return g_strdup_printf("0x%" PRIx64, bits);
    case VALUE_FLOAT:
        return float_text(bits, type->size);
    case VALUE_UNSIGNED:
        return g_strdup_printf("%" PRIu64, bits);
    case VALUE_BOOLEAN:
        name = bits == 0 ? "false" : bits == 1 ? "true" : NULL;
        break;
    case VALUE_CHARACTER:
        if (g_ascii_isprint((char)bits))
            return g_strdup_printf("'%c'", (char)bits);
        break;
    default:
        break;
    }
    return name ? g_strndup(name, MAX_STRING_LENGTH) : g_strdup_printf("%" PRId64, with_sign);
}
