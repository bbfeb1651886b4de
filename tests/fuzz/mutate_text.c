/*
 * Nearly every change of a random byte makes JSON invalid, and so never gets past jansson. These
 * mutations replace whole values and lines instead.
 */
#include "fuzz/fuzz.h"

#define DELIMITERS "[]{},:; \n"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Values at and around the limits of the readers and of C's types, and awkward strings. */
static const char *const edge_values[] = {
    "0",
    "1",
    "2",
    "-1",
    "-2",
    "511",
    "65535",
    "2147483647",
    "-2147483648",
    "4294967295",
    "35184372088831",
    "499999999999999",
    "999999999999999999",
    "1152921504606846975",
    "2305843009213693951",
    "9223372036854775807",
    "-9223372036854775808",
    "0.5",
    "null",
    "true",
    "false",
    "[]",
    "{}",
    "\"\"",
    "\" \"",
    "\"/\"",
    "\"%s%n\"",
    "\"\\u001b\\n\\u65e5\"",
    "\"a<(::\"",
};

static size_t random_below(GRand *random, size_t end)
{
    return (size_t)g_rand_int_range(random, 0, (int)end);
}

/* The run of bytes around a random place that has none of `delimiters`. It may be empty. */
static Bytes random_token(GRand *random, Bytes text, const char *delimiters)
{
    size_t start = random_below(random, text.size), end = start;
    while (start > 0 && !strchr(delimiters, text.data[start - 1]))
        start--;
    while (end < text.size && !strchr(delimiters, text.data[end]))
        end++;
    return bytes_slice(text, start, end - start);
}

/* The same for a line, with its newline. */
static Bytes random_line(GRand *random, Bytes text)
{
    Bytes line = random_token(random, text, "\n");
    return bytes_slice(text, line.address, line.size + 1);
}

/* Chooses a part of `text`, and what to put in its place. */
static Bytes choose_edit(GRand *random, Bytes text, Bytes *replacement)
{
    const char *edge = edge_values[random_below(random, G_N_ELEMENTS(edge_values))];
    switch (random_below(random, 6)) {
    case 0: /* deletes a line */
        *replacement = bytes_of("", 0);
        return random_line(random, text);
    case 1: /* copies a line */
        *replacement = random_line(random, text);
        return bytes_slice(random_line(random, text), 0, 0);
    case 2:
    case 3:
        *replacement = random_token(random, text, DELIMITERS);
        return random_token(random, text, DELIMITERS);
    default:
        *replacement = bytes_of(edge, strlen(edge));
        return random_token(random, text, DELIMITERS);
    }
}

size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    if (size == 0 || random_below(random, 4) == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    Bytes replacement, old = choose_edit(random, bytes_of(data, size), &replacement);
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    g_string_erase(text, (gssize)old.address, (gssize)old.size);
    g_string_insert_len(text, (gssize)old.address, (const char *)replacement.data,
                        (gssize)replacement.size);
    size = MIN(text->len, max_size);
    memcpy(data, text->str, size);
    return size;
}
